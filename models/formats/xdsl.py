"""GeNIe's XDSL, with cpt, deterministic and noisymax nodes.

A noisymax lists its states from the highest down, and is read so. A noisy node whose states go
upwards is turned round when we write it, and back when we read our own file.

Its <parameters> hold a row for each state of each parent, and last the leak. <strengths> says which
state each row is for; a parent's last row is for a state that has no effect.
"""

import graphlib
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.formats import markup, spelling
from bayesat.models.formats.decimals import decimal_rows
from bayesat.models.formats.declared import Declarations
from bayesat.models.formats.markup import Document, escaped, text_of, words
from bayesat.models.formats.spelling import NAMES, Spelling, caption, is_identifier
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork
from bayesat.models.noisy import NoisyMax, draws_of, upwards

_ORDER = "bayesat_order"  # the network's own order, as GeNIe wants parents first
_DESCENDING = "bayesat_descending"  # marks a noisymax of ours that was not turned round


def read(content: bytes) -> BayesianNetwork:
    document = Document(content, "smile", "XDSL")
    root = document.root
    if dynamic := root.findall("dynamic"):
        raise document.error("this is a dynamic network; unroll it in GeNIe", dynamic[0])
    elements = list(document.one(root, "nodes"))
    listed = list(zip(_ids(document, elements), elements, strict=True))
    [title], [own, *_] = _ids(document, [root]), [*root.findall("properties"), root]
    nodes, order = Declarations(document.line_of), _property(own, _ORDER).split()
    for name, node in listed:
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            raise nodes.unsupported(name, node.tag, node)
        nodes.declare(name, _ids(document, node.findall("state")), node, _property(node, NAMES))
        if node.tag == "noisymax" and order and not _property(node, _DESCENDING):
            nodes.reverse(name)
    for name, node in listed:
        parents = words(node, "parents")
        if node.tag == "cpt":
            nodes.add_table(name, parents, words(node, "probabilities"), node)
        elif node.tag == "deterministic":
            nodes.add_function(name, parents, words(node, "resultingstates"), node)
        else:
            try:
                nodes.add_noisy(name, _noisy_max(nodes, name, parents, node))
            except FormatError:
                raise
            except ValueError as error:
                raise nodes.error(error, node, name) from None
    return nodes.network(title, _property(own, NAMES), order)


def write(model: Model) -> str:
    network = spelling.writable(model, "XDSL")
    draws = _draws(network)
    spelling.check_expansion(network, [name for name in network.noisy if name not in draws])
    turned = {name for name in draws if upwards(network.noisy[name]).step == 1}
    listed = {n: states[::-1] if n in turned else states for n, states in network.variables.items()}
    spelt = spelling.spellings(listed, is_identifier, is_identifier)
    title = spelling.title_of(network, is_identifier)
    order = " ".join([node.name for node in spelt.values()])
    lines = [markup.DECLARATION, f'<smile version="1.0" id="{title.name}" numsamples="10000">']
    lines += ["  <properties>", f'    <property id="{_ORDER}">{order}</property>']
    lines += [*_names(title, "    "), "  </properties>", "  <nodes>"]
    for name in _parents_first(network.parents):
        if name in draws:
            tag, parents = "noisymax", tuple(draws[name][0])
            fields = _parameters(*draws[name], turned)
        else:
            tag, parents, table = "cpt", network.parents[name], network.table(name)
            if axes := [axis for axis, parent in enumerate(parents) if parent in turned]:
                table = np.flip(table, tuple(axes))
            fields = {"probabilities": decimal_rows(table)}
        node, fields = spelt[name], {"parents": [spelt[p].name for p in parents]} | fields
        lines.append(f'    <{tag} id="{node.name}">')
        lines += [f'      <state id="{state}" />' for state in node.states]
        lines += [f"      <{key}>{' '.join(each)}</{key}>" for key, each in fields.items() if each]
        if name in draws and name not in turned:
            lines.append(f'      <property id="{_DESCENDING}">yes</property>')
        lines += [*_names(node, "      "), f"    </{tag}>"]
    return "\n".join([*lines, "  </nodes>", *_layout(network.name, spelt), "</smile>", ""])


def _ids(document: Document, elements: list[Element]) -> list[str]:
    try:
        return [element.attrib["id"] for element in elements]
    except KeyError:
        nameless = next(element for element in elements if "id" not in element.attrib)
        raise document.error(f"this <{nameless.tag}> has no id", nameless) from None


def _property(element: Element, key: str) -> str:
    for each in element.findall("property"):
        if each.get("id") == key:
            return text_of(each)
    return ""


def _noisy_max(
    nodes: Declarations[Element], name: str, parents: list[str], node: Element
) -> NoisyMax:
    strengths, parameters = words(node, "strengths"), words(node, "parameters")
    sizes = [len(nodes.names(parent)[1]) for parent in parents]
    width = len(nodes.states[name])
    if len(parameters) != (needed := (sum(sizes) + 1) * width):
        raise ValueError(f"{needed} numbers are needed, and {len(parameters)} are given")
    descending = name not in nodes.reversed
    rows = nodes.entries(name, " ".join(parameters)).reshape(-1, width)
    rows = rows if descending else rows[:, ::-1]
    if len(set(parents)) < len(parents):
        raise ValueError("a parent is listed twice")
    if len(strengths) != sum(sizes):
        raise ValueError(f"{sum(sizes)} strengths are needed, and {len(strengths)} are given")
    causes, start = {}, 0
    for parent, size in zip(parents, sizes, strict=True):
        order = strengths[start : start + size]
        if set(order) != set(map(str, range(size))):
            raise ValueError(f"the strengths of {parent!r} should list 0 to {size - 1}, once each")
        own = rows[start + np.argsort(list(map(int, order)))]
        causes[nodes.names(parent)[0]] = own[::-1] if parent in nodes.reversed else own
        start += size
    return NoisyMax(*nodes.names(name), causes, rows[-1], descending)


def _parents_first(parents: Mapping[str, tuple[str, ...]]) -> Iterable[str]:
    earlier: set[str] = set()
    for child, own in parents.items():
        if not earlier.issuperset(own):
            return graphlib.TopologicalSorter(parents).static_order()
        earlier.add(child)
    return parents


def _draws(network: BayesianNetwork) -> dict[str, tuple[dict[str, Numbers], Numbers]]:
    """The noisy nodes that GeNIe can hold: each of their parents has a state with no effect.

    Every distribution starts at the lowest state.
    """
    states, draws = dict(zip(network.variables, network.states, strict=False)), {}
    for name, node in network.noisy.items():
        (causes, leak), up = draws_of(node, network.names, states), upwards(node)
        causes = {parent: rows[:, up] for parent, rows in causes.items()}
        if all(1 in rows[:, 0] for rows in causes.values()):
            draws[name] = causes, leak[up]
    return draws


def _parameters(
    causes: Mapping[str, Numbers], leak: Numbers, turned: set[str]
) -> dict[str, list[str]]:
    strengths: list[str] = []
    rows = []
    for parent, own in causes.items():
        listed = own[::-1] if parent in turned else own
        order = np.argsort(listed[:, 0] == 1, kind="stable").tolist()
        strengths += map(str, order)
        rows += list(listed[order])
    parameters = decimal_rows(np.array([*rows, leak])[:, ::-1])
    return {"strengths": strengths, "parameters": parameters}


def _names(node: Spelling, indent: str) -> list[str]:
    return [f'{indent}<property id="{NAMES}">{node.names}</property>'] if node.names else []


def _layout(title: str, spelt: Mapping[str, Spelling]) -> list[str]:
    """What GeNIe shows: each node under its full name, on a grid."""
    title = escaped(caption(title))
    lines = ["  <extensions>", f'    <genie version="1.0" app="bayesat" name="{title}">']
    for number, (name, node) in enumerate(spelt.items()):
        left, top = 20 + 160 * (number % 8), 20 + 100 * (number // 8)
        lines.append(
            f'      <node id="{node.name}">\n'
            f"        <name>{escaped(caption(name))}</name>\n"
            '        <interior color="ffffff" />\n'
            '        <outline color="000000" />\n'
            '        <font color="000000" name="Arial" size="8" />\n'
            f"        <position>{left} {top} {left + 120} {top + 50}</position>\n"
            "      </node>"
        )
    return [*lines, "    </genie>", "  </extensions>"]
