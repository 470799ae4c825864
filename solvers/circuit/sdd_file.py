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
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TextIO

from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.vtree import NOWHERE, Vtree
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.node_file import write_nodes

# A node is its number in the file. Nodes come in pairs: `node ^ 1` is the negation of `node`.
_FALSE, _TRUE = 0, 1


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
    cells: dict[int, list[int]] = {}
    for layer, inputs in enumerate(writer.vtree.inputs):
        for slot in inputs:
            if slot < circuit.factor_count:
                cells[slot] = _table_cells(cnf, slot, writer)
        cells[circuit.leaf_count + layer] = _layer_cells(circuit, cnf, layer, cells, writer)
        writer.forget()
    [[root]] = cells.values()
    if root == _TRUE and not cnf.boolean_count:
        return writer.literal(1)  # fixing the vtree's spare Boolean keeps the count at 1
    return root


def _table_cells(cnf: WeightedCnf, factor: int, writer: "_Writer") -> list[int]:
    table = slice(*cnf.graph.table_start[factor : factor + 2])
    top = writer.vtree.top[factor]
    nodes = {parameter: writer.one_of(top, [parameter]) for parameter in cnf.parameters(factor)}
    nodes[0] = writer.none_of(top)
    entries = zip(cnf.graph.weights[table], cnf.parameter_of_entry[table].tolist(), strict=True)
    return [nodes[parameter] if weight else _FALSE for weight, parameter in entries]


def _layer_cells(
    circuit: Circuit, cnf: WeightedCnf, layer: int, cells: dict[int, list[int]], writer: "_Writer"
) -> list[int]:
    """The node of each cell of a layer. Its inputs leave `cells`."""
    vtree = writer.vtree
    inputs, chain, joins = vtree.inputs[layer], vtree.chains[layer], vtree.joins(layer)
    owners, *columns = circuit.elements(layer).tolist()
    column = dict(zip(inputs, columns, strict=True))
    summed = chain[0] if chain and circuit.factor_count <= chain[0] < circuit.leaf_count else None

    # From the right. An input without Booleans is constant, so it needs no vtree node.
    join_of = dict(zip(chain, joins, strict=False))
    products = [_TRUE] * len(owners)
    for slot in [*reversed(chain), *(slot for slot in inputs if slot not in chain)]:
        if slot != summed:
            nodes, join = cells.pop(slot), join_of.get(slot, NOWHERE)
            pairs = zip(column[slot], products, strict=True)
            products = [writer.conjoin(join, nodes[cell], rest) for cell, rest in pairs]

    size = circuit.size[circuit.leaf_count + layer]
    if summed is None:
        product_of = dict(zip(owners, products, strict=True))
        return [product_of.get(cell, _FALSE) for cell in range(size)]

    literals = cnf.indicators.of_variable(summed - circuit.factor_count).tolist()
    cases: list[dict[int, list[int]]] = [{} for _ in range(size)]
    for owner, state, sub in zip(owners, column[summed], products, strict=True):
        if sub != _FALSE:
            cases[owner].setdefault(sub, []).append(literals[state])
    top, join = vtree.top[summed], join_of.get(summed, NOWHERE)
    return [writer.switch(join, top, states_by_sub) for states_by_sub in cases]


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

    def switch(self, join: int, top: int, states_by_sub: dict[int, list[int]]) -> int:
        """Decide on the variable under `top`. The states not listed, by literal, lead to false."""
        elements = [(self.one_of(top, states), sub) for sub, states in states_by_sub.items()]
        allowed = self.one_of(top, list(itertools.chain(*states_by_sub.values())))
        return self.decide(join, [*elements, (allowed ^ 1, _FALSE)])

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
        if not literals:
            return _FALSE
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
