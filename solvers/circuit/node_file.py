"""Files that list a circuit's nodes, a line of whole numbers for each, under a counting header."""

import io
import itertools
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from bayesat.models.arrays import Ints
from bayesat.models.formats.text import file_errors, require_writable_size, write_files
from bayesat.models.jit import hot_kernel, int64

END = -(2**63)
"""Follows the numbers of each line."""

_CHUNK = 1 << 15  # numbers
_LONGEST = 21  # bytes in a number, with its sign and the space before it
_SPACE, _MINUS, _ZERO, _NEWLINE = b" -0\n"


def write_nodes(
    path: Path, fill: Callable[[BinaryIO], str], beside: Mapping[Path, Iterable[str]]
) -> None:
    """`fill` writes the nodes to a scratch file, and returns their header.

    Neither `path` nor a file `beside` it is replaced until all are complete.
    """
    with file_errors(path), tempfile.TemporaryFile() as scratch:
        header = fill(scratch)
        scratch.seek(0)
        body = iter(lambda: scratch.read(io.DEFAULT_BUFFER_SIZE).decode(), "")
        write_files({path: itertools.chain([header], body), **beside})


def ended(*columns: Ints) -> Ints:
    """The numbers of a line for each row."""
    return np.column_stack([*columns, np.full(len(columns[0]), END)]).ravel()


def write_lines(file: BinaryIO, letter: str, numbers: Ints) -> None:
    """Each line is the letter and its numbers."""
    text = np.empty((_LONGEST + 1) * min(len(numbers), _CHUNK), np.uint8)
    for start in range(0, len(numbers), _CHUNK):
        size = _spell(ord(letter), numbers, start, min(start + _CHUNK, len(numbers)), text)
        file.write(text[:size].data)
    require_writable_size(file.tell())


@hot_kernel
def _spell(letter: int, numbers: Ints, start: int, end: int, text: NDArray[np.uint8]) -> int:
    """Returns the length of the text."""
    size, ten = int64(0), np.uint64(10)  # unsigned, as that divides faster
    for at in range(start, end):
        if at == 0 or numbers[at - 1] == END:
            text[size] = letter
            size += 1
        if numbers[at] == END:
            text[size] = _NEWLINE
            size += 1
            continue
        text[size], text[size + 1] = _SPACE, _MINUS
        size += 3 if numbers[at] < 0 else 2
        rest, power = np.uint64(abs(numbers[at])), ten
        while power <= rest:
            power *= ten
            size += 1
        place = np.uint64(size - 1)
        while rest >= ten:
            text[place] = np.uint64(_ZERO) + rest % ten
            rest //= ten
            place -= np.uint64(1)
        text[place] = np.uint64(_ZERO) + rest
    return int(size)
