"""Presolve: take the steps of this package in turn, for as long as they pay."""

import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import TOLERANCE
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.eliminate import Maxima
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve.exchanges import climb, drop_dead_ends
from bayesat.solvers.presolve.shifting import Shifter
from bayesat.solvers.presolve.tables import cheap_variables, merge_nested

_MARGIN = TOLERANCE / 10  # for rounding: a state goes only if it is clearly worse
_SMALL_TABLE = 16
_SWEEPS_PER_DECODING, _MAX_DECODINGS = 3, 60
_WORTHWHILE_GAIN, _WORTHWHILE_SHRINKING = 0.02, 0.95
_ROUND_WORK, _WORK_PER_ENTRY, _WORK_PER_SLOT = 500_000, 3, 40
_COPIES = 4  # of the tables, alive at once


class Subproblem(NamedTuple):
    """A graph whose assignments weigh what their `restore`d ones do, and at most `bound`."""

    graph: FactorGraph
    bound: float = math.inf
    undo: tuple[Callable[[Ints], Ints], ...] = ()
    belief: Floats = np.empty(0)
    """Of each cell, once costs have been shifted: the higher, the more promising."""
    undo_bytes: int = 0
    """About what `undo` keeps alive."""

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for array in self.graph)

    def restore(self, states: Ints) -> Ints:
        for step in reversed(self.undo):
            states = step(states)
        return states

    def keeping(self, cells: Flags) -> "Subproblem | None":
        """Over some cells only, or None if that is seen to leave only zeros. Needs `belief`."""
        kept = simplify(self.graph, cells, in_logs=True)
        if kept is None:
            return None
        undo = (*self.undo, kept.restore_states)
        held = self.undo_bytes + kept.cells.nbytes + self.nbytes - self.graph.weights.nbytes
        return Subproblem(kept.graph, self.bound, undo, self.belief[kept.cells], held)

    def without(self, order: Ints, budget: Budget) -> "Subproblem":
        """With some variables maximised out."""
        maxima = Maxima(self.graph, order, budget)
        held = self.undo_bytes + 3 * self.nbytes
        return Subproblem(maxima.rest(), self.bound, (*self.undo, maxima.restore), undo_bytes=held)

    def solved(self, order: Ints, budget: Budget) -> Ints:
        """A heaviest assignment, restored, by eliminating all variables."""
        maxima = Maxima(self.graph, order, budget)
        return self.restore(maxima.restore(np.zeros(len(order), np.int64)))


class Presolver:
    """Reduces subproblems, and offers `incumbent` the assignments that it meets on the way."""

    def __init__(self, incumbent: Incumbent, budget: Budget, keep_shifts: bool = False) -> None:
        """Shifts that are kept give later sweeps a head start, but spoil ties that solvers use."""
        self.incumbent, self.budget, self._keep_shifts = incumbent, budget, keep_shifts
        self.work = 0.0
        self.elsewhere = -math.inf
        """A bound on the assignments outside the subproblem at hand."""

    def is_closed(self, bound: float) -> bool:
        """Whether a subproblem with this bound needs no more work."""
        return bound <= self.incumbent.log_weight + TOLERANCE / 2

    def reductions(self, problem: Subproblem) -> Iterator[Subproblem | None]:
        """Ever smaller subproblems. Each keeps an optimum, unless the incumbent is better.

        The last is None if nothing better than the incumbent is left.
        """
        while True:
            self.budget.check_time()
            self.budget.check_memory(_COPIES * problem.nbytes + problem.undo_bytes, "presolve")
            entries = len(problem.graph.weights)
            self.work += _ROUND_WORK + 5 * sweep_work(problem.graph)
            order = cheap_variables(problem.graph, _SMALL_TABLE)
            if len(order):
                problem = problem.without(order, self.budget)
            problem = problem._replace(graph=merge_nested(problem.graph))
            if len(problem.graph.scope_variables):
                yield problem
            shifter = Shifter(problem.graph)
            rivals = self._shift(problem, shifter)
            problem = problem._replace(bound=min(problem.bound, shifter.bound))
            if self.is_closed(problem.bound):
                yield None
                return
            drop_dead_ends(problem.graph, shifter.incidence, rivals, shifter.alive)
            if self._keep_shifts:
                problem = problem._replace(graph=shifter.shifted())
            smaller = problem._replace(belief=shifter.belief).keeping(shifter.alive)
            yield smaller
            if smaller is None or self.incumbent.is_settled:
                return
            if len(smaller.graph.weights) > _WORTHWHILE_SHRINKING * entries:
                return
            problem = smaller

    def guess(self, problem: Subproblem) -> None:
        """One assignment and one bound in linear time, whatever the time limit."""
        shifter = Shifter(problem.graph)
        shifter.sweep(-math.inf)
        self._report(problem, shifter)

    def _report(self, problem: Subproblem, shifter: Shifter) -> Ints:
        states = shifter.decode()
        if climb(problem.graph, shifter.incidence, states) > self.incumbent.log_weight + _MARGIN:
            self.incumbent.offer(problem.restore(states))
        self.incumbent.tighten(max(shifter.bound, self.elsewhere), "presolve")
        return states

    def _shift(self, problem: Subproblem, shifter: Shifter) -> Ints:
        """Sweep until the gap stops closing or half of the states are gone. The last decoding."""
        graph, incumbent = problem.graph, self.incumbent
        first = -math.inf
        for _ in range(_MAX_DECODINGS):
            before = shifter.bound
            for _ in range(_SWEEPS_PER_DECODING):
                self.budget.check_time()
                shifter.sweep(incumbent.log_weight - _MARGIN)
                first = max(first, shifter.bound)
            states = self._report(problem, shifter)
            self.work += (_SWEEPS_PER_DECODING + 1) * sweep_work(graph)
            if incumbent.is_settled or self.is_closed(shifter.bound):
                break
            # A poor incumbent overstates the gap, so the fall so far is a yardstick too.
            scale = min(shifter.bound - incumbent.log_weight, 4 * (first - shifter.bound))
            if before - shifter.bound <= _WORTHWHILE_GAIN * scale + TOLERANCE:
                break
            if 2 * np.count_nonzero(shifter.alive) < len(shifter.alive):
                break
        return states


def sweep_work(graph: FactorGraph) -> int:
    return _WORK_PER_ENTRY * len(graph.weights) + _WORK_PER_SLOT * len(graph.scope_variables)
