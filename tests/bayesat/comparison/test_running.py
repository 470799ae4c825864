import importlib.util
import json
import math

import pytest
from distributed import LocalCluster

import bayesat
from bayesat import cli
from tests import contestants

PEERS = [name for name in ("pyagrum",) if importlib.util.find_spec(name)]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Pr(a) = (0.4, 0.6), and b is seen in a state with the likelihoods (0.9, 0.2)."""
    (tmp_path / "m.uai").write_text("BAYES 2 2 2 2 1 0 2 0 1 2 .4 .6 4 .1 .9 .8 .2")
    (tmp_path / "m.uai.evid").write_text("1 1 1")
    (tmp_path / "m.query").write_text("1 0")
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.mark.parametrize(
    ("task", "who", "weight"), [("mpe", "maxsat/classic", 0.36), ("map", "enumerate", 0.36)]
)
def test_evidence_and_query_are_picked_up(folder, task, who, weight):
    (run,) = bayesat.compare(folder, who, task=task).runs
    assert (run.status, run.value) == ("solved", pytest.approx(math.log(weight)))
    assert run.peak_bytes > 1e7
    assert bool(run.variables and run.clauses) == ("/" in who)


def test_marginals_agree_with_other_tools(folder):
    who = ["enumerate", contestants.brute_force, *PEERS]
    result = bayesat.compare("m.uai", who, task="marginals", jobs=2)
    assert {run.status for run in result.runs} == {"solved"}
    assert not result.disagreements


def test_runs_go_to_a_cluster(folder):
    command = ["compare", "m.uai", "--task", "count", "--solvers", "enumerate", "-o", "runs.jsonl"]
    with LocalCluster(
        n_workers=1,
        processes=False,
        dashboard_address=None,
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        protocol="tcp://",
        host="127.0.0.1",
    ) as cluster:
        assert cli.run([*command, "--cluster", cluster.scheduler_address]) == 0
        assert cluster.scheduler.n_tasks == 1
    assert json.loads((folder / "runs.jsonl").read_text())["value"] == pytest.approx(math.log(0.48))


def test_learning(folder):
    (folder / "s.jkl").write_text("2\na 2\n-5 0\n-2 1 b\nb 2\n-4 0\n-3 1 a\n")
    (run,) = bayesat.compare(folder, "enumerate", task="learn").runs
    assert (run.status, run.value) == ("solved", -6)


def test_each_failure_has_its_status(folder):
    who = [contestants.sleepy, contestants.broken]
    late, broken = bayesat.compare(folder, who, task="count", time_limit=0.1, jobs=2).runs
    (large,) = bayesat.compare(folder, contestants.greedy, task="count", memory_limit=3e8).runs
    assert [late.status, broken.status, large.status] == ["timeout", "error", "memout"]
    assert "no luck" in broken.message


def test_the_command_resumes_and_fails_on_a_disagreement(folder, capsys):
    command = ["compare", "m.uai", "--task", "count", "-o", "runs.csv", "--solvers"]
    command.append("tests.contestants:brute_force")
    assert cli.run(command) == 0
    first = (folder / "runs.csv").read_text()
    assert cli.run([*command, "tests.contestants:wrong"]) == 1
    assert "Disagreement on m.uai" in capsys.readouterr().out
    both = (folder / "runs.csv").read_text()
    assert both.removeprefix(first).count("\n") == 1

    for change, cause in (["--time-limit", "5"], "time limit"), (["--task", "mpe"], "task"):
        assert cli.run([*command, *change]) == 1
        assert cause in capsys.readouterr().err
    (folder / "m.uai.evid").write_text("1 1 0")
    assert cli.run(command) == 1
    assert "have changed" in capsys.readouterr().err
    assert (folder / "runs.csv").read_text() == both


@pytest.mark.parametrize(
    ("who", "options", "cause"),
    [
        ("nobody", {}, "no contestant"),
        ("maxsat", {}, "cannot count"),
        ("sdd/log", {}, "no effect"),
        (["sdd", "sdd"], {}, "two contestants"),
        (lambda problem: 0, {}, "cannot import"),
        ("tests.contestants:absent", {}, "cannot be imported"),
        ([], {}, "no contestants"),
        ("sdd", {"time_limit": math.inf}, "finite"),
        ("sdd", {"options": {"score": "bic"}}, "task learn"),
        ("sdd", {"output": "runs.txt"}, "ends in"),
    ],
)
def test_mistakes_are_refused_before_any_run(folder, who, options, cause):
    with pytest.raises(bayesat.BayesatError, match=cause):
        bayesat.compare(folder, who, task="count", **options)


def test_an_assignment_is_weighed_under_a_likelihood(folder):
    (folder / "m.uai.evid").unlink()
    (folder / "m.uai.evid.json").write_text('{"0": {"0": 0.1, "1": 0.5}, "1": "1"}')
    who = ["enumerate", contestants.both_in_state_one, *PEERS]
    values = [run.value for run in bayesat.compare("m.uai", who, task="mpe").runs]
    assert values == pytest.approx([math.log(0.6 * 0.2 * 0.5)] * len(who))
