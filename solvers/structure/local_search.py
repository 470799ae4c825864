"""k-local search: a better DAG within k arc edits (Ordyniak and Szeider, 2013).

A better graph gives some variable a better family, so the search starts from such a *seed*. If
the change closes a cycle, or drops an arc that may only be reversed, one of a few other variables
must change too, and it branches on those. If the graph is sound and still no better, it takes
one more seed. With additions alone or deletions alone, each seed stands or falls by itself.

Only the ends of a step count: the graphs in between need not be acyclic or listed. A gain within
`TOLERANCE` is rounding, as between equivalent graphs, and is no improvement.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import chain

from bayesat.encoders.budget import Budget
from bayesat.models.learning.nearby import Change, Families, Graph, Parents
from bayesat.solvers.structure.best import TOLERANCE


def steps(
    families: Families, graph: Graph, moves: Collection[str], radius: int, budget: Budget
) -> Iterator[Graph]:
    """Ever better DAGs, each within `radius` edits of the last, up to a local optimum.

    A step is the best single edit if one helps, and otherwise has as few edits as possible. With
    additions alone or deletions alone, it is the best change to any one variable.
    """
    return _Neighbourhood(families, graph, frozenset(moves), radius, budget).climb()


_Step = dict[int, Change]
"""By child."""
_Changes = dict[Parents, Change]
"""To one child, by the parents that they add or drop; the fewest first."""


class _Neighbourhood:
    """A DAG, and the changes within the radius that are open to each of its variables."""

    def __init__(
        self, families: Families, graph: Graph, moves: frozenset[str], radius: int, budget: Budget
    ) -> None:
        self._families, self._moves, self._budget = families, moves, budget
        self._radius = min(radius, len(graph) * (len(graph) - 1))
        self._parents: dict[int, Parents] = {}
        self._changes: dict[int, _Changes] = {}
        self._gainful: dict[int, _Changes] = {}
        for child, parents in enumerate(graph):
            self._give(child, parents)

    def climb(self) -> Iterator[Graph]:
        seen = set[int]()  # on huge data, rounding could lead round a ring of equivalent graphs
        while step := self._find_step():
            after = tuple(self._after(step).values())
            if hash(after) in seen:
                return
            seen.add(hash(after))
            yield after
            for child in step:
                self._give(child, after[child])

    def _give(self, child: int, parents: Parents) -> None:
        self._budget.check_time()
        changes = list(self._families.changes(child, parents, self._radius))
        if self._moves.isdisjoint(("add", "reverse")):
            changes = [change for change in changes if not change.added]
        if self._moves.isdisjoint(("delete", "reverse")):
            changes = [change for change in changes if not change.dropped]
        self._parents[child] = parents
        self._changes[child] = {(c.added | c.dropped) if c.dropped else c.added: c for c in changes}
        self._gainful[child] = {ends: c for ends, c in self._changes[child].items() if c.gain > 0}

    def _after(self, step: _Step) -> dict[int, Parents]:
        return self._parents | {
            v: self._parents[v] ^ (c.added | c.dropped) for v, c in step.items()
        }

    def _find_step(self) -> _Step | None:
        if self._moves in ({"add"}, {"delete"}):
            alone = ({s.child: s} for s in self._seeds({}, self._radius) if s.gain > TOLERANCE)
            return next((step for step in alone if self._repairs(step, 0) is None), None)
        best, best_gain = None, TOLERANCE
        for seed in self._seeds({}, 1):
            if 2 * seed.gain <= best_gain:  # one edit changes two families at most
                break
            alone_step = {seed.child: seed}
            mates = self._fitting(alone_step, min(seed.added | seed.dropped), 0)
            for step in [alone_step, *(alone_step | {mate.child: mate} for mate in mates)]:
                if _gain(step) > best_gain and self._repairs(step, 0) is None:
                    best, best_gain = step, _gain(step)
        return best or next(filter(None, map(self._better_step, range(2, self._radius + 1))), None)

    def _better_step(self, radius: int) -> _Step | None:
        """Depth first. Seeds are taken in order, so that each set of them is tried once."""
        stack = [({seed.child: seed}, seed) for seed in reversed(self._seeds({}, radius))]
        while stack:
            step, last = stack.pop()
            spare = radius - self._edits(step)
            if (repairs := self._repairs(step, spare)) is not None:
                stack += [(step | {change.child: change}, last) for change in repairs]
            elif _gain(step) > TOLERANCE:
                return step
            else:
                later = [seed for seed in self._seeds(step, spare) if seed[:3] < last[:3]]
                stack += [(step | {seed.child: seed}, seed) for seed in reversed(later)]
        return None

    def _seeds(self, step: _Step, spare: int) -> list[Change]:
        """The gainful changes that fit, best first."""
        fitting = (self._among(step, v, own, spare) for v, own in self._gainful.items() if own)
        return sorted(chain.from_iterable(fitting), reverse=True)

    def _repairs(self, step: _Step, spare: int) -> Iterator[Change] | None:
        """None if the step is sound, or else changes of which every sound extension has one."""
        self._budget.check_time()
        graph = self._after(step)
        for child, change in step.items():
            for u in change.added:
                if child in graph[u]:
                    return (c for c in self._fitting(step, u, spare) if child in c.dropped)
            for u in change.dropped:
                if "delete" not in self._moves and child not in graph[u]:
                    return (c for c in self._fitting(step, u, spare) if child in c.added)
        for child, change in step.items():
            if change.added and (arcs := _cycle_through(graph, child, change.added)):
                return (c for u, v in arcs for c in self._fitting(step, v, spare) if u in c.dropped)
        return None

    def _fitting(self, step: _Step, child: int, spare: int) -> Iterator[Change]:
        """The changes to `child` that the step can take on for at most `spare` more edits."""
        return self._among(step, child, self._changes[child], spare)

    def _among(self, step: _Step, child: int, changes: _Changes, spare: int) -> Iterator[Change]:
        if child in step:
            return
        # The second half of a reversal is free.
        touching = (v for v, c in step.items() if child in c.added or child in c.dropped)
        free = frozenset(touching if "reverse" in self._moves else ())
        if not spare and len(free) < 2:  # at most one fits
            changes = {free: changes[free]} if free in changes else {}
        for ends, change in changes.items():
            if len(ends) > spare + len(free):
                break
            if len(ends - free) <= spare and (
                "add" in self._moves or all(child in self._parents[u] for u in change.added)
            ):
                yield change

    def _edits(self, step: _Step) -> int:
        arcs = [(u, v) for v, change in step.items() for u in change.added | change.dropped]
        return len(set(map(frozenset, arcs))) if "reverse" in self._moves else len(arcs)


def _cycle_through(
    graph: Mapping[int, Parents], child: int, parents: Parents
) -> list[tuple[int, int]]:
    """The arcs of a cycle that enters `child` from one of `parents`, if there is one."""
    leads_to, pending = dict.fromkeys(parents, child), list(parents)
    for node in pending:
        for parent in graph[node]:
            if parent not in leads_to:
                leads_to[parent] = node
                pending.append(parent)
        if child in leads_to:
            arcs = [(child, leads_to[child])]
            while (head := arcs[-1][1]) != child:
                arcs.append((head, leads_to[head]))
            return arcs
    return []


def _gain(step: _Step) -> float:
    return sum(change.gain for change in step.values())
