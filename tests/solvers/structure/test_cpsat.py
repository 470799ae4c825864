import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.graph_class import GraphClass
from bayesat.solvers.structure import cpsat
from bayesat.solvers.structure.best import BestGraph
from bayesat.solvers.structure.class_relaxation import relaxations
from bayesat.solvers.structure.enumerator import ranked_graphs
from bayesat.solvers.structure.greedy_member import grow
from tests.structures import (
    ANY_DAG,
    assert_optimal,
    local_scores,
    pack,
    parent_sets,
    worked_example,
)

SHAPES = [
    ANY_DAG,
    GraphClass(polytree=True),
    GraphClass(extra_parents=1),
    GraphClass(removed_nodes=1),
    GraphClass(treewidth=0),
    GraphClass(treewidth=2),
    GraphClass(treewidth=3),
    GraphClass(extra_parents=2, removed_nodes=1, treewidth=2),
]


def solved(scores, shape, **options):
    best = BestGraph(scores)
    cpsat.search(scores, shape, best, Budget(), **options)
    return best


@pytest.mark.parametrize("shape", SHAPES)
@given(scores=local_scores())
def test_optimum_of_each_class(shape, scores):
    assert_optimal(scores, shape, solved(scores, shape))


@given(local_scores(), st.sampled_from(SHAPES), st.integers(1, 4))
def test_excluded_graphs_leave_the_next_best(scores, shape, count):
    graphs = ranked_graphs(scores, shape, Budget())
    best = solved(scores, shape, excluded=graphs[:count])
    assert best.is_optimal
    if graphs[count:]:
        assert best.choice.tolist() in [choice.tolist() for choice in graphs[count:]]
        assert best.score == pytest.approx(scores.total(graphs[count]), rel=0, abs=1e-6)
    else:
        assert best.bound == -math.inf


@given(local_scores(), st.sampled_from(SHAPES))
def test_greedy_graphs_are_members(scores, shape):
    members = [choice.tolist() for choice in ranked_graphs(scores, shape, Budget())]
    if members:
        assert all(choice.tolist() in members for choice in grow(scores, shape, Budget()))


@given(local_scores(), st.none() | st.integers(0, 2))
def test_forest_relaxation_holds_for_every_polytree(scores, extra):
    shape = GraphClass(polytree=True, extra_parents=extra)
    graphs, ceiling = ranked_graphs(scores, shape, Budget()), BestGraph(scores).bound
    for relaxation in relaxations(scores, shape, Budget()) if graphs else ():
        for choice in graphs:
            assert ceiling - relaxation.least_losses[choice].max() >= scores.total(choice) - 1e-7
            for families, coefficients, most in relaxation.cuts:
                assert coefficients[np.isin(families, choice)].sum() <= most


def test_forest_relaxation_finds_a_long_cycle():
    scores = pack([{(): 0, ((child + 1) % 9,): 1} for child in range(9)])
    *_, last = relaxations(scores, GraphClass(polytree=True), Budget())
    assert last.least_losses.min() == pytest.approx(1)


@pytest.mark.parametrize(("shape", "score"), list(zip(SHAPES, [7, 6, 6, 6], strict=False)))
def test_worked_example(shape, score):
    assert solved(worked_example(), shape).score == score


def test_treewidth_counts_fill_edges():
    """The best moral graph is a wheel with four spokes: of width 3, with no clique of four."""
    best_parents = [(), (0,), (0, 1), (0, 2), (0, 3), (1, 4)]
    scores = pack([{(): 0, own: len(own)} for own in best_parents])
    best = solved(scores, GraphClass(treewidth=2))
    assert_optimal(scores, GraphClass(treewidth=2), best)
    assert best.score < solved(scores, GraphClass(treewidth=3)).score == 9


@pytest.mark.parametrize("seed", range(5))
def test_millionths_count_beside_huge_scores(seed):
    rng = random.Random(seed)
    scores = pack(
        [
            {p: -1e8 / (1 + len(p)) + 3e-6 * rng.randrange(9) for p in parent_sets(4, child, 2)}
            for child in range(4)
        ]
    )
    assert_optimal(scores, ANY_DAG, solved(scores, ANY_DAG))


@pytest.mark.parametrize("shape", [ANY_DAG, GraphClass(polytree=True), GraphClass(treewidth=2)])
def test_a_ring_of_seventy_loses_its_weakest_arc(shape):
    scores = pack([{(): 0, ((child + 1) % 70,): 1 + child} for child in range(70)])
    best = solved(scores, shape)
    assert (best.score, best.is_optimal) == (sum(range(2, 71)), True)


@pytest.mark.parametrize("shape", SHAPES[1:4])
def test_a_stopped_search_has_a_member_and_a_true_bound(shape, monkeypatch):
    scores, checks = worked_example(), itertools.count()

    def check_time(_):
        if next(checks) >= 3:
            raise LimitExceeded("out of time")

    members = [choice.tolist() for choice in ranked_graphs(scores, shape, Budget())]
    best = BestGraph(scores)
    monkeypatch.setattr(Budget, "check_time", check_time)
    with pytest.raises(LimitExceeded):
        cpsat.search(scores, shape, best, Budget())
    assert best.choice.tolist() in members
    assert 0 < best.score <= 6 <= best.bound


def test_a_model_past_the_memory_limit_is_refused():
    scores = pack([{(): 0, (1,): 1}, {(): 0, (0,): 1}])
    with pytest.raises(LimitExceeded, match="CP-SAT model"):
        cpsat.search(scores, ANY_DAG, BestGraph(scores), Budget(memory_limit=100))
