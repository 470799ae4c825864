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

    def box(self, layer: int) -> tuple[Ints, Ints]:
        """A dense layer's extents, and the stride of each port (row) along each axis (column)."""
        extents = self.extents[self.axis_start[layer] : self.axis_start[layer + 1]]
        first, end = self.port_start[layer : layer + 2]
        strides = self.strides[self.port_address[first] :][: (end - first) * len(extents)]
        return extents, strides.reshape(-1, len(extents))

    def elements(self, layer: int) -> Ints:
        """The cell that each element (column) names at each port (row), in any kind of layer."""
        first, end = self.port_start[layer : layer + 2]
        if not self.is_dense(layer):
            count = self.element_count[layer]
            listed = self.cells[self.port_address[first] :][: (end - first) * count]
            return listed.reshape(end - first, count).astype(np.int64)
        extents, strides = self.box(layer)
        cells = np.zeros((end - first, 1), np.int64)
        for extent, stride in zip(extents, strides.T, strict=True):
            steps = np.outer(stride, np.arange(extent))
            cells = (cells[:, :, None] + steps[:, None, :]).reshape(end - first, -1)
        return cells


class ListedLayer(NamedTuple):
    size: int
    inputs: Sequence[int]
    elements: Ints | Codes
    """As `Circuit.elements` returns them."""


class DenseLayer(NamedTuple):
    size: int
    inputs: Sequence[int]
    extents: Ints
    strides: Ints
    """As `Circuit.box` returns them."""


def listed_circuit(
    table_sizes: Ints, cardinality: Ints, layers: Sequence[ListedLayer | DenseLayer]
) -> Circuit:
    """Pack layers into the flat arrays of a circuit."""
    slots: list[int] = []
    addresses: list[int] = []
    counts, axes = [], []
    extents, strides = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
    cells: list[Ints | Codes] = [np.empty(0, np.int32)]
    strides_used = cells_used = 0
    for own, layer in enumerate(layers, len(table_sizes) + len(cardinality)):
        slots += [own, *layer.inputs]
        if isinstance(layer, DenseLayer):
            ports, length = layer.strides.shape
            addresses += [strides_used + port * length for port in range(ports)]
            strides_used += ports * length
            extents.append(layer.extents)
            strides.append(layer.strides)
            counts.append(int(layer.extents.prod()))
            axes.append(length)
        else:
            ports, length = layer.elements.shape
            addresses += [cells_used + port * length for port in range(ports)]
            cells_used += ports * length
            cells.append(layer.elements)
            counts.append(length)
            axes.append(0)
    return Circuit(
        factor_count=len(table_sizes),
        variable_count=len(cardinality),
        size=np.concatenate([table_sizes, cardinality, [layer.size for layer in layers]]),
        port_start=starts([len(layer.inputs) + 1 for layer in layers]),
        port_slot=np.array(slots, np.int64),
        port_address=np.array(addresses, np.int64),
        element_count=np.array(counts, np.int64),
        axis_start=starts(axes),
        extents=np.concatenate(extents),
        strides=np.concatenate(strides, axis=None),
        cells=np.concatenate(cells, axis=None, dtype=np.int32),
    )
