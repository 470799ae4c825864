import math
from fractions import Fraction as F

import numpy as np
import pytest

import bayesat
from bayesat import Engine, Factor, Is
from bayesat import reductions as r

SPRINKLER = bayesat.example("sprinkler")
RAIN, WET = {"Rain": "yes"}, {"GrassWet": "yes"}


def test_worked_field():
    table = 1 + np.indices((2, 2, 2)).sum(axis=0)
    factors = [Factor(list(scope), table) for scope in ("124", "235", "467", "578")]
    field = bayesat.MarkovRandomField(dict.fromkeys("12345678", 2), factors)
    assert r.solve(r.to_network(field)) == 11632
    assert r.solve(r.to_network(field, {"1": 1})) == 11632 * F(431, 727)


def test_worked_sprinkler():
    assert r.solve(r.to_field(SPRINKLER)) == 1
    assert r.solve(r.to_field(SPRINKLER, WET)) == F(1149, 6250)
    assert r.answer(r.remove_condition(SPRINKLER, RAIN, "1/20", WET).query) == F(7081, 125000)
    test = r.majority_test(SPRINKLER, WET, 0.1, bias="1/3")
    assert r.answer(test.query) == F(1, 2) + (F(1149, 6250) - F(1, 10)) / 3


def test_impossible_evidence_gives_the_threshold():
    never = Is("Rain", "yes") & Is("Rain", "no")
    assert r.answer(r.remove_condition(SPRINKLER, WET, "1/3", never).query) == F(1, 3)


def test_hidden_variables_and_zero_tables():
    field = bayesat.MarkovRandomField(
        {"z1": 2}, [Factor(["z1", "h"], [0, 3, 2, 0])], hidden={"h": 2}
    )
    assert r.solve(r.to_network(field)) == 5
    assert r.solve(r.to_network(bayesat.MarkovRandomField({"a": 2}, [Factor("a", [0, 0])]))) == 0


@pytest.mark.parametrize("seed", range(4))
def test_random_fields(seed, tmp_path):
    field = r.grid(2, 2, states=3, seed=seed)
    reduction, oracle = r.to_network(field, {"x0_0": 1}), Engine(field, solver="enumerate")
    assert r.solve(reduction) == oracle.partition({"x0_0": 1}, exact=True)
    bayesat.save(reduction.query.model, tmp_path / "network.uai")
    best = Engine(bayesat.load(tmp_path / "network.uai")).mpe(reduction.query.evidence, exact=True)
    expected = oracle.mpe({"x0_0": 1}, exact=True)
    assert (best.assignment, reduction.back(best.weight)) == (expected.assignment, expected.weight)


@pytest.mark.parametrize("seed", range(4))
def test_random_thresholds_are_strict(seed):
    network = r.random_network(5, states=3, seed=seed)
    event, evidence = {"x0": {0, 2}, "x3": 1}, {"x1": 0, "x2": 2, "x3": {0, 1}, "x4": 1}
    oracle, tiny = Engine(network, solver="enumerate"), F(1, 10**40)
    assert r.solve(r.to_field(network, evidence)) == oracle.partition(evidence, exact=True)
    p = oracle.probability(event, evidence, exact=True)
    verdicts = [r.solve(r.remove_condition(network, event, q, evidence)) for q in (p - tiny, p)]
    p = oracle.probability(event, exact=True)
    verdicts += [r.solve(r.majority_test(network, event, q)) for q in (p - tiny, p)]
    assert verdicts == [True, False, True, False]


@pytest.mark.parametrize("threshold", [1, -0.1, "half", math.nan, math.inf])
def test_bad_thresholds(threshold):
    with pytest.raises(bayesat.QueryError, match="threshold"):
        r.majority_test(SPRINKLER, RAIN, threshold)
