"""An elimination order: one greedy run, and a search if the count is long enough to repay it."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import LATE_BIAS, MAX_ENTRIES, adjacency, min_fill
from bayesat.models.arrays import Flags, Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph

SECONDS_PER_ENTRY = 0.5e-9
"""Of an upward pass on one thread."""
_SHORT_COUNT_SECONDS = 3e-3


def find_order(
    graph: FactorGraph,
    budget: Budget,
    passes: float = 1,
    repeatable: bool = False,
    late: Flags | None = None,
    known: Ints | None = None,
) -> Ints:
    """An order for a count that costs about `passes` upward passes, with the `late` variables last.

    The search takes at most half of the time left. A `repeatable` one depends on the graph and
    `passes` alone, and so runs until it is done or the time limit is exceeded. It starts
    from the `known` order, if that is better than the greedy one.
    """
    primal, cardinality = adjacency(graph), graph.cardinality
    late = np.zeros(len(cardinality), bool) if late is None else late
    bias = np.where(late, LATE_BIAS, 1.0)
    greedy = min_fill(primal, cardinality, cardinality, bias, MAX_ENTRIES, budget)
    if greedy.entries > MAX_ENTRIES:
        raise LimitExceeded(
            f"the model is too wide: its tables would need over {MAX_ENTRIES:.0e} entries",
            8 * MAX_ENTRIES,
        )
    price = passes * SECONDS_PER_ENTRY
    if price * greedy.entries < _SHORT_COUNT_SECONDS or greedy.simplicial == len(cardinality):
        return greedy.order
    from bayesat.encoders.order_search import improve

    if known is not None and (size := entries_of(graph, known)) < greedy.entries:
        first = greedy.order[: greedy.simplicial]  # no order suffers from taking these first
        order = np.concatenate([first, known[~np.isin(known, first)]])
        greedy = greedy._replace(order=order, entries=size)
    return improve(primal, cardinality, late, greedy, price, budget, repeatable)


def busiest_last(graph: FactorGraph) -> Ints:
    """For a graph that is too wide for `find_order`: the variables in fewest tables first."""
    return np.bincount(graph.scope_variables, minlength=graph.variable_count).argsort(stable=True)


def entries_of(graph: FactorGraph, order: Ints) -> float:
    """The total size of the buckets of an order."""
    from bayesat.encoders.rotations import entries

    return entries(adjacency(graph), graph.cardinality, order)
