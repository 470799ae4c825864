"""The search for a better elimination order, which goes on for as long as it pays.

Simplicial vertices go first, once and for all. On the rest, attempts of growing length take turns:
one anneals the best order so far, the next a fresh one from randomised min-fill or from goatd.
Every order is scored by the entries of its buckets. Seconds are those of one thread, and are
reckoned from elementary steps, so that only goatd and the time limit depend on the clock.
"""

import math
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import LATE_BIAS, MAX_ENTRIES, Adjacency, Ordering, min_fill
from bayesat.encoders.progress import Progress
from bayesat.encoders.rotations import anneal, anneal_bytes, entries
from bayesat.models.arrays import Flags, Ints, owners

_SECONDS_PER_WORK = 1.5e-9
_SHORTEST_ATTEMPT, _LONGEST_ATTEMPT = 1e-3, 0.4
_SHORTEST_GOATD = 0.05  # with less, its portfolio does no better than min-fill
_MAX_ANNEAL_BYTES = 2**26
_SHARE, _STALLED_SHARE = 0.5, 0.15  # of the count's time that the search may take
_HOPELESS_ENTRIES, _PATIENCE_SECONDS = 1e14, 10.0


class _Candidate(NamedTuple):
    entries: float
    order: Ints


def improve(
    primal: Adjacency,
    cardinality: Ints,
    late: Flags,
    greedy: Ordering,
    price: float,
    budget: Budget,
    repeatable: bool,
) -> Ints:
    """An order no worse than `greedy`, for a count that takes `price` seconds an entry."""
    simplicial, rest = np.split(greedy.order, [greedy.simplicial])
    vertices = np.sort(rest)
    core = _Core(
        _induced(primal, vertices), cardinality[vertices], late[vertices], budget, repeatable
    )
    best = core.scored(np.searchsorted(vertices, rest))
    lanes = 2 if repeatable else max(2, budget.threads)
    clock = Budget() if repeatable else budget.within(budget.seconds_left / 2)
    shortest = max(_SHORTEST_ATTEMPT, 2 * greedy.work * _SECONDS_PER_WORK)
    spent, last_gain, attempts = 0.0, 2 * shortest, 0

    threads = min(lanes, budget.threads)
    with Progress("Ordering", 1) as progress, ThreadPoolExecutor(threads) as pool:
        shown, run = 0.0, pool.map if threads > 1 else map
        while True:
            budget.check_time()
            worth = _worth(best.entries, price, stalled=spent > 4 * last_gain)
            left = min((worth - spent) / lanes, clock.seconds_left / 2 * threads / lanes)
            if left < shortest / 2:
                break
            seconds = min(max(shortest, min(spent / 4, _LONGEST_ATTEMPT)), left)
            numbers = range(attempts, attempts + lanes)
            found = run(core.attempt, numbers, [best] * lanes, [seconds] * lanes)
            winner = min(best, *found, key=lambda candidate: candidate.entries)
            spent, attempts = spent + lanes * seconds, attempts + lanes
            if winner.entries < 0.9 * best.entries:
                last_gain = max(last_gain, spent)
            best = winner
            step = (1 - shown) * seconds / left
            progress.advance(step)
            shown += step
    return np.concatenate([simplicial, vertices[best.order]])


def _worth(entries: float, price: float, stalled: bool) -> float:
    """How many seconds of search, in all, an order of so many entries deserves."""
    worth = _SHARE * price * entries
    if stalled:
        worth = min(_STALLED_SHARE * price * entries, _PATIENCE_SECONDS)
    if entries > _HOPELESS_ENTRIES:  # a tenth of the patience for each millionfold past it
        worth = min(worth, _PATIENCE_SECONDS * math.pow(_HOPELESS_ENTRIES / entries, 1 / 6))
    return worth


@dataclass(frozen=True)
class _Core:
    """The graph without its simplicial vertices."""

    primal: Adjacency
    cardinality: Ints
    late: Flags
    budget: Budget
    repeatable: bool

    def scored(self, order: Ints) -> _Candidate:
        return _Candidate(entries(self.primal, self.cardinality, order), order)

    def attempt(self, number: int, best: _Candidate, seconds: float) -> _Candidate:
        room = math.inf if self.repeatable else self.budget.memory_limit / self.budget.threads
        anneals = anneal_bytes(len(best.order)) <= min(room, _MAX_ANNEAL_BYTES)
        work = int(seconds / _SECONDS_PER_WORK)
        share = 1 / 3 if anneals else 1  # for finding a fresh start
        if anneals and number % 2 == 0:
            start, share = best, 0
        elif number % 4 == 1 and seconds >= _SHORTEST_GOATD and self._has_goatd():
            share = max(share, 2 / 3)
            start = self.scored(_goatd_order(self.primal, share * seconds, number))
        else:
            start = self._greedy(number, share * work)
        if start.entries > MAX_ENTRIES:
            return best
        if not anneals:
            return start
        work -= int(share * work)
        return self.scored(
            anneal(self.primal, self.cardinality, start.order, work, number, self.late)
        )

    def _has_goatd(self) -> bool:
        return not self.repeatable and not self.late.any() and find_spec("goatd") is not None

    def _greedy(self, seed: int, work: float) -> _Candidate:
        """The best of some randomised runs of min-fill."""
        random, cardinality = np.random.default_rng(seed), self.cardinality
        weights = [np.ones_like(cardinality), np.log2(2 * cardinality**2).astype(int), cardinality]
        best = _Candidate(math.inf, np.arange(len(cardinality)))
        while work > 0:
            weight, noise = weights[random.integers(3)], (0.01, 0.3, 1.0)[random.integers(3)]
            bias = np.where(self.late, LATE_BIAS, 1 + noise * random.random(len(cardinality)))
            cutoff = min(best.entries, MAX_ENTRIES)
            found = min_fill(self.primal, cardinality, weight, bias, cutoff, self.budget)
            if found.entries <= cutoff:
                best = _Candidate(found.entries, found.order)
            work -= found.work + 20_000  # the price of the call itself
        return best


def _edges(primal: Adjacency) -> Ints:
    """Two rows: the tail and the head of each edge, in both directions."""
    tails = owners(np.diff(primal.start))
    return np.stack([tails, primal.neighbours])


def _induced(primal: Adjacency, vertices: Ints) -> Adjacency:
    """The subgraph on some vertices, given in ascending order."""
    number = np.full(len(primal.start) - 1, -1)
    number[vertices] = np.arange(len(vertices))
    tails, heads = number[_edges(primal)]
    kept = (tails >= 0) & (heads >= 0)
    return Adjacency(np.searchsorted(tails[kept], np.arange(len(vertices) + 1)), heads[kept])


def _goatd_order(primal: Adjacency, seconds: float, seed: int) -> Ints:
    """An order from goatd's tree decomposition, which takes no account of cardinalities."""
    import goatd

    tails, heads = edges = _edges(primal)
    pairs = list(zip(*edges[:, tails < heads].tolist(), strict=True))
    graph = goatd.Graph(len(primal.start) - 1, pairs)
    milliseconds = math.ceil(1000 * seconds / 2)  # it may take twice what it is given
    decomposition = goatd.decompose(graph, seed=seed, budget_ms=milliseconds)
    bags = decomposition.bags
    unvisited: dict[int, list[int]] = {bag: [] for bag in range(len(bags))}
    for a, b in decomposition.edges:
        unvisited[a].append(b)
        unvisited[b].append(a)
    top_down: dict[int, None] = {}
    for root in range(len(bags)):
        queue = [root]
        for bag in queue:
            if bag in unvisited:
                top_down.update(dict.fromkeys(bags[bag]))
                queue += unvisited.pop(bag)
    return np.array(list(reversed(top_down)), np.int64)
