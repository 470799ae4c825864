"""Write a circuit in c2d's format, as the smooth d-DNNF (Darwiche 2001) that it is.

A leaf's cell says that its own Boolean holds and no other of its table or variable. An element is
the conjunction of its input cells, and a node the disjunction of its elements, which differ in the
state of the variable that is summed.
"""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np

from bayesat.encoders.cnf import WeightedCnf
from bayesat.models.arrays import Ints, starts
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.node_file import ended, write_lines, write_nodes

_FALSE, _TRUE = 0, 1  # a node is its number in the file


def write_nnf(
    circuit: Circuit,
    cnf: WeightedCnf,
    path: Path,
    beside: Mapping[Path, Iterable[str]] | None = None,
) -> None:
    """Write a `.nnf` file over the literals of `cnf`, the CNF of the circuit's graph."""
    write_nodes(path, lambda file: _Writer(file, circuit, cnf).write(), beside or {})


class _Writer:
    def __init__(self, file: BinaryIO, circuit: Circuit, cnf: WeightedCnf) -> None:
        self._file, self._circuit, self._cnf = file, circuit, cnf
        self._nodes = self._edges = 0
        self._waiting: dict[int, Ints] = {}

    def write(self) -> str:
        """Write the nodes, root last, and return the header."""
        self._gate("O 0", [])
        self._gate("A", [])
        for layer in range(self._circuit.layer_count):
            self._waiting[self._circuit.leaf_count + layer] = self._layer(layer)
        [root] = self._waiting.values()
        self._gate("A", root.tolist())
        return f"nnf {self._nodes} {self._edges} {self._cnf.boolean_count}\n"

    def _layer(self, layer: int) -> Ints:
        circuit = self._circuit
        own, *slots = circuit.slots(layer).tolist()
        elements = circuit.elements(layer)
        for cells, slot in zip(elements[1:], slots, strict=True):
            cells[:] = np.take(self._cells(slot), cells)
        elements = elements[:, (elements[1:] != _FALSE).all(axis=0)]
        elements = elements[:, np.argsort(elements[0], kind="stable")]
        products = self._gates("A", elements[1:].T)

        decided = 0  # c2d names the Boolean of a two-way decision
        for variable in (slot - circuit.factor_count for slot in slots):
            if 0 <= variable < circuit.variable_count:
                decided = max(0, -int(self._cnf.indicators.of_variable(variable)[0]))
        degrees = np.bincount(elements[0], minlength=circuit.size[own])
        first, nodes = starts(degrees), np.full(len(degrees), _FALSE)
        for degree in np.unique(degrees[degrees > 0]):
            owners = np.flatnonzero(degrees == degree)
            terms = products[first[owners, None] + np.arange(degree)]
            nodes[owners] = self._gates("O", terms, decided)
        return nodes

    def _cells(self, slot: int) -> Ints | list[int]:
        circuit, cnf = self._circuit, self._cnf
        if slot >= circuit.leaf_count:
            return self._waiting.pop(slot)
        if slot >= circuit.factor_count:
            literals = cnf.indicators.of_variable(slot - circuit.factor_count).tolist()
            if literals[0] < 0:
                return [self._literal(literal) for literal in literals]
            alone = self._alone(literals)
            return [alone[literal] for literal in literals]
        alone = self._alone(cnf.parameters(slot))
        table = slice(*cnf.graph.table_start[slot : slot + 2])
        entries = zip(cnf.graph.weights[table], cnf.parameter_of_entry[table].tolist(), strict=True)
        return [alone[parameter] if weight else _FALSE for weight, parameter in entries]

    def _alone(self, booleans: Sequence[int]) -> dict[int, int]:
        """For each Boolean, "it alone holds", and under 0 "none does". The size is linear."""
        negated = [self._literal(-boolean) for boolean in booleans]
        before, after = (
            list(itertools.accumulate(nodes, lambda *pair: self._conjoin(pair), initial=_TRUE))
            for nodes in (negated, negated[:0:-1])
        )
        return {0: before[-1]} | {
            boolean: self._conjoin([before[at], self._literal(boolean), after[-1 - at]])
            for at, boolean in enumerate(booleans)
        }

    def _conjoin(self, children: Sequence[int]) -> int:
        kept = [child for child in children if child != _TRUE]
        return self._gate("A", kept) if len(kept) > 1 else next(iter(kept), _TRUE)

    def _literal(self, literal: int) -> int:
        return self._append(f"L {literal}")

    def _gate(self, kind: str, children: Sequence[int]) -> int:
        self._edges += len(children)
        return self._append(" ".join([kind, str(len(children)), *map(str, children)]))

    def _gates(self, letter: str, children: Ints, *head: int) -> Ints:
        """A node for each row. A lone child stands for itself."""
        count, width = children.shape
        if width == 1:
            return children[:, 0]
        write_lines(
            self._file, letter, ended(np.full((count, len(head) + 1), [*head, width]), children)
        )
        self._nodes += count
        self._edges += children.size
        return np.arange(self._nodes - count, self._nodes)

    def _append(self, line: str) -> int:
        self._file.write(f"{line}\n".encode())
        self._nodes += 1
        return self._nodes - 1
