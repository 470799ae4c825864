"""Where the cells of a circuit live, and for how long.

Taken depth first, the layers of a tree need only a stack: a layer's inputs lie on top of it, and
go when the layer is done. We keep two, growing from the ends of one array, and put a layer on the
stack opposite to its inputs, so that nothing is ever moved. That serves the values of a count and,
backwards in time, the flows of a downward pass.

A downward pass also needs every value. If they do not fit, the layers are cut into segments; only
the values that cross a cut are kept, and each segment is computed again just before it is descended
(Griewank and Walther 2000). If those are still too many, each segment is cut in the same way.
Every such *tier* of cuts costs one more upward pass.
"""

import math
from typing import NamedTuple, TypeVar

import numpy as np

from bayesat.models.arrays import Ints, starts
from bayesat.models.jit import kernel
from bayesat.solvers.circuit.layers import Circuit

Size = TypeVar("Size", int, Ints)

FEW_CELLS = 1 << 16
"""Up to here, plain storage stays in cache."""

_MOST_TIERS = 3


class Storage(NamedTuple):
    sequence: Ints
    """The layers in the order of the upward pass."""
    cuts: list[int]
    """The places in `sequence` at which the segments begin, and its end."""
    resume: list[int]
    """For each segment, the first to compute again when the downward pass comes to it."""
    value_at: Ints
    """Where each slot begins: a table among the tables, the others among the values.

    The indicators come first there, and also among the flows. Tables have no flows.
    """
    flow_at: Ints
    value_cells: int
    flow_cells: int

    @property
    def bytes(self) -> int:
        """For one lane, with what a workspace holds for each slot."""
        return 8 * (self.value_cells + self.flow_cells + 12 * len(self.value_at))


def plain_storage(circuit: Circuit) -> Storage:
    """Every slot has a place of its own, in order, among the values and among the flows."""
    factors, count = circuit.factor_count, circuit.layer_count
    first_cell = starts(circuit.size[factors:])
    at = np.concatenate((starts(circuit.size[:factors])[:-1], first_cell[:-1]))
    cells = int(first_cell[-1])
    return Storage(np.arange(count), [0, count], [0], at, at, cells, cells)


def plan_storage(circuit: Circuit, descend: bool, room: float, ample: float = math.inf) -> Storage:
    """The quickest storage that fits in `room` bytes, or else the smallest.

    Past `ample` bytes, one tier of cuts is quicker than none.
    """
    plain = plain_storage(circuit)
    if plain.value_cells <= FEW_CELLS and plain.bytes <= min(room, ample):
        return plain

    leaves, count, at = circuit.leaf_count, circuit.layer_count, plain.value_at
    base = _padded(int(at[leaves]))
    sizes = _padded(circuit.size[leaves:])
    sequence, parent, stacked, peak = _stack(leaves, circuit.port_start, circuit.port_slot, sizes)
    flow_at = np.concatenate((at[:leaves], base + stacked))
    if not descend:
        return Storage(sequence, [0, count], [0], flow_at, flow_at, base + peak, 0)

    turn = np.empty(count, np.int64)
    turn[sequence] = np.arange(count)
    sizes, reader = sizes[sequence], turn[parent[sequence]]

    def in_segments(parts: int, tiers: int) -> Storage:
        cuts, resume, places = _checkpoints(sizes, reader, parts, tiers)
        value_at = np.concatenate((at[:leaves], base + places[turn]))
        cells = base + int((places + sizes).max())
        return Storage(sequence, cuts, resume, value_at, flow_at, cells, base + peak)

    best = in_segments(1, 1)
    for tiers in range(1, _MOST_TIERS + 1):
        if best.bytes > (min(room, ample) if tiers == 1 else room):
            tried = np.geomspace(2, 2 + 2 * count ** (1 / (tiers + 1)), 16).astype(int)
            options = (in_segments(parts, tiers) for parts in np.unique(tried).tolist())
            best = min(best, *options, key=lambda storage: storage.bytes)
    return best


def _checkpoints(
    sizes: Ints, reader: Ints, parts: int, tiers: int
) -> tuple[list[int], list[int], Ints]:
    """The cuts, where to resume, and each layer's place. Layers go by their turn.

    Each tier cuts the segments of the one before into `parts` of equal size. Places form a stack:
    a segment's values lie above those that cross a cut before its end, and over any later ones.
    """
    share = (starts(sizes)[:-1] * (parts**tiers / max(1, sizes.sum()))).astype(np.int64)
    firsts = np.flatnonzero(np.diff(share, prepend=-1))
    places, waiting = np.zeros_like(sizes), np.ones(len(sizes), bool)
    outer, resume = np.zeros_like(share), np.full(len(firsts), -1)
    resume[-1] = 0
    for tier in reversed(range(tiers)):
        inner = share // parts**tier
        crossing = waiting & (inner != inner[reader])
        stacked = starts(sizes * crossing)
        above = np.where(crossing, np.arange(len(sizes)), inner.searchsorted(inner, "right"))
        places += waiting * (stacked[above] - stacked[outer.searchsorted(outer)])
        group = inner[firsts]
        ends = (resume < 0) & (np.diff(group, append=-1) != 0)
        resume[ends] = group.searchsorted(group[ends])
        outer, waiting = inner, waiting & ~crossing
    stacked = starts(sizes * waiting)
    places += waiting * (stacked[:-1] - stacked[outer.searchsorted(outer)])
    return [*firsts.tolist(), len(sizes)], resume.tolist(), places


def _padded(cells: Size) -> Size:
    """Whole cache lines."""
    return (cells + 7) // 8 * 8


@kernel
def _stack(
    leaves: int, port_start: Ints, port_slot: Ints, sizes: Ints
) -> tuple[Ints, Ints, Ints, int]:
    """The depth-first sequence, each layer's parent and place on the stacks, and their peak."""
    count = len(sizes)
    sequence, parent = np.empty(count, np.int64), np.empty(count, np.int64)
    children = np.empty(len(port_slot), np.int64)  # by port, the greediest first (Sethi-Ullman)
    child_count, below = np.empty(count, np.int64), np.empty(count, np.int64)
    excess = np.empty(count, np.int64)  # what a subtree needs beyond its result
    for layer in range(count):
        own, found = children[port_start[layer] :], 0
        for port in range(port_start[layer] + 1, port_start[layer + 1]):
            child, i = port_slot[port] - leaves, found
            if child >= 0:
                while i and excess[own[i - 1]] < excess[child]:
                    own[i], i = own[i - 1], i - 1
                own[i], found = child, found + 1
        held = most = 0
        child_count[layer], below[layer], parent[layer] = found, 1, layer
        for i in range(found):
            held += sizes[own[i]]
            most, parent[own[i]] = max(most, held + excess[own[i]]), layer
            below[layer] += below[own[i]]
        excess[layer] = max(held, most - sizes[layer])

    place, opposite = np.empty(count, np.int64), np.empty(count, np.int64)
    first, side = np.empty(count, np.int64), np.empty(count, np.int64)
    place[-1] = opposite[-1] = first[-1] = side[-1] = peak = 0
    for layer in range(count - 1, -1, -1):
        top, turn = opposite[layer], first[layer]
        for i in range(child_count[layer]):
            child = children[port_start[layer] + i]
            place[child], opposite[child] = top, place[layer]
            first[child], side[child] = turn, 1 - side[layer]
            top, turn = top + sizes[child], turn + below[child]
        sequence[turn] = layer
        peak = max(peak, place[layer] + sizes[layer] + top)
    for layer in range(count):
        if side[layer]:
            place[layer] = peak - place[layer] - sizes[layer]
    return sequence, parent, place, peak
