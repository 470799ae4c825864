"""RC2 and CP-SAT keep the same contract."""

import _thread
import itertools
import math
import threading

import numpy as np
import pytest
from hypothesis import given, settings

from bayesat.encoders.budget import Budget
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.models.field import MarkovRandomField
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Factor
from bayesat.solvers import cpsat, rc2
from bayesat.solvers.enumerator import weighted_assignments
from bayesat.solvers.incumbent import Incumbent
from tests.strategies import models

pytestmark = pytest.mark.parametrize("solver", [rc2, cpsat], ids=["rc2", "cpsat"])


def in_logs(graph):
    with np.errstate(divide="ignore"):
        return graph._replace(weights=np.log(graph.weights))


def maximised(solver, graph, start=None, **limits):
    incumbent = Incumbent(graph.log_weight)
    if start is not None:
        incumbent.offer(np.array(start))
    solver.maximise(graph, incumbent, Budget(), **limits)
    return incumbent


def assert_optimal(solver, model):
    weights = dict(weighted_assignments(model, {}, Budget()))
    for start in [None, *sorted(weights, key=weights.get)[-2:]]:
        incumbent = maximised(solver, in_logs(model.graph), start)
        assert incumbent.is_optimal
        if weights:
            assert log_of(max(weights.values()) / weights[tuple(incumbent.states)]) <= 1e-6
            assert incumbent.bound >= log_of(max(weights.values())) - 1e-9
        else:
            assert (incumbent.states, incumbent.bound) == (None, -math.inf)


def dense_field(variables, states, seed):
    """Every pair has a table of distinct entries, which takes RC2 through many cores."""
    random = np.random.default_rng(seed)
    pairs = itertools.combinations(range(variables), 2)
    factors = [Factor(pair, random.lognormal(size=states**2)) for pair in pairs]
    return MarkovRandomField(dict.fromkeys(range(variables), states), factors)


@settings(max_examples=60)
@given(model=models() | models(extreme=True))
def test_the_answer_is_as_heavy_as_the_enumerators(solver, model):
    assert_optimal(solver, model)


@pytest.mark.parametrize("seed", range(4))
def test_dense_distinct_weights(solver, seed):
    assert_optimal(solver, dense_field(5, 2 + seed % 2, seed))


def test_many_differences_below_the_tolerance_add_up(solver):
    slight = [Factor("A", [1, 1 + 2e-8])] * 400
    assert_optimal(solver, MarkovRandomField({"A": 2}, [Factor("A", [1 + 5e-6, 1]), *slight]))


def test_a_domain_too_large_for_pairwise_clauses(solver):
    tables = np.random.default_rng(0).integers(0, 5, (3, 150, 2))
    factors = [Factor(["A", "B"], table) for table in tables]
    assert_optimal(solver, MarkovRandomField({"A": 150, "B": 2}, factors))


def test_tables_that_mostly_cost_nothing(solver):
    tables = np.random.default_rng(0).choice([0, 1, 2, 3], (40, 4, 4), p=[0.02, 0.1, 0.1, 0.78])
    pairs = itertools.cycle(itertools.combinations("ABC", 2))
    factors = list(map(Factor, pairs, tables))
    assert_optimal(solver, MarkovRandomField(dict.fromkeys("ABC", 4), factors))


def test_costs_past_64_bits(solver):
    tables = [np.array([0, -1e13, -1e13]), np.array([-3e13, 1, 0])]
    incumbent = maximised(solver, FactorGraph.pack([3], [[0], [0]], tables))
    assert incumbent.states.tolist() == [1]


def test_a_graph_without_variables_or_costs(solver):
    assert maximised(solver, FactorGraph.pack([], [], [])).states.tolist() == []
    assert maximised(solver, FactorGraph.pack([], [[]], [np.array(-2.0)])).bound == -2
    assert maximised(solver, FactorGraph.pack([], [[]], [np.array(-np.inf)])).bound == -math.inf
    assert maximised(solver, FactorGraph.pack([2], [], [])).states.tolist() in ([0], [1])


def test_spent_work_leaves_the_same_solution_and_bound_on_every_run(solver):
    graph = in_logs(dense_field(16, 3, 0).graph)
    first, second = (maximised(solver, graph, max_work=1e8) for _ in range(2))
    assert first.log_weight + 1 < first.bound < Incumbent.on(graph).bound
    assert (first.states.tolist(), first.bound) == (second.states.tolist(), second.bound)


def test_a_threshold_stops_the_search_early(solver):
    graph = in_logs(dense_field(30, 3, 0).graph)
    incumbent = Incumbent.on(graph, threshold=-100)
    solver.maximise(graph, incumbent, Budget())
    assert incumbent.log_weight > -100
    assert not incumbent.is_optimal


@pytest.mark.parametrize("seconds", [0, 0.02, 0.2])
def test_the_time_limit_is_never_taken_for_an_answer(solver, seconds):
    graph = in_logs(dense_field(30, 3, 0).graph)
    incumbent = Incumbent.on(graph)
    with pytest.raises(LimitExceeded, match="time limit"):
        solver.maximise(graph, incumbent, Budget(time_limit=seconds))
    assert not incumbent.is_optimal


def test_ctrl_c_leaves_the_solver_usable(solver):
    graph = in_logs(dense_field(30, 3, 0).graph)
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        maximised(solver, graph)
    assert_optimal(solver, dense_field(3, 2, 0))


def test_a_problem_past_the_memory_limit_is_refused(solver):
    graph = in_logs(dense_field(10, 3, 0).graph)
    with pytest.raises(LimitExceeded, match="needs about"):
        solver.maximise(graph, Incumbent.on(graph), Budget(memory_limit=10_000))
