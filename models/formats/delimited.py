"""Tables as delimited text, read a block of rows at a time, with the line of each row.

The csv module says what the rows are. pandas is ten times as fast, but pads a short row without a
word and counts no lines, so its reading stands only where each line proves to be one full row.
A short text is not worth its start-up.
"""

import contextlib
import csv
import gzip
import io
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np

from bayesat.models.arrays import Codes, Flags, Ints
from bayesat.models.formats.text import FormatError, draft_of, is_zipped

MAX_LINE = 2**24  # characters
HEAD_ROWS = 50
NO_ROWS = "it holds no rows of data"

Dialect: TypeAlias = dict[str, Any]
"""Keywords that the csv module and pandas share."""

_DELIMITERS = "\t;,"  # the first wins a tie: a comma is the likeliest to stand within cells
_DECLARED = re.compile(r'"?sep=([\t -~])"?[,;\t]*\n', re.IGNORECASE)
_HEAD_LENGTH = _SHORT = 2**17  # characters


class Row(NamedTuple):
    line: int
    cells: list[str]
    end: int
    """The line after its last."""

    @property
    def filled(self) -> int:
        return sum(bool(cell.strip()) for cell in self.cells)


class Block(NamedTuple):
    lines: Ints
    columns: list[tuple[Codes, list[str]]]
    """Each cell's place among the column's distinct texts, and those texts."""

    @property
    def filled(self) -> Flags:
        """The rows that are not empty."""
        filled = np.zeros(len(self.lines), bool)
        for codes, texts in self.columns:
            if filled.all():
                break
            filled |= np.array([bool(text.strip()) for text in texts])[codes]
        return filled

    def only(self, rows: Flags) -> "Block":
        return Block(self.lines[rows], [(codes[rows], texts) for codes, texts in self.columns])


def pieces_of(path: Path, length: int) -> Iterator[str]:
    """A file's text in pieces of whole lines, each of about `length` characters."""
    opener, line = gzip.open if is_zipped(path) else open, 1
    try:
        with opener(path, "rt", encoding="utf-8-sig", errors="surrogateescape") as stream:
            while piece := stream.read(length):
                line += piece.count("\n")
                rest = stream.readline(MAX_LINE)
                if len(piece) - piece.rfind("\n") + len(rest) > MAX_LINE + 1:
                    raise FormatError(f"it is past the limit of {MAX_LINE:,} characters", line)
                # Files that were joined keep their byte order marks.
                yield (piece + rest).removeprefix("\ufeff").replace("\n\ufeff", "\n")
                line += 1
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FormatError(f"it cannot be unzipped: {error}") from None


def head_of(text: str) -> tuple[Dialect, list[Row]]:
    """The dialect of a spreadsheet's text, and its first rows that are not empty."""
    _encoded(text, 1)
    declared = _DECLARED.match(text)
    marks = declared[1] if declared else _DELIMITERS
    regularity = {mark: _regularity(text, mark) for mark in marks}
    best = max(marks, key=regularity.__getitem__)
    dialect = {"delimiter": best if regularity[best] else marks[-1]}
    head = first_rows(text, dialect, start=2 if declared else 1)
    if not head:
        raise FormatError(NO_ROWS)
    return dialect, head


def first_rows(text: str, dialect: Dialect, start: int = 1) -> list[Row]:
    """Those that are not empty. A fault below the first is left for `blocks_of` to report."""
    rows = _rows(islice(_lines(text), start - 1, None), dialect, start)
    filled = (row for row in rows if row.filled)
    head = list(islice(filled, 1))
    with contextlib.suppress(FormatError):
        head.extend(islice(filled, HEAD_ROWS - 1))
    return head


def blocks_of(pieces: Iterable[str], dialect: Dialect, start: int, width: int) -> Iterator[Block]:
    """The rows from line `start` on.

    Each row has `width` cells, and any beyond those are empty. A blank line is no row, except in
    a table of one column.
    """
    line, pieces = 1, iter(pieces)
    for piece in pieces:
        piece += "\n" * (not piece.endswith("\n"))
        if line < start:
            *skipped, piece = piece.split("\n", start - line)
            line += len(skipped)
        if not piece:
            continue
        content = _encoded(piece, line)
        ends = np.flatnonzero(np.frombuffer(content, np.uint8) == ord("\n"))
        lines = line + np.flatnonzero((np.diff(ends, prepend=-1) > 1) | (width == 1))
        block = _one_row_a_line(content, dialect, lines, width) if len(piece) > _SHORT else None
        if block is None:
            block, line = _row_by_row(piece, pieces, dialect, line, width)
        else:
            line += len(ends)
        if len(block.lines):
            yield block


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


def _one_row_a_line(content: bytes, dialect: Dialect, lines: Ints, width: int) -> Block | None:
    """None unless there is a row of `width` cells for each of the lines."""
    import pandas as pd

    mark, quote = dialect["delimiter"], dialect.get("quotechar", '"')
    options: Dialect = {
        "header": None,
        "dtype": "category",
        "na_filter": False,
        "low_memory": False,
    }
    options |= dialect
    # An empty row on top sets the width, and keeps pandas from reading "007" as a number.
    stream = io.BytesIO(f"{mark.join([2 * quote] * width)}\n".encode() + content)
    try:
        frame = cast(pd.DataFrame, pd.read_csv(stream, skipinitialspace=True, **options))
    except pd.errors.ParserError:
        return None
    cells = [cast(pd.Categorical, column.array) for _, column in frame.items()]
    columns = [(cast(Codes, own.codes[1:]), own.categories.tolist()) for own in cells]
    between = np.count_nonzero(np.frombuffer(content, np.uint8) == ord(mark))
    if quote.encode() in content or "escapechar" in dialect:
        for codes, texts in columns:
            within = np.array([text.count(mark) for text in texts])
            between -= within[codes].sum() if within.any() else 0
    is_regular = frame.shape == (len(lines) + 1, width) and between == len(lines) * (width - 1)
    return Block(lines, columns) if is_regular else None


def _row_by_row(
    piece: str, pieces: Iterator[str], dialect: Dialect, line: int, width: int
) -> tuple[Block, int]:
    """The rows of a piece, and of those that its last row runs into; and the line after them."""
    end = line + piece.count("\n")

    def following() -> Iterator[str]:
        nonlocal end
        for further in pieces:
            _encoded(further, end)
            end += further.count("\n") + (further[-1] != "\n")
            yield from _lines(further)

    kept: dict[int, list[str]] = {}
    for row in _rows(chain(_lines(piece), following()), dialect, line):
        cells = row.cells or [""]
        if any(map(str.strip, cells[width:])) or (len(cells) < width and row.filled):
            cause = f"expected {width} cells, and found {len(cells)}"
            if not kept and len(cells) > width:
                cause += "; if a title with a delimiter in it stands above, remove that"
            raise FormatError(cause, row.line)
        if len(cells) >= width:
            kept[row.line] = cells[:width]
        if row.end == end:
            break
    columns = []
    for column in zip(*kept.values(), strict=True):
        places = {text: place for place, text in enumerate(sorted(set(column)))}
        columns.append((np.fromiter(map(places.__getitem__, column), np.int32), list(places)))
    return Block(np.array(list(kept), np.int64), columns), end


def _rows(lines: Iterable[str], dialect: Dialect, line: int) -> Iterator[Row]:
    """A stray quote can swallow rows, so a cell with a line break is held to the strict rules."""
    taken: list[str] = []

    def noted() -> Iterator[str]:
        for text in lines:
            taken.append(text)
            yield text

    try:
        for cells in csv.reader(noted(), skipinitialspace=True, **dialect):
            if len(taken) > 1 or (cells and cells[-1].endswith("\n")):
                next(csv.reader(taken, skipinitialspace=True, strict=True, **dialect))
            yield Row(line, cells, line := line + len(taken))
            taken.clear()
    except csv.Error as error:
        raise FormatError(f"a quote may be left open: {error}", line) from None


def _lines(text: str) -> Iterator[str]:
    return (match[0].removesuffix("\n") + "\n" for match in re.finditer(r".*\n|.+", text))


def _regularity(text: str, delimiter: str) -> int:
    """How many of the first rows `delimiter` cuts into equally many cells."""
    text = text[: text.find("\n", _HEAD_LENGTH) + 1 or None]
    try:
        head = first_rows(text, {"delimiter": delimiter})
    except FormatError:
        return 0
    return max(Counter(len(row.cells) for row in head if len(row.cells) > 1).values(), default=0)


def _encoded(text: str, line: int) -> bytes:
    """Refuses the bytes that were not UTF-8, and NUL, at which pandas would end a cell."""
    try:
        content, at = text.encode(), text.find("\0")
    except UnicodeEncodeError as error:
        at = error.start
    if at < 0:
        return content
    cause = f"the byte {ord(text[at]) & 0xFF:#04x} is not UTF-8 text; save the file as UTF-8"
    raise FormatError(cause, line + text.count("\n", 0, at))
