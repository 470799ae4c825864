"""Write a task in the format of an external solver."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bayesat.encoders.encodings import Encoding
from bayesat.engine_base import Variables
from bayesat.exchange import FORMATS
from bayesat.exchange.key import any_file
from bayesat.grounding import named_in
from bayesat.models.checks import require_choice
from bayesat.models.errors import QueryError
from bayesat.models.formats import FilePath, load
from bayesat.models.formats.text import format_suffix
from bayesat.models.model import Model, names_in
from bayesat.routes.question import Condition, Conditions

_ENCODED = ("cnf", "wcnf", "wcnf-old", "opb", "lp")
_CPSAT_SUFFIXES = (".pbtxt", ".txt")


def export(
    source: object,
    path: FilePath,
    *,
    task: str,
    format: str | None = None,
    evidence: Condition | None = None,
    variables: Variables | None = None,
    constraints: Conditions | None = None,
    encoding: str = "compact",
    at_most_one: str = "pairwise",
    presolve: bool = False,
    **options: Any,
) -> list[Path]:
    """Write a problem to `path`, and return the files written, that one first.

    The `task` is "count", "mpe" or "map" (of `variables`) for a model or its file, and "learn" for
    whatever `learn` takes, with its `options`. The suffix of `path` gives the default `format`.
    The problem is whole unless `presolve` is set. `decode` reads the solver's answer.

    A relational network is ground as far as the query needs; wholly, if that names no atom.
    """
    chosen = Encoding(encoding, at_most_one)
    require_choice("task", task, FORMATS)
    with any_file(path) as file:
        format = _format_of(task, format, file)
        if isinstance(source, str | os.PathLike) and Path(source).resolve() == file.resolve():
            raise QueryError(f"the export would replace its own source, {file}")
    if chosen != Encoding() and (task == "learn" or format not in _ENCODED):
        raise QueryError(f"{task} as {format} has one encoding, so none can be chosen")
    if (variables is None) == (task == "map"):
        raise QueryError("variables (-v) go with the task map, which needs them")

    if task == "learn":
        from bayesat.exchange.structures import export_structure

        if evidence is not None or constraints is not None:
            raise QueryError("learning takes no evidence and no constraints on states")
        return export_structure(source, file, format, presolve, options)

    from bayesat.exchange.inference import export_query
    from bayesat.exchange.query import Query

    if options:
        raise QueryError(f"the task {task} has no option {next(iter(options))!r}")
    model = load(source) if isinstance(source, str | os.PathLike) else source
    if not isinstance(model, Model):
        from bayesat.models.relational.network import RelationalNetwork

        if not isinstance(model, RelationalNetwork):
            raise QueryError(f"the task {task} takes a model or its file, not {source!r}")
        evidence, variables, constraints = map(_reusable, (evidence, variables, constraints))
        asked = () if variables is None else names_in(variables)
        atoms = [*asked, *named_in(evidence), *named_in(constraints)]
        model = model.ground(atoms if atoms and task != "mpe" else None)
    model.require_true_tables("an export")
    query = Query.of(model, task, evidence, variables, constraints, presolve)
    return export_query(query, file, format, chosen)


def _reusable(argument: Any) -> Any:
    return list(argument) if isinstance(argument, Iterator) else argument


def _format_of(task: str, given: str | None, path: Path) -> str:
    suffix = format_suffix(path)
    format = given or ("cpsat" if suffix in _CPSAT_SUFFIXES else suffix[1:])
    if format not in FORMATS[task]:
        cause = f"{given!r} is no format" if given else f"the name {path.name!r} gives no format"
        raise QueryError(f"{cause} of the task {task}; choose from {', '.join(FORMATS[task])}")
    return format
