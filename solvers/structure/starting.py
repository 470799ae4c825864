"""A good start for a local search, from orders of the variables.

Single arc edits get stuck where several arcs must turn together, and moving one variable within an
order turns them all. So orders are shaken and improved over the promising families. The families
next to the winner's are then scored too, and so on while that gains.
"""

import math
from collections.abc import Iterator

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.nearby import Families, Graph
from bayesat.solvers.structure.best import TOLERANCE
from bayesat.solvers.structure.branch_and_cut.orders import guided_order, improved_graph

_MOST_SHAKES = 40  # in a round
_SHAKING_WORK = 300_000  # of a round; improving an order takes the square of its length


def starts_from(families: Families, sparse: Graph, budget: Budget) -> Iterator[Graph]:
    """Ever better DAGs, and the same in every run. `sparse` is any DAG of allowed families."""
    count, random = len(sparse), np.random.default_rng(0)
    scores = families.promising(sparse)
    needs = LocalScores.pack(scores.names, ({(*parents,): 0.0} for parents in sparse))
    shakes = min(_MOST_SHAKES, count, _SHAKING_WORK // count**2)
    place, best, before = _nearest_order(needs, np.arange(count)), -math.inf, -math.inf
    while True:
        for shake in range(1 + shakes):
            budget.check_time()
            tried = place.copy()
            if shake:
                moved = random.permutation(count)[: max(3, count // 4)]
                tried[moved] = place[np.sort(moved)]
                tried = _nearest_order(needs, tried)
            choice = improved_graph(scores, tried, budget)
            if (score := scores.total(choice)) > best - TOLERANCE:
                place = tried
            if score > best + TOLERANCE:
                best, graph = score, tuple(frozenset(scores.parents(f).tolist()) for f in choice)
                yield graph
        if best == before:
            return
        scores, before = families.promising(graph), best


def _nearest_order(needs: LocalScores, place: Ints) -> Ints:
    """The same places, but that each variable waits for the parents of its one family."""
    nearest = guided_order(needs, -place.astype(float))
    assert nearest is not None
    return nearest
