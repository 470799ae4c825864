"""The best DAG by dynamic programming over a tree decomposition (Ordyniak and Szeider, 2013).

The super-structure joins each variable to its possible parents. Each of its edges starts as a
table of up to three states: absent, or pointing either way. Along an elimination order, the
tables that hold a variable are joined and the variable is forgotten, which settles its family.
A state keeps the parents that the bag's variables have so far, and who reaches whom in the bag.

Costs are regrets: what a family scores below its child's best. A state is dropped when its cost,
with the least that its bag must still pay, cannot beat the known graph. That graph comes from
the same program with tables cut to a beam, which widens until nothing is cut.
"""

import math
from collections import defaultdict
from functools import cache, reduce
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import find_order
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import BestGraph

_FIRST_BEAM = 16
_BEAM_GROWTH = 8
_STATE_BYTES = 2000

_Arcs: TypeAlias = frozenset[tuple[int, int]]
_Trail: TypeAlias = "tuple[_Trail, ...] | int"
"""The families settled so far, as the leaves of a tree that states share."""
_States: TypeAlias = dict[tuple[_Arcs, _Arcs], tuple[float, _Trail]]
"""From the arcs into the bag and the paths within it, to the least cost and how it is reached."""
_NONE: _Arcs = frozenset()


class _Table(NamedTuple):
    decided: _Arcs
    """The arcs into the bag that each state either has or has ruled out."""
    states: _States


def search(scores: LocalScores, best: BestGraph, budget: Budget) -> None:
    if not best.is_optimal:
        families = [
            {frozenset((u, v) for u in scores.parents(f).tolist()): f for f in scores.families(v)}
            for v in range(len(scores.names))
        ]
        edges = sorted({(min(a), max(a)) for own in families for arcs in own for a in arcs})
        order = _elimination_order(len(families), edges, budget)
        beam = _FIRST_BEAM
        while not best.is_optimal:
            _Sweep(scores, families, beam, best, budget).run(edges, order)
            beam *= _BEAM_GROWTH
    best.tighten(-math.inf, "treewidth")


def _elimination_order(count: int, edges: list[tuple[int, int]], budget: Budget) -> list[int]:
    graph = FactorGraph.pack([2] * count, edges, [np.ones(4)] * len(edges))
    order: list[int] = find_order(graph, budget, repeatable=True).tolist()
    return order


class _Sweep:
    """One pass over the decomposition, with at most `beam` states in a table."""

    def __init__(
        self,
        scores: LocalScores,
        families: list[dict[_Arcs, int]],
        beam: int,
        best: BestGraph,
        budget: Budget,
    ) -> None:
        self._families, self._beam, self._best, self._budget = families, beam, best, budget
        first = scores.family_start[:-1]
        self._regret: list[float] = (scores.scores[first[scores.children]] - scores.scores).tolist()
        self._bound = scores.total(first)
        """Less the least cost of each table so far, which is taken out of its states."""
        self._is_exact = True
        self._held = 0

    def run(self, edges: list[tuple[int, int]], order: list[int]) -> None:
        turn = {variable: place for place, variable in enumerate(order)}
        buckets: dict[int, list[_Table]] = defaultdict(list)
        for u, v in edges:
            ways = (_NONE, frozenset({(u, v)}), frozenset({(v, u)}))
            edge = _Table(ways[1] | ways[2], {(arcs, arcs): (0.0, ()) for arcs in ways})
            buckets[min(turn[u], turn[v])].append(edge)
        trails = []
        with Progress("Searching the decomposition", len(order)) as progress:
            for place, variable in enumerate(order):
                unit = _Table(_NONE, {(_NONE, _NONE): (0.0, ())})
                table = self._forget(reduce(self._join, buckets.pop(place, []), unit), variable)
                if self._is_exact:
                    self._best.tighten(self._bound, "treewidth")
                if not table.states:
                    return
                if table.decided:
                    buckets[min(turn[head] for _, head in table.decided)].append(table)
                else:
                    trails.append(table.states[_NONE, _NONE][1])
                progress.advance()
        self._best.offer(_choice(trails))
        if self._is_exact:
            self._best.tighten(-math.inf, "treewidth")

    def _join(self, left: _Table, right: _Table) -> _Table:
        decided = left.decided | right.decided
        outlooks = [self._outlook(v, decided) for v in sorted({head for _, head in decided})]

        @cache
        def still_to_pay(arcs: _Arcs) -> float:
            return sum(least.get(arcs & into, math.inf) for into, least in outlooks)

        close = cache(_close)
        states: _States = {}
        slack, tried = self._bound - self._best.score, 0
        for (arcs, paths), (cost, trail) in left.states.items():
            self._budget.check_time()
            for (more_arcs, more_paths), (more_cost, more_trail) in right.states.items():
                total, united = cost + more_cost, arcs | more_arcs
                if total + still_to_pay(united) >= slack:
                    continue
                closed = close(paths, more_paths)
                if closed is not None and total < states.get((united, closed), (math.inf,))[0]:
                    states[united, closed] = total, (trail, more_trail)
            tried += len(right.states)
            if tried > 4 * self._beam:  # the caches stay in proportion to the beam
                still_to_pay.cache_clear()
                close.cache_clear()
                tried = 0
            self._budget.check_memory(
                _STATE_BYTES * (self._held + len(states) + tried), "the tree decomposition"
            )
            if len(states) > self._beam:
                ranked = sorted(states.items(), key=lambda s: s[1][0] + still_to_pay(s[0][0]))
                states, self._is_exact = dict(ranked[: self._beam // 2]), False
                (first_cut, _), (its_cost, _) = ranked[self._beam // 2]
                slack = its_cost + still_to_pay(first_cut)
        return _Table(decided, states)

    def _outlook(self, child: int, decided: _Arcs) -> tuple[_Arcs, dict[_Arcs, float]]:
        """The decided arcs into `child`, and its least regret for each way to decide them."""
        into = frozenset(arc for arc in decided if arc[1] == child)
        worst_first = reversed(self._families[child].items())
        return into, {arcs & into: self._regret[family] for arcs, family in worst_first}

    def _forget(self, table: _Table, variable: int) -> _Table:
        into = frozenset(arc for arc in table.decided if arc[1] == variable)
        states: _States = {}
        for (arcs, paths), (cost, trail) in table.states.items():
            family = self._families[variable][arcs & into]
            key = arcs - into, frozenset(path for path in paths if variable not in path)
            if cost + self._regret[family] < states.get(key, (math.inf,))[0]:
                states[key] = cost + self._regret[family], (trail, family)
        least = min((cost for cost, _ in states.values()), default=math.inf)
        self._bound -= least
        self._held += len(states)
        rebased = {key: (cost - least, trail) for key, (cost, trail) in states.items()}
        return _Table(table.decided - into, rebased)


def _close(paths: _Arcs, more: _Arcs) -> _Arcs | None:
    """The transitive closure of both, of which `paths` is closed. None if it has a cycle."""
    closed = set(paths)
    for tail, head in more:
        if (head, tail) in closed:
            return None
        if (tail, head) not in closed:
            above = [tail, *(u for u, v in closed if v == tail)]
            below = [head, *(v for u, v in closed if u == head)]
            closed.update((u, v) for u in above for v in below)
    return frozenset(closed)


def _choice(trails: list[_Trail]) -> Ints:
    families = []
    while trails:
        trail = trails.pop()
        if isinstance(trail, int):
            families.append(trail)
        else:
            trails.extend(trail)
    return np.array(sorted(families), np.int64)
