import itertools
import math

import numpy as np
import pytest
from hypothesis import given

from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import MAX_INPUTS, elimination_tree
from bayesat.encoders.min_fill import adjacency, min_fill
from bayesat.encoders.ordering import find_order
from tests.medium import random_field
from tests.strategies import models


def pairwise(count, edges):
    factors = [Factor(edge, [1, 2, 3, 4]) for edge in edges]
    return MarkovRandomField(dict.fromkeys(range(count), 2), factors).graph


@pytest.mark.parametrize("seed", range(10))
def test_each_turn_eliminates_a_vertex_of_least_weighted_fill(seed):
    graph = random_field(seed, 40, 70, states=(2, 3, 5)).graph
    size = graph.cardinality
    found = min_fill(adjacency(graph), size, size, np.ones(40), math.inf)

    around = {v: set() for v in range(40)}
    for factor in range(graph.factor_count):
        for a, b in itertools.permutations(graph.scope(factor), 2):
            around[a].add(b)

    def fill(v):
        pairs = itertools.combinations(around[v], 2)
        return sum(size[a] * size[b] for a, b in pairs if b not in around[a])

    entries = 0
    for v in found.order:
        assert fill(v) == min(map(fill, around))
        clique = around.pop(v)
        entries += math.prod(size[[v, *clique]].tolist())
        for u in clique:
            around[u] = (around[u] | clique) - {u, v}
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
