import math
from fractions import Fraction
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesat
from bayesat import Is
from bayesat.encoders.budget import Budget
from bayesat.models.constraints import constrained, split, sums
from bayesat.routes.circuits import CircuitCounter
from bayesat.solvers import enumerator
from tests.constraints import coins, constraints_for, holds
from tests.strategies import models

BUDGET = Budget(1, 2**30, math.inf, None)


@pytest.mark.parametrize("max_sums", [sums.MAX_SUMS, 0], ids=["chain", "adder"])
@given(data=st.data())
def test_flags_say_whether_constraints_hold_and_weights_stay(max_sums, data):
    model = data.draw(models(max_variables=5))
    cases = data.draw(st.lists(constraints_for(model), min_size=1, max_size=2))
    with mock.patch.object(sums, "MAX_SUMS", max_sums):
        extended, flags = constrained(model, [case.constraint for case in cases])
    assert extended.variables == model.variables
    expected = [
        (states, weight, [case.holds(states) for case in cases])
        for states, weight in enumerator.weighted_assignments(model, {}, BUDGET)
    ]
    assert expected == [
        (states[: len(model.states)], weight, [states[flag] for flag in flags])
        for states, weight in enumerator.weighted_assignments(extended, {}, BUDGET)
    ]


@given(st.data())
def test_observing_a_flag_counts_where_the_constraint_holds(data):
    model = data.draw(models(max_variables=5))
    case = data.draw(constraints_for(model))
    extended, (flag,) = constrained(model, [case.constraint])
    assignments = enumerator.weighted_assignments(model, {}, BUDGET)
    expected = sum(weight for states, weight in assignments if case.holds(states))
    assert enumerator.count(extended, {flag: 1}, BUDGET)[0] == expected
    assert CircuitCounter(extended, "auto").count_exactly({flag: 1}, (), BUDGET)[0] == expected
    entries = [entry for table in extended.exact_tables() for entry in table.flat]
    assert [extended.exact_entry(at) for at in range(len(entries))] == entries


def test_only_what_an_observed_constraint_mentions_stops_being_barren():
    extended, flags = constrained(coins(4), [Is("c0", 1) | Is("c1", 1), ~Is("c2", 1)])
    assert extended.barren(flags[:1])[:4].tolist() == [False, False, True, True]


@pytest.mark.parametrize(("count", "bound"), [(10_000, 2), (3_000, 1_500)])
def test_long_sums_take_small_tables(count, bound):
    constraint = sum(Is(f"c{i}", 1) for i in range(count)) <= bound
    assert str(constraint).endswith(f"[c{count - 1}=1] <= {bound}")
    extended, (flag,) = constrained(coins(count), [constraint])
    assert len(extended.graph.weights) < 200 * count
    for heads in (bound, bound + 1):
        states = np.random.default_rng(heads).permutation(count) < heads
        assert holds(extended, flag, states.astype(int)) == (heads <= bound)


def test_deep_and_shared_expressions():
    deep, doubled = Is("c0", 1), Is("c0", 1) + Is("c1", 1)
    for _ in range(2_000):
        deep = ~(deep & Is("c1", 1))
    for _ in range(100):
        doubled += doubled
    assert str(deep).count("not") == 2_000
    extended, flags = constrained(coins(2), [deep, doubled == 2**100])
    for a, b in np.ndindex(2, 2):
        assert [holds(extended, flag, [a, b]) for flag in flags] == [a or not b, a != b]


def test_coefficients_are_exact():
    total = 0.1 * Is("c0", 1) + np.float64(0.2) * Is("c1", 1)
    extended, flags = constrained(coins(2), [total == 0.3, total / 3 > Fraction(1, 10)])
    assert [holds(extended, flag, [1, 1]) for flag in flags] == [True, False]


def test_split_keeps_one_finding_for_each_variable_and_prefers_likelihoods():
    either, again = Is("B", 0) | Is("C", 0), Is("A", "y")
    evidence, rest = split(again & either & {"A": {"y": 0.5, "n": 2}, "D": {1, 2}})
    assert evidence == {"A": {"y": 0.5, "n": 2}, "D": {1, 2}}
    assert list(map(id, rest)) == [id(again), id(either)]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda a, b: a and b, "no truth value"),
        (lambda a, b: 1 <= a + b <= 2, "no truth value"),
        (lambda a, b: a + b <= 1 & a, "needs brackets"),
        (lambda a, b: a + b, "not a constraint"),
        (lambda a, b: a * b <= 1, "linear"),
        (lambda a, b: a <= math.nan, "finite numbers"),
        (lambda a, b: a | {"c1": {0: 0.5, 1: 1}}, "likelihood"),
        (lambda a, b: a | Is("c11", 1), "did you mean 'c1'"),
        (lambda a, b: 0 * Is("c1", "heads") <= 1, "no state 'heads'"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(bayesat.QueryError, match=message):
        constrained(coins(2), [mistake(Is("c0", 1), Is("c1", 1))])
