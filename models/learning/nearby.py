"""The families within a few arcs of a given one: looked up, or scored from data on demand.

A local search visits few of the allowed families, so scoring them all first would be its main cost.
"""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, starts
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.criterion import Criterion, Tallies
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.pruning import undominated
from bayesat.models.learning.set_trie import add_sets, empty_trie

Parents: TypeAlias = frozenset[int]
Graph: TypeAlias = tuple[Parents, ...]

_GAIN_DIGITS = 7  # so that rounding errors do not choose between equivalent graphs
_BYTES_PER_CHANGE = 600  # over the several families that a child passes through


class Change(NamedTuple):
    """Another family for one child."""

    gain: float
    child: int
    number: int
    """Among the changes to the same family. It breaks ties."""
    added: Parents
    dropped: Parents


class Families(ABC):
    """The allowed families of some variables."""

    bound = math.inf
    """No graph scores more."""

    @abstractmethod
    def score(self, child: int, parents: Parents) -> float | None:
        """None if the family is not allowed."""

    @abstractmethod
    def changes(self, child: int, parents: Parents, radius: int) -> Sequence[Change]:
        """Those that add or drop up to `radius` parents of an allowed family, the fewest first."""

    @abstractmethod
    def sparse_graph(self) -> Graph | None:
        """A DAG with few arcs, or None if there is no DAG."""

    @abstractmethod
    def promising(self, graph: Graph) -> LocalScores:
        """Families that a good DAG may take, among them those that a look around `graph` finds."""


class ListedFamilies(Families):
    def __init__(self, scores: LocalScores) -> None:
        self._scores, self._first = scores, scores.family_start[:-1]
        self.bound = scores.total(self._first) if np.diff(scores.family_start).all() else -math.inf

    def score(self, child: int, parents: Parents) -> float | None:
        same = self._within(child, parents, 0)
        return self._scores.scores.item(same[0]) if same else None

    def changes(self, child: int, parents: Parents, radius: int) -> Sequence[Change]:
        scores, (own, *others) = self._scores.scores, self._within(child, parents, radius)
        return [
            Change(
                scores.item(family) - scores.item(own), child, family, new - parents, parents - new
            )
            for family, new in zip(others, map(self._parents, others), strict=True)
        ]

    def sparse_graph(self) -> Graph | None:
        """Each variable takes its smallest family, as soon as it has one among those placed."""
        scores = self._scores
        children, sizes = scores.children, np.diff(scores.parent_start)
        choice = np.full(len(scores.names), -1)
        while (waiting := choice < 0).any():
            blocked = _count(waiting[scores.parent_variables], scores.parent_start)
            ready = np.flatnonzero(waiting[children] & (blocked == 0))
            if not len(ready):
                return None
            ready = ready[np.argsort(sizes[ready], kind="stable")]
            placed, first = np.unique(children[ready], return_index=True)
            choice[placed] = ready[first]
        return tuple(map(self._parents, choice.tolist()))

    def promising(self, graph: Graph) -> LocalScores:
        return self._undominated

    @functools.cached_property
    def _undominated(self) -> LocalScores:
        return self._scores.only(undominated(self._scores))

    def _parents(self, family: int) -> Parents:
        return frozenset(self._scores.parents(family).tolist())

    def _within(self, child: int, parents: Parents, radius: int) -> list[int]:
        """The nearest first."""
        scores, families = self._scores, self._scores.families(child)
        start = scores.parent_start[families.start : families.stop + 1]
        is_parent = np.zeros(len(scores.names), bool)
        is_parent[list(parents)] = True
        shared = _count(is_parent[scores.parent_variables[start[0] : start[-1]]], start - start[0])
        distance = np.diff(start) + len(parents) - 2 * shared
        near = np.flatnonzero(distance <= radius)
        return list((families.start + near[np.argsort(distance[near], kind="stable")]).tolist())


class ScoredFamilies(Families):
    """`check` is called often, and may raise to end the work."""

    def __init__(self, criterion: Criterion, rules: ArcRules, check: Callable[[], object]) -> None:
        self._criterion, self._check, variables = criterion, check, range(len(rules.names))
        self._required = tuple(frozenset(rules.required_parents(v).tolist()) for v in variables)
        self._names, self._optional = rules.names, functools.cache(rules.optional_parents)
        self._most = len(variables) if rules.max_parents is None else rules.max_parents
        self._as_set = functools.cache(frozenset[int])  # equal sets share their memory
        self._known: dict[tuple[int, Parents], float] = {}
        self._changes: dict[tuple[int, Parents, int], list[Change]] = {}
        self._promising: list[dict[tuple[int, ...], float]] = [{} for _ in variables]

    def bytes_needed(self, radius: int) -> float:
        sizes = range(min(radius, self._most, 30) + 1)
        counts = (len(self._optional(child)) for child in range(len(self._required)))
        added = sum(math.comb(count, size) for count in counts for size in sizes)
        return _BYTES_PER_CHANGE * float(added)

    def score(self, child: int, parents: Parents) -> float | None:
        required = self._required[child]
        allowed = required.union(self._optional(child).tolist())
        if len(parents) > self._most or not required <= parents <= allowed:
            return None
        if (child, parents) not in self._known:
            (score,) = self._scores(child, [([*parents], ())], lambda: None).tolist()
            self._known[child, parents] = score
        return self._known[child, parents]

    def changes(self, child: int, parents: Parents, radius: int) -> Sequence[Change]:
        if (key := (child, parents, radius)) not in self._changes:
            self._changes[key] = self._scored_changes(*key)
        return self._changes[key]

    def sparse_graph(self) -> Graph:
        return self._required

    def promising(self, graph: Graph) -> LocalScores:
        """From each family of the graph, the parent that gains most is added again and again."""
        for child, parents in enumerate(graph):
            while gainful := [c for c in self.changes(child, parents, 1) if c.added and c.gain > 0]:
                parents |= max(gainful).added
        return LocalScores.pack(self._names, self._promising)

    def _scored_changes(self, child: int, parents: Parents, radius: int) -> list[Change]:
        droppable = sorted(parents - self._required[child])
        addable = [parent for parent in self._optional(child).tolist() if parent not in parents]
        edits, families = [], []
        for size in range(min(radius, len(droppable) + self._most) + 1):
            for fewer in range(size + 1):
                if len(parents) + size - 2 * fewer <= self._most:
                    for dropped in map(self._as_set, itertools.combinations(droppable, fewer)):
                        self._check()
                        kept = sorted(parents - dropped)
                        for added in itertools.combinations(addable, size - fewer):
                            edits.append((self._as_set(added), dropped))
                            families.append((kept, added))
        scores = self._scores(child, families, self._check)
        self._known[child, parents] = scores.item(0)
        for (kept, added), score in zip(families, scores.tolist(), strict=True):
            if not added or score > self._known[child, parents]:
                self._promising[child][tuple(sorted((*kept, *added)))] = score
        gains = (scores[1:] - scores[0]).round(_GAIN_DIGITS).tolist()
        numbered = enumerate(zip(gains, edits[1:], strict=True))
        return [Change(gain, child, number, *edit) for number, (gain, edit) in numbered]

    def _scores(
        self,
        child: int,
        families: list[tuple[list[int], tuple[int, ...]]],
        check: Callable[[], object],
    ) -> Floats:
        """Each family has parents that it shares with its neighbours, and so lists first."""
        sets = [(*shared, child, *own) for shared, own in families]
        sets += [(*shared, *own) for shared, own in families]
        sizes = [*map(len, sets)]
        members = np.fromiter(itertools.chain.from_iterable(sets), np.int64)
        tallies = Tallies(self._criterion, empty_trie(len(members)), max(sizes))
        start = starts(sizes)
        nodes = add_sets(tallies.trie, start, members)
        for first in range(0, len(nodes), tallies.batch_size):
            check()
            tallies.count(nodes[first : first + tallies.batch_size])
        arities, count = self._criterion.arities, len(families)
        cells = np.multiply.reduceat(arities[members[: start[count]]], start[:count])
        penalties = self._criterion.row_cost[child] * (cells / arities[child])
        return np.asarray(tallies.fits(child, nodes[:count], nodes[count:]) - penalties)


def _count(flags: Flags, run_start: Ints) -> Ints:
    return np.diff(starts(flags.astype(np.int64))[run_start])
