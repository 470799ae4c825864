"""Columns from the text of CSV, TSV, GOBNILP and ARFF files.

pandas parses the cells. It pads a short row without a word and counts rows rather than lines,
so where a row may be ragged, the csv module goes over the text to find its line.
"""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from bayesat.models.arrays import Flags
from bayesat.models.cases import MISSING_MARKS
from bayesat.models.formats.text import FormatError, last_line, line_at
from bayesat.models.learning.columns import Column, numbers_in

HEAD_LENGTH = 2**17  # characters that tell a file's delimiter
_HEAD_ROWS = 50
_MAX_ARITY = 100_000
_NO_ROWS = "it holds no rows of data"
_NO_HEADER = "if the file has no header, pass header=False (--no-header)"
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""


def csv_layout(text: str, header: bool) -> tuple[dict[str, Any], int]:
    """The dialect, and the line on which the table starts."""
    dialect = {"delimiter": max(",;\t", key=lambda mark: _regularity(text, mark))}
    head = list(islice(_rows(text, dialect), _HEAD_ROWS))
    if not head:
        raise FormatError(_NO_ROWS)
    # A title fills one cell. With no header, such a row is data unless it also lacks delimiters.
    table = (line for line, cells in head if sum(map(bool, cells) if header else [len(cells)]) > 1)
    return dialect, next(table, head[0][0])


def read_csv(text: str, header: bool) -> list[Column]:
    dialect, line = csv_layout(text, header)
    columns = [column for column in _columns(text, line, dialect) if any(column.labels)]
    _refuse_totals(columns[0], text)
    return _named(columns, line) if header else _numbered(columns)


def read_dat(text: str, header: bool) -> list[Column]:
    """A line of names, a line of arities, and rows, all separated by blanks."""
    text = re.sub(r"(?<! ) +$", "", _without_comments(text, "#").replace("\t", " "), flags=re.M)
    dialect = {"delimiter": " "}
    head = list(islice(_rows(text, dialect), 3))
    if len(head) < (3 if header else 1):
        raise FormatError(_NO_ROWS)
    if not header:
        return _numbered(_columns(text, head[0][0], dialect))
    (_, names), (line, arities), (start, _) = head
    if len(arities) != len(names) or not all(map(_is_arity, arities)):
        cause = f"expected {len(names)} arities from 1 to {_MAX_ARITY:,}, one for each name"
        raise FormatError(f"{cause}; {_NO_HEADER}", line)
    columns = _columns(text, start, dialect, len(names))
    return [
        column._replace(name=name, arity=int(arity))
        for column, name, arity in zip(columns, names, arities, strict=True)
    ]


def read_arff(text: str, header: bool) -> list[Column]:
    """The attributes name the columns, whatever `header` says."""
    text = _without_comments(text, "%")
    data = re.search(r"^[ \t]*@data\b.*\n?", text, re.I | re.M)
    pattern = rf"^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)\s*(?:{{((?:{_QUOTED}|[^}}'\"])*)}})?"
    attributes = re.findall(pattern, text[: data.start()], re.I | re.M) if data else []
    if not data or not attributes:
        raise FormatError("an ARFF file has @attribute lines, and then @data")
    if sparse := re.compile(r"^ *{", re.M).search(text, data.end()):
        raise FormatError("sparse rows are not supported", line_at(text, sparse.start()))
    quote = "'" if text.find("'", data.end()) >= 0 else '"'
    dialect = {"delimiter": ",", "quotechar": quote, "escapechar": "\\"}
    start = line_at(text, data.end())
    columns: list[Column] = []
    for column, (name, listed) in zip(
        _columns(text, start, dialect, len(attributes)), attributes, strict=True
    ):
        column = column._replace(name=_unquoted(name), labels=list(map(_unquoted, column.labels)))
        states = [_unquoted(s) for s in re.findall(rf"{_QUOTED}|[^,\s][^,]*", listed)]
        known = dict.fromkeys([*(states or column.labels), *MISSING_MARKS])
        for stray in (label for label in column.labels if label not in known):
            cause = f"{stray!r} is not among the declared values of {column.name!r}"
            at = len(columns)
            lines = (n for n, row in _rows(text, dialect, start) if _unquoted(row[at]) == stray)
            raise FormatError(cause, next(lines, None))
        columns.append(column.over(known)._replace(is_declared=bool(states)))
    return columns


READERS: dict[str, Callable[[str, bool], list[Column]]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".txt": read_csv,
    ".dat": read_dat,
    ".arff": read_arff,
}


def _rows(text: str, dialect: dict[str, Any], start: int = 1) -> Iterator[tuple[int, list[str]]]:
    """From line `start` on, the first line and the cells of each row that is not empty."""
    lines = (match[0] for match in re.finditer(r".*\n|.+", text))
    reader = csv.reader(islice(lines, start - 1, None), skipinitialspace=True, **dialect)
    line = start
    try:
        for row in reader:
            if "".join(row).strip():
                yield line, [cell.strip() for cell in row]
            line = start + reader.line_num
    except csv.Error as error:
        raise FormatError(f"a quote may be left open: {error}", line) from None


def _regularity(text: str, delimiter: str) -> tuple[int, int]:
    """How many of the first rows `delimiter` cuts into equally many cells, and into how many."""
    head = islice(_rows(text[:HEAD_LENGTH], {"delimiter": delimiter}), _HEAD_ROWS)
    widths = Counter(len(cells) for _, cells in head if len(cells) > 1)
    return max(((rows, width) for width, rows in widths.items()), default=(0, 0))


def _columns(text: str, start: int, dialect: dict[str, Any], width: int = 0) -> list[Column]:
    """The rows from line `start` on that are not empty. Each has `width` cells, or the first's."""
    first = next(_rows(text, dialect, start), None)
    if first is None:
        raise FormatError(_NO_ROWS)
    start, width = first[0], width or len(first[1])
    if "\0" in text:  # pandas would end the cell there
        raise FormatError("a NUL byte; save the file as UTF-8 text", line_at(text, text.find("\0")))
    if len(first[1]) < width:
        _check_widths(text, start, dialect, width)
    stream = io.BytesIO(text.encode())
    for _ in range(start - 1):
        stream.readline()
    offset = stream.tell()

    def parse(kept: range | None) -> pd.DataFrame:
        stream.seek(offset)
        as_text: dict[str, Any] = {"dtype": "category", "na_filter": False, **dialect}
        frame: pd.DataFrame = pd.read_csv(
            stream, header=None, usecols=kept, skipinitialspace=True, **as_text
        )
        return frame

    try:
        frame = parse(None)
    except pd.errors.ParserError:
        last = _check_widths(text, start, dialect, width)
        try:
            frame = parse(range(width))  # the cells beyond are all empty
        except pd.errors.ParserError:
            raise FormatError("a quote is left open", last) from None
    columns = [Column.of(name, cells)._replace(is_declared=False) for name, cells in frame.items()]
    is_empty = np.ones(len(frame), bool)
    for column in columns:
        is_empty &= _blanks(column)
    if len(columns) != width or (_blanks(columns[-1]) & ~is_empty).any():
        _check_widths(text, start, dialect, width)
    kept = ~is_empty
    return [column._replace(codes=column.codes[kept]) for column in columns[:width]]


def _blanks(column: Column) -> Flags:
    blanks: Flags = np.array([*(not label for label in column.labels), True])[column.codes]
    return blanks


def _check_widths(text: str, start: int, dialect: dict[str, Any], width: int) -> int:
    """Raise at the first ragged row, or return the line of the last row."""
    line = start
    for line, cells in _rows(text, dialect, start):
        if len(cells) < width or any(cells[width:]):
            cause = f"expected {width} cells, and found {len(cells)}"
            raise FormatError(cause, line)
    return line


def _refuse_totals(first: Column, text: str) -> None:
    last = first.labels[first.codes[-1]]
    is_total = re.fullmatch(r"(grand )?totals?:?|sum", last, re.I)
    if is_total and (first.codes == first.codes[-1]).sum() == 1:
        raise FormatError(f"the row {last!r} looks like a summary; remove it", last_line(text))


def _numbered(columns: list[Column]) -> list[Column]:
    return [column._replace(name=str(place)) for place, column in enumerate(columns)]


def _named(columns: list[Column], line: int) -> list[Column]:
    """Take the names from the first row, unless most of its cells are like those below them."""
    if len(columns[0].codes) < 2:
        raise FormatError(_NO_ROWS)
    columns = [c._replace(name=c.labels[c.codes[0]], codes=c.codes[1:]).seen() for c in columns]
    names = [column.name for column in columns]
    counting = ([str(first + place) for place in range(len(names))] for first in (0, 1))
    if len(names) > 2 and names in counting:  # as pandas and spreadsheets number columns
        is_data = all(column.name in column.labels for column in columns)
    else:
        is_data = 2 * sum(map(_name_is_like_cells, columns)) > len(columns)
    if is_data:
        shown = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        raise FormatError(f"the first row ({shown}) looks like data; {_NO_HEADER}", line)
    if _starts_with_units(columns):
        raise FormatError("the row below this header looks like units; remove it", line)
    return columns


def _starts_with_units(columns: list[Column]) -> bool:
    """Whether the first row has only cells like `-` or `(kg)`, each the one text over numbers."""
    filled = [(column, cell) for column in columns if (cell := column.labels[column.codes[0]])]
    for column, cell in filled:
        if not re.fullmatch(r"-|\(\D+\d?\)|\[\D+\d?\]", cell):
            return False
        others = [label for label in column.labels if label not in (cell, *MISSING_MARKS)]
        is_alone = (column.codes == column.codes[0]).sum() == 1
        if not is_alone or not others or np.isnan(numbers_in(others)).any():
            return False
    return bool(filled)


def _name_is_like_cells(column: Column) -> bool:
    if column.name in column.labels or column.name in MISSING_MARKS[1:]:
        return True
    filled = [label for label in column.labels[:_HEAD_ROWS] if label not in MISSING_MARKS]
    return not np.isnan(numbers_in([column.name, *filled])).any()


def _is_arity(text: str) -> bool:
    return text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _MAX_ARITY


def _without_comments(text: str, mark: str) -> str:
    """Their lines stay, empty, so that the others keep their numbers."""
    return re.sub(rf"^[ \t]*{mark}.*", "", text, flags=re.M) if mark in text else text


def _unquoted(text: str) -> str:
    is_quoted = re.fullmatch(_QUOTED, text)
    return (re.sub(r"\\(.)", r"\1", text[1:-1]) if is_quoted else text).strip()
