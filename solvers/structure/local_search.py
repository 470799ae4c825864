"""k-local search: a better DAG within k arc edits (Ordyniak and Szeider, 2013).

A better graph gives some variable a better family, so the search starts from such a *seed*. If
the change closes a cycle, or drops an arc that may only be reversed, one of a few other variables
must change too, and it branches on those. If the graph is sound and still no better, it takes
one more seed. With additions alone or deletions alone, each seed stands or falls by itself.

Only the ends of a step count: the graphs in between need not be acyclic or listed. A gain within
`TOLERANCE` is rounding, as between equivalent graphs, and is no improvement.
"""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Ints, starts
from bayesat.models.errors import QueryError
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.walks import cycle_in
from bayesat.solvers.structure.best import TOLERANCE

MOVES = ("add", "delete", "reverse")


def improve(
    scores: LocalScores, choice: Ints, moves: Collection[str], radius: int, budget: Budget
) -> Ints | None:
    """A better DAG within `radius` edits of the DAG `choice`, or None if there is none.

    It is the best single edit if one helps, and otherwise has as few edits as possible. With
    additions alone or deletions alone, it is the best change to any one variable.
    """
    return next(steps(scores, choice, moves, radius, budget), None)


def steps(
    scores: LocalScores, choice: Ints, moves: Collection[str], radius: int, budget: Budget
) -> Iterator[Ints]:
    """Improve again and again, up to a local optimum."""
    for move in moves:
        if move not in MOVES:
            raise QueryError(f"there is no move {move!r}; the moves are {', '.join(MOVES)}")
    if radius < 1:
        raise QueryError(f"the radius must be at least 1, not {radius}")
    graph = _Neighbourhood(scores, choice, frozenset(moves), radius, budget)
    while step := graph.find_step():
        graph.take(step)
        yield graph.choice.copy()


def greedy_start(scores: LocalScores) -> Ints | None:
    """A DAG found quickly, or None if there is none.

    The skeleton joins each variable to its best parents. Its edges are oriented one at a time,
    the greatest gain first, and those that gain nothing are left out.
    """
    start = _sparse_graph(scores)
    if start is None:
        return None
    count, sizes = len(scores.names), np.diff(scores.parent_start)
    heads, tails = np.repeat(scores.children, sizes), scores.parent_variables
    edges = np.minimum(heads, tails) * count + np.maximum(heads, tails)
    in_skeleton = np.zeros(len(sizes), bool)
    in_skeleton[start] = in_skeleton[scores.family_start[:-1]] = True
    skeleton = edges[np.repeat(in_skeleton, sizes)]
    kept = _count(np.isin(edges, skeleton), scores.parent_start) == sizes
    families = np.flatnonzero(kept)
    choice = np.searchsorted(families, start)
    for better in steps(scores.only(kept), choice, ["add"], 1, Budget()):
        choice = better
    return families[choice]


def _sparse_graph(scores: LocalScores) -> Ints | None:
    """Each variable takes its smallest family, as soon as it has one among those placed."""
    children, sizes = scores.children, np.diff(scores.parent_start)
    choice = np.full(len(scores.names), -1)
    while (waiting := choice < 0).any():
        blocked = _count(waiting[scores.parent_variables], scores.parent_start)
        ready = np.flatnonzero(waiting[children] & (blocked == 0))
        if not len(ready):
            return None
        ready = ready[np.argsort(sizes[ready], kind="stable")]
        placed, first = np.unique(children[ready], return_index=True)
        choice[placed] = ready[first]
    return choice


def _count(flags: Flags, run_start: Ints) -> Ints:
    return np.diff(starts(flags.astype(np.int64))[run_start])


class _Change(NamedTuple):
    """Another family for one child."""

    gain: float
    child: int
    family: int
    added: frozenset[int]
    dropped: frozenset[int]


_Step = dict[int, _Change]
"""By child."""


class _Neighbourhood:
    """A DAG, and the changes within the radius that are open to each of its variables."""

    def __init__(
        self, scores: LocalScores, choice: Ints, moves: frozenset[str], radius: int, budget: Budget
    ) -> None:
        self.choice = choice.copy()
        self._scores, self._moves, self._budget = scores, moves, budget
        self._radius = min(radius, len(choice) * (len(choice) - 1))
        self._parents = {v: frozenset(scores.parents(f).tolist()) for v, f in enumerate(choice)}
        self._changes = [self._changes_of(child) for child in self._parents]

    def take(self, step: _Step) -> None:
        for child, change in step.items():
            self.choice[child] = change.family
            self._parents[child] ^= change.added | change.dropped
            self._changes[child] = self._changes_of(child)

    def find_step(self) -> _Step | None:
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

    def _seeds(self, step: _Step, spare: int) -> list[_Change]:
        """The gainful changes that fit, best first."""
        fitting = (c for child in self._parents for c in self._fitting(step, child, spare))
        return sorted((change for change in fitting if change.gain > 0), reverse=True)

    def _repairs(self, step: _Step, spare: int) -> list[_Change] | None:
        """None if the step is sound, or else changes of which every sound extension has one."""
        self._budget.check_time()
        after = {v: self._parents[v] ^ (c.added | c.dropped) for v, c in step.items()}
        graph = self._parents | after
        for child, change in step.items():
            for u in change.added:
                if child in graph[u]:
                    return [c for c in self._fitting(step, u, spare) if child in c.dropped]
            for u in change.dropped:
                if "delete" not in self._moves and child not in graph[u]:
                    return [c for c in self._fitting(step, u, spare) if child in c.added]
        if cycle := cycle_in(graph):
            arcs = pairwise(cycle)
            return [c for u, v in arcs for c in self._fitting(step, v, spare) if u in c.dropped]
        return None

    def _fitting(self, step: _Step, child: int, spare: int) -> Iterator[_Change]:
        """The changes to `child` that the step can take on for at most `spare` more edits."""
        if child in step:
            return
        # The second half of a reversal is free.
        touching = (v for v, c in step.items() if child in c.added or child in c.dropped)
        free = set(touching) if "reverse" in self._moves else set()
        for change in self._changes[child]:
            ends = change.added | change.dropped
            if len(ends) > spare + len(free):
                break
            if len(ends - free) <= spare and (
                "add" in self._moves or all(child in self._parents[u] for u in change.added)
            ):
                yield change

    def _edits(self, step: _Step) -> int:
        arcs = [(u, v) for v, change in step.items() for u in change.added | change.dropped]
        return len(set(map(frozenset, arcs))) if "reverse" in self._moves else len(arcs)

    def _changes_of(self, child: int) -> list[_Change]:
        """The smallest first."""
        self._budget.check_time()
        scores, now, families = self._scores, self._parents[child], self._scores.families(child)
        start = scores.parent_start[families.start : families.stop + 1]
        listed = scores.parent_variables[start[0] : start[-1]]
        shared = _count(np.isin(listed, list(now)), start - start[0])
        added, dropped = np.diff(start) - shared, len(now) - shared
        near = (added + dropped > 0) & (added + dropped <= self._radius)
        if self._moves.isdisjoint(("add", "reverse")):
            near &= added == 0
        if self._moves.isdisjoint(("delete", "reverse")):
            near &= dropped == 0
        changes = []
        for family in (families.start + np.flatnonzero(near)).tolist():
            parents = frozenset(scores.parents(family).tolist())
            gain = float(scores.scores[family] - scores.scores[self.choice[child]])
            changes.append(_Change(gain, child, family, parents - now, now - parents))
        return sorted(changes, key=lambda change: len(change.added) + len(change.dropped))


def _gain(step: _Step) -> float:
    return sum(change.gain for change in step.values())
