"""Hugin's NET language, as Hugin, SamIam, bnlearn and aGrUM write it."""

from bayesat.models.arrays import Numbers
from bayesat.models.formats import spelling
from bayesat.models.formats.blocks import Block, Source, numbered_states
from bayesat.models.formats.decimals import decimal_rows
from bayesat.models.formats.declared import Declarations
from bayesat.models.formats.spelling import NAMES, Spelling, is_plain
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork

_KEYWORDS = frozenset(
    {"net", "node", "potential", "class", "instance", "discrete", "continuous", "decision"}
    | {"utility", "function", "temporal", "data", "states", "label", "position", "name"}
)


def read(text: str) -> BayesianNetwork:
    source = Source(text, r"%[^\n]*")
    found = source.blocks
    if len(found) == 1 and found[0].head[:1] == ["class"]:
        found = found[0].blocks
    nodes, potentials, title, names = Declarations(source.line_of), [], "", ""
    for block in found:
        match block.head:
            case ["net"]:
                title, names = source.text(block, "name"), source.text(block, NAMES)
            case ["potential", *_]:
                potentials.append(block)
            case ["node", name] | ["discrete", "node", name]:
                nodes.declare(name, _states(source, block), block, source.text(block, NAMES))
            case ["discrete", kind, name] | [kind, "node", name] | [kind, name, *_]:
                raise nodes.unsupported(name, kind, block)
            case _:
                raise nodes.error("expected 'net', 'node NAME' or 'potential'", block)
    for block in potentials:
        if len(block.head) < 2 or block.head[2:3] not in ([], ["|"]):
            raise nodes.error("expected 'potential ( CHILD | PARENTS )'", block)
        child, parents = block.head[1], block.head[3:]
        if "data" not in block.values:
            cause = f"the potential of {child!r} has no data; expressions are not evaluated"
            raise nodes.error(cause, block)
        nodes.add_table(child, parents, source.numbers(block, "data"), block)
    return nodes.network(title, names)


def write(model: Model) -> str:
    network = spelling.writable(model, "NET")
    spelling.check_expansion(network, network.noisy)
    spelt = spelling.spellings(network.variables, _is_name, is_plain)
    title = spelling.title_of(network, is_plain)
    parts = [f'net\n{{\n  name = "{title.name}";\n{_names(title)}}}\n']
    for name, node in spelt.items():
        states = '" "'.join(node.states)
        label = spelling.caption(name).replace("\\", "/").replace('"', "'")
        fields = f'  states = ("{states}");\n  label = "{label}";\n{_names(node)}'
        parts.append(f"node {node.name}\n{{\n{fields}}}\n")
    for child, parents in network.parents.items():
        given = " | " + " ".join([spelt[parent].name for parent in parents]) if parents else ""
        data = _nested(network.table(child))
        parts.append(f"potential ({spelt[child].name}{given})\n{{\n  data = {data};\n}}\n")
    return "".join(parts)


def _states(source: Source, node: Block) -> list[str]:
    states = source.words(node, "states")
    if any(states) or "state_values" not in node.values:
        return states
    are_bounds = source.text(node, "subtype") == "interval"
    return numbered_states(source.words(node, "state_values"), are_bounds)


def _is_name(name: str) -> bool:
    return spelling.is_identifier(name) and name not in _KEYWORDS


def _names(node: Spelling) -> str:
    return f'  {NAMES} = "{node.names}";\n' if node.names else ""


def _nested(table: Numbers) -> str:
    """The rows, with a level of brackets for each parent."""
    parts = decimal_rows(table)
    for depth, size in enumerate(table.shape[-2::-1], 1):
        between = ")" * depth + "\n    " + "(" * depth
        parts = [between.join(parts[start : start + size]) for start in range(0, len(parts), size)]
    return "(" * table.ndim + parts[0] + ")" * table.ndim
