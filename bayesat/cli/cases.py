"""`bayesat marginals --cases`: each row of a file, with its posteriors or its gaps filled."""

import shutil
import sys
import tempfile
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from bayesat.cli import options
from bayesat.engine import Engine
from bayesat.models.case_files import DELIMITERS, CaseFile, csv_text, replacing, text_cells
from bayesat.models.errors import ImpossibleEvidence, QueryError, UnknownName
from bayesat.models.formats import opened
from bayesat.models.formats.text import FormatError
from bayesat.models.model import Model

_CELLS_PER_BLOCK = 1 << 17


def run(args: Namespace) -> None:
    model = options.model_of(args)
    wanted = options.variables_of(args, model) or ([] if args.fill else list(model.variables))
    with options.engine_of(args, model) as engine:
        if args.output is None:
            with tempfile.TemporaryFile("w+", encoding="utf-8") as spool:  # all or nothing
                spool.writelines(_answers(args, engine, model, wanted, ","))
                spool.seek(0)
                shutil.copyfileobj(spool, sys.stdout)
            return
        with opened(args.output, "an output", DELIMITERS) as (path, mark), replacing(path) as out:
            out.writelines(map(str.encode, _answers(args, engine, model, wanted, mark)))


def _answers(
    args: Namespace, engine: Engine, model: Model, wanted: list[str], delimiter: str
) -> Iterator[str]:
    with opened(args.cases, "a case", DELIMITERS):
        cases = CaseFile(Path(args.cases), model.names)
        added = [f"P({name}={state})" for name in wanted for state in model.variables[name]]
        for title in sorted(set(added).intersection(cases.header)):
            raise FormatError(f"it already has a column {title!r}")
        if others := [t for place, t in enumerate(cases.header) if place not in cases.variables]:
            listed = ", ".join(map(repr, others))
            print(f"bayesat: not variables, so copied as text: {listed}", file=sys.stderr)
        titles = text_cells([*cases.header, *added])
        yield csv_text([[title] for title in titles], delimiter)
        for block in cases.blocks(max(16, _CELLS_PER_BLOCK // len(titles))):
            seen = block[list(cases.variables)].rename(columns=cases.variables)
            try:
                posteriors = engine.predict_proba(seen, wanted).to_numpy().T if wanted else ()
                if args.fill:
                    block[list(cases.variables)] = engine.complete(seen).to_numpy()
            except (UnknownName, ImpossibleEvidence) as error:
                raise QueryError(f"{args.cases}, {error}") from None
            columns = [text_cells(column) for _, column in block.items()]
            columns += [[f"{p:.15g}" for p in column.tolist()] for column in posteriors]
            yield csv_text(columns, delimiter)
