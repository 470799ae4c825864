"""Simulated annealing on elimination trees.

The context of a vertex is the set of its ancestors that its subtree touches, and its bucket spans
itself and its context. A rotation lifts a vertex above its parent and changes those two buckets
only, so it is cheap to score. Rotations connect all elimination trees of a graph (Carr and
Devadoss 2006). As in Kalachev, Panteleev and Yung (2021), a move is judged by the ratio of the
costs that it changes, so that every part of the tree improves, and not only the widest.
"""

import numpy as np

from bayesat.encoders.min_fill import Adjacency
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.jit import hot_kernel, inner_loop, interpretable, primitive

# A move that multiplies its two buckets by r is taken with probability r ** -coldness.
_FIRST_COLDNESS, _LAST_COLDNESS = 3.0, 12.0
_WORK_PER_MOVE = 12


def entries(primal: Adjacency, cardinality: Ints, order: Ints) -> float:
    """The total size of the buckets of an order."""
    no_sets = np.empty((len(order), 0), np.int64)
    return _tree(primal, cardinality, order, no_sets, no_sets)[2]


def anneal_bytes(count: int) -> int:
    return count * count // 4


def anneal(
    primal: Adjacency,
    cardinality: Ints,
    order: Ints,
    work: int,
    seed: int,
    late: Flags | None = None,
) -> Ints:
    """The best order met in about `work` elementary steps. `late` vertices stay last."""
    count = len(order)
    late = np.zeros(count, bool) if late is None else late
    around, context = np.zeros((2, count + 1, -(-count // 64)), np.int64)  # a bit per vertex
    parent, size, _ = _tree(primal, cardinality, order, around, context)
    first_child, sibling = np.full((2, count + 1), -1)
    best = parent.copy()
    _anneal(
        around, cardinality, late, parent, first_child, sibling, context, size, best, work, seed
    )

    depth = (np.arange(count + 1) < count).astype(np.int64)
    for _ in range(count.bit_length()):  # pointer jumping
        depth, best = depth + depth[best], best[best]
    return np.lexsort([-depth[:count], late])


def _tree(
    primal: Adjacency, cardinality: Ints, order: Ints, around: Ints, context: Ints
) -> tuple[Ints, Floats, float]:
    """Parents, with one more vertex above the roots; entries of each context; of all buckets."""
    parent, seen_from = np.full((2, len(order) + 1), len(order))
    size = np.ones(len(order))
    total = _plant(*primal, cardinality, order, parent, seen_from, size, around, context)
    return parent, size, total


@interpretable
@hot_kernel
def _plant(
    start: Ints,
    neighbours: Ints,
    cardinality: Ints,
    order: Ints,
    parent: Ints,
    seen_from: Ints,
    size: Floats,
    around: Ints,
    context: Ints,
) -> float:
    """v is in the contexts on the paths up to it from its earlier neighbours (Liu 1990)."""
    count, words, total = len(order), context.shape[1], 0.0
    for v in order:
        seen_from[v] = v
        for i in range(start[v], start[v + 1]):
            u = neighbours[i]
            if words:
                around[u, v >> 6] |= 1 << (v & 63)
            while seen_from[u] != count and seen_from[u] != v:
                seen_from[u] = v
                size[u] *= cardinality[v]
                if words:
                    context[u, v >> 6] |= 1 << (v & 63)
                if parent[u] == count:
                    parent[u] = v
                u = parent[u]
    for v in order:
        total += size[v] * cardinality[v]
    return total


@hot_kernel
def _anneal(
    around: Ints,
    cardinality: Ints,
    late: Flags,
    parent: Ints,
    first_child: Ints,
    sibling: Ints,
    context: Ints,
    size: Floats,
    best_parent: Ints,
    max_work: int,
    seed: int,
) -> None:
    count, words = len(size), context.shape[1]
    lost = count  # a spare row of `context`
    for v in range(count):
        sibling[v], first_child[parent[v]] = first_child[parent[v]], v
    best, work = np.inf, 0
    while True:
        total = 0.0
        for v in range(count):
            total += size[v] * cardinality[v]
        if total < best:
            best = total
            for v in range(count):
                best_parent[v] = parent[v]
        if work >= max_work:
            return
        coldness = _FIRST_COLDNESS * (_LAST_COLDNESS / _FIRST_COLDNESS) ** (work / max_work)
        for _ in range(count):
            seed = seed * 6364136223846793005 + 1442695040888963407  # Knuth's generator
            c = ((seed >> 32) & 0xFFFFFFFF) * count >> 32
            p = parent[c]
            work += _WORK_PER_MOVE + words
            if p == count or late[p] > late[c]:
                continue
            # Below c, p keeps its other children and gains those children of c that touch it.
            for w in range(words):
                context[lost, w] = context[p, w] & ~around[p, w]
            for side in range(2):
                child = first_child[c if side else p]
                while child >= 0:
                    work += 2 + words // 4
                    if child != c and context[child, p >> 6] >> (p & 63) & 1:
                        for w in range(words):
                            context[lost, w] &= ~context[child, w]
                    child = sibling[child]
            shrinkage = 1.0
            for w in range(words):
                rest = context[lost, w]
                while rest:
                    shrinkage *= cardinality[64 * w + trailing_zeros(rest)]
                    rest &= rest - 1
            lowered = size[p] * cardinality[c] / shrinkage
            old = size[c] * cardinality[c] + size[p] * cardinality[p]
            new = size[p] * cardinality[c] + lowered * cardinality[p]
            if new > old:
                seed = seed * 6364136223846793005 + 1442695040888963407
                if (seed >> 32) & 0xFFFFFFFF >= 2.0**32 * (old / new) ** coldness:
                    continue

            for w in range(words):
                context[c, w] = context[p, w]
                context[p, w] ^= context[lost, w]
            context[p, c >> 6] |= 1 << (c & 63)
            size[c], size[p] = size[p], lowered
            _move(parent, first_child, sibling, c, parent[p])
            child = first_child[c]
            while child >= 0:
                following = sibling[child]
                if context[child, p >> 6] >> (p & 63) & 1:
                    _move(parent, first_child, sibling, child, p)
                child = following
            _move(parent, first_child, sibling, p, c)


@primitive("numba.cpython.unsafe.numbers")
def trailing_zeros(word: int) -> int:
    return (word & -word).bit_length() - 1


@inner_loop
def _move(parent: Ints, first_child: Ints, sibling: Ints, v: int, target: int) -> None:
    before = first_child[parent[v]]
    if before == v:
        first_child[parent[v]] = sibling[v]
    else:
        while sibling[before] != v:
            before = sibling[before]
        sibling[before] = sibling[v]
    parent[v], sibling[v], first_child[target] = target, first_child[target], v
