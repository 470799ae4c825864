"""Good graphs from orders: each variable takes its best family among those before it.

Teyssier and Koller, "Ordering-based search" (2005); the insertion moves are those of Lee and van
Beek, "Metaheuristics for score-and-search Bayesian network structure learning" (2017).
"""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.models.learning.local_scores import LocalScores

_FAMILIES_PER_CALL = 5_000_000
_LEAST_GAIN = 1e-7


def guided_order(scores: LocalScores, weights: Floats) -> Ints | None:
    """The place of each variable in an order that admits much of the families' weight.

    Placing a variable never hinders another, so None proves that these families make no DAG.
    """
    count = len(scores.names)
    place, watching = np.full(count, count), np.full(count + 1, -1)
    links, merit = np.empty(len(weights), np.int64), np.zeros((2, count))
    placed = _place(*scores[1:], scores.children, weights, place, watching, links, merit)
    return place if placed else None


def improved_graph(scores: LocalScores, place: Ints, budget: Budget) -> Ints:
    """Moves one variable after another to its best place, until none gains."""
    count = len(place)
    choice, gains = np.empty(count, np.int64), np.empty(count + 1)
    stride = 1 + _FAMILIES_PER_CALL // len(scores.scores)
    moved = True
    while moved:
        moved = False
        for first in range(0, count, stride):
            moved |= _insert(*scores[1:], place, choice, gains, first, min(first + stride, count))
            if budget.seconds_left <= 0:
                return choice
    return choice


@hot_kernel
def _place(
    family_start: Ints,
    parent_start: Ints,
    parents: Ints,
    scores: Floats,
    children: Ints,
    weights: Floats,
    place: Ints,
    watching: Ints,
    links: Ints,
    merit: Floats,
) -> bool:
    """Each family waits in the linked list of one parent that has no place yet."""
    count = len(place)
    admitted, loss = merit[0], merit[1]
    for variable in range(count):
        loss[variable] = np.inf
    for family in range(len(scores)):
        links[family] = family - 1
    waiting = len(scores) - 1
    for step in range(count):
        while waiting >= 0:
            family, waiting = waiting, links[waiting]
            for at in range(parent_start[family], parent_start[family + 1]):
                if place[parents[at]] == count:
                    links[family], watching[parents[at]] = watching[parents[at]], family
                    break
            else:
                child = children[family]
                admitted[child] += weights[family]
                loss[child] = min(loss[child], scores[family_start[child]] - scores[family])
        chosen, most = -1, -np.inf
        for variable in range(count):
            value = admitted[variable] - 1e-9 * loss[variable]
            if place[variable] == count and value > most:
                chosen, most = variable, value
        if chosen < 0:
            return False
        place[chosen], waiting = step, watching[chosen]
    return True


@inner_loop
def _earliest(parent_start: Ints, parents: Ints, place: Ints, family: int) -> int:
    """The first place after all the parents."""
    earliest = 0
    for at in range(parent_start[family], parent_start[family + 1]):
        if place[parents[at]] >= earliest:
            earliest = place[parents[at]] + 1
    return earliest


@inner_loop
def _first_fit(
    parent_start: Ints, parents: Ints, place: Ints, first: int, end: int, limit: int
) -> int:
    while first < end and _earliest(parent_start, parents, place, first) > limit:
        first += 1
    return first


@hot_kernel
def _insert(
    family_start: Ints,
    parent_start: Ints,
    parents: Ints,
    scores: Floats,
    place: Ints,
    choice: Ints,
    gains: Floats,
    first: int,
    last: int,
) -> bool:
    count, moved = len(place), False
    for mover in range(first, last):
        # gains[p]: what changes as the mover steps from before place p - 1 to after it.
        home, high = place[mover], count
        for slot in range(count + 1):
            gains[slot] = 0.0
        for other in range(count):
            if other != mover:
                start, end, limit = family_start[other], family_start[other + 1], place[other]
                place[mover] = -1
                best = _first_fit(parent_start, parents, place, start, end, limit)
                place[mover] = count
                without = _first_fit(parent_start, parents, place, best, end, limit)
                if without < end:
                    gains[limit + 1] = scores[without] - scores[best]
                elif limit < high:
                    high = limit
        low, previous = count + 1, -1
        for family in range(family_start[mover], family_start[mover + 1]):
            earliest = _earliest(parent_start, parents, place, family)
            if earliest < low:
                if previous >= 0:
                    gains[low] += scores[previous] - scores[family]
                low, previous = earliest, family
        target, gain, most, at_home = low, 0.0, 0.0, 0.0
        for slot in range(low + 1, high + 1):
            gain += gains[slot]
            if gain > most:
                target, most = slot, gain
            if slot == home:
                at_home = gain
        place[mover] = home
        if most > at_home + _LEAST_GAIN + 1e-13 * most:
            moved = True
            if target > home:
                target -= 1
            for other in range(count):
                if home < place[other] <= target:
                    place[other] -= 1
                elif target <= place[other] < home:
                    place[other] += 1
            place[mover] = target
    for child in range(count):
        start, end = family_start[child], family_start[child + 1]
        choice[child] = _first_fit(parent_start, parents, place, start, end, place[child])
    return moved
