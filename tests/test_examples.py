"""The scripts in examples/ run in an empty folder, and print the right answers."""

import re
import runpy
from pathlib import Path

import pytest

import bayesat

EXAMPLES = Path(__file__).resolve().parents[1] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return lambda name: (
        runpy.run_path(str(EXAMPLES / name), run_name="__main__"),
        capsys.readouterr().out,
    )


def test_diagnosis(run):
    names, printed = run("diagnosis.py")
    oracle = bayesat.Engine(names["car"], solver="enumerate")
    assert f"starter {oracle.probability({'starter': 'faulty'}, names['findings']):.1%}" in printed
    assert "diagnoses:\n  starter:" in printed


def test_learning_recovers_the_survey(run):
    names, printed = run("learn_from_csv.py")
    assert names["found"].parents == {"rain": (), "sprinkler": (), "wet": ("rain", "sprinkler")}
    chances = [float(chance) for chance in re.findall(r"}: (0\.\d+)", printed)]
    assert chances == pytest.approx([0.3 * 0.95 / (0.58 * 0.95 + 0.42 * 0.05), 0.3], abs=0.04)
    assert printed.endswith(" 0 after\n")


def test_solver_comparison(run):
    assert "No answers disagree. Solved twice or more: 1 of 1." in run("compare_solvers.py")[1]
