"""Keeping plain arithmetic inside the range of a double, with proof.

Every slot carries bounds on its non-zero cells. They are added up from layer to layer, and when
they have drifted, the slot is measured and rescaled by a power of two, which is exact. A product
that the bounds cannot keep in range stops the pass, so nothing underflows unnoticed.
"""

import math

import numpy as np

from bayesat.models.arrays import Floats
from bayesat.models.jit import inner_loop, interpretable, kernel
from bayesat.solvers.circuit.lanes import (
    LANES,
    Semiring,
    larger,
    least_positive,
    load,
    plus,
    store,
    times,
)
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.workspace import Workspace

# The columns of `Workspace.bounds`, all in bits.
FLOOR, CEILING = 0, 1
GROWTH = 2  # what the layer's longest sum can add to the ceiling
ALLOWANCE = 3  # the lowest floor that is safe for the layer that reads the slot

_LOWEST_PRODUCT = -1000.0
_KEPT_FOR_LIKELIHOODS = 64.0
_HIGHEST_UNMEASURED = 64.0  # of each of at most 8 inputs


@interpretable
@kernel
def scale_tables(circuit: Circuit, weights: Floats) -> tuple[Floats, float, Floats]:
    """Tables of at most 1, log2 of the factor taken out of them, and the slots' first bounds."""
    tables, bounds = np.empty(len(weights), np.float64), np.empty((len(circuit.size), 4))
    leaves, at, total_shift = circuit.factor_count + circuit.variable_count, 0, 0.0
    for slot in range(len(bounds)):
        for column in range(4):
            bounds[slot, column] = 0.0
    for slot in range(circuit.factor_count):
        high, low = 0.0, math.inf
        for i in range(circuit.size[slot]):
            high, low = (
                larger(high, load(weights, at + i)),
                least_positive(low, load(weights, at + i)),
            )
        shift, bounds[slot, FLOOR] = _shift_and_floor(high, low)
        scale = math.ldexp(1.0, -shift)
        for i in range(circuit.size[slot]):
            store(tables, at + i, load(weights, at + i) * scale)
        at, total_shift = at + circuit.size[slot], total_shift + shift

    for layer in range(len(circuit.element_count)):
        first, end = circuit.port_start[layer], circuit.port_start[layer + 1]
        own, count = circuit.port_slot[first], circuit.element_count[layer]
        longest = count // max(1, circuit.size[own])
        if circuit.axis_start[layer] == circuit.axis_start[layer + 1]:
            lengths = np.zeros(circuit.size[own], np.int64)
            for node in circuit.cells[circuit.port_address[first] :][:count]:
                lengths[node] += 1
                longest = max(longest, lengths[node])
        bounds[own, GROWTH] = math.log2(max(1, longest))
        room, readers = _LOWEST_PRODUCT + _KEPT_FOR_LIKELIHOODS, 0
        for slot in circuit.port_slot[first + 1 : end]:
            room, readers = room - bounds[slot, FLOOR], readers + (slot >= leaves)
        for slot in circuit.port_slot[first + 1 : end]:
            bounds[slot, ALLOWANCE] = room / max(1, readers)
    return tables, total_shift, bounds


@inner_loop
def bound(semiring: Semiring, circuit: Circuit, space: Workspace, layer: int) -> bool:
    """Derive a layer's bounds and shift from its inputs'. False if a product might underflow."""
    values, bounds, shifts = space.values, space.bounds, space.shifts
    own = circuit.port_slot[circuit.port_start[layer]]
    floor, ceiling = 0.0, bounds[own, GROWTH]
    store(shifts, own, 0.0)
    store(space.scales, own, 1.0)
    for port in range(circuit.port_start[layer] + 1, circuit.port_start[layer + 1]):
        slot = circuit.port_slot[port]
        if 0 <= slot - circuit.factor_count < circuit.variable_count:
            lanes = 1 if values.ndim == 1 else LANES
            weighted, at = 0, space.value_at[slot] * lanes
            for i in range(circuit.size[slot] * lanes):
                weighted += (values.flat[at + i] != 0) & (values.flat[at + i] != 1)
            store(shifts, slot, 0.0)
            bounds[slot, FLOOR] = 0.0
            if weighted:
                _rescale(semiring, space, slot, circuit.size[slot])
        floor += bounds[slot, FLOOR]
        ceiling += bounds[slot, CEILING]
        store(shifts, own, plus(semiring, load(shifts, own), load(shifts, slot)))
    bounds[own, FLOOR], bounds[own, CEILING] = floor, ceiling
    return floor >= _LOWEST_PRODUCT


@inner_loop
def settle(semiring: Semiring, space: Workspace, slot: int, size: int) -> None:
    """Rescale a finished layer if its bounds have drifted."""
    floor, ceiling = space.bounds[slot, FLOOR], space.bounds[slot, CEILING]
    if size and (floor < space.bounds[slot, ALLOWANCE] or ceiling > _HIGHEST_UNMEASURED):
        _rescale(semiring, space, slot, size)


@inner_loop
def _rescale(semiring: Semiring, space: Workspace, slot: int, size: int) -> None:
    """Measure a slot, bring the largest cell of each lane near 1, and note the new bounds."""
    values, block, at = space.values, space.block, space.value_at[slot]
    high = load(values, at)
    low = plus(semiring, high, math.inf)
    for i in range(size):
        high, low = larger(high, load(values, at + i)), least_positive(low, load(values, at + i))
    store(block, 0, high)
    store(block, 1, low)
    lanes = 1 if block.ndim == 1 else LANES
    lowest, moved = 0.0, False
    for lane in range(lanes):
        shift, floor = _shift_and_floor(block.flat[lane], block.flat[lanes + lane])
        lowest, moved = min(lowest, floor), moved or shift != 0
        space.scales.flat[slot * lanes + lane] = math.ldexp(1.0, -shift)
        space.shifts.flat[slot * lanes + lane] += shift
    space.bounds[slot, FLOOR], space.bounds[slot, CEILING] = lowest, 0.0
    scale = load(space.scales, slot)
    for i in range(size if moved else 0):
        store(values, at + i, times(semiring, load(values, at + i), scale))


@inner_loop
def _shift_and_floor(high: float, low: float) -> tuple[int, float]:
    """The bits to take out of cells between `low` and `high`, and their floor after that."""
    shift = max(math.frexp(high)[1], -1000) if high > 1 or high < 2.0**-8 else 0
    return shift, math.frexp(low)[1] - 1.0 - shift if high else 0.0
