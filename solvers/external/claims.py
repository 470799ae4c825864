"""Checks on what another solver claims. That a solution is the best is taken on trust."""

import math

from bayesat.encoders.budget import Budget
from bayesat.encoders.indicators import Indicators
from bayesat.encoders.maxsat import hard_clauses
from bayesat.models.arrays import Ints
from bayesat.models.errors import SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.competition import Status
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.sat import Oracle, run_search


def any_assignment(graph: FactorGraph, budget: Budget) -> Ints | None:
    """One of positive weight in a graph in logarithms, if there is one."""
    indicators = Indicators.of(graph.cardinality)

    def search(oracle: Oracle) -> Ints | None:
        oracle.add_clauses(hard_clauses(graph, indicators))
        return indicators.decode(oracle.get_model() or []) if oracle.solve_limited([]) else None

    return run_search(search, budget)


def settle(
    name: str,
    status: Status,
    states: Ints | None,
    graph: FactorGraph,
    incumbent: Incumbent,
    budget: Budget,
) -> None:
    """Pass a solver's last word on to `incumbent`, which weighs the solution anew."""
    if states is not None:
        if graph.log_weight(states) == -math.inf:
            raise SolverError(f"{name} reports a solution that has weight zero")
        incumbent.offer(states)
        incumbent.tighten(-math.inf if status == "optimal" else incumbent.bound, name)
    elif status != "unsatisfiable":
        budget.check_time()
        raise SolverError(f"{name} ended without an answer")
    elif any_assignment(graph, budget) is None:
        incumbent.tighten(-math.inf, name)
    else:
        raise SolverError(f"{name} reports that there is no solution, but there is one")
