"""Turn a dense circuit into a compressed one, a layer at a time from the bottom.

An element goes if it is zero, or if no assignment of positive weight reaches it. Nodes whose
remaining elements name the same states, equal parameters and the same children become one. These
are the reductions of an SDD (Darwiche 2011), found by hashing and with no `apply`. A layer that
would keep more than a third of its elements stays dense, since strides are cheaper than lists.
"""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Codes, Flags, Floats, Ints
from bayesat.models.jit import inner_loop, kernel
from bayesat.solvers.circuit.dense import BLOCK
from bayesat.solvers.circuit.evaluator import Evaluator, bytes_of
from bayesat.solvers.circuit.lanes import MaxSum
from bayesat.solvers.circuit.layers import Circuit, DenseLayer, ListedLayer, listed_circuit
from bayesat.solvers.circuit.passes import Schedule, run_passes
from bayesat.solvers.circuit.storage import plain_storage

_ELEMENTS_PER_CALL = 1 << 20
_MOST_LISTED = 1 << 27  # elements of one layer, so that its lists take 32-bit numbers


def merged(circuit: Circuit, weights: Floats, budget: Budget) -> Circuit:
    """An equivalent of a dense circuit, for these weights (or symbols) and any evidence.

    A listed layer names the first entry of a table that has the same weight.
    """
    reached = _reached(circuit, weights, budget)
    leaves, first = circuit.leaf_count, np.cumsum(circuit.size) - circuit.size
    # For each old cell, the cell of the new slot that stands for it; -1 for none.
    image = np.empty(int(circuit.size.sum()), np.int32)
    _name_leaves(circuit.size[:leaves], circuit.factor_count, weights, image)
    new_slot = list(range(len(circuit.size)))
    renumbered = [False] * len(circuit.size)
    layers: list[DenseLayer | ListedLayer] = []

    def dense_view(slot: int) -> int:
        """A slot whose cells are numbered as the old one's were."""
        if not renumbered[slot]:
            return new_slot[slot]
        cells = image[first[slot] : first[slot] + circuit.size[slot]]
        live = np.flatnonzero(cells >= 0)
        layers.append(ListedLayer(len(cells), [new_slot[slot]], np.stack([live, cells[live]])))
        return leaves + len(layers) - 1

    for layer in range(circuit.layer_count):
        own, *inputs = circuit.slots(layer).tolist()
        size, count = int(circuit.size[own]), int(circuit.element_count[layer])
        box, strides = circuit.box(layer)
        room = count if count <= BLOCK // 4 else min(count // 3, _MOST_LISTED)
        budget.check_memory(5 * len(image) + 12 * (len(inputs) + 4) * room, "merging the circuit")
        live = reached[first[own] - len(weights) :][:size]
        rows = np.empty((room + count // size, len(inputs) + 1), np.int32)
        layout = box, strides, first[[own, *inputs]], live, image
        table = np.full(2 << max(1, min(size, room)).bit_length(), -1, np.int32)
        listing = rows, room, table, np.zeros(min(size, room + 1) + 2, np.int64)
        nodes, used, stride = 0, 0, max(1, _ELEMENTS_PER_CALL * size // count)
        for start in range(0, size, stride):
            budget.check_time()
            if used <= room:
                nodes, used = _merge_nodes(*layout, *listing, start, start + stride, nodes, used)
        if used <= room:
            nodes = max(nodes, 1)  # the root is a cell even when it is false
            elements = np.ascontiguousarray(rows[:used].T)
            layers.append(ListedLayer(nodes, [new_slot[slot] for slot in inputs], elements))
            renumbered[own] = True
        else:
            image[first[own] : first[own] + size] = np.where(live, np.arange(size), -1)
            layers.append(DenseLayer(size, [dense_view(slot) for slot in inputs], box, strides))
        new_slot[own] = leaves + len(layers) - 1
    factors = circuit.factor_count
    return listed_circuit(circuit.size[:factors], circuit.size[factors:leaves], layers)


def _reached(circuit: Circuit, weights: Floats, budget: Budget) -> Flags:
    """For the cells after the tables: whether an assignment of positive weight passes through."""
    cells = int(circuit.size[circuit.factor_count :].sum())
    budget.check_memory(5 * cells, "merging the circuit")
    if weights.all():
        return np.ones(cells, bool)
    schedule, semiring = Schedule.of(circuit, plain_storage(circuit), budget.threads), MaxSum()
    budget.check_memory(bytes_of(circuit, schedule), "merging the circuit")
    space = Evaluator(circuit, np.sign(weights)).workspace(semiring, 1, schedule.storage)
    space.values[: space.value_at[circuit.leaf_count]] = semiring.one
    if run_passes(semiring, circuit, schedule, space, budget, descend=True) == (-math.inf, 0):
        return np.zeros(cells, bool)
    return space.flows[:cells] > -math.inf


@kernel
def _name_leaves(sizes: Ints, factor_count: int, weights: Floats, image: Codes) -> None:
    at = 0
    for slot in range(len(sizes)):
        for cell in range(sizes[slot]):
            image[at + cell] = cell
        if slot < factor_count:
            table = weights[at : at + sizes[slot]]
            bits = table.view(np.int64)
            mask = (4 << int(math.log2(len(table)))) - 1
            seen = np.full(mask + 1, -1, np.int32)
            for cell in range(len(table)):
                probe = _mixed(0, bits[cell]) & mask
                while seen[probe] >= 0 and table[seen[probe]] != table[cell]:
                    probe = (probe + 1) & mask
                if seen[probe] < 0:
                    seen[probe] = cell
                image[at + cell] = seen[probe] if table[cell] else -1
        at += sizes[slot]


@kernel
def _merge_nodes(
    box: Ints,
    strides: Ints,
    first: Ints,
    live: Flags,
    image: Codes,
    rows: Codes,
    room: int,
    table: Codes,
    node_start: Ints,
    start: int,
    stop: int,
    nodes: int,
    used: int,
) -> tuple[int, int]:
    """List the elements of the distinct live nodes in `rows`, and note each context's node.

    It goes on from the context `start`, with so many `nodes` in the hash `table` and so many rows
    `used`, and returns those two numbers. It gives up once the latter passes `room`.
    """
    ports, axes = strides.shape
    summed = 0
    while strides[0, summed]:
        summed += 1
    mask, rest = len(table) - 1, start
    at, digits = first.copy(), np.zeros(axes, np.int64)
    for axis in range(axes - 1, -1, -1):
        if axis != summed:
            rest, digits[axis] = divmod(rest, box[axis])
            for port in range(1, ports):
                at[port] += digits[axis] * strides[port, axis]
    for context in range(start, min(stop, len(live))):
        end, key = used, 0
        for state in range(box[summed] if live[context] else 0):
            row, extended = rows[end], key
            row[0] = nodes
            for port in range(1, ports):
                row[port] = image[at[port] + state * strides[port, summed]]
                extended = _mixed(extended, row[port])
                if row[port] < 0:
                    break
            else:
                end, key = end + 1, extended

        node, probe = -1, key & mask
        while end > used and node < 0:
            node = table[probe]
            if node < 0:
                node = table[probe] = nodes
                nodes, used = nodes + 1, end
                node_start[nodes] = used
                if used > room:
                    return nodes, used
            else:
                equal = node_start[node + 1] - node_start[node] == end - used
                for i in range(end - used if equal else 0):
                    for port in range(1, ports):
                        equal &= rows[node_start[node] + i, port] == rows[used + i, port]
                if not equal:
                    node, probe = -1, (probe + 1) & mask
        image[first[0] + context] = node

        for axis in range(axes - 1, -1, -1):
            if axis != summed:
                digits[axis] += 1
                steps = 1 if digits[axis] < box[axis] else 1 - box[axis]
                for port in range(1, ports):
                    at[port] += steps * strides[port, axis]
                if digits[axis] < box[axis]:
                    break
                digits[axis] = 0
    return nodes, used


@inner_loop
def _mixed(key: int, value: int) -> int:
    key = (key ^ value ^ (value >> 32)) * 0x2545F4914F6CDD1D + 1
    return key ^ (key >> 32)
