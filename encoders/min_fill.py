"""Greedy elimination by weighted fill (Kjærulff 1990).

The fill of a vertex is the total weight of the edges missing among its neighbours, where an edge
weighs the product of its ends. Fills are kept up to date edge by edge and never recounted, so a
run costs about the fill edges times the degree, and is linear on trees.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, inner_loop, interpretable, kernel

MAX_ENTRIES = 2.0**256
LATE_BIAS = 1e30
"""A vertex with this bias goes after all that have an ordinary one."""
_WORK_PER_CALL = 30_000_000  # between two looks at the clock


class Adjacency(NamedTuple):
    """The primal graph: two variables are neighbours when they share a factor."""

    start: Ints
    neighbours: Ints


class Ordering(NamedTuple):
    order: Ints
    entries: float
    """The total size of the buckets. Once it passes the cutoff, `order` is left unfinished."""
    work: int
    """Elementary steps taken, a repeatable stand-in for time."""
    simplicial: int
    """How many vertices went before the first fill edge."""


def adjacency(graph: FactorGraph) -> Adjacency:
    return Adjacency(*_adjacency(graph.variable_count, graph.scope_start, graph.scope_variables))


def min_fill(
    primal: Adjacency, cardinality: Ints, weight: Ints, bias: Floats, cutoff: float, budget: Budget
) -> Ordering:
    """Eliminate the vertex of least fill times `bias`, then of least bucket, until none is left."""
    count = len(cardinality)
    order, pool = np.empty(count, np.int64), np.empty(4 * len(primal[1]) + 64 * count, np.int64)
    ints, floats = np.empty(11 * count, np.int64), np.empty(3 * count)
    cursor = (0, 0, 0.0, 0, 0)
    while True:
        cursor = _eliminate(
            *primal, cardinality, weight, bias, cutoff, pool, ints, floats, order, cursor
        )
        turn, used, entries, work, simplicial = cursor
        if turn == count or entries > cutoff:
            return Ordering(order, entries, work, simplicial)
        budget.check_time()
        if used > len(pool):
            pool, cursor = np.empty(4 * len(pool), np.int64), (0, 0, 0.0, 0, 0)


@interpretable
@kernel
def _adjacency(count: int, scope_start: Ints, scope_variables: Ints) -> tuple[Ints, Ints]:
    start = np.empty(count + 1, np.int64)
    end = np.empty(count + 1, np.int64)
    for v in range(count + 1):
        start[v] = 0
    for factor in range(len(scope_start) - 1):
        for i in range(scope_start[factor], scope_start[factor + 1]):
            start[scope_variables[i] + 1] += scope_start[factor + 1] - scope_start[factor] - 1
    for v in range(count):
        start[v + 1] += start[v]
        end[v] = start[v]
    neighbours = np.empty(start[count], np.int64)
    for factor in range(len(scope_start) - 1):
        for i in range(scope_start[factor], scope_start[factor + 1]):
            for j in range(scope_start[factor], scope_start[factor + 1]):
                if i != j:
                    neighbours[end[scope_variables[i]]] = scope_variables[j]
                    end[scope_variables[i]] += 1

    seen_from, kept = end, 0  # drop repeated edges in place
    for v in range(count):
        seen_from[v] = -1
    for v in range(count):
        first, start[v] = start[v], kept
        for i in range(first, start[v + 1]):
            if seen_from[neighbours[i]] != v:
                seen_from[neighbours[i]] = v
                neighbours[kept] = neighbours[i]
                kept += 1
    start[count] = kept
    return start, neighbours[:kept]


@interpretable
@hot_kernel
def _eliminate(
    first_neighbour: Ints,
    neighbours: Ints,
    cardinality: Ints,
    weight: Ints,
    bias: Floats,
    cutoff: float,
    pool: Ints,
    ints: Ints,
    floats: Floats,
    order: Ints,
    cursor: tuple[int, int, float, int, int],
) -> tuple[int, int, float, int, int]:
    """Go on filling `order` for a while, or until more of `pool` is used than there is."""
    count = len(cardinality)
    first_turn, used, entries, work, simplicial = cursor
    # The neighbours of v are pool[start[v]:end[v]], with room up to limit[v]. Eliminated ones
    # linger until the list is next read.
    start, end, limit = ints[:count], ints[count:], ints[2 * count :]
    mark, fill, around = ints[3 * count :], ints[4 * count :], ints[5 * count :]
    stale = ints[6 * count :]  # the last turn in which the score changed
    changed, clique = ints[7 * count :], ints[8 * count :]
    winner = ints[9 * count :]  # a tournament tree over the scores
    bits, bucket_bits = floats[:count], floats[count:]
    score = floats[2 * count :]  # infinite once eliminated

    if first_turn == 0:
        used = work = len(neighbours)
        for v in range(count):
            bits[v] = math.log2(cardinality[v])
        for v in range(count):
            start[v], end[v] = first_neighbour[v], first_neighbour[v + 1]
            limit[v], mark[v], stale[v], winner[count + v] = end[v], -1, -1, v
            fill[v], around[v], bucket_bits[v] = 0, 0, bits[v]
            for i in range(start[v], end[v]):
                u = pool[i] = neighbours[i]
                fill[v] += around[v] * weight[u]
                around[v] += weight[u]
                bucket_bits[v] += bits[u]
        for v in range(count):  # each edge, from its busier end, spares its common neighbours
            for i in range(start[v], end[v]):
                mark[pool[i]] = v
            for i in range(start[v], end[v]):
                u = pool[i]
                if (end[u] - start[u]) * count + u < (end[v] - start[v]) * count + v:
                    work += end[u] - start[u]
                    for j in range(start[u], end[u]):
                        fill[pool[j]] -= (mark[pool[j]] == v) * weight[u] * weight[v]
        for v in range(count):
            score[v] = _score(fill[v], bucket_bits[v], bias[v])
        for node in range(count - 1, 0, -1):
            _play(winner, score, node)

    pause = work + _WORK_PER_CALL
    for turn in range(first_turn, count):
        if work > pause:
            return turn, used, entries, work, simplicial
        v = order[turn] = winner[1]
        simplicial += simplicial == turn and fill[v] == 0
        size, clique_size = float(cardinality[v]), 0
        for i in range(start[v], end[v]):
            u = pool[i]
            if score[u] < math.inf:
                clique[clique_size] = changed[clique_size] = u
                stale[u] = turn
                size *= cardinality[u]
                clique_size += 1
        entries += size
        if entries > cutoff:
            break
        changed[clique_size], stale[v], changes = v, turn, clique_size + 1

        for i in range(clique_size):
            if fill[v] == 0:
                break
            a, stamp = clique[i], count + work  # never the same twice
            kept = start[a]
            for j in range(start[a], end[a]):
                u = pool[kept] = pool[j]
                mark[u] = stamp
                kept += score[u] < math.inf
            work += end[a] - start[a] + clique_size
            end[a] = kept
            for j in range(i + 1, clique_size):
                b = clique[j]
                if mark[b] == stamp:
                    continue
                shared = 0
                for k in range(start[b], end[b]):
                    u = pool[k]
                    if mark[u] == stamp and score[u] < math.inf:
                        shared += weight[u]
                        fill[u] -= weight[a] * weight[b]
                        if stale[u] != turn:
                            stale[u], changed[changes] = turn, u
                            changes += 1
                work += end[b] - start[b] + 8
                mark[b] = stamp
                for _ in range(2):
                    fill[a] += weight[b] * (around[a] - shared)
                    around[a] += weight[b]
                    bucket_bits[a] += bits[b]
                    if end[a] == limit[a]:
                        length = end[a] - start[a]
                        if used + 2 * length + 4 > len(pool):
                            return turn, len(pool) + 1, entries, work, simplicial
                        for k in range(length):
                            pool[used + k] = pool[start[a] + k]
                        start[a], end[a] = used, used + length
                        used = limit[a] = used + 2 * length + 4
                    pool[end[a]] = b
                    end[a] += 1
                    a, b = b, a

        for i in range(clique_size):  # v missed just the neighbours of u outside the clique
            u = clique[i]
            fill[u] -= weight[v] * (around[u] - weight[v] - around[v] + weight[u])
            around[u] -= weight[v]
            bucket_bits[u] -= bits[v]
        for i in range(changes):
            u = changed[i]
            score[u] = math.inf if u == v else _score(fill[u], bucket_bits[u], bias[u])
            node = (count + u) >> 1
            while node:
                _play(winner, score, node)
                node >>= 1
        work += 24 * changes
    return count, used, entries, work, simplicial


@inner_loop
def _score(fill: int, bucket_bits: float, bias: float) -> float:
    return (fill + bucket_bits / 1024 + (bias >= LATE_BIAS)) * bias


@inner_loop
def _play(winner: Ints, score: Floats, node: int) -> None:
    left, right = winner[2 * node], winner[2 * node + 1]
    winner[node] = left if score[left] <= score[right] else right
