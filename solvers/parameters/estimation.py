"""Tables by counting, and by expectation maximisation (Dempster, Laird and Rubin 1977).

No row is dropped. A family that a row observes whole is counted directly; EM is needed only for the
rows with gaps.
"""

import math
import sys
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Codes, Floats, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.learning.dataset import Dataset

_NEGLIGIBLE = 1e-30  # an entry that EM is driving to zero stops here, well inside a double's range


class Stopping(NamedTuple):
    """EM ends once an iteration adds no more than `tolerance` nats for each case."""

    iterations: int = sys.maxsize
    tolerance: float = 1e-7


class Estimate(NamedTuple):
    graph: FactorGraph
    """Factor `v` is the table of variable `v`."""
    log_likelihood: float
    converged: bool


def structure_of(data: Dataset, parents: Sequence[Sequence[int]], budget: Budget) -> FactorGraph:
    """The network's graph with tables of ones."""
    cardinality = [len(states) for states in data.states]
    scopes = [[*own, child] for child, own in enumerate(parents)]
    sizes = [math.prod(cardinality[variable] for variable in scope) for scope in scopes]
    budget.check_memory(48 * float(sum(sizes)), "fitting tables this large")
    return FactorGraph.pack(cardinality, scopes, [np.ones(size) for size in sizes])


def bdeu_prior(structure: FactorGraph, ess: float) -> Floats:
    """Each table's entries share the equivalent sample size."""
    sizes = structure.table_sizes
    return np.repeat(ess / sizes, sizes)


def estimate(
    structure: FactorGraph,
    data: Dataset,
    prior: Floats,
    budget: Budget,
    stopping: Stopping = Stopping(),  # noqa: B008
    start: Floats | None = None,
) -> Estimate:
    """The tables that maximise the likelihood, after `prior` is added to the count of each entry.

    With gaps that is a local maximum, climbed to from `start` or else from the observed families.
    """
    cases = np.ones(data.codes.shape[1]) if data.weights is None else data.weights
    has_gap = data.codes.min(axis=0, initial=0) < 0
    if not has_gap.any():
        counts = _observed_counts(structure, data.codes, cases)
        weights = _normalised(structure, counts + prior)
        return Estimate(structure._replace(weights=weights), _log_weight(counts, weights), True)

    from bayesat.solvers.parameters.expectation import Expectations

    known = _observed_counts(structure, data.codes.compress(~has_gap, axis=1), cases[~has_gap])
    codes, cases = _distinct(data.codes.compress(has_gap, axis=1), cases[has_gap])
    weights = _first_guess(structure, known + _observed_counts(structure, codes, cases), start)
    expectations, objective = Expectations(structure, 10 * len(cases), budget), -math.inf
    with Progress("EM", stopping.iterations) as progress:
        for iteration in range(stopping.iterations + 1):
            counts, by_row = expectations.counts(weights, codes, cases)
            log_likelihood = _log_weight(known, weights) + float(by_row @ cases)
            previous, objective = objective, log_likelihood + _log_weight(prior, weights)
            converged = objective - previous <= stopping.tolerance * data.case_count
            if converged or iteration == stopping.iterations:
                break
            weights = _normalised(structure, counts + known + prior)
            weights[(weights > 0) & (weights < _NEGLIGIBLE)] = _NEGLIGIBLE
            progress.say(f"iteration {iteration + 1}, log-likelihood {log_likelihood:.6g}")
    return Estimate(structure._replace(weights=weights), log_likelihood, converged)


def _observed_counts(structure: FactorGraph, codes: Codes, cases: Floats) -> Floats:
    counts, has_gaps = np.empty(len(structure.weights)), codes.min(axis=1, initial=0) < 0
    for factor, (first, end) in enumerate(pairwise(structure.table_start.tolist())):
        scope, entries = structure.scope(factor), np.zeros(len(cases), np.int64)
        for variable in scope.tolist():
            entries *= structure.cardinality[variable]
            entries += codes[variable]
        if has_gaps[scope].any():
            entries[codes[scope].min(axis=0) < 0] = end - first  # past the table
        counts[first:end] = np.bincount(entries, cases, end - first + 1)[:-1]
    return counts


def _normalised(structure: FactorGraph, counts: Floats) -> Floats:
    """A row that nothing counts for is uniform."""
    rows = structure.table_sizes // structure.cardinality
    lengths = np.repeat(structure.cardinality, rows)
    totals = np.repeat(np.add.reduceat(counts, starts(lengths)[:-1]), lengths)
    weights: Floats = np.divide(
        counts, totals, out=1 / np.repeat(lengths, lengths), where=totals > 0
    )
    return weights


def _first_guess(structure: FactorGraph, counts: Floats, start: Floats | None) -> Floats:
    """Positive, since EM never leaves a zero; and uneven in tables that no row observes whole.

    Such a table, if uniform, would be a saddle point that a hidden variable never leaves.
    """
    if start is not None:
        return _normalised(structure, np.maximum(start, 1e-9))
    unseen = np.add.reduceat(counts, structure.table_start[:-1]) == 0
    noise = np.random.default_rng(0).random(len(counts))
    return _normalised(structure, counts + 0.5 + noise * np.repeat(unseen, structure.table_sizes))


def _distinct(codes: Codes, cases: Floats) -> tuple[Codes, Floats]:
    """Equal rows as one, with their cases added up. Hashing keeps this linear."""
    import pandas as pd

    group = np.zeros(len(cases), np.int64)
    for column in codes:
        if group.max() >= 2**62 // (int(column.max()) + 2):
            group = pd.factorize(group)[0]
        group = group * (int(column.max()) + 2) + column + 1
    group, kinds = pd.factorize(group)
    example = np.empty(len(kinds), np.int64)
    example[group] = np.arange(len(group))
    return codes.take(example, axis=1), np.bincount(group, cases).astype(float)


def _log_weight(counts: Floats, weights: Floats) -> float:
    used = counts > 0
    return float(counts[used] @ np.log(weights[used]))
