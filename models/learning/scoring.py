"""Local scores from complete data, in natural logarithms.

Each score is a sum over the contingency table of the family, less a sum over that of the parents,
less a penalty. So each *set* of variables is counted once, whichever families it serves.

A child's parent sets are taken by size. Pruning closes a set, and with it all its supersets, once a
subset scores as much as any of them could. Under BIC and AIC none scores above minus its penalty.
Under BDeu and K2 none scores above -log(arity) for each occupied cell of the family's table, since
the first case in a cell is predicted with probability at most 1 / arity.
"""

import math
import numbers
from collections.abc import Callable
from concurrent.futures import Executor, ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Floats, Ints, starts
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.scoring_counts import group_rows, sum_cells
from bayesat.models.learning.set_trie import add_sets, empty_trie, slot_count

SCORES = ("bic", "aic", "bdeu", "k2", "loglik")
MAX_FAMILIES = 50_000_000

_TIE = 1e-9  # a gain over a subset that is this small is rounding
_BATCH = 2**16  # parent sets
_ROW_VISITS = 40_000_000  # in one call of the kernel: under 0.1 s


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
    _validate(dataset, score, ess)
    choices = _choices(arcs, check)
    size = _size(dataset, score, choices, threads, memory_limit)
    found: list[list[tuple[Ints, Floats]]] = [[] for _ in choices]
    # For each parent set of the last size: the best score of its subsets, or inf if it is closed.
    best = {child: np.empty(0) for child in range(len(choices))}
    subsets = _Subsets(np.empty((1, 0), np.int64), np.empty((1, 0), np.int64))
    with ThreadPoolExecutor(threads) as pool:
        scorer = _Scorer(dataset, score, ess, size, pool, threads, check)
        while best:
            level = subsets.members.shape[1]
            for child, previous in list(best.items()):
                required, optional, most = choices[child]
                best[child] = np.full(math.comb(len(optional), level), -np.inf)
                for start in range(0, len(best[child]), _BATCH):
                    check()
                    to_beat = best[child][start : start + _BATCH]
                    batch = slice(start, start + len(to_beat))
                    if prune:
                        for smaller in subsets.without[batch].T:
                            np.maximum(to_beat, previous[smaller], out=to_beat)
                    live = np.flatnonzero(to_beat < np.inf)
                    parents = _joined(optional[subsets.members[batch][live]], required)
                    scores, ceilings = scorer.score(child, parents, to_beat[live])
                    kept = scores > to_beat[live] + _TIE
                    found[child].append((parents[kept], scores[kept]))
                    reached = np.maximum(to_beat[live], scores)
                    to_beat[live] = np.where(reached < ceilings, reached, np.inf)
                if level == most or (prune and best[child].min() == np.inf):
                    del best[child]
            subsets = subsets.grown(max((len(choices[c].optional) for c in best), default=0))
    return _packed(dataset.names, found, check)


class _Size(NamedTuple):
    node_count: int
    """At most this many sets are counted, or are prefixes of those."""
    depth: int


class _Scorer:
    """Scores families, and remembers the sums of every set that it has counted."""

    def __init__(
        self,
        dataset: Dataset,
        score: str,
        ess: float,
        size: _Size,
        pool: Executor,
        threads: int,
        check: Callable[[], object],
    ) -> None:
        self.pool, self.threads, self.check, self.depth = pool, threads, check, size.depth
        self.rows = group_rows(dataset, check)
        self.arities = np.array([len(states) for states in dataset.states], float)
        self.cost = {"bic": math.log(max(dataset.case_count, 1)) / 2, "aic": 1.0}.get(score, 0.0)
        self.log_priors, self.log_shares = np.empty(0), np.zeros(len(self.arities))
        self.parent_column = np.zeros(len(self.arities), np.int64)
        if score == "bdeu":
            self.log_priors, self.log_shares = np.log([float(ess)]), np.log(self.arities)
        elif score == "k2":  # a cell of the family has prior 1, so one of the parents has the arity
            priors = np.union1d(self.arities, [1.0])
            self.log_priors = np.log(priors)
            self.parent_column = np.searchsorted(priors, self.arities)
        weights = self.rows.weights
        has_whole_cases = weights[weights > 0].min() * self.rows.unit >= 1
        self.cell_cost = np.log(self.arities) * (len(self.log_priors) > 0 and has_whole_cases)
        self.trie = empty_trie(size.node_count)
        self.sums = np.empty((len(self.trie), max(1, len(self.log_priors))))
        self.occupied = np.zeros(len(self.trie), np.int32)  # zero until the set is counted

    def score(self, child: int, parents: Ints, to_beat: Floats) -> tuple[Floats, Floats]:
        """The score of each family, and a bound on those of its supersets.

        Both are -inf, and nothing is counted, where the penalty alone is too great.
        """
        penalties = np.full(len(parents), self.cost * (self.arities[child] - 1))
        for column in parents.T:
            penalties *= self.arities[column]
        hopeful = to_beat < -penalties
        given = self._counted(parents[hopeful])
        joint = self._counted(_joined(parents[hopeful], np.array([child])))
        fits = self.sums[joint, 0] - self.sums[given, self.parent_column[child]]
        scores, ceilings = np.full((2, len(parents)), -np.inf)
        scores[hopeful] = fits - penalties[hopeful]
        ceilings[hopeful] = -self.cell_cost[child] * self.occupied[joint]
        return scores, ceilings

    def _counted(self, sets: Ints) -> Ints:
        nodes = add_sets(self.trie, np.arange(len(sets) + 1) * sets.shape[1], sets.ravel())
        is_new = self.occupied[nodes] == 0
        new = nodes[is_new][np.lexsort([nodes[is_new], *sets[is_new].T[::-1]])]
        step = max(1, _ROW_VISITS // (len(self.rows.weights) * self.depth * self.sums.shape[1]))
        for start in range(0, len(new), step * self.threads):
            self.check()
            batch = new[start : start + step * self.threads]
            if self.threads == 1 or len(batch) * 100 < step:
                self._count(batch)
            else:
                list(self.pool.map(self._count, np.array_split(batch, self.threads)))
        return nodes

    def _count(self, nodes: Ints) -> None:
        terms = self.log_priors, self.log_shares, self.sums, self.occupied
        sum_cells(self.rows, self.trie, nodes, self.depth, *terms)


def _joined(sets: Ints, extra: Ints) -> Ints:
    """Each set with some further members, ascending."""
    if len(extra) == 0:
        return sets
    return np.sort(np.hstack([sets, np.broadcast_to(extra, (len(sets), len(extra)))]), axis=1)


def _validate(dataset: Dataset, score: str, ess: float) -> None:
    if score not in SCORES:
        raise QueryError(f"there is no score {score!r}; the scores are {', '.join(SCORES)}")
    if not isinstance(ess, numbers.Real) or not 0 < ess < math.inf:
        raise QueryError(f"ess, the equivalent sample size, is a positive number, not {ess!r}")
    if not dataset.names or not dataset.case_count > 0:
        raise QueryError("there are no data to score")
    if dataset.codes.min() < 0:
        missing = dataset.missing_cells
        raise QueryError(f"local scores need complete data, but cells are missing ({missing:,})")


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
