"""Data from a DataFrame or a file. Cells are text, and each distinct text is a state."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import count, islice
from typing import TypeAlias

import numpy as np
import pandas as pd

from bayesat.models.cases import MISSING_MARKS
from bayesat.models.errors import FileError, QueryError, UnknownName
from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import FormatError, read_text
from bayesat.models.labels import Labels
from bayesat.models.learning.binning import Bins, Cuts, binned
from bayesat.models.learning.columns import Column, label_of, numbers_in
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.reading_files import READERS

DataSource: TypeAlias = Dataset | pd.DataFrame | FilePath

_OTHERS = "*"  # in `bins`: every column that looks continuous and is not named
_MOST_NUMBERS, _MOST_TEXTS = 20, 1000  # distinct values that pass for states
_FEWEST_IDENTIFIERS = 10


def read_data(
    source: DataSource, *, header: bool = True, missing: object = None, bins: Bins = None
) -> Dataset:
    """The cases in a DataFrame, or in a `.csv`, `.tsv`, `.txt`, `.dat` or `.arff` file.

    Empty cells, `?` and `*` are missing, as are those that `missing` names. `bins` is a number of
    bins for every column that looks continuous, or maps columns to a number of bins, to the edges
    between bins, or to None, which keeps each value as a state.
    """
    if isinstance(source, Dataset):
        return source
    if isinstance(source, pd.DataFrame):
        if not header:
            raise QueryError("header=False is for files; a DataFrame has its own column names")
        columns = [Column.of(name, cells) for name, cells in source.items()]
        return _dataset(columns, missing, bins)
    with opened(source, "a data", READERS) as (file, read):
        columns = read(read_text(file), header)
        if len(columns) == 1:
            _check_undivided(columns[0])
    try:
        return _dataset(columns, missing, bins)
    except UnknownName:
        raise
    except QueryError as error:
        raise FileError(str(error), str(source)) from None


def _check_undivided(column: Column) -> None:
    """A lone column whose cells all split alike is a table with some other separator."""
    for separator, name in ((" ", "spaces"), ("|", "|")):
        counts = {cell.count(separator) for cell in column.labels}
        if len(counts) == 1 and counts != {0} and column.name.count(separator) in counts:
            raise FormatError(f"its columns seem separated by {name}; use commas or tabs")


def _dataset(columns: list[Column], missing: object, bins: Bins) -> Dataset:
    if not columns or not len(columns[0].codes):
        raise QueryError(f"the data has no {'rows' if columns else 'columns'}")
    names = tuple(column.name for column in columns)
    if "" in names:
        raise QueryError(f"column {names.index('') + 1} has no name; name it or remove it")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise QueryError(f"{times} columns are named {name!r}")
    given = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    marks = {*MISSING_MARKS, *(label_of(mark) for mark in given if mark is not None)}
    named, others = _cuts(names, bins)

    states, codes = [], np.empty((len(names), len(columns[0].codes)), np.int32)
    for place, column in enumerate(columns):
        column = column.over(label for label in column.labels if label not in marks)
        column = _settled(column, named, others)
        states.append(tuple(column.labels))
        codes[place] = column.codes
    return Dataset(names, tuple(states), codes)


def _cuts(names: tuple[str, ...], bins: Bins) -> tuple[dict[str, Cuts | None], Cuts | None]:
    """Those of named columns, and those of the other columns that look continuous."""
    if not isinstance(bins, Mapping):
        return {}, bins
    labels = Labels(names)
    named = {names[labels.position(key)]: cuts for key, cuts in bins.items() if key != _OTHERS}
    if _OTHERS in bins and bins[_OTHERS] is None:
        named = {**dict.fromkeys(names), **named}
    return named, bins.get(_OTHERS)


def _settled(column: Column, named: Mapping[str, Cuts | None], others: Cuts | None) -> Column:
    """The column with its states as its labels."""
    if not column.labels and column.arity is None:
        raise QueryError(f"column {column.name!r} has no value in any row; remove it")
    if (cuts := named.get(column.name)) is not None:
        return binned(column, cuts)
    if column.is_declared:
        return column
    if column.arity is not None:
        return column.over(_declared_states(column, column.arity))
    if column.name not in named:
        if _looks_continuous(column):
            if others is not None:
                return binned(column, others)
            raise _doubt(column, "looks continuous", "cut it into bins, as with bins=3 (--bins 3)")
        _check_spellings(column)
    return column.over(_in_natural_order(column))


def _looks_continuous(column: Column) -> bool:
    """Raises for an identifier, which no binning would make a variable."""
    values, distinct = numbers_in(column.labels), len(column.labels)
    numbers = np.sort(values[np.isfinite(values)])
    is_numeric = 2 * len(numbers) > distinct
    cells = sum(column.counts())
    rarely_repeats = distinct >= _FEWEST_IDENTIFIERS and distinct > 0.75 * cells
    if is_numeric:
        is_identifier = rarely_repeats and distinct == cells and (np.diff(numbers) == 1).all()
    else:
        is_identifier = rarely_repeats or distinct > _MOST_TEXTS
    if is_identifier:
        raise _doubt(column, "looks like an identifier", "remove it")
    return is_numeric and (rarely_repeats or len(numbers) > _MOST_NUMBERS)


def _check_spellings(column: Column) -> None:
    """`Yes` beside `yes`, or `1` beside `1.0`, is more likely a slip than two states."""
    spellings: dict[object, str] = {}
    for label, value in zip(column.labels, numbers_in(column.labels).tolist(), strict=True):
        folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        first = spellings.setdefault(value if abs(value) < 2**53 else folded, label)
        if first != label:
            raise _doubt(column, f"holds both {first!r} and {label!r}", "spell them alike")


def _doubt(column: Column, finding: str, fix: str) -> QueryError:
    return QueryError(
        f"column {column.name!r} {finding}: {fix}, or keep its {len(column.labels):,} values as "
        f"states with bins={{{column.name!r}: None}} (--categorical)"
    )


def _in_natural_order(column: Column) -> list[str]:
    """Numbers by value, and then text, in which `a2` comes before `a10`."""

    def key(entry: tuple[str, float]) -> tuple[float, str, str]:
        label, value = entry
        padded = re.sub(r"\d+", lambda digits: digits[0].zfill(20), label.casefold())
        return np.inf if np.isnan(value) else value, padded, label

    entries = zip(column.labels, numbers_in(column.labels).tolist(), strict=True)
    return [label for label, _ in sorted(entries, key=key)]


def _declared_states(column: Column, arity: int) -> list[str]:
    """Numbers from 0 or from 1 if the cells are such, or else the cells and made-up names."""
    seen = set(column.labels)
    if len(seen) > arity:
        raise QueryError(f"column {column.name!r} has the arity {arity}, but {len(seen)} values")
    for first in (0, 1):
        numbers = [str(first + state) for state in range(arity)]
        if seen.issubset(numbers):
            return numbers
    unseen = (name for n in count(1) if (name := f"unseen{n}") not in seen)
    return [*_in_natural_order(column), *islice(unseen, arity - len(seen))]
