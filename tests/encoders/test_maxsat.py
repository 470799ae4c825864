import math

import numpy as np
import pytest
from hypothesis import given
from pysat.solvers import Glucose3

from bayesat.encoders.budget import Budget
from bayesat.encoders.maxsat import TOLERANCE, encode_mpe
from bayesat.models.entries import log_of
from bayesat.models.graph import FactorGraph
from bayesat.solvers.enumerator import weighted_assignments
from tests.strategies import models


def costs_by_assignment(problem):
    """For each assignment that the hard clauses allow, the price of the rungs that it forces."""
    indicators, costs = problem.indicators, {}
    soft = list(zip(problem.soft_clauses(), problem.steps, strict=True))
    with Glucose3(problem.hard_clauses()) as solver:
        for states in np.ndindex(*problem.graph.cardinality):
            chosen = indicators.literals[indicators.first_cell[:-1] + states].tolist()
            if solver.solve(chosen):
                costs[states] = sum(step for unit, step in soft if not solver.solve(chosen + unit))
    return costs


@given(models(max_variables=4, extreme=True))
def test_costs_follow_log_weights_within_the_tolerance(model):
    costs = costs_by_assignment(encode_mpe(model.graph, Budget()))
    weights = dict(weighted_assignments(model, {}, Budget()))
    assert costs.keys() == weights.keys()
    unit = TOLERANCE / 2 / max(model.graph.factor_count, 1)
    constants = [cost * unit + log_of(weights[states]) for states, cost in costs.items()]
    assert constants == pytest.approx(constants[:1] * len(constants), abs=TOLERANCE, rel=0)


def test_equal_entries_share_a_soft_clause_and_the_largest_and_zeros_need_none():
    graph = FactorGraph.pack([2, 3], [[0, 1]], [np.array([8, 8, 2, 2, 0, 1.0])])
    first, second = encode_mpe(graph, Budget()).steps
    assert type(first) is int
    assert first / second == pytest.approx(math.log(8 / 2) / math.log(2 / 1))


def test_clauses_grow_linearly_with_a_large_domain():
    graph = FactorGraph.pack([2000], [[0]], [np.arange(2000.0)])
    assert sum(1 for _ in encode_mpe(graph, Budget()).hard_clauses()) <= 2 * 2000
