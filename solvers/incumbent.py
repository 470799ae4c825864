"""The best assignment so far and a bound on the rest, kept where no limit can lose them."""

import math
from collections.abc import Callable

import numpy as np

from bayesat.encoders.problem import TOLERANCE
from bayesat.models.arrays import Ints
from bayesat.models.graph import FactorGraph


class Incumbent:
    """Solvers `offer` assignments and `tighten` the bound, and stop once it `is_settled`.

    With a `threshold` (a log weight), it is settled as soon as the optimum is known to lie clearly
    on one side. A bound of -inf says that every assignment weighs zero.
    """

    def __init__(self, weigh: Callable[[Ints], float], threshold: float | None = None) -> None:
        self._weigh, self.threshold = weigh, threshold
        self._best: tuple[float, Ints | None] = (-math.inf, None)  # one write, safe from Ctrl-C
        self.bound = math.inf
        self.solver = ""
        """What gave the bound."""

    @classmethod
    def on(cls, graph: FactorGraph, threshold: float | None = None) -> "Incumbent":
        """For the heaviest assignment of a graph in logarithms."""
        incumbent = cls(graph.log_weight, threshold)
        incumbent.bound = math.fsum(np.maximum.reduceat(graph.weights, graph.table_start[:-1]))
        return incumbent

    @property
    def log_weight(self) -> float:
        return self._best[0]

    @property
    def states(self) -> Ints | None:
        return self._best[1]

    @property
    def is_optimal(self) -> bool:
        return self.bound <= self.log_weight + TOLERANCE

    @property
    def is_settled(self) -> bool:
        if self.threshold is None or self.is_optimal:
            return self.is_optimal
        return not self.log_weight - TOLERANCE <= self.threshold <= self.bound + TOLERANCE

    def offer(self, states: Ints) -> None:
        """Weigh an assignment of all variables, and keep it if it is the best so far."""
        log_weight = self._weigh(states)
        if log_weight > self.log_weight:
            self._best = log_weight, states.copy()

    def tighten(self, bound: float, solver: str) -> None:
        """No assignment weighs more than `bound`, or else than the best so far."""
        bound = max(bound, self.log_weight)
        if bound <= self.bound + TOLERANCE / 2 or not self.solver:
            self.bound, self.solver = min(bound, self.bound), solver

    def reduced(self, restore: Callable[[Ints], Ints]) -> "Incumbent":
        """A view for a reduced graph, whose assignments weigh what their `restore`d ones do."""
        return _Reduced(self, restore)


class _Reduced(Incumbent):
    """Its `states` are None unless the best assignment came through it."""

    def __init__(self, parent: Incumbent, restore: Callable[[Ints], Ints]) -> None:
        self._parent, self._restore, self.threshold = parent, restore, parent.threshold
        self._best = (-math.inf, None)
        self.bound, self.solver = parent.bound, parent.solver

    @property
    def log_weight(self) -> float:
        return self._parent.log_weight

    def offer(self, states: Ints) -> None:
        before = self.log_weight
        self._parent.offer(self._restore(states))
        if self.log_weight > before:
            self._best = self.log_weight, states.copy()

    def tighten(self, bound: float, solver: str) -> None:
        self._parent.tighten(bound, solver)
        self.bound, self.solver = self._parent.bound, self._parent.solver
