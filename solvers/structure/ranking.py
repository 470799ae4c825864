"""The best graphs in order, by Lawler's partition (Management Science, 1972).

The graphs not yet given out are split into parts. A part fixes the families of the variables before
one child, and blocks some families of that child. So it is a plain list of families, on which any
search can run, and as classes are closed under removing arcs, the dominated ones can be pruned.
A part is solved only when its bound is the highest.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.pruning import undominated
from bayesat.solvers.structure.best import TOLERANCE, BestGraph

Search = Callable[[LocalScores, GraphClass, BestGraph, Budget], None]


class _Part(NamedTuple):
    fixed: Ints
    """The families of the first variables."""
    blocked: tuple[int, ...]
    """Families of the next one."""


def rank_graphs(
    scores: LocalScores, shape: GraphClass, search: Search, budgets: Callable[[], Budget]
) -> Iterator[BestGraph]:
    """Distinct graphs, each proven the best that is left. One that cannot be proven raises."""
    budget, parts, serial = budgets(), _Parts(scores), itertools.count()
    waiting = [(-math.inf, next(serial), _Part(np.empty(0, np.int64), ()))]
    solved: list[tuple[float, int, _Part, BestGraph]] = []
    while True:
        # Equivalent graphs tie but for rounding, and a tie is no reason to solve more parts.
        while waiting and (not solved or waiting[0][0] < solved[0][0] - TOLERANCE / 10):
            budget.check_time()
            _, number, part = heapq.heappop(waiting)
            found = parts.solve(part, shape, search, budget)
            heapq.heappush(solved, (-found.score, number, part, found))
        if not solved:
            return
        _, _, part, found = heapq.heappop(solved)
        if found.choice is None:
            return
        for rest in _split(part, found.choice):
            bound = min(found.score, parts.ceiling(rest))
            if bound > -math.inf:
                heapq.heappush(waiting, (-bound, next(serial), rest))
        yield found
        budget = budgets()


def _split(part: _Part, choice: Ints) -> Iterator[_Part]:
    """The part without this graph, by the first variable that differs. Small parts come first."""
    for child in reversed(range(len(part.fixed), len(choice))):
        inherited = part.blocked if child == len(part.fixed) else ()
        yield _Part(choice[:child], (*inherited, int(choice[child])))


class _Parts:
    def __init__(self, scores: LocalScores) -> None:
        self._scores = scores
        self._free = np.flatnonzero(undominated(scores))
        self._unblocked = functools.lru_cache(1024)(self._prune)

    def ceiling(self, part: _Part) -> float:
        """The score if every variable took the best family left to it."""
        child = len(part.fixed)
        own = [
            *itertools.islice((f for f in self._scores.families(child) if f not in part.blocked), 1)
        ]
        if not own:
            return -math.inf
        later = self._scores.family_start[child + 1 : -1]
        return self._scores.total(np.concatenate([part.fixed, own, later]))

    def solve(self, part: _Part, shape: GraphClass, search: Search, budget: Budget) -> BestGraph:
        families = self._free
        if part.blocked:
            child = len(part.fixed)
            later = families[families >= self._scores.family_start[child + 1]]
            families = np.concatenate([part.fixed, self._unblocked(child, part.blocked), later])
        left = self._only(families)
        inner, found = BestGraph(left), BestGraph(self._scores)
        if not inner.is_optimal:
            search(left, shape, inner, budget)
        if inner.choice is not None:
            found.offer(families[inner.choice])
        found.tighten(inner.bound, inner.solver)
        return found

    def _prune(self, child: int, blocked: tuple[int, ...]) -> Ints:
        families = np.setdiff1d(np.arange(*self._scores.family_start[child : child + 2]), blocked)
        return families[undominated(self._only(families))]

    def _only(self, families: Ints) -> LocalScores:
        kept = np.zeros(len(self._scores.scores), bool)
        kept[families] = True
        return self._scores.only(kept)
