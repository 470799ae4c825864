"""Whether a search is worth trying."""

import numpy as np

from bayesat.models.graph import FactorGraph

_MIN_SHARE = 0.9


def is_mostly_logic(graph: FactorGraph) -> bool:
    """Whether nearly all tables that join variables are constraints: some 0, and one other value.

    The search gains on tables when a decision satisfies a constraint, which then holds nothing
    together. A table of different weights joins its variables until they are all assigned.
    """
    joins = np.diff(graph.scope_start) > 1
    if not joins.any():
        return False
    first, zero = graph.table_start[:-1], graph.weights == 0
    least = np.minimum.reduceat(np.where(zero, np.inf, graph.weights), first)
    flat = least >= np.maximum.reduceat(graph.weights, first)
    return bool((flat & np.logical_or.reduceat(zero, first))[joins].mean() >= _MIN_SHARE)
