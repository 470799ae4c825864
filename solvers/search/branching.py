"""Branching by a tree decomposition (Korhonen and Järvisalo 2021).

The search assigns the bag at the centroid of the elimination tree first, and then the bags by
their distance from it. So it meets a number of components that is exponential only in the width.
Within a bag, it is free to follow the live cubes and the conflicts.
"""

import numpy as np

from bayesat.models.arrays import Floats, Ints, owners
from bayesat.models.graph import FactorGraph

_PER_LEVEL = 2.0**32  # outweighs any other part of a variable's score


def priorities(graph: FactorGraph, order: Ints | None) -> Floats:
    """For each variable and the root: the nearer its nearest bag to the centroid, the higher."""
    priority = np.zeros(graph.variable_count + 1)
    if order is not None:
        # Variables are numbered by the order. A table lies in the bag of its first variable.
        members = np.argsort(order)[graph.scope_variables]
        tables = owners(graph.arities)
        first = np.full(graph.factor_count, len(order))
        np.minimum.at(first, tables, members)
        homes = first[tables]
        level, junction = _distances(_parents(len(order), members, homes))
        # An ancestor of the centroid is in each bag on the way up from one of its tables.
        ancestors = level[members] == junction[members]
        np.minimum.at(level, members[ancestors], junction[homes[ancestors]])
        priority[order] = -_PER_LEVEL * level
    return priority


def _parents(count: int, members: Ints, homes: Ints) -> list[int]:
    """The elimination forest, without its fill (Liu 1990). A root is its own parent."""
    parent, shortcut = list(range(count)), list(range(count))
    rising = np.argsort(members)
    for member, node in zip(members[rising].tolist(), homes[rising].tolist(), strict=True):
        while node != member:
            above, shortcut[node] = shortcut[node], member
            if above == node:
                parent[node] = above = member
            node = above
    return parent


def _distances(parent: list[int]) -> tuple[Ints, Ints]:
    """How far each bag is from its tree's centroid, and how far the bag is where the way there
    joins the path from the centroid to the root."""
    count = len(parent)
    size, root = [1] * count, list(range(count))
    for node, above in enumerate(parent):
        size[above] += size[node] * (above != node)
    for node in reversed(range(count)):
        root[node] = root[parent[node]]
    on_path = [2 * size[node] > size[root[node]] for node in range(count)]
    distance = [0] * count
    for node, above in enumerate(parent):
        if on_path[node] and above != node:
            distance[above] = distance[node] + 1
    junction = distance.copy()
    for node in reversed(range(count)):
        if not on_path[node]:
            distance[node], junction[node] = distance[parent[node]] + 1, junction[parent[node]]
    return np.array(distance, np.int64), np.array(junction, np.int64)
