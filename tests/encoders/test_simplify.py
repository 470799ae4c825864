import numpy as np
import pytest

from bayesat import BayesianNetwork, Factor, MarkovRandomField, Node
from bayesat.encoders.simplify import simplify
from tests.medium import joint_weights, random_field


@pytest.mark.parametrize("seed", range(30))
def test_every_possible_assignment_keeps_its_weight(seed):
    field = random_field(seed, 6, 7, states=(1, 2, 3, 4), zeros=0.35)
    possible = np.random.default_rng(seed).random(field.first_cell[-1]) < 0.9
    expected = joint_weights(field, possible.astype(float))
    restored = np.zeros_like(expected)
    if simple := simplify(field.graph, possible):
        for states in map(np.array, np.ndindex(*simple.graph.cardinality)):
            weight = simple.graph.weights[simple.graph.entries_at(states)].prod()
            restored[tuple(simple.restore_states(states))] = weight
    np.testing.assert_allclose(restored, expected)


def test_zeros_carry_evidence_along_a_chain_in_either_direction():
    factors = [Factor([v, v + 1], np.eye(3)) for v in range(50)]
    graph = MarkovRandomField(dict.fromkeys(range(51), 3), factors).graph
    possible = np.ones(153, bool)
    possible[[75, 76]] = False
    simple = simplify(graph, possible)
    assert simple.graph.factor_count == 0
    assert simple.restore_states(np.zeros(51, int)).tolist() == [2] * 51


def test_a_table_loses_a_variable_that_it_does_not_depend_on():
    field = MarkovRandomField({"A": 2, "B": 3}, [Factor(["A", "B"], [[1, 2, 3], [1, 2, 3]])])
    graph = simplify(field.graph, np.ones(5, bool)).graph
    assert (graph.scope(0).tolist(), graph.table(0).tolist()) == ([1], [1, 2, 3])


def test_barren_nodes_lose_their_tables():
    net = BayesianNetwork([Node("A", 2, [0.3, 0.7]), Node("B", 2, [0.1, 0.9, 0.6, 0.4], "A")])
    graph = simplify(net.graph, np.ones(4, bool), net.barren([0])).graph
    assert (graph.cardinality.tolist(), graph.weights.tolist()) == ([2, 1], [0.3, 0.7])
