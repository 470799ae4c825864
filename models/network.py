"""Bayesian networks."""

import graphlib
import itertools
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from types import MappingProxyType

import numpy as np

from bayesat.models.arrays import Flags, Numbers, starts
from bayesat.models.entries import as_entries, as_fraction
from bayesat.models.errors import ModelError
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels
from bayesat.models.model import Factor, Model, names_in, states_of

ROW_TOLERANCE = 0.01


@dataclass(frozen=True, eq=False)
class Node:
    """A variable of a network, with its distribution for each combination of parent states.

    `table` holds those rows in order (nested or flat, the last parent changing fastest), or maps
    parent states to rows: `{("on", "yes"): [0.1, 0.9], ...}`. A row lists a probability for each
    of `states`, or maps states to probabilities.
    """

    name: str
    states: Sequence[object] | int
    table: object
    parents: Sequence[str] | str = ()


class BayesianNetwork(Model):
    """Pr(x) is the product of one conditional table for each node of an acyclic graph.

    Nodes may come in any order, which becomes the order of `variables` and of `factors`.
    A table's last axis is its child. Each entry means itself divided by the sum of its row.
    `hidden` nodes are always summed out, and show in no result.
    """

    _kind = "BayesianNetwork"

    def __init__(self, nodes: Iterable[Node], name: str = "", hidden: Iterable[Node] = ()) -> None:
        hidden = tuple(hidden)
        nodes = (*nodes, *hidden)
        if not all(isinstance(node, Node) for node in nodes):
            raise ModelError("a network takes a list of Nodes")
        names = Labels(node.name for node in nodes)
        states = {n: states_of(n, node.states) for n, node in zip(names.names, nodes, strict=True)}
        factors = [self._factor_of(node, names, states) for node in nodes]
        super().__init__(states, factors, name, len(hidden))
        self._parents = {factor.scope[-1]: factor.scope[:-1] for factor in self.factors}
        self._parent_numbers = [
            [names.positions[parent] for parent in parents] for parents in self._parents.values()
        ]
        try:
            graphlib.TopologicalSorter(self._parents).prepare()
        except graphlib.CycleError as error:
            cycle = error.args[1]
            raise ModelError(f"the arcs form a cycle: {' -> '.join(cycle)}", cycle[0]) from None

    @property
    def parents(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's parents, in the order of its table's axes."""
        return MappingProxyType(self._parents)

    def table(self, variable: object) -> Numbers:
        """A variable's table as written, with an axis for each parent and the last for itself."""
        return self.factors[self.names.position(variable)].table

    def exact_tables(self) -> list[Numbers]:
        tables = super().exact_tables()
        for table in tables:
            for row in table.reshape(-1, table.shape[-1]):
                total = sum(filter(None, row), Fraction())
                if total != 1:
                    row /= total
        return tables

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

    def _exact_entry(self, table: Numbers, entry: int) -> Fraction:
        row = table.reshape(-1, table.shape[-1])[entry // table.shape[-1]].tolist()
        return as_fraction(table.flat[entry]) / sum(map(as_fraction, filter(None, row)))

    def _interpreted(self, written: FactorGraph) -> FactorGraph:
        lengths = np.repeat(
            written.cardinality, np.diff(written.table_start) // written.cardinality
        )
        row_start = starts(lengths)[:-1]
        with np.errstate(over="ignore"):
            sums = np.add.reduceat(written.weights, row_start)
        faulty = np.flatnonzero(np.abs(sums - 1) > ROW_TOLERANCE + 1e-12)  # .33 .33 .33 passes
        if len(faulty):
            first = row_start[faulty[0]]
            child = int(np.searchsorted(written.table_start, first, side="right")) - 1
            cause = f"it sums to {sums[faulty[0]]:.10g}, not to 1"
            entry = int(first - written.table_start[child])
            raise self._error(self.factors[child].scope, cause, entry)
        # A sum that misses 1 only by rounding must not tell equal entries apart.
        sums[np.abs(sums - 1) <= 2 * np.finfo(float).eps] = 1
        return written._replace(weights=written.weights / np.repeat(sums, lengths))

    def _error(self, scope: Sequence[str], cause: str, entry: int | None = None) -> ModelError:
        *parents, child = scope
        place = ""
        if entry is not None and parents:
            states = (self._variables | self._hidden)[child]
            place = f", row {self._assignment(parents, entry // len(states))}"
        return ModelError(f"the table of {child!r}{place}: {cause}", child)

    def _factor_of(self, node: Node, names: Labels, states: Mapping[str, Labels]) -> Factor:
        child = str(node.name)
        try:
            parents = [names.names[names.position(parent)] for parent in names_in(node.parents)]
            if child in parents:
                raise ValueError("a variable cannot be its own parent")
            table = node.table
            if isinstance(table, Mapping) and parents:
                rows = _in_order(table, [states[parent] for parent in parents])
                table = [_row(row, states[child]) for row in rows]
            return Factor((*parents, child), as_entries(_row(table, states[child])))
        except ValueError as error:
            raise self._error([child], str(error)) from None


def _row(row: object, states: Labels) -> object:
    return _in_order(row, [states]) if isinstance(row, Mapping) else row


def _in_order(keyed: Mapping[object, object], axes: Sequence[Labels]) -> list[object]:
    """The values of a mapping from combinations of states, the last axis changing fastest."""
    placed = {}
    for key, value in keyed.items():
        labels = key if isinstance(key, tuple) else (key,)
        if len(labels) != len(axes):
            raise ValueError(f"the key {key!r} should name {len(axes)} states")
        place = tuple(axis.position(label) for axis, label in zip(axes, labels, strict=True))
        if place in placed:
            raise ValueError(f"{key!r} is given twice")
        placed[place] = value
    places = itertools.product(*(range(len(axis.names)) for axis in axes))
    if len(placed) < math.prod(len(axis.names) for axis in axes):
        missing = next(place for place in places if place not in placed)
        named = ", ".join(axis.names[state] for axis, state in zip(axes, missing, strict=True))
        raise ValueError(f"nothing is given for ({named})")
    return [placed[place] for place in places]
