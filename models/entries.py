"""Table entries. A float stands for the shortest decimal that prints it; the rest are fractions."""

import math
import numbers
import sys
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np
import orjson

from bayesat.models.arrays import Floats, Numbers

Entry = float | Fraction

SMALLEST = sys.float_info.min
"""The least positive entry: below it, a double loses digits."""
SAFE_DIGITS = sys.float_info.dig
"""A normal double keeps any decimal of this length."""


def as_entry(value: object) -> Entry:
    """A number, or its text ("0.3", "1/3"), as a float if that loses nothing. Raises ValueError."""
    if isinstance(value, float):
        return float(value)
    if isinstance(value, str) and (plain := _as_plain_float(value)) is not None:
        return plain
    try:
        exact = _exactly(value)
        nearest = float(exact)
    except OverflowError:
        raise ValueError(f"{_shortened(value)} is outside the range of a double") from None
    except (ArithmeticError, ValueError):
        raise ValueError(f"{_shortened(value)!r} is not a number") from None
    if isinstance(exact, Decimal) and not exact.is_finite():
        return nearest
    if math.isinf(nearest) or (nearest == 0 and exact != 0):
        raise ValueError(f"{_shortened(value)} is outside the range of a double")
    return nearest if Decimal(repr(nearest)) == exact else Fraction(*exact.as_integer_ratio())


def as_entries(values: object) -> Numbers:
    """A read-only copy of nested numbers: floats if that loses nothing, and otherwise fractions.

    Raises ValueError. Entries that are not finite stay floats, for the model to name their row.
    """
    try:
        table = np.array(values, order="C")
    except ValueError:
        raise ValueError("its rows differ in length") from None
    if table.dtype.kind in "biu" and not _has_huge(table):
        table = table.astype(float)
    elif not isinstance(values, np.ndarray) and (table.dtype != float or _has_huge(table)):
        table = _converted(np.array(values, object))
    elif table.dtype != float:
        table = _converted(table)
    table.setflags(write=False)
    return table


def entries_in(text: str, nearest: Floats) -> Numbers:
    """What `as_entries` makes of a text's numbers, given the doubles nearest to them."""
    words = text.split()
    pairs = zip(words, shortest_decimals(nearest)[1:-1].split(","), strict=True)
    unusual = {word for word, shortest in pairs if word != shortest}
    if all(isinstance(as_entry(word), float) for word in unusual):
        return nearest
    fractions = {word: as_fraction(as_entry(word)) for word in set(words)}
    table = np.fromiter(map(fractions.__getitem__, words), object)
    table.setflags(write=False)
    return table


def shortest_decimals(table: Floats) -> str:
    """The decimals that finite floats stand for, as nested JSON lists without spaces."""
    unsigned = np.add(table, 0.0, order="C")  # -0.0 + 0.0 has no sign
    return orjson.dumps(unsigned, option=orjson.OPT_SERIALIZE_NUMPY).decode()


def as_fraction(entry: Entry) -> Fraction:
    """The number that a finite entry stands for."""
    return entry if isinstance(entry, Fraction) else Fraction(Decimal(repr(float(entry))))


def as_fractions(table: Numbers) -> Numbers:
    """The numbers that finite entries stand for, in an array of the same shape."""
    if table.dtype == object:
        return np.array([as_fraction(entry) for entry in table.flat], object).reshape(table.shape)
    distinct, where = np.unique(table.ravel(), return_inverse=True)
    fractions = np.array([as_fraction(entry) for entry in distinct.tolist()], object)
    return fractions[where].reshape(table.shape)


def over_one_denominator(entries: Sequence[Fraction | int] | Numbers) -> tuple[Numbers, int]:
    """The numerators, and their least common denominator."""
    common = math.lcm(*(entry.denominator for entry in entries))
    return np.array([e.numerator * (common // e.denominator) for e in entries], object), common


def log_of(number: Fraction) -> float:
    """The natural log of a fraction of any size; -inf for zero."""
    if number == 0:
        return -math.inf
    shift = _exponent(number)
    if abs(shift) < 1000:
        return math.log(number)
    return math.log(number / Fraction(2) ** shift) + shift * math.log(2)


def _has_huge(table: Numbers) -> bool:
    """Whether some entry is past the whole numbers that a double keeps."""
    return table.size > 0 and table.item(table.argmax()) >= 2**53


def _converted(given: Numbers) -> Numbers:
    entries: list[Entry] = []
    exact = False
    for value in given.flat:
        # Once one entry needs a fraction all become fractions, so only their range is in question.
        if not (exact and type(value) is Fraction and abs(_exponent(value)) < 1000):
            value = as_entry(value)
            exact = exact or not isinstance(value, float)
        entries.append(value)
    if exact and all(math.isfinite(entry) for entry in entries if isinstance(entry, float)):
        return np.fromiter(map(as_fraction, entries), object).reshape(given.shape)
    return np.array(entries, float).reshape(given.shape)


def _exponent(number: Fraction) -> int:
    """The base-2 logarithm, to within 1."""
    return number.numerator.bit_length() - number.denominator.bit_length()


def _as_plain_float(text: str) -> float | None:
    """The float, where it plainly loses nothing."""
    try:
        nearest = float(text)
    except ValueError:
        return None
    is_short = len(text) <= SAFE_DIGITS and 1e-307 < nearest < 1e308
    return nearest if is_short or repr(nearest) == text else None


def _exactly(value: object) -> Decimal | Fraction:
    if not isinstance(value, str):
        if isinstance(value, Fraction):
            return value
        if isinstance(value, numbers.Integral | np.bool_):
            return Fraction(int(value))
    text = str(value)
    return Fraction(text) if "/" in text else Decimal(text)


def _shortened(value: object) -> str:
    if isinstance(value, int | Fraction):
        return f"{Decimal(value.numerator) / value.denominator:.3g}"
    text = str(value)
    return text if len(text) <= 40 else f"{text[:40]}..."
