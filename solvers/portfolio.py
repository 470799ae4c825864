"""The heaviest assignment of a graph in logarithms, by a named solver or by a race of all.

No solver wins everywhere. The circuit wins where the width is low, branch and bound where cost
shifting leaves a small gap, RC2 where the tables are mostly logic, and CP-SAT where weights are
dense and distinct. So they take turns on what presolve leaves, with budgets that double. Budgets
are in units of work (about a nanosecond), so every run returns the same optimum.
"""

import importlib
import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import MAX_ENTRIES, Ordering, adjacency, min_fill
from bayesat.encoders.ordering import SECONDS_PER_ENTRY, entries_of, find_order
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve.branching import Branching
from bayesat.solvers.presolve.depth_first import DepthFirst
from bayesat.solvers.presolve.reduction import Presolver, Subproblem

_MODULES = {"maxsat": "bayesat.solvers.rc2", "cpsat": "bayesat.solvers.cpsat"}
_LOADING_WORK = {"maxsat": 2e7, "cpsat": 5e8}
_ENCODING_WORK = {"maxsat": 500, "cpsat": 10_000}  # for each entry
_FIRST_WORK, _STEPS_PER_TURN = 4e6, 20
_WORK_PER_ENTRY = 1.0  # of the circuit, whose memory is touched for the first time
_BEST_ORDER_GAIN = 1e5  # the most that a search is expected to save on a greedy order


def maximise_with(solver: str, graph: FactorGraph, incumbent: Incumbent, budget: Budget) -> None:
    """Settle `incumbent` by "auto", "sdd", "maxsat" or "cpsat", or raise at a limit."""
    problem = Subproblem(graph)
    try:
        if solver == "auto":
            _race(problem, incumbent, budget)
        else:
            _solve_by(solver, problem, incumbent, budget)
    except LimitExceeded:
        if incumbent.states is None and budget.seconds_left <= 0:
            Presolver(incumbent, budget).guess(problem)
        raise


def _solve_by(solver: str, problem: Subproblem, incumbent: Incumbent, budget: Budget) -> None:
    """The solver gets the last problem that presolve left open, and proves its optimum itself."""
    apart = Incumbent.on(problem.graph)
    try:
        if solver != "sdd" or not _Circuit(problem, budget).is_within(_FIRST_WORK):
            for smaller in Presolver(apart, budget).reductions(problem):
                if smaller is not None and len(smaller.graph.scope_variables):
                    problem = smaller
            if apart.states is None:  # dive for an answer to fall back on
                Branching(problem, apart, budget).advance(4 * _FIRST_WORK)
            if apart.states is not None and not apart.is_optimal and incumbent.threshold is None:
                incumbent.offer(apart.states)
        if solver == "sdd":
            order = find_order(problem.graph, budget, repeatable=True)
            _eliminate(problem, order, incumbent, budget)
        else:
            _encode(solver, problem, incumbent, budget, math.inf)
    except (LimitExceeded, KeyboardInterrupt):
        if apart.states is not None:
            incumbent.offer(apart.states)
        incumbent.tighten(apart.bound, "presolve")
        raise


def _race(whole: Subproblem, incumbent: Incumbent, budget: Budget) -> None:
    if _Circuit(whole, budget).finishes(incumbent, _FIRST_WORK):
        return
    *_, problem = Presolver(incumbent, budget).reductions(whole)
    if problem is None:
        incumbent.tighten(-math.inf, "presolve")
        return
    circuit = _Circuit(problem, budget)
    searches: list[Branching | DepthFirst] = [Branching(problem, incumbent, budget)]
    shares, work = _shares(problem.graph), _FIRST_WORK
    while not incumbent.is_settled:
        circuit.search(work / 2)
        if circuit.finishes(incumbent, 3 * work):
            return
        if work == 2 * _FIRST_WORK and DepthFirst.suits(problem.graph, budget):
            searches.append(DepthFirst(problem, incumbent, budget))
        activity = f"Closing a gap of {incumbent.bound - incumbent.log_weight:.3g}"
        with Progress(activity, 1 + sum(shares.values())) as progress:
            for _ in range(_STEPS_PER_TURN):
                for search in searches:
                    search.advance(work / _STEPS_PER_TURN)
                progress.advance(1 / _STEPS_PER_TURN)
            for solver, share in shares.items():
                encoding = _ENCODING_WORK[solver] * len(problem.graph.weights)
                if (
                    share * work >= max(_LOADING_WORK[solver], encoding)
                    and not incumbent.is_settled
                ):
                    with budget.attempt():
                        _encode(solver, problem, incumbent, budget, share * work)
                progress.advance(share)
        work *= 2


def _shares(graph: FactorGraph) -> dict[str, float]:
    """The work for each solver, for one unit of branch and bound."""
    sample = graph.weights[:: 1 + len(graph.weights) // 100_000]
    is_logic = np.isinf(sample).mean() > 0.1 or len(np.unique(sample)) < 0.05 * len(sample)
    return {"maxsat": 1.5, "cpsat": 0.5} if is_logic else {"cpsat": 1.0, "maxsat": 0.1}


class _Circuit:
    """The best elimination order so far."""

    def __init__(self, problem: Subproblem, budget: Budget) -> None:
        self._problem, self._budget = problem, budget
        self._primal = adjacency(problem.graph)
        self._best: Ordering | None = None

    def is_within(self, work: float) -> bool:
        self._order_up_to(work / _WORK_PER_ENTRY)
        return self._best is not None and self._best.entries * _WORK_PER_ENTRY <= work

    def _order_up_to(self, entries: float) -> None:
        if self._best is None:
            sizes, cutoff = self._problem.graph.cardinality, min(entries, MAX_ENTRIES)
            found = min_fill(self._primal, sizes, sizes, np.ones(len(sizes)), cutoff, self._budget)
            self._best = found if found.entries <= cutoff else None

    def search(self, work: float) -> None:
        """Spend about `work` on a better order, if that may bring the circuit within reach."""
        self._order_up_to(work * _BEST_ORDER_GAIN)
        if self._best is None or self.is_within(4 * work):
            return
        from bayesat.encoders.order_search import improve

        best, graph = self._best, self._problem.graph
        price = min(SECONDS_PER_ENTRY, 2e-9 * work / best.entries)
        late = np.zeros(graph.variable_count, bool)
        order = improve(self._primal, graph.cardinality, late, best, price, self._budget, True)
        self._best = best._replace(order=order, entries=entries_of(graph, order))

    def finishes(self, incumbent: Incumbent, work: float) -> bool:
        """Solve the problem, if that takes no more than `work` and fits in memory."""
        if self.is_within(work) and self._best is not None:
            with self._budget.attempt():
                _eliminate(self._problem, self._best.order, incumbent, self._budget)
                return True
        return False


def _eliminate(problem: Subproblem, order: Ints, incumbent: Incumbent, budget: Budget) -> None:
    incumbent.offer(problem.solved(order, budget))
    incumbent.tighten(-math.inf, "sdd")


def _encode(
    solver: str, problem: Subproblem, incumbent: Incumbent, budget: Budget, work: float
) -> None:
    maximise = importlib.import_module(_MODULES[solver]).maximise
    maximise(problem.graph, incumbent.reduced(problem.restore), budget, work)
