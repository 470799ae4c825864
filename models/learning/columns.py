"""A column of text, as a file or a DataFrame gives it, before its states are settled."""

import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from bayesat.models.arrays import Floats
from bayesat.models.cases import MISSING, distinct_values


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
    def of(cls, name: object, cells: "pd.Series") -> "Column":
        is_declared = isinstance(cells.dtype, pd.CategoricalDtype)
        if is_declared:
            codes, values = cells.cat.codes.to_numpy(), list(cells.cat.categories)
        else:
            codes, values = distinct_values(cells)
        column = cls(str(name).strip(), [label_of(value) for value in values], codes, is_declared)
        return column.over(dict.fromkeys(column.labels))

    def over(self, labels: Iterable[str]) -> "Column":
        """The same cells under other labels. A cell whose label is left out becomes missing."""
        places = {label: place for place, label in enumerate(labels)}
        return self.recoded(list(places), [places.get(old, MISSING) for old in self.labels])

    def recoded(self, labels: Sequence[str], places: Sequence[int]) -> "Column":
        """Label `i` becomes `labels[places[i]]`."""
        narrowest = np.min_scalar_type(-1 - len(labels))
        codes = np.array([*places, MISSING], narrowest)[self.codes]
        return self._replace(labels=labels, codes=codes)

    def counts(self) -> list[int]:
        """How many cells hold each label."""
        counts = np.bincount(self.codes[self.codes >= 0], minlength=len(self.labels))
        return [int(count) for count in counts]

    def seen(self) -> "Column":
        """Without the labels that no cell holds."""
        return self.over(label for label, n in zip(self.labels, self.counts(), strict=True) if n)


def label_of(value: object) -> str:
    """A whole number is spelt as one: pandas turns 1 into 1.0 in a column with gaps."""
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return str(value).strip()


def numbers_in(labels: Sequence[str]) -> Floats:
    """The value of each label, or NaN. A comma is a decimal mark if it cannot group thousands."""
    if any(re.fullmatch(r"[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)", label) for label in labels):
        labels = [label.replace(",", ".") for label in labels]
    return np.fromiter(map(_number, labels), float, len(labels))


def _number(label: str) -> float:
    try:
        return np.nan if "_" in label else float(label)
    except ValueError:
        return np.nan
