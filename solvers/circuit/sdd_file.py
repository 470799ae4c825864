"""Write a circuit as the sentential decision diagram (Darwiche 2011) that it is.

Each cell stands for a function of the CNF's Booleans below its slot:

- a table's cell: this entry's parameter holds, and no other of the table;
- a product of inputs `a` and `b`: the decision `{(a, b), (not a, false)}`;
- a node that sums a variable: a decision whose primes are sets of its states.

So the layers leave implicit only the elements whose sub is false, and the small diagrams inside
the leaves. Here they are spelt out, compressed and trimmed.
"""

import bisect
import itertools
import os
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.vtree import NOWHERE, Vtree
from bayesat.models.arrays import Ints
from bayesat.solvers.circuit import sdd_nodes
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.node_file import ended, write_lines, write_nodes
from bayesat.solvers.circuit.sdd_nodes import FALSE, TRUE, Batch, Subtrees


def write_sdd(
    circuit: Circuit, cnf: WeightedCnf, sdd_path: Path, vtree_path: Path, comments: str = ""
) -> None:
    """Write `.sdd` and `.vtree` files over the literals of `cnf`, the CNF of the circuit's graph.

    Memory holds one layer, and the cells of the slots that still wait for theirs.
    """
    vtree = Vtree.of_steps(cnf, (circuit.slots(i)[1:].tolist() for i in range(circuit.layer_count)))

    def fill(file: BinaryIO) -> str:
        writer = _Writer(file, vtree, cnf.boolean_count)
        return comments + writer.finish(_root(circuit, cnf, writer))

    write_nodes(sdd_path, fill, {vtree_path: vtree.lines()})


def _root(circuit: Circuit, cnf: WeightedCnf, writer: "_Writer") -> int:
    cells: dict[int, Ints] = {}
    for layer, inputs in enumerate(writer.vtree.inputs):
        for slot in inputs:
            if slot < circuit.factor_count:
                cells[slot] = _table_cells(cnf, slot, writer)
        cells[circuit.leaf_count + layer] = _layer_cells(circuit, cnf, layer, cells, writer)
    [[root]] = cells.values()
    if root == TRUE and not cnf.boolean_count:
        return 2  # fixing the vtree's spare Boolean keeps the count at 1
    return int(root)


def _table_cells(cnf: WeightedCnf, factor: int, writer: "_Writer") -> Ints:
    table = slice(*cnf.graph.table_start[factor : factor + 2])
    lowest, end = cnf.parameter_start[factor : factor + 2]
    first = np.append(0, np.arange(end - lowest + 1))  # no parameter, then each by itself
    nodes = writer.one_of_each(writer.vtree.top[factor], np.arange(lowest, end), first)
    places = np.maximum(cnf.parameter_of_entry[table] - lowest + 1, 0)
    return np.where(cnf.graph.weights[table] != 0, nodes[places], FALSE)


def _layer_cells(
    circuit: Circuit, cnf: WeightedCnf, layer: int, cells: dict[int, Ints], writer: "_Writer"
) -> Ints:
    """The node of each cell of a layer. Its inputs leave `cells`."""
    vtree = writer.vtree
    inputs, chain, joins = vtree.inputs[layer], vtree.chains[layer], vtree.joins(layer)
    owners, *columns = circuit.elements(layer)
    column = dict(zip(inputs, columns, strict=True))
    summed = chain[0] if chain and circuit.factor_count <= chain[0] < circuit.leaf_count else None

    # From the right. An input without Booleans is constant, so it needs no vtree node.
    join_of = dict(zip(chain, joins, strict=False))
    products = np.full(len(owners), TRUE)
    for slot in [*reversed(chain), *(slot for slot in inputs if slot not in chain)]:
        if slot != summed:
            factors = cells.pop(slot)[column[slot]]
            products = writer.conjoin_each(join_of.get(slot, NOWHERE), factors, products)

    nodes = np.full(circuit.size[circuit.leaf_count + layer], FALSE)
    if summed is None:
        nodes[owners] = products
        return nodes

    # A cell has one element for each distinct sub, and one for the states that lead to false.
    live = np.flatnonzero(products != FALSE)
    live = live[np.lexsort((products[live], owners[live]))]
    literals = cnf.indicators.of_variable(summed - circuit.factor_count)[column[summed][live]]
    owners, subs = owners[live], products[live]
    cases, first_of_cell = _run_starts(owners, subs), _run_starts(owners)
    first = np.concatenate([cases[:-1], len(live) + first_of_cell])
    primes = writer.one_of_each(vtree.top[summed], np.tile(literals, 2), first)
    primes[len(cases) - 1 :] ^= 1
    subs = np.concatenate([subs[cases[:-1]], np.full(len(first_of_cell) - 1, FALSE)])
    owners = np.concatenate([owners[cases[:-1]], owners[first_of_cell[:-1]]])
    order = np.lexsort((primes, owners))
    owners = owners[order]
    first = _run_starts(owners)
    join = join_of.get(summed, NOWHERE)
    nodes[owners[first[:-1]]] = writer.decide_each(join, primes[order], subs[order], first)
    return nodes


def _run_starts(*columns: Ints) -> Ints:
    """0, where any of the columns changes, and their length."""
    is_start = np.zeros(len(columns[0]) + 1, bool)
    is_start[0] = is_start[-1] = True
    for column in columns:
        is_start[1:-1] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


class _Writer:
    """Appends batches of nodes to a file. Run `i` lies between `first[i]` and `first[i + 1]`."""

    def __init__(self, file: BinaryIO, vtree: Vtree, boolean_count: int) -> None:
        self.vtree = vtree
        self._file = file
        self._subtrees = Subtrees.of(vtree)
        self._batches = [(0, 0)]  # the first node of each, and its offset in the file
        self._count = 2 + 2 * max(boolean_count, 1)
        nodes = np.arange(2, self._count)
        booleans, positions = nodes // 2, np.append(self._subtrees.position, 0)
        file.write(b"F 0\nT 1\n")
        literals = np.where(nodes & 1, -booleans, booleans)
        write_lines(file, "L", ended(nodes, positions[booleans - 1], literals))

    def finish(self, root: int) -> str:
        """Repeat the root as the last line, where readers expect it, and return the header."""
        first, offset = self._batches[bisect.bisect(self._batches, (root + 1,)) - 1]
        self._file.seek(offset)
        kind, _, *rest = next(itertools.islice(self._file, root - first, None)).split()
        self._file.seek(0, os.SEEK_END)
        self._file.write(b" ".join([kind, b"%d" % self._count, *rest]) + b"\n")
        return f"sdd {self._count + 1}\n"

    def decide_each(self, join: int, primes: Ints, subs: Ints, first: Ints) -> Ints:
        position = self.vtree.position[join]
        return self._append(sdd_nodes.decide_each, first, position, primes, subs)

    def conjoin_each(self, join: int, left: Ints, right: Ints) -> Ints:
        nodes = np.where(left == TRUE, right, np.where(right == TRUE, left, FALSE))
        proper = np.flatnonzero((left > TRUE) & (right > TRUE))
        if len(proper):
            primes, subs = left[proper].repeat(2), right[proper].repeat(2)
            primes[1::2] ^= 1
            subs[1::2] = FALSE
            nodes[proper] = self.decide_each(join, primes, subs, np.arange(0, len(subs) + 1, 2))
        return nodes

    def one_of_each(self, top: int, literals: Ints, first: Ints) -> Ints:
        """One literal of the run holds, if it has any, and no other Boolean under `top`."""
        if top == NOWHERE:
            return np.full(len(first) - 1, TRUE)
        if self.vtree.left[top] != NOWHERE:
            return self._append(sdd_nodes.one_of_each, first, self._subtrees, top, literals)
        # One Boolean. A negative literal is the first state of a two-state variable.
        lengths, holds = np.diff(first), np.append(literals, 0)[first[:-1]] > 0
        return np.where(lengths == 2, TRUE, 2 * (top + 1) + ~(holds & (lengths == 1)))

    def _append(self, kernel: Callable[..., bool], first: Ints, *arguments: object) -> Ints:
        nodes, room = np.empty(len(first) - 1, np.int64), 4096 + 8 * int(first[-1])
        while not kernel(batch := Batch.after(self._count, room), *arguments, first, nodes):
            room *= 4
        self._batches.append((self._count, self._file.tell()))
        size, self._count = batch.used.tolist()
        write_lines(self._file, "D", batch.numbers[:size])
        return nodes
