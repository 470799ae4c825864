"""A node with a full table, and the ways to write its rows."""

import itertools
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from bayesat.models.labels import Labels

ROW_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Node:
    """A variable of a network, with its distribution for each combination of parent states.

    `table` holds those rows in order (nested or flat, the last parent changing fastest), or maps
    parent states to rows: `{("on", "yes"): [0.1, 0.9], ...}`. A row lists a probability for each
    of `states`, or maps states to probabilities.
    """

    name: str
    states: Sequence[object] | int
    table: object
    parents: Sequence[str] | str = ()


def row_of(row: object, states: Labels) -> object:
    return in_order(row, [states]) if isinstance(row, Mapping) else row


def in_order(keyed: Mapping[object, object], axes: Sequence[Labels]) -> list[object]:
    """The values of a mapping from combinations of states, the last axis changing fastest."""
    placed = {}
    for key, value in keyed.items():
        labels = key if isinstance(key, tuple) else (key,)
        if len(labels) != len(axes):
            raise ValueError(f"the key {key!r} should name {len(axes)} states")
        place = tuple(axis.position(label) for axis, label in zip(axes, labels, strict=True))
        if place in placed:
            raise ValueError(f"{key!r} is given twice")
        placed[place] = value
    places = itertools.product(*(range(len(axis.names)) for axis in axes))
    if len(placed) < math.prod(len(axis.names) for axis in axes):
        missing = next(place for place in places if place not in placed)
        named = ", ".join(axis.names[state] for axis, state in zip(axes, missing, strict=True))
        raise ValueError(f"nothing is given for ({named})")
    return [placed[place] for place in places]
