"""Data from a DataFrame or a file. Cells are text, and each distinct text is a state."""

import os
import re
import shlex
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import count, islice
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from bayesat.models.arrays import Floats
from bayesat.models.cells import MISSING_MARKS, has_decimal_comma, variable_named, variables_named
from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import FormatError
from bayesat.models.labels import Labels
from bayesat.models.learning.binning import Bins, Cuts, binned, refuse_strays
from bayesat.models.learning.columns import (
    CellError,
    Column,
    label_of,
    marked,
    may_group_thousands,
    numbers_in,
)
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.reading_files import READERS, read_csv, refuse_title
from bayesat.models.model import Model

if TYPE_CHECKING:
    import pandas as pd

DataSource: TypeAlias = "Dataset | pd.DataFrame | FilePath"

_OTHERS = "*"  # in `bins`: every column that looks continuous and is not named
_MOST_NUMBERS, _MOST_TEXTS = 20, 1000  # distinct values that pass for states
_FEWEST_IDENTIFIERS = 10
_FAILURE = re.compile(r"#(DIV/0!|N/A|NAME\?|NULL!|NUM!|REF!|VALUE!|SPILL!|CALC!|ERROR!)|Err:\d{3}")
_NOTHING = re.compile(r"n[./]?a\.?|<na>|-?nan|null|nil|none|missing|\\n|[-\u2013\u2014.?]+", re.I)
_AMOUNT = re.compile(r"[-+]?[$€£¥]? ?\d[\d.,' \xa0\u202f]*\D{0,8}")
_WITH_UNIT = re.compile(r"[$€£¥] ?[\d.,]+|-?[\d.,]+(\s?[%$€£¥]|\s[^\s\d]+)")


def read_data(
    source: DataSource,
    *,
    header: bool = True,
    missing: object = None,
    bins: Bins = None,
    model: Model | None = None,
) -> Dataset:
    """The cases in a DataFrame, or in a `.csv`, `.tsv`, `.txt`, `.dat` or `.arff` file.

    Empty cells, `?` and `*` are missing, as are those that `missing` names. `bins` is a number of
    bins for every column that looks continuous, or maps columns to a number of bins, to the edges
    between bins, or to None, which keeps each value as a state. Where a `model` has a state `?`
    or `*`, that is no gap.
    """
    if isinstance(source, Dataset):
        return source
    given = missing if isinstance(missing, Iterable) and not isinstance(missing, str) else [missing]
    marks = {label_of(mark) for mark in given if mark is not None}
    if not isinstance(source, str | os.PathLike):
        import pandas as pd

        if isinstance(source, pd.DataFrame):
            if not header:
                raise QueryError("header=False is for files; a DataFrame has its own column names")
            return _of_frame(source, marks, bins, model)
    with opened(source, "a data", READERS) as (file, read):
        table = read(file, header)
        is_named = model is not None and variables_named(model, [c.name for c in table.columns])
        if read is read_csv and header and not is_named:
            refuse_title(table, marks)
        if len(table.columns) == 1:
            _check_undivided(table.columns[0])
        try:
            return _dataset(table.columns, marks, bins, model, table.dots_may_group)
        except UnknownName:
            raise
        except CellError as error:
            raise FormatError(str(error), int(table.lines[error.row])) from None
        except QueryError as error:
            raise FormatError(str(error)) from None


def _of_frame(frame: "pd.DataFrame", marks: set[str], bins: Bins, model: Model | None) -> Dataset:
    import pandas as pd

    from bayesat.models.cases import distinct_values, row_name

    columns = [
        Column.of(name, (cells.codes, cells.categories.tolist()), is_declared=True)
        if isinstance(cells := column.array, pd.Categorical)
        else Column.of(name, distinct_values(column))
        for name, column in frame.items()
    ]
    try:
        return _dataset(columns, marks, bins, model, dots_may_group=False)
    except CellError as error:
        raise QueryError(f"{row_name(frame.index, error.row)}, {error}") from None


def _check_undivided(column: Column) -> None:
    """A lone column whose cells all split alike is a table with some other separator."""
    for separator, name in ((" ", "spaces"), ("|", "|")):
        counts = {cell.count(separator) for cell in column.labels if cell}
        if len(counts) == 1 and counts != {0} and column.name.count(separator) in counts:
            raise FormatError(f"its columns seem separated by {name}; use commas or tabs")


def _dataset(
    columns: list[Column], marks: set[str], bins: Bins, model: Model | None, dots_may_group: bool
) -> Dataset:
    if not columns or not len(columns[0].codes):
        raise QueryError(f"the data has no {'rows' if columns else 'columns'}")
    names = tuple(column.name for column in columns)
    if "" in names:
        raise QueryError(f"column {names.index('') + 1} has no name; name it or remove it")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise QueryError(f"{times} columns are named {name!r}")
    named, others = _cuts(names, bins)
    commas = (label for column in columns for label in column.labels if "," in label)
    has_decimal_commas = any(map(has_decimal_comma, commas))

    def cut(column: Column, cuts: Cuts) -> Column:
        if dots_may_group and (doubtful := may_group_thousands(column.labels, has_decimal_commas)):
            fix = "remove such dots, give one cell a fourth decimal, or pass a DataFrame"
            raise column.fault(doubtful, f"the dot in {{}} may group thousands; {fix}")
        return binned(column, cuts)

    states, codes = [], np.empty((len(names), len(columns[0].codes)), np.int32)
    for place, column in enumerate(columns):
        gaps = {*_gaps(column.name, model), *marked(column.labels, marks)}
        column = column.over(label for label in column.labels if label not in gaps)
        cuts = _cuts_of(column, named, others)
        column = _with_states(column) if cuts is None else cut(column, cuts)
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


def _gaps(title: str, model: Model | None) -> set[str]:
    variable = None if model is None else variable_named(model, title)
    states = () if model is None or variable is None else model.states[variable].names
    return {"", *set(MISSING_MARKS).difference(states)}


def _cuts_of(column: Column, named: Mapping[str, Cuts | None], others: Cuts | None) -> Cuts | None:
    """None for a column whose cells are states."""
    if not column.labels and column.arity is None:
        raise QueryError(f"column {column.name!r} has no value in any row; remove it")
    if column.name in named or column.is_declared or column.arity is not None:
        return named.get(column.name)
    values = numbers_in(column.labels)
    is_continuous = _looks_continuous(column, values)
    _check_cells(column, values, is_continuous)
    if not is_continuous:
        _check_spellings(column, values)
    elif others is None:
        raise _doubt(column, "looks continuous", "cut it into bins, as with bins=3 (--bins 3)")
    return others if is_continuous else None


def _with_states(column: Column) -> Column:
    if column.is_declared:
        return column
    if column.arity is not None:
        return column.over(_declared_states(column, column.arity))
    return column.over(_in_natural_order(column))


def _looks_continuous(column: Column, values: Floats) -> bool:
    """Raises for an identifier, which no binning would make a variable."""
    numbers, distinct = np.sort(values[np.isfinite(values)]), len(column.labels)
    amounts = len(numbers) + sum(bool(_AMOUNT.fullmatch(label)) for label in column.texts(values))
    is_numeric = 2 * amounts > distinct
    cells = int(np.count_nonzero(column.codes >= 0))
    rarely_repeats = distinct >= _FEWEST_IDENTIFIERS and distinct > 0.75 * cells
    if is_numeric:
        is_identifier = rarely_repeats and len(numbers) == cells and (np.diff(numbers) == 1).all()
    else:
        is_identifier = rarely_repeats or distinct > _MOST_TEXTS
    if is_identifier:
        raise _doubt(column, "looks like an identifier", "remove it")
    return is_numeric and (rarely_repeats or amounts > _MOST_NUMBERS)


def _check_cells(column: Column, values: Floats, is_continuous: bool) -> None:
    """Refuse what is more likely a gap or a slip than a state.

    That is a spreadsheet's error anywhere, any text in a continuous column, and among a few
    numbers, `n/a` or `12 kg`. There, `3+` and `more` are states, as is `None` beside other text.
    """
    texts = column.texts(values)
    keep = f", or {_keeping(column)}"
    for failure in filter(_FAILURE.fullmatch, texts):
        fix = f"if it marks a gap, pass missing={[failure]} (--missing='{failure}')"
        raise column.fault([failure], f"{{}} is a spreadsheet's error; {fix}{keep}")
    is_slip = (_NOTHING.fullmatch(text) or _WITH_UNIT.fullmatch(text) for text in texts)
    if is_continuous or (len(values) - len(texts) > 1 and all(is_slip)):
        refuse_strays(column, values, keep)


def _check_spellings(column: Column, values: Floats) -> None:
    """`Yes` beside `yes`, or `1` beside `1.0`, is more likely a slip than two states."""
    spellings: dict[object, str] = {}
    for label, value in zip(column.labels, values.tolist(), strict=True):
        folded = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        first = spellings.setdefault(value if abs(value) < 2**53 else folded, label)
        if first != label:
            counts = dict(zip(column.labels, column.counts(), strict=True))
            rarer, other = sorted([label, first], key=counts.__getitem__)
            cause = f"{{}} is elsewhere spelt {other!r}; spell them alike, or {_keeping(column)}"
            raise column.fault([rarer], cause)


def _doubt(column: Column, finding: str, fix: str) -> QueryError:
    return QueryError(f"column {column.name!r} {finding}: {fix}, or {_keeping(column)}")


def _keeping(column: Column) -> str:
    option = f"bins={{{column.name!r}: None}} (--categorical {shlex.quote(column.name)})"
    return f"keep its {len(column.labels):,} values as states with {option}"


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
