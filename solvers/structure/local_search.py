"""k-local search: a better DAG within k arc edits (Ordyniak and Szeider, 2013).

A better graph gives some variable a better family, so the search starts from such a *seed*. If
the change closes a cycle, or drops an arc that may only be reversed, one of a few other variables
must change too, and it branches on those. If the graph is sound and still no better, it takes
one more seed. With additions alone or deletions alone, each seed stands or falls by itself.

Only the ends of a step count: the graphs in between need not be acyclic or listed. A gain within
`TOLERANCE` is rounding, as between equivalent graphs, and is no improvement.
"""

from collections.abc import Collection, Iterator
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Ints, starts
from bayesat.models.errors import QueryError
from bayesat.models.learning.local_scores import LocalScores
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
        seeds = [change for own in self._changes for change in own if change.gain > 0]
        seeds.sort(key=lambda change: -change.gain)
        if self._moves in ({"add"}, {"delete"}):
            alone = ({seed.child: seed} for seed in seeds if seed.gain > TOLERANCE)
            return next((step for step in alone if self._repairs(step) is None), None)
        best, best_gain = None, TOLERANCE
        for seed in seeds:
            if 2 * seed.gain <= best_gain:  # one edit changes two families at most
                break
            for step in self._single_edits(seed):
                if _gain(step) > best_gain and self._repairs(step) is None:
                    best, best_gain = step, _gain(step)
        wider = (s for r in range(2, self._radius + 1) for s in self._better_steps(seeds, r))
        return best or next(wider, None)

    def _changes_of(self, child: int) -> list[_Change]:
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
        return changes

    def _single_edits(self, seed: _Change) -> Iterator[_Step]:
        """The seed alone, and with the other half of a reversal."""
        if len(ends := seed.added | seed.dropped) == 1 and self._is_possible(seed):
            yield {seed.child: seed}
            for mate in self._changes[min(ends)] if "reverse" in self._moves else []:
                mirrored = (mate.dropped, mate.added) if seed.added else (mate.added, mate.dropped)
                if mirrored == ({seed.child}, set()):
                    yield {seed.child: seed, mate.child: mate}

    def _better_steps(self, seeds: list[_Change], radius: int) -> Iterator[_Step]:
        """Depth first. Seeds are taken in order, so that each set of them is tried once."""
        stack: list[tuple[_Step, int]] = [({}, 0)]
        while stack:
            step, next_seed = stack.pop()
            repairs = self._repairs(step) if step else None
            if repairs is not None:
                branches = [(change, next_seed) for change in repairs]
            elif _gain(step) > TOLERANCE:
                yield step
                continue
            else:
                branches = [(seeds[i], i + 1) for i in range(next_seed, len(seeds))]
            for change, following in reversed(branches):
                if change.child not in step and self._is_possible(change):
                    longer = {**step, change.child: change}
                    if self._edits(longer) <= radius:
                        stack.append((longer, following))

    def _is_possible(self, change: _Change) -> bool:
        """Without additions, a new arc must be an old one reversed."""
        return "add" in self._moves or all(change.child in self._parents[u] for u in change.added)

    def _edits(self, step: _Step) -> int:
        arcs = [(u, v) for v, change in step.items() for u in change.added | change.dropped]
        return len(set(map(frozenset, arcs))) if "reverse" in self._moves else len(arcs)

    def _repairs(self, step: _Step) -> list[_Change] | None:
        """None if the step is sound, or else changes of which every sound extension has one."""
        self._budget.check_time()
        after = {v: self._parents[v] ^ (c.added | c.dropped) for v, c in step.items()}
        graph = self._parents | after
        if "delete" not in self._moves:
            for child, change in step.items():
                for parent in change.dropped:
                    if child not in graph[parent]:
                        return [c for c in self._changes[parent] if child in c.added]
        try:
            TopologicalSorter(graph).prepare()
        except CycleError as error:
            cycle = error.args[1]
            return [c for u, v in pairwise(cycle) for c in self._changes[v] if u in c.dropped]
        return None


def _gain(step: _Step) -> float:
    return sum(change.gain for change in step.values())
