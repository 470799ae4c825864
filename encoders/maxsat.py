"""The cheapest assignment as weighted partial MaxSAT.

A zero is a hard clause, and an entry that costs nothing needs no clause at all.

The other distinct costs of a table, c1 < c2 < ..., form a ladder. Its rung k is a Boolean for "this
table costs at least ck". An entry implies its rung, a rung implies the one below, and a soft clause
charges each rung its step. So equal entries share a soft clause, and a core needs only one rung of
a table to say that it cannot be at its cheapest.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.costs import cells_of, factor_of
from bayesat.encoders.indicators import Indicators
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.graph import FactorGraph

_MAX_PAIRED_STATES = 128
_BATCH = 1 << 14


def hard_clauses(graph: FactorGraph, indicators: Indicators) -> Iterator[list[int]]:
    """Their models decode to the assignments of positive weight of a graph in logarithms."""
    yield from indicators.at_least_one()
    # A second state can only add to the cost, so these clauses serve speed alone.
    yield from indicators.at_most_one(_MAX_PAIRED_STATES)
    for _, clauses in _forbidding(graph, indicators, np.flatnonzero(graph.weights == -np.inf)):
        yield from clauses.tolist()


class Ladders(NamedTuple):
    """The rungs of each table in turn, numbered from 0."""

    entries: Ints
    """Those that cost something."""
    rungs: Ints
    """The one that each of `entries` implies."""
    raised: Ints
    """The rungs that have another below them."""
    steps: list[int]
    """The positive price of each rung."""

    @classmethod
    def of(cls, graph: FactorGraph, costs: Numbers) -> "Ladders":
        if costs.max(initial=0) < 2**63:  # Python's integers take seconds to sort
            costs = costs.astype(np.int64, copy=False)
        entries = np.flatnonzero(costs)
        distinct, ranks = np.unique(costs[entries], return_inverse=True)
        keys = factor_of(graph)[entries] * len(distinct) + ranks
        keys, rungs = np.unique(keys, return_inverse=True)
        tables, ranks = np.divmod(keys, len(distinct))
        raised = np.flatnonzero(tables[1:] == tables[:-1]) + 1
        steps = distinct[ranks]
        steps[raised] -= steps[raised - 1]
        return cls(entries, rungs, raised, steps.tolist())

    @classmethod
    def unshared(cls, costs: Numbers) -> "Ladders":
        """Each entry that costs something has a ladder of one rung to itself."""
        entries = np.flatnonzero(costs)
        return cls(entries, np.arange(len(entries)), entries[:0], costs[entries].tolist())

    def clauses(
        self, graph: FactorGraph, indicators: Indicators, first: int
    ) -> Iterator[list[int]]:
        """The hard clauses, where rung 0 is the Boolean `first`."""
        for entries, clauses in _forbidding(graph, indicators, self.entries):
            rungs = first + self.rungs[np.searchsorted(self.entries, entries)]
            yield from np.column_stack([clauses, rungs]).tolist()
        yield from ([-rung, rung - 1] for rung in (first + self.raised).tolist())


def _forbidding(
    graph: FactorGraph, indicators: Indicators, entries: Ints
) -> Iterator[tuple[Ints, Ints]]:
    for start in range(0, len(entries), _BATCH):
        for batch, cells in cells_of(graph, entries[start : start + _BATCH]):
            yield batch, -indicators.literals[cells]
