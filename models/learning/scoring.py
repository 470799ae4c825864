"""Local scores from complete data. Each set is counted once, whichever families it serves.

A child's parent sets are taken by size. Pruning closes a set, and with it all its supersets, once a
subset scores as much as any of them could. Under BIC and AIC none scores above minus its penalty.
Under BDeu and K2 none scores above -log(arity) for each occupied cell of the family's table, since
the first case in a cell is predicted with probability at most 1 / arity.
"""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Floats, Ints, starts
from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.criterion import Criterion, Tallies, validate
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.set_trie import add_sets, empty_trie, slot_count

MAX_FAMILIES = 50_000_000

_TIE = 1e-9  # a gain over a subset that is this small is rounding
_BATCH = 2**16  # parent sets


class _Choices(NamedTuple):
    """A child's parents are the required ones and up to `most` of the optional ones."""

    required: Ints
    optional: Ints
    most: int

    @property
    def family_count(self) -> int:
        """Exact up to the cap."""
        sizes = range(min(self.most, MAX_FAMILIES.bit_length()) + 1)
        return sum(math.comb(len(self.optional), size) for size in sizes)


class _Subsets(NamedTuple):
    """The subsets of one size of a range, in colex order: those of a shorter range come first."""

    members: Ints
    without: Ints
    """Where each stands among those one smaller, when each member in turn is left out."""

    def grown(self, universe: int) -> "_Subsets":
        size = self.members.shape[1]
        below = np.array([math.comb(last, size) for last in range(universe)], np.int64)
        last = np.repeat(np.arange(universe), below)
        head = np.arange(len(last)) - starts(below)[last]
        return _Subsets(
            np.column_stack([self.members[head], last]),
            np.column_stack([self.without[head] + below[last, None], head]),
        )


def score_data(
    dataset: Dataset,
    score: str,
    arcs: ArcRules,
    *,
    ess: float = 1.0,
    prune: bool = True,
    threads: int = 1,
    check: Callable[[], object] = lambda: None,
    memory_limit: float = math.inf,
) -> LocalScores:
    """The families that `arcs` allows; with `prune`, only those that beat their allowed subsets.

    `ess` is BDeu's equivalent sample size. `check` is called often, and may raise to end the work.
    """
    validate(dataset, score, ess)
    choices = _choices(arcs, check)
    size = _size(dataset, score, choices, threads, memory_limit)
    found: list[list[tuple[Ints, Floats]]] = [[] for _ in choices]
    alike: dict[tuple[int, int], list[int]] = {}
    for child, own in enumerate(choices):
        alike.setdefault((len(own.required), len(own.optional)), []).append(child)
    with ThreadPoolExecutor(threads) as pool:
        scorer = _Scorer(Criterion(dataset, score, ess, check), size, pool, threads, check)
        for children in alike.values():
            for child, parents, scores in _families(np.array(children), choices, scorer, prune):
                found[child].append((parents, scores))
    return _packed(dataset.names, found, check)


def _families(
    children: Ints, choices: list[_Choices], scorer: "_Scorer", prune: bool
) -> Iterator[tuple[int, Ints, Floats]]:
    """Some parent sets of a child, and their scores. The children have equally many choices."""
    required = np.array([choices[child].required for child in children])
    optional = np.array([choices[child].optional for child in children])
    subsets = _Subsets(np.empty((1, 0), np.int64), np.empty((1, 0), np.int64))
    # For each child and parent set: the best score of its subsets, or inf if it is closed.
    best = np.empty((len(children), 0))
    for level in range(choices[children[0]].most + 1):
        if level:
            subsets = subsets.grown(optional.shape[1])
        previous, best = best, np.empty((len(children), len(subsets.members)))
        for some, batch in _batches(*best.shape):
            scorer.check()
            block = best[some, batch]
            block.fill(-np.inf)
            for smaller in subsets.without[batch].T if prune else ():
                np.maximum(block, previous[some].take(smaller, axis=1), out=block)
            rows, columns = live = (block < np.inf).nonzero()
            to_beat, owners = block[live], children[some][rows]
            chosen = optional[some][rows[:, None], subsets.members[batch][columns]]
            parents = _joined(chosen, required[some][rows])
            scores, ceilings = scorer.score(owners, parents, to_beat)
            reached = np.maximum(to_beat, scores)
            block[live] = np.where(reached < ceilings, reached, np.inf)
            kept = (scores > to_beat + _TIE).nonzero()[0]
            parents, scores = parents[kept], scores[kept]
            ends = pairwise(rows[kept].searchsorted(np.arange(len(block) + 1)).tolist())
            for child, (first, end) in zip(children[some].tolist(), ends, strict=True):
                yield child, parents[first:end], scores[first:end]
        if prune and best.min() == np.inf:
            return


def _batches(rows: int, columns: int) -> Iterator[tuple[slice, slice]]:
    """Blocks of a table: several short rows, or a part of a long one."""
    height = max(1, _BATCH // columns)
    for row, column in product(range(0, rows, height), range(0, columns, _BATCH)):
        yield slice(row, row + height), slice(column, column + _BATCH)


class _Size(NamedTuple):
    node_count: int
    """At most this many sets are counted, or are prefixes of those."""
    depth: int


class _Scorer:
    """Scores families, and remembers the sums of every set that it has counted."""

    def __init__(
        self,
        criterion: Criterion,
        size: _Size,
        pool: Executor,
        threads: int,
        check: Callable[[], object],
    ) -> None:
        self.criterion, self.pool, self.threads, self.check = criterion, pool, threads, check
        self.tallies = Tallies(criterion, empty_trie(size.node_count), size.depth)

    def score(self, children: Ints, parents: Ints, to_beat: Floats) -> tuple[Floats, Floats]:
        """The score of each family, and a bound on those of its supersets.

        Both are -inf, and nothing is counted, where the penalty alone is too great.
        """
        criterion = self.criterion
        penalties = criterion.row_cost[children] * criterion.arities[parents].prod(axis=1)
        hopeful = to_beat < -penalties
        sets, children = parents[hopeful], children[hopeful]
        given, joint = self._counted(sets), self._counted(_joined(sets, children[:, None]))
        scores, ceilings = np.full((2, len(parents)), -np.inf)
        scores[hopeful] = self.tallies.fits(children, joint, given) - penalties[hopeful]
        ceilings[hopeful] = -criterion.cell_cost[children] * self.tallies.occupied[joint]
        return scores, ceilings

    def _counted(self, sets: Ints) -> Ints:
        nodes = add_sets(self.tallies.trie, np.arange(len(sets) + 1) * sets.shape[1], sets.ravel())
        if not len(unseen := (self.tallies.occupied[nodes] == 0).nonzero()[0]):
            return nodes
        new = nodes[unseen][np.lexsort([nodes[unseen], *sets[unseen].T[::-1]])]
        new = new[np.append(True, new[1:] != new[:-1])]  # children share sets
        step = self.tallies.batch_size
        for start in range(0, len(new), step * self.threads):
            self.check()
            batch = new[start : start + step * self.threads]
            if self.threads == 1 or len(batch) * 100 < step:
                self.tallies.count(batch)
            else:
                list(self.pool.map(self.tallies.count, np.array_split(batch, self.threads)))
        return nodes


def _joined(sets: Ints, extra: Ints) -> Ints:
    """Each set with its further members, ascending."""
    if extra.shape[1] == 0:
        return sets
    joined = np.concatenate([sets, extra], axis=1)
    joined.sort()
    return joined


def _choices(arcs: ArcRules, check: Callable[[], object]) -> list[_Choices]:
    choices, family_count = [], 0
    limit = len(arcs.names) if arcs.max_parents is None else arcs.max_parents
    for child in range(len(arcs.names)):
        check()
        required = arcs.required_parents(child)
        optional = arcs.optional_parents(child) if limit > len(required) else required[:0]
        choices.append(_Choices(required, optional, min(len(optional), limit - len(required))))
        family_count += choices[-1].family_count
        if family_count > MAX_FAMILIES:
            raise LimitExceeded(
                f"there are more than the limit of {MAX_FAMILIES:,} parent sets to score; "
                "lower max_parents, or give a super-structure"
            )
    return choices


def _size(
    dataset: Dataset, score: str, choices: list[_Choices], threads: int, memory_limit: float
) -> _Size:
    """Raises if the work might not fit in memory, supposing that nothing is pruned."""
    depth = 1 + max(len(own.required) + own.most for own in choices)
    node_count = min(
        sum(2 * own.family_count * (len(own.required) + 1) for own in choices),
        sum(math.comb(len(choices), size) for size in range(depth + 1)),
    )
    counts = [own.family_count for own in choices]
    columns = 1 + len(set(map(len, dataset.states))) if score == "k2" else 1
    row_bytes = 64 + 8 * len(choices) + threads * 8 * (depth + 2) ** 2
    needed = (
        slot_count(node_count) * (12 + 8 * columns)
        + sum(counts) * (24 + 16 * depth)
        + max(counts) * (32 + 32 * depth)
        + dataset.codes.shape[1] * row_bytes
    )
    if needed > memory_limit:
        raise LimitExceeded(
            f"scoring {sum(counts):,} parent sets may need {needed / 2**20:,.0f} MiB, more than "
            "the memory limit; lower max_parents, or give a super-structure",
            needed,
        )
    return _Size(node_count, depth)


def _packed(
    names: tuple[str, ...], found: list[list[tuple[Ints, Floats]]], check: Callable[[], object]
) -> LocalScores:
    """Each child's families best first, and the smaller first among equals."""
    all_scores, all_sizes, all_parents = [], [], []
    for levels in found:
        check()
        scores = np.concatenate([own for _, own in levels])
        sizes = np.concatenate([np.full(len(sets), sets.shape[1]) for sets, _ in levels])
        parents = np.concatenate([sets.ravel() for sets, _ in levels])
        levels.clear()
        order = np.argsort(-scores, kind="stable")
        shifts = starts(sizes)[order] - starts(sizes[order])[:-1]
        all_scores.append(scores[order])
        all_sizes.append(sizes[order])
        all_parents.append(parents[np.arange(len(parents)) + np.repeat(shifts, sizes[order])])
    return LocalScores(
        names,
        starts([len(own) for own in all_scores]),
        starts(np.concatenate(all_sizes)),
        np.concatenate(all_parents),
        np.concatenate(all_scores),
    )
