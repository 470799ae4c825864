"""The cheapest assignment through RC2 (Ignatiev, Morgado and Marques-Silva, JSAT 2019).

RC2 asks for every soft clause to hold. Each unsatisfiable core raises a lower bound and is relaxed
by a cardinality constraint, so a model of all that is left is optimal. Heavy clauses are taken
first, which gives solutions on the way, and one that costs more than the gap is made hard
(Ansotegui, Bonet, Gabas and Levy, CP 2012). New constraints wait for the next solution, which keeps
cores small (Berg and Jarvisalo, CP 2017).
"""

import contextlib
import math
from collections.abc import Iterator, Sequence

import numpy as np
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded, cost_of
from bayesat.encoders.indicators import Indicators
from bayesat.encoders.maxsat import Ladders, hard_clauses
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.graph import FactorGraph
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.sat import Oracle, WorkSpent, run_search

_BYTES_PER_HARD_CLAUSE = 80
_BYTES_PER_SOFT_CLAUSE = 1000
_STRATUM_RATIO = 2


def maximise(
    graph: FactorGraph, incumbent: Incumbent, budget: Budget, max_work: float = math.inf
) -> None:
    """Improve `incumbent` on a graph in logarithms, until it is settled or the work is spent."""
    rounded = Rounded.of(graph)
    incumbent.tighten(rounded.ceiling, "maxsat")
    if incumbent.is_settled:
        return

    def search(oracle: Oracle) -> None:
        oracle.max_work = max_work
        cores = _Search(graph, oracle, budget)
        for cost, states in cores.minimise(rounded.costs, rounded.cutoff(incumbent.log_weight)):
            if states is not None:
                incumbent.offer(states)
            incumbent.tighten(rounded.bound(cost), "maxsat")
            if incumbent.is_settled:
                return

    with contextlib.suppress(WorkSpent):
        run_search(search, budget)


def cheapest(
    graph: FactorGraph, objectives: Sequence[Numbers], nogoods: Sequence[Ints], budget: Budget
) -> Ints | None:
    """The least by each objective in turn, of the assignments that lack a cell of every nogood."""

    def search(oracle: Oracle) -> Ints | None:
        cores = _Search(graph, oracle, budget)
        oracle.add_clauses((-cores.indicators.literals[cells]).tolist() for cells in nogoods)
        for costs in objectives:
            *_, (_, states) = cores.minimise(costs, math.inf)
        return states

    return run_search(search, budget)


class _Search:
    """An oracle that keeps only the optima of each objective that it has minimised."""

    def __init__(self, graph: FactorGraph, oracle: Oracle, budget: Budget) -> None:
        self._graph, self._oracle, self._budget = graph, oracle, budget
        self.indicators = Indicators.of(graph.cardinality)
        self._booleans = self.indicators.boolean_count
        self._bytes = 0
        self._reserve(int(np.count_nonzero(graph.weights == -np.inf)), 0)
        oracle.add_clauses(hard_clauses(graph, self.indicators))

    def minimise(self, costs: Numbers, cutoff: float) -> Iterator[tuple[float, Ints | None]]:
        """Rising lower bounds, some with a solution, on the assignments within the cut-off.

        The last has an optimum, or is infinite.
        """
        oracle, level = self._oracle, math.inf
        with self._relaxer(costs) as rc2:
            newest = rc2.pool.top
            while True:
                weights: dict[int, int] = rc2.wght
                active = [s for s, weight in weights.items() if weight >= level and -s <= newest]
                if not oracle.solve_limited(active):
                    rc2.get_core()
                    if not rc2.core or rc2.cost + rc2.minw > cutoff:
                        yield math.inf, None
                        return
                    rc2.process_core()
                    yield rc2.cost, None
                    continue
                model = oracle.get_model() or []
                states = self.indicators.decode(model)
                yield rc2.cost, states
                true, newest = set(model), rc2.pool.top
                broken = [weight for soft, weight in weights.items() if -soft in true]
                cutoff = min(cutoff, cost_of(self._graph, costs, states))
                gap = cutoff - rc2.cost if broken else 0
                rc2.garbage.update(soft for soft, weight in weights.items() if weight > gap)
                oracle.add_clauses([soft] for soft in sorted(rc2.garbage))
                rc2.filter_assumps()
                if not broken:
                    self._booleans = rc2.pool.top
                    return
                level = min(max(broken), gap) // _STRATUM_RATIO

    @contextlib.contextmanager
    def _relaxer(self, costs: Numbers) -> Iterator[RC2]:
        ladders = Ladders.of(self._graph, costs)
        self._reserve(len(ladders.entries), len(ladders.steps))
        first = self._booleans + 1
        self._oracle.add_clauses(ladders.clauses(self._graph, self.indicators, first))
        # Unit soft clauses are plain assumptions, so RC2 puts nothing into its own oracle.
        soft = WCNF()
        soft.nv, soft.wght = self._booleans + len(ladders.steps), ladders.steps
        soft.soft = [[-rung] for rung in range(first, soft.nv + 1)]
        with RC2(soft, exhaust=True, minz=True) as rc2:
            own, rc2.oracle = rc2.oracle, self._oracle
            try:
                yield rc2
            finally:
                rc2.oracle = own

    def _reserve(self, hard: int, soft: int) -> None:
        """For the clauses that are loaded. Those that the search learns cannot be foreseen."""
        self._bytes += hard * _BYTES_PER_HARD_CLAUSE + soft * _BYTES_PER_SOFT_CLAUSE
        self._budget.check_memory(self._bytes, "the MaxSAT problem")
