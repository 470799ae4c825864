import math
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.models.errors import FileError
from bayesat.models.evidence import likelihoods, resolve
from bayesat.models.formats import text
from bayesat.solvers import enumerator
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.merge import merged
from bayesat.solvers.circuit.nnf_file import write_nnf
from bayesat.solvers.circuit.sdd_file import write_sdd
from tests.medium import log_total_and_marginals, random_field
from tests.strategies import evidence_for, models


def compiled(graph, merge):
    circuit = dense_circuit(graph, elimination_tree(graph, find_order(graph, Budget())))
    return merged(circuit, graph.weights, Budget()) if merge else circuit, WeightedCnf.of(graph)


def count_of_file(graph, merge, cells):
    """Also checks the header, and that the file is decomposable and smooth."""
    circuit, cnf = compiled(graph, merge)
    with tempfile.TemporaryDirectory() as folder:
        write_nnf(circuit, cnf, Path(folder, "out.nnf"))
        header, *lines = map(str.split, Path(folder, "out.nnf").read_text().splitlines())
    true, false = cnf.literal_weights(graph.weights, cells)
    values, scopes, edges = [], [], 0
    for kind, *words in lines:
        first, *rest = map(int, words)
        children = rest[1:] if kind == "O" else rest
        scope = {abs(first)} if kind == "L" else set().union(*(scopes[c] for c in children))
        if kind == "L":
            values.append(true[first - 1] if first > 0 else false[-first - 1])
        elif kind == "A":
            assert (first, len(scope)) == (len(children), sum(len(scopes[c]) for c in children))
            values.append(math.prod(values[c] for c in children))
        else:
            assert [scopes[c] for c in children] == [scope] * rest[0]
            assert first == 0 or (first in scope and len(children) == 2)
            values.append(sum(values[c] for c in children))
        scopes.append(scope)
        edges += len(children)
    assert header == ["nnf", str(len(lines)), str(edges), str(cnf.boolean_count)]
    assert len(scopes[-1]) == cnf.boolean_count or values[-1] == 0
    return values[-1]


@given(st.data(), st.booleans())
def test_the_file_counts_like_the_enumerator(data, merge):
    model = data.draw(models())
    findings = resolve(model, data.draw(evidence_for(model, kinds=["hard", "set"])))
    count = count_of_file(model.graph, merge, likelihoods(model, findings))
    assert count == pytest.approx(float(enumerator.count(model, findings, Budget())[0]))


def test_a_mix_of_dense_and_merged_layers():
    field = random_field(2, 12, 30, zeros=0.05)
    count = count_of_file(field.graph, True, np.ones(field.first_cell[-1]))
    assert math.log(count) == pytest.approx(log_total_and_marginals(field)[0])


@pytest.mark.parametrize("merge", [False, True])
@pytest.mark.parametrize(("factors", "total"), [([], 1), ([Factor([], 0)], 0)])
def test_a_model_without_variables(factors, total, merge):
    assert count_of_file(MarkovRandomField({}, factors).graph, merge, np.ones(0)) == total


def test_a_failed_write_leaves_the_old_files(tmp_path, monkeypatch):
    circuit, cnf = compiled(random_field(2, 6, 8, zeros=0).graph, merge=False)
    old = tmp_path / "old"
    old.write_text("kept")
    for paths in [(old, tmp_path / "absent" / "new"), (tmp_path / "absent" / "new", old)]:
        with pytest.raises(FileError):
            write_sdd(circuit, cnf, *paths)
    monkeypatch.setattr(text, "MAX_BYTES", 50)
    with pytest.raises(FileError, match="limit"):
        write_nnf(circuit, cnf, old)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "kept"}
