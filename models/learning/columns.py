"""A column of text, as a file or a DataFrame gives it, before its states are settled."""

import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesat.models.arrays import Floats, Ints
from bayesat.models.cells import MISSING, Cells, has_decimal_comma
from bayesat.models.errors import QueryError

# Digits in groups of three, where the other mark, a second group or a blank leaves no doubt.
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([,.' ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_TWO_WAYS = re.compile(r"[-+]?[1-9]\d{0,2}([,.])\d{3}")
_PADDED = re.compile(r"\s*[-+]?0\d")
_DOT_AND_THREE = re.compile(r"[-+]?[1-9]\d{0,2}\.\d{3}")


class Column(NamedTuple):
    name: str
    labels: Sequence[str]
    """Distinct, and without spaces around them."""
    codes: NDArray[np.integer[Any]]
    """Each row's place among the labels, or `MISSING`."""
    is_declared: bool = False
    """Whether the labels are the states, in order, or just what was seen."""
    arity: int | None = None
    """The number of states, where only that is declared."""

    @classmethod
    def of(cls, name: object, cells: Cells, is_declared: bool = False) -> "Column":
        labels = [label_of(value) for value in cells[1]]
        return cls(str(name).strip(), labels, cells[0], is_declared).over(dict.fromkeys(labels))

    def over(self, labels: Iterable[str]) -> "Column":
        """The same cells under other labels. A cell whose label is left out becomes missing."""
        places = {label: place for place, label in enumerate(labels)}
        return self.recoded(list(places), [places.get(old, MISSING) for old in self.labels])

    def renamed(self, name_of: Callable[[str], str]) -> "Column":
        """Labels that get one name become one."""
        labels = [name_of(label) for label in self.labels]
        return self._replace(labels=labels).over(dict.fromkeys(labels))

    def recoded(self, labels: Sequence[str], places: Sequence[int]) -> "Column":
        """Label `i` becomes `labels[places[i]]`."""
        if list(places) == list(range(len(labels))):
            return self._replace(labels=labels)
        narrowest = np.min_scalar_type(-1 - len(labels))
        codes = np.array([*places, MISSING], narrowest).take(self.codes)
        return self._replace(labels=labels, codes=codes)

    def counts(self) -> list[int]:
        """How many cells hold each label."""
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))
        return [int(count) for count in counts]

    def texts(self, values: Floats) -> list[str]:
        """The labels that are no numbers, given the `values` of all."""
        return list(compress(self.labels, np.isnan(values)))

    def first_row(self, label: str) -> int:
        return int(np.argmax(self.codes == self.labels.index(label)))

    def fault(self, labels: Iterable[str], cause: str) -> "CellError":
        """About the first cell with one of these labels, which stands for `{}` in `cause`."""
        wanted = set(labels)
        row = int(np.argmax(np.array([*(x in wanted for x in self.labels), False])[self.codes]))
        cause = cause.replace("{}", repr(self.labels[self.codes[row]]), 1)
        return CellError(f"column {self.name!r}: {cause}", row)


class Table(NamedTuple):
    columns: list[Column]
    lines: Ints
    """Of each row, in its file."""
    dots_may_group: bool = False
    """Whether it may come from where a comma is the decimal mark."""


class CellError(QueryError):
    """The reader of the table knows what to call the row, which counts from 0."""

    def __init__(self, cause: str, row: int) -> None:
        super().__init__(cause)
        self.row = row


def label_of(value: object) -> str:
    """A whole number is spelt as one: pandas turns 1 into 1.0 in a column with gaps."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def marked(labels: Sequence[str], marks: Collection[str]) -> list[str]:
    """The labels that are among the marks, where `-9.0` and `-9,0` are `-9`, but `09` is not 9."""
    found = np.array([label.strip() in marks for label in labels], bool)
    numbers = numbers_in([mark for mark in marks if not _PADDED.match(mark)])
    if not np.isnan(numbers).all():
        is_padded = np.array([bool(_PADDED.match(label)) for label in labels], bool)
        found |= np.isin(numbers_in(labels), numbers) & ~is_padded
    return list(compress(labels, found))


def may_group_thousands(labels: Sequence[str], has_decimal_commas: bool) -> list[str]:
    """Labels such as `1.200`, if no other dot is decimal, beside `950` or in a table with `0,5`."""
    dotted = [label for label in labels if "." in label or "," in label]
    is_doubtful = has_decimal_commas or any(re.fullmatch(r"-?\d{3}", label) for label in labels)
    return dotted if is_doubtful and all(map(_DOT_AND_THREE.fullmatch, dotted)) else []


def numbers_in(labels: Sequence[str]) -> Floats:
    """The value of each label, or NaN.

    Commas are decimal marks if one of them cannot group thousands. `1,234` is no number unless
    they are, and `1.234` is none if they are.
    """
    texts = [unicodedata.normalize("NFKC", label).replace("\u2212", "-") for label in labels]
    mark = "," if any("," in text and has_decimal_comma(text) for text in texts) else "."
    return np.fromiter((_number(text, mark) for text in texts), float, len(texts))


def _number(text: str, mark: str) -> float:
    if doubtful := _TWO_WAYS.fullmatch(text):
        return float(text.replace(",", ".")) if doubtful[1] == mark else np.nan
    if grouped := _GROUPED.fullmatch(text):
        text, mark = text.replace(grouped[1], ""), ","
    try:
        return np.nan if "_" in text else float(text.replace(mark, "."))
    except ValueError:
        return np.nan
