"""Weights as whole-number costs, so that the cheapest assignment is the heaviest.

An entry costs the log of its table's largest entry less its own (Park, AAAI 2002), scaled and
rounded. Costs lie beside a graph's `weights`, where -inf still marks the zeros, which cost nothing.
They are int64, or Python's integers in an array of objects.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.problem import TOLERANCE
from bayesat.models.arrays import Ints, Numbers, owners, starts
from bayesat.models.graph import FactorGraph


class Rounded(NamedTuple):
    """Costs rounded down, by less than half the tolerance over a whole assignment."""

    costs: Numbers
    scale: float
    ceiling: float
    """The log weight that costs nothing."""

    @classmethod
    def of(cls, graph: FactorGraph) -> "Rounded":
        """For a graph in logarithms."""
        scale = 2 * max(graph.factor_count, 1) / TOLERANCE
        largest = np.maximum.reduceat(graph.weights, graph.table_start[:-1])
        possible = graph.weights > -np.inf
        scaled = np.zeros(len(possible))
        scaled[possible] = scale * (largest[factor_of(graph)[possible]] - graph.weights[possible])
        fits = scaled.max(initial=0) * graph.factor_count < 2**62
        costs = scaled.astype(np.int64) if fits else np.array(list(map(int, scaled)), object)
        return cls(costs, scale, math.fsum(largest))

    def bound(self, cost: float) -> float:
        """The largest log weight of an assignment that costs at least so much."""
        return self.ceiling - cost / self.scale

    def cutoff(self, log_weight: float) -> float:
        """The largest cost of an assignment that weighs at least so much."""
        if log_weight == -math.inf:
            return math.inf
        return math.ceil((self.ceiling - log_weight) * self.scale)


def above_cheapest(graph: FactorGraph, costs: Numbers) -> Numbers:
    """Any costs, less the least that a possible entry of the same table has."""
    possible = graph.weights > -np.inf
    padded = np.where(possible, costs, costs.max(initial=0))
    least = np.minimum.reduceat(padded, graph.table_start[:-1])
    return np.where(possible, costs - least[factor_of(graph)], 0)


def cost_of(graph: FactorGraph, costs: Numbers, states: Ints) -> int:
    return int(costs[graph.entries_at(states)].sum())


def factor_of(graph: FactorGraph) -> Ints:
    """The table of each entry."""
    return owners(graph.table_sizes)


def cells_of(graph: FactorGraph, entries: Ints) -> Iterator[tuple[Ints, Ints]]:
    """In batches of one arity: positions in `weights`, and for each a row of the cells it needs."""
    first_cell = starts(graph.cardinality)
    factors = np.searchsorted(graph.table_start, entries, side="right") - 1
    arities = graph.arities[factors]
    for arity in np.flatnonzero(np.bincount(arities)):
        batch, tables = entries[arities == arity], factors[arities == arity]
        cells, rest = np.empty((len(batch), arity), np.int64), batch - graph.table_start[tables]
        for axis in reversed(range(arity)):
            variables = graph.scope_variables[graph.scope_start[tables] + axis]
            rest, states = np.divmod(rest, graph.cardinality[variables])
            cells[:, axis] = first_cell[variables] + states
        yield batch, cells
