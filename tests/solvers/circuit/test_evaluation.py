import math
from fractions import Fraction

import numpy as np
import pytest

from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.models.entries import as_fractions
from bayesat.models.graph import FIRST_SYMBOL
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Evaluator
from bayesat.solvers.circuit.exact import count_exactly
from bayesat.solvers.circuit.merge import merged
from bayesat.solvers.circuit.rows import Rows, count_rows
from tests.medium import complete_field, log_total_and_marginals, random_field

FIELDS = {
    "dense": lambda: complete_field(1, 14),
    "some zeros": lambda: random_field(2, 14, 45, zeros=0.04),
    "many zeros": lambda: random_field(3, 14, 40, zeros=0.2),
    "many states": lambda: random_field(4, 4, 6, states=(7, 30), zeros=0.5),
    "more states than a block": lambda: random_field(0, 2, 4, (3, 1500), 0.3, arity=(1, 2)),
}


def circuit_of(graph, merge):
    circuit = dense_circuit(graph, elimination_tree(graph, find_order(graph, Budget())))
    return merged(circuit, graph.weights, Budget()) if merge else circuit


@pytest.fixture(params=FIELDS)
def field(request):
    return FIELDS[request.param]()


@pytest.fixture(params=["dense", "merged", "merged in steps"])
def merge(request, monkeypatch):
    if request.param == "merged in steps":
        monkeypatch.setattr("bayesat.solvers.circuit.merge._ELEMENTS_PER_CALL", 70)
    return request.param != "dense"


def test_counts_and_marginals_match_einsum(field, merge):
    likelihoods = np.random.default_rng(0).choice([0.3, 1, 8], field.first_cell[-1])
    expected = log_total_and_marginals(field, likelihoods)
    evaluator = Evaluator(circuit_of(field.graph, merge), field.graph.weights)
    for _ in range(2):  # the second time in a used workspace
        log_total, marginals = evaluator.count(likelihoods, Budget())
        assert log_total == pytest.approx(expected[0], abs=1e-11)
        assert marginals == pytest.approx(expected[1], abs=1e-12)


def test_whole_numbers_match_einsum(field, merge):
    ones = np.full(field.first_cell[-1], Fraction(1))
    circuit, weights = circuit_of(field.graph, merge), as_fractions(field.graph.weights)
    total, marginals = count_exactly(circuit, weights, ones, Budget(), marginals=True)
    expected = log_total_and_marginals(field)
    assert math.log(total) == pytest.approx(expected[0], abs=1e-11)
    assert marginals.astype(float) == pytest.approx(expected[1], abs=1e-12)


@pytest.mark.parametrize("threads", [1, 3])
def test_rows_match_einsum(field, merge, threads):
    random, cells = np.random.default_rng(0), field.first_cell[-1]
    kinds = np.array([random.integers(-1, n, 4) for n in field.graph.cardinality[:2]], np.int32)
    picks = random.integers(0, 4, 1003)
    answers = np.empty(len(picks)), np.empty((cells, len(picks)))
    rows = Rows(np.ones(cells), np.arange(2), kinds[:, picks].copy(), np.arange(cells), *answers)
    evaluator = Evaluator(circuit_of(field.graph, merge), field.graph.weights)
    count_rows(evaluator, rows, Budget(threads))
    for kind, states in enumerate(kinds.T):
        likelihoods = np.ones(cells)
        for variable in np.flatnonzero(states >= 0):
            own = field.cells([variable])
            likelihoods[own] = own == own[states[variable]]
        log_total, marginals = log_total_and_marginals(field, likelihoods)
        np.testing.assert_allclose(rows.log_totals[picks == kind], log_total, atol=1e-11)
        assert np.abs(rows.marginals[:, picks == kind].T - marginals).max() < 1e-12


def test_merging_keeps_large_dense_layers_and_lists_sparse_ones():
    dense = circuit_of(FIELDS["dense"]().graph, merge=True)
    assert dense.is_dense(int(dense.element_count.argmax()))
    sparse = FIELDS["many zeros"]().graph
    before, after = (circuit_of(sparse, merge).element_count.sum() for merge in (False, True))
    assert after < before / 4


def test_a_circuit_from_structure_alone_serves_any_tables():
    field = FIELDS["many zeros"]()
    free = field.graph.with_free_parameters()
    assert (free.weights == FIRST_SYMBOL + np.arange(len(free.weights))).all()
    random = np.random.default_rng(0)
    factors = [Factor(f.scope, random.random(f.table.shape)) for f in field.factors]
    other = MarkovRandomField(field.variables, factors)
    evaluator = Evaluator(circuit_of(free, merge=True), other.graph.weights)
    log_total, _ = evaluator.count(np.ones(field.first_cell[-1]), Budget())
    assert log_total == pytest.approx(log_total_and_marginals(other)[0], abs=1e-11)


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_a_long_chain_neither_underflows_nor_overflows(scale, merge):
    length, step = 3000, np.array([[3, 1], [1, 3]]) * scale
    factors = [Factor([i, i + 1], step) for i in range(length)]
    graph = MarkovRandomField(dict.fromkeys(range(length + 1), 2), factors).graph
    likelihoods = np.ones(2 * length + 2)
    likelihoods[1] = 0
    log_total, marginals = Evaluator(circuit_of(graph, merge), graph.weights).count(
        likelihoods, Budget()
    )
    assert log_total == pytest.approx(length * math.log(4 * scale), rel=1e-13)
    assert marginals[::2] == pytest.approx(0.5 + 0.5 ** np.arange(1, length + 2), abs=1e-12)


def test_a_state_far_below_another_survives_until_that_one_is_ruled_out(merge):
    factors = [Factor([0], [1e-100, 1])] * 40 + [Factor([0, 1], [[1, 0], [0, 1]])]
    graph = MarkovRandomField({0: 2, 1: 2}, factors).graph
    evaluator = Evaluator(circuit_of(graph, merge), graph.weights)
    states, answers = np.array([[0, 1, 0, -1]], np.int32), (np.empty(4), np.empty((1, 4)))
    count_rows(
        evaluator, Rows(np.ones(4), np.array([1]), states, np.array([0]), *answers), Budget()
    )
    assert answers[0] / math.log(10) == pytest.approx([-4000, 0, -4000, 0])
    assert answers[1][0] == pytest.approx([1, 0, 1, 0])
