"""Which findings make the evidence impossible.

Only zeros matter, so this is a question of satisfiability. Each finding holds under an assumption
of its own. An unsatisfiable core names some that clash, and dropping each in turn leaves a minimal
set (deletion with clause-set refinement; Marques-Silva and Lynce, SAT 2011).
"""

from collections.abc import Mapping

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.indicators import Indicators
from bayesat.models.arrays import Flags
from bayesat.models.errors import SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.sat import Oracle, run_search


def minimal_conflict(graph: FactorGraph, allowed: Mapping[int, Flags], budget: Budget) -> list[int]:
    """Observed variables whose findings cannot hold together, and could without any one of them.

    `allowed` flags the states that each finding leaves possible. The variables come in ascending
    order, and there are none if the graph gives every assignment weight zero.
    """
    indicators = Indicators.of(graph.cardinality)
    first_selector = indicators.boolean_count + 1
    observed = dict(enumerate(sorted(allowed), first_selector))

    def search(oracle: Oracle) -> list[int]:
        # The other clauses only rule states out, so a variable may be in several at once.
        oracle.add_clauses(indicators.at_least_one())
        for factor in range(graph.factor_count):
            zeros = np.flatnonzero(graph.table(factor) == 0)
            oracle.add_clauses(indicators.forbidding(graph.scope(factor), zeros).tolist())
        for selector, variable in observed.items():
            ruled_out = indicators.of_variable(variable)[~allowed[variable]].tolist()
            oracle.add_clauses([-selector, -literal] for literal in ruled_out)
        return [observed[selector] for selector in _minimal_core(oracle, list(observed))]

    return run_search(search, budget)


def _minimal_core(oracle: Oracle, selectors: list[int]) -> list[int]:
    if oracle.solve_limited(selectors):
        raise SolverError("the evidence was taken for impossible, but its findings do not clash")
    needed: list[int] = []
    untried = _in_core(oracle, selectors)
    while untried:  # `needed + untried` clash, and do not without any one of `needed`
        candidate, *untried = untried
        if oracle.solve_limited(needed + untried):
            needed.append(candidate)
        else:
            untried = _in_core(oracle, untried)
    return needed


def _in_core(oracle: Oracle, selectors: list[int]) -> list[int]:
    return sorted(set(oracle.get_core() or ()).intersection(selectors))
