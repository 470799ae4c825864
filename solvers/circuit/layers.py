"""The circuit that every compiler produces and the evaluator reads.

Values live in numbered *slots*, each a vector of cells. For a graph with F factors and N variables:

- slot `f < F` is the table of factor `f`, a cell for each entry;
- slot `F + v` is the indicator of variable `v`, a cell for each state, set by the evidence;
- slot `F + N + i` is layer `i`, a cell for each of its nodes.

A layer has *ports*: first its own slot, then its inputs, all of them earlier slots. It is a list
of *elements*, each naming one cell at every port, and a node is the sum, over the elements that
name it, of the product of their input cells. Every slot is the input of exactly one layer, except
the last layer, whose one node is the root. So the circuit is smooth and decomposable, and the
share of the root that flows through a cell is that cell's posterior probability.

A *listed* layer stores its elements. A *dense* layer has one for each point of a box, and finds
the cells by strides.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Codes, Ints, starts


class Circuit(NamedTuple):
    factor_count: int
    variable_count: int
    size: Ints
    """Cells in each slot."""
    port_start: Ints
    """Layer `i` owns the ports from `port_start[i]` up to `port_start[i + 1]`."""
    port_slot: Ints
    port_address: Ints
    """Where a port's column begins: in `strides` for a dense layer, in `cells` for a listed one."""
    element_count: Ints
    axis_start: Ints
    """Cuts `extents` into the boxes of the layers, slowest axis first. A listed layer has none."""
    extents: Ints
    strides: Ints
    cells: Codes

    @property
    def leaf_count(self) -> int:
        return self.factor_count + self.variable_count

    @property
    def layer_count(self) -> int:
        return len(self.element_count)

    def slots(self, layer: int) -> Ints:
        """The layer's own slot, then its inputs."""
        return self.port_slot[self.port_start[layer] : self.port_start[layer + 1]]

    def is_dense(self, layer: int) -> bool:
        return bool(self.axis_start[layer] < self.axis_start[layer + 1])

    def elements(self, layer: int) -> Ints:
        """The cell that each element (column) names at each port (row), for either kind of layer."""
        addresses = self.port_address[self.port_start[layer] : self.port_start[layer + 1], None]
        if not self.is_dense(layer):
            return self.cells[addresses + np.arange(self.element_count[layer])].astype(np.int64)
        cells = np.zeros((len(addresses), 1), np.int64)
        box = self.extents[self.axis_start[layer] : self.axis_start[layer + 1]]
        for axis, extent in enumerate(box):
            steps = self.strides[addresses + axis] * np.arange(extent)
            cells = (cells[:, :, None] + steps[:, None, :]).reshape(len(addresses), -1)
        return cells


class ListedLayer(NamedTuple):
    size: int
    inputs: Sequence[int]
    elements: Ints
    """As `Circuit.elements` returns them."""


def listed_circuit(table_sizes: Ints, cardinality: Ints, layers: Sequence[ListedLayer]) -> Circuit:
    """Pack layers that list their elements."""
    leaf_count = len(table_sizes) + len(cardinality)
    ports = np.array([len(layer.inputs) + 1 for layer in layers], np.int64)
    counts = np.array([layer.elements.shape[1] for layer in layers], np.int64)
    slots = [slot for i, layer in enumerate(layers, leaf_count) for slot in (i, *layer.inputs)]
    return Circuit(
        factor_count=len(table_sizes),
        variable_count=len(cardinality),
        size=np.concatenate([table_sizes, cardinality, [layer.size for layer in layers]]),
        port_start=starts(ports),
        port_slot=np.array(slots, np.int64),
        port_address=starts(np.repeat(counts, ports))[:-1],
        element_count=counts,
        axis_start=np.zeros(len(layers) + 1, np.int64),
        extents=np.empty(0, np.int64),
        strides=np.empty(0, np.int64),
        cells=np.concatenate([layer.elements for layer in layers], axis=None, dtype=np.int32),
    )
