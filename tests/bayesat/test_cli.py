"""The command line. Expected values are worked out by hand from the small models below."""

import itertools
import json
import math
import os
import select
import signal
import struct
import subprocess
import sys
import time
from fractions import Fraction
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesat
from bayesat import BayesianNetwork, Factor, MarkovRandomField, Node, QueryError, cli
from bayesat.cli.findings import parse_findings
from bayesat.cli.options import byte_count
from bayesat.routes import COUNTERS
from tests.medium import complete_field, log_total_and_marginals

ROOT = Path(__file__).resolve().parents[2]
NY = ["n", "y"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and named pipes")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    """An empty folder with ab.bif, where Pr(A, B) is .63 .07 .06 .24."""
    monkeypatch.chdir(tmp_path)
    nodes = [Node("A", NY, [0.7, 0.3]), Node("B", NY, [[0.9, 0.1], [0.2, 0.8]], "A")]
    bayesat.save(BayesianNetwork(nodes), "ab.bif")
    return tmp_path


@pytest.fixture
def text(capsys):
    def run(line):
        status, (out, err) = cli.run(line.split()), capsys.readouterr()
        assert (status, err) == (0, "")
        return out

    return run


@pytest.fixture
def answer(text):
    return lambda line: json.loads(text(f"{line} --json"), parse_constant=pytest.fail)


@pytest.fixture
def error(capsys):
    def run(line):
        status, (out, err) = cli.run(line.split()), capsys.readouterr()
        assert (status, out, err.count("\n")) == (1, "", 1)
        return err

    return run


def start(*arguments, stdout=subprocess.PIPE, stderr=subprocess.PIPE, **environment):
    return subprocess.Popen(
        [sys.executable, "-m", "bayesat", *arguments],
        env={**os.environ, "PYTHONPATH": str(ROOT), **environment},
        stdout=stdout,
        stderr=stderr,
    )


@pytest.mark.parametrize("solver", COUNTERS)
def test_marginals(answer, solver):
    assert answer(f"marginals ab.bif -e B=y --solver {solver}") == {
        "A": pytest.approx({"n": 7 / 31, "y": 24 / 31}),
        "B": {"n": 0, "y": 1},
    }


def test_exact_marginals_of_chosen_variables(answer, text):
    line = "marginals ab.bif -e B=y -v A --exact"
    assert answer(line) == {"A": {"n": "7/31", "y": "24/31"}}
    assert "24/31" in text(line)


@pytest.mark.parametrize("variables", ["-v B A", "-v B,A", "-v b -v a"])
def test_a_joint_table_keeps_the_order_of_its_variables(answer, variables):
    joint = answer(f"marginals ab.bif --joint --exact {variables}")
    assert joint["variables"] == ["B", "A"]
    rows = {"".join(row["states"]): row["probability"] for row in joint["rows"]}
    assert rows == {"nn": "63/100", "ny": "3/50", "yn": "7/100", "yy": "6/25"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("A=y -e B=y", "24/31"),
        ("-e B=y A=y", "24/31"),
        ("A=y --threads 1 B=n", "3/50"),
        ("-e B=y", "31/100"),
        ("A=y -e B=n,y", "3/10"),
        ("A=y -e B=n:1/3,y:1", "13/27"),
        ("", "1"),
    ],
)
def test_probability(answer, arguments, expected):
    value = Fraction(expected)
    assert answer(f"probability ab.bif {arguments} --exact")["value"] == expected
    rounded = answer(f"probability ab.bif {arguments}")
    assert [rounded["value"], rounded["log"]] == pytest.approx([value, math.log(value)])


def test_impossible_evidence_has_probability_zero_and_no_posterior(answer, error):
    clash = "asia -e tub=yes -e either=no"
    zero = answer(f"probability {clash}")
    assert (zero["value"], zero["log"]) == (0, None)
    assert "either" in error(f"marginals {clash}")
    assert "either" in error(f"mpe {clash}")


@pytest.mark.parametrize(("entry", "shown"), [(1e200, "2e+400"), (1e-200, "2e-400")])
def test_a_weight_beyond_a_double_is_shown_and_is_no_wrong_number(answer, text, entry, shown):
    bayesat.save(MarkovRandomField({"A": 2}, [Factor("A", [entry, entry])] * 2), "far.uai")
    far = answer("probability far.uai")
    assert far["value"] is None
    assert Fraction(far["text"]) == Fraction(shown)
    assert far["log"] == pytest.approx(math.log(2) + 2 * math.log(entry))
    assert f"Z(e) = {far['text']}\n" in text("probability far.uai")


def test_mpe(answer):
    best = answer("mpe ab.bif -e B=y --time-limit 600 --memory-limit 2GB")
    assert (best["assignment"], best["status"]) == ({"A": "y"}, "optimal")
    assert best["log_weight"] == pytest.approx(math.log(0.24))


def test_info_describes_a_model_that_marginals_refuses(answer, error):
    pairs = [Factor(pair, [1, 2, 3, 5]) for pair in itertools.combinations(range(60), 2)]
    bayesat.save(MarkovRandomField(dict.fromkeys(range(60), 2), pairs), "wide.uai")
    info = answer("info wide.uai --memory-limit 500MB")
    assert (info["model"]["variables"], info["model"]["table_entries"]) == (60, 4 * 1770)
    assert (info["plan"]["width"], info["plan"]["fits"]) == (59, False)
    assert "width 59" in error("marginals wide.uai --memory-limit 500MB")


@pytest.mark.parametrize("target", ["new.uai", "-o new.bif.gz"])
def test_convert(text, target):
    assert text(f"convert ab.bif {target}") == ""
    assert bayesat.load(target.split()[-1]).factors[1].table.tolist() == [[0.9, 0.1], [0.2, 0.8]]


def test_evidence_and_query_files(answer, error):
    Path("ab.evid").write_text("1 1 1")
    Path("ab.query").write_text("1 0")
    line = "marginals ab.bif --evidence-file ab.evid --query-file ab.query --exact"
    assert answer(line) == {"A": {"n": "7/31", "y": "24/31"}}
    assert answer(f"{line} -e A=n") == {"A": {"n": "1", "y": "0"}}
    assert "both by -e and in ab.evid" in error(f"{line} -e B=n")


def test_an_output_file_is_replaced_only_by_an_answer(text, error, folder):
    Path("out.txt").write_text("old")
    error("marginals ab.bif -e B=maybe -o out.txt")
    assert Path("out.txt").read_text() == "old"
    assert text("marginals ab.bif -o out.txt") == ""
    assert Path("out.txt").read_text("utf-8") == text("marginals ab.bif")
    assert sorted(path.name for path in folder.iterdir()) == ["ab.bif", "out.txt"]


@posix
def test_a_named_pipe_is_written_to_and_not_replaced(text):
    os.mkfifo("pipe")
    with os.fdopen(os.open("pipe", os.O_RDONLY | os.O_NONBLOCK)) as pipe:
        text("probability ab.bif A=y --exact -o pipe")
        assert "3/10" in pipe.read()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("marginals aisa", "aisa: no such file, and the examples are asia"),
        ("marginals absent.bif", "absent.bif: No such file"),
        ("marginals cut.bif", "cut.bif, line "),
        ("marginals asia -e xary=yes", "did you mean 'xray'"),
        ("marginals asia -e xray=yse", "did you mean 'yes'"),
        ("marginals asia -e xray=no,yse", "did you mean 'yes'"),
        ("marginals asia -e xray=yse:1,no:2", "did you mean 'yes'"),
        ("marginals asia -e xray=", "no state ''"),
        ("marginals asia -e xray", "NAME=STATE"),
        ("marginals asia -e xray=yes,smoke=no", "no state 'smoke=no'"),
        ("marginals asia -e xray=yes -e XRAY=no", "given twice"),
        ("marginals asia -e xray=yes:1", "one number for each"),
        ("marginals asia -e xray=yes:1,no", "STATE:NUMBER"),
        ("marginals asia -e xray=yes:1,yes:2", "each state once"),
        ("marginals asia -e xray=yes:-1,no:1", "not negative"),
        ("marginals asia -v lung,smok", "did you mean 'smoke'"),
        ("marginals asia --joint", "--joint needs variables"),
        ("marginals asia --threads 0", "threads"),
        ("marginals asia --time-limit nan", "time"),
        ("marginals asia -o absent/out.txt", "absent/out.txt: there is no such folder"),
        ("convert asia", "name one file"),
        ("convert asia asia.txt", ".bif"),
    ],
)
def test_bad_input_gets_one_message_that_names_the_cause(error, line, cause):
    Path("cut.bif").write_text(Path("ab.bif").read_text()[:-12])
    assert cause in error(line)


@pytest.mark.parametrize("line", ["", "marginal asia", "mpe", "info asia --memory-limit 8"])
def test_bad_usage_exits_with_2(line):
    with pytest.raises(SystemExit, match="2"):
        cli.run(line.split())


def test_sizes():
    sizes = ["8GB", "500mb", "1.5 G", "2KiB", "64B"]
    assert [byte_count(size) for size in sizes] == [8e9, 5e8, 1.5e9, 2048, 64]


AWKWARD = MarkovRandomField(
    {
        "CO2": ["<7.5", ">=7.5"],
        "x=1": ["(0, 5]", "(5, 9]", "very high"],
        "at": ["9:30", "10:30"],
        "p": ["a", "b", "a,b", "c", "q=r"],
        "p=q": ["r", "s"],
    },
    [],
)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("CO2=>=7.5", {"CO2": ">=7.5"}),
        ("co2 = <7.5, >=7.5", {"CO2": {"<7.5", ">=7.5"}}),
        ("x=1=(0, 5]", {"x=1": "(0, 5]"}),
        ("x=1=(5, 9],very high,(0, 5]", {"x=1": {"(0, 5]", "(5, 9]", "very high"}}),
        ("at=9:30", {"at": "9:30"}),
        ("at=9:30:0.25,10:30:1/3", {"at": {"9:30": "0.25", "10:30": "1/3"}}),
        ("p=a,b", {"p": "a,b"}),
        ("p=b,a", {"p": {"a", "b"}}),
        ("p=q=s", {"p=q": "s"}),
    ],
)
def test_labels_may_hold_the_separators(typed, meant):
    assert parse_findings(AWKWARD, [typed]) == meant


@pytest.mark.parametrize("typed", ["p=q=r", "p=a,b,c"])
def test_a_finding_with_two_readings_is_refused(typed):
    with pytest.raises(QueryError, match="could"):
        parse_findings(AWKWARD, [typed])


@given(st.text("aB=,: é"), st.lists(st.text("aB=,: é"), min_size=1, unique=True))
def test_every_state_can_be_typed_as_it_is(name, states):
    model = MarkovRandomField({name: states}, [])
    for state in states:
        assert parse_findings(model, [f"{name}={state}"]) == {name: state}


def test_version():
    assert start("--version").communicate()[0].startswith(b"bayesat 0.")


def test_names_print_as_utf8_in_an_ascii_locale():
    bayesat.save(BayesianNetwork([Node("天気", ["晴れ", "雨"], [0.5, 0.5])]), "sky.bif")
    arguments = "marginals", "sky.bif", "--solver=enumerate"
    out, err = start(*arguments, LC_ALL="C", PYTHONIOENCODING="ascii").communicate()
    assert "晴れ" in out.decode()
    assert err == b""


def test_an_exact_answer_may_have_thousands_of_digits():
    bayesat.save(MarkovRandomField({"A": 1}, [Factor("A", [1e300])] * 20), "long.uai")
    out, _ = start("probability", "long.uai", "--exact", "--solver=enumerate").communicate()
    assert b"1" + b"0" * 6000 in out


@posix
@pytest.mark.parametrize("option", ["--solver=enumerate", "--help"])
def test_a_closed_pipe_is_quiet(option):
    reader, writer = os.pipe()
    os.close(reader)
    process = start("marginals", "ab.bif", option, stdout=writer, PYTHONUNBUFFERED="")
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


@posix
def test_ctrl_c_is_quiet():
    os.mkfifo("slow.bif")
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # SIG_IGN is inherited
    process = start("marginals", "slow.bif")
    signal.signal(signal.SIGINT, previous)
    with Path("slow.bif").open("w"):  # opens once the command has begun to read
        process.send_signal(signal.SIGINT)
    assert (process.communicate(), process.returncode) == ((b"", b""), 130)


@posix
def test_a_long_count_shows_a_bar_only_on_a_terminal_and_stops_on_ctrl_c():
    import fcntl
    import termios

    bayesat.save(complete_field(0, 38), "long.uai")
    screen, terminal = os.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
    arguments = "probability", "long.uai", "--memory-limit=50MB", "--threads=1"
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    piped, watched = start(*arguments), start(*arguments, stderr=terminal)
    signal.signal(signal.SIGINT, previous)
    os.close(terminal)
    try:
        shown = b""
        while b"%|" not in shown:
            assert select.select([screen], [], [], 120)[0]
            shown += os.read(screen, 1000)
        time.sleep(1.5)  # by when the other would show its bar too
        for process in (piped, watched):
            process.send_signal(signal.SIGINT)
        assert (piped.communicate(timeout=20), piped.returncode) == ((b"", b""), 130)
        assert (watched.communicate(timeout=20)[0], watched.returncode) == (b"", 130)
    finally:
        piped.kill()
        watched.kill()
        os.close(screen)


def test_bounds_enclose_the_log_partition_function(answer, text):
    field = complete_field(0, 12)
    bayesat.save(field, "field.uai")
    log_total = log_total_and_marginals(field)[0]
    bounds = answer("probability field.uai --bounds")
    assert bounds["lower"] - 1e-12 <= log_total <= bounds["upper"] + 1e-12
    lower, label, upper = text("probability ab.bif -e B=y --bounds").split(" <= ")
    assert label == "ln Pr(e)"
    assert float(lower) < math.log(0.31) < float(upper) < float(lower) + 1e-6


@pytest.mark.parametrize("extra", ["A=y", "--exact"])
def test_bounds_take_no_event_and_no_fractions(extra, capsys):
    assert cli.run(["probability", "ab.bif", "--bounds", extra]) == 1
    assert "--bounds is for the evidence alone" in capsys.readouterr().err


def test_states_of_a_real_network_need_no_escaping(data, capsys):
    child = str(data / "bnlearn" / "child.bif.gz")
    assert cli.run(["marginals", child, "-e", "CO2Report=>=7.5", "-v", "CO2Report", "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == {"CO2Report": {"<7.5": 0, ">=7.5": 1}}
