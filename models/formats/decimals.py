"""Table entries to and from decimal text, losing no digit."""

import contextlib
import functools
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
_SHORT = Context(prec=18)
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
    return pow(10, entry.denominator.bit_length(), entry.denominator) == 0


def decimal_rows(table: Numbers, separator: str = " ") -> list[str]:
    """A network's table, row by row, in decimals that mean exactly what the entries mean.

    Rows stay as written, unless they hold a fraction such as 1/3.
    """
    rows = table.reshape(-1, table.shape[-1])
    if not table.dtype.hasobject:
        return shortest_decimals(rows)[2:-2].replace(",", separator).split(f"]{separator}[")
    spell, texts = functools.cache(_all_digits), []
    for row in rows.tolist():
        words = list(map(spell, map(Fraction.as_integer_ratio, row)))
        if not all(words):
            common = math.lcm(*(entry.denominator for entry in row))
            words = rescaled([int(entry * common) for entry in row])
        texts.append(separator.join(words))
    return texts


def decimal_of(entry: Fraction) -> str:
    """All digits of an entry that `is_decimal`, and otherwise those of the nearest double."""
    return _all_digits(entry.as_integer_ratio()) or repr(float(entry))


def rescaled(row: Sequence[str | int]) -> list[str]:
    """Decimals in exactly the proportions of the row, whose sum is within 1e-16 of 1."""
    values = {entry: Decimal(entry) for entry in set(row)}
    total = functools.reduce(_UNROUNDED.add, map(values.__getitem__, row))
    scale = _SHORT.divide(1, total)
    spelt = {entry: _spelt(_UNROUNDED.multiply(value, scale)) for entry, value in values.items()}
    return list(map(spelt.__getitem__, row))


def _all_digits(ratio: tuple[int, int]) -> str:
    """Nothing, if the digits never end."""
    places = ratio[1].bit_length()
    digits, rest = divmod(ratio[0] * 10**places, ratio[1])
    return "" if rest else _spelt(Decimal(digits).scaleb(-places, _UNROUNDED))


def _spelt(number: Decimal) -> str:
    text = str(number.normalize(_UNROUNDED)).lower()
    if len(text) > MAX_DIGITS:
        raise FormatError(_TOO_LONG)
    return text
