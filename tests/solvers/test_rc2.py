import itertools

import numpy as np
import pytest
from hypothesis import given

from bayesat.encoders.budget import Budget
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.models.field import MarkovRandomField
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Factor
from bayesat.solvers.enumerator import weighted_assignments
from bayesat.solvers.rc2 import most_probable
from tests.strategies import models


def assert_optimal(model):
    weights = dict(weighted_assignments(model, {}, Budget()))
    states = most_probable(model.graph, Budget())
    if weights:
        assert log_of(max(weights.values()) / weights[tuple(states)]) <= 1e-6
    else:
        assert states is None


def dense_field(variables, states, seed):
    """Every pair has a table of distinct entries, which takes RC2 through many cores."""
    random = np.random.default_rng(seed)
    pairs = itertools.combinations(range(variables), 2)
    factors = [Factor(pair, random.lognormal(size=states**2)) for pair in pairs]
    return MarkovRandomField(dict.fromkeys(range(variables), states), factors)


@given(models() | models(extreme=True))
def test_the_answer_is_as_heavy_as_the_enumerators(model):
    assert_optimal(model)


@pytest.mark.parametrize("seed", range(8))
def test_dense_distinct_weights(seed):
    assert_optimal(dense_field(5, 2 + seed % 2, seed))


def test_many_differences_below_the_tolerance_add_up():
    slight = [Factor("A", [1, 1 + 2e-8])] * 400
    assert_optimal(MarkovRandomField({"A": 2}, [Factor("A", [1 + 5e-6, 1]), *slight]))


def test_a_domain_too_large_for_pairwise_clauses():
    tables = np.random.default_rng(0).integers(0, 5, (3, 150, 2))
    assert_optimal(MarkovRandomField({"A": 150, "B": 2}, [Factor(["A", "B"], t) for t in tables]))


def test_a_graph_without_variables_or_soft_clauses():
    assert most_probable(FactorGraph.pack([], [], []), Budget()).tolist() == []
    assert most_probable(FactorGraph.pack([], [[]], [np.array(0.5)]), Budget()).tolist() == []
    assert most_probable(FactorGraph.pack([], [[]], [np.array(0.0)]), Budget()) is None
    assert most_probable(FactorGraph.pack([2], [], []), Budget()).tolist() in ([0], [1])
    assert most_probable(FactorGraph.pack([3], [[0]], [np.eye(3)[1]]), Budget()).tolist() == [1]


@pytest.mark.parametrize("seconds", [0, 0.02, 0.2])
def test_the_time_limit_is_never_taken_for_an_answer(seconds):
    graph = dense_field(30, 3, 0).graph
    with pytest.raises(LimitExceeded, match="time limit"):
        most_probable(graph, Budget(time_limit=seconds))


def test_a_problem_past_the_memory_limit_is_refused():
    with pytest.raises(LimitExceeded, match="MaxSAT problem needs about"):
        most_probable(dense_field(10, 3, 0).graph, Budget(memory_limit=10_000))
