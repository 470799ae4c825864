"""The search for an elimination order, which goes on for as long as it pays.

Candidates are scored by the entries of their buckets. The search is seeded and budgeted by work,
not by time, so the same graph always gets the same order.
"""

import itertools

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.min_fill import adjacency, min_fill
from bayesat.models.arrays import Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph

MAX_ENTRIES = 2.0**256
_WORK_PER_ENTRY = 0.25  # the search may cost a fraction of the count that it is shortening
_WORK_PER_RUN = 20_000  # the price of the call itself
_MAX_WORK = 1e9


def find_order(graph: FactorGraph, budget: Budget, passes: float = 1) -> Ints:
    """An order for a circuit that will be evaluated about `passes` times."""
    primal, cardinality = adjacency(graph), graph.cardinality
    best = min_fill(primal, cardinality, cardinality, np.ones(len(cardinality)), MAX_ENTRIES)
    if best.entries > MAX_ENTRIES:
        raise LimitExceeded(
            f"the model is too wide: its tables would need over {MAX_ENTRIES:.0e} entries",
            8 * MAX_ENTRIES,
        )

    def pays(work: float) -> bool:
        return work < min(_WORK_PER_ENTRY * passes * best.entries, _MAX_WORK)

    work = 2 * (best.work + _WORK_PER_RUN)
    if pays(work):
        random = np.random.default_rng(0)
        weights = [np.ones_like(cardinality), np.log2(2 * cardinality**2).astype(int), cardinality]
        for weight, noise in itertools.cycle(itertools.product(weights, [0.01, 0.3, 1.0])):
            budget.check_time()
            bias = 1 + noise * random.random(len(cardinality))
            found = min_fill(primal, cardinality, weight, bias, best.entries)
            best = min(best, found, key=lambda ordering: ordering.entries)
            work += found.work + _WORK_PER_RUN
            if not pays(work):
                break
    return best.order
