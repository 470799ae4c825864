"""Columns of numbers cut into intervals, each closed on the left."""

import numbers
import re
import shlex
from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import TypeAlias

import numpy as np

from bayesat.models.arrays import Floats
from bayesat.models.errors import QueryError
from bayesat.models.learning.columns import Column, label_of, numbers_in

Cuts: TypeAlias = int | Iterable[float]
"""A number of bins with about as many rows each, or the edges between bins."""
Bins: TypeAlias = int | Mapping[str, Cuts | None] | None


def binned(column: Column, cuts: Cuts) -> Column:
    """With the edges 18 and 65, the states are `<18`, `18..65` and `>=65`."""
    values = numbers_in(column.labels)
    refuse_strays(column, values)
    if isinstance(cuts, numbers.Integral) and int(cuts) >= 2:
        edges = _quantile_edges(values, column.counts(), int(cuts))
    else:
        edges = _given_edges(column.name, cuts)
    marks = [label_of(edge) for edge in edges.tolist()]
    labels = ["all"]
    if marks:
        labels = [f"<{marks[0]}", *(f"{a}..{b}" for a, b in pairwise(marks)), f">={marks[-1]}"]
    return column.recoded(labels, np.searchsorted(edges, values, side="right").tolist())


def refuse_strays(column: Column, values: Floats, otherwise: str = "") -> None:
    """Raise at the first cell that has no value, and say how to pass over all such."""
    strays = column.texts(values)
    if not strays:
        return
    fix = "write it as one"
    if marks := [text for text in strays if not re.search(r"\d", text) or text[0] == "#"][:5]:
        flags = " ".join(f"--missing={shlex.quote(mark)}" for mark in marks)
        fix = f"if it marks a gap, pass missing={marks!r} ({flags})"
    raise column.fault(marks or strays, f"{{}} is not a plain number; {fix}{otherwise}")


def _quantile_edges(values: Floats, counts: list[int], bins: int) -> Floats:
    """Equal values share a bin, so ties may leave fewer bins. None is empty."""
    distinct, places = np.unique(values, return_inverse=True)
    if len(distinct) <= bins:
        return distinct[1:]
    below = np.cumsum(np.bincount(places, counts))  # the rows under a cut after each value
    nearest = np.interp(below[-1] * np.arange(1, bins) / bins, below[:-1], range(len(below) - 1))
    gaps = np.unique(nearest.round().astype(int))
    return np.array([_round_edge(float(distinct[g]), float(distinct[g + 1])) for g in gaps])


def _round_edge(low: float, high: float) -> float:
    """A number with few digits in (low, high]."""
    middle = low / 2 + high / 2
    edges = (float(f"{near:.{digits}g}") for digits in range(1, 17) for near in (middle, high))
    return next((edge for edge in edges if low < edge <= high), high)


def _given_edges(name: str, cuts: object) -> Floats:
    try:
        edges = np.array(cuts, float)
    except (TypeError, ValueError):
        edges = np.empty(0)
    if (
        edges.ndim != 1
        or not edges.size
        or not np.isfinite(edges).all()
        or any(np.diff(edges) <= 0)
    ):
        raise QueryError(
            f"the bins of {name!r} are a count from 2 up, or ascending finite edges; got {cuts!r}"
        )
    return edges
