"""XMLBIF 0.3 (Cozman 1998), as JavaBayes, Weka, aGrUM and pgmpy write it."""

from xml.etree.ElementTree import Element

from bayesat.models.formats import markup, spelling
from bayesat.models.formats.decimals import decimal_rows
from bayesat.models.formats.declared import Declarations
from bayesat.models.formats.markup import escaped, text_of, texts, words
from bayesat.models.formats.spelling import NAMES, Spelling, is_plain
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def read(content: bytes) -> BayesianNetwork:
    document = markup.Document(content, "bif", "XMLBIF")
    network = document.one(document.root, "network")
    if older := network.findall("probability"):  # whose tables are in another order
        raise document.error("<PROBABILITY> belongs to XMLBIF 0.2; only 0.3 is read", older[0])
    nodes = Declarations(document.line_of)
    for variable in network.findall("variable"):
        name = text_of(document.one(variable, "name"))
        kind = variable.get("TYPE", variable.get("type", "nature"))
        if kind.lower() not in ("nature", "chance", "discrete"):
            raise nodes.unsupported(name, kind, variable)
        nodes.declare(name, texts(variable, "outcome"), variable, _names(variable))
    for definition in network.findall("definition"):
        child, parents = text_of(document.one(definition, "for")), texts(definition, "given")
        nodes.add_table(child, parents, words(definition, "table"), definition)
    return nodes.network("".join(texts(network, "name")), _names(network))


def write(model: Model) -> str:
    network = spelling.writable(model, "XMLBIF")
    spelling.check_expansion(network, network.noisy)
    spelt = spelling.spellings(network.variables, is_plain, is_plain)
    names = {name: escaped(node.name) for name, node in spelt.items()}
    title = spelling.title_of(network, is_plain)
    parts = [f'{markup.DECLARATION}\n<BIF VERSION="0.3">\n<NETWORK>\n']
    parts += [f"  <NAME>{escaped(title.name)}</NAME>\n{_property(title)}"]
    outcomes = {
        states: "".join(f"  <OUTCOME>{escaped(state)}</OUTCOME>\n" for state in states)
        for states in {node.states for node in spelt.values()}
    }
    parts += [
        f'<VARIABLE TYPE="nature">\n  <NAME>{names[name]}</NAME>\n'
        f"{outcomes[node.states]}{_property(node)}</VARIABLE>\n"
        for name, node in spelt.items()
    ]
    for child, parents in network.parents.items():
        parts.append(f"<DEFINITION>\n  <FOR>{names[child]}</FOR>\n")
        parts += [f"  <GIVEN>{names[parent]}</GIVEN>\n" for parent in parents]
        parts += ["  <TABLE>", " ".join(decimal_rows(network.table(child))), "</TABLE>\n"]
        parts.append("</DEFINITION>\n")
    return "".join([*parts, "</NETWORK>\n</BIF>\n"])


def _names(element: Element) -> str:
    for each in element.findall("property"):
        key, _, value = text_of(each).partition("=")
        if key.strip() == NAMES:
            return value
    return ""


def _property(node: Spelling) -> str:
    return f"  <PROPERTY>{NAMES} = {node.names}</PROPERTY>\n" if node.names else ""
