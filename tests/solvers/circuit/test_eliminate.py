import numpy as np
import pytest

from bayesat import Factor, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.solvers.circuit import eliminate as module
from bayesat.solvers.circuit import storage
from bayesat.solvers.circuit.eliminate import Maxima, sum_variables
from bayesat.solvers.circuit.storage import plan_storage
from tests.medium import joint_weights, random_field


@pytest.mark.parametrize("recomputed", [False, True])
@pytest.mark.parametrize("left", [0, 3, 12])
@pytest.mark.parametrize("seed", range(3))
def test_what_is_left_weighs_the_sum_or_max_of_its_extensions(seed, left, recomputed, monkeypatch):
    if recomputed:
        monkeypatch.setattr(module, "plan_storage", lambda *given: plan_storage(*given[:2], 0))
        monkeypatch.setattr(storage, "FEW_CELLS", 0)
    field = random_field(seed, 12, 30, zeros=0.03 * seed)
    random, graph, joint = np.random.default_rng(seed), field.graph.in_logs(), joint_weights(field)
    order = random.permutation(12)[left:]
    summed, maximised = sum_variables(graph, order, Budget()), Maxima(graph, order, Budget())
    sums, maxima = (reduce(tuple(order), keepdims=True) for reduce in (joint.sum, joint.max))
    for _ in range(10):
        states = random.integers(0, summed.cardinality)
        assert np.exp(summed.log_weight(states)) == pytest.approx(sums[tuple(states)])
        assert np.exp(maximised.rest().log_weight(states)) == pytest.approx(maxima[tuple(states)])
        assert joint[tuple(maximised.restore(states))] == pytest.approx(maxima[tuple(states)])


def test_a_sum_may_span_more_than_a_double():
    field = MarkovRandomField({0: 2, 1: 2}, [Factor([0, 1], [1e-300, 1e-300, 1e300, 1e300])] * 3)
    rest = sum_variables(field.graph.in_logs(), np.array([1]), Budget())
    found = [rest.log_weight(np.array([state, 0])) for state in (0, 1)]
    assert found == pytest.approx(np.log(2) + np.log(10) * np.array([-900, 900]))
