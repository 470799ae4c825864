import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesat
from bayesat import Is, parse_constraint
from bayesat.models.constraints import constrained
from tests.constraints import coins, constraints_for, holds

MODEL = bayesat.MarkovRandomField({"A": ["n", "y"], "2": 2, "not": ["low", "mid", "or"]}, [])
ASSIGNMENTS = [(a, b, c) for a in range(2) for b in range(2) for c in range(3)]
NETWORK = bayesat.BayesianNetwork(
    bayesat.Node(name, states, [1 / len(states)] * len(states))
    for name, states in MODEL.variables.items()
)


def truth_table(text):
    extended, (flag,) = constrained(NETWORK, [parse_constraint(text, NETWORK)])
    return [holds(extended, flag, states) for states in ASSIGNMENTS]


@given(constraints_for(NETWORK))
def test_what_is_printed_reads_back(case):
    assert truth_table(str(case.constraint)) == [case.holds(x) for x in ASSIGNMENTS]


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("A=y and not (2=0 or not=low,mid)", lambda a, b, c: a and b and c == 2),
        ("A=y or 2=1 and not not=or", lambda a, b, c: a or (b and c != 2)),
        (" a = Y\nAND ~2=1|not != low , mid", lambda a, b, c: (a and not b) or c == 2),
        ("A=y implies 2=1 implies not='low'", lambda a, b, c: not (a and b) or c == 0),
        ("2*[A=y]+3*[2=1]<=4", lambda a, b, c: not (a and b)),
        ("1 != [A=y] + [2=1]", lambda a, b, c: a == b),
        ("1 = [A=y] + [2=1]", lambda a, b, c: a != b),
        ("-.1*[A=y] + 3e-1 == 1/5*[2=1]", lambda a, b, c: a and b),
        ("not [[A=y] > [2=1]] >= 1", lambda a, b, c: a <= b),
    ],
)
def test_meanings(text, meaning):
    assert truth_table(text) == [bool(meaning(*states)) for states in ASSIGNMENTS]


@given(st.text(), st.text())
def test_any_name_can_be_quoted(name, state):
    model = bayesat.MarkovRandomField({name: [state]}, [])
    read = parse_constraint(str(Is(name, state)), model)
    assert (read.variable, read.state) == (name, state)


@pytest.mark.parametrize(
    ("before", "after", "cause"),
    [
        ("", "", "expected a finding"),
        ("A=y and ", "", "expected a finding"),
        ("A=y and ", "B", "expected a finding"),
        ("A=y ", "2=1", "expected 'and'"),
        ("(A=y", "", "matching bracket"),
        ("[A=y", "", "matching bracket"),
        ("A=", ">=7", "in quotes"),
        ("[A=y] + [2=1]", "", "expected a comparison"),
        ("2*", "A=y <= 1", "expected an indicator"),
        ("0 <= [A=y] ", "<= 1", "expected 'and'"),
        ("[A=y] <= ", "1/0", "not a number"),
        ("[A=y] <= ", "1e999999999", "outside the range"),
        ("A=y or not=low,", "midd", "did you mean 'mid'"),
    ],
)
def test_errors_point_at_the_place(before, after, cause):
    with pytest.raises(bayesat.QueryError, match=cause) as caught:
        parse_constraint(before + after, MODEL)
    assert str(caught.value).splitlines()[1:] == [f"  {before}{after}", f"  {' ' * len(before)}^"]


def test_long_and_deep_text():
    text = "not (" * 2_001 + " + ".join(["[c0=1]"] * 2_000) + " >= 2000" + ")" * 2_001
    extended, (flag,) = constrained(coins(1), [parse_constraint(text, coins(1))])
    assert [holds(extended, flag, [state]) for state in (0, 1)] == [True, False]


def test_an_empty_clause_prints_as_false():
    empty_clause = bayesat.reductions.Formula.from_clauses([[]]).constraint
    assert not any(truth_table(repr(empty_clause)))
