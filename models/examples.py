"""Small networks to try things on, typed from their published numbers."""

from bayesat.models.errors import UnknownName
from bayesat.models.network import BayesianNetwork, Node


def _asia() -> list[Node]:
    """The chest clinic of Lauritzen and Spiegelhalter (1988), under bnlearn's names."""
    states = ("yes", "no")
    return [
        Node("asia", states, [0.01, 0.99]),
        Node("tub", states, [[0.05, 0.95], [0.01, 0.99]], "asia"),
        Node("smoke", states, [0.5, 0.5]),
        Node("lung", states, [[0.1, 0.9], [0.01, 0.99]], "smoke"),
        Node("bronc", states, [[0.6, 0.4], [0.3, 0.7]], "smoke"),
        Node("either", states, [[1, 0], [1, 0], [1, 0], [0, 1]], ("lung", "tub")),
        Node("xray", states, [[0.98, 0.02], [0.05, 0.95]], "either"),
        Node("dysp", states, [[0.9, 0.1], [0.8, 0.2], [0.7, 0.3], [0.1, 0.9]], ("bronc", "either")),
    ]


def _sprinkler() -> list[Node]:
    """Not the usual textbook numbers: here rain alone seldom wets the grass."""
    states = ("no", "yes")
    wet = [[0.2, 0.8], [0.99, 0.01], [0.1, 0.9], [0.01, 0.99]]
    return [
        Node("Rain", states, [0.2, 0.8]),
        Node("Sprinkler", states, [[0.6, 0.4], [0.99, 0.01]], "Rain"),
        Node("GrassWet", states, wet, ("Sprinkler", "Rain")),
    ]


_NODES = {"asia": _asia, "sprinkler": _sprinkler}
EXAMPLES = tuple(_NODES)


def example(name: str) -> BayesianNetwork:
    """The built-in network with one of the names in `EXAMPLES`."""
    known = str(name).strip().lower()
    if known not in _NODES:
        raise UnknownName(f"there is no example {name!r}; the examples are {', '.join(EXAMPLES)}")
    return BayesianNetwork(_NODES[known](), known)
