"""Other solvers behind the engine: real ones against the enumerator, and scripts that misbehave."""

import json
import math
import os
import shlex
import sys
from pathlib import Path

import numpy as np
import psutil
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import (
    CounterCommand,
    Engine,
    Factor,
    ImpossibleEvidence,
    Is,
    LimitExceeded,
    MarkovRandomField,
    MaxSatCommand,
    QueryError,
    SolverError,
    cli,
)
from tests.bayesat.outsiders import FU_MALIK, OUTSIDE_COUNTERS, OUTSIDE_MAXIMISERS, extra, script
from tests.strategies import evidence_for, models

FIELD = MarkovRandomField({"A": 2, "B": 3}, [Factor(["A", "B"], [[1, 2, 0], [4, 3, 6]])])
ODD_CYCLE = MarkovRandomField(
    dict.fromkeys("ABC", 2), [Factor(list(pair), [[0, 1], [2, 0]]) for pair in ("AB", "BC", "AC")]
)
ENCODINGS = [{"encoding": "classic"}, {"encoding": "log"}, {"at_most_one": "seqcounter"}]


def saying(text):
    return script(f"print({text!r})")


counters = pytest.mark.parametrize("solver", OUTSIDE_COUNTERS)
maximisers = pytest.mark.parametrize("solver", OUTSIDE_MAXIMISERS)
examples = settings(max_examples=8)


@pytest.mark.parametrize("solver", [extra("ganak")])
@examples
@given(data=st.data(), model=models(extreme=True), options=st.sampled_from([{}, *ENCODINGS]))
def test_counts_match_the_enumerator(solver, data, model, options):
    evidence = data.draw(evidence_for(model))
    expected = Engine(model, solver="enumerate").log_partition(evidence)
    found = Engine(model, solver=solver, **options).log_partition(evidence)
    assert found == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("solver", [extra("toulbar2"), "maxsat"])
@examples
@given(data=st.data(), model=models(extreme=True), options=st.sampled_from(ENCODINGS))
def test_optima_match_the_enumerator(solver, data, model, options):
    evidence = data.draw(evidence_for(model))
    engine = Engine(model, solver=solver, **(options if solver == "maxsat" else {}))
    try:
        expected = Engine(model, solver="enumerate").mpe(evidence).log_weight
    except ImpossibleEvidence:
        with pytest.raises(ImpossibleEvidence):
            engine.mpe(evidence)
    else:
        found = engine.mpe(evidence)
        assert (found.log_weight, found.status) == (pytest.approx(expected, abs=1e-6), "optimal")


@counters
def test_a_counter_gives_posteriors_under_constraints(solver):
    engine = Engine(FIELD, solver=solver)
    found = engine.marginals(~(Is("A", "1") & Is("B", "2")), variables="A")
    assert dict(found["A"]) == pytest.approx({"0": 0.3, "1": 0.7})
    assert Engine(ODD_CYCLE, solver=solver).log_partition() == -math.inf


@maximisers
def test_a_maximiser_takes_constraints_and_sums(solver):
    engine = Engine(FIELD, solver=solver)
    assert engine.mpe(constraints=Is("A", "0") | Is("B", "1")).assignment == {"A": "1", "B": "1"}
    assert engine.marginal_map("B").assignment == {"B": "2"}
    with pytest.raises(ImpossibleEvidence):
        Engine(ODD_CYCLE, solver=solver).mpe()


@pytest.mark.parametrize("solver", [extra("ganak")])
@pytest.mark.parametrize("weight", [1e-300, 1e300])
def test_ganak_counts_past_the_range_of_a_double(solver, weight):
    tables = [[weight, 1], [1, weight]] if weight < 1 else [[weight, 1], [weight, 1]]
    model = MarkovRandomField({"A": 2}, [Factor(["A"], table) for table in tables * 5])
    expected = Engine(model, solver="enumerate").log_partition()
    assert Engine(model, solver=solver).log_partition() == pytest.approx(expected, rel=1e-12)


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (script(""), "without an answer"),
        (script("sys.exit(20)"), "without an answer"),
        (script("sys.exit('out of licences')"), "code 1: out of licences"),
        (saying("s UNSATISFIABLE"), "but there is one"),
        (saying("s OPTIMUM FOUND\nv " + "0" * 99), "breaks the hard clause"),
        (saying("o 0\ns OPTIMUM FOUND\nv 0100" + "1" * 99), "optimum of 0, but"),
    ],
)
def test_a_faulty_maxsat_solver_is_an_error(command, cause):
    with pytest.raises(SolverError, match=cause):
        Engine(FIELD, solver=MaxSatCommand(command)).mpe()


@pytest.mark.parametrize(
    ("text", "cause"),
    [("", "no count"), ("s UNSATISFIABLE", "there is a model"), ("c s exact arb int 99", "allow")],
)
def test_a_faulty_counter_is_an_error(text, cause):
    with pytest.raises(SolverError, match=cause):
        Engine(FIELD, solver=CounterCommand(saying(text))).partition()


def test_a_hanging_solver_is_ended_and_its_file_removed(tmp_path):
    source = "open(sys.argv[2], 'w').write(f'{os.getpid()} {sys.argv[1]}'); time.sleep(60)"
    command = MaxSatCommand([*script(source), "{}", tmp_path / "trace"])
    Engine(FIELD).mpe()  # so that no compiling falls within the limit
    with pytest.raises(LimitExceeded, match="time limit of 1 s"):
        Engine(FIELD, solver=command, time_limit=1).mpe()
    pid, path = (tmp_path / "trace").read_text().split(maxsplit=1)
    assert not psutil.pid_exists(int(pid))
    assert not Path(path).exists()


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_solution_printed_at_the_time_limit_is_feasible():
    source = "signal.signal(15, lambda *_: sys.exit(print('v 0010' + '1' * 99))); time.sleep(60)"
    Engine(FIELD).mpe()
    found = Engine(FIELD, solver=MaxSatCommand(script(source)), time_limit=1).mpe()
    assert (found.status, found.assignment) == ("feasible", {"A": "0", "B": "1"})
    assert (found.log_weight, found.bound) == pytest.approx((math.log(2), math.log(6)))


@pytest.mark.parametrize("solver", [extra("toulbar2")])
def test_toulbar2_keeps_its_best_at_the_time_limit(solver):
    random, names = np.random.default_rng(0), [f"X{i}" for i in range(50)]
    pairs = [[one, other] for one in names for other in names if one < other]
    factors = [Factor(pair, 1 + random.random((3, 3))) for pair in pairs]
    model = MarkovRandomField(dict.fromkeys(names, 3), factors)
    Engine(FIELD).mpe()
    found = Engine(model, solver=solver, time_limit=1.5).mpe()
    assert (found.status, found.solver) == ("feasible", "toulbar2")


@pytest.mark.parametrize(
    ("solver", "query"),
    [
        (MaxSatCommand(FU_MALIK), Engine.marginals),
        (MaxSatCommand(FU_MALIK), Engine.explanations),
        (MaxSatCommand(FU_MALIK), lambda engine: engine.mpe(exact=True)),
        (CounterCommand(FU_MALIK), Engine.mpe),
        (CounterCommand(FU_MALIK), Engine.plan),
        (CounterCommand(FU_MALIK), lambda engine: engine.partition(exact=True)),
    ],
)
def test_other_queries_are_refused(solver, query):
    with pytest.raises(QueryError, match="cannot"):
        query(Engine(FIELD, solver=solver))


@pytest.mark.parametrize(
    "options",
    [
        {"encoding": "log"},
        {"solver": "cpsat", "at_most_one": "ladder"},
        {"solver": "maxsat", "encoding": "log", "at_most_one": "ladder"},
    ],
)
def test_an_option_is_never_ignored(options):
    with pytest.raises(QueryError, match="no effect"):
        Engine(FIELD, **options)


@pytest.mark.parametrize("command", ["", [], "solver 'open", None, ["solver", 3]])
def test_a_command_is_words(command):
    with pytest.raises(QueryError, match="not a command"):
        MaxSatCommand(command)


def test_a_missing_solver_is_named(monkeypatch, tmp_path):
    with pytest.raises(SolverError, match="no such executable"):
        Engine(FIELD, solver=CounterCommand(tmp_path / "absent"))
    monkeypatch.setitem(sys.modules, "pyganak", None)
    with pytest.raises(SolverError, match=r"bayesat\[ganak\]"):
        Engine(FIELD, solver="ganak")


def test_the_command_line_takes_a_command(tmp_path, capsys):
    bayesat.save(FIELD, path := tmp_path / "field.uai")
    line = ["mpe", str(path), "--maxsat-command", shlex.join(FU_MALIK), "--encoding", "log"]
    assert cli.run([*line, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["log_weight"] == pytest.approx(math.log(6))
    assert cli.run([*line, "--solver", "sdd"]) != 0
    assert "cannot be combined" in capsys.readouterr().err
