"""The graph that a picture shows: the visible variables, and the links between them."""

import collections
import graphlib
import itertools
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.equivalence import Arc
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork

# Graphviz cannot be interrupted, so its work is bounded beforehand.
MAX_VARIABLES, MAX_LINKS = 500, 1000
MAX_SPAN = 4000  # it places a point wherever an arc crosses a layer
MAX_ROW = 15


@dataclass(frozen=True)
class Skeleton:
    names: tuple[str, ...]
    links: tuple[Arc, ...]
    is_directed: bool
    unoriented: frozenset[Arc] = frozenset()
    is_wide: bool = False
    """Its layers are so full that they read better as columns."""

    @classmethod
    def of_model(cls, model: Model, names: Collection[str]) -> "Skeleton":
        if isinstance(model, BayesianNetwork):
            return cls.of_arcs(names, _arcs(model, names))
        _require(len(names), MAX_VARIABLES, "variables")
        return cls(tuple(names), _limited(_edges(model, names)), is_directed=False)

    @classmethod
    def of_arcs(
        cls, names: Collection[str], arcs: Iterable[Arc], unoriented: Iterable[Arc] = ()
    ) -> "Skeleton":
        _require(len(names), MAX_VARIABLES, "variables")
        links = _limited(arc for arc in arcs if arc[0] in names and arc[1] in names)
        layer = _layers(names, links)
        span = sum(layer[child] - layer[parent] for parent, child in links)
        _require(span, MAX_SPAN, "crossings of a layer by an arc")
        fullest = max(collections.Counter(layer.values()).values(), default=0)
        return cls(tuple(names), links, True, frozenset(unoriented), fullest > MAX_ROW)


def _arcs(network: BayesianNetwork, children: Iterable[str]) -> Iterator[Arc]:
    """A path whose inner nodes are all hidden counts as one arc."""
    parents, hidden = network.parents, network.hidden
    for child in children:
        for parent in _reached(parents[child], parents, hidden):
            yield parent, child


def _edges(field: Model, names: Collection[str]) -> Iterator[Arc]:
    """Two variables are joined if they share a factor once the hidden ones are summed out."""
    neighbours: dict[str, list[str]] = {name: [] for name in (*names, *field.hidden)}
    for factor in field.factors:
        shown = [name for name in factor.scope if name in neighbours]
        for name in shown:
            neighbours[name] += shown
    for name in names:
        for other in _reached(neighbours[name], neighbours, field.hidden):
            if name < other:
                yield name, other


def _reached(
    start: Iterable[str], onward: Mapping[str, Sequence[str]], hidden: Collection[str]
) -> Iterator[str]:
    """The visible variables in `start`, and those behind its hidden ones."""
    queue = list(dict.fromkeys(start))
    seen = set(queue)
    for name in queue:
        if name not in hidden:
            yield name
        else:
            new = [other for other in dict.fromkeys(onward[name]) if other not in seen]
            seen.update(new)
            queue += new


def _limited(links: Iterable[Arc]) -> tuple[Arc, ...]:
    first = tuple(itertools.islice(links, MAX_LINKS + 1))
    _require(len(first), MAX_LINKS, "links")
    return first


def _layers(names: Iterable[str], arcs: Sequence[Arc]) -> dict[str, int]:
    """Each node's earliest layer. Graphviz chooses layers whose arcs are no longer in total."""
    parents: dict[str, list[str]] = {name: [] for name in names}
    for parent, child in arcs:
        parents[child].append(parent)
    layer: dict[str, int] = {}
    for name in graphlib.TopologicalSorter(parents).static_order():
        layer[name] = max((layer[parent] + 1 for parent in parents[name]), default=0)
    return layer


def _require(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LimitExceeded(
            f"the graph is too large to lay out, with more than {limit} {what}; "
            "choose some variables to draw"
        )
