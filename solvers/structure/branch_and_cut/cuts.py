"""Inequalities that every DAG obeys, each a limit on how many of some families are chosen.

Of a set C of variables, at most |C| - k have k or more parents in C, since the first k cannot.
With k = 1 this is the cluster cut of Jaakkola et al. (2010), and with k = |C| - 1 the set-packing
cut of Bartlett and Cussens (2017). The 4B cut is from Cussens, Järvisalo, Korhonen and Bartlett,
"Bayesian network structure learning with integer programming: polytopes, facets and complexity".
"""

from collections.abc import Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Flags, Ints, starts
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.models.learning.local_scores import LocalScores

FOUR_B = 0


class Cut(NamedTuple):
    k: int
    """Or FOUR_B, whose members are two outer variables and then two inner ones."""
    members: tuple[int, ...]

    @property
    def limit(self) -> int:
        return 2 if self.k == FOUR_B else len(self.members) - self.k


def flat_members(cuts: Sequence[Cut]) -> tuple[Ints, Ints]:
    """Where each cut's members start, and all of them end to end."""
    members = [cut.members for cut in cuts]
    return starts(list(map(len, members))), np.fromiter(chain.from_iterable(members), np.int64)


def incidence(scores: LocalScores, cuts: Sequence[Cut]) -> Flags:
    """Whether each cut, a row, counts each family."""
    rows = np.zeros((len(cuts), len(scores.scores)), bool)
    kinds = np.array([cut.k for cut in cuts], np.int64)
    marks = np.zeros(len(scores.names), np.int64)
    _fill(*scores[1:4], kinds, *flat_members(cuts), marks, rows)
    return rows


@inner_loop
def _mark(k: int, position: int) -> int:
    """What a member adds to the tally of a family in which it is a parent."""
    return 4 if k == FOUR_B and position < 2 else 1


@inner_loop
def _counts(k: int, position: int, tally: int) -> bool:
    """Whether a family of the member at this position is in the cut."""
    if k != FOUR_B:
        return tally >= k
    if position < 2:
        return tally > 4  # the other outer variable, and an inner one
    return tally != 0 and tally != 4  # the other inner variable, or both outer ones


@hot_kernel
def _fill(
    family_start: Ints,
    parent_start: Ints,
    parents: Ints,
    kinds: Ints,
    member_start: Ints,
    members: Ints,
    marks: Ints,
    rows: Flags,
) -> None:
    for cut in range(len(kinds)):
        first, size = member_start[cut], member_start[cut + 1] - member_start[cut]
        for position in range(size):
            marks[members[first + position]] = _mark(kinds[cut], position)
        for position in range(size):
            child = members[first + position]
            for family in range(family_start[child], family_start[child + 1]):
                tally = 0
                for at in range(parent_start[family], parent_start[family + 1]):
                    tally += marks[parents[at]]
                rows[cut, family] = _counts(kinds[cut], position, tally)
        for position in range(size):
            marks[members[first + position]] = 0
