"""A good graph of a class, quickly: take families in order of promise while the graph stays in it.

Removed nodes and elimination orders are themselves chosen greedily, so a member of the class may be
turned down, but nothing else is ever let in.
"""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.structure_program import needs_elimination
from bayesat.models.arrays import Floats, Ints
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores

_Graph = Sequence[Sequence[int]]
"""The parents of each variable."""


def grow(
    scores: LocalScores, shape: GraphClass, budget: Budget, favour: Floats | None = None
) -> Iterator[Ints]:
    """Ever better members, from the smallest families up. The most favoured are tried first."""
    sizes, children = np.diff(scores.parent_start), scores.children
    choice = np.lexsort((sizes, children))[scores.family_start[:-1]]
    graph = [scores.parents(family).tolist() for family in choice]
    if not is_surely_member(scores, shape, choice):
        return
    yield choice
    gain = (scores.scores - scores.scores[choice][children]) / np.maximum(sizes, 1)
    eliminates = needs_elimination(scores, shape)
    for family in np.lexsort((-gain, 0 * gain if favour is None else -favour)).tolist():
        child = children[family]
        if family < choice[child]:
            budget.check_time()
            before, graph[child] = graph[child], scores.parents(family).tolist()
            if _fits(graph, shape, eliminates):
                choice[child] = family
                yield choice
            else:
                graph[child] = before


def is_surely_member(scores: LocalScores, shape: GraphClass, choice: Ints) -> bool:
    graph = [scores.parents(family).tolist() for family in choice]
    return _fits(graph, shape, needs_elimination(scores, shape))


def _fits(graph: _Graph, shape: GraphClass, eliminates: bool) -> bool:
    extra, removed, width = shape.extra_parents, shape.removed_nodes, shape.treewidth
    return (
        (width is None or all(len(parents) <= width for parents in graph))
        and (extra is None or sum(len(parents) - 1 for parents in graph if parents) <= extra)
        and (_is_forest(graph) if shape.is_forest else _is_acyclic(graph))
        and (removed is None or _removals(graph) <= removed)
        and (width is None or not eliminates or _can_eliminate(graph, width))
    )


def _is_forest(graph: _Graph) -> bool:
    above = list(range(len(graph)))
    for child, parents in enumerate(graph):
        for parent in parents:
            ends = []
            for node in (child, parent):
                while above[node] != node:
                    above[node] = above[above[node]]
                    node = above[node]
                ends.append(node)
            if ends[0] == ends[1]:
                return False
            above[ends[0]] = ends[1]
    return True


def _is_acyclic(graph: _Graph) -> bool:
    child_count = Counter(itertools.chain.from_iterable(graph))
    sinks = [node for node in range(len(graph)) if node not in child_count]
    for sink in sinks:
        for parent in graph[sink]:
            child_count[parent] -= 1
            if not child_count[parent]:
                sinks.append(parent)
    return len(sinks) == len(graph)


def _removals(graph: _Graph) -> int:
    """How many variables it takes to hit every child with two of its parents."""
    trios = [(v, *pair) for v, own in enumerate(graph) for pair in itertools.combinations(own, 2)]
    count = 0
    while trios:
        [(commonest, _)] = Counter(itertools.chain.from_iterable(trios)).most_common(1)
        trios, count = [trio for trio in trios if commonest not in trio], count + 1
    return count


def _can_eliminate(graph: _Graph, width: int) -> bool:
    """Whether min-fill, among variables of at most `width` neighbours, clears the moral graph."""
    near = {node: {node} for node in range(len(graph))}
    for child, parents in enumerate(graph):
        for node in (child, *parents):
            near[node].update(parents, [child])

    def fill(node: int) -> int:
        return sum(len(near[node] - near[other]) for other in near[node])

    while len(near) > width + 1:
        small = [node for node, own in near.items() if len(own) <= width + 1]
        if not small:
            return False
        # Under a limit of two or more, it is always safe to eliminate a variable of degree two.
        safe = [node for node in small if len(near[node]) <= 3]
        for node in safe or [min(small, key=fill)]:
            clique = near.pop(node) - {node}
            for other in clique:
                near[other] = (near[other] | clique) - {node}
    return True
