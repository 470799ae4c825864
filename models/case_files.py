"""A CSV file of cases, read and written a block of rows at a time, in constant memory."""

import difflib
from collections.abc import Collection, Iterator
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesat.models.cells import is_gap, is_identifier, spelling_of, variable_named, variables_named
from bayesat.models.errors import UnknownName
from bayesat.models.formats.delimited import Block, Row, blocks_of, head_of, pieces_of
from bayesat.models.formats.spreadsheet import cell
from bayesat.models.formats.text import FormatError
from bayesat.models.labels import Labels
from bayesat.models.learning.columns import marked
from bayesat.models.model import Model

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
"""Of the files that we write. That of a file that we read is told from its text."""

_PIECE = 2**20  # characters
_NEARLY, _ROUGHLY = 0.8, 0.6  # difflib's ratio; one or two wrong letters in five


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
        copied = set(map(str.strip, copied))
        titles = {place: title for place, title in titles.items() if title not in copied}
        try:
            found = variables_named(model, [*titles.values()])
        except UnknownName as error:
            raise FormatError(str(error), line) from None
        names, places = model.names.names, list(titles)
        self.variables = {places[at]: names[variable] for at, variable in found.items()}
        others = {place: title for place, title in titles.items() if place not in self.variables}
        unseen = sorted({*range(len(names))} - {*found.values()})
        for place, title in others.items():
            if doubt := _resemblance(model, unseen, title, self.findings(sample[place])):
                advice = f"correct its name, or pass --copy {title!r} if it is something else"
                raise FormatError(f"column {title!r} {doubt}; {advice}", line)

    def findings(self, column: "pd.Series[Any]") -> "pd.Series[Any]":
        """A column of a block, with gaps for the cells that mark one."""
        if not self._missing:
            return column
        return column.cat.remove_categories(marked(column.cat.categories.tolist(), self._missing))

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


def _resemblance(model: Model, absent: list[int], title: str, column: "pd.Series[Any]") -> str:
    """How a column is like one of the `absent` variables, if it is."""
    names, values = model.names.names, [v for v in column.dropna().unique() if not is_gap(v)]
    folded = {names[variable].casefold(): variable for variable in absent}
    for near in difflib.get_close_matches(title.casefold(), folded, 1, _NEARLY):
        return f"is nearly the variable {names[folded[near]]!r}"
    if len(values) == len(column) and is_identifier(title):
        return ""  # the numbers of a few rows may all be states

    def is_fitting(states: Labels) -> bool:
        """Most of the values suffice, as the rest may be slips or marks of a gap."""
        known = (bool(states.matches(spelling_of(value, states))) for value in values)
        return len(values) < 2 * len(states.names) and len(values) < 2 * sum(known)

    alike = {model.states[variable].names: model.states[variable] for variable in absent}
    fitting = {labels for labels, states in alike.items() if is_fitting(states)}
    fits = [names[variable] for variable in absent if model.states[variable].names in fitting]
    for near in difflib.get_close_matches(title, fits, 1, cutoff=0):
        return f"is no variable, but holds the states of one without a column, such as {near!r}"
    few = [name for name, v in folded.items() if 0 < len(values) <= len(model.states[v].names)]
    for near in difflib.get_close_matches(title.casefold(), few, 1, _ROUGHLY):
        return f"is named like the variable {names[folded[near]]!r}, and has as few values"
    return ""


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
