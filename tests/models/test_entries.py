import math
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.models.entries import as_entries, as_entry, as_fraction, as_fractions, log_of


@given(st.integers(0, 10**20), st.integers(-300, 280))
def test_text_loses_no_digit(digits, exponent):
    assert as_fraction(as_entry(f"{digits}e{exponent}")) == digits * Fraction(10) ** exponent


@pytest.mark.parametrize(
    ("value", "entry"),
    [
        ("0.1000000000000000000", 0.1),
        ("0.30000000000000004", 0.1 + 0.2),
        ("0.10000000000000001", Fraction(10**16 + 1, 10**17)),
        ("4e-324", Fraction(4, 10**324)),
        ("1/3", Fraction(1, 3)),
        (Fraction(1, 10), 0.1),
        (Decimal("0.1"), 0.1),
        (np.float32(0.1), 0.1),
        (2**53 + 1, Fraction(2**53 + 1)),
    ],
)
def test_an_entry_is_a_float_unless_that_loses_digits(value, entry):
    assert (as_entry(value), type(as_entry(value))) == (entry, type(entry))


@pytest.mark.parametrize(
    "value", ["1e-400", "1e999999999", 10**400, Fraction(1, 10**400)], ids=type
)
def test_numbers_outside_a_double_are_refused(value):
    with pytest.raises(ValueError, match="outside the range"):
        as_entries([Fraction(1, 3), value])


@pytest.mark.parametrize("value", ["", "1/0", "0,5", None, 1j])
def test_other_values_are_refused(value):
    with pytest.raises(ValueError, match="not a number"):
        as_entry(value)


def test_a_table_is_a_read_only_copy():
    source = np.array([0.1, 0.9])
    table = as_entries(source)
    source[0] = 5
    assert as_fractions(table).tolist() == [Fraction(1, 10), Fraction(9, 10)]
    assert not table.flags.writeable


def test_one_fraction_makes_the_whole_table_exact():
    assert as_entries([0.1, "1/3", 2]).tolist() == [Fraction(1, 10), Fraction(1, 3), 2]


def test_logs_do_not_underflow():
    assert log_of(Fraction(1, 10**4000)) == pytest.approx(-4000 * math.log(10))
    assert log_of(Fraction()) == -math.inf
