import math

import numpy as np
import pytest

import bayesat
from bayesat.routes import joint
from tests.medium import complete_field, joint_weights

SIZES = {"a": 7, "b": 2, "c": 9, "d": 5, "e": 3}  # more joint states than one count takes


@pytest.mark.parametrize(("solver", "exact"), [("auto", False), ("search", False), ("auto", True)])
def test_a_large_table_keeps_the_order_of_its_variables(solver, exact):
    table = np.random.default_rng(0).integers(0, 9, tuple(SIZES.values()))
    field = bayesat.MarkovRandomField(SIZES, [bayesat.Factor(SIZES, table)])
    engine = bayesat.Engine(field, solver=solver)
    found = engine.joint(list("cadb"), {"e": 1}, exact=exact)
    expected = table[..., 1].transpose(2, 0, 3, 1).ravel()
    assert list(map(float, found.values())) == pytest.approx(expected / expected.sum())


@pytest.mark.parametrize("cause", ["time", "memory"])
def test_sums_that_are_too_large_give_way_to_rows(cause, monkeypatch):
    field = complete_field(0, 18)
    monkeypatch.setattr(joint, "_SHORT_SUMS", 0 if cause == "time" else math.inf)
    found = bayesat.Engine(field, memory_limit=1e6 if cause == "memory" else None).joint([3, 0])
    expected = joint_weights(field).sum(axis=(1, 2, *range(4, 18))).T.ravel()
    assert list(found.values()) == pytest.approx(expected / expected.sum())
