"""A CSV file of cases, read and written a block of rows at a time, in constant memory."""

from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesat.models.cases import variables_in
from bayesat.models.cells import variable_named
from bayesat.models.errors import UnknownName
from bayesat.models.formats.delimited import Block, Row, blocks_of, head_of, pieces_of
from bayesat.models.formats.spreadsheet import cell
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
"""Of the files that we write. That of a file that we read is told from its text."""

_PIECE = 2**20  # characters
_ADVICE = "correct its name, or pass --copy {!r} if it is something else"


class CaseFile:
    """The `header`, the `variables` that its places stand for, and the rows beneath it.

    Columns with a title in `copied` are no variables, whatever they look like. `missing` holds
    further marks of a gap.
    """

    def __init__(
        self, path: Path, model: Model, copied: Collection[str] = (), missing: Collection[str] = ()
    ) -> None:
        self._missing = set(map(str.strip, missing))
        pieces = pieces_of(path, _PIECE)
        first = next(pieces, "")
        dialect, head = head_of(first)
        line, self.header, start = _header_in(head, model)
        blocks = blocks_of(chain([first], pieces), dialect, start, len(self.header))
        none = Block(np.empty(0, np.int64), [(np.empty(0, np.int32), [""])] * len(self.header))
        sample = _frame(top := next(blocks, none))
        self._blocks = chain([top], blocks)
        titles = dict(enumerate(map(str.strip, self.header)))
        for absent in (title for title in copied if title.strip() not in titles.values()):
            raise FormatError(f"there is no column {absent!r} to copy", line)
        places = [place for place, title in titles.items() if title not in map(str.strip, copied)]
        try:
            columns = sample[places].set_axis([titles[place] for place in places], axis=1)
            found = variables_in(model, columns.apply(self.findings), _ADVICE)
        except UnknownName as error:
            raise FormatError(str(error), line) from None
        self.variables = {places[at]: model.names.names[v] for at, v in found.items()}

    def findings(self, column: "pd.Series[Any]") -> "pd.Series[Any]":
        """A column of a block, with gaps for the cells that mark one."""
        if not self._missing:
            return column
        marks = [text for text in column.cat.categories if text.strip() in self._missing]
        return column.cat.remove_categories(marks)

    def blocks(self, size: int) -> Iterator[pd.DataFrame]:
        """Up to `size` rows of text, indexed by line, whose columns are the places of the header.

        A row of empty cells is a case with no findings, unless only such rows follow it.
        """
        waiting = 0
        for block in self._blocks:
            filled, rows = np.flatnonzero(block.filled), _frame(block)
            end = int(filled[-1]) + 1 if len(filled) else 0
            while end and waiting:
                lines = pd.RangeIndex(-waiting, min(size - waiting, 0), name="line")
                yield pd.DataFrame("", lines + rows.index[0], rows.columns, dtype="category")
                waiting -= len(lines)
            yield from (rows.iloc[at : min(at + size, end)] for at in range(0, end, size))
            waiting += len(rows) - end


def cells_of(column: "pd.Series[Any]") -> list[str]:
    """A column of text, ready to be written."""
    texts = pd.Categorical(column)
    distinct = np.array([*map(cell, texts.categories.tolist())], object)
    cells: list[str] = distinct[texts.codes].tolist()
    return cells


def _frame(block: Block) -> pd.DataFrame:
    columns = (pd.Categorical.from_codes(c, pd.Index(texts)) for c, texts in block.columns)
    return pd.DataFrame(dict(enumerate(columns)), pd.Index(block.lines, name="line"), copy=False)


def _header_in(head: list[Row], model: Model) -> Row:
    """The first row that names a variable, below any titles: those have fewer cells filled.

    A title may itself be a variable's name, so one cell yields to a longer row that names one too.
    """
    naming: list[Row] = []
    longest = 0
    for row in head:
        may_be_header = row.filled > longest or longest == 1
        if may_be_header and any(variable_named(model, text) is not None for text in row.cells):
            naming.append(row)
        longest = max(longest, row.filled)
        if naming and longest > 1:
            break
    if not naming:
        line, titles, _ = next((row for row in head if row.filled > 1), head[0])
        shown = ", ".join(titles[:5]) + ", ..." * (len(titles) > 5)
        raise FormatError(f"the header ({shown}) names no variable of the model", line)
    return max(naming, key=lambda row: row.filled)
