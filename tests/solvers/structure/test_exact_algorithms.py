"""The dynamic programs and the branchings, held to the enumerator and to each other."""

import random
from itertools import combinations

import networkx
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.jkl import read_jkl
from bayesat.solvers.structure import branching, subsets, tree_decomposition
from bayesat.solvers.structure.best import BestGraph
from bayesat.solvers.structure.enumerator import ranked_graphs
from tests.structures import ANY_DAG, assert_optimal, local_scores, pack, worked_example

programs = pytest.mark.parametrize("program", [subsets, tree_decomposition])


def solved(module, scores, *shape, **limits):
    best = BestGraph(scores)
    module.search(scores, *shape, best, Budget(**limits))
    assert best.is_optimal
    return best


def banded(count, seed):
    """Each variable takes up to two parents from the two on either side."""
    rng = random.Random(seed)
    near = [[u for u in range(count) if 0 < abs(u - v) <= 2] for v in range(count)]
    return pack(
        [{p: rng.random() * n for n in range(3) for p in combinations(own, n)} for own in near]
    )


@programs
@settings(max_examples=200)
@given(scores=local_scores())
def test_programs_match_the_enumerator(program, scores):
    assert_optimal(scores, ANY_DAG, solved(program, scores))


@given(local_scores(), st.integers(0, 3))
def test_pruning_against_a_known_graph_keeps_the_optimum(scores, rank):
    best = BestGraph(scores)
    for known in ranked_graphs(scores, ANY_DAG, Budget())[rank : rank + 1]:
        best.offer(known)
    tree_decomposition.search(scores, best, Budget())
    assert_optimal(scores, ANY_DAG, best)


@pytest.mark.parametrize("count", [8, 13, 19])
def test_programs_agree_past_one_block_and_one_beam(count):
    scores = banded(count, count)
    assert solved(subsets, scores).score == pytest.approx(solved(tree_decomposition, scores).score)


def test_a_long_ring_loses_one_arc():
    scores = pack([{(): 0, ((v + 1) % 150,): 2 + v} for v in range(150)])
    optimum = sum(range(3, 152))
    assert solved(tree_decomposition, scores).score == optimum
    assert solved(branching, scores, ANY_DAG).score == optimum


def test_alarm_skeleton_has_the_optimum_of_gobnilp(data):
    scores = read_jkl(data / "scores" / "alarm_10000_skel.jkl")
    assert solved(tree_decomposition, scores).score == pytest.approx(-105637.654834, abs=1e-4)


@programs
def test_limits_are_obeyed(program):
    with pytest.raises(LimitExceeded, match="memory limit"):
        solved(program, banded(12, 0), memory_limit=10_000)
    with pytest.raises(LimitExceeded, match="time limit"):
        solved(program, banded(12, 0), time_limit=0)


def test_too_many_subsets_are_refused():
    with pytest.raises(LimitExceeded, match="at most 26 variables"):
        solved(subsets, banded(27, 0))


@settings(max_examples=200)
@given(local_scores(max_parents=1))
def test_edmonds_matches_the_enumerator(scores):
    assert_optimal(scores, ANY_DAG, solved(branching, scores, ANY_DAG))


@pytest.mark.parametrize("seed", range(10))
def test_edmonds_matches_networkx_where_cycles_nest(seed):
    gains = np.random.default_rng(seed).integers(-30, 9, (25, 25))
    gains += gains.T + np.tril(gains) // 9
    np.fill_diagonal(gains, 0)
    families = {c: {(p,): gains[p, c] for p in range(25) if p != c} | {(): 0} for c in range(25)}
    graph = networkx.maximum_branching(networkx.DiGraph(gains))
    assert bayesat.learn(families, solver="matroid").score == graph.size("weight")


@settings(max_examples=300)
@given(
    local_scores(max_parents=2) | local_scores(),
    st.none() | st.integers(0, 3),
    st.none() | st.integers(0, 3),
)
def test_k_branchings_match_the_enumerator(scores, k, treewidth):
    shape = GraphClass(polytree=True, extra_parents=k, treewidth=treewidth)
    assert_optimal(scores, shape, solved(branching, scores, shape))


def test_worked_example():
    scores = worked_example()
    assert solved(subsets, scores).score == solved(tree_decomposition, scores).score == 7
    assert solved(branching, worked_example(max_parents=1), ANY_DAG).score == 5
    assert solved(branching, scores, GraphClass(polytree=True)).score == 6
    assert solved(branching, scores, GraphClass(extra_parents=1)).score == 6


def test_a_guessed_child_takes_no_further_arc():
    scores = pack([{(): 0, (1, 2): 1, (3,): 1}, {(): 0}, {(): 0}, {(): 0}])
    assert solved(branching, scores, GraphClass(extra_parents=1)).score == 1


@pytest.mark.parametrize("shape", [ANY_DAG, GraphClass(removed_nodes=1)])
def test_other_classes_are_refused_by_the_matroid_solver(shape):
    with pytest.raises(QueryError, match="only branchings"):
        solved(branching, worked_example(), shape)


@given(st.randoms(use_true_random=True))
@settings(max_examples=150)
def test_matroid_intersection_exchanges_arcs_around_a_required_family(rng):
    singles = [rng.sample([(), *((u,) for u in range(7) if u != v)], 3) for v in range(1, 7)]
    scores = pack([{(1, 2): 0}, *({p: rng.randint(0, 6) for p in own} for own in singles)])
    shape = GraphClass(extra_parents=1)
    assert_optimal(scores, shape, solved(branching, scores, shape))
