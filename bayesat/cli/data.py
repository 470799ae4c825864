"""The arguments that `learn` and `fit` share: how to read data, and graphs in files."""

from __future__ import annotations

import json
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayesat.cli import options
from bayesat.models.errors import FileError

if TYPE_CHECKING:
    from bayesat.models.network import BayesianNetwork


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading data")
    group.add_argument("--no-header", action="store_true", help="the first row is data")
    group.add_argument(
        "--missing", metavar="TEXT", action="append", help="marks a gap, like ? and *; repeatable"
    )
    group.add_argument(
        "--bins",
        metavar="[NAME=]BINS",
        type=_bins,
        action="append",
        default=[],
        help="3 for every continuous column, age=4, or edges as in age=18,65; repeatable",
    )
    group.add_argument(
        "--categorical",
        metavar="NAME",
        action="append",
        default=[],
        help="keep each value of this column as a state; repeatable",
    )


def reading_of(args: Namespace) -> dict[str, Any]:
    bins = dict(args.bins) | dict.fromkeys(args.categorical)
    return {"header": not args.no_header, "missing": args.missing, "bins": bins or None}


def given(args: Namespace, *names: str) -> dict[str, Any]:
    """Those of the options that were typed. The library holds the defaults of the others."""
    return {name: getattr(args, name) for name in names if getattr(args, name) is not None}


def graph_in(name: str) -> BayesianNetwork | Mapping[str, Sequence[str]]:
    """A network, or the parents in JSON: as `learn` writes them, or as a bare mapping."""
    from bayesat.models.formats import opened
    from bayesat.models.formats.text import format_suffix, read_text
    from bayesat.models.network import BayesianNetwork

    if format_suffix(Path(name)) == ".json":
        with opened(name, "a graph", {".json": _parents}) as (file, read):
            return read(read_text(file))
    model = options.model_of(Namespace(model=name))
    if not isinstance(model, BayesianNetwork):
        raise FileError("it holds a Markov random field, which has no arcs", name)
    return model


def _parents(text: str) -> Mapping[str, Sequence[str]]:
    from bayesat.models.formats.text import FormatError

    try:
        graph = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise FormatError(f"it is not JSON: {error}") from None
    if isinstance(graph, dict) and isinstance(graph.get("parents"), dict):
        graph = graph["parents"]
    if not isinstance(graph, dict) or not all(
        isinstance(own, list) and all(isinstance(parent, str) for parent in own)
        for own in graph.values()
    ):
        raise FormatError('expected one graph, as in {"parents": {"A": [], "B": ["A"]}}')
    return graph


def _bins(text: str) -> tuple[str, int | list[float]]:
    name, _, cuts = text.rpartition("=")
    try:
        if cuts.strip().isdecimal():
            return name or "*", int(cuts)
        return name or "*", [float(edge) for edge in cuts.rstrip(",").split(",")]
    except ValueError:
        raise ArgumentTypeError(f"{text!r} is not like 3, age=4 or age=18,65") from None
