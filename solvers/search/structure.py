"""Whether a search is worth trying."""

import numpy as np

from bayesat.models.graph import FactorGraph

_MIN_SHARE = 0.9


def is_mostly_logic(graph: FactorGraph) -> bool:
    """Whether nearly all tables that join variables are constraints: some 0, and one other value.

    The search gains on tables when a decision satisfies a constraint, which then holds nothing
    together. A table of different weights joins its variables until they are all assigned.
    """
    joins, zero = graph.arities > 1, graph.weights == 0
    needed = _MIN_SHARE * np.count_nonzero(joins)
    if not 0 < needed <= np.count_nonzero(zero):
        return False
    first = graph.table_start[:-1]
    least = np.minimum.reduceat(np.where(zero, np.inf, graph.weights), first)
    flat = least >= np.maximum.reduceat(graph.weights, first)
    return bool(np.count_nonzero(joins & flat & np.logical_or.reduceat(zero, first)) >= needed)
