"""At most one parent each and no undirected cycle, by weighted matroid intersection.

One matroid allows each child one option, and the other is the graphic matroid. Children join one
at a time along a shortest augmenting path: the newcomer takes an option, which evicts an arc of
the cycle that it closes, whose child takes another, until one closes no cycle. Among the cheapest
paths, one with the fewest exchanges keeps the forest a forest and the cheapest (Lawler, 1975).
"""

import math
from collections import defaultdict, deque
from typing import NamedTuple

from bayesat.encoders.budget import Budget


class Option(NamedTuple):
    cost: int
    parent: int | None
    family: int


def cheapest_forest(
    options: dict[int, list[Option]], trees: list[int], budget: Budget
) -> list[Option] | None:
    """One option for each child, or None. Each child's options come cheapest first.

    Variables with the same entry in `trees` are connected already.
    """
    chosen: dict[int, Option] = {}
    for newcomer in options:
        budget.check_time()
        exchanges = _augmenting_path(newcomer, options, chosen, _Forest(chosen, trees))
        if not exchanges:
            return None
        chosen.update(exchanges)
    return list(chosen.values())


class _Forest:
    """The chosen arcs without their directions, rooted anywhere. An arc is named by its child."""

    def __init__(self, chosen: dict[int, Option], trees: list[int]) -> None:
        self._trees = trees
        links = defaultdict(list)
        for child, option in chosen.items():
            if option.parent is not None:
                links[trees[child]].append((trees[option.parent], child))
                links[trees[option.parent]].append((trees[child], child))
        self._places: dict[int, tuple[int, set[int]]] = {}
        """The root of each node, and the arcs that lead there."""
        for root in links:
            stack: list[tuple[int, set[int]]] = [(root, set())]
            while stack:
                node, arcs = stack.pop()
                if node not in self._places:
                    self._places[node] = root, arcs
                    stack.extend((other, arcs | {arc}) for other, arc in links[node])

    def cycle(self, child: int, parent: int | None) -> set[int] | None:
        """The arcs of the cycle that a new arc would close, or None."""
        if parent is None:
            return None
        u, v = self._trees[child], self._trees[parent]
        root, arcs = self._places.get(u, (u, set()))
        other_root, other_arcs = self._places.get(v, (v, set()))
        return arcs ^ other_arcs if root == other_root else None


def _augmenting_path(
    newcomer: int, options: dict[int, list[Option]], chosen: dict[int, Option], forest: _Forest
) -> dict[int, Option]:
    """Bellman-Ford on (cost, exchanges), from the newcomer through the evicted children."""
    end = -1
    distance: dict[int, tuple[float, int]] = {newcomer: (0, 0)}
    evicted_by: dict[int, tuple[int, Option]] = {}
    queue = deque([newcomer])
    while queue:
        child = queue.popleft()
        cost, exchanges = distance[child]
        for option in options[child]:
            cycle = forest.cycle(child, option.parent)
            for target in [end] if cycle is None else sorted(cycle - {child}):
                refund = 0 if target == end else chosen[target].cost
                reached = cost + option.cost - refund, exchanges + 1
                if reached < distance.get(target, (math.inf, 0)):
                    distance[target], evicted_by[target] = reached, (child, option)
                    if target != end and target not in queue:
                        queue.append(target)
            if cycle is None:  # options come cheapest first, and no eviction pays for itself
                break
    path = {}
    child = end
    while child in evicted_by:
        child, option = evicted_by[child]
        path[child] = option
    return path
