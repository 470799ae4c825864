"""Graph problems as structure learning: the gadgets that show why it is hard.

Scores are whole numbers, and a parent set that a gadget does not mention scores zero. Of those,
only the ones that a best graph may need are listed. Below, K = k (k - 1) / 2.
"""

import math
from collections.abc import Iterable, Mapping
from itertools import combinations
from typing import Any, NamedTuple, TypeAlias

from bayesat.models.checks import at_least
from bayesat.models.errors import QueryError
from bayesat.models.learning.given_scores import from_mapping
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.reductions.graphs import Graph
from bayesat.models.reductions.records import (
    Improve,
    Learn,
    Parents,
    Reduction,
    check_size,
)

Source: TypeAlias = Graph | Iterable[Iterable[object]]
Vertices: TypeAlias = frozenset[str] | None
_Tables: TypeAlias = dict[str, dict[tuple[str, ...], int]]


def feedback_arc_set(graph: Source) -> Reduction[frozenset[tuple[str, str]]]:
    """The fewest arcs that meet every cycle. A subset of a vertex's in-arcs scores its size."""
    arcs = _graph(graph)
    tails: dict[str, list[str]] = {vertex: [] for vertex in arcs.vertices}
    for tail, head in arcs.edges:
        if tail != head:
            tails[head].append(tail)
    check_size(len(tails), sum(len(own) << len(own) >> 1 for own in tails.values()))
    tables = {
        head: {kept: size for size in range(len(own) + 1) for kept in combinations(own, size)}
        for head, own in tails.items()
    }
    return Reduction(
        Learn(_scores(tables)),
        lambda parents: frozenset((u, w) for u, w in arcs.edges if u not in parents[w]),
        f"the arcs left out are a smallest feedback set, of {len(arcs.edges)} minus the score",
    )


def clique_by_treewidth(graph: Source, colours: int | Mapping[Any, object]) -> Reduction[Vertices]:
    """A clique with a vertex of each colour, or None. The super-structure has width at most K.

    A node for each pair of colours takes the ends of an edge, which then lose their own point.
    """
    coloured = _Coloured.of(_graph(graph), colours)
    k, size = len(coloured.classes), sum(map(len, coloured.classes))
    check_size(size + len(coloured.edges), size * k)
    tables: _Tables = {}
    vertex_of = {}
    for i, members in enumerate(coloured.classes):
        pairs = tuple(_pair(i, j) for j in range(k) if j != i)
        for v in members:
            tables[f"v{i}.{v}"], vertex_of[f"v{i}.{v}"] = {pairs: 1}, v
    for (i, j), edges in coloured.edges.items():
        tables[_pair(i, j)] = {(f"v{i}.{u}", f"v{j}.{w}"): 3 for u, w in edges}
    return coloured.reduction(Learn(_scores(tables)), vertex_of, size - k + 3 * math.comb(k, 2))


def clique_by_branching(graph: Source, colours: int | Mapping[Any, object]) -> Reduction[Vertices]:
    """The same as a (k + K)-node branching.

    A node for each colour ties all its vertices but one to a hub. In a polytree, the node for a
    pair of colours can then take the hub and an edge only between the vertices that were spared.
    """
    coloured = _Coloured.of(_graph(graph), colours)
    k, sizes = len(coloured.classes), list(map(len, coloured.classes))
    check_size(k * sum(sizes) + len(coloured.edges), k * sum(size**2 for size in sizes))
    tables: _Tables = {}
    vertex_of: dict[str, str] = {}
    for i, members in enumerate(coloured.classes):
        copies = {f"v{i}_{j}.{v}": v for v in members for j in range(k) if j != i}
        vertex_of |= copies
        tables[f"c{i}"] = {("h", *(c for c in copies if copies[c] != v)): 1 for v in members}
    for (i, j), edges in coloured.edges.items():
        tables[_pair(i, j)] = {("h", f"v{i}_{j}.{u}", f"v{j}_{i}.{w}"): 1 for u, w in edges}
    nodes = k + math.comb(k, 2)
    return coloured.reduction(Learn(_scores(tables), "k-node-branching", nodes), vertex_of, nodes)


def independent_set(graph: Source, k: int) -> Reduction[Vertices]:
    """Some k vertices with no edge between them, or None, by one step of 3k reversals.

    The root gains a point if each slot turns to a vertex, by reversing r -> s -> x <- y. Two such
    turns close a cycle if their vertices are equal or adjacent. Loops are ignored.
    """
    around, k = _graph(graph).neighbours(), at_least(2, "the size of the set", k)
    check_size(k * (2 * len(around) + 1), 2 * k * k * sum(len(n) + 1 for n in around.values()))
    slots = tuple(f"s{i}" for i in range(k))
    tables: _Tables = {"r": {slots: 1}}
    start: dict[str, tuple[str, ...]] = {"r": ()}
    for i, slot in enumerate(slots):
        tables[slot], start[slot] = {("r",): 1}, ("r",)
        for v, near in around.items():
            x, y = f"x{i}.{v}", f"y{i}.{v}"
            clashes = tuple(f"y{j}.{w}" for j in range(k) if j != i for w in (v, *near))
            start[x], start[y] = (slot, y, *clashes), ()
            tables[slot][x,], tables[x], tables[y] = 1, {start[x]: 1, clashes: 1}, {(x,): 0}

    def back(parents: Parents) -> Vertices:
        if not parents["r"]:
            return None
        return frozenset(parents[slot][0].partition(".")[2] for slot in slots)

    return Reduction(
        Improve(_scores(tables), start, 3 * k),
        back,
        f"there is such a set iff the score passes {k + k * len(around)}; the s nodes take it",
    )


class _Coloured(NamedTuple):
    """The vertices of each colour, and the edges between each pair of colours."""

    classes: list[list[str]]
    edges: dict[tuple[int, int], list[tuple[str, str]]]

    @classmethod
    def of(cls, graph: Graph, colours: int | Mapping[Any, object]) -> "_Coloured":
        """Given a number k, each vertex is copied into each colour, so any k-clique will do."""
        around = graph.neighbours()
        if isinstance(colours, Mapping):
            by_colour: dict[object, list[str]] = {}
            for vertex, colour in colours.items():
                by_colour.setdefault(colour, []).append(str(vertex))
            if missing := around.keys() - map(str, colours):
                raise QueryError(f"the vertex {min(missing)!r} has no colour")
            classes = list(by_colour.values())
            k = at_least(2, "the number of colours", len(classes))
            check_size(k * k // 2, k * len(around) + 3 * len(graph.edges))
        else:
            k = at_least(2, "the size of the clique", colours)
            check_size(k * k // 2, k * k * (len(around) + 3 * len(graph.edges)))
            classes = [list(around)] * k
        members = list(map(set, classes))
        edges = {
            (i, j): [(u, w) for u in classes[i] for w in around.get(u, ()) if w in members[j]]
            for i, j in combinations(range(k), 2)
        }
        return cls(classes, edges)

    def reduction(
        self, query: Learn, vertex_of: Mapping[str, str], target: int
    ) -> Reduction[Vertices]:
        def back(parents: Parents) -> Vertices:
            taken = [[p for p in parents[_pair(*pair)] if p != "h"] for pair in self.edges]
            # A node's name begins with its colour. A clique uses one vertex of each.
            used = {(p.split(".")[0].split("_")[0], vertex_of[p]) for ends in taken for p in ends}
            is_clique = all(taken) and len(used) == len(self.classes)
            return frozenset(vertex for _, vertex in used) if is_clique else None

        reading = f"there is such a clique iff the score is {target}; the a nodes take its edges"
        return Reduction(query, back, reading)


def _graph(source: Source) -> Graph:
    return source if isinstance(source, Graph) else Graph(source)


def _pair(i: int, j: int) -> str:
    return f"a{min(i, j)}_{max(i, j)}"


def _scores(tables: _Tables) -> LocalScores:
    return from_mapping({child: {(): 0} | table for child, table in tables.items()})
