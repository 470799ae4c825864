import functools
import math
import operator
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pysdd import sdd

import bayesat
from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.models.evidence import likelihoods, resolve
from bayesat.solvers import enumerator
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.merge import merged
from bayesat.solvers.circuit.sdd_file import write_sdd
from tests.medium import log_total_and_marginals, random_field
from tests.strategies import evidence_for, models


def loaded_by_pysdd(graph, merge):
    cnf = WeightedCnf.of(graph)
    circuit = dense_circuit(graph, elimination_tree(graph, find_order(graph, Budget())))
    if merge:
        circuit = merged(circuit, graph.weights, Budget())
    with tempfile.TemporaryDirectory() as folder:
        paths = Path(folder, "out.sdd"), Path(folder, "out.vtree")
        write_sdd(circuit, cnf, *paths)
        manager = sdd.SddManager.from_vtree(sdd.Vtree.from_file(bytes(paths[1])))
        manager.auto_gc_and_minimize_off()
        return cnf, manager.read_sdd_file(bytes(paths[0]))


def weighted_count(cnf, root, weights, cells):
    counter = root.wmc(log_mode=True)
    for boolean, pair in enumerate(zip(*cnf.literal_weights(weights, cells), strict=True), 1):
        for literal, weight in zip((boolean, -boolean), pair, strict=True):
            log = math.log(weight) if weight else -math.inf
            counter.set_literal_weight(root.manager.literal(literal), log)
    return math.exp(counter.propagate())


@given(st.data(), st.booleans(), st.booleans())
def test_pysdd_finds_it_equal_to_its_own_compilation_and_counts_alike(data, merge, free):
    model = data.draw(models())
    findings = resolve(model, data.draw(evidence_for(model, kinds=["hard", "set"])))
    cnf, root = loaded_by_pysdd(model.graph.with_free_parameters() if free else model.graph, merge)

    manager, own = root.manager, root.manager.true()
    for clause in cnf.clauses():
        own &= functools.reduce(operator.or_, map(manager.literal, clause), manager.false())
    assert root == own

    count = weighted_count(cnf, root, model.graph.weights, likelihoods(model, findings))
    assert count == pytest.approx(float(enumerator.count(model, findings, Budget())[0]))


@pytest.mark.parametrize("zeros", [0, 0.05, 0.2])
def test_a_mix_of_dense_and_merged_layers_is_an_sdd(zeros):
    field = random_field(2, 12, 30, zeros=zeros)
    cnf, root = loaded_by_pysdd(field.graph, merge=True)
    count = weighted_count(cnf, root, field.graph.weights, np.ones(field.first_cell[-1]))
    assert math.log(count) == pytest.approx(log_total_and_marginals(field)[0])


@pytest.mark.parametrize("name", ["alarm", "child", "insurance"])
def test_pysdd_counts_a_real_network_like_the_engine(data, name):
    net = bayesat.load(data / "bnlearn" / f"{name}.bif.gz")
    seen = {variable: states[0] for variable, states in list(net.variables.items())[-3:]}
    cnf, root = loaded_by_pysdd(net.graph, merge=True)
    assert weighted_count(cnf, root, net.graph.weights, likelihoods(net, {})) == pytest.approx(1)
    count = weighted_count(cnf, root, net.graph.weights, likelihoods(net, resolve(net, seen)))
    assert count == pytest.approx(bayesat.Engine(net).partition(seen))


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize(
    ("variables", "factors", "total"),
    [
        ({}, [], 1),
        ({}, [Factor([], 0)], 0),
        ({}, [Factor([], 2.5), Factor([], 1)], 2.5),
        ({"A": 2}, [], 2),
        ({"A": 1, "B": 5}, [], 5),
        ({"A": 2}, [Factor("A", [0, 3]), Factor("A", [3, 0])], 0),
        ({"A": 11}, [Factor("A", [1, 0, 1, 1, 0, 0, 0, 1, 0, 1, 1])], 6),
    ],
)
def test_degenerate_models(variables, factors, total, merge):
    field = MarkovRandomField(variables, factors)
    cnf, root = loaded_by_pysdd(field.graph, merge)
    count = weighted_count(cnf, root, field.graph.weights, likelihoods(field, {}))
    assert count == pytest.approx(total)


def test_tables_and_variables_that_outgrow_a_first_batch():
    table = np.random.default_rng(0).integers(0, 400, (150, 4))
    field = MarkovRandomField({"A": 150, "B": 4}, [Factor(["A", "B"], table)])
    cnf, root = loaded_by_pysdd(field.graph, merge=True)
    count = weighted_count(cnf, root, field.graph.weights, likelihoods(field, {}))
    assert count == pytest.approx(table.sum())
