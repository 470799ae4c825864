"""The key of an exported file: all that decoding needs, as plain JSON under a version.

It spells out what each solver variable means, so decoding never runs an encoder. The JSON is
ASCII without white space, cut into short comment lines: no name can end a comment or pass for a
keyword. A format without comments has its key in a file beside it. docs/export.md lists the fields.
"""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.formats import FilePath, opened
from bayesat.models.formats.text import FormatError, format_suffix, read_text, write_files

VERSION = 1

Key: TypeAlias = dict[str, Any]

_WIDTH = 200
_LINE = re.compile(r"^[c*#\\] bayesat-key (\S+)", re.MULTILINE)


def comment_lines(key: Key, mark: str) -> Iterator[str]:
    text = as_json(key)
    return (f"{mark} bayesat-key {text[at : at + _WIDTH]}\n" for at in range(0, len(text), _WIDTH))


def as_json(key: Key) -> str:
    text = json.dumps({"version": VERSION, **key}, separators=(",", ":"), default=np.ndarray.tolist)
    return text.replace(" ", r"\u0020")


def beside(path: Path, suffix: str) -> Path:
    return path.with_name(path.name + suffix)


def arrays_in(fields: Mapping[str, list[float]], real: str) -> dict[str, Numbers]:
    """Whole numbers, but for the field `real`."""
    return {name: np.array(v, float if name == real else np.int64) for name, v in fields.items()}


@contextmanager
def any_file(path: FilePath) -> Iterator[Path]:
    """A file of any name. Whatever goes wrong with it becomes a FileError."""
    suffix = format_suffix(Path(str(path)))
    with opened(path, "a", {suffix: None}) as (file, _):
        yield file


def read_key(path: Path, text: str) -> Key:
    """The key of the file at `path`, which holds `text`."""
    written = "".join(_LINE.findall(text))
    if not written:
        if not beside(path, ".key").is_file():
            raise FormatError(
                f"it has no key, in its comments or in {path.name}.key, so it cannot be decoded"
            )
        written = read_text(beside(path, ".key"))
    try:
        key: Key = json.loads(written)
        version = key["version"]
    except (ValueError, TypeError, KeyError, RecursionError):
        raise FormatError("its key is damaged; export it again") from None
    if version != VERSION:
        raise FormatError(f"its key has version {version!r}, and this release reads {VERSION}")
    return key


def write(files: Mapping[Path, Iterable[str]]) -> list[Path]:
    """Stream each file's text, and replace none until all are complete."""
    with any_file(next(iter(files))):
        write_files(files)
    return list(files)
