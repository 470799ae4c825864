import itertools
import math
import sys

import numpy as np
import pytest
from hypothesis import given

from bayesat import Factor, LimitExceeded, MarkovRandomField
from bayesat.encoders import order_search
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import MAX_INPUTS, elimination_tree
from bayesat.encoders.min_fill import adjacency, min_fill
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.encoders.rotations import anneal
from tests.medium import random_field
from tests.strategies import models


def pairwise(count, edges):
    factors = [Factor(edge, [1, 2, 3, 4]) for edge in edges]
    return MarkovRandomField(dict.fromkeys(range(count), 2), factors).graph


def grid(side):
    count = side * side
    across = [(v, v + 1) for v in range(count) if (v + 1) % side]
    return pairwise(count, across + [(v, v + side) for v in range(count - side)])


def neighbours(graph):
    around = {v: set() for v in range(graph.variable_count)}
    for factor in range(graph.factor_count):
        for a, b in itertools.permutations(graph.scope(factor), 2):
            around[a].add(b)
    return around


def eliminate(graph, around, v):
    """Remove `v` from `around`, and return the size of its bucket."""
    clique = around.pop(v)
    for u in clique:
        around[u] = (around[u] | clique) - {u, v}
    return math.prod(graph.cardinality[[v, *clique]].tolist())


def cost(graph, order):
    assert sorted(order) == list(range(graph.variable_count))
    around = neighbours(graph)
    return sum(eliminate(graph, around, v) for v in order)


@pytest.mark.parametrize("seed", range(10))
def test_each_turn_eliminates_a_vertex_of_least_weighted_fill(seed):
    graph = random_field(seed, 40, 70, states=(2, 3, 5)).graph
    size = graph.cardinality
    found = min_fill(adjacency(graph), size, size, np.ones(40), math.inf, Budget())
    around = neighbours(graph)

    def fill(v):
        pairs = itertools.combinations(around[v], 2)
        return sum(size[a] * size[b] for a, b in pairs if b not in around[a])

    entries = 0
    for v in found.order:
        assert fill(v) == min(map(fill, around))
        entries += eliminate(graph, around, v)
    assert found.entries == entries


@given(models())
def test_every_node_feeds_one_step_and_every_variable_is_summed_above_its_tables(model):
    graph = model.graph
    tree = elimination_tree(graph, find_order(graph, Budget()))
    assert sorted(tree.inputs) == list(range(tree.leaf_count + tree.step_count - 1))
    for step in range(tree.step_count):
        inputs = tree.inputs_of(step)
        summed = {
            n - graph.factor_count for n in inputs if graph.factor_count <= n < tree.leaf_count
        }
        met = {variable for node in inputs for variable in tree.scope(node)}
        assert set(tree.scope(tree.leaf_count + step)) == met - summed
    assert len(tree.scope(tree.leaf_count + tree.step_count - 1)) == 0


@pytest.mark.parametrize(
    ("edges", "treewidth"),
    [
        ([(0, leaf) for leaf in range(1, 500)], 1),
        ([(v, (v + 1) % 500) for v in range(500)], 2),
        (list(itertools.combinations(range(12), 2)), 11),
    ],
    ids=["star", "cycle", "clique"],
)
def test_the_width_of_simple_graphs_is_their_treewidth(edges, treewidth):
    graph = pairwise(500, edges)
    tree = elimination_tree(graph, find_order(graph, Budget()))
    assert tree.width == treewidth
    assert np.diff(tree.input_start).max() <= MAX_INPUTS


@given(models())
def test_the_entries_of_any_order_are_those_of_its_buckets(model):
    order = np.random.default_rng(0).permutation(model.graph.variable_count)
    assert entries_of(model.graph, order) == cost(model.graph, order)


@pytest.mark.parametrize("seed", range(5))
def test_annealing_finds_the_best_order_of_a_small_graph(seed):
    graph = random_field(seed, 7, 9, states=(2, 3, 5)).graph
    order = anneal(adjacency(graph), graph.cardinality, np.arange(7), 1_000_000, seed)
    assert cost(graph, order) == min(cost(graph, o) for o in itertools.permutations(range(7)))


@pytest.mark.parametrize(
    "budget", [Budget(), Budget(threads=3), Budget(memory_limit=1)], ids=["one", "three", "tight"]
)
def test_the_search_improves_on_the_greedy_order(budget):
    graph = random_field(0, 200, 200, states=(2, 3, 5)).graph
    greedy = cost(graph, find_order(graph, budget, passes=0))
    assert cost(graph, find_order(graph, budget, passes=1e9 / greedy)) < greedy


def test_a_repeatable_order_is_the_same_for_any_budget():
    graph = grid(20)
    budgets = [Budget(), Budget(threads=2), Budget(threads=5, memory_limit=1, time_limit=1e4)]
    orders = {tuple(find_order(graph, budget, repeatable=True)) for budget in budgets}
    assert len(orders) == 1
    assert cost(graph, orders.pop()) < cost(graph, find_order(graph, Budget(), passes=0))


def test_an_order_from_goatd_is_as_narrow_as_the_graph():
    pytest.importorskip("goatd")
    cycles = [(first + v, first + (v + 7) % 30) for first in (0, 30) for v in range(30)]
    graph = pairwise(61, cycles)
    order = order_search._goatd_order(adjacency(graph), 0.05, seed=0)
    assert cost(graph, order) == 2 * (28 * 8 + 4 + 2) + 2


def test_the_search_needs_no_goatd(monkeypatch):
    monkeypatch.setitem(sys.modules, "goatd", None)
    monkeypatch.setattr(order_search, "_SHORTEST_GOATD", 0)
    graph = grid(20)
    assert cost(graph, find_order(graph, Budget())) < cost(graph, find_order(graph, Budget(), 0))


def test_a_long_greedy_run_resumes_where_it_paused_and_notices_the_time_limit():
    graph = grid(150)
    size, bias = graph.cardinality, np.ones(150**2)
    found = min_fill(adjacency(graph), size, size, bias, math.inf, Budget())
    assert found.entries == pytest.approx(entries_of(graph, found.order))
    with pytest.raises(LimitExceeded, match="time limit"):
        min_fill(adjacency(graph), size, size, bias, math.inf, Budget(time_limit=0))


def test_a_hopelessly_wide_graph_is_refused():
    with pytest.raises(LimitExceeded, match="too wide"):
        find_order(pairwise(260, itertools.combinations(range(260), 2)), Budget())
