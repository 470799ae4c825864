import numpy as np
import pytest

import bayesat

SIZES = {"a": 7, "b": 2, "c": 9, "d": 5, "e": 3}  # more joint states than one count takes


@pytest.mark.parametrize(("compiled", "exact"), [(False, False), (True, False), (False, True)])
def test_a_large_table_keeps_the_order_of_its_variables(compiled, exact):
    table = np.random.default_rng(0).integers(0, 9, tuple(SIZES.values()))
    engine = bayesat.Engine(bayesat.MarkovRandomField(SIZES, [bayesat.Factor(SIZES, table)]))
    if compiled:
        engine.compile()
    found = engine.joint(list("cadb"), {"e": 1}, exact=exact)
    expected = table[..., 1].transpose(2, 0, 3, 1).ravel()
    assert list(map(float, found.values())) == pytest.approx(expected / expected.sum())
