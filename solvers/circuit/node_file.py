"""Files that list a circuit's nodes under a header that counts them."""

import io
import itertools
import tempfile
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TextIO

from bayesat.models.errors import FileError
from bayesat.models.formats.text import FormatError, write_files


def write_nodes(
    path: Path, fill: Callable[[TextIO], str], beside: Mapping[Path, Iterable[str]]
) -> None:
    """`fill` writes the nodes to a scratch file, and returns their header.

    Neither `path` nor a file `beside` it is replaced until all are complete.
    """
    try:
        with tempfile.TemporaryFile("w+", encoding="ascii", newline="\n") as scratch:
            header = fill(scratch)
            scratch.seek(0)
            body = iter(lambda: scratch.read(io.DEFAULT_BUFFER_SIZE), "")
            write_files({path: itertools.chain([header], body), **beside})
    except OSError as error:
        raise FileError(error.strerror or str(error), str(path)) from None
    except FormatError as error:
        raise FileError(str(error), str(path)) from None
