"""Write independent, exact samples from the posterior as CSV, one in each row."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli import options
from bayesat.cli.output import check_output, write_table

if TYPE_CHECKING:
    from bayesat.routes.sampling import Samples

_DELIMITERS = {".csv": ",", ".tsv": "\t", ".txt": ","}
_ROWS_AT_A_TIME = 10_000


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-n", "--count", type=options.rank, default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, help="the same seed gives the same samples")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    options.add_do(parser)
    options.add_evidence(parser)
    options.add_constraints(parser, "further evidence")
    options.add_solving(parser)


def run(args: Namespace) -> None:
    check_output(args)
    write_table(args.output, _DELIMITERS, lambda delimiter: _as_csv(_samples(args), delimiter))


def _samples(args: Namespace) -> Samples:
    model = options.model_of(args)
    engine = bayesat.Engine(
        model, threads=args.threads, time_limit=args.time_limit, memory_limit=args.memory_limit
    )
    evidence, do = options.condition_of(args, model), options.do_of(args, model)
    return engine._samples(args.count, evidence, args.seed, do=do or None)


def _as_csv(samples: Samples, delimiter: str) -> Iterator[str]:
    import numpy as np

    from bayesat.models.formats.spreadsheet import cell, csv_text

    yield csv_text(([cell(name)] for name in samples.variables), delimiter)
    cells = [np.array([*map(cell, states)], object) for states in samples.variables.values()]
    for first in range(0, samples.states.shape[1], _ROWS_AT_A_TIME):
        columns = zip(cells, samples.states[:, first : first + _ROWS_AT_A_TIME], strict=True)
        yield csv_text((texts[states].tolist() for texts, states in columns), delimiter)
