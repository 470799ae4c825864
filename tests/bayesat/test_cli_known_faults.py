"""The faults of test_known_faults.py, and those of files and learning, on the command line."""

import json
import math
import shlex
from fractions import Fraction
from pathlib import Path

import pytest

import bayesat
from bayesat import Node, cli
from bayesat.models.entries import log_of
from tests.bayesat import test_known_faults as known
from tests.bayesat.answers import any_counter, any_maximiser, each_maximiser, network, node
from tests.bayesat.outsiders import is_outsider
from tests.bayesat.test_learning import each_dag_solver

MODELS = {
    "copy.bif": known.COPY,
    "either.bif": known.EITHER,
    "rare.bif": known.RARE,
    "huge.uai": known.HUGE,
    "misleading.bif": known.MISLEADING,
    "loop.uai": known.LOOP,
    "soft.uai": known.triangle(0.5),
    "hard.uai": known.triangle(0),
    "chain.bif": known.chain(40),
    "six.bif": network(node("A", 0.3), node("B", [0.2, 0.6], "A"), node("C", [0, 0.75], "B")),
    "pair.bif": network(*known.PAIR),
    "apart.bif": known.APART,
    "numbers.bif": network(Node("A", [1, 2], [0.5, 0.5]), known.PAIR[1]),
    "truths.bif": network(Node("A", ["TRUE", "FALSE"], [0.5, 0.5]), known.PAIR[1]),
    "named.bif": known.NAMED,
    "diamond.bif": known.DIAMOND,
    "rounded.bif": known.ROUNDED,
    "choice.bif": known.CHOICE,
    "facts.bif": known.FACTS,
}
DECLARED = "".join(f"variable {name} {{ type discrete [2] {{ n, y }}; }}\n" for name in "ABC")
ROWS = DECLARED + (
    "probability (A) { table .7, .3; }\nprobability (B) { table .4, .6; }\n"
    "probability (C | A, B) { (n, n) .9, .1; (y, n) .6, .4; (n, y) .2, .8; (y, y) .25, .75; }"
)
TEXTS = {
    "rows.bif": ROWS,
    "negative.bif": ROWS.replace(".7, .3", "-.25, 1.25"),
    "short.bif": ROWS.replace(".6, .4;", ".6, .3;"),
    "line.uai": "BAYES 3 2 2 2 3 1 0 1 1 3 0 1 2 2 .7 .3 2 .4 .6 8 .9 .1 .2 .8 .6 .4 .25 .75",
    "true.json": '{"A": true}',
    "cases.csv": "id,B\n30,y\n10,\n20,n\n",
    "unseen.csv": "A,B\nn,n\nn,y\nn,y\nn,y\n",
    "stray.csv": "A,B\nn,n\nx,y\n",
    "gaps.csv": "A,B\nn,n\nn,y\ny,n\ny,y\n" + "y,?\n" * 4,
    "labels.csv": "A\nNone\nNone\nNA\nnan\nlow\n",
    "parity.csv": "A,B,C\n" + "0,0,0\n0,1,1\n1,0,1\n1,1,0\n" * 5,
    "coin.csv": "A\n0\n0\n1\n1\n",
    "arc.json": '{"B": ["A"]}',
    "alone.json": '{"A": []}',
}
RARE_SEEN = "-e S0=y -e S1=y -e S2=y -e S3=y"


def by(solver):
    if isinstance(solver, str):
        return f"--solver {solver}"
    kind = "maxsat" if isinstance(solver, bayesat.MaxSatCommand) else "counter"
    return shlex.join([f"--{kind}-command", shlex.join(solver.words)])


def exactly_by(solver):
    return by(solver) if is_outsider(solver) else f"--exact {by(solver)}"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("faults")
    for name, model in MODELS.items():
        bayesat.save(model, folder / name)
    for name, text in TEXTS.items():
        Path(folder, name).write_text(text)
    return folder


@pytest.fixture
def run(folder, monkeypatch, capsys):
    monkeypatch.chdir(folder)

    def run(line, status=0):
        assert cli.run(shlex.split(line)) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def answer(run):
    return lambda line: json.loads(run(f"{line} --json").out)


@any_counter
def test_probabilities(answer, solver):
    for question, expected in {
        "copy.bif -e A=y -e B=n": "0",
        f"rare.bif C=y {RARE_SEEN}": "16/17",
        f"rare.bif {RARE_SEEN}": "8.5e-400",
        "huge.uai": "1.1e401",
        "huge.uai A=y": "9/11",
        "numbers.bif B=y -e A=1": "1/10",
        "numbers.bif B=y -e A=2": "4/5",
        "truths.bif B=y --evidence-file true.json": "1/10",
        "rows.bif C=n": "453/1000",
        "line.uai 2=0": "453/1000",
        "apart.bif A=y -e B=y -e L=y": "24/31",
        "apart.bif -e B=y -e L=y": "93/500",
        "diamond.bif D=y": "9/50",
        "rounded.bif B=y": "7/15",
        "loop.uai": "165",
        "loop.uai A=y": "49/165",
        "soft.uai": "13/4",
        "hard.uai": "0",
        "choice.bif X=y": "4/5",
        "facts.bif X=y": "13/20",
    }.items():
        found = answer(f"probability {question} {exactly_by(solver)}")
        slack = Fraction(expected) / 10**9 if is_outsider(solver) else 0
        assert abs(Fraction(found["text"]) - Fraction(expected)) <= slack, question
    found = answer(f"marginals named.bif {by(solver)}")
    assert found["B"]["very high"] == pytest.approx(0.31)


@any_counter
def test_refusals_name_the_cause(run, solver):
    for question, cause in {
        "copy.bif -v C -e A=y -e B=n": "A=y, B=n",
        "either.bif -e O=n -e A=y -e B=n -e D=y": "A=y, O=n",
        "hard.uai": "every assignment weight zero",
        "negative.bif": "negative",
        "short.bif": "(A=y, B=n): it sums to 0.9",
    }.items():
        assert cause in run(f"marginals {question} {by(solver)}", 1).err


@any_maximiser
def test_explanations(answer, solver):
    for model, states, weight in [
        ("misleading.bif", "nn", "2/5"),
        ("line.uai", "011", "42/125"),
        ("loop.uai", "nnyy", "72"),
        ("huge.uai", "yy", "6e400"),
        (f"rare.bif {RARE_SEEN}", "y", "8e-400"),
    ]:
        best = answer(f"mpe {model} {exactly_by(solver)}")
        assert "".join(best["assignment"].values()) == states
        assert best["log_weight"] == pytest.approx(log_of(Fraction(weight)))
        assert is_outsider(solver) or Fraction(best["weight"]) == Fraction(weight)


@each_maximiser
def test_the_ten_best_of_six(answer, solver):
    ranking = answer(f"mpe six.bif -k 10 {exactly_by(solver)}")["explanations"]
    found = [each["weight"] for each in ranking]
    assert found == ["14/25", "27/200", "3/25", "21/200", "9/200", "7/200"]


def test_a_long_chain_is_explained_in_little_memory(answer):
    best = answer("mpe chain.bif --exact --memory-limit 10MB")
    assert Fraction(best["weight"]) == Fraction(3, 5) * Fraction(9, 10) ** 39


@any_counter
def test_cases_with_gaps_keep_their_order(run, solver):
    _, *lines = run(f"marginals pair.bif -v A --cases cases.csv {by(solver)}").out.split()
    rows = [line.split(",") for line in lines]
    assert [row[0] for row in rows] == ["30", "10", "20"]
    assert [float(row[-1]) for row in rows] == pytest.approx([24 / 31, 3 / 10, 2 / 23])


@pytest.mark.parametrize(
    ("arguments", "event", "expected"),
    [
        ("pair.bif unseen.csv --prior 1", "B=y", 23 / 36),
        ("arc.json gaps.csv", "A=y", 3 / 4),
        ("alone.json labels.csv", "A=None", 2 / 5),
    ],
)
def test_fitting(run, answer, arguments, event, expected):
    run(f"fit {arguments} -o fitted.bif")
    assert answer(f"probability fitted.bif {event}")["value"] == pytest.approx(expected)


def test_an_undeclared_state_is_named(run):
    assert "column 'A'" in run("fit pair.bif stray.csv -o never.bif", 1).err


@each_dag_solver
def test_learning(run, answer, solver):
    learn = f"learn {by(solver)}"
    assert answer(f"{learn} coin.csv")["score"] == pytest.approx(math.log(1 / 32))
    assert answer(f"{learn} parity.csv --score bdeu")["score"] == pytest.approx(-34.897150961)
    found = answer(f"{learn} parity.csv --score bdeu --forbid A C --require C B")
    assert found["parents"] == {"A": [], "B": ["A", "C"], "C": []}
    assert "forbidden" in run(f"{learn} parity.csv --require A B --forbid A B", 1).err
