"""Where results go: as text or JSON, to standard output or a file."""

import json
import math
import shutil
import sys
import tempfile
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Iterable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Protocol, TypeVar

from bayesat.models.errors import FileError, LimitExceeded

_INPUTS = (
    *("model", "domain", "evidence_file", "query_file", "cases", "problem", "answer"),
    *("source", "graph", "start", "super_structure", "colours"),
)
"""The arguments of any command that may name a file to read."""


class _Result(Protocol):
    def to_dict(self) -> object: ...


_Ranked = TypeVar("_Ranked", bound=_Result)


def add_output(parser: ArgumentParser, uai: bool = False, files: str | None = None) -> None:
    group = parser.add_argument_group("output")
    forms = group.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="write JSON instead of a table")
    if uai:
        forms.add_argument("--uai", action="store_true", help="write a UAI competition result")
    group.add_argument("-o", "--output", metavar="FILE", help=f"write {files or 'the result'} here")
    parser.set_defaults(only_reports=files is None)


def report(args: Namespace, text: Callable[[], str], data: Callable[[], object]) -> None:
    """Write a result in the form that was asked for. The other form is never computed."""
    is_named_json = (args.output or "").lower().removesuffix(".gz").endswith(".json")
    is_json = args.json or (is_named_json and not getattr(args, "uai", False))
    result = json.dumps(_plain(data()), ensure_ascii=False) if is_json else text()
    if args.output is None:
        print(result)
    else:
        _write(args.output, f"{result}\n")


def report_ranking(
    args: Namespace,
    ranking: Iterator[_Ranked],
    count: int,
    key: str,
    text: Callable[[list[_Ranked]], str],
) -> None:
    """If a limit or Ctrl-C cuts it short, the ranks so far are written before the error."""
    found: list[_Ranked] = []
    deadline = time.monotonic() + (args.time_limit or math.inf)

    def write(complete: bool) -> None:
        ranks = (each.to_dict() for each in found)
        report(args, lambda: text(found), lambda: {key: [*ranks], "complete": complete})

    try:
        for result in ranking:
            found.append(result)
            if len(found) < count and time.monotonic() > deadline:
                raise LimitExceeded(f"the time limit of {args.time_limit:g} s was reached")
    except (LimitExceeded, KeyboardInterrupt) as error:
        if not found:
            raise
        write(complete=False)
        if isinstance(error, LimitExceeded):
            raise LimitExceeded(f"the ranking stops at rank {len(found)}: {error}") from None
        raise
    write(complete=True)


def write_table(
    name: str | None, delimiters: Mapping[str, str], text: Callable[[str], Iterable[str]]
) -> None:
    """All or nothing of a table of any length. `text` takes the delimiter that the suffix names."""
    from bayesat.models.formats import opened
    from bayesat.models.formats.delimited import replacing

    if name is None:
        with tempfile.TemporaryFile("w+", encoding="utf-8", newline="") as spool:
            spool.writelines(text(","))
            spool.seek(0)
            shutil.copyfileobj(spool, sys.stdout)
    else:
        formats = delimiters if Path(name).suffix else {"": ","}  # such as /dev/stdout
        with opened(name, "an output", formats) as (path, mark), replacing(path) as stream:
            stream.writelines(map(str.encode, text(mark)))


def check_output(args: Namespace, *outputs: str | None, beside: Iterable[str] = ()) -> None:
    """Refuse now what would lose a long search, or a file that the command reads.

    The files are `-o` and `outputs`, and those named after `-o` with a suffix in `beside`.
    """
    inputs = [Path(name) for key in _INPUTS if isinstance(name := getattr(args, key, None), str)]
    if "problem" in args:
        inputs.append(Path(f"{args.problem}.key"))
    if args.output is not None:
        outputs += tuple(args.output + suffix for suffix in ("", *beside))
    for name in filter(None, outputs):
        if not Path(name).parent.is_dir():
            raise FileError("there is no such folder", name)
        if Path(name).is_file() and any(f.exists() and f.samefile(name) for f in inputs):
            raise FileError("the output would replace the input; give it another name", name)
        if Path(name).is_file() and getattr(args, "only_reports", False) and _is_model(name):
            raise FileError("the result would replace a model; give it another name", name)


def _is_model(name: str) -> bool:
    from bayesat.models.formats import MODEL_READERS

    return name.lower().removesuffix(".gz").endswith((*MODEL_READERS, ".rbn"))


def _write(name: str, text: str) -> None:
    from bayesat.models.formats.text import file_errors, write_text

    with file_errors(name):
        write_text(Path(name), text)


def _plain(data: object) -> object:
    """JSON has no fractions, which become text, and no infinities, which become null."""
    if isinstance(data, Mapping):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None
    return str(data) if isinstance(data, Fraction) else data
