"""A graph from data with gaps (Friedman 1997), with the expectation taken by seeded sampling.

Each round fills the gaps from the current network's posterior, several times over, and finds the
best graph for the filled data. Rounds go on while the BIC of the data as observed improves. So the
search within a round is exact, and the whole is a local search.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import TypeVar

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.learning.dataset import Dataset
from bayesat.solvers.parameters.estimation import (
    Estimate,
    Stopping,
    bdeu_prior,
    estimate,
    structure_of,
)
from bayesat.solvers.parameters.expectation import Expectations

Found = TypeVar("Found")
Parents = Sequence[Sequence[int]]

_MOST_ROUNDS = 20
_FILLED_ROWS = 50_000  # in all; small data gets more copies, since its noise matters more
_MOST_COPIES = 20
_ROUGHLY = Stopping(iterations=30, tolerance=1e-4)


def improving_graphs(
    data: Dataset, best_for: Callable[[Dataset], tuple[Parents, Found]], budget: Budget
) -> Iterator[Found]:
    """What `best_for` finds in each round that beats the ones before."""
    random, best = np.random.default_rng(0), -math.inf
    network = _fitted(data, [()] * len(data.names), budget)
    for _ in range(_MOST_ROUNDS):
        parents, found = best_for(_filled(data, network, random, budget))
        if best == -math.inf:
            yield found  # before fitting, which a limit may cut short
        network = _fitted(data, parents, budget)
        sizes, states = network.graph.table_sizes, network.graph.cardinality
        bic = (
            network.log_likelihood - math.log(data.case_count) / 2 * (sizes - sizes // states).sum()
        )
        if bic <= best + 1e-6:
            return
        if best > -math.inf:
            yield found
        best = bic


def _fitted(data: Dataset, parents: Parents, budget: Budget) -> Estimate:
    structure = structure_of(data, parents, budget)
    return estimate(structure, data, bdeu_prior(structure, 1), budget, _ROUGHLY)


def _filled(
    data: Dataset, network: Estimate, random: np.random.Generator, budget: Budget
) -> Dataset:
    has_gap = data.codes.min(axis=0) < 0
    cases = np.ones(len(has_gap)) if data.weights is None else data.weights
    copies = min(_MOST_COPIES, math.ceil(_FILLED_ROWS / has_gap.sum()))
    gapped = np.tile(data.codes[:, has_gap], copies)
    filled = Expectations(network.graph, gapped.size, budget).completed(
        network.graph.weights, gapped, random
    )
    codes = np.ascontiguousarray(np.hstack([data.codes[:, ~has_gap], filled]))
    weights = np.concatenate([cases[~has_gap], np.tile(cases[has_gap] / copies, copies)])
    return data._replace(codes=codes, weights=weights)
