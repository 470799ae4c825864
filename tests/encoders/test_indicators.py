import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pysat.solvers import Glucose3

from bayesat.encoders.indicators import Indicators

cardinalities = st.lists(st.integers(1, 4), min_size=1, max_size=4)


def decoded_models(indicators, clauses):
    with Glucose3([*indicators.exactly_one(), *clauses]) as solver:
        solver.add_clause([indicators.boolean_count, -indicators.boolean_count])
        return sorted(tuple(indicators.decode(model)) for model in solver.enum_models())


@given(cardinalities)
def test_models_and_assignments_correspond_one_to_one(sizes):
    indicators = Indicators.of(np.array(sizes))
    assert decoded_models(indicators, []) == list(itertools.product(*map(range, sizes)))


@given(cardinalities, st.data())
def test_a_forbidding_clause_rules_out_its_entry_alone(sizes, data):
    scope = data.draw(st.lists(st.sampled_from(range(len(sizes))), unique=True))
    entries = list(itertools.product(*(range(sizes[variable]) for variable in scope)))
    position = data.draw(st.sampled_from(range(len(entries))))
    indicators = Indicators.of(np.array(sizes))
    clauses = indicators.forbidding(np.array(scope, int), np.array([position])).tolist()
    assert decoded_models(indicators, clauses) == [
        states
        for states in itertools.product(*map(range, sizes))
        if tuple(states[variable] for variable in scope) != entries[position]
    ]


def test_two_states_take_one_boolean_and_no_clause():
    indicators = Indicators.of(np.array([2, 2]))
    assert indicators.literals.tolist() == [-1, 1, -2, 2]
    assert list(indicators.exactly_one()) == []


def test_decoding_takes_missing_booleans_as_false_and_ignores_auxiliaries():
    assert Indicators.of(np.array([2, 3, 2])).decode([-2, 3, 9]).tolist() == [0, 1, 0]
