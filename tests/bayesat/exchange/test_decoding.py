import gzip
import io
import json
import math
import re
import shutil
from pathlib import Path

import pytest

import bayesat
from bayesat import Factor, FileError, MarkovRandomField, QueryError, SolverError, cli
from bayesat.exchange import FORMATS
from bayesat.models.formats import text
from tests.bayesat.exchange import readers

# A=y with B=high weighs 3 * 4, and is the heaviest. A=n with B=low is impossible.
FIELD = MarkovRandomField(
    {"A": ["n", "y"], "B": ["low", "mid", "high"]},
    [Factor("A", [1, 3]), Factor(["A", "B"], [[0, 1, 1], [1, 1, 4]])],
)
VERSION_1 = Path(__file__).with_name("version-1.wcnf")
BEST, WORSE = "100100", "001011"


@pytest.mark.parametrize(
    "output",
    [
        f"c hello\no 999\no 0\ns OPTIMUM FOUND\nv {BEST}\n",
        "s OPTIMUM FOUND\nv 1 -2 -3\nv 4 -5 -6 0\n",
        f"\ufeffs OPTIMUM FOUND\r\nv {BEST}\r\n".encode(),
    ],
)
def test_a_file_of_version_1(output):
    found = bayesat.decode(VERSION_1, output)
    assert (found.assignment, found.status) == ({"A": "y", "B": "high"}, "optimal")
    assert found.log_weight == pytest.approx(math.log(12))


def test_only_the_solver_calls_an_answer_optimal():
    assert bayesat.decode(VERSION_1, f"v {BEST}").status == "feasible"
    found = bayesat.decode(VERSION_1, f"s SATISFIABLE\nv {WORSE}")
    assert (found.assignment, found.weight) == ({"A": "n", "B": "mid"}, 1)
    assert found.bound == pytest.approx(math.log(12))


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ("010011", "breaks hard"),
        ("101100", "breaks hard"),
        ("001000", "breaks hard"),
        ("1001", "no value"),
        (BEST + "01", "does not fit"),
    ],
)
def test_wrong_solutions(values, cause):
    with pytest.raises(SolverError, match=cause):
        bayesat.decode(VERSION_1, f"s OPTIMUM FOUND\nv {values}\n")


@pytest.mark.parametrize(
    ("task", "format"), [(task, each) for task in ("count", "mpe") for each in FORMATS[task]]
)
def test_silence_and_time_outs_are_no_answer(tmp_path, task, format):
    path = bayesat.export(FIELD, tmp_path / "out", task=task, format=format)[0]
    for output in (
        "",
        "s UNKNOWN\n",
        "status: UNKNOWN\n",
        "Model status\nTime limit reached\n\n# Primal solution values\nNone\n",
        "Time limit expired... Aborting...\nNo solution in 5 backtracks and 9 nodes\n",
    ):
        with pytest.raises(SolverError):
            bayesat.decode(path, output)


def test_a_variable_in_no_clause_needs_no_value(tmp_path):
    field = MarkovRandomField({"A": 2, "B": 2}, [Factor("A", [0, 2])])
    [path] = bayesat.export(field, tmp_path / "out.wcnf", task="mpe")
    assert bayesat.decode(path, "s OPTIMUM FOUND\nv 1\n").assignment == {"A": "1", "B": "0"}
    with pytest.raises(SolverError, match="does not fit"):
        bayesat.decode(path, "s OPTIMUM FOUND\nv -2\n")


def test_a_cycle_is_rejected(tmp_path):
    scores = {"a": {(): 0, ("b",): 2}, "b": {(): 0, ("a",): 1}}
    [path] = bayesat.export(scores, tmp_path / "out.pbtxt", task="learn")
    with pytest.raises(SolverError, match="breaks hard"):
        bayesat.decode(path, "status: OPTIMAL\nsolution: [1, 0, 1, 0, 1, 1, 0, 1]")


def test_highs_within_its_own_gap_is_not_optimal(tmp_path):
    [path] = bayesat.export(FIELD, tmp_path / "out.lp", task="mpe")
    output = readers.highs(path).replace("Objective_bound 0", "Objective_bound -0.001")
    assert bayesat.decode(path, output).status == "feasible"


def test_a_proof_needs_its_bound(tmp_path):
    [path] = bayesat.export(FIELD, tmp_path / "out.lp", task="mpe")
    output = re.sub("Objective_bound.*\n", "", readers.highs(path))
    assert bayesat.decode(path, output).status == "feasible"
    [path] = bayesat.export(FIELD, tmp_path / "out.pbtxt", task="mpe", evidence={"A": "n"})
    output = readers.cpsat(path)
    assert bayesat.decode(path, output).status == "optimal"
    output = re.sub("best_objective_bound:.*", "best_objective_bound: 5", output)
    assert bayesat.decode(path, output).status == "feasible"


@pytest.mark.parametrize(
    ("name", "options", "solve"),
    [
        ("out.wcnf", {}, readers.rc2),
        ("out.wcnf", {"format": "wcnf-old"}, readers.rc2),
        ("out.opb", {}, readers.opb_by_cpsat),
        ("out.lp", {}, readers.highs),
        ("out.pbtxt", {}, readers.cpsat),
        ("out.uai", {}, readers.toulbar2),
    ],
)
def test_the_optimum_of_another_problem_is_refused(tmp_path, name, options, solve):
    def exported(weights):
        factors = [Factor("A", [1, 3]), Factor("A", weights)]
        field = MarkovRandomField({"A": 2}, factors)
        return bayesat.export(field, tmp_path / name, task="mpe", **options)[0]

    output = solve(path := exported([2, 1]))
    assert bayesat.decode(path, output).assignment == {"A": "1"}
    with pytest.raises(SolverError, match="the solver reports an"):
        bayesat.decode(exported([10, 2]), output)  # the same rows, but now A=0 is the best


def test_an_mpe_is_no_proof_of_a_marginal_map(tmp_path):
    field = MarkovRandomField({"A": 2, "B": 2}, [Factor(["A", "B"], [[4, 1], [3, 3]])])
    path = bayesat.export(field, tmp_path / "out.uai", task="map", variables=["A"])[0]
    found = bayesat.decode(path, readers.toulbar2(path))
    assert (found.assignment, found.status) == ({"A": "0"}, "feasible")  # 5, where A=1 has 6


def test_the_key_of_another_export_is_refused(tmp_path):
    path, *_, key = bayesat.export(FIELD, tmp_path / "a.uai", task="mpe")
    assert bayesat.decode(path, "MPE\n2 0 1").weight == 1
    *_, other = bayesat.export(FIELD, tmp_path / "b.uai", task="mpe", evidence={"A": "n"})
    other.replace(key)
    with pytest.raises(FileError, match="not those of the key beside it"):
        bayesat.decode(path, "MPE\n2 0 1")


def test_keys_that_cannot_be_used(tmp_path):
    path = tmp_path / "out.wcnf"
    for old, new, cause in [
        ('"version":1', '"version":2', "version 2"),
        ('"version":1', '"version":', "damaged"),
        ('"tables"', '"chairs"', "damaged"),
        ("bayesat-key", "", "no key"),
    ]:
        path.write_text(VERSION_1.read_text().replace(old, new))
        with pytest.raises(FileError, match=cause):
            bayesat.decode(path, f"v {BEST}")


@pytest.mark.parametrize(
    ("name", "solve"),
    [("o.wcnf", readers.evalmaxsat), ("o.lp", readers.highs), ("o.pbtxt", readers.cpsat)],
)
def test_names_stay_harmless(tmp_path, name, solve):
    variable, state = "x\nh -1 0\nEnd\r \u2028" * 30, '" \\ é\n+1 x1 >= 9'
    field = MarkovRandomField({variable: ["no", state]}, [Factor(variable, [1, 2])])
    [path] = bayesat.export(field, tmp_path / name, task="mpe")
    assert path.read_text().isascii()
    assert bayesat.decode(path, solve(path)).assignment == {variable: state}


@pytest.mark.parametrize("encoding", ["compact", "classic", "log"])
def test_evidence_is_unit_clauses(tmp_path, encoding):
    query = {"task": "count", "evidence": {"B": "high"}, "encoding": encoding}
    [path] = bayesat.export(FIELD, tmp_path / "out.cnf", **query)
    units = {"compact": {"4 0"}, "classic": {"5 0"}, "log": {"2 0", "-3 0"}}[encoding]
    assert units <= set(path.read_text().splitlines())


def test_exports_repeat_and_fail_whole(tmp_path, monkeypatch):
    def files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir()}

    for name in ("a.uai", "b.uai.gz"):
        bayesat.export(FIELD, tmp_path / name, task="mpe")
    before = files()
    assert gzip.decompress(before["b.uai.gz"]) == before["a.uai"]
    bayesat.export(FIELD, tmp_path / "b.uai.gz", task="mpe")
    monkeypatch.setattr(text, "MAX_BYTES", 150)  # room for the tables, and not for the key
    with pytest.raises(FileError, match="limit"):
        bayesat.export(FIELD, tmp_path / "a.uai", task="mpe", evidence={"A": "n"})
    assert files() == before


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("out.cnf", {"task": "mar"}, "no task"),
        ("out.cnf", {"task": "mpe"}, "no format"),
        ("out.cnf", {"task": "map"}, "needs them"),
        ("out.sdd", {"task": "count", "encoding": "log"}, "one encoding"),
        ("out.cnf", {"task": "count", "score": "bic"}, "no option"),
    ],
)
def test_misuse(tmp_path, name, options, cause):
    with pytest.raises(QueryError, match=cause):
        bayesat.export(FIELD, tmp_path / name, **options)


def test_the_commands(tmp_path, monkeypatch, capsys):
    def printed(command):
        assert cli.run(command.split()) == 0
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    assert printed("export asia --task count --format sdd -o out.sdd") == "out.sdd\nout.vtree\n"
    Path("count").write_text("c s exact arb frac 1/4\n")
    assert json.loads(printed("decode out.sdd count --json"))["value"] == pytest.approx(0.25)

    Path("data.csv").write_text("a,b\n" + "x,x\ny,y\n" * 20)
    printed("export data.csv --task learn --max-parents 1 -o out.pbtxt")
    Path("graph").write_text(readers.cpsat(Path("out.pbtxt")))
    parents = json.loads(printed("decode out.pbtxt graph --json"))["parents"]
    assert parents in ({"a": [], "b": ["a"]}, {"a": ["b"], "b": []})

    shutil.copy(VERSION_1, "out.wcnf")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"v {BEST}".encode())))
    assert json.loads(printed("decode out.wcnf - --json"))["assignment"] == {"A": "y", "B": "high"}
