"""Markov equivalence: which arcs no data on these variables can orient."""

import graphlib
from collections.abc import Mapping, Sequence
from typing import NamedTuple

Arc = tuple[str, str]


class EquivalenceClass(NamedTuple):
    """A graph's arcs, as (parent, child), split by whether all equivalent graphs share them."""

    compelled: tuple[Arc, ...]
    reversible: tuple[Arc, ...]

    @classmethod
    def of(cls, parents: Mapping[str, Sequence[str]]) -> "EquivalenceClass":
        """In one topological pass (Chickering 1995)."""
        order = {v: i for i, v in enumerate(graphlib.TopologicalSorter(parents).static_order())}
        compelled: dict[str, set[str]] = {}
        for child in order:
            own = compelled[child] = set(parents[child])
            if own:
                last = max(own, key=order.__getitem__)
                if compelled[last] <= own <= {last, *parents[last]}:
                    compelled[child] = set(compelled[last])
        arcs = [(parent, child) for child, own in parents.items() for parent in own]
        return cls(
            tuple(arc for arc in arcs if arc[0] in compelled[arc[1]]),
            tuple(arc for arc in arcs if arc[0] not in compelled[arc[1]]),
        )

    def distance(self, other: "EquivalenceClass") -> int:
        """The pairs of variables that the two join differently: the structural Hamming distance."""
        ours, theirs = self._marks(), other._marks()
        return sum(ours.get(pair) != theirs.get(pair) for pair in ours.keys() | theirs.keys())

    def _marks(self) -> dict[frozenset[str], Arc | tuple[()]]:
        return {frozenset(a): a for a in self.compelled} | {
            frozenset(a): () for a in self.reversible
        }
