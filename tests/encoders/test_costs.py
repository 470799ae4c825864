import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded, cost_of
from bayesat.encoders.exact_costs import exact_costs
from bayesat.encoders.problem import TOLERANCE
from bayesat.models.entries import log_of
from bayesat.models.graph import FactorGraph
from bayesat.solvers.enumerator import weighted_assignments
from tests.solvers.test_maximisers import in_logs
from tests.strategies import models


@given(models(max_variables=4, extreme=True))
def test_rounded_costs_bound_log_weights_within_half_the_tolerance(model):
    graph = in_logs(model.graph)
    rounded = Rounded.of(graph)
    for states, weight in weighted_assignments(model, {}, Budget()):
        cost = cost_of(graph, rounded.costs, np.array(states))
        assert -1e-10 <= rounded.bound(cost) - log_of(weight) <= TOLERANCE / 2
        assert cost <= rounded.cutoff(log_of(weight))


@given(st.lists(st.integers(1, 10**20), min_size=2, max_size=100))
def test_exact_costs_keep_equal_products_equal(numbers):
    """Around a cycle, the products of neighbours multiply to the product of the squares."""
    rows = [(a * b, a * a) for a, b in zip(numbers, numbers[1:] + numbers[:1], strict=True)]
    graph = FactorGraph.pack([2], [[0]] * len(rows), [np.zeros(2)] * len(rows))
    costs = exact_costs(graph, [Fraction(n, 7) for row in rows for n in row], 80, Budget())
    assert costs[0::2].sum() == costs[1::2].sum()
    assert (costs[1] - costs[0]) / 2**80 == pytest.approx(math.log(numbers[1] / numbers[0]))
