"""Netica's DNET text files (.dne), for reading."""

from bayesat.models.formats import blocks, declared
from bayesat.models.formats.blocks import Block
from bayesat.models.formats.text import FormatError
from bayesat.models.network import BayesianNetwork


def read(text: str) -> BayesianNetwork:
    found = blocks.parse(text, r"//[^\n]*|/\*(?:.*?\*/)?")
    networks = [block for block in found if block.head[:1] == ["bnet"]]
    if len(networks) != 1:
        raise FormatError(f"a DNE file holds one 'bnet NAME {{ }}', and this has {len(networks)}")
    [network] = networks
    nodes = declared.Declarations()
    listed = [(" ".join(b.head[1:]), b) for b in network.blocks if b.head[:1] == ["node"]]
    for name, node in listed:
        kind = "time-delayed" if "delays" in node.values else node.text("kind") or "NATURE"
        if kind != "NATURE":
            raise declared.unsupported(name, kind, node.line)
        if not (states := _states(node)) and node.text("discrete") == "FALSE":
            raise declared.unsupported(name, "continuous", node.line)
        nodes.declare(name, states, node.line)
    for name, node in listed:
        parents = node.words("parents")
        if "probs" in node.values:
            nodes.add_table(name, parents, node.words("probs"), node.line)
        elif "functable" in node.values:
            numbered = {f"#{number}": state for number, state in enumerate(nodes.states[name])}
            results = [numbered.get(word, word) for word in node.words("functable")]
            nodes.add_function(name, parents, results, node.line)
        else:
            raise FormatError(f"{name!r} has no table; equations are not evaluated", node.line)
    return nodes.network(" ".join(network.head[1:]))


def _states(node: Block) -> list[str]:
    levels = blocks.numbered_states(node.words("levels"), node.text("discrete") == "FALSE")
    return node.words("states") or node.words("statetitles") or levels
