import csv
import math

import numpy as np
import pytest
from hypothesis import given

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import likelihoods, resolve
from bayesat.models.formats import load, load_evidence
from bayesat.solvers import enumerator, portfolio
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve import branching
from tests.medium import complete_field, joint_weights, random_field
from tests.strategies import fields

SOLVERS = ["auto", "sdd", "maxsat", "cpsat"]


def in_logs(model):
    with np.errstate(divide="ignore"):
        return model.graph._replace(weights=np.log(model.graph.weights))


def solved(solver, graph, **limits):
    incumbent = Incumbent.on(graph)
    portfolio.maximise_with(solver, graph, incumbent, Budget(**limits))
    assert incumbent.is_optimal
    return incumbent


@pytest.mark.parametrize("solver", SOLVERS)
@given(field=fields(extreme=True))
def test_agrees_with_the_enumerator(solver, field):
    weights = [weight for _, weight in enumerator.weighted_assignments(field, {}, Budget())]
    best, found = max(weights, default=None), solved(solver, in_logs(field))
    if best is None:
        assert found.bound == -math.inf
    else:
        expected = math.log(best.numerator) - math.log(best.denominator)
        assert found.log_weight == pytest.approx(expected, abs=1e-6)
        assert found.solver == solver or solver == "auto"


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(6))
def test_medium_fields_with_no_short_cut_to_the_circuit(monkeypatch, solver, seed):
    monkeypatch.setattr(portfolio, "_FIRST_WORK", 10)
    monkeypatch.setattr(branching, "_LEAF_ENTRIES", 50)
    field = random_field(seed, 13, 45, zeros=0.1 * (seed % 3))
    found = solved(solver, in_logs(field))
    assert found.log_weight == pytest.approx(math.log(joint_weights(field).max()), abs=1e-6)
    assert found.solver == solver or solver == "auto"


@pytest.mark.parametrize("solver", ["maxsat", "cpsat"])
def test_another_solver_takes_over_when_the_others_stall(monkeypatch, solver):
    monkeypatch.setattr(portfolio, "_WORK_PER_ENTRY", 1e30)
    monkeypatch.setattr(portfolio, "_shares", lambda _: {solver: 1.0})
    monkeypatch.setattr(branching.Branching, "advance", lambda *_: None)
    monkeypatch.setattr(portfolio.DepthFirst, "advance", lambda *_: None)
    field = complete_field(1, 11)
    found = solved("auto", in_logs(field))
    assert found.log_weight == pytest.approx(math.log(joint_weights(field).max()), abs=1e-6)
    assert found.solver == solver


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seconds", [0, 0.2])
def test_a_time_limit_leaves_an_answer_and_a_bound(solver, seconds):
    graph = in_logs(complete_field(0, 70, 3))
    incumbent = Incumbent.on(graph)
    trivial = incumbent.bound
    with pytest.raises(LimitExceeded):
        portfolio.maximise_with(solver, graph, incumbent, Budget(1, 1e9, seconds))
    assert -math.inf < incumbent.log_weight < incumbent.bound < trivial


def test_past_the_memory_limit_the_circuit_refuses_and_auto_goes_on():
    field = complete_field(2, 20)
    with pytest.raises(LimitExceeded, match="memory"):
        solved("sdd", in_logs(field), memory_limit=1e6)
    found = solved("auto", in_logs(field), memory_limit=1e6)
    assert found.log_weight == pytest.approx(math.log(joint_weights(field).max()), abs=1e-6)


def test_the_same_optimum_among_ties_on_any_number_of_threads():
    graph = in_logs(random_field(3, 60, 260, states=(2,), arity=(2,)))
    graph = graph._replace(weights=np.sign(graph.weights))
    one, two = (solved("auto", graph, threads=threads) for threads in (1, 2))
    assert one.states.tolist() == two.states.tolist()


def test_published_optima(data):
    folder = data / "uai" / "mpe"
    rows = list(csv.DictReader((folder / "reference.tsv").read_text().splitlines(), delimiter="\t"))
    assert rows
    for row in rows:
        model = load(folder / row["instance"])
        path = folder / (row["instance"].removesuffix(".gz") + ".evid")
        findings = resolve(model, load_evidence(path, model) if path.exists() else {})
        graph = simplify(in_logs(model), likelihoods(model, findings) > 0, in_logs=True).graph
        found = solved("auto", graph).log_weight / math.log(10)
        assert found == pytest.approx(float(row["reference_log10"]), abs=1e-6), row["instance"]
