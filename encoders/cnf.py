"""The weighted CNF of a factor graph, whose weighted model count is the graph's total weight.

Indicators say which state each variable is in. A *parameter* is a Boolean that stands for one
value in one table, and holds exactly when the table's entry has that value. A zero is a clause,
and a one needs nothing (Chavira and Darwiche 2005). The indicators determine every parameter, so
the models correspond one to one to the assignments of positive weight.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesat.encoders.indicators import Indicators
from bayesat.models.arrays import Ints, Numbers, starts
from bayesat.models.graph import FactorGraph

Clause = list[int]


@dataclass(frozen=True, eq=False)
class WeightedCnf:
    """The variable map. Clauses are produced on request.

    The Booleans count from 1: the indicators, then the parameters table by table, in the order in
    which their values first occur.
    """

    graph: FactorGraph
    indicators: Indicators
    parameter_start: Ints
    """Factor `f` owns the Booleans from `parameter_start[f]` up to `parameter_start[f + 1]`."""
    parameter_of_entry: Ints
    """For each position in `graph.weights`, its parameter, or 0 if it weighs 0 or 1."""
    entry_of_parameter: Ints
    """For each parameter in turn, the first position in `graph.weights` that it stands for."""

    @classmethod
    def of(cls, graph: FactorGraph) -> "WeightedCnf":
        indicators = Indicators.of(graph.cardinality)
        entries = np.flatnonzero((graph.weights != 0) & (graph.weights != 1))
        factors = np.searchsorted(graph.table_start, entries, side="right") - 1
        values, value_of = np.unique(graph.weights[entries], return_inverse=True)
        keys = factors * len(values) + value_of
        _, first, class_of = np.unique(keys, return_index=True, return_inverse=True)
        leaders = np.sort(first)

        lowest = indicators.boolean_count + 1
        parameter_of_entry = np.zeros(len(graph.weights), np.int64)
        parameter_of_entry[entries] = lowest + np.searchsorted(leaders, first)[class_of]
        counts = np.bincount(factors[leaders], minlength=graph.factor_count)
        return cls(graph, indicators, lowest + starts(counts), parameter_of_entry, entries[leaders])

    @property
    def boolean_count(self) -> int:
        return int(self.parameter_start[-1]) - 1

    def parameters(self, factor: int) -> range:
        return range(self.parameter_start[factor], self.parameter_start[factor + 1])

    def literal_weights(self, weights: Numbers, likelihoods: Numbers) -> tuple[Numbers, Numbers]:
        """What the Booleans 1, 2, ... weigh when true, and when false.

        `weights` gives the value of every table entry, in place of the graph's numbers or symbols,
        and `likelihoods` one for every state of every variable. Fractions stay fractions.
        """
        literals = self.indicators.literals
        true = np.concatenate([likelihoods[literals > 0], weights[self.entry_of_parameter]])
        false = np.ones_like(true)
        false[-literals[literals < 0] - 1] = likelihoods[literals < 0]
        return true, false

    def decode(self, model: Sequence[int] | Ints) -> Ints:
        """The state of each variable in a model of the clauses."""
        return self.indicators.decode(model)

    def clauses(self) -> Iterator[Clause]:
        """At most `arity + 1` clauses for each table entry, beside those of the indicators."""
        yield from self.indicators.exactly_one()
        for factor in range(self.graph.factor_count):
            for _, clauses in self.table_clauses(factor):
                yield from clauses

    def table_clauses(self, factor: int) -> Iterator[tuple[int, list[Clause]]]:
        """Under 0, the clauses of a table's zeros; then each parameter with its definition."""
        scope = self.graph.scope(factor)
        table = slice(*self.graph.table_start[factor : factor + 2])
        entries = np.flatnonzero(self.graph.weights[table] != 1)
        rows = self.indicators.forbidding(scope, entries)
        owners = self.parameter_of_entry[table][entries]
        groups: dict[int, list[Clause]] = {0: []}
        for parameter, row in zip(owners.tolist(), rows.tolist(), strict=True):
            groups.setdefault(parameter, []).append([*row, parameter] if parameter else row)

        rows, owners = rows[owners != 0], owners[owners != 0]
        choices = np.broadcast_to(self.graph.cardinality[scope], rows.shape)
        for clause in split(necessary(owners, rows, choices)):
            groups[-clause[0]].append(clause)
        yield from groups.items()


def split(literals: Ints) -> Iterator[Clause]:
    """The clauses of an array that has a 0 after each."""
    flat, ends = literals.tolist(), np.flatnonzero(literals == 0).tolist()
    return (flat[last + 1 : end] for last, end in itertools.pairwise([-1, *ends]))


def necessary(parameters: Ints, rows: Ints, choices: Ints) -> Ints:
    """Clauses, each ended by 0, that let a parameter hold only at its entries.

    An entry is a row of negated literals, where each place has so many `choices`. A parameter's
    entries form a trie. A node's clause says: given the parameter and the path to here, the next
    place takes one of the branches. A lone branch is implied, so later paths omit it.
    """
    parts = [np.empty(0, np.int64)]
    roots, node_of = np.unique(parameters, return_inverse=True)
    paths = -roots[:, None]
    span = 2 * np.abs(rows).max(initial=0) + 1
    for column, limits in zip(rows.T, choices.T, strict=True):
        _, first, child_of = np.unique(
            node_of * span + column, return_index=True, return_inverse=True
        )
        parents, branches = node_of[first], column[first]
        degree = np.bincount(parents)[parents]
        # A row for each branch: the path before a node's first, and the 0 after its last.
        table = np.column_stack([paths[parents], -branches, np.zeros_like(branches)])
        kept = table != 0
        kept[np.diff(parents, prepend=-1) == 0, :-2] = False
        kept[np.diff(parents, append=-1) != 0, -1] = True
        parts.append(table[kept & (degree < limits[first])[:, None]])
        paths, node_of = np.column_stack([paths[parents], branches * (degree > 1)]), child_of
    return np.concatenate(parts)
