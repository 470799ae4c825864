"""Write a circuit as the sentential decision diagram (Darwiche 2011) that it is.

Each cell stands for a function of the CNF's Booleans below its slot:

- a table's cell: this entry's parameter holds, and no other of the table;
- a product of inputs `a` and `b`: the decision `{(a, b), (not a, false)}`;
- a node that sums a variable: a decision whose primes are sets of its states.

So the layers leave implicit only the elements whose sub is false, and the small diagrams inside
the leaves. Here they are spelt out, compressed and trimmed.
"""

import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TextIO

import numpy as np

from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.vtree import NOWHERE, Vtree
from bayesat.models.arrays import Ints
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.node_file import write_nodes

# A node is its number in the file. Nodes come in pairs: `node ^ 1` is the negation of `node`.
_FALSE, _TRUE = 0, 1
_CHUNK = 1 << 12  # pairs of lines


def write_sdd(circuit: Circuit, cnf: WeightedCnf, sdd_path: Path, vtree_path: Path) -> None:
    """Write `.sdd` and `.vtree` files over the literals of `cnf`, the CNF of the circuit's graph.

    Memory holds one layer, and the cells of the slots that still wait for theirs.
    """
    vtree = Vtree.of_steps(cnf, (circuit.slots(i)[1:].tolist() for i in range(circuit.layer_count)))

    def fill(file: TextIO) -> str:
        writer = _Writer(file, vtree)
        return writer.finish(_root(circuit, cnf, writer))

    write_nodes(sdd_path, fill, {vtree_path: vtree.lines()})


def _root(circuit: Circuit, cnf: WeightedCnf, writer: "_Writer") -> int:
    cells: dict[int, Ints] = {}
    for layer, inputs in enumerate(writer.vtree.inputs):
        for slot in inputs:
            if slot < circuit.factor_count:
                cells[slot] = _table_cells(cnf, slot, writer)
        cells[circuit.leaf_count + layer] = _layer_cells(circuit, cnf, layer, cells, writer)
        writer.forget()
    [[root]] = cells.values()
    if root == _TRUE and not cnf.boolean_count:
        return writer.literal(1)  # fixing the vtree's spare Boolean keeps the count at 1
    return int(root)


def _table_cells(cnf: WeightedCnf, factor: int, writer: "_Writer") -> Ints:
    table = slice(*cnf.graph.table_start[factor : factor + 2])
    top = writer.vtree.top[factor]
    nodes = {parameter: writer.one_of(top, [parameter]) for parameter in cnf.parameters(factor)}
    nodes[0] = writer.none_of(top)
    entries = zip(cnf.graph.weights[table], cnf.parameter_of_entry[table].tolist(), strict=True)
    return np.array([nodes[parameter] if weight else _FALSE for weight, parameter in entries])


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
    products = np.full(len(owners), _TRUE)
    for slot in [*reversed(chain), *(slot for slot in inputs if slot not in chain)]:
        if slot != summed:
            factors = cells.pop(slot)[column[slot]]
            products = writer.conjoin_all(join_of.get(slot, NOWHERE), factors, products)

    nodes = np.full(circuit.size[circuit.leaf_count + layer], _FALSE)
    if summed is None:
        nodes[owners] = products
        return nodes

    # A cell has one element for each distinct sub, and one for the states that lead to false.
    live = np.flatnonzero(products != _FALSE)
    live = live[np.lexsort((products[live], owners[live]))]
    literals = cnf.indicators.of_variable(summed - circuit.factor_count)[column[summed][live]]
    owners, subs, top = owners[live], products[live], vtree.top[summed]
    cases, first_of_cell = _run_starts(owners, subs), _run_starts(owners)
    others = writer.one_of_each(top, literals, first_of_cell) ^ 1
    primes = np.concatenate([writer.one_of_each(top, literals, cases), others])
    subs = np.concatenate([subs[cases], np.full(len(others), _FALSE)])
    owners = np.concatenate([owners[cases], owners[first_of_cell]])
    order = np.lexsort((primes, owners))
    order = order[primes[order] != _FALSE]
    for _, places in _runs_by_length(_run_starts(owners[order]), len(order)):
        rows = order[places]
        join = join_of.get(summed, NOWHERE)
        nodes[owners[rows[:, 0]]] = writer.decide_all(join, primes[rows], subs[rows])
    return nodes


def _run_starts(*columns: Ints) -> Ints:
    """Where any of the columns changes, and 0."""
    is_start = np.arange(len(columns[0])) == 0
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def _runs_by_length(first: Ints, end: int) -> Iterator[tuple[Ints, Ints]]:
    """The runs of each length, and a row of places for each."""
    lengths = np.diff(first, append=end)
    for length in np.flatnonzero(np.bincount(lengths)):
        runs = np.flatnonzero(lengths == length)
        yield runs, first[runs, None] + np.arange(length)


def _distinct(rows: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, and the place of each row among them. `np.unique` is far slower."""
    order = np.lexsort(rows.T)
    rows = rows[order]
    is_new = np.ones(len(rows), bool)
    is_new[1:] = (rows[1:] != rows[:-1]).any(axis=1)
    places = np.empty_like(order)
    places[order] = is_new.cumsum() - 1
    return rows[is_new], places


class _Writer:
    """Appends nodes to a file, each with its negation, and none twice."""

    def __init__(self, file: TextIO, vtree: Vtree) -> None:
        self.vtree = vtree
        self._file = file
        self._count = 2
        self._parent = {
            child: node
            for node, children in enumerate(zip(vtree.left, vtree.right, strict=True))
            for child in children
        }
        self._literals: dict[int, int] = {}
        self._decisions: dict[tuple[tuple[int, int], ...], int] = {}
        self._sets: dict[tuple[int, ...], int] = {}
        self._none: dict[int, int] = {}
        file.write("F 0\nT 1\n")

    def forget(self) -> None:
        """Drop what only the layer just written could share."""
        for table in (self._literals, self._decisions, self._sets, self._none):
            table.clear()

    def finish(self, root: int) -> str:
        """Repeat the root as the last line, where readers expect it, and return the header."""
        self._file.seek(0)
        kind, _, *rest = next(itertools.islice(self._file, root, None)).split()
        self._file.seek(0, os.SEEK_END)
        print(kind, self._count, *rest, file=self._file)
        return f"sdd {self._count + 1}\n"

    def literal(self, boolean: int) -> int:
        if boolean not in self._literals:
            at = self.vtree.position[boolean - 1] if self.vtree.position else 0
            self._literals[boolean] = self._append("L", f"{at} {boolean}", f"{at} {-boolean}")
        return self._literals[boolean]

    def decide(self, join: int, elements: Iterable[tuple[int, int]]) -> int:
        """The node whose primes partition truth and whose subs differ. False primes are dropped."""
        kept = sorted(element for element in elements if element[0] != _FALSE)
        if len(kept) == 1:
            return kept[0][1]
        if len(kept) == 2 and {sub for _, sub in kept} == {_FALSE, _TRUE}:
            return next(prime for prime, sub in kept if sub == _TRUE)
        flip = kept[0][1] & 1  # a node and its negation share one key
        key = tuple((prime, sub ^ flip) for prime, sub in kept)
        if key not in self._decisions:
            head = f"{self.vtree.position[join]} {len(key)}"
            bodies = (head + "".join(f" {p} {s ^ negate}" for p, s in key) for negate in (0, 1))
            self._decisions[key] = self._append("D", *bodies)
        return self._decisions[key] ^ flip

    def conjoin(self, join: int, left: int, right: int) -> int:
        if right == _FALSE:
            return _FALSE
        return self.decide(join, [(left, right), (left ^ 1, _FALSE)])

    def decide_all(self, join: int, primes: Ints, subs: Ints) -> Ints:
        """`decide` for each row, none of whose primes is false. Only these rows share nodes."""
        width = primes.shape[1]
        if width == 1:
            return subs[:, 0]
        nodes = np.where(subs[:, 0] == _TRUE, primes[:, 0], primes[:, 1])
        untrimmed = (subs > _TRUE).any(axis=1)
        if not untrimmed.any():
            return nodes
        primes, subs = primes[untrimmed], subs[untrimmed]
        flip = subs[:, :1] & 1
        keys, places = _distinct(np.hstack([primes, subs ^ flip]))
        nodes[untrimmed] = self._count + 2 * places + flip[:, 0]
        line = f"D %d {self.vtree.position[join]} {width}{' %d %d' * width}\n"
        for start in range(0, len(keys), _CHUNK):
            twice = keys[start : start + _CHUNK].repeat(2, axis=0)
            rows = np.empty((len(twice), 1 + 2 * width), np.int64)
            rows[:, 0] = self._count + np.arange(len(rows))
            rows[:, 1::2], rows[:, 2::2] = twice[:, :width], twice[:, width:] ^ (rows[:, :1] & 1)
            self._file.write(line * len(rows) % tuple(rows.ravel().tolist()))
            self._count += len(rows)
        return nodes

    def conjoin_all(self, join: int, left: Ints, right: Ints) -> Ints:
        nodes = np.where(left == _TRUE, right, np.where(right == _TRUE, left, _FALSE))
        proper = (left > _TRUE) & (right > _TRUE)
        if proper.any():
            primes = left[proper, None] ^ [0, 1]
            subs = np.where([True, False], right[proper, None], _FALSE)
            nodes[proper] = self.decide_all(join, primes, subs)
        return nodes

    def one_of_each(self, top: int, literals: Ints, first: Ints) -> Ints:
        """`one_of` for each run of literals."""
        nodes = np.empty(len(first), np.int64)
        for runs, places in _runs_by_length(first, len(literals)):
            sets, which = _distinct(literals[places])
            nodes[runs] = np.take([self.one_of(top, each) for each in sets.tolist()], which)
        return nodes

    def none_of(self, top: int) -> int:
        """Every Boolean under a vtree node is false."""
        if top == NOWHERE:
            return _TRUE
        left, right = self.vtree.left, self.vtree.right
        if top not in self._none:
            below = [top]
            for node in below:
                below += [child for child in (left[node], right[node]) if child != NOWHERE]
            for node in reversed(below):
                self._none[node] = (
                    self.literal(node + 1) ^ 1
                    if left[node] == NOWHERE
                    else self.conjoin(node, self._none[left[node]], self._none[right[node]])
                )
        return self._none[top]

    def one_of(self, top: int, literals: Sequence[int]) -> int:
        """One of the literals holds, and every other Boolean under a vtree node is false.

        A negative literal is the first state of a two-state variable, which is alone under `top`.
        """
        key = tuple(sorted(literals))
        if key[0] < 0:
            return _TRUE if len(key) == 2 else self.literal(-key[0]) ^ 1
        if key not in self._sets:
            self._sets[key] = self._exactly_one(top, key)
        return self._sets[key]

    def _exactly_one(self, top: int, booleans: Sequence[int]) -> int:
        """Bottom-up over the ancestors of the Booleans, with "one" and "one or none" at each."""
        self.none_of(top)
        none = self._none
        one = {boolean - 1: self.literal(boolean) for boolean in booleans}
        one_or_none = dict.fromkeys(one, _TRUE)
        ancestors = set()
        for node in one:
            while node != top and (node := self._parent[node]) not in ancestors:
                ancestors.add(node)
        # A single Boolean never has company on the other side, so "one or none" goes unused.
        for node in sorted(ancestors):
            left, right = self.vtree.left[node], self.vtree.right[node]
            for table in (one, one_or_none) if len(booleans) > 1 else (one,):
                if right not in one:
                    table[node] = self.conjoin(node, table[left], none[right])
                elif left not in one:
                    table[node] = self.conjoin(node, none[left], table[right])
                else:
                    elements = [(one[left], none[right]), (none[left], table[right])]
                    table[node] = self.decide(node, [*elements, (one_or_none[left] ^ 1, _FALSE)])
        return one[top]

    def _append(self, kind: str, body: str, negated: str) -> int:
        node = self._count
        self._file.write(f"{kind} {node} {body}\n{kind} {node + 1} {negated}\n")
        self._count += 2
        return node
