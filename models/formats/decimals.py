"""Table entries to and from decimal text, losing no digit."""

import math
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.entries import Entry, as_entry, as_fraction
from bayesat.models.formats.text import FormatError

MAX_DIGITS = 4000  # converting digits to a fraction takes quadratic time

_UNROUNDED = Context(prec=MAX_PREC)
_TOO_LONG = f"a number has more than the limit of {MAX_DIGITS} digits"


class Entries(dict[str, Entry]):
    """The entry that each token spells. Tables repeat their numbers, so each is converted once."""

    def __missing__(self, token: str) -> Entry:
        if len(token) > MAX_DIGITS:
            raise ValueError(_TOO_LONG)
        entry = self[token] = as_entry(token)
        if isinstance(entry, float) and not math.isfinite(entry):
            raise ValueError(f"the entry {token} is not a finite number")
        if token[0] == "-" and entry:
            raise ValueError(f"the entry {token} is negative")
        return entry


def is_decimal(entry: Entry) -> bool:
    """Whether finitely many digits spell the entry."""
    return isinstance(entry, float) or 10 ** entry.denominator.bit_length() % entry.denominator == 0


def decimal_of(entry: Entry) -> str:
    """All digits of an entry that `is_decimal`, and otherwise those of the nearest double."""
    if isinstance(entry, float) or not is_decimal(entry):
        return repr(float(entry) + 0.0)  # -0.0 + 0.0 has no sign
    places = entry.denominator.bit_length()
    digits = Decimal(entry.numerator * 10**places // entry.denominator)
    text = str(digits.scaleb(-places, _UNROUNDED).normalize(_UNROUNDED)).lower()
    if len(text) > MAX_DIGITS:
        raise FormatError(_TOO_LONG)
    return text


def decimal_rows(table: Numbers, normalised: bool) -> list[list[str]]:
    """A network's table, row by row, in decimals that mean exactly what the entries mean.

    Rows stay as written, unless they hold a fraction such as 1/3, or must be `normalised` and
    miss 1 by more than rounding.
    """
    rows = table.reshape(-1, table.shape[-1])
    rounding = rows.shape[1] * np.finfo(float).eps
    off = normalised & (np.abs(rows.astype(float).sum(axis=1) - 1) > rounding)
    return [
        list(map(decimal_of, _rescaled(row) if is_off or not all(map(is_decimal, row)) else row))
        for row, is_off in zip(rows.tolist(), off.tolist(), strict=True)
    ]


def _rescaled(row: list[Entry]) -> list[Fraction]:
    """Decimals in exactly the proportions of the row, whose sum is within 1e-16 of 1."""
    fractions = list(map(as_fraction, row))
    total = sum(fractions, Fraction())
    shares = [fraction / total for fraction in fractions]
    if all(map(is_decimal, shares)):
        return shares
    common = math.lcm(*(share.denominator for share in shares))
    power = 10 ** (Decimal(common).adjusted() + 17)
    almost_one = Fraction(round(Fraction(power, common)) * common, power)
    return [share * almost_one for share in shares]
