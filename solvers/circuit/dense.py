"""The dense circuit of an elimination tree: a layer for each step, a node for each context.

Speed hangs on the order of axes. A layer keeps the fastest axes of its largest input as its own,
so that both are read as runs of consecutive cells. When the summed variable cuts that run short,
the layer starts afresh, with the variables that will be summed last as its fastest axes.
"""

import numpy as np

from bayesat.encoders.elimination import EliminationTree
from bayesat.models.arrays import Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import inner_loop, int64, interpretable, kernel
from bayesat.solvers.circuit.layers import Circuit

BLOCK = 1024
"""Elements that the evaluator takes at a time, few enough to stay in the first-level cache."""

SHORTEST_RUN = 48
"""Below this, starting a block costs more than its consecutive cells save."""


def dense_circuit(graph: FactorGraph, tree: EliminationTree) -> Circuit:
    """Takes time and memory for the tree's scopes only, not for its tables."""
    return dense_layout(graph, tree)[0]


def dense_layout(graph: FactorGraph, tree: EliminationTree) -> tuple[Circuit, EliminationTree]:
    """The circuit, and the tree with each scope in the order of its layer's axes."""
    arranged = tree._replace(scope_variables=tree.scope_variables.copy())
    arrays = _lay_out(graph.cardinality, arranged)
    return Circuit(tree.factor_count, tree.variable_count, *arrays, np.empty(0, np.int32)), arranged


@interpretable
@kernel
def _lay_out(
    cardinality: Ints, tree: EliminationTree
) -> tuple[Ints, Ints, Ints, Ints, Ints, Ints, Ints, Ints]:
    scope_start, scopes = tree.scope_start, tree.scope_variables
    leaves, layers = tree.factor_count + tree.variable_count, len(tree.entries)
    size = np.empty(leaves + layers, np.int64)
    for slot in range(leaves + layers):
        size[slot] = 1
        for i in range(scope_start[slot], scope_start[slot + 1]):
            size[slot] *= cardinality[scopes[i]]
    room = 0
    for layer in range(layers):
        ports = tree.input_start[layer + 1] - tree.input_start[layer] + 1
        room += ports * (scope_start[leaves + layer + 1] - scope_start[leaves + layer] + 1)

    port_start, axis_start = np.empty(layers + 1, np.int64), np.empty(layers + 1, np.int64)
    port_slot = np.empty(len(tree.inputs) + layers, np.int64)
    port_address = np.empty(len(tree.inputs) + layers, np.int64)
    element_count = np.empty(layers, np.int64)
    extents, strides = np.empty(len(scopes) + layers, np.int64), np.empty(room, np.int64)
    axis_of = np.empty(len(cardinality), np.int64)
    address = port_start[0] = axis_start[0] = 0
    for layer in range(layers):
        inputs = tree.inputs[tree.input_start[layer] : tree.input_start[layer + 1]]
        scope = scopes[scope_start[leaves + layer] : scope_start[leaves + layer + 1]]
        summed, states = int64(-1), 1
        if len(inputs) and tree.factor_count <= inputs[0] < leaves:
            summed = inputs[0] - tree.factor_count
            states = cardinality[summed]

        largest = inputs[0] if len(inputs) else leaves + layer
        for slot in inputs:
            largest = slot if size[slot] >= size[largest] else largest
        source = scopes[scope_start[largest] : scope_start[largest + 1]]
        split = _arrange(scope, source, summed, cardinality)

        # The summed axis goes just outside the block, which then stays in cache while it is summed.
        box = extents[axis_start[layer] :]
        box[split] = states
        if summed >= 0:
            axis_of[summed] = split
        for i in range(len(scope)):
            axis_of[scope[i]] = i + (i >= split)
            box[i + (i >= split)] = cardinality[scope[i]]
        axes = len(scope) + 1
        axis_start[layer + 1] = axis_start[layer] + axes
        element_count[layer] = size[leaves + layer] * states

        port_start[layer + 1] = port_start[layer] + len(inputs) + 1
        for port in range(len(inputs) + 1):
            slot = inputs[port - 1] if port else leaves + layer
            port_slot[port_start[layer] + port] = slot
            port_address[port_start[layer] + port] = address
            for axis in range(axes):
                strides[address + axis] = 0
            stride = 1
            for i in range(scope_start[slot + 1] - 1, scope_start[slot] - 1, -1):
                strides[address + axis_of[scopes[i]]] = stride
                stride *= cardinality[scopes[i]]
            address += axes
    return (
        size,
        port_start,
        port_slot,
        port_address,
        element_count,
        axis_start,
        extents[: axis_start[layers]],
        strides,
    )


@inner_loop
def _arrange(scope: Ints, source: Ints, summed: int, cardinality: Ints) -> int:
    """Reorder a scope that is in elimination order. Returns where the axes of its block begin."""
    kept, run = 0, 1
    while kept < len(source) and source[-1 - kept] != summed:
        if run >= SHORTEST_RUN and run * cardinality[source[-1 - kept]] > BLOCK:
            break
        run *= cardinality[source[-1 - kept]]
        kept += 1
    if run >= SHORTEST_RUN:
        split = 0
        for variable in scope:
            scope[split], outside = variable, True
            for i in range(kept):
                outside &= source[-1 - i] != variable
            split += outside
        for i in range(kept):
            scope[-1 - i] = source[-1 - i]
        return split
    split, run = len(scope), 1
    while split and (run < SHORTEST_RUN or run * cardinality[scope[split - 1]] <= BLOCK):
        split -= 1
        run *= cardinality[scope[split]]
    return split
