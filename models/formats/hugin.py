"""Hugin's NET language, as Hugin, SamIam, bnlearn and aGrUM write it."""

from bayesat.models.arrays import Numbers
from bayesat.models.formats import blocks, declared
from bayesat.models.formats.blocks import Block
from bayesat.models.formats.declared import NAMES, Spelling, is_plain
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork

_KEYWORDS = frozenset(
    {"net", "node", "potential", "class", "instance", "discrete", "continuous", "decision"}
    | {"utility", "function", "temporal", "data", "states", "label", "position", "name"}
)


def read(text: str) -> BayesianNetwork:
    found = blocks.parse(text, r"%[^\n]*")
    if len(found) == 1 and found[0].head[:1] == ["class"]:
        found = found[0].blocks
    nodes, potentials, title, names = declared.Declarations(), [], "", ""
    for block in found:
        match block.head:
            case ["net"]:
                title, names = block.text("name"), block.text(NAMES)
            case ["potential", *_]:
                potentials.append(block)
            case ["node", name] | ["discrete", "node", name]:
                nodes.declare(name, _states(block), block.line, block.text(NAMES))
            case ["discrete", kind, name] | [kind, "node", name] | [kind, name, *_]:
                raise declared.unsupported(name, kind, block.line)
            case _:
                raise FormatError("expected 'net', 'node NAME' or 'potential'", block.line)
    for block in potentials:
        match block.head[1:]:
            case [child, *given] if given[:1] in ([], ["|"]):
                if "data" not in block.values:
                    cause = f"the potential of {child!r} has no data; expressions are not evaluated"
                    raise FormatError(cause, block.line)
                nodes.add_table(child, given[1:], block.words("data"), block.line)
            case _:
                raise FormatError("expected 'potential ( CHILD | PARENTS )'", block.line)
    return nodes.network(title, names)


def write(model: Model) -> str:
    network = declared.writable(model, "NET")
    declared.check_expansion(network, network.noisy)
    spelt = declared.spellings(network.variables, _is_name, is_plain)
    title = declared.title_of(network, is_plain)
    lines = ["net", "{", f'  name = "{title.name}";', *_names(title), "}"]
    for name, node in spelt.items():
        states = " ".join(f'"{state}"' for state in node.states)
        label = declared.caption(name).replace("\\", "/").replace('"', "'")
        lines += [f"node {node.name}", "{", f"  states = ({states});", f'  label = "{label}";']
        lines += [*_names(node), "}"]
    for child, parents in network.parents.items():
        given = "".join(f" {spelt[parent].name}" for parent in parents)
        lines += [f"potential ({spelt[child].name}{' |' if parents else ''}{given})", "{"]
        lines += [f"  data = {_nested(network.table(child))};", "}"]
    return "\n".join(lines) + "\n"


def _states(node: Block) -> list[str]:
    states = node.words("states")
    if any(states) or "state_values" not in node.values:
        return states
    return blocks.numbered_states(node.words("state_values"), node.text("subtype") == "interval")


def _is_name(name: str) -> bool:
    return declared.is_identifier(name) and name not in _KEYWORDS


def _names(node: Spelling) -> list[str]:
    return [f'  {NAMES} = "{node.names}";'] if node.names else []


def _nested(table: Numbers) -> str:
    """The rows, with a level of brackets for each parent."""
    parts = [f"({row})" for row in declared.written_rows(table)]
    for size in reversed(table.shape[:-1]):
        groups = (parts[start : start + size] for start in range(0, len(parts), size))
        parts = ["(" + "\n    ".join(group) + ")" for group in groups]
    return parts[0]
