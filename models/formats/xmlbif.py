"""XMLBIF 0.3 (Cozman 1998), as JavaBayes, Weka, aGrUM and pgmpy write it."""

from bayesat.models.formats import declared, markup
from bayesat.models.formats.declared import NAMES, Spelling, is_plain
from bayesat.models.formats.markup import Element, escaped
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def read(content: bytes) -> BayesianNetwork:
    document = markup.parse(content, "bif", "XMLBIF")
    network = document.one("network")
    if older := network.all("probability"):  # whose tables are in another order
        raise FormatError("<PROBABILITY> belongs to XMLBIF 0.2; only 0.3 is read", older[0].line)
    nodes = declared.Declarations()
    for variable in network.all("variable"):
        name = variable.one("name").text
        kind = variable.attributes.get("TYPE", variable.attributes.get("type", "nature"))
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise declared.unsupported(name, kind, variable.line)
        nodes.declare(name, variable.texts("outcome"), variable.line, _names(variable))
    for definition in network.all("definition"):
        child, parents = definition.one("for").text, definition.texts("given")
        nodes.add_table(child, parents, definition.words("table"), definition.line)
    return nodes.network("".join(network.texts("name")), _names(network))


def write(model: Model) -> str:
    network = declared.writable(model, "XMLBIF")
    declared.check_expansion(network, network.noisy)
    spelt = declared.spellings(network.variables, is_plain, is_plain)
    lines = [markup.DECLARATION, '<BIF VERSION="0.3">', "<NETWORK>"]
    lines += _described(declared.title_of(network, is_plain))
    for node in spelt.values():
        lines += ['<VARIABLE TYPE="nature">', *_described(node), "</VARIABLE>"]
    for child, parents in network.parents.items():
        lines += ["<DEFINITION>", _element("FOR", spelt[child].name)]
        lines += [_element("GIVEN", spelt[parent].name) for parent in parents]
        lines += [_element("TABLE", " ".join(declared.written_rows(network.table(child))))]
        lines += ["</DEFINITION>"]
    return "\n".join([*lines, "</NETWORK>", "</BIF>", ""])


def _names(element: Element) -> str:
    properties = (text.partition("=") for text in element.texts("property"))
    return next((value for key, _, value in properties if key.strip() == NAMES), "")


def _described(node: Spelling) -> list[str]:
    lines = [_element("NAME", node.name), *(_element("OUTCOME", state) for state in node.states)]
    return [*lines, _element("PROPERTY", f"{NAMES} = {node.names}")] if node.names else lines


def _element(tag: str, text: str) -> str:
    return f"  <{tag}>{escaped(text)}</{tag}>"
