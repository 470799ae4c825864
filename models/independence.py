"""The independences that a model's graph shows, whatever its tables hold."""

from collections.abc import Sequence, Set

import numpy as np

from bayesat.models.graph import FactorGraph


def are_d_separated(
    parents: Sequence[Sequence[int]], sources: Set[int], targets: Set[int], given: Set[int]
) -> bool:
    """By Bayes-ball (Shachter 1998), which crosses each arc at most once in each direction."""
    children: list[list[int]] = [[] for _ in parents]
    for child, own in enumerate(parents):
        for parent in own:
            children[parent].append(child)
    pending = [(source, True) for source in sources]
    seen = set(pending)
    while pending:
        node, from_child = pending.pop()
        if node in targets:
            return False
        visits = [] if node in given else [(child, False) for child in children[node]]
        if from_child != (node in given):
            visits += [(parent, True) for parent in parents[node]]
        pending += [visit for visit in visits if visit not in seen]
        seen.update(visits)
    return True


def blanket_of(graph: FactorGraph, variable: int, visible: int) -> list[int]:
    """The first `visible` variables that share a table with it, or a chain of hidden ones."""
    factors: list[list[int]] = [[] for _ in range(graph.variable_count)]
    owners = np.repeat(np.arange(graph.factor_count), np.diff(graph.scope_start))
    for member, factor in zip(graph.scope_variables.tolist(), owners.tolist(), strict=True):
        factors[member].append(factor)
    pending, seen = [variable], {variable}
    while pending:
        met = {v for factor in factors[pending.pop()] for v in graph.scope(factor).tolist()} - seen
        seen |= met
        pending += [v for v in met if v >= visible]
    return sorted(v for v in seen - {variable} if v < visible)
