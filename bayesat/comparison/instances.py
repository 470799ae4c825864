"""The instances of a comparison, with the files that lie beside them."""

import hashlib
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bayesat.models.errors import FileError, QueryError
from bayesat.models.formats import MODEL_READERS, FilePath, load, load_evidence, load_query
from bayesat.models.formats.text import file_errors, format_suffix
from bayesat.models.model import Model

_MODELS = tuple(suffix for suffix in MODEL_READERS if suffix != ".xml")  # that may be anything
_DATA = (".jkl", ".csv", ".tsv", ".dat", ".arff")


@dataclass(frozen=True)
class Problem:
    """What a contestant is given. A task of learning has a path and options, and no model."""

    task: str
    path: Path
    model: Model | None = None
    evidence: Mapping[str, Any] = field(default_factory=dict)
    query: tuple[str, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    def unobserved(self, names: Iterable[str]) -> list[str]:
        """Those of `names` that the evidence does not give one state."""
        return [name for name in names if not isinstance(self.evidence.get(name), str)]


@dataclass(frozen=True)
class Instance:
    name: str
    path: Path
    evidence: Path | None
    query: Path | None

    def problem(self, task: str, options: Mapping[str, Any]) -> Problem:
        if task == "learn":
            return Problem(task, self.path, options=options)
        model = load(self.path)
        evidence = load_evidence(self.evidence, model) if self.evidence else {}
        query = load_query(self.query, model) if self.query else ()
        return Problem(task, self.path, model, evidence, query)

    def digest(self) -> str:
        digest = hashlib.sha256()
        for path in filter(None, (self.path, self.evidence, self.query)):
            with file_errors(path), path.open("rb") as file:
                while block := file.read(1 << 20):
                    digest.update(block)
        return digest.hexdigest()


def instances_in(
    sources: FilePath | Iterable[FilePath], task: str, output: Path | None
) -> list[Instance]:
    """Files, and those of folders but for `output`. Each is named by its path as it was given."""
    found: dict[Path, Instance] = {}
    for source in [sources] if isinstance(sources, str | os.PathLike) else sources:
        if not isinstance(source, str | os.PathLike):
            raise QueryError(f"an instance is a file or a folder, not a {type(source).__name__}")
        for path in _files(Path(source), _DATA if task == "learn" else _MODELS):
            if not str(path).isprintable():
                raise FileError("the name holds a control character", repr(str(path)))
            if output is None or path.resolve() != output.resolve():
                found.setdefault(path.resolve(), _instance(path, task))
    if not found:
        raise QueryError("there are no instances to compare on")
    return list(found.values())


def _files(source: Path, suffixes: tuple[str, ...]) -> list[Path]:
    if not source.is_dir():
        return [source]
    files = sorted(
        path for path in source.glob("[!.]*") if format_suffix(path) in suffixes and path.is_file()
    )
    if not files:
        raise FileError(f"the folder has no file that ends in {', '.join(suffixes)}", str(source))
    return files


def _instance(path: Path, task: str) -> Instance:
    if not path.exists():
        raise FileError("no such file or folder", str(path))
    given = [file for suffix in (".evid", ".evid.json") if (file := _beside(path, suffix))]
    if len(given) > 1:
        raise FileError(f"both {given[0].name} and {given[1].name} lie beside it", str(path))
    evidence = given[0] if given and task != "learn" else None
    query = _beside(path, ".query") if task == "map" else None
    if task == "map" and query is None:
        raise FileError("the task map needs a .query file beside each model", str(path))
    return Instance(path.as_posix(), path.absolute(), evidence, query)


def _beside(path: Path, suffix: str) -> Path | None:
    """`a.uai.gz` goes with `a.uai.gz.evid`, `a.uai.evid` or `a.evid`."""
    plain = path.name.removesuffix(".gz")
    names = (stem + suffix for stem in (path.name, plain, Path(plain).stem))
    return next(filter(Path.is_file, map(path.absolute().with_name, names)), None)
