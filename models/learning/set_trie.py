"""Numbers for sets of variables, however many variables there are.

A set is the path of its members in a trie: ascending, if it is to be found again. The trie is one
open hash table of (prefix, last member) pairs. A set's *node* is its slot, and 0 is the empty set.
"""

import numpy as np

from bayesat.models.arrays import Ints
from bayesat.models.jit import hot_kernel, inner_loop, interpretable

VACANT = -1
MEMBER_BITS = 28
MEMBER_MASK = 2**MEMBER_BITS - 1


def slot_count(node_count: int) -> int:
    return 1 << (node_count * 3 // 2 + 1).bit_length()


def empty_trie(node_count: int) -> Ints:
    """With room for that many sets, their prefixes counted too."""
    trie = np.full(slot_count(node_count), VACANT, np.int64)
    trie[0] = VACANT - 1
    return trie


def add_sets(trie: Ints, start: Ints, members: Ints) -> Ints:
    """The node of each run of members."""
    nodes = np.empty(len(start) - 1, np.int64)
    _add_sets(trie, start, members, nodes)
    return nodes


@inner_loop
def slot_of(trie: Ints, prefix: int, member: int) -> int:
    """Where the set is that extends a prefix by a member, or else the vacant slot for it."""
    key = prefix << MEMBER_BITS | member
    mixed = prefix * 0x2545F491 + member * 0x4F6CDD1D  # below 2**63, as a slot is below 2**33
    slot = (mixed ^ mixed >> 19) & (len(trie) - 1)
    while trie[slot] != key and trie[slot] != VACANT:
        slot = (slot + 1) & (len(trie) - 1)
    return slot


@interpretable
@hot_kernel
def _add_sets(trie: Ints, start: Ints, members: Ints, nodes: Ints) -> None:
    for i in range(len(nodes)):
        nodes[i] = 0
        for at in range(start[i], start[i + 1]):
            slot = slot_of(trie, nodes[i], members[at])
            trie[slot] = nodes[i] << MEMBER_BITS | members[at]
            nodes[i] = slot
