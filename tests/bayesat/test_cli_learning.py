"""`bayesat learn` and `bayesat fit`. Expected values are worked out by hand from the counts."""

import json
from math import log
from pathlib import Path

import numpy as np
import pytest

import bayesat
from bayesat import cli

ROWS = 45 * ["n,n"] + 5 * ["n,y"] + 10 * ["y,n"] + 40 * ["y,y"]
PENALTY = log(100) / 2
JOINED = sum(n * log(n / 100) for n in (45, 5, 10, 40)) - 3 * PENALTY
APART = sum(n * log(n / 100) for n in (50, 50, 55, 45)) - 2 * PENALTY


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("ab.csv").write_text("\n".join(["A,B", *ROWS]))
    Path("ab.json").write_text('{"B": ["A"]}')


@pytest.fixture
def run(capsys):
    def run(line, status=0):
        assert cli.run(line.split()) == status
        return capsys.readouterr()

    return run


@pytest.fixture
def learn(run):
    return lambda line: json.loads(run(f"learn {line} --json").out)


@pytest.mark.parametrize(
    ("options", "parents", "score"),
    [
        ("--require A B", {"A": [], "B": ["A"]}, JOINED),
        ("--forbid A B --validate", {"A": ["B"], "B": []}, JOINED),
        ("--tier B --tier A --solver enumerate", {"A": ["B"], "B": []}, JOINED),
        ("--max-parents 0", {"A": [], "B": []}, APART),
        ("--max-treewidth 0", {"A": [], "B": []}, APART),
        ("--forbid B A --class k-branching -k 0", {"A": [], "B": ["A"]}, JOINED),
        ("--forbid B A --score LOGLIK --edge B A", {"A": [], "B": ["A"]}, JOINED + 3 * PENALTY),
        ("--super-structure empty.json", {"A": [], "B": []}, APART),
    ],
)
def test_options_reach_the_search(learn, options, parents, score):
    Path("empty.json").write_text("{}")
    found = learn(f"ab.csv {options}")
    assert (found["parents"], found["status"]) == (parents, "optimal")
    assert found["score"] == pytest.approx(score)


def test_the_best_graphs_come_in_order(learn, run):
    ranking = learn("ab.csv --best 5")
    assert [each["score"] for each in ranking["graphs"]] == pytest.approx([JOINED, JOINED, APART])
    assert ranking["complete"]
    assert "rank 2" in run("learn ab.csv --best 2").out


def test_a_local_search_is_feasible_and_shows_its_bound(learn, run):
    found = learn("ab.csv --local-search --start ab.json --moves delete")
    assert (found["parents"]["B"], found["status"]) == (["A"], "feasible")
    run("learn ab.csv --no-prune -o all.jkl")
    assert "bound" in run("learn all.jkl --local-search").out


def test_the_suffix_says_what_is_written(learn, run):
    assert "optimal" in run("learn ab.csv --require A B --ess 4 -o net.bif").out
    assert np.allclose(bayesat.load("net.bif").table("B"), np.array([[46, 6], [11, 41]]) / 52)
    run("learn ab.csv -o scores.jkl")
    assert learn("scores.jkl")["score"] == pytest.approx(JOINED)
    run("learn scores.jkl --require A B -o graph.json")
    run("fit graph.json ab.csv -o fitted.bif")
    assert np.allclose(bayesat.load("fitted.bif").table("B"), [[0.9, 0.1], [0.2, 0.8]])
    run("fit fitted.bif ab.csv --prior 25 -o smooth.bif")
    assert np.allclose(bayesat.load("smooth.bif").table("B"), [[0.7, 0.3], [0.35, 0.65]])


def test_reading_options(run):
    Path("raw.csv").write_text(
        "".join(f"{n / 2},{n},p{n},{'NA' if n else 'y'}\n" for n in range(30))
    )
    Path("empty.json").write_text("{}")
    options = "--no-header --bins 2 --bins 1=10, --categorical 2 --missing NA"
    run(f"fit empty.json raw.csv {options} -o net.bif")
    states = bayesat.load("net.bif").variables
    assert [len(states[name]) for name in "0123"] == [2, 2, 30, 1]
    assert states["1"] == ("<10", ">=10")


def test_unfinished_em_is_said(run):
    Path("hidden.json").write_text('{"A": ["H"], "B": ["H"]}')
    err = run("fit hidden.json ab.csv --hidden H=u,v --iterations 1 --tolerance 0 -o net.bif").err
    assert "still improving" in err
    assert bayesat.load("net.bif").variables["H"] == ("u", "v")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("learn ab.csv --radius 2", "needs --local-search"),
        ("learn ab.csv --best 2 --local-search", "cannot be combined"),
        ("learn ab.csv --best 2 -o net.bif", "holds one network"),
        ("learn ab.csv --no-prune", "-o scores.jkl"),
        ("learn ab.csv --json -o ab.jkl", "writes local scores"),
        ("learn ab.jkl -o net.bif", "no data for tables"),
        ("learn ab.csv -o ab.csv", "replace the input"),
        ("learn ab.csv -o nowhere/net.bif", "no such folder"),
        ("learn ab.csv --require A C", "no variable 'C'"),
        ("learn absent.csv", "absent.csv: No such file"),
        ("fit ab.json ab.csv -o net.txt", ".bif or .uai"),
        ("fit list.json ab.csv -o net.bif", "expected one graph"),
    ],
)
def test_mistakes_get_one_message(run, line, message):
    Path("list.json").write_text("[1]")
    out, err = run(line, status=1)
    assert message in err
    assert (out, err.count("\n")) == ("", 1)
