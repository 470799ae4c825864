"""The record of a run, and the file of records: CSV or JSON lines, with one line for each run.

A line counts once its newline is written, so an interruption costs at most the run on that line.
"""

import csv
import io
import json
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any, get_args

from bayesat.models.errors import FileError
from bayesat.models.formats.spreadsheet import defused
from bayesat.models.formats.text import file_errors

FORMAT = "bayesat-runs-1"


@dataclass(frozen=True)
class Run:
    """What one contestant did on one instance."""

    task: str
    instance: str
    contestant: str
    time_limit: float
    memory_limit: float
    threads: int
    digest: str
    """Of the instance's files, the contestant's definition and the options of the task."""
    status: str
    """solved, impossible, feasible, timeout, memout, unsupported or error."""
    value: float | None = None
    seconds: float | None = None
    peak_bytes: int | None = None
    variables: int | None = None
    clauses: int | None = None
    message: str = ""

    @property
    def is_solved(self) -> bool:
        return self.status in ("solved", "impossible")


_COLUMNS = ["format", *(field.name for field in fields(Run))]


class RunFile:
    """The runs recorded so far. Nothing is written until `append`."""

    def __init__(self, path: Path) -> None:
        if path.suffix.lower() not in (".csv", ".jsonl"):
            raise FileError("the name of a file of runs ends in .csv or .jsonl", str(path))
        self.path, self._is_csv = path, path.suffix.lower() == ".csv"
        self._header = f"{','.join(_COLUMNS)}\n".encode() if self._is_csv else b""
        with file_errors(self.path):
            content = path.read_bytes() if path.exists() else b""
        self._end = content.rfind(b"\n") + 1
        lines = content[: self._end].decode("utf-8-sig", "replace").split("\n")
        opening = self._header or b'{"format": "%s"' % FORMAT.encode()
        if self._end:
            is_ours = not self._is_csv or next(csv.reader(lines)) == _COLUMNS
        else:
            is_ours = opening.startswith(content[: len(opening)])
        if not is_ours:
            raise FileError(f"this is not a file of runs in the format {FORMAT}", str(path))
        numbered = list(enumerate(lines, 1))[self._is_csv :]
        self.runs = [self._parsed(line, number) for number, line in numbered if line.strip()]

    def start(self) -> None:
        """Drop a half-written last line, and show that the file can be written."""
        with file_errors(self.path), self.path.open("ab") as file:
            file.truncate(self._end)
            file.write(b"" if self._end else self._header)

    def append(self, run: Run) -> None:
        record, line = {"format": FORMAT, **asdict(run)}, io.StringIO()
        if self._is_csv:
            writer = csv.writer(line, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
            writer.writerow(map(_escaped, record.values()))
        else:
            print(json.dumps(record), file=line)
        with file_errors(self.path), self.path.open("ab") as file:
            file.write(line.getvalue().encode(errors="backslashreplace"))

    def _parsed(self, line: str, number: int) -> Run:
        try:
            if self._is_csv:
                record = dict(zip(_COLUMNS, next(csv.reader([line])), strict=True))
                record = {name: cell.removeprefix("'") for name, cell in record.items()}
            else:
                record = json.loads(line)
            if record["format"] == FORMAT:
                return Run(*(_typed(field.type, record[field.name]) for field in fields(Run)))
        except (ValueError, TypeError, KeyError, csv.Error):
            pass
        raise FileError(f"this is not a run in the format {FORMAT}", str(self.path), number)


def _escaped(cell: object) -> object:
    """A leading apostrophe is doubled, so that defusing can be undone."""
    if not isinstance(cell, str):
        return cell
    return f"'{cell}" if cell.startswith("'") else defused(cell)


def _typed(kind: Any, cell: object) -> Any:
    if optional := get_args(kind):
        return None if cell in ("", None) else optional[0](cell)
    return kind(cell)
