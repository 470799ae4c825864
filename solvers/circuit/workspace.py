"""The memory in which a circuit is evaluated."""

from typing import NamedTuple

from bayesat.models.arrays import Codes, Floats, Ints


class Workspace(NamedTuple):
    """All that a pass writes. Arrays of cells have a second axis if there are many lanes."""

    tables: Floats
    values: Floats
    flows: Floats
    value_at: Ints
    """Where each slot begins: a table in `tables`, the others in `values`."""
    flow_at: Ints
    """Where each slot begins in `flows`. Tables have no flows."""
    bounds: Floats
    """For each slot, what `scaling` knows about its cells."""
    scales: Floats
    """For each slot, the power of two by which it was multiplied."""
    shifts: Floats
    """For each slot, log2 of what it must be multiplied by to undo all scaling at or below it."""
    block: Floats
    offsets: Codes
    ports: Ints
    digits: Ints
