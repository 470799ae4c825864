import math

import pytest

from bayesat import SolverError
from bayesat.solvers.competition import parse_count, parse_solution


@pytest.mark.parametrize(
    "lines",
    [
        "v 101",
        "v 10\nv 1",
        "v 1 -2 3",
        "v 3 1\r\nv -2 0\r",
        "v x1 -x2 x3",
        "v 1011",
        "v 000\nv 101",
    ],
)
def test_a_model_is_bits_or_literals(lines):
    output = f"c hello\no 9\no 7\ns OPTIMUM FOUND\n{lines}\n"
    assert parse_solution(output, 3, 30) == ("optimal", 7, [1, -2, 3])


@pytest.mark.parametrize("output", ["", "c UNSATISFIABLE", "s UNKNOWN", "o 5\ns SATISFIABLE"])
def test_silence_is_unknown(output):
    assert parse_solution(output, 3, 20).status == "unknown"


def test_no_solution_must_be_said():
    assert parse_solution("s UNSATISFIABLE\n", 3, 20) == ("unsatisfiable", None, None)


def test_a_model_that_was_cut_off_yields_to_the_one_before():
    assert parse_solution("o 9\nv 011\no 7\nv 1", 3) == ("feasible", None, [-1, 2, 3])


@pytest.mark.parametrize(
    ("output", "code", "cause"),
    [
        ("s OPTIMUM FOUND", 0, "no `v` line"),
        ("s OPTIMUM FOUND\nv 10", 0, "no value to variable 3"),
        ("s OPTIMUM FOUND\nv 1 -1 2 3", 0, "both values"),
        ("s OPTIMUM FOUND\nv 1 two 3", 0, "no literal"),
        ("s OPTIMUM FOUND\nv 101", 20, "code 20"),
        ("s UNSATISFIABLE\nv 101", 0, "both a solution"),
    ],
)
def test_a_faulty_solution_is_named(output, code, cause):
    with pytest.raises(SolverError, match=cause):
        parse_solution(output, 3, code)


@pytest.mark.parametrize(
    ("output", "log10"),
    [
        ("c s exact arb int 1" + "0" * 5000, 5000),
        ("c s log10-estimate -3.1\nc s exact arb frac 1/1000", -3),
        ("c s exact arb float 1e-400", -400),
        ("c s log10-estimate -400\nc s exact double prec-sci 0", -400),
        ("s UNSATISFIABLE", -math.inf),
        ("c s log10-estimate -inf\nc s exact arb int 0", -math.inf),
    ],
    ids=range(6),
)
def test_counts_of_any_size(output, log10):
    assert parse_count(output).log == pytest.approx(log10 * math.log(10))


@pytest.mark.parametrize(
    "output",
    [
        "",
        "s SATISFIABLE\nc s exact double float 0",
        "s UNSATISFIABLE\nc s exact arb int 3",
        *(f"c s exact double float {text}" for text in ("inf", "nan", "-1", "many", "1/0")),
    ],
)
def test_no_count_is_made_up(output):
    with pytest.raises(SolverError):
        parse_count(output)


@pytest.mark.parametrize("line", ["s UNKNOWN", "c s type mc"])
def test_an_unfinished_or_unweighted_count_is_no_answer(line):
    with pytest.raises(SolverError, match=line):
        parse_count(f"{line}\nc s exact arb int 0\n")
