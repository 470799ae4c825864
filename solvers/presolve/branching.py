"""Branch and bound, with the whole of presolve at every node and the circuit at the leaves.

Each dive starts from the open subproblem of highest bound, so that the bound falls as the search
goes (Allouche et al., CP 2015). With many subproblems open it is depth first, to bound memory.
"""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import Adjacency, adjacency, min_fill
from bayesat.models.arrays import Flags, owners, starts
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve.reduction import Presolver, Subproblem

_LEAF_ENTRIES = 2e6  # eliminated in about the time that a node takes
_MAX_OPEN, _MAX_OPEN_BYTES = 500, 3e7
_NODE_WORK = 300_000


class Branching:
    """A search that can be resumed."""

    def __init__(self, root: Subproblem, incumbent: Incumbent, budget: Budget) -> None:
        self._presolver, self._open = Presolver(incumbent, budget, keep_shifts=True), [root]
        self._max_open = min(_MAX_OPEN, _MAX_OPEN_BYTES / root.nbytes)
        self._allowed = 0.0
        self._leaf_entries = min(_LEAF_ENTRIES, budget.memory_limit / 64)

    def advance(self, work: float) -> None:
        """Go on until the incumbent is settled, or for `work` more, less any earlier overrun."""
        presolver, incumbent = self._presolver, self._presolver.incumbent
        self._allowed += work
        while not incumbent.is_settled and presolver.work < self._allowed:
            presolver.budget.check_memory(sum(p.nbytes for p in self._open), "branch and bound")
            problem = self._open.pop()
            presolver.elsewhere = self._bound()
            children = self._children(problem)
            self._open = [p for p in self._open if not presolver.is_closed(p.bound)] + children
            if not children and len(self._open) < self._max_open:
                self._open.sort(key=lambda other: other.bound)
            incumbent.tighten(self._bound(), "presolve")

    def _bound(self) -> float:
        return max((problem.bound for problem in self._open), default=-math.inf)

    def _children(self, parent: Subproblem) -> list[Subproblem]:
        """The more promising one last. There are none once a subproblem is solved."""
        presolver, budget = self._presolver, self._presolver.budget
        *_, problem = presolver.reductions(parent)
        if problem is None:
            return []
        if presolver.incumbent.is_settled:
            return [problem]
        primal, cardinality = adjacency(problem.graph), problem.graph.cardinality
        bias = np.ones(len(cardinality))
        greedy = min_fill(primal, cardinality, cardinality, bias, self._leaf_entries, budget)
        presolver.work += _NODE_WORK + greedy.work
        if greedy.entries <= self._leaf_entries:
            presolver.work += greedy.entries
            presolver.incumbent.offer(problem.solved(greedy.order, budget))
            return []
        halves = map(problem.keeping, _halves(problem, primal))
        return [child for child in halves if child is not None]


def _halves(problem: Subproblem, primal: Adjacency) -> tuple[Flags, Flags]:
    """Split the states of a variable that has many neighbours and no clear favourite."""
    cardinality = problem.graph.cardinality
    first_cell = starts(cardinality)
    owner = owners(cardinality)
    peak = np.maximum.reduceat(problem.belief, first_cell[:-1])
    doubt = 1 - 1 / np.bincount(owner, np.exp(problem.belief - peak[owner]))
    variable = np.argmax((1 + np.diff(primal.start)) * (doubt + 0.1) * (cardinality > 1))
    first, end = first_cell[variable : variable + 2]
    ranked = first + np.argsort(-problem.belief[first:end], kind="stable")
    worse, better = np.ones((2, len(owner)), bool)
    worse[ranked[: len(ranked) // 2]] = better[ranked[len(ranked) // 2 :]] = False
    return worse, better
