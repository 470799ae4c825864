"""A solver maximises over every variable of a file, so hidden ones are summed out beforehand."""

import numpy as np

from bayesat.arguments import budget_of
from bayesat.encoders.problem import Problem
from bayesat.models.arrays import Flags
from bayesat.models.entries import SMALLEST, as_fraction
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers.marginal_map.summing import quick_plan, sum_out

MAX_ENTRIES = 1_000_000  # of the tables that the sums leave


def summed_out(graph: FactorGraph, named: int, summed: Flags) -> FactorGraph:
    """The same weights of the first `named` variables, in tables that hold none of `summed`."""
    problem = Problem(
        graph.in_logs(), np.arange(named), summed, lambda at: as_fraction(graph.weights[at])
    )
    budget = budget_of()
    plan = quick_plan(problem, budget)
    rest = sum_out(problem, plan, lambda: budget) if plan.left <= MAX_ENTRIES else None
    if rest is None:
        raise LimitExceeded(
            f"summing out the hidden variables takes tables past the cap of {MAX_ENTRIES:,} "
            "entries; export the task map"
        )
    with np.errstate(over="ignore"):
        weights = np.exp(rest.graph.weights)
    if (np.isfinite(rest.graph.weights) & ((weights < SMALLEST) | np.isinf(weights))).any():
        raise LimitExceeded(
            "summing out the hidden variables leaves numbers that no double holds; "
            "export the task map"
        )
    return rest.graph._replace(weights=weights)
