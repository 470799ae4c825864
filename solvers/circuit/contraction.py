"""The work of one layer, for either kind of layer, one lane or many, and any semiring.

Upward, each element multiplies its input cells and adds the product to its node. Downward, each
node's flow is shared among its elements in proportion to their products, and added to the flow of
their input cells (Darwiche 2003).

Both take a block of elements at a time, port by port. The products of a block never leave the
first-level cache, and a target is cleared when a block first touches it, so a layer reads and
writes main memory about once.
"""

from bayesat.models.arrays import Codes, Floats
from bayesat.models.jit import inner_loop
from bayesat.solvers.circuit.dense import BLOCK, SHORTEST_RUN
from bayesat.solvers.circuit.lanes import LANES, Semiring, load, over, plus, store, times
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.workspace import Workspace

# How the elements of a block name their cells at a port.
SAME, CONSECUTIVE, DISTINCT, LISTED = 0, 1, 2, 3

# The columns of `Workspace.ports`, for the block at hand.
VALUE_AT, FLOW_AT, PATTERN = 0, 1, 2
COLUMN = 3  # where its list of cells begins
SPAN = 4  # how many cells it names, if they have no gaps; otherwise -1
REVISITS = 5  # zero when no earlier block has named them
REPEATS = 6  # how many neighbouring elements name each cell

_WORTH_A_LOOP = 4  # repeats


@inner_loop
def contract(semiring: Semiring, circuit: Circuit, space: Workspace, layer: int, up: bool) -> None:
    """Set the layer's values, or else the flows of its inputs."""
    tables, values, flows, block = space.tables, space.values, space.flows, space.block
    ports, digits, box, strides = space.ports, space.digits, space.box, circuit.strides
    slots = circuit.port_slot[circuit.port_start[layer] : circuit.port_start[layer + 1]]
    addresses = circuit.port_address[circuit.port_start[layer] : circuit.port_start[layer + 1]]
    is_dense = circuit.axis_start[layer] < circuit.axis_start[layer + 1]
    cells = space.offsets if is_dense else circuit.cells
    scale = load(space.scales, slots[0])
    outer, length, remaining = _first_block(circuit, space, layer)
    while True:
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
        vanishes = block.ndim == 1 and block.flat[0] == semiring.zero

        value_at, flow_at = ports[0, VALUE_AT], ports[0, FLOW_AT]
        if not up and not ports[0, REVISITS]:  # from here on, flow for each unit of value
            for i in range(ports[0, SPAN]):
                share = over(semiring, load(flows, flow_at + i), load(values, value_at + i))
                store(flows, flow_at + i, times(semiring, share, scale))

        if not vanishes:
            for i in range(count):
                store(block, i, common)
            for port in range(len(slots) - 1, 0 if up else -1, -1):
                at, pattern = ports[port, VALUE_AT], ports[port, PATTERN]
                column = cells[ports[port, COLUMN] : ports[port, COLUMN] + count]
                if port == 0:  # last, so that no partial product exceeds the node's flow
                    _multiply(semiring, block, flows, flow_at, pattern, column)
                elif pattern != SAME and slots[port] < circuit.factor_count:
                    _multiply(semiring, block, tables, at, pattern, column)
                elif pattern != SAME:
                    _multiply(semiring, block, values, at, pattern, column)

        target = values if up else flows
        for port in range(0 if up else 1, 1 if up else len(slots)):
            if slots[port] >= circuit.factor_count:
                at, pattern = ports[port, VALUE_AT if up else FLOW_AT], ports[port, PATTERN]
                column = cells[ports[port, COLUMN] : ports[port, COLUMN] + count]
                fresh = not ports[port, REVISITS]
                if fresh and pattern == CONSECUTIVE and not vanishes:
                    for i in range(count):
                        store(target, at + i, load(block, i))
                    continue
                if fresh and pattern == DISTINCT and not vanishes:
                    for i in range(count):
                        store(target, at + column[i], load(block, i))
                    continue
                if fresh:
                    _clear(semiring, target, at, ports[port, SPAN], column)
                if not vanishes:
                    repeats = ports[port, REPEATS]
                    _accumulate(semiring, block, target, at, pattern, repeats, column)

        if not remaining:
            return
        for port in range(0 if is_dense else len(slots)):
            ports[port, COLUMN] += length
            ports[port, REVISITS] = 1
        for axis in range(outer - 1, -1, -1):
            digits[axis] += 1
            steps = 1 if digits[axis] < box[axis] else 1 - box[axis]
            for port in range(len(slots)):
                stride = strides[addresses[port] + axis]
                ports[port, VALUE_AT] += steps * stride
                ports[port, FLOW_AT] += steps * stride
                ports[port, REVISITS] += steps * (stride == 0)
            if steps == 1:
                break
            digits[axis] = 0


@inner_loop
def _first_block(circuit: Circuit, space: Workspace, layer: int) -> tuple[int, int, int]:
    """Set the ports. Returns the axes outside a block, its elements, and the elements in all."""
    ports, box, strides, first = space.ports, space.box, circuit.strides, circuit.port_start[layer]
    axes = circuit.axis_start[layer + 1] - circuit.axis_start[layer]
    least, most = (SHORTEST_RUN, BLOCK) if space.block.ndim == 1 else (8, 2 * BLOCK // LANES)
    outer, length, total = axes, most, circuit.element_count[layer]
    if axes:
        length = total = 1
        for axis in range(axes):
            is_fixed = axis < len(space.part) and space.part[axis] >= 0
            box[axis] = 1 if is_fixed else circuit.extents[circuit.axis_start[layer] + axis]
            space.digits[axis] = 0
            total *= box[axis]
        while outer and (length < least or length * box[outer - 1] <= most):
            if length >= least and strides[circuit.port_address[first] + outer - 1] == 0:
                break  # at the summed axis
            outer -= 1
            length *= box[outer]

    for port in range(circuit.port_start[layer + 1] - first):
        slot, address = circuit.port_slot[first + port], circuit.port_address[first + port]
        shift, revisits, repeats, pattern, span = 0, 0, 1, LISTED, circuit.size[slot]
        for axis in range(len(space.part)):
            if space.part[axis] >= 0:
                shift += space.part[axis] * strides[address + axis]
                revisits += strides[address + axis] == 0
        if axes:  # list the cells of one block; the others are shifted copies of it
            column = space.offsets[port * length :]
            column[0], listed, distinct, consecutive = 0, 1, 1, True
            for axis in range(axes - 1, outer - 1, -1):
                stride = strides[address + axis]
                consecutive &= stride == listed or box[axis] == 1
                distinct *= box[axis] if stride else 1
                repeats *= box[axis] if distinct == 1 else 1
                for state in range(1, box[axis]):
                    later = column[state * listed :]
                    for i in range(listed):
                        later[i] = column[i] + state * stride
                listed *= box[axis]
            pattern = DISTINCT if distinct == length else LISTED
            pattern = SAME if distinct == 1 else CONSECUTIVE if consecutive else pattern
            address, span = port * length, distinct if column[length - 1] < distinct else -1
        ports[port, VALUE_AT] = space.value_at[slot] + shift
        ports[port, FLOW_AT] = space.flow_at[slot] + shift
        ports[port, PATTERN], ports[port, COLUMN] = pattern, address
        ports[port, SPAN], ports[port, REVISITS], ports[port, REPEATS] = span, revisits, repeats
    return outer, length, total


@inner_loop
def _clear(semiring: Semiring, target: Floats, at: int, span: int, cells: Codes) -> None:
    for i in range(span):
        store(target, at + i, semiring.zero)
    for i in range(len(cells) if span < 0 else 0):
        store(target, at + cells[i], semiring.zero)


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
    semiring: Semiring,
    block: Floats,
    target: Floats,
    at: int,
    pattern: int,
    repeats: int,
    cells: Codes,
) -> None:
    if repeats >= _WORTH_A_LOOP:  # in a register, or each sum would wait for the last one's store
        for first in range(0, len(cells), repeats):
            total = load(target, at + cells[first])
            for i in range(repeats):
                total = plus(semiring, total, load(block, first + i))
            store(target, at + cells[first], total)
    elif pattern == CONSECUTIVE:
        for i in range(len(cells)):
            store(target, at + i, plus(semiring, load(target, at + i), load(block, i)))
    else:
        for i in range(len(cells)):
            cell = at + cells[i]
            store(target, cell, plus(semiring, load(target, cell), load(block, i)))
