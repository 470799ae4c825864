"""Read PySDD's diagram as a circuit, with a layer for each step of the vtree.

From the root down, each layer gets a cell for every SDD node that the layer above asks of it.
Splitting such a node at each join of the step's chain gives its elements; a node that skips a
join passes through it beside `true`, which makes the circuit smooth. In every model at most one
Boolean of a table or variable is true, so there a node becomes the cells that satisfy it.
"""

import itertools
from typing import NamedTuple

import numpy as np
from pysdd import sdd

from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.vtree import Vtree
from bayesat.solvers.circuit.layers import Circuit, ListedLayer, listed_circuit


def read_circuit(root: sdd.SddNode, cnf: WeightedCnf, vtree: Vtree) -> Circuit:
    leaves = cnf.graph.factor_count + cnf.graph.variable_count
    true = root.manager.true()
    asked = {len(vtree.top) - 1: [] if root.is_false() else [root]}
    layers = []
    for step in reversed(range(len(vtree.inputs))):
        inputs, chain = vtree.inputs[step], vtree.chains[step]
        nodes = asked.pop(leaves + step)
        ports = {slot: _Leaf(cnf, slot) if slot < leaves else _Inner() for slot in inputs}

        # A row is a cell, a node for each input split off so far, and the node for the rest.
        rows = [(cell, [node]) for cell, node in enumerate(nodes)]
        for join in vtree.joins(step):
            rows = [
                (cell, [*parts[:-1], prime, sub])
                for cell, parts in rows
                for prime, sub in _split(parts[-1], vtree.position[join], true)
            ]
        elements: list[tuple[int, ...]] = []
        for cell, parts in rows:
            part_of = dict(zip(chain, parts, strict=False))
            choices = [port.cells(part_of.get(slot, true)) for slot, port in ports.items()]
            elements += itertools.product([cell], *choices)

        asked |= {slot: port.nodes for slot, port in ports.items() if isinstance(port, _Inner)}
        columns = np.array(elements, np.int64).reshape(-1, 1 + len(inputs)).T
        layers.append(ListedLayer(max(1, len(nodes)), inputs, columns))
    return listed_circuit(cnf.graph.table_sizes, cnf.graph.cardinality, layers[::-1])


def _split(
    node: sdd.SddNode, position: int, true: sdd.SddNode
) -> list[tuple[sdd.SddNode, sdd.SddNode]]:
    """The satisfiable elements of a node that lies at or below the vtree node at `position`."""
    if node.is_true():
        return [(true, true)]
    own = node.vtree().position()
    if own == position:
        return [(prime, sub) for prime, sub in node.elements() if not sub.is_false()]
    return [(node, true) if own < position else (true, node)]


class _Inner:
    """The nodes asked of a layer."""

    def __init__(self) -> None:
        self.nodes: list[sdd.SddNode] = []
        self._cells: dict[int, list[int]] = {}

    def cells(self, node: sdd.SddNode) -> list[int]:
        if node.id not in self._cells:
            self._cells[node.id] = [len(self.nodes)]
            self.nodes.append(node)
        return self._cells[node.id]


class _Truth(NamedTuple):
    """A node's value when all Booleans are false, and those that change it when true alone."""

    at_none: bool
    changed_by: frozenset[int]


class _Leaf:
    """A table or a variable. Each cell makes one Boolean true, or none, which is written 0."""

    def __init__(self, cnf: WeightedCnf, slot: int) -> None:
        graph = cnf.graph
        if slot < graph.factor_count:
            table = slice(*graph.table_start[slot : slot + 2])
            cells = np.flatnonzero(graph.weights[table])
            booleans = cnf.parameter_of_entry[table][cells]
        else:
            booleans = cnf.indicators.of_variable(slot - graph.factor_count).clip(0)
            cells = np.arange(len(booleans))
        # Reversed, so that the first of equal entries stands for them all.
        self._cell_of = dict(zip(booleans[::-1].tolist(), cells[::-1].tolist(), strict=True))
        self._truths: dict[int, _Truth] = {}

    def cells(self, node: sdd.SddNode) -> list[int]:
        at_none, changed_by = self._truth(node)
        booleans = self._cell_of.keys() - changed_by if at_none else changed_by
        return [self._cell_of[boolean] for boolean in booleans]

    def _truth(self, root: sdd.SddNode) -> _Truth:
        truths, pending = self._truths, [root]
        while pending:
            node = pending.pop()
            if node.id in truths:
                continue
            if node.is_literal():
                truths[node.id] = _Truth(node.literal < 0, frozenset([abs(node.literal)]))
            elif not node.is_decision():
                truths[node.id] = _Truth(bool(node.is_true()), frozenset())
            else:
                elements = node.elements()
                if missing := [n for element in elements for n in element if n.id not in truths]:
                    pending += [node, *missing]
                else:
                    truths[node.id] = _decided([(truths[p.id], truths[s.id]) for p, s in elements])
        return truths[root.id]


def _decided(elements: list[tuple[_Truth, _Truth]]) -> _Truth:
    """A true Boolean on the right changes the default sub; one on the left picks another prime."""
    default = next(sub for prime, sub in elements if prime.at_none)
    others = (prime.changed_by for prime, sub in elements if sub.at_none != default.at_none)
    return _Truth(default.at_none, default.changed_by.union(*others))
