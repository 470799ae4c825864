"""The derivative of a count for every table entry and indicator, in one pass down (Darwiche 2003).

A flow is a derivative times its value, which says nothing at an entry of zero. So this pass never
divides: an input's derivative gains its node's, times the product of the element's other inputs.
"""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints, starts
from bayesat.models.jit import hot_kernel
from bayesat.solvers.circuit.ascent import Ascent
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.workspace import Workspace

_CHUNK = 1 << 19  # elements between looks at the clock


def log_derivatives(ascent: Ascent, likelihoods: Floats, budget: Budget) -> tuple[float, Floats]:
    """The logs of the total, and of its derivative for each weight and then each likelihood."""
    circuit = ascent.circuit
    log_total, space = ascent.run(likelihoods, budget)
    first_cell, first_element = starts(circuit.size), starts(circuit.element_count)
    slopes = np.full(first_cell[-1], -math.inf)
    slopes[-1] = 0
    ports = np.diff(circuit.port_start).max()
    cells, inputs = np.empty(ports, np.int64), np.empty(ports)
    for end in range(first_element[-1], 0, -_CHUNK):
        budget.check_time()
        first = max(0, end - _CHUNK)
        _descend(circuit, space, first_cell, first_element, first, end, slopes, cells, inputs)
    return log_total, slopes[: first_cell[circuit.leaf_count]].copy()


@hot_kernel
def _descend(
    circuit: Circuit,
    space: Workspace,
    first_cell: Ints,
    first_element: Ints,
    first: int,
    end: int,
    slopes: Floats,
    cells: Ints,
    inputs: Floats,
) -> None:
    """Take a range of the elements of all layers, from the last to the first."""
    layer = len(circuit.element_count) - 1
    for element in range(end - 1, first - 1, -1):
        while element < first_element[layer]:
            layer -= 1
        own, first_axis = circuit.port_start[layer], circuit.axis_start[layer]
        ports, rest = circuit.port_start[layer + 1] - own, element - first_element[layer]
        for port in range(ports):
            cells[port] = 0
        for axis in range(circuit.axis_start[layer + 1] - first_axis - 1, -1, -1):
            rest, digit = divmod(rest, circuit.extents[first_axis + axis])
            for port in range(ports):
                cells[port] += digit * circuit.strides[circuit.port_address[own + port] + axis]
        inputs[0] = slopes[first_cell[circuit.port_slot[own]] + cells[0]]
        if inputs[0] == -math.inf:
            continue
        for port in range(1, ports):
            slot = circuit.port_slot[own + port]
            source = space.tables if slot < circuit.factor_count else space.values
            inputs[port] = source[space.value_at[slot] + cells[port]]
        for port in range(1, ports):
            gain, cell = 0.0, first_cell[circuit.port_slot[own + port]] + cells[port]
            for other in range(ports):
                gain += 0.0 if other == port else inputs[other]
            high, low = max(gain, slopes[cell]), min(gain, slopes[cell])
            slopes[cell] = high + math.log1p(math.exp(low - high)) if low > -math.inf else high
