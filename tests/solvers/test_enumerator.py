from fractions import Fraction

import pytest

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor
from bayesat.models.network import BayesianNetwork, Node
from bayesat.solvers.enumerator import count, ranked, weighted_assignments

PAIR = BayesianNetwork([Node("A", 2, [0.7, 0.3]), Node("B", 2, [[1, 0], [0.2, 0.8]], "A")])


def coins(number):
    return MarkovRandomField(dict.fromkeys(range(number), 2), [])


def test_floats_are_read_as_decimals_and_zero_weights_are_left_out():
    assert dict(weighted_assignments(PAIR, {}, Budget())) == {
        (0, 0): Fraction(7, 10),
        (1, 0): Fraction(6, 100),
        (1, 1): Fraction(24, 100),
    }


def test_rows_are_normalised_in_a_network_and_not_in_a_field():
    network = BayesianNetwork([Node("A", 3, [0.33] * 3)])
    field = MarkovRandomField({"A": 3}, [Factor("A", [0.33] * 3)])
    assert count(network, {}, Budget()) == (1, [Fraction(1, 3)] * 3)
    assert count(field, {}, Budget()) == (Fraction(99, 100), [Fraction(1, 3)] * 3)


def test_a_likelihood_multiplies_the_weights():
    total, posterior = count(PAIR, {1: (0.1, Fraction(1, 3))}, Budget())
    assert total == Fraction(70 + 6 + 80, 1000)
    assert posterior == [Fraction(n, 156) for n in (70, 86, 76, 80)]


def test_impossible_evidence_has_total_zero_and_no_best():
    assert count(PAIR, {0: 0, 1: 1}, Budget()) == (0, [0, 0, 0, 0])
    assert ranked(PAIR, {0: 0, 1: 1}, [0, 1], Budget()) == []


def test_exact_ties_go_to_later_states_of_earlier_variables():
    factors = [Factor(["A", "B"], [0, 0.2, 0.6, 0]), Factor("B", [1, 3])]
    field = MarkovRandomField({"A": 2, "B": 2}, factors)  # as doubles, 0.2 * 3 > 0.6
    assert ranked(field, {}, [0, 1], Budget()) == [
        ((1, 0), Fraction(3, 5)),
        ((0, 1), Fraction(3, 5)),
    ]


@pytest.mark.parametrize("size", [23, 5000])
def test_too_many_assignments_are_refused(size):
    with pytest.raises(LimitExceeded, match="at most 4,194,304 assignments"):
        count(coins(size), {}, Budget())


def test_states_that_are_ruled_out_do_not_count_towards_the_cap():
    findings = {variable: (0.0, 1.0) if variable % 2 else 0 for variable in range(97)}
    assert count(coins(100), findings, Budget())[0] == 8


def test_the_time_limit_stops_an_enumeration_under_way():
    with pytest.raises(LimitExceeded, match="time limit"):
        count(coins(22), {}, Budget(time_limit=0.02))
