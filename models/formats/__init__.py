"""Models, evidence and queries in files. The suffix names the format, and `.gz` may follow it."""

import gc
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, AnyStr, TypeAlias, TypeVar, cast, overload

from bayesat.models.errors import FileError, QueryError
from bayesat.models.evidence import Evidence, describe, resolve
from bayesat.models.formats import bif, dimacs, hugin, json_evidence, netica, uai, xdsl, xmlbif
from bayesat.models.formats.text import (
    FormatError,
    file_errors,
    format_suffix,
    read_bytes,
    read_text,
    write_text,
)
from bayesat.models.model import Model, names_in

if TYPE_CHECKING:
    from bayesat.models.relational.domain import Domain
    from bayesat.models.relational.network import RelationalNetwork

FilePath: TypeAlias = str | os.PathLike[str]
_Format = TypeVar("_Format")


def _from_text(read: Callable[[str], Model]) -> Callable[[Path], Model]:
    return lambda file: read(_filled(read_text(file)))


def _from_bytes(read: Callable[[bytes], Model]) -> Callable[[Path], Model]:
    return lambda file: read(_filled(read_bytes(file)))


def _filled(content: AnyStr) -> AnyStr:
    if not content or content.isspace():
        raise FormatError("the file is empty", 1)
    return content


# Each suffix has a reader of a file and a writer to text, which object by raising FormatError.
MODEL_FORMATS: dict[str, tuple[Callable[[Path], Model], Callable[[Model], str]]] = {
    ".bif": (_from_text(bif.read), bif.write),
    ".uai": (_from_text(uai.read), uai.write),
    ".net": (_from_text(hugin.read), hugin.write),
    ".xdsl": (_from_bytes(xdsl.read), xdsl.write),
    **dict.fromkeys([".xmlbif", ".bifxml", ".xml"], (_from_bytes(xmlbif.read), xmlbif.write)),
}
MODEL_READERS = {suffix: read for suffix, (read, _) in MODEL_FORMATS.items()}
MODEL_READERS[".dne"] = _from_text(netica.read)
MODEL_READERS |= dict.fromkeys([".cnf", ".wcnf"], _from_text(dimacs.read))
_EVIDENCE_FORMATS = {
    ".evid": (uai.read_evidence, uai.write_evidence),
    ".json": (json_evidence.read, json_evidence.write),
}
_QUERY_FORMATS = {".query": (uai.read_query, uai.write_query)}


@overload
def load(path: FilePath) -> Model: ...
@overload
def load(path: FilePath, domain: "FilePath | int | Domain") -> "RelationalNetwork": ...
def load(
    path: FilePath, domain: "FilePath | int | Domain | None" = None
) -> "Model | RelationalNetwork":
    """The model in a BIF, XMLBIF, NET, XDSL, DNE, UAI or weighted CNF file.

    A `.rbn` file needs a domain: a `.rdef` file, a number of objects, or a `Domain`.
    """
    with opened(path, "a model", {**MODEL_READERS, ".rbn": None}) as (file, read):
        if read is None and domain is None:
            raise FormatError("a relational network needs a domain: a .rdef file or a size")
        if read is None:
            return _relational(read_text(file), domain)
        if domain is not None:
            raise FormatError("only a relational network (.rbn) takes a domain")
        with _uncollected():
            return read(file)


def _relational(text: str, domain: object) -> "RelationalNetwork":
    from bayesat.models.formats import primula, rdef
    from bayesat.models.relational.domain import Domain

    if isinstance(domain, str | os.PathLike):
        with opened(domain, "a domain", {".rdef": rdef.read}) as (file, read):
            domain = read(read_text(file))
    return primula.read_network(
        text, domain if isinstance(domain, Domain) else Domain(cast(int, domain))
    )


def save(model: "Model | RelationalNetwork", path: FilePath) -> None:
    """Write a model so that `load` returns an equal one. A relational network is grounded.

    Noisy nodes become full tables in BIF, XMLBIF and NET.
    """
    if hasattr(model, "ground"):
        model = model.ground()
    if not isinstance(model, Model):
        raise QueryError(f"save takes a model and then a path, not a {type(model).__name__} first")
    model.require_true_tables("a file")
    with opened(path, "a model", MODEL_FORMATS) as (file, (_, write)), _uncollected():
        write_text(file, write(model))


def load_evidence(path: FilePath, model: Model) -> dict[str, object]:
    """The evidence in an `.evid` or `.json` file, under the model's names."""
    with opened(path, "an evidence", _EVIDENCE_FORMATS) as (file, (read, _)):
        return describe(model, read(read_text(file), model))


def save_evidence(evidence: Evidence, path: FilePath, model: Model) -> None:
    """Write any evidence as `.json`, or observed states as `.evid`."""
    with opened(path, "an evidence", _EVIDENCE_FORMATS) as (file, (_, write)):
        write_text(file, write(resolve(model, evidence), model))


def load_query(path: FilePath, model: Model) -> tuple[str, ...]:
    """The names of the variables in a `.query` file, in its order."""
    with opened(path, "a query", _QUERY_FORMATS) as (file, (read, _)):
        return tuple(model.names.names[variable] for variable in read(read_text(file), model))


def save_query(variables: Iterable[object] | str, path: FilePath, model: Model) -> None:
    """Write some of the model's variables as a `.query` file."""
    positions = list(dict.fromkeys(map(model.names.position, names_in(variables))))
    with opened(path, "a query", _QUERY_FORMATS) as (file, (_, write)):
        write_text(file, write(positions, model))


@contextmanager
def _uncollected() -> Iterator[None]:
    """Pause the search for cyclic garbage, which would double the time for a large file."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@contextmanager
def opened(
    path: FilePath, kind: str, formats: Mapping[str, _Format]
) -> Iterator[tuple[Path, _Format]]:
    """A file and its format. Whatever goes wrong with it becomes a FileError."""
    if not isinstance(path, str | os.PathLike):
        raise FileError("this is not a path", repr(path))
    file = Path(path)
    with file_errors(path):
        suffix = format_suffix(file)
        if suffix not in formats:
            raise FormatError(f"{kind} file's name ends in {' or '.join(formats)}, with .gz or not")
        yield file, formats[suffix]
