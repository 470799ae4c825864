"""Kernels that make the decision nodes of an SDD, compressed and trimmed, as lines of its file.

A node is its number in the file. Nodes come in pairs: `node ^ 1` is the negation of `node`. Node
`2 * b` is Boolean `b`. Within one batch, a hash table gives equal functions the same node.
"""

from typing import NamedTuple

import numpy as np

from bayesat.encoders.vtree import NOWHERE, Vtree
from bayesat.models.arrays import Ints
from bayesat.models.jit import hot_kernel, inner_loop, int64
from bayesat.solvers.circuit.node_file import END

FALSE, TRUE = 0, 1

_HEAD = 3  # numbers before a line's elements: the node, its vtree node, and how many follow
_MIXER = 0x2545F4914F6CDD1D


class Batch(NamedTuple):
    numbers: Ints
    """The lines so far. The elements of the next node are gathered in their place after them."""
    table: Ints
    """Open addressing: where the elements of a pair's first line begin, or 0."""
    used: Ints
    """How many numbers, and how many nodes of the whole file."""

    @classmethod
    def after(cls, node_count: int, room: int) -> "Batch":
        """A pair of lines takes 16 numbers or more, so the table stays half empty."""
        table = np.zeros(1 << (room // 8).bit_length(), np.int64)
        return cls(np.empty(room, np.int64), table, np.array([0, node_count]))


class Subtrees(NamedTuple):
    """A vtree, and what `one_of_each` notes at its nodes."""

    left: Ints
    right: Ints
    parent: Ints
    position: Ints
    none: Ints
    """Every Boolean below is false."""
    one: Ints
    """Exactly one holds, and it is in the set. FALSE between sets."""
    one_or_none: Ints
    waiting: Ints
    """Children that have a member of the set below them, and are not done."""

    @classmethod
    def of(cls, vtree: Vtree) -> "Subtrees":
        left, right, position = np.array([vtree.left, vtree.right, vtree.position], np.int64)
        nodes, inner = np.arange(len(left)), left != NOWHERE
        parent = np.full_like(nodes, len(nodes))
        parent[left[inner]] = parent[right[inner]] = nodes[inner]
        none = 2 * (nodes + 1) + 1  # right at the leaves
        return cls(left, right, parent, position, none, *np.zeros((3, len(nodes)), np.int64))


@hot_kernel
def decide_each(
    batch: Batch, position: int, primes: Ints, subs: Ints, first: Ints, nodes: Ints
) -> bool:
    """A node for each run of elements, whose primes partition truth and whose subs differ.

    Like `one_of_each`, it returns whether the batch had room.
    """
    for run in range(len(nodes)):
        if batch.used[0] + 2 * _line_length(first[run + 1] - first[run]) > len(batch.numbers):
            return False
        count = int64(0)
        for element in range(first[run], first[run + 1]):
            count = _gather(batch, count, primes[element], subs[element])
        nodes[run] = _decide(batch, position, count)
    return True


@hot_kernel
def one_of_each(
    batch: Batch, tree: Subtrees, top: int, booleans: Ints, first: Ints, nodes: Ints
) -> bool:
    """For each run of Booleans: one of them holds, and every other under `top` is false.

    An empty run gives "none holds". `top` is the inner node over one table or one variable.
    """
    lowest = top  # its inner nodes are numbered in a row
    while tree.left[lowest - 1] != NOWHERE and tree.parent[lowest - 1] <= top:
        lowest -= 1
    most = 4 * _line_length(int64(3)) * (top + 1 - lowest)  # two pairs at each
    if most > len(batch.numbers):
        return False
    for node in range(lowest, top + 1):
        left, right = tree.none[tree.left[node]], tree.none[tree.right[node]]
        tree.none[node] = _conjoin(batch, tree.position[node], left, right)
    for run in range(len(nodes)):
        if batch.used[0] + most > len(batch.numbers):
            return False
        members = booleans[first[run] : first[run + 1]]
        nodes[run] = _one_of(batch, tree, top, members) if len(members) else tree.none[top]
    return True


@inner_loop
def _one_of(batch: Batch, tree: Subtrees, top: int, booleans: Ints) -> int:
    """Bottom-up over the ancestors of the Booleans. The last child to be done goes on upwards."""
    for boolean in booleans:
        node = boolean - 1
        while node != top:
            node = tree.parent[node]
            tree.waiting[node] += 1
            if tree.waiting[node] == 2:
                break
    for boolean in booleans:
        node = boolean - 1
        tree.one[node], tree.one_or_none[node] = 2 * boolean, TRUE
        while node != top:
            node = tree.parent[node]
            tree.waiting[node] -= 1
            if tree.waiting[node]:
                break
            # A single Boolean never has company on the other side, and needs no "one or none".
            for kind in range(2 if len(booleans) > 1 else 1):
                wanted = tree.one_or_none if kind else tree.one
                wanted[node] = _from_children(batch, tree, node, wanted)
            tree.one[tree.left[node]] = tree.one[tree.right[node]] = FALSE
    result, tree.one[top] = tree.one[top], FALSE
    return int(result)


@inner_loop
def _from_children(batch: Batch, tree: Subtrees, node: int, wanted: Ints) -> int:
    left, right, count = tree.left[node], tree.right[node], int64(0)
    if tree.one[right] == FALSE:
        allowed, sub = wanted[left], tree.none[right]
        prime = allowed
    else:
        allowed = prime = tree.none[left]
        sub = wanted[right]
        if tree.one[left] != FALSE:
            count = _gather(batch, count, tree.one[left], tree.none[right])
            allowed = tree.one_or_none[left]
    count = _gather(batch, count, prime, sub)
    return _decide(batch, tree.position[node], _gather(batch, count, allowed ^ 1, int64(FALSE)))


@inner_loop
def _conjoin(batch: Batch, position: int, left: int, right: int) -> int:
    count = _gather(batch, int64(0), left, right)
    return _decide(batch, position, _gather(batch, count, left ^ 1, int64(FALSE)))


@inner_loop
def _line_length(elements: int) -> int:
    return _HEAD + 2 * elements + 1


@inner_loop
def _gather(batch: Batch, count: int, prime: int, sub: int) -> int:
    """Put an element among the `count` of the next node, in order of primes, unless it is void."""
    if prime == FALSE:
        return count
    numbers, start = batch.numbers, batch.used[0] + _HEAD
    at = start + 2 * count
    while at > start and numbers[at - 2] > prime:
        numbers[at], numbers[at + 1] = numbers[at - 2], numbers[at - 1]
        at -= 2
    numbers[at], numbers[at + 1] = prime, sub
    return count + 1


@inner_loop
def _decide(batch: Batch, position: int, count: int) -> int:
    """The node of the gathered elements."""
    numbers, table, start = batch.numbers, batch.table, batch.used[0] + _HEAD
    if count == 1:
        return int(numbers[start + 1])
    if count == 2 and numbers[start + 1] + numbers[start + 3] == FALSE + TRUE:
        return int(numbers[start] if numbers[start + 1] == TRUE else numbers[start + 2])

    flip, end, mixed = numbers[start + 1] & 1, start + 2 * count, int64(0)
    for at in range(start, end, 2):
        numbers[at + 1] ^= flip  # a node and its negation share one key
        mixed = ((mixed + numbers[at]) * _MIXER + numbers[at + 1]) * _MIXER
    numbers[end] = END
    slot = (mixed >> 32) & (len(table) - 1)
    while table[slot]:
        other, same = table[slot], int64(0)
        while start + same < end and numbers[other + same] == numbers[start + same]:
            same += 1
        if numbers[other + same] == END and start + same == end:
            return int(numbers[other - _HEAD] ^ flip)
        slot = (slot + 1) & (len(table) - 1)

    table[slot], node, length = start, batch.used[1], _line_length(count)
    for negated in range(2):
        head = start - _HEAD + negated * length
        numbers[head], numbers[head + 1], numbers[head + 2] = node + negated, position, count
    for at in range(start, end, 2):
        numbers[at + length], numbers[at + length + 1] = numbers[at], numbers[at + 1] ^ 1
    numbers[end + length] = END
    batch.used[0] += 2 * length
    batch.used[1] += 2
    return int(node ^ flip)
