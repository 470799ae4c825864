"""Bayesian networks."""

import graphlib
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from types import MappingProxyType
from typing import Any

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, Numbers
from bayesat.models.entries import as_entries, as_fraction
from bayesat.models.errors import LimitExceeded, ModelError, QueryError
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels, states_of, states_of_each
from bayesat.models.model import Model, names_in
from bayesat.models.node import ROW_TOLERANCE, in_order, row_of
from bayesat.models.node import Node as Node
from bayesat.models.noisy import NoisyMax, NoisyOr, decomposed

MAX_EXPANDED = 2**22
"""Entries of a table that is put together from hidden nodes."""

_ROUNDING = 2 * np.finfo(float).eps


class BayesianNetwork(Model):
    """Pr(x) is the product of one conditional table for each node of an acyclic graph.

    Nodes may come in any order, which becomes the order of `variables` and of `factors`.
    A table's last axis is its child. Each entry means itself divided by the sum of its row.
    `hidden` nodes are always summed out, and show in no result.
    """

    _kind = "BayesianNetwork"
    _noisy: Mapping[str, NoisyOr | NoisyMax] = MappingProxyType({})

    def __init__(
        self,
        nodes: Iterable[Node | NoisyOr | NoisyMax],
        name: str = "",
        hidden: Iterable[Node] = (),
    ) -> None:
        shown = tuple(nodes)
        given = (*shown, *hidden)
        if not all(isinstance(node, (Node, NoisyOr, NoisyMax)) for node in given):
            raise ModelError("a network takes a list of Nodes")
        names = Labels([node.name for node in given])
        states = states_of_each(names.names, [node.states for node in given])
        self._noisy = {str(node.name): node for node in given if not isinstance(node, Node)}
        plain: list[Node] = []
        links: list[Node] = []
        for node in given:
            if not isinstance(node, Node):
                *own, node = decomposed(node, names, states)
                links += own
            plain.append(node)
        states |= {link.name: states_of(link.name, link.states) for link in links}
        super().__init__(states, map(self._family, plain + links), name, len(states) - len(shown))

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's parents, in the order of its table's axes. None is a hidden node."""
        return MappingProxyType(self._parents)

    @property
    def noisy(self) -> Mapping[str, NoisyOr | NoisyMax]:
        """The noisy nodes, as they were given."""
        return MappingProxyType(self._noisy)

    def table(self, variable: object) -> Numbers:
        """A variable's table as written, with an axis for each parent and the last for itself.

        One that goes through hidden nodes is worked out in floats, up to `MAX_EXPANDED` entries.
        """
        child = self.names.position(variable)
        if self._hidden and max(self._parent_numbers[child], default=0) >= len(self._variables):
            return self._expanded(child)
        return self.tables[child]

    def d_separated(
        self,
        x: Iterable[object] | str,
        y: Iterable[object] | str,
        given: Iterable[object] | str = (),
    ) -> bool:
        """Whether the arcs alone make `x` independent of `y`. Each is a variable, or several."""
        xs, ys, zs = ({*map(self.names.position, names_in(some))} for some in (x, y, given))
        if shared := xs & ys | (xs | ys) & zs:
            raise QueryError(f"{self.names.names[min(shared)]!r} is in two of x, y and given")
        return self._neighbours.are_d_separated(xs, ys, zs)

    def _exact_table(self, rows: Numbers) -> Numbers:
        table = super()._exact_table(rows)
        for row in table.reshape(-1, table.shape[-1]):
            total = sum(filter(None, row), Fraction())
            if total != 1:
                row /= total
        return table

    @classmethod
    def fault_in(cls, scope: Sequence[str]) -> str:
        if scope[-1] in scope[:-1]:
            return "a variable cannot be its own parent"
        return super().fault_in(scope)

    def barren(self, relevant: Iterable[int]) -> Flags | None:
        ancestral = set(relevant)
        pending = list(ancestral)
        while pending and len(ancestral) < len(self.states):
            for parent in self._parent_numbers[pending.pop()]:
                if parent not in ancestral:
                    ancestral.add(parent)
                    pending.append(parent)
        if len(ancestral) == len(self.states):
            return None
        barren = np.ones(len(self.states), bool)
        barren[list(ancestral)] = False
        return barren

    @cached_property
    def _parent_numbers(self) -> list[list[int]]:
        variables = self.written.scope_variables.tolist()
        bounds = itertools.pairwise(self.written.scope_start.tolist())
        return [variables[start : end - 1] for start, end in bounds]

    @cached_property
    def _parents(self) -> dict[str, tuple[str, ...]]:
        names = self.names.names
        behind = map(self._behind, range(len(names))) if self._hidden else self._parent_numbers
        return {
            name: tuple([names[node] for node in nodes if node < len(names)])
            for name, nodes in zip(names, behind, strict=True)
        }

    @cached_property
    def _row_sums(self) -> dict[tuple[int, int], Fraction]:
        """The exact sums worked out so far, by factor and the row's first entry."""
        return {}

    @cached_property
    def _shared_coins(self) -> set[int]:
        """The hidden nodes that are random, and that several variables depend on."""
        shown = len(self._variables)
        users = Counter(n for child in range(shown) for n in self._behind(child) if n >= shown)
        shared = (node for node, count in users.items() if count > 1)
        return {node for node in shared if (self.graph.table(node) > 0).sum(-1).max() > 1}

    def _behind(self, child: int) -> list[int]:
        """The nodes that reach `child` directly or through hidden ones alone, depth first."""
        found: dict[int, None] = {}
        pending = self._parent_numbers[child][::-1]
        while pending:
            if (node := pending.pop()) not in found:
                found[node] = None
                if node >= len(self._variables):
                    pending += self._parent_numbers[node][::-1]
        return list(found)

    def _expanded(self, child: int) -> Floats:
        """Sum out the hidden nodes behind `child`, each after its children."""
        name, behind = self.names.names[child], self._behind(child)
        hidden = {n: self._parent_numbers[n] for n in behind if n >= len(self._variables)}
        axes = [*(node for node in behind if node not in hidden), child]

        def check(scope: list[int]) -> None:
            entries = math.prod(len(self.states[node].names) for node in scope)
            if entries > MAX_EXPANDED or len(scope) > 50:  # einsum has 52 subscripts
                raise LimitExceeded(
                    f"the full table of {name!r}, with {len(axes) - 1} parents, "
                    f"is past the cap of {MAX_EXPANDED:,} entries"
                )

        check(axes)
        self.require_true_tables(f"writing out {name!r}")
        if not self._shared_coins.isdisjoint(hidden):
            raise QueryError(f"{name!r} has no table of its own: it shares a hidden cause")
        scope, table = [*self._parent_numbers[child], child], self.graph.table(child)
        for node in reversed(list(graphlib.TopologicalSorter(hidden).static_order())):
            if node in hidden:
                family = [*hidden[node], node]
                both = list(dict.fromkeys(scope + family))
                kept = [other for other in both if other != node]
                check(kept)
                ours, its, left = ([both.index(n) for n in s] for s in (scope, family, kept))
                operands: list[Any] = [table, ours, self.graph.table(node), its, left]
                scope, table = kept, np.einsum(*operands)
        return np.ascontiguousarray(table.transpose([scope.index(node) for node in axes]))

    def _exact_entry(self, factor: int, entry: int) -> Fraction:
        length = len(self.states[factor].names)
        first = entry - entry % length
        if (factor, first) not in self._row_sums:  # once, or a row would cost its length squared
            row = self._table(factor).flat[first : first + length].tolist()
            self._row_sums[factor, first] = sum(map(as_fraction, filter(None, row)), Fraction())
        return super()._exact_entry(factor, entry) / self._row_sums[factor, first]

    def _interpreted(self, written: FactorGraph) -> FactorGraph:
        sums, lengths = row_sums(written)
        gaps = np.abs(sums - 1)
        widest = gaps.max(initial=0)
        if widest > ROW_TOLERANCE + 1e-12:  # .33 .33 .33 passes
            row = (gaps > ROW_TOLERANCE + 1e-12).argmax()
            raise self._error_at(lengths[:row].sum(), f"it sums to {sums[row]:.10g}, not to 1")
        self._check_arcs(written)
        # A sum that misses 1 only by rounding must not tell equal entries apart.
        if widest <= _ROUNDING:
            return written
        sums[gaps <= _ROUNDING] = 1
        return written._replace(weights=written.weights / sums.repeat(lengths))

    def _check_arcs(self, written: FactorGraph) -> None:
        latest = np.maximum.reduceat(written.scope_variables, written.scope_start[:-1])
        if latest.tolist() == list(range(len(latest))):  # parents come first
            return
        try:
            graphlib.TopologicalSorter(dict(enumerate(self._parent_numbers))).prepare()
        except graphlib.CycleError as error:
            nodes = [self._all_names.names[node] for node in error.args[1][1:]]
            cycle = [name for name in nodes if name in self._variables] or nodes
            path = " -> ".join([cycle[-1], *cycle])
            raise ModelError(f"the arcs form a cycle: {path}", cycle[-1]) from None

    def _error(self, scope: Sequence[str], cause: str, entry: int | None = None) -> ModelError:
        *parents, child = scope
        place = ""
        if entry is not None and parents:
            states = (self._variables | self._hidden)[child]
            place = f", row {self._assignment(parents, entry // len(states))}"
        return ModelError(f"the table of {child!r}{place}: {cause}", child)

    def _family(self, node: Node) -> tuple[tuple[str, ...], Numbers]:
        """The node's scope and entries."""
        scope, table = (*names_in(node.parents), str(node.name)), node.table
        try:
            if isinstance(table, Mapping):
                *parents, own = (self.states[self._all_names.position(name)] for name in scope)
                rows = in_order(table, parents) if parents else [table]
                table = [row_of(row, own) for row in rows]
            return scope, as_entries(table)
        except ValueError as error:
            raise self._error(scope, str(error)) from None


def row_sums(tables: FactorGraph) -> tuple[Floats, Ints]:
    """The sum and the length of each row, where no scope is empty."""
    widths = tables.cardinality[tables.scope_variables[tables.scope_start[1:] - 1]]
    lengths = widths.repeat(tables.table_sizes // widths)
    with np.errstate(over="ignore"):
        return np.add.reduceat(tables.weights, lengths.cumsum() - lengths), lengths
