"""A CSV file of cases, read and written a block of rows at a time, in constant memory."""

import contextlib
import csv
import difflib
import gzip
import io
import zlib
from collections.abc import Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesat.models.errors import UnknownName
from bayesat.models.formats.spreadsheet import defused
from bayesat.models.formats.text import FormatError, draft_of, is_zipped
from bayesat.models.labels import Labels
from bayesat.models.learning.reading_files import HEAD_LENGTH, csv_layout

DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": "\t"}
"""Of the files that we write. That of a file that we read is told from its text."""
MAX_LINE = 2**24  # characters; the number of lines has no limit
_NEARLY = 0.8  # difflib's ratio; one wrong letter in five
_SPECIAL = frozenset(',;\t"\r\n')


class CaseFile:
    """The `header`, the `variables` that its places stand for, and the rows beneath it."""

    def __init__(self, path: Path, names: Labels) -> None:
        lines = _lines(path)
        head: list[str] = []
        length = 0
        while length < HEAD_LENGTH and (line := next(lines, "")):
            head.append(line)
            length += len(line)
        dialect, start = csv_layout("".join(head), header=True)
        self._rows = _rows(chain(head, lines), dialect)
        # What looks like a title is the header, if the row after it names no variable.
        titles: list[tuple[int, list[str]]] = []
        while not titles or titles[-1][0] < start:
            titles.append(next(self._rows))
        headers = (row for row in reversed(titles) if any(map(names.matches, row[1])))
        header = next(headers, titles[-1])
        self._rows = chain(titles[titles.index(header) + 1 :], self._rows)
        self.header = header[1]
        try:
            self.variables = _variables_in(self.header, names)
        except UnknownName as error:
            raise FormatError(str(error), header[0]) from None

    def blocks(self, size: int) -> Iterator[pd.DataFrame]:
        """Frames of text, indexed by line, whose columns are the places of the header."""
        rows = self._cases()
        while block := list(islice(rows, size)):
            lines, cells = zip(*block, strict=True)
            yield pd.DataFrame(np.array(cells, object), pd.Index(lines, name="line"), dtype=object)

    def _cases(self) -> Iterator[tuple[int, list[str]]]:
        """A row of empty cells is a case with no findings, unless only such rows follow it."""
        width, empty = len(self.header), 0
        for line, cells in self._rows:
            if not any(map(str.strip, cells)):
                empty += len(cells) >= width or width == 1
                continue
            if len(cells) != width:
                if len(cells) < width or any(map(str.strip, cells[width:])):
                    raise FormatError(f"expected {width} cells, and found {len(cells)}", line)
                del cells[width:]
            if empty:
                yield from ((line - back, [""] * width) for back in range(empty, 0, -1))
                empty = 0
            yield line, cells


def csv_text(columns: Sequence[Sequence[str]], delimiter: str) -> str:
    """The rows of some columns of cells, each of which is ready to be written."""
    return "".join(
        [f"{row}\n" if row else '""\n' for row in map(delimiter.join, zip(*columns, strict=True))]
    )


def text_cells(texts: "Sequence[str] | pd.Series[str]") -> list[str]:
    """Defused, and quoted if any spreadsheet might split them, whatever its delimiter."""
    codes, distinct = pd.factorize(np.asarray(texts, object))
    cells: list[str] = np.array([*map(_cell, distinct)], object)[codes].tolist()
    return cells


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[io.BufferedIOBase]:
    """A stream of any length, which takes the place of `path` only if the block ends well."""
    with draft_of(path) as draft, contextlib.ExitStack() as stack:
        stream: Any = draft
        if is_zipped(path):
            stream = stack.enter_context(gzip.GzipFile("", "wb", 6, draft, mtime=0))
        yield stream
        stack.close()
        draft.flush()


def _cell(text: str) -> str:
    text = defused(text)
    return text if _SPECIAL.isdisjoint(text) else '"' + text.replace('"', '""') + '"'


def _lines(path: Path) -> Iterator[str]:
    try:
        with (gzip.open if is_zipped(path) else open)(path, "rt", encoding="utf-8-sig") as stream:
            for number, line in enumerate(iter(lambda: stream.readline(MAX_LINE + 1), ""), 1):
                if len(line) > MAX_LINE:
                    raise FormatError(f"it is past the limit of {MAX_LINE:,} characters", number)
                yield line
    except UnicodeDecodeError:
        raise FormatError("it is not UTF-8; save the file as UTF-8 text") from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FormatError(f"it cannot be unzipped: {error}") from None


def _rows(lines: Iterator[str], dialect: dict[str, Any]) -> Iterator[tuple[int, list[str]]]:
    """Each row, after the line on which it starts."""
    reader, line = csv.reader(lines, skipinitialspace=True, strict=True, **dialect), 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise FormatError(f"a quote may be left open: {error}", line) from None


def _variables_in(header: list[str], names: Labels) -> dict[int, str]:
    """A misspelt variable would go unobserved, so a column that is nearly one is refused."""
    variables: dict[int, str] = {}
    for place, title in enumerate(header):
        if names.matches(title):
            variables[place] = names.names[names.position(title)]
    places = {name: place for place, name in variables.items()}
    for place, name in variables.items():
        if places[name] != place:
            raise UnknownName(f"columns {place + 1} and {places[name] + 1} are both {name!r}")
    absent = {name.casefold(): name for name in names.names if name not in places}
    for title in (title for place, title in enumerate(header) if place not in variables):
        for near in difflib.get_close_matches(title.strip().casefold(), absent, 1, _NEARLY):
            raise UnknownName(
                f"column {title!r} is nearly the variable {absent[near]!r}; "
                "correct it, or rename it if it is something else"
            )
    if not variables:
        shown = ", ".join(header[:5]) + ", ..." * (len(header) > 5)
        raise UnknownName(f"the header ({shown}) names no variable of the model")
    return variables
