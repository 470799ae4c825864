"""Table entries to and from decimal text, losing no digit."""

import contextlib
import math
from collections.abc import Sequence
from decimal import MAX_PREC, Context, Decimal
from fractions import Fraction

import numpy as np
import orjson

from bayesat.models.arrays import Floats, Ints, Numbers
from bayesat.models.entries import SAFE_DIGITS, SMALLEST, Entry, as_entry, shortest_decimals
from bayesat.models.formats.text import FormatError

MAX_DIGITS = 4000  # converting digits to a fraction takes quadratic time

_PIECE = 2**17  # characters converted at once, whose by-products then fit the cache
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


class EntryError(FormatError):
    """A word is no entry. `position` counts the words of all tables, end to end."""

    def __init__(self, cause: str, word: str, position: int) -> None:
        super().__init__(cause)
        self.word, self.position = word, position


def nearest_doubles(text: str) -> tuple[Floats, Ints]:
    """Words parted by single spaces as doubles, and the positions of those that may be rounded."""
    doubles, rounded, start, count = [np.empty(0)], [np.empty(0, np.int64)], 0, 0
    while start < len(text):
        end = text.find(" ", start + _PIECE) % (len(text) + 1)  # or the end of the text
        piece = text[start:end]
        own, positions = _plain_doubles(piece.encode()) or _any_doubles(piece.split(), count)
        doubles.append(own)
        rounded.append(positions + count)
        start, count = end + 1, count + len(own)
    return np.concatenate(doubles), np.concatenate(rounded)


def tables_at(positions: Ints, table_start: Ints) -> list[int]:
    """The tables that hold some of these ascending positions."""
    before = positions.searchsorted(table_start)
    return list((before[1:] > before[:-1]).nonzero()[0].tolist())


def _plain_doubles(content: bytes) -> tuple[Floats, Ints] | None:
    """In bulk, if all words are spelt as JSON spells numbers, and are plainly entries."""
    if content.translate(None, b"0123456789.eE+- "):
        return None
    with contextlib.suppress(orjson.JSONDecodeError):
        listed = orjson.loads(b"[%b]" % content.replace(b" ", b","))
        doubles = np.fromiter(listed, float, len(listed))
        signs = np.frombuffer(b" %b " % content, np.uint8)
        gaps = (signs == ord(" ")).nonzero()[0]
        lengths = gaps[1:] - gaps[:-1] - 1
        # Only a minus or over 300 digits can make a number negative, or too small for a double.
        signed = gaps.searchsorted((signs == ord("-")).nonzero()[0]) - 1
        if doubles[signed].min(initial=1) >= SMALLEST and lengths.max() <= 300:
            return doubles, (lengths > SAFE_DIGITS).nonzero()[0]
    return None


def _any_doubles(words: list[str], first: int) -> tuple[Floats, Ints]:
    entries, doubles = Entries(), dict.fromkeys(words, 0.0)
    for word in doubles:
        try:
            doubles[word] = float(entries[word])
        except ValueError as error:
            raise EntryError(str(error), word, first + words.index(word)) from None
    rounded = {word for word, entry in entries.items() if not isinstance(entry, float)}
    positions = np.fromiter(map(rounded.__contains__, words), bool).nonzero()[0]
    return np.fromiter(map(doubles.__getitem__, words), float), positions


def is_decimal(entry: Fraction) -> bool:
    """Whether finitely many digits spell the entry."""
    return _places(entry.denominator) is not None


def decimal_rows(table: Numbers, separator: str = " ") -> list[str]:
    """A network's table, row by row, in decimals that mean exactly what the entries mean.

    Rows stay as written, unless they hold a fraction such as 1/3.
    """
    rows = table.reshape(-1, table.shape[-1])
    if table.dtype.hasobject:
        return [separator.join(_decimals_of(row) or rescaled(row)) for row in rows.tolist()]
    return shortest_decimals(rows)[2:-2].replace(",", separator).split(f"]{separator}[")


def decimal_of(entry: Fraction) -> str:
    """All digits of an entry that `is_decimal`, and otherwise those of the nearest double."""
    return (_decimals_of([entry]) or [repr(float(entry))])[0]


def rescaled(row: Sequence[Fraction | str]) -> list[str]:
    """Decimals in exactly the proportions of the row, whose sum is within 1e-16 of 1."""
    ratios = {e: (Decimal(e) if isinstance(e, str) else e).as_integer_ratio() for e in set(row)}
    common = math.lcm(*[below for _, below in ratios.values()])
    shares = {entry: above * (common // below) for entry, (above, below) in ratios.items()}
    divisor = math.gcd(*shares.values())
    total = sum(map(shares.__getitem__, row)) // divisor
    if (places := _places(total)) is None:
        places = Decimal(total).adjusted() + 17
    unit = (2 * 10**places + total) // (2 * total)
    spelt = {entry: _spelt(share // divisor * unit, places) for entry, share in shares.items()}
    return list(map(spelt.__getitem__, row))


def _decimals_of(row: Sequence[Fraction]) -> list[str] | None:
    words = []
    for above, below in map(Fraction.as_integer_ratio, row):
        if (places := _places(below)) is None:
            return None
        words.append(_spelt(above * 10**places // below, places))
    return words


def _places(denominator: int) -> int | None:
    """Enough decimal places for a fraction in lowest terms, if any number is."""
    places = denominator.bit_length()
    return None if pow(10, places, denominator) else places


def _spelt(digits: int, places: int) -> str:
    if not digits:
        return "0"
    text = str(Decimal(digits).scaleb(-places, _UNROUNDED).normalize(_UNROUNDED)).lower()
    if len(text) > MAX_DIGITS:
        raise FormatError(_TOO_LONG)
    return text
