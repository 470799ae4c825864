"""Fit the tables of a graph to data, by EM where cells are missing, and write the network."""

import sys
import warnings
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path

import bayesat
from bayesat.cli import data, options
from bayesat.cli.output import check_output
from bayesat.models.errors import FileError


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("graph", metavar="GRAPH", help="a network, or JSON that learn wrote")
    parser.add_argument("source", metavar="DATA", help="a .csv, .tsv, .dat or .arff file")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the network's file")
    group = parser.add_argument_group("estimation")
    group.add_argument("--prior", metavar="COUNT", type=float, help="added to every count")
    group.add_argument("--ess", metavar="N", type=float, help="a BDeu prior of this sample size")
    group.add_argument(
        "--hidden",
        metavar="NAME=STATES",
        type=_hidden,
        action="append",
        default=[],
        help="a variable with no column, as in H=2 or H=low,high; repeatable",
    )
    group.add_argument("--iterations", metavar="N", type=int, help="default: until EM converges")
    group.add_argument("--tolerance", metavar="GAIN", type=float, help="EM stops below this gain")
    data.add_reading(parser)
    options.add_solving(parser)


def run(args: Namespace) -> None:
    from bayesat.models.formats import MODEL_FORMATS
    from bayesat.models.formats.text import format_suffix

    if format_suffix(Path(args.output)) not in MODEL_FORMATS:
        raise FileError(f"a model file's name ends in {' or '.join(MODEL_FORMATS)}", args.output)
    check_output(args)
    settings = data.given(args, "prior", "ess", "iterations", "tolerance", *options.LIMITS)
    settings |= data.reading_of(args) | {"hidden": dict(args.hidden) or None}
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        network = bayesat.fit(data.graph_in(args.graph), args.source, **settings)
    for warning in caught:
        print(f"bayesat: {warning.message}", file=sys.stderr)
    bayesat.save(network, args.output)


def _hidden(text: str) -> tuple[str, int | list[str]]:
    name, _, states = (part.strip() for part in text.partition("="))
    if not name or not states:
        raise ArgumentTypeError(f"{text!r} is not like H=2 or H=low,high")
    return name, int(states) if states.isdecimal() else [s.strip() for s in states.split(",")]
