"""Explanations and constraints on the command line.

In the sprinkler network, RS weighs 12/125 at 00, 9/125 at 01, and 99/12500 at 11 and 10, with G=1.
"""

import dataclasses
import itertools
import json
import math
import shlex
from fractions import Fraction

import pytest

import bayesat
from bayesat import Node, cli

RANKING = [("00", "12/125"), ("01", "9/125"), ("11", "99/12500"), ("10", "99/12500")]


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rain, sprinkler, wet = (factor.table for factor in bayesat.example("sprinkler").factors)
    nodes = [Node("R", 2, rain), Node("S", 2, sprinkler, "R"), Node("G", 2, wet, ["S", "R"])]
    bayesat.save(bayesat.BayesianNetwork(nodes), "rsg.bif")

    def run(line):
        command, *rest = shlex.split(line)
        return cli.run([command, "rsg.bif", "-e", "G=1", *rest]), *capsys.readouterr()

    return run


@pytest.fixture
def answer(run):
    def answer(line):
        status, out, err = run(f"{line} --json")
        assert (status, err) == (0, "")
        return json.loads(out)

    return answer


def brief(explanation):
    return "".join(explanation["assignment"].values()), explanation["weight"]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mpe -k 9", RANKING),
        ("mpe -k 2 -c R=1 -c 'S=1 or S=0'", RANKING[2:]),
        ("mpe -k 9 --between 99/12500 0.072", RANKING[1:]),
        ("mpe -k 9 --between 0.5 1", []),
        ("map -v S -k 2", [("0", "1299/12500"), ("1", "999/12500")]),
    ],
)
def test_rankings(answer, line, expected):
    ranking = answer(f"{line} --exact")
    assert ([*map(brief, ranking["explanations"])], ranking["complete"]) == (expected, True)


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("mpe --rank 3", RANKING[2]),
        ("mpe -c '[R=1] + [S=1] >= 1'", RANKING[1]),
        ("mpe --between 0 0.08", RANKING[1]),
        ("map -v S", ("0", "1299/12500")),
        ("map -v S -c 'R=1 or S=1'", ("1", "999/12500")),
    ],
)
def test_one_explanation(answer, line, expected):
    assert brief(answer(f"{line} --exact")) == expected


def test_a_rank_past_the_last(answer, run):
    assert answer("mpe --rank 5") is None
    assert run("mpe --rank 5")[1].startswith("none")


def test_constraints_as_event_and_as_evidence(answer):
    either, rain = Fraction(9, 125) + Fraction(198, 12500), Fraction(198, 12500)
    assert answer("probability -c 'R=1 or S=1' --exact")["value"] == str(either)
    assert answer("probability R=1 -c 'R=1 or S=1' --exact")["value"] == str(rain / either)
    assert answer("marginals -v R -c 'R=1 or S=1' --exact")["R"]["1"] == str(rain / either)
    assert answer("probability 'R=1 or S=1' 'not R=0' G=1 --exact")["value"] == "33/383"


@pytest.mark.parametrize(
    ("line", "value"), [("probability R=1", "33/383"), ("mpe", "12/125"), ("map -v S", "0.10392")]
)
def test_thresholds_are_strict(answer, run, line, value):
    assert run(f"{line} --exceeds {value}") == (0, "no\n", "")
    verdict = answer(f"{line} --exceeds {Fraction(value) - Fraction(1, 10**30)}")
    assert verdict["exceeds"]
    assert line.startswith("probability") or verdict["witness"]["assignment"]["S"] == "0"


def test_competition_formats(run):
    def numbers(line, task):
        name, values = run(f"{line} --uai")[1].splitlines()
        assert name == task
        return [float(value) for value in values.split()]

    assert numbers("probability", "PR") == pytest.approx([math.log10(1149 / 6250)])
    posteriors = [3, 2, 350 / 383, 33 / 383, 2, 433 / 766, 333 / 766, 2, 0, 1]
    assert numbers("marginals", "MAR") == pytest.approx(posteriors)
    assert run("mpe --rank 2 --uai")[1] == "MPE\n3 0 1 1\n"
    assert run("map -v S R --rank 2 --uai")[1] == "MMAP\n2 1 1 0 0\n"


def test_a_feasible_answer_is_marked_with_its_bound(run, monkeypatch):
    best = bayesat.Engine(bayesat.load("rsg.bif")).mpe({"G": 1})
    unproven = dataclasses.replace(best, status="feasible", bound=-1.5)
    monkeypatch.setattr(bayesat.Engine, "mpe", lambda *_, **__: unproven)
    assert "feasible (bound -1.5" in run("mpe")[1]
    status, out, err = run("mpe --uai")
    assert (status, out, "feasible" in err, "-1.5" in err) == (0, "MPE\n3 0 0 1\n", True, True)


@pytest.mark.parametrize("stop", [bayesat.LimitExceeded("out of time"), KeyboardInterrupt()])
def test_a_ranking_that_is_cut_short_keeps_its_ranks(run, monkeypatch, capsys, stop):
    whole = bayesat.Engine.explanations

    def cut_short(*arguments, **options):
        yield from itertools.islice(whole(*arguments, **options), 2)
        raise stop

    monkeypatch.setattr(bayesat.Engine, "explanations", cut_short)
    if isinstance(stop, KeyboardInterrupt):
        with pytest.raises(KeyboardInterrupt):
            run("mpe -k 4 --exact --json")
        out = capsys.readouterr().out
    else:
        status, out, err = run("mpe -k 4 --exact --json")
        assert (status, "stops at rank 2: out of time" in err) == (1, True)
    ranking = json.loads(out)
    assert ([*map(brief, ranking["explanations"])], ranking["complete"]) == (RANKING[:2], False)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("map", "needs variables"),
        ("mpe -k 2 --rank 2", "cannot be combined"),
        ("mpe --exceeds 0 --between 0 1", "cannot be combined"),
        ("mpe --exceeds much", "'much'"),
        ("mpe --rank 5 --uai", "no explanation"),
        ("mpe -c '[R=1] > 1'", "[R=1] > 1"),
        ("marginals -v R --uai", "cannot be combined"),
        ("probability --exceeds 0.5", "needs an event"),
        ("probability R=1 --uai", "no event"),
        ("probability 'R=1 or'", "at character 7"),
    ],
)
def test_refusals(run, line, cause):
    status, out, err = run(line)
    assert (status, out, cause in err) == (1, "", True)
