"""The two passes over a circuit, for either kind of layer, one lane or many, any semiring.

Upward, each element multiplies its input cells and adds the product to its node. Downward, each
node's flow is shared among its elements in proportion to their products, and added to the flow of
their input cells (Darwiche 2003). Both work a block of elements at a time, port by port.
"""

from bayesat.models.arrays import Codes, Floats
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.solvers.circuit.dense import BLOCK, SHORTEST_RUN
from bayesat.solvers.circuit.lanes import (
    LANES,
    Semiring,
    load,
    over,
    plus,
    store,
    times,
)
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.scaling import bound, settle
from bayesat.solvers.circuit.workspace import Workspace

# How the elements of a block name their cells at a port.
SAME, CONSECUTIVE, LISTED = 0, 1, 2
# The columns of `Workspace.ports`.
VALUE_AT, FLOW_AT, PATTERN, COLUMN = 0, 1, 2, 3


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
    least, most = (SHORTEST_RUN, BLOCK) if block.ndim == 1 else (8, 2 * BLOCK // LANES)
    outer, length, cells = len(box), most, circuit.cells
    if len(box):
        length, cells = 1, space.offsets
        while outer and (length < least or length * box[outer - 1] <= most):
            if length >= least and strides[addresses[0] + outer - 1] == 0:
                break  # at the summed axis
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

    remaining = circuit.element_count[layer]
    while remaining:
        count = min(length, remaining)
        remaining -= count
        store(block, 0, semiring.one)
        common = load(block, 0)
        for port in range(1, len(slots)):
            if ports[port, PATTERN] == SAME:
                if slots[port] < circuit.factor_count:
                    common = times(semiring, common, load(tables, ports[port, VALUE_AT]))
                else:
                    common = times(semiring, common, load(values, ports[port, VALUE_AT]))
        store(block, 0, common)
        if block.ndim == 1 and block.flat[0] == semiring.zero:
            count = 0
        for i in range(count):
            store(block, i, common)
        for port in range(len(slots) - 1 if count else -1, -1, -1):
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
        for port in range(1, len(slots) if count and not up else 0):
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


@hot_kernel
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
            if scaled and not bound(semiring, circuit, space, layer):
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
        elif scaled:
            settle(semiring, space, own, size)
    return True
