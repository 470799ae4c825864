"""Each step alone, against the weights of all assignments."""

import itertools
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.models.graph import FactorGraph
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve import branching, reduction
from bayesat.solvers.presolve.depth_first import DepthFirst
from bayesat.solvers.presolve.exchanges import climb, drop_dead_ends
from bayesat.solvers.presolve.incidence import Incidence
from bayesat.solvers.presolve.reduction import Presolver, Subproblem
from bayesat.solvers.presolve.shifting import Shifter
from bayesat.solvers.presolve.tables import cheap_variables, merge_nested
from tests.medium import complete_field, random_field
from tests.strategies import fields

FIELDS = st.one_of(
    fields(),
    st.builds(
        random_field,
        st.integers(0, 10**6),
        variables=st.just(6),
        factors=st.just(16),
        zeros=st.sampled_from([0, 0.2]),
    ),
)


def in_logs(field):
    """The graph, and the log weight of each assignment with an axis for each variable."""
    names = list(field.variables)
    axes, joint = list(range(len(names))), np.ones(field.graph.cardinality)
    for factor in field.factors:
        scope = [names.index(name) for name in factor.scope]
        joint = np.einsum(joint, axes, factor.table.astype(float), scope, axes)
    with np.errstate(divide="ignore"):
        return field.graph._replace(weights=np.log(field.graph.weights)), np.log(joint)


def assignments(graph):
    return map(np.array, itertools.product(*map(range, graph.cardinality)))


def among(joint, alive):
    return joint[np.ix_(*np.split(alive, np.cumsum(joint.shape)[:-1]))]


@given(FIELDS)
def test_merging_keeps_every_weight_and_leaves_no_nested_scope(field):
    graph, joint = in_logs(field)
    merged = merge_nested(graph)
    assert [merged.log_weight(x) for x in assignments(graph)] == pytest.approx(joint.ravel())
    scopes = [set(merged.scope(factor)) for factor in range(merged.factor_count)]
    for one, other in itertools.permutations(scopes, 2):
        assert len(one) <= 1 or not one < other
        assert one != other


@given(FIELDS, st.sampled_from([0, 4, 1000]))
def test_eliminating_cheap_variables_keeps_the_optimum(field, small):
    graph, joint = in_logs(field)
    order = cheap_variables(graph, small)
    rest = Subproblem(graph).without(order, Budget())
    best = max(assignments(rest.graph), key=rest.graph.log_weight)
    assert joint[tuple(rest.restore(best))] == pytest.approx(joint.max())
    assert len(rest.graph.weights) <= len(graph.weights) + small * len(order) + 1


def test_a_chain_is_cheap_and_a_clique_is_not():
    pairs = [(v, v + 1) for v in range(999)]
    chain = FactorGraph.pack([3] * 1000, pairs, [np.zeros(9)] * 999)
    assert sorted(cheap_variables(chain, 0)) == list(range(1000))
    assert len(cheap_variables(complete_field(0, 10).graph, 16)) == 0


@given(FIELDS, st.sampled_from([1e-7, 1, math.inf]), st.integers(1, 12))
def test_shifting_bounds_and_keeps_all_assignments_above_the_floor(field, depth, sweeps):
    graph, joint = in_logs(field)
    shifter, floor = Shifter(graph), joint.max() - depth * 1.01
    for _ in range(sweeps):
        shifter.sweep(floor)
    assert shifter.bound >= joint.max() - 1e-9
    assert (among(joint, shifter.alive) > floor).sum() == (joint > floor).sum()
    if joint.max() > -math.inf:
        shifted = shifter.shifted()
        live = [x for x in assignments(graph) if shifter.alive[shifter.first_cell[:-1] + x].all()]
        expected = among(joint, shifter.alive).ravel()
        assert [shifted.log_weight(x) for x in live] == pytest.approx(expected, abs=1e-9)


def test_shifting_solves_a_chain_and_drops_all_other_states():
    random = np.random.default_rng(0)
    tables = random.normal(size=(5, 4, 4))
    graph = FactorGraph.pack([4] * 6, [(v, v + 1) for v in range(5)], list(tables))
    best = max(assignments(graph), key=graph.log_weight)
    shifter = Shifter(graph)
    shifter.sweep(graph.log_weight(best) - 1e-7)
    assert shifter.bound == pytest.approx(graph.log_weight(best))
    assert shifter.decode().tolist() == best.tolist()
    assert shifter.alive.sum() == 6


@given(FIELDS, st.integers(0, 100))
def test_climbing_never_loses_and_dead_ends_spare_an_optimum(field, seed):
    graph, joint = in_logs(field)
    incidence, start = Incidence.of(graph), np.random.default_rng(seed).integers(graph.cardinality)
    states = start.copy()
    assert climb(graph, incidence, states) == pytest.approx(joint[tuple(states)])
    assert joint[tuple(states)] >= joint[tuple(start)] - 1e-9
    for rivals in (start, states):
        alive = np.ones(graph.cardinality.sum(), bool)
        drop_dead_ends(graph, incidence, rivals, alive)
        assert among(joint, alive).max() == pytest.approx(joint.max())


def test_a_dominated_state_is_a_dead_end():
    graph = FactorGraph.pack([3, 2], [(0, 1)], [np.array([[2, 2], [1, 2], [0, 3]])])
    alive = np.ones(5, bool)
    drop_dead_ends(graph, Incidence.of(graph), np.array([0, 0]), alive)
    assert alive.tolist() == [True, False, True, True, True]


@given(FIELDS, st.booleans())
def test_every_reduction_keeps_an_optimum(field, keep_shifts):
    graph, joint = in_logs(field)
    incumbent = Incumbent.on(graph)
    for problem in Presolver(incumbent, Budget(), keep_shifts).reductions(Subproblem(graph)):
        if problem is None:
            assert incumbent.log_weight == pytest.approx(joint.max())
        else:
            best = max(assignments(problem.graph), key=problem.graph.log_weight)
            assert joint[tuple(problem.restore(best))] == pytest.approx(joint.max())


@pytest.mark.parametrize("eliminating", [True, False])
@pytest.mark.parametrize("offset", [None, -0.3, 0.3])
@pytest.mark.parametrize("seed", range(8))
def test_branching_is_right_at_every_pause(monkeypatch, seed, offset, eliminating):
    monkeypatch.setattr(branching, "_LEAF_ENTRIES", 100 if eliminating else 0)
    if not eliminating:
        monkeypatch.setattr(reduction, "cheap_variables", lambda *_: [])
    field = random_field(seed, 12, 70, zeros=0.06) if seed % 2 else complete_field(seed, 10, 3)
    graph, joint = in_logs(field)
    incumbent = Incumbent.on(graph, None if offset is None else joint.max() + offset)
    search = branching.Branching(Subproblem(graph), incumbent, Budget())
    while not incumbent.is_settled:
        search.advance(1e6)
        assert incumbent.log_weight - 1e-9 <= joint.max() <= incumbent.bound + 1e-6


@given(
    st.one_of(FIELDS, st.builds(complete_field, st.integers(0, 99), st.just(9), st.just(3))),
    st.sampled_from([1, 1e5, 1e9]),
)
def test_depth_first_search_is_right_at_every_pause(field, work):
    graph, joint = in_logs(field)
    incumbent = Incumbent.on(graph)
    search = DepthFirst(Subproblem(graph), incumbent, Budget())
    while not incumbent.is_settled:
        search.advance(work)
        work *= 1.5
        assert incumbent.log_weight - 1e-9 <= joint.max() <= incumbent.bound + 1e-6
