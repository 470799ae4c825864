"""Where results go: as text or JSON, to standard output or a file."""

import json
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Mapping
from fractions import Fraction
from pathlib import Path

from bayesat.models.errors import FileError


def add_output(parser: ArgumentParser, uai: bool = False) -> None:
    group = parser.add_argument_group("output")
    forms = group.add_mutually_exclusive_group()
    forms.add_argument("--json", action="store_true", help="write JSON instead of a table")
    if uai:
        forms.add_argument("--uai", action="store_true", help="write a UAI competition result")
    group.add_argument("-o", "--output", metavar="FILE", help="write here, whole or not at all")


def report(args: Namespace, text: Callable[[], str], data: Callable[[], object]) -> None:
    """Write a result in the form that was asked for. The other form is never computed."""
    result = json.dumps(_plain(data()), ensure_ascii=False) if args.json else text()
    if args.output is None:
        print(result)
    else:
        _write(args.output, f"{result}\n")


def _write(name: str, text: str) -> None:
    from bayesat.models.formats.text import FormatError, write_text

    try:
        write_text(Path(name), text)
    except FormatError as error:
        raise FileError(str(error), name) from None
    except OSError as error:
        raise FileError(error.strerror or str(error), name) from None


def _plain(data: object) -> object:
    """JSON has no fractions, which become text, and no infinities, which become null."""
    if isinstance(data, Mapping):
        return {key: _plain(value) for key, value in data.items()}
    if isinstance(data, list | tuple):
        return [_plain(value) for value in data]
    if isinstance(data, float) and not math.isfinite(data):
        return None
    return str(data) if isinstance(data, Fraction) else data
