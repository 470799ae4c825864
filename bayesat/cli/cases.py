"""`bayesat marginals --cases`: each row of a file, with its posteriors or its gaps filled."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from bayesat.cli import options
from bayesat.cli.output import write_table
from bayesat.engine import Engine
from bayesat.models.case_files import DELIMITERS, CaseFile, cells_of
from bayesat.models.errors import ImpossibleEvidence, QueryError, UnknownName
from bayesat.models.formats import opened
from bayesat.models.formats.spreadsheet import cell, csv_text
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model

_CELLS_PER_BLOCK = 1 << 18


def run(args: Namespace) -> None:
    model = options.model_of(args)
    with options.engine_of(args, model) as engine:
        write_table(args.output, DELIMITERS, lambda mark: _answers(args, engine, model, mark))


def _answers(args: Namespace, engine: Engine, model: Model, delimiter: str) -> Iterator[str]:
    wanted = options.variables_of(args, model) or ([] if args.fill else list(model.variables))
    added = [f"P({name}={state})" for name in wanted for state in model.variables[name]]
    shared = options.evidence_of(args, model)
    for name in (name for name, finding in shared.items() if not isinstance(finding, str)):
        raise QueryError(f"with --cases, a finding is one state, and that of {name!r} is not")
    with opened(args.cases, "a case", DELIMITERS):
        cases = CaseFile(Path(args.cases), model, args.copy, args.missing)
        _check_columns(cases, added, [*shared, *options.do_of(args, model)], args.copy)
        titles = [*cases.header, *added]
        yield csv_text(([cell(title)] for title in titles), delimiter)
        for block in cases.blocks(max(16, _CELLS_PER_BLOCK // (len(titles) + len(shared)))):
            columns = [column for _, column in block.items()]
            own = {name: cases.findings(columns[place]) for place, name in cases.variables.items()}
            seen = pd.DataFrame(own | shared, copy=False)
            try:
                posteriors = engine.predict_proba(seen, wanted).to_numpy().T if wanted else ()
                filled = engine.complete(seen) if args.fill else pd.DataFrame()
            except UnknownName as error:
                raise QueryError(f"{args.cases}, {error} (--missing declares a gap)") from None
            except ImpossibleEvidence as error:
                raise QueryError(f"{args.cases}, {error}") from None
            for place, name in cases.variables.items():
                columns[place] = filled.get(name, columns[place])
            numbers = ([f"{p:.15g}" for p in column.tolist()] for column in posteriors)
            yield csv_text([*map(cells_of, columns), *numbers], delimiter)


def _check_columns(cases: CaseFile, added: list[str], given: list[str], copied: list[str]) -> None:
    for title in sorted(set(added).intersection(cases.header)):
        raise FormatError(f"it already has a column {title!r}")
    for name in sorted(set(given).intersection(cases.variables.values())):
        raise FormatError(f"{name!r} has a column, and is also given for all rows")
    others = (title for place, title in enumerate(cases.header) if place not in cases.variables)
    if listed := ", ".join(repr(title) for title in others if title.strip() not in copied):
        print(f"bayesat: not variables, so copied as text: {listed}", file=sys.stderr)
