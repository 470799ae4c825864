"""Families that no best graph needs.

Deleting arcs keeps a graph acyclic, so a family can give way to a subset of its parents that scores
as well. That holds in any class closed under deletion, once the arc rules have been applied, but
not when graphs are ranked.
"""

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.jit import kernel
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.set_trie import VACANT, add_sets, empty_trie, slot_of


def undominated(scores: LocalScores) -> Flags:
    """Which families score better than every listed subset of their parents."""
    kept = np.ones(len(scores.scores), np.bool_)
    for child in range(len(scores.names)):
        first, stop = scores.family_start[child : child + 2]
        start = scores.parent_start[first : stop + 1]
        trie = empty_trie(int(start[-1] - start[0]))
        nodes = add_sets(trie, start, scores.parent_variables)
        listed = np.full(len(trie), -np.inf)
        listed[nodes] = scores.scores[first:stop]
        _drop_dominated(trie, listed, nodes, start, scores.parent_variables, kept[first:stop])
    return kept


@kernel
def _drop_dominated(
    trie: Ints, listed: Floats, nodes: Ints, start: Ints, parents: Ints, kept: Flags
) -> None:
    """Visits only those subsets that begin a listed set, so large families are cheap too."""
    subsets = np.empty(len(trie), np.int64)
    subsets[0] = 0
    for family, node in enumerate(nodes):
        kept[family] = node == 0 or listed[0] < listed[node]
        found = 1
        for at in range(start[family], start[family + 1]):
            if not kept[family]:
                break
            for i in range(found):
                subset = slot_of(trie, subsets[i], parents[at])
                if trie[subset] != VACANT and subset != node:
                    subsets[found] = subset
                    found += 1
                    if listed[subset] >= listed[node]:
                        kept[family] = False
