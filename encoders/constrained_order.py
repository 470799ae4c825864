"""An order for summing some variables out while the others stay.

Summed variables that are linked by tables form a *part*, which sums to one table over its
*boundary*: the other variables of those tables. Parts do not affect each other's cost, so each gets
its own copy of its boundary. The search for an order then prices the sums alone, however wide the
graph that they leave.
"""

from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import adjacency
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.models.arrays import Flags, Ints, owners, starts
from bayesat.models.graph import FactorGraph


class Parts(NamedTuple):
    """Each part is named by its first variable. Whatever is in no part has -1."""

    of_variable: Ints
    of_factor: Ints


class SumOrder(NamedTuple):
    order: Ints
    """Of the summed variables only."""
    entries: float
    """Of its buckets, and of reading the tables that it leaves."""
    left: float
    """The entries of those tables, which no order changes."""


def parts_of(graph: FactorGraph, summed: Flags) -> Parts:
    start, neighbours = (array.tolist() for array in adjacency(graph))
    waiting, part = summed.tolist(), [-1] * graph.variable_count
    for first in np.flatnonzero(summed).tolist():
        queue = [first]
        for variable in queue:
            if waiting[variable]:
                waiting[variable], part[variable] = False, first
                queue += neighbours[start[variable] : start[variable + 1]]
    of_variable, of_factor = np.array(part, np.int64), np.full(graph.factor_count, -1)
    np.maximum.at(of_factor, owners(graph.arities), of_variable[graph.scope_variables])
    return Parts(of_variable, of_factor)


def sum_order(graph: FactorGraph, summed: Flags, budget: Budget, passes: float) -> SumOrder:
    """A repeatable order, for sums that cost about `passes` upward passes."""
    count, parts = graph.variable_count, parts_of(graph, summed)
    part_of_axis = parts.of_factor[owners(graph.arities)]
    inside = part_of_axis >= 0
    pairs = (part_of_axis * count + graph.scope_variables)[inside]
    copies, scope_variables = np.unique(pairs, return_inverse=True)
    original = copies % max(count, 1)
    scope_start = starts(graph.arities[parts.of_factor >= 0])
    no_tables = np.zeros_like(scope_start), np.empty(0)
    apart = FactorGraph(graph.cardinality[original], scope_start, scope_variables, *no_tables)

    late = ~summed[original]
    bits = np.bincount(copies[late] // max(count, 1), np.log2(apart.cardinality[late]))

    order = find_order(apart, budget, passes, repeatable=True, late=late)
    in_tables = original[order[~late[order]]]
    alone = summed.copy()
    alone[in_tables] = False
    left = float(np.exp2(bits[bits > 0]).sum())
    return SumOrder(np.concatenate([alone.nonzero()[0], in_tables]), entries_of(apart, order), left)
