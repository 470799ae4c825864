"""Relational networks on the command line, in files and in exports, against sums done by hand."""

import json
import math
from fractions import Fraction

import pytest

import bayesat
from bayesat.cli import run
from tests.bayesat.exchange import readers

PLATE = "s(x) = 0.3;\nr(x, y) = WIF s(x) THEN 0.9 ELSE 0.2;\n"
ALARM = "b(x) = 0.45;\nalarm() = COMBINE 0.3 * b(x) WITH n-or FORALL x;\n"
MEAN = "b(x) = 1/3;\nm() = COMBINE b(x) WITH mean FORALL x;\n"
HUGE = "--domain", "1000000000"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"plate": PLATE, "alarm": ALARM, "mean": MEAN}.items():
        (tmp_path / f"{name}.rbn").write_text(text)
    (tmp_path / "seen.json").write_text('{"r(7, 8)": true}')


@pytest.fixture
def ask(capsys):
    def answer(*arguments):
        assert run([*arguments, "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    return answer


@pytest.mark.parametrize(
    "given",
    [
        ["-e", "r(7,8)=True"],
        ["-c", "not(r(7, 8)=False) and 'r(7,8)'=True"],
        ["--evidence-file", "seen.json"],
    ],
)
@pytest.mark.parametrize("event", ["s(7)=True", "[s(7)=True] + [r(7,8)!=False] >= 2"])
def test_only_named_atoms_are_ground(ask, event, given):
    assert ask("probability", "plate.rbn", *HUGE, event, *given, "--exact")["value"] == "27/41"


def test_variables(ask):
    query = "plate.rbn", *HUGE, "-v", "r(1,2),s(3)", "-e", "s(1)=True"
    assert ask("map", *query)["assignment"] == {"r(1,2)": "True", "s(3)": "False"}
    assert ask("marginals", *query)["r(1,2)"]["True"] == pytest.approx(0.9)


def test_info(ask):
    facts = ask("info", "plate.rbn", *HUGE)["model"]
    assert (facts["arity"], facts["is_plate_model"], facts["atoms"]) == (2, True, 10**18 + 10**9)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mpe", "plate.rbn", *HUGE], "past the cap"),
        (["mpe", "asia", *HUGE], "takes a domain"),
        (["marginals", "plate.rbn", *HUGE, "-v", "r(1)"], "arity 2"),
        (["convert", "alarm.rbn", "--domain", "7", "out.bif"], "UAI"),
        (["export", "alarm.rbn", "--domain", "30", "--task", "mpe", "-o", "o.lp"], "past the cap"),
    ],
)
def test_refusals(capsys, arguments, cause):
    assert run(arguments) == 1
    assert cause in capsys.readouterr().err


def test_uai_keeps_hidden_nodes():
    assert run(["convert", "mean.rbn", "--domain", "7", "out.uai"]) == 0
    model = bayesat.load("out.uai")
    assert model.hidden
    assert model == bayesat.load("mean.rbn", 7).ground()
    assert bayesat.Engine(model).probability({"m()": True}, exact=True) == Fraction(1, 3)


@pytest.mark.parametrize("presolve", [False, True])
@pytest.mark.parametrize(
    ("name", "solve"), [("out.wcnf", readers.evalmaxsat), ("out.lp", readers.highs)]
)
def test_exported_explanations_sum_hidden_nodes(tmp_path, name, solve, presolve):
    network, path = bayesat.load("alarm.rbn", 7), tmp_path / name
    either = bayesat.Is("b(1)", False) | bayesat.Is("b(2)", False)
    query = {"evidence": {"alarm()": True}, "constraints": either, "presolve": presolve}
    bayesat.export(network, path, task="mpe", **query)
    found = bayesat.decode(path, solve(path))
    best = max(0.45**k * 0.55 ** (7 - k) * (1 - 0.7**k) for k in range(7))
    assert found.log_weight == pytest.approx(math.log(best))
    assert set(found.assignment) == {f"b({x})" for x in range(1, 8)}


def test_an_export_grounds_what_it_names(tmp_path):
    network, path = bayesat.load("plate.rbn", 10**9), tmp_path / "out.uai"
    bayesat.export(network, path, task="count", evidence={"r(1,2)": True})
    assert bayesat.Engine(bayesat.load(path)).partition() == pytest.approx(0.41)
