"""Write independent, exact samples from the posterior as CSV, one in each row."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli import options
from bayesat.cli.findings import parse_findings

if TYPE_CHECKING:
    import pandas as pd

_ROWS_AT_A_TIME = 10_000


def configure(parser: ArgumentParser) -> None:
    options.add_model(parser)
    parser.add_argument("-n", "--count", type=options.rank, default=1000, help="default: 1000")
    parser.add_argument("--seed", type=int, help="the same seed gives the same samples")
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")
    parser.add_argument(
        "--do",
        metavar="NAME=STATE",
        action="append",
        default=[],
        help="set a variable by intervention; repeatable",
    )
    options.add_evidence(parser)
    options.add_constraints(parser, "further evidence")
    options.add_solving(parser)


def run(args: Namespace) -> None:
    from bayesat.models.formats.text import write_files

    model = options.model_of(args)
    engine = bayesat.Engine(
        model, threads=args.threads, time_limit=args.time_limit, memory_limit=args.memory_limit
    )
    evidence, do = options.condition_of(args, model), parse_findings(model, args.do)
    pieces = _as_csv(engine.sample(args.count, evidence, seed=args.seed, do=do or None))
    if args.output is None:
        sys.stdout.writelines(pieces)
    else:
        write_files({Path(args.output): pieces})


def _as_csv(frame: pd.DataFrame) -> Iterator[str]:
    from bayesat.models.formats.spreadsheet import defused

    header = [defused(name) for name in frame.columns]
    frame = frame.apply(lambda column: column.map(defused))
    for first in range(0, len(frame), _ROWS_AT_A_TIME):
        rows = frame.iloc[first : first + _ROWS_AT_A_TIME]
        yield rows.to_csv(header=False if first else header, index=False, lineterminator="\n")
