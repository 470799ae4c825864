import numpy as np
from hypothesis import given
from pysat.solvers import Glucose3

from bayesat.encoders.costs import Rounded, cost_of
from bayesat.encoders.indicators import Indicators
from bayesat.encoders.maxsat import Ladders, hard_clauses
from bayesat.models.graph import FactorGraph
from tests.solvers.test_maximisers import in_logs
from tests.strategies import models


def clauses_of(graph, ladders):
    indicators = Indicators.of(graph.cardinality)
    first = indicators.boolean_count + 1
    return [*hard_clauses(graph, indicators), *ladders.clauses(graph, indicators, first)]


@given(models(max_variables=4, extreme=True))
def test_an_assignment_forces_the_rungs_that_add_up_to_its_cost(model):
    graph, indicators = in_logs(model.graph), Indicators.of(model.graph.cardinality)
    costs = Rounded.of(graph).costs
    ladders = Ladders.of(graph, costs)
    rungs = list(enumerate(ladders.steps, indicators.boolean_count + 1))
    with Glucose3() as solver:
        for clause in clauses_of(graph, ladders):
            solver.add_clause(clause)
        for states in map(np.array, np.ndindex(*graph.cardinality)):
            chosen = indicators.literals[indicators.first_cell[:-1] + states].tolist()
            assert solver.solve(chosen) == (graph.log_weight(states) > -np.inf)
            if solver.solve(chosen):
                forced = [step for rung, step in rungs if not solver.solve([*chosen, -rung])]
                assert sum(forced) == cost_of(graph, costs, states)


def test_equal_entries_share_a_soft_clause_and_the_largest_and_zeros_need_none():
    graph = in_logs(FactorGraph.pack([2, 3], [[0, 1]], [np.array([8, 8, 2, 2, 0, 1.0])]))
    assert Ladders.of(graph, np.array([0, 0, 20, 20, 0, 30])).steps == [20, 10]


def test_clauses_grow_linearly_with_a_large_domain():
    graph = in_logs(FactorGraph.pack([2000], [[0]], [np.arange(2000.0)]))
    assert len(clauses_of(graph, Ladders.of(graph, Rounded.of(graph).costs))) <= 2 * 2000
