"""The weight of one assignment of the explained variables: a count over all the others."""

import math
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.encoders.problem import Problem
from bayesat.encoders.simplify import fixing, simplify
from bayesat.models.arrays import Ints
from bayesat.solvers.circuit import slicing
from bayesat.solvers.circuit.eliminate import sum_variables
from bayesat.solvers.marginal_map.exact import eliminate_exactly, symbols_of, tables_of

_SHORT_COUNT = 1e10  # entries; a longer one is planned first, and may be refused
_EXACT_PASSES = 200
_NEAR = 1e-9


def log_weight_of(problem: Problem, states: Ints, budget: Budget) -> float:
    """`states` has an entry for every variable, but only the explained ones are read."""
    possible = fixing(problem.graph, problem.explained, states[problem.explained])
    simple = simplify(problem.graph, possible, in_logs=True)
    if simple is None:
        return -math.inf
    graph = simple.graph
    order = find_order(graph, budget, repeatable=True)
    if entries_of(graph, order) <= _SHORT_COUNT:
        with budget.attempt():  # slices need less memory
            return float(sum_variables(graph, order, budget).weights.sum())
    graph = graph._replace(weights=np.exp(graph.weights))
    whole, plan = slicing.plan_slices(graph, order, False, budget)
    if refusal := slicing.refusal(whole, plan, budget):
        raise refusal
    return slicing.count_in_slices(graph, plan, np.ones(len(simple.cells)), budget, False)[0]


def exact_weight_of(problem: Problem, states: Ints, budget: Budget) -> Fraction:
    """The same weight, and not its log, as a fraction."""
    possible = fixing(problem.graph, problem.explained, states[problem.explained])
    simple = simplify(symbols_of(problem.graph), possible)
    if simple is None:
        return Fraction(0)
    graph = simple.graph
    order = find_order(graph, budget, _EXACT_PASSES)
    tables, summed = tables_of(graph, range(graph.factor_count)), np.ones(len(order), bool)
    free = order[graph.cardinality[order] > 1]
    return eliminate_exactly(tables, free, graph.cardinality, summed, problem.exact_entry, budget)


def are_near(first: float, second: float) -> bool:
    """Whether rounding may have put two log weights in the wrong order."""
    return math.isclose(first, second, rel_tol=_NEAR / 100, abs_tol=_NEAR)
