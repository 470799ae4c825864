"""Columns from CSV, TSV, GOBNILP and ARFF files."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np

from bayesat.models.arrays import Ints
from bayesat.models.cells import MISSING_MARKS
from bayesat.models.formats.delimited import (
    HEAD_ROWS,
    NO_ROWS,
    Dialect,
    blocks_of,
    first_rows,
    head_of,
    pieces_of,
)
from bayesat.models.formats.spreadsheet import restored
from bayesat.models.formats.text import MAX_BYTES, FormatError, line_at, read_text
from bayesat.models.learning.columns import Column, Table, numbers_in

_PIECE = 2**23  # characters
_ENOUGH_CELLS = 20  # to tell a name from a rare state
_MAX_ARITY = 100_000
_NO_HEADER = "if the file has no header, pass header=False (--no-header)"
_QUOTED = r"""'(?:[^'\\\n]|\\.)*'|"(?:[^"\\\n]|\\.)*\""""


def read_csv(path: Path, header: bool) -> Table:
    pieces = _within_limit(pieces_of(path, _PIECE))
    first = next(pieces, "")
    dialect, head = head_of(first)
    # A title fills one cell. With no header, such a row is data unless it also lacks delimiters.
    top = next((row for row in head if (row.filled if header else len(row.cells)) > 1), head[0])
    start = top.end if header else top.line
    table, lines = _table(chain([first], pieces), dialect, start, len(top.cells))
    titles = top.cells if header else [""] * len(table)
    columns = [
        column.renamed(restored)._replace(name=restored(title.strip()))
        for column, title in zip(table, titles, strict=True)
        if title.strip() or any(column.labels)
    ]
    _refuse_footer(columns, lines)
    if header:
        _check_header(Table(columns, lines), top.line)
    dots_may_group = dialect["delimiter"] != "," or len(table) == 1
    return Table(columns if header else _numbered(columns), lines, dots_may_group)


def read_dat(path: Path, header: bool) -> Table:
    """A line of names, a line of arities, and rows, all separated by blanks."""
    text = _without_comments(read_text(path), "#").replace("\t", " ")
    text = re.sub("  +", " ", text).replace(" \n", "\n").replace("\n ", "\n").strip(" ")
    dialect = {"delimiter": " "}
    head = first_rows(text, dialect)
    if len(head) < (3 if header else 1):
        raise FormatError(NO_ROWS)
    names = head[0].cells
    if not header:
        columns, lines = _table(_pieces(text), dialect, head[0].line, len(names))
        return Table(_numbered(columns), lines)
    line, arities, start = head[1]
    if len(arities) != len(names) or not all(map(_is_arity, arities)):
        cause = f"expected {len(names)} arities from 1 to {_MAX_ARITY:,}, one for each name"
        raise FormatError(f"{cause}; {_NO_HEADER}", line)
    columns, lines = _table(_pieces(text), dialect, start, len(names))
    declared = zip(columns, names, arities, strict=True)
    return Table([column._replace(name=name, arity=int(n)) for column, name, n in declared], lines)


def read_arff(path: Path, header: bool) -> Table:
    """The attributes name the columns, whatever `header` says."""
    text = _without_comments(read_text(path), "%")
    data = re.search(r"^[ \t]*@data\b.*\n?", text, re.I | re.M)
    pattern = rf"^[ \t]*@attribute[ \t]+({_QUOTED}|[^\s{{]+)\s*(?:{{((?:{_QUOTED}|[^}}'\"])*)}})?"
    attributes = re.findall(pattern, text[: data.start()], re.I | re.M) if data else []
    if not data or not attributes:
        raise FormatError("an ARFF file has @attribute lines, and then @data")
    if sparse := re.compile(r"^ *{", re.M).search(text, data.end()):
        raise FormatError("sparse rows are not supported", line_at(text, sparse.start()))
    quote = "'" if text.find("'", data.end()) >= 0 else '"'
    dialect = {"delimiter": ",", "quotechar": quote, "escapechar": "\\"}
    table, lines = _table(_pieces(text), dialect, line_at(text, data.end()), len(attributes))
    columns: list[Column] = []
    for column, (name, listed) in zip(table, attributes, strict=True):
        column = column.renamed(_unquoted)._replace(name=_unquoted(name))
        states = [_unquoted(s) for s in re.findall(rf"{_QUOTED}|[^,\s][^,]*", listed)]
        known = dict.fromkeys([*(states or column.labels), *MISSING_MARKS])
        for stray in (label for label in column.labels if label not in known):
            cause = f"{stray!r} is not among the declared values of {column.name!r}"
            raise FormatError(cause, lines[column.first_row(stray)])
        columns.append(column.over(known)._replace(is_declared=bool(states)))
    return Table(columns, lines)


READERS: dict[str, Callable[[Path, bool], Table]] = {
    ".csv": read_csv,
    ".tsv": read_csv,
    ".txt": read_csv,
    ".dat": read_dat,
    ".arff": read_arff,
}


def _table(
    pieces: Iterable[str], dialect: Dialect, start: int, width: int
) -> tuple[list[Column], Ints]:
    """The rows from line `start` on that are not empty."""
    blocks = [block.only(block.filled) for block in blocks_of(pieces, dialect, start, width)]
    if not any(len(block.lines) for block in blocks):
        raise FormatError(NO_ROWS)
    columns = []
    for place in range(width):
        parts = [Column.of(place, block.columns[place]) for block in blocks]
        labels = dict.fromkeys(label for part in parts for label in part.labels)
        codes = np.concatenate([part.over(labels).codes for part in parts])
        columns.append(Column(str(place), list(labels), codes))
    return columns, np.concatenate([block.lines for block in blocks])


def _pieces(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        end = text.find("\n", start + _PIECE) + 1 or len(text)
        yield text[start:end]
        start = end


def _within_limit(pieces: Iterable[str]) -> Iterator[str]:
    size = 0
    for piece in pieces:
        if (size := size + len(piece)) > MAX_BYTES:
            raise FormatError(f"it holds more than the limit of {MAX_BYTES >> 20} MiB of text")
        yield piece


def _refuse_footer(columns: list[Column], lines: Ints) -> None:
    """The last row starts with a text that never recurs: a total's, or a note that stands alone."""
    last, *others = (column.labels[column.codes[-1]] for column in columns)
    is_total = re.fullmatch(r"(grand )?totals?:?|sum", last, re.I)
    is_apart = len(lines) > 2 and lines[-1] - lines[-2] > 1 == lines[-2] - lines[-3]
    is_note = not any(others) and any(map(str.isalpha, last)) and (": " in last or is_apart)
    if (is_total or (is_note and others)) and (columns[0].codes == columns[0].codes[-1]).sum() == 1:
        fix = "remove it, or if it is data, move it up"
        raise FormatError(f"the row {last!r} looks like a summary or a note; {fix}", lines[-1])


def _numbered(columns: list[Column]) -> list[Column]:
    return [column._replace(name=str(place)) for place, column in enumerate(columns)]


def _check_header(table: Table, line: int) -> None:
    """The first row gives names, unless most of its cells are like those below them."""
    columns = table.columns
    names = [column.name for column in columns]
    counting = ([str(first + place) for place in range(len(names))] for first in (0, 1))
    if len(names) > 2 and names in counting:  # as pandas and spreadsheets number columns
        is_data = all(column.name in column.labels for column in columns)
    else:
        is_data = 2 * sum(map(_name_is_like_cells, columns)) > len(columns)
    if is_data:
        shown = ", ".join(names[:5]) + ", ..." * (len(names) > 5)
        cause = f"the first row ({shown}) looks like data; {_NO_HEADER}"
        copies = {c.first_row(c.name) if c.name in c.labels else -1 for c in columns}
        if len(columns) > 1 and len(copies) == 1 and (copy := copies.pop()) >= 0:
            cause += f"; if it has one, remove the copy on line {table.lines[copy]}"
        raise FormatError(cause, line)
    if _starts_with_units(columns):
        raise FormatError("the row below this header looks like units; remove it", line)


def refuse_title(table: Table, marks: Collection[str]) -> None:
    """A title that was taken for the header leaves the names in the first row of data."""
    columns = table.columns
    firsts = {column.labels[column.codes[0]] for column in columns}.difference(marks)
    is_enough = len(table.lines) * len(columns) >= _ENOUGH_CELLS
    if is_enough and len(firsts) == len(columns) and all(map(_starts_with_name, columns)):
        fix = "remove what stands above it, or if it is data, move it down"
        raise FormatError(f"this row looks like the header; {fix}", int(table.lines[0]))


def _starts_with_name(column: Column) -> bool:
    """Whether the first cell is a word that never recurs, above numbers or cells that all do."""
    first = column.labels[column.codes[0]]
    if first in MISSING_MARKS or (column.codes[1:] == column.codes[0]).any():
        return False
    counts = dict(zip(column.labels, column.counts(), strict=True))
    others = [label for label in counts if label not in (first, *MISSING_MARKS)]
    rare = [label for label in others if counts[label] == 1]
    is_word = any(map(str.isalpha, first)) and np.isnan(numbers_in([first])).all()
    return bool(is_word) and len(others) > 1 and not np.isnan(numbers_in(rare)).any()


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
    if (column.name and column.name in column.labels) or column.name in MISSING_MARKS[1:]:
        return True
    filled = [label for label in column.labels[:HEAD_ROWS] if label not in MISSING_MARKS]
    return not np.isnan(numbers_in([column.name, *filled])).any()


def _is_arity(text: str) -> bool:
    return text.isdecimal() and len(text) < 10 and 1 <= int(text) <= _MAX_ARITY


def _without_comments(text: str, mark: str) -> str:
    """Their lines stay, empty, so that the others keep their numbers."""
    return re.sub(rf"^[ \t]*{mark}.*", "", text, flags=re.M) if mark in text else text


def _unquoted(text: str) -> str:
    is_quoted = re.fullmatch(_QUOTED, text)
    return (re.sub(r"\\(.)", r"\1", text[1:-1]) if is_quoted else text).strip()
