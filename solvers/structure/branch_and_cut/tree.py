"""Best-first branch and cut (Bartlett and Cussens, 2017).

A node adds cuts while they lower its bound, takes a graph from its fractional solution, drops the
families that cost more than the gap, and then splits on whether an arc is present.
"""

import heapq
import itertools
import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import TOLERANCE, BestGraph
from bayesat.solvers.structure.branch_and_cut.branching import Brancher
from bayesat.solvers.structure.branch_and_cut.cuts import incidence
from bayesat.solvers.structure.branch_and_cut.orders import guided_order, improved_graph
from bayesat.solvers.structure.branch_and_cut.relaxation import Relaxation, Subproblem
from bayesat.solvers.structure.branch_and_cut.separation import CUTS_PER_ROUND, violated_cuts

_NAME = "branch-and-cut"
_Row = tuple[Ints, Ints, int]
_ZERO = 1e-6
_WHOLE_GAIN = 0.999
"""Whole scores differ by 1 or more."""
_ROOT_STALL, _ROOT_PATIENCE = 0.002, 5
_NODE_STALL, _NODE_PATIENCE = 0.02, 1
"""Cutting ends after so many rounds in a row that close less than this share of the gap."""


def search(scores: LocalScores, best: BestGraph, budget: Budget) -> None:
    """Proves the best DAG, or that there is none."""
    tree = _Tree(scores, best, budget)
    root = tree.root()
    if root is not None:
        tree.explore(root)
    best.tighten(-math.inf, _NAME)


def root_cuts(scores: LocalScores, best: BestGraph, budget: Budget) -> list[_Row]:
    """The root's cuts, as rows (families, coefficients, upper bound) that hold for every DAG."""
    tree = _Tree(scores, best, budget)
    root = tree.root()
    if root is None:
        best.tighten(-math.inf, _NAME)
        return []
    counted = [(incidence(scores, [cut])[0].nonzero()[0], cut.limit) for cut in root.cuts]
    return [(families, np.ones_like(families), limit) for families, limit in counted]


class _Tree:
    def __init__(self, scores: LocalScores, best: BestGraph, budget: Budget) -> None:
        self._scores, self._best, self._budget = scores, best, budget
        self._held_bytes = 0
        self._least_gain = TOLERANCE / 2 if (scores.scores % 1).any() else _WHOLE_GAIN
        self._bound = best.bound
        """Of the node in hand."""

    @property
    def _cutoff(self) -> float:
        return self._best.score + self._least_gain

    def root(self) -> Subproblem | None:
        """None if no better graph is left."""
        scores, count = self._scores, len(self._scores.scores)
        if not scores.names:
            self._best.offer(np.empty(0, np.int64))
        everything, basic = np.ones(count, bool), np.zeros(count, bool)
        if self._best.is_optimal:
            return None
        basic[scores.family_start[:-1]] = True
        place = guided_order(scores, basic.astype(float))
        if place is None:
            return None
        self._best.offer(improved_graph(scores, place, self._budget))
        if self._best.is_optimal:
            return None
        self._check_limits(count, 0)
        problem = Subproblem(np.arange(count), everything, basic, [], np.zeros(0, bool))
        relaxation = Relaxation(scores, problem, self._budget)
        return relaxation.problem if self._cut(relaxation, at_root=True) else None

    def explore(self, root: Subproblem) -> None:
        brancher = Brancher(len(self._scores.names))
        queue, serial = [(-self._bound, 0, root)], itertools.count(-1, -1)
        self._held_bytes = _bytes(root)
        while queue and -queue[0][0] > self._cutoff:
            key, _, problem = heapq.heappop(queue)
            self._held_bytes -= _bytes(problem)
            self._best.tighten(-key, _NAME)
            parent = Relaxation(self._scores, problem, self._budget)
            for allowed in brancher.split(parent, -key - self._cutoff):
                side, self._bound = parent.narrowed(allowed), -key
                if self._round(side, improve=False) and self._cut(side, at_root=False):
                    problem = side.problem
                    heapq.heappush(queue, (-self._bound, next(serial), problem))
                    self._held_bytes += _bytes(problem)

    def _cut(self, relaxation: Relaxation, at_root: bool) -> bool:
        """Lowers the bound of a node that holds a DAG. False if it holds no better graph."""
        stall, patience = (
            (_ROOT_STALL, _ROOT_PATIENCE) if at_root else (_NODE_STALL, _NODE_PATIENCE)
        )
        stalled = 0
        for rounds in itertools.count():
            self._check_limits(len(relaxation.families), len(relaxation.cuts))
            before, (bound, losses) = self._bound, relaxation.solve(self._cutoff)
            self._bound = min(before, bound)
            if self._bound <= self._cutoff:
                return False
            if at_root:
                self._best.tighten(self._bound, _NAME)
            slow = rounds > 0 and before - self._bound < stall * (before - self._cutoff)
            stalled = stalled + 1 if slow else 0
            cuts = []
            if stalled < patience:
                used = relaxation.weights > _ZERO
                support, weights = relaxation.scores.only(used), relaxation.weights[used]
                cuts = violated_cuts(support, weights, self._budget)
            relaxation.restrict(losses < bound - self._cutoff)
            if not self._round(relaxation, improve=at_root or not cuts):
                return False
            relaxation.renew_cuts(cuts)
            if not cuts:
                break
        return True

    def _round(self, relaxation: Relaxation, improve: bool) -> bool:
        """Rounds the weights to a graph. False if the node holds no better one."""
        scores, allowed = relaxation.scores.only(relaxation.allowed), relaxation.allowed
        place = guided_order(scores, relaxation.weights[allowed])
        if place is None:
            return False
        if improve:
            choice = improved_graph(scores, place, self._budget)
            self._best.offer(relaxation.families[allowed][choice])
        return self._bound > self._cutoff

    def _check_limits(self, families: int, cuts: int) -> None:
        """Leaves room for the next round of cuts, and for a few copies of each matrix."""
        self._budget.check_time()
        count = len(self._scores.names)
        cuts += max(count, CUTS_PER_ROUND)
        needed = (4 * cuts + 200) * families + 50 * count**2 + 32 * (count + cuts) ** 2
        self._budget.check_memory(self._held_bytes + needed, "the search for the best graph")


def _bytes(problem: Subproblem) -> int:
    return 1000 + 10 * len(problem.families) + 60 * len(problem.cuts)
