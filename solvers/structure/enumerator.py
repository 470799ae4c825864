"""Every graph of a class, straight from the definitions. The other searches are held to this."""

import math
from itertools import combinations

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import BestGraph

MAX_COMBINATIONS = 2**20
"""Of one family for each variable. Five variables with every parent set have just this many."""
MAX_SUBSET_VARIABLES = 12
"""For the classes whose test tries subsets of the variables."""

Graph = dict[int, set[int]]
"""The parents of each variable."""


def search(scores: LocalScores, shape: GraphClass, best: BestGraph, budget: Budget) -> None:
    for choice in ranked_graphs(scores, shape, budget)[:1]:
        best.offer(choice)
    best.tighten(-math.inf, "enumerate")


def ranked_graphs(scores: LocalScores, shape: GraphClass, budget: Budget) -> list[Ints]:
    """Every acyclic choice in the class, best first, and ties in order of their families."""
    _check_size(scores, shape)
    parents = [set(scores.parents(family).tolist()) for family in range(len(scores.scores))]
    choices: list[tuple[int, ...]] = [()]
    for child in range(len(scores.names)):
        longer = []
        for choice in choices:
            for family in scores.families(child):
                budget.check_time()
                if _is_acyclic({v: parents[f] for v, f in enumerate((*choice, family))}):
                    longer.append((*choice, family))
        choices = longer
    members = []
    for choice in choices:
        budget.check_time()
        if _belongs({v: parents[f] for v, f in enumerate(choice)}, shape):
            members.append(np.array(choice, np.int64))
    return sorted(members, key=scores.total, reverse=True)


def _check_size(scores: LocalScores, shape: GraphClass) -> None:
    count = len(scores.names)
    if math.prod(max(len(scores.families(v)), 1) for v in range(count)) > MAX_COMBINATIONS:
        raise LimitExceeded(
            f"the enumerator takes at most {MAX_COMBINATIONS:,} combinations of parent sets, "
            f"and these {count} variables have more"
        )
    if count > MAX_SUBSET_VARIABLES and (shape.treewidth, shape.removed_nodes) != (None, None):
        raise LimitExceeded(
            f"the enumerator takes at most {MAX_SUBSET_VARIABLES} variables for this class of "
            f"graphs, and there are {count}"
        )


def _belongs(graph: Graph, shape: GraphClass) -> bool:
    return (
        (not shape.is_forest or _is_polytree(graph))
        and (shape.extra_parents is None or _extra_parents(graph, set()) <= shape.extra_parents)
        and (shape.removed_nodes is None or _is_branching_without(graph, shape.removed_nodes))
        and (shape.treewidth is None or _has_width(_moral_graph(graph), shape.treewidth))
    )


def _is_acyclic(graph: Graph) -> bool:
    left = set(graph)
    while sources := {v for v in left if not graph[v] & left}:
        left -= sources
    return not left


def _is_polytree(graph: Graph) -> bool:
    component = {v: {v} for v in graph}
    for child, parents in graph.items():
        for parent in parents:
            if parent in component[child]:
                return False
            joined = component[child] | component[parent]
            component.update(dict.fromkeys(joined, joined))
    return True


def _extra_parents(graph: Graph, removed: set[int]) -> int:
    return sum(max(len(graph[v] - removed) - 1, 0) for v in graph if v not in removed)


def _is_branching_without(graph: Graph, count: int) -> bool:
    removals = combinations(graph, min(count, len(graph)))
    return any(_extra_parents(graph, set(removed)) == 0 for removed in removals)


def _moral_graph(graph: Graph) -> dict[int, set[int]]:
    families = [parents | {child} for child, parents in graph.items()]
    return {v: {u for family in families if v in family for u in family} - {v} for v in graph}


def _has_width(neighbours: dict[int, set[int]], width: int) -> bool:
    """Whether all can be eliminated, each with at most `width` neighbours at the time.

    What remains depends on the set eliminated and not on its order, so each set is kept once.
    """
    remainders = {frozenset(neighbours): neighbours}
    for _ in neighbours:
        remainders = {
            left - {v}: {u: (rest[u] | rest[v]) - {u, v} if v in rest[u] else rest[u] for u in left}
            for left, rest in remainders.items()
            for v in left
            if len(rest[v]) <= width
        }
    return bool(remainders)
