"""The two passes over a circuit, for either kind of layer, one lane or many, any semiring.

Upward, each element multiplies its input cells and adds the product to its node. Downward, each
node's flow is shared among its elements in proportion to their products, and added to the flow of
their input cells (Darwiche 2003). Both work a block of elements at a time, port by port.

In plain arithmetic every slot carries bounds on its non-zero cells. They are added up from layer
to layer, and when they have drifted the slot is measured and rescaled by a power of two. A product
that the bounds cannot keep inside the range of a double stops the pass, so nothing underflows
unnoticed.
"""

import math
from typing import NamedTuple

from bayesat.models.arrays import Codes, Floats, Ints
from bayesat.models.jit import inner_loop, kernel
from bayesat.solvers.circuit.dense import BLOCK
from bayesat.solvers.circuit.lanes import (
    LANES,
    Semiring,
    larger,
    least_positive,
    load,
    over,
    plus,
    store,
    times,
)
from bayesat.solvers.circuit.layers import Circuit

# All in bits. With at most 8 inputs, only a slot that truly spans over 125 bits can stop a pass.
LOWEST_PRODUCT = -1000.0
LOWEST_UNMEASURED = -125.0
HIGHEST_UNMEASURED = 24.0

# How the elements of a block name their cells at a port.
SAME, CONSECUTIVE, LISTED = 0, 1, 2
# The columns of `Workspace.ports`.
VALUE_AT, FLOW_AT, PATTERN, COLUMN = 0, 1, 2, 3
FLOOR, CEILING, GROWTH = 0, 1, 2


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
    """For each slot, in bits: the floor and ceiling of its non-zero cells, and its longest sum."""
    scales: Floats
    """For each slot, the power of two by which it was multiplied."""
    shifts: Floats
    """For each slot, log2 of what it must be multiplied by to undo all scaling at or below it."""
    block: Floats
    offsets: Codes
    ports: Ints
    digits: Ints


@inner_loop
def _multiply(
    semiring: Semiring, block: Floats, source: Floats, at: int, pattern: int, cells: Codes
) -> None:
    if pattern == CONSECUTIVE:
        for i in range(len(cells)):
            store(block, i, times(semiring, load(block, i), load(source, at + i)))
    else:
        for i in range(len(cells)):
            store(block, i, times(semiring, load(block, i), load(source, at + cells[i])))


@inner_loop
def _accumulate(
    semiring: Semiring, block: Floats, target: Floats, at: int, pattern: int, cells: Codes
) -> None:
    if pattern == SAME:
        total = load(target, at)
        for i in range(len(cells)):
            total = plus(semiring, total, load(block, i))
        store(target, at, total)
    elif pattern == CONSECUTIVE:
        for i in range(len(cells)):
            store(target, at + i, plus(semiring, load(target, at + i), load(block, i)))
    else:
        for i in range(len(cells)):
            cell = at + cells[i]
            store(target, cell, plus(semiring, load(target, cell), load(block, i)))


@inner_loop
def contract(semiring: Semiring, circuit: Circuit, space: Workspace, layer: int, up: bool) -> None:
    """Add the layer's products to its values, or else their shares to the flows of its inputs."""
    tables, values, flows, block = space.tables, space.values, space.flows, space.block
    ports, digits, strides = space.ports, space.digits, circuit.strides
    slots = circuit.port_slot[circuit.port_start[layer] : circuit.port_start[layer + 1]]
    addresses = circuit.port_address[circuit.port_start[layer] : circuit.port_start[layer + 1]]
    box = circuit.extents[circuit.axis_start[layer] : circuit.axis_start[layer + 1]]
    most = BLOCK if block.ndim == 1 else 2 * BLOCK // LANES
    outer, length, cells = len(box), most, circuit.cells
    if len(box):
        length, cells = 1, space.offsets
        while outer and (length == 1 or length * box[outer - 1] <= most):
            outer -= 1
            length *= box[outer]
        for axis in range(outer):
            digits[axis] = 0
    for port in range(len(slots)):
        ports[port, VALUE_AT] = space.value_at[slots[port]]
        ports[port, FLOW_AT] = space.flow_at[slots[port]]
        ports[port, PATTERN], ports[port, COLUMN] = LISTED, addresses[port]
        if len(box):  # list the cells of one block; all blocks are shifted copies of it
            column = cells[port * length :]
            column[0], listed, same, consecutive = 0, 1, True, True
            for axis in range(len(box) - 1, outer - 1, -1):
                stride = strides[addresses[port] + axis]
                if box[axis] > 1:
                    same, consecutive = same and stride == 0, consecutive and stride == listed
                for state in range(1, box[axis]):
                    later = column[state * listed :]
                    for i in range(listed):
                        later[i] = column[i] + state * stride
                listed *= box[axis]
            ports[port, PATTERN] = SAME if same else CONSECUTIVE if consecutive else LISTED
            ports[port, COLUMN] = port * length

    for done in range(0, circuit.element_count[layer], length):
        count = min(length, circuit.element_count[layer] - done)
        store(block, 0, semiring.one)
        common = load(block, 0)
        for port in range(1, len(slots)):
            if ports[port, PATTERN] == SAME:
                if slots[port] < circuit.factor_count:
                    common = times(semiring, common, load(tables, ports[port, VALUE_AT]))
                else:
                    common = times(semiring, common, load(values, ports[port, VALUE_AT]))
        for i in range(count):
            store(block, i, common)
        for port in range(len(slots) - 1, -1, -1):
            at, pattern = ports[port, VALUE_AT], ports[port, PATTERN]
            column = cells[ports[port, COLUMN] : ports[port, COLUMN] + count]
            if port == 0 and up:
                _accumulate(semiring, block, values, at, pattern, column)
            elif port == 0:  # last, so that no partial product exceeds the node's flow
                _multiply(semiring, block, flows, ports[port, FLOW_AT], pattern, column)
            elif pattern != SAME and slots[port] < circuit.factor_count:
                _multiply(semiring, block, tables, at, pattern, column)
            elif pattern != SAME:
                _multiply(semiring, block, values, at, pattern, column)
        for port in range(1, 0 if up else len(slots)):
            if slots[port] >= circuit.factor_count:
                column = cells[ports[port, COLUMN] : ports[port, COLUMN] + count]
                at, pattern = ports[port, FLOW_AT], ports[port, PATTERN]
                _accumulate(semiring, block, flows, at, pattern, column)

        if len(box) == 0:
            for port in range(len(slots)):
                ports[port, COLUMN] += length
        for axis in range(outer - 1, -1, -1):
            digits[axis] += 1
            steps = 1 if digits[axis] < box[axis] else 1 - box[axis]
            for port in range(len(slots)):
                ports[port, VALUE_AT] += steps * strides[addresses[port] + axis]
                ports[port, FLOW_AT] += steps * strides[addresses[port] + axis]
            if steps == 1:
                break
            digits[axis] = 0


@inner_loop
def _rescale(semiring: Semiring, space: Workspace, slot: int, size: int) -> None:
    """Measure a slot, bring the largest cell of each lane near 1, and note the new bounds."""
    values, block, at = space.values, space.block, space.value_at[slot]
    highest = load(values, at)
    lowest = plus(semiring, highest, math.inf)
    for i in range(size):
        highest = larger(semiring, highest, load(values, at + i))
        lowest = least_positive(semiring, lowest, load(values, at + i))
    store(block, 0, highest)
    store(block, 1, lowest)
    lanes = 1 if block.ndim == 1 else LANES
    floor, moved = 0.0, False
    for lane in range(lanes):
        high, low = block.flat[lane], block.flat[lanes + lane]
        shift = 0
        if high > 1 or 0 < high < 2.0**-8:
            shift, moved = max(math.frexp(high)[1], -1000), True
        if high > 0:
            floor = min(floor, math.frexp(low)[1] - 1.0 - shift)
        space.scales.flat[slot * lanes + lane] = math.ldexp(1.0, -shift)
        space.shifts.flat[slot * lanes + lane] += shift
    space.bounds[slot, FLOOR], space.bounds[slot, CEILING] = floor, 0.0
    scale = load(space.scales, slot)
    for i in range(size if moved else 0):
        store(values, at + i, times(semiring, load(values, at + i), scale))


@inner_loop
def _bound(semiring: Semiring, circuit: Circuit, space: Workspace, layer: int) -> bool:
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
            weighted = 0
            for i in range(circuit.size[slot] * lanes):
                likelihood = values.flat[space.value_at[slot] * lanes + i]
                weighted += (likelihood != 0) & (likelihood != 1)
            store(shifts, slot, 0.0)
            bounds[slot, FLOOR] = 0.0
            if weighted:
                _rescale(semiring, space, slot, circuit.size[slot])
        floor += bounds[slot, FLOOR]
        ceiling += bounds[slot, CEILING]
        store(shifts, own, plus(semiring, load(shifts, own), load(shifts, slot)))
    bounds[own, FLOOR], bounds[own, CEILING] = floor, ceiling
    return floor >= LOWEST_PRODUCT


@kernel
def sweep(
    semiring: Semiring, circuit: Circuit, space: Workspace, first: int, end: int, up: bool
) -> bool:
    """Pass over the layers from `first` up to `end`, or back down. False if the range gave out.

    Going down leaves each indicator's flows normalised, as posterior probabilities.
    """
    values, flows, scaled = space.values, space.flows, semiring.one == 1
    for step in range(end - first):
        layer = first + step if up else end - 1 - step
        slots = circuit.port_slot[circuit.port_start[layer] : circuit.port_start[layer + 1]]
        own, size = slots[0], circuit.size[slots[0]]
        value_at, flow_at = space.value_at[own], space.flow_at[own]
        if up:
            if scaled and not _bound(semiring, circuit, space, layer):
                return False
            for i in range(size):
                store(values, value_at + i, semiring.zero)
        else:
            if own == len(circuit.size) - 1:
                store(flows, flow_at, semiring.one)
            scale = load(space.scales, own)
            for i in range(size):  # from here on, the node's flow for each unit of its value
                share = over(semiring, load(flows, flow_at + i), load(values, value_at + i))
                store(flows, flow_at + i, times(semiring, share, scale))
            for slot in slots[1:]:
                at = space.flow_at[slot]
                for i in range(circuit.size[slot] if slot >= circuit.factor_count else 0):
                    store(flows, at + i, semiring.zero)

        contract(semiring, circuit, space, layer, up)

        if not up:
            for slot in slots[1:]:
                if 0 <= slot - circuit.factor_count < circuit.variable_count:
                    at = space.flow_at[slot]
                    total = load(flows, at)
                    for i in range(1, circuit.size[slot]):
                        total = plus(semiring, total, load(flows, at + i))
                    for i in range(circuit.size[slot]):
                        store(flows, at + i, over(semiring, load(flows, at + i), total))
        elif scaled and size:
            floor, ceiling = space.bounds[own, FLOOR], space.bounds[own, CEILING]
            if floor < LOWEST_UNMEASURED or ceiling > HIGHEST_UNMEASURED:
                _rescale(semiring, space, own, size)
    return True
