"""GeNIe's XDSL, with cpt, deterministic and noisymax nodes.

A noisymax lists its states from the highest down, and a NoisyMax upwards, so they are turned round
each way. Its <parameters> hold a row for each state of each parent, and last the leak. <strengths>
says which state each row is for; a parent's last row is for a state that has no effect.
"""

import graphlib
from collections.abc import Mapping

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.formats import declared, markup
from bayesat.models.formats.declared import NAMES, Declarations, Spelling, is_identifier
from bayesat.models.formats.markup import Element, escaped
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork
from bayesat.models.noisy import NoisyMax, draws_of

_ORDER = "bayesat_order"  # the network's own order, as GeNIe wants parents first


def read(content: bytes) -> BayesianNetwork:
    document = markup.parse(content, "smile", "XDSL")
    if dynamic := document.all("dynamic"):
        raise FormatError("this is a dynamic network; unroll it in GeNIe", dynamic[0].line)
    listed = [(_id(element), element) for element in document.one("nodes").children]
    nodes = Declarations()
    for name, node in listed:
        if node.tag not in ("cpt", "deterministic", "noisymax"):
            raise declared.unsupported(name, node.tag, node.line)
        nodes.declare(name, list(map(_id, node.all("state"))), node.line, _property(node, NAMES))
        if node.tag == "noisymax":
            nodes.reverse(name)
    for name, node in listed:
        parents = node.words("parents")
        if node.tag == "cpt":
            nodes.add_table(name, parents, node.words("probabilities"), node.line)
        elif node.tag == "deterministic":
            nodes.add_function(name, parents, node.words("resultingstates"), node.line)
        else:
            with declared.reporting(name, node.line):
                nodes.add(name, _noisy_max(nodes, name, node), node.line)
    own = next(iter(document.all("properties")), document)
    return nodes.network(_id(document), _property(own, NAMES), _property(own, _ORDER).split())


def write(model: Model) -> str:
    network = declared.writable(model, "XDSL")
    draws = _draws(network)
    declared.check_expansion(network, [name for name in network.noisy if name not in draws])
    listed = {n: states[::-1] if n in draws else states for n, states in network.variables.items()}
    spelt = declared.spellings(listed, is_identifier, is_identifier)
    title = declared.title_of(network, is_identifier)
    order = " ".join(node.name for node in spelt.values())
    lines = [markup.DECLARATION, f'<smile version="1.0" id="{title.name}" numsamples="10000">']
    lines += ["  <properties>", f'    <property id="{_ORDER}">{order}</property>']
    lines += [*(f"    {line}" for line in _names(title)), "  </properties>", "  <nodes>"]
    for name in graphlib.TopologicalSorter(network.parents).static_order():
        if name in draws:
            tag, parents, fields = "noisymax", tuple(draws[name][0]), _parameters(name, draws)
        else:
            tag, parents = "cpt", network.parents[name]
            turned = tuple(axis for axis, parent in enumerate(parents) if parent in draws)
            fields = {"probabilities": declared.written_rows(np.flip(network.table(name), turned))}
        fields = {"parents": [spelt[parent].name for parent in parents]} | fields
        inner = [f'<state id="{state}" />' for state in spelt[name].states]
        inner += [f"<{key}>{' '.join(words)}</{key}>" for key, words in fields.items() if words]
        lines += [f'    <{tag} id="{spelt[name].name}">']
        lines += [*(f"      {line}" for line in inner + _names(spelt[name])), f"    </{tag}>"]
    return "\n".join([*lines, "  </nodes>", *_layout(network.name, spelt), "</smile>", ""])


def _id(element: Element) -> str:
    if "id" not in element.attributes:
        raise FormatError(f"this <{element.tag}> has no id", element.line)
    return element.attributes["id"]


def _property(element: Element, key: str) -> str:
    return next((p.text for p in element.all("property") if p.attributes.get("id") == key), "")


def _noisy_max(nodes: Declarations, name: str, node: Element) -> NoisyMax:
    parents, strengths = node.words("parents"), node.words("strengths")
    sizes = [len(nodes.names(parent)[1]) for parent in parents]
    rows = nodes.rows(node.words("parameters"), sum(sizes) + 1, name)[:, ::-1]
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
    return NoisyMax(*nodes.names(name), causes, rows[-1])


def _draws(network: BayesianNetwork) -> dict[str, tuple[dict[str, Numbers], Numbers]]:
    """The noisy nodes that GeNIe can hold: each of their parents has a state with no effect."""
    states = dict(zip(network.variables, network.states, strict=False))
    draws = {name: draws_of(node, network.names, states) for name, node in network.noisy.items()}
    return {
        name: (causes, leak)
        for name, (causes, leak) in draws.items()
        if all(1 in rows[:, 0] for rows in causes.values())
    }


def _parameters(
    name: str, draws: Mapping[str, tuple[dict[str, Numbers], Numbers]]
) -> dict[str, list[str]]:
    causes, leak = draws[name]
    strengths: list[str] = []
    rows = []
    for parent, own in causes.items():
        listed = own[::-1] if parent in draws else own
        order = np.argsort(listed[:, 0] == 1, kind="stable").tolist()
        strengths += map(str, order)
        rows += list(listed[order])
    parameters = declared.written_rows(np.array([*rows, leak])[:, ::-1])
    return {"strengths": strengths, "parameters": parameters}


def _names(node: Spelling) -> list[str]:
    return [f'<property id="{NAMES}">{node.names}</property>'] if node.names else []


def _layout(title: str, spelt: Mapping[str, Spelling]) -> list[str]:
    """What GeNIe shows: each node under its full name, on a grid."""
    title = escaped(declared.caption(title))
    lines = ["  <extensions>", f'    <genie version="1.0" app="bayesat" name="{title}">']
    for number, (name, node) in enumerate(spelt.items()):
        left, top = 20 + 160 * (number % 8), 20 + 100 * (number // 8)
        lines += [
            f'      <node id="{node.name}">',
            f"        <name>{escaped(declared.caption(name))}</name>",
            '        <interior color="ffffff" />',
            '        <outline color="000000" />',
            '        <font color="000000" name="Arial" size="8" />',
            f"        <position>{left} {top} {left + 120} {top + 50}</position>",
            "      </node>",
        ]
    return [*lines, "    </genie>", "  </extensions>"]
