"""The families that a graph may be built from, each with its score. Scores are maximised."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, owners, starts


class LocalScores(NamedTuple):
    """A *family* is a child with a set of parents. One that is not listed is not allowed.

    A graph is written as a *choice*: the number of one family for each variable.
    """

    names: tuple[str, ...]
    family_start: Ints
    """Variable `v` owns the families from `family_start[v]` up to the next, best first."""
    parent_start: Ints
    parent_variables: Ints
    """The parents of every family end to end, each set ascending."""
    scores: Floats

    @classmethod
    def pack(
        cls, names: Sequence[str], tables: Iterable[Mapping[tuple[int, ...], float]]
    ) -> "LocalScores":
        """From the score of each parent set, for each variable in turn."""
        ranked = [sorted(t.items(), key=lambda f: (-f[1], len(f[0]), sorted(f[0]))) for t in tables]
        families = [family for own in ranked for family in own]
        return cls(
            tuple(names),
            starts([len(own) for own in ranked]),
            starts([len(parents) for parents, _ in families]),
            np.array([parent for parents, _ in families for parent in sorted(parents)], np.int64),
            np.array([score for _, score in families], float),
        )

    @property
    def children(self) -> Ints:
        """Of each family."""
        return owners(np.diff(self.family_start))

    def families(self, child: int) -> range:
        return range(self.family_start[child], self.family_start[child + 1])

    def parents(self, family: int) -> Ints:
        return self.parent_variables[self.parent_start[family] : self.parent_start[family + 1]]

    def total(self, choice: Ints) -> float:
        return math.fsum(self.scores[choice].tolist())

    def only(self, kept: Flags) -> "LocalScores":
        """Family `i` of the result is family `kept.nonzero()[0][i]` of these."""
        sizes = np.diff(self.parent_start)
        return LocalScores(
            self.names,
            starts(kept.astype(np.int64))[self.family_start],
            starts(sizes[kept]),
            self.parent_variables[np.repeat(kept, sizes)],
            self.scores[kept],
        )


class PrunedScores(LocalScores):
    """Without the families that a subset beats. A lower rank or a required arc may need those."""

    __slots__ = ()
