"""Write independent, exact samples from the posterior as CSV, one in each row."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli import options

if TYPE_CHECKING:
    import pandas as pd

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
    from bayesat.models.formats.text import format_suffix, write_files

    suffix = format_suffix(Path(args.output or "out.csv"))
    if suffix not in (".csv", ".tsv", ".txt", ""):
        raise bayesat.FileError("samples are written as .csv or .tsv", args.output)
    separator = "\t" if suffix == ".tsv" else ","
    model = options.model_of(args)
    engine = bayesat.Engine(
        model, threads=args.threads, time_limit=args.time_limit, memory_limit=args.memory_limit
    )
    evidence, do = options.condition_of(args, model), options.do_of(args, model)
    pieces = _as_csv(engine.sample(args.count, evidence, seed=args.seed, do=do), separator)
    if args.output is None:
        sys.stdout.writelines(pieces)
    else:
        write_files({Path(args.output): pieces})


def _as_csv(frame: pd.DataFrame, separator: str) -> Iterator[str]:
    from bayesat.models.formats.spreadsheet import defused

    header = [defused(name) for name in frame.columns]
    frame = frame.apply(lambda column: column.map(defused))
    for first in range(0, len(frame), _ROWS_AT_A_TIME):
        rows = frame.iloc[first : first + _ROWS_AT_A_TIME]
        yield rows.to_csv(
            sep=separator, header=False if first else header, index=False, lineterminator="\n"
        )
