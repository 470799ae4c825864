"""Files as text: UTF-8, plain or gzipped, read up to a cap and replaced in one step."""

import contextlib
import gzip
import itertools
import os
import stat
import zlib
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import BinaryIO

from bayesat.models.errors import FileError

MAX_BYTES = 256 * 2**20  # after unzipping
_SMALL_BYTES = 2**16
_BATCH = 256  # pieces of text to a write


class FormatError(ValueError):
    """What a reader or writer objects to. The caller knows the path, and makes it a FileError."""

    def __init__(self, cause: str, line: int | None = None) -> None:
        super().__init__(cause)
        self.line = line


@contextlib.contextmanager
def file_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    """Whatever goes wrong with the file becomes a FileError."""
    try:
        yield
    except FormatError as error:
        raise FileError(str(error), os.fspath(path), error.line) from None
    except OSError as error:
        raise FileError(error.strerror or str(error), os.fspath(path)) from None


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def last_line(text: str) -> int:
    return line_at(text, len(text.rstrip()))


def format_suffix(path: Path) -> str:
    """The suffix that names the format, in lower case."""
    return (Path(path.stem) if is_zipped(path) else path).suffix.lower()


def read_bytes(path: Path) -> bytes:
    try:
        with gzip.open(path) if is_zipped(path) else path.open("rb") as stream:
            content = stream.read(_SMALL_BYTES)  # a read sets aside all the bytes it asks for
            if len(content) == _SMALL_BYTES:
                content += stream.read(MAX_BYTES + 1 - _SMALL_BYTES)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FormatError(f"it cannot be unzipped: {error}") from None
    if len(content) > MAX_BYTES:
        raise FormatError(f"it holds more than the limit of {MAX_BYTES >> 20} MiB of text")
    return content


def read_text(path: Path) -> str:
    """A file's text, without a byte order mark and with every line ending in a line feed."""
    content = read_bytes(path)
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        cause = f"the byte {error.object[error.start]:#x} is not UTF-8; save the file as UTF-8 text"
        raise FormatError(cause, error.object.count(b"\n", 0, error.start) + 1) from None


def write_text(path: Path, text: str) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    write_files({path: [text]})


def write_files(files: Mapping[Path, Iterable[str]]) -> None:
    """Stream pieces of text into each file. None is replaced until all are complete."""
    with contextlib.ExitStack() as drafts:
        for path, pieces in files.items():
            stream = drafts.enter_context(draft_of(path))
            if is_zipped(path):
                with gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as zipped:
                    zipped.writelines(_encoded(pieces))
            else:
                stream.writelines(_encoded(pieces))
            stream.flush()


def _encoded(pieces: Iterable[str]) -> Iterator[bytes]:
    size, rest = 0, iter(pieces)
    while batch := list(itertools.islice(rest, _BATCH)):
        content = "".join(batch).encode(errors="backslashreplace")  # a lone surrogate, as in JSON
        size += len(content)
        require_writable_size(size)
        yield content


def require_writable_size(size: int) -> None:
    if size > MAX_BYTES:
        raise FormatError(f"it would hold more than the limit of {MAX_BYTES >> 20} MiB of text")


@contextlib.contextmanager
def draft_of(path: Path) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` if the block ends well."""
    try:
        old_mode = path.stat().st_mode
    except FileNotFoundError:
        old_mode = None
    if old_mode is not None and not stat.S_ISREG(old_mode):  # a pipe or a device is not replaced
        with path.open("wb") as stream:
            yield stream
        return
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".{os.urandom(8).hex()}.part")
    try:
        with draft.open("xb") as stream:
            if old_mode is not None:
                draft.chmod(stat.S_IMODE(old_mode))
            yield stream
            if old_mode is not None:  # even a power cut must leave the old content or the new
                stream.flush()
                os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def is_zipped(path: Path) -> bool:
    return path.suffix.lower() == ".gz"
