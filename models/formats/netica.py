"""Netica's DNET text files (.dne), for reading."""

from bayesat.models.formats.blocks import Block, Source, numbered_states
from bayesat.models.formats.declared import Declarations
from bayesat.models.formats.text import FormatError
from bayesat.models.network import BayesianNetwork


def read(text: str) -> BayesianNetwork:
    source = Source(text, r"//[^\n]*|/\*(?:.*?\*/)?")
    networks = [block for block in source.blocks if block.head[:1] == ["bnet"]]
    if len(networks) != 1:
        raise FormatError(f"a DNE file holds one 'bnet NAME {{ }}', and this has {len(networks)}")
    [network] = networks
    nodes = Declarations(source.line_of)
    listed = [(" ".join(b.head[1:]), b) for b in network.blocks if b.head[:1] == ["node"]]
    for name, node in listed:
        kind = "time-delayed" if "delays" in node.values else source.text(node, "kind") or "NATURE"
        if kind != "NATURE":
            raise nodes.unsupported(name, kind, node)
        if not (states := _states(source, node)) and source.text(node, "discrete") == "FALSE":
            raise nodes.unsupported(name, "continuous", node)
        nodes.declare(name, states, node)
    for name, node in listed:
        parents = source.words(node, "parents")
        if "probs" in node.values:
            nodes.add_table(name, parents, source.numbers(node, "probs"), node)
        elif "functable" in node.values:
            numbered = {f"#{number}": state for number, state in enumerate(nodes.states[name])}
            results = [numbered.get(word, word) for word in source.words(node, "functable")]
            nodes.add_function(name, parents, results, node)
        else:
            raise nodes.error(f"{name!r} has no table; equations are not evaluated", node)
    return nodes.network(" ".join(network.head[1:]))


def _states(source: Source, node: Block) -> list[str]:
    are_bounds = source.text(node, "discrete") == "FALSE"
    levels = numbered_states(source.words(node, "levels"), are_bounds)
    return source.words(node, "states") or source.words(node, "statetitles") or levels
