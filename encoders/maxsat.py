"""The most probable explanation as weighted partial MaxSAT.

An entry costs the log of its table's largest entry less its own, so the cheapest assignment is the
heaviest (Park, AAAI 2002). A zero is a hard clause, and a largest entry needs no clause at all.

The other distinct costs of a table, c1 < c2 < ..., form a ladder. Its rung k is a Boolean for "this
table costs at least ck". An entry implies its rung, a rung implies the one below, and a soft clause
charges each rung its step. So equal entries share a soft clause, and a core needs only one rung of
a table to say that it cannot be at its cheapest.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.indicators import Indicators
from bayesat.models.arrays import Floats, Ints
from bayesat.models.graph import FactorGraph

TOLERANCE = 1e-6
"""An optimum's log weight is within this of the largest."""

_MAX_PAIRED_STATES = 128
_FORBIDDEN = -1


@dataclass(frozen=True, eq=False)
class MaxSat:
    """Booleans 1 to `boolean_count` are the indicators, then the rungs of each table in turn."""

    graph: FactorGraph
    indicators: Indicators
    heights: tuple[Ints, ...]
    """For each table and entry, how many rungs it climbs, or `_FORBIDDEN`."""
    steps: list[int]
    """The positive cost of each rung."""

    @property
    def boolean_count(self) -> int:
        return self.indicators.boolean_count + len(self.steps)

    def hard_clauses(self) -> Iterator[list[int]]:
        yield from self.indicators.at_least_one()
        # A second state can only add to the cost, so these clauses serve speed alone.
        yield from self.indicators.at_most_one(_MAX_PAIRED_STATES)
        ground = self.indicators.boolean_count
        for factor, heights in enumerate(self.heights):
            scope = self.graph.scope(factor)
            zeros, costly = np.flatnonzero(heights == _FORBIDDEN), np.flatnonzero(heights > 0)
            yield from map(np.ndarray.tolist, self.indicators.forbidding(scope, zeros))
            implications = [self.indicators.forbidding(scope, costly), ground + heights[costly]]
            yield from map(np.ndarray.tolist, np.column_stack(implications))
            top = ground + int(heights.max(initial=0))
            yield from ([-(rung + 1), rung] for rung in range(ground + 1, top))
            ground = top

    def soft_clauses(self) -> list[list[int]]:
        """A unit clause for each of `steps`, which is the price of breaking it."""
        rungs = range(self.indicators.boolean_count + 1, self.boolean_count + 1)
        return [[-rung] for rung in rungs]


def encode_mpe(graph: FactorGraph, budget: Budget) -> MaxSat:
    """The problem whose optimal models `indicators.decode` turns into heaviest assignments."""
    # Rounding moves two assignments apart by at most one unit a table: half the tolerance in all.
    scale = 2 * graph.factor_count / TOLERANCE
    heights, steps = [], []
    for factor in range(graph.factor_count):
        budget.check_time()
        table_heights, table_steps = _ladder(graph.table(factor).ravel(), scale)
        heights.append(table_heights)
        steps += table_steps.tolist()
    return MaxSat(graph, Indicators.of(graph.cardinality), tuple(heights), steps)


def _ladder(entries: Floats, scale: float) -> tuple[Ints, Ints]:
    """The height of each entry, and the steps between the distinct costs."""
    possible = entries > 0
    logs = np.log(entries[possible])
    costs = np.rint(scale * (logs.max(initial=-np.inf) - logs)).astype(np.int64)
    heights = np.full(len(entries), _FORBIDDEN)
    distinct, heights[possible] = np.unique(costs, return_inverse=True)
    return heights, np.diff(distinct)
