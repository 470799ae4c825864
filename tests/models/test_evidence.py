import math
from fractions import Fraction

import pytest

from bayesat import MarkovRandomField, QueryError
from bayesat.models.evidence import conjoin, describe, exact_likelihoods, likelihoods, resolve

MODEL = MarkovRandomField({"A": 2, "B": ["low", "mid", "high"]}, [])


@pytest.mark.parametrize(
    ("evidence", "weights"),
    [
        (None, [1, 1, 1, 1, 1]),
        ({"A": 1, "B": "low"}, [0, 1, 1, 0, 0]),
        ({"B": {"low", "high"}}, [1, 1, 1, 0, 1]),
        ({"B": ["mid"]}, [1, 1, 0, 1, 0]),
        ({"B": {"high": 3, "low": 0.1, "mid": 0}}, [1, 1, 0.1, 0, 3]),
        ({"A": [0.8, 0.3]}, [0.8, 0.3, 1, 1, 1]),
    ],
)
def test_evidence_weighs_each_state(evidence, weights):
    findings = resolve(MODEL, evidence)
    assert likelihoods(MODEL, findings).tolist() == weights
    assert exact_likelihoods(MODEL, findings).tolist() == [Fraction(str(w)) for w in weights]
    assert resolve(MODEL, describe(MODEL, findings)) == findings


@pytest.mark.parametrize(
    ("evidence", "message"),
    [
        (["A"], "map variables to states"),
        ({"A": 0, "a": 1}, "given twice"),
        ({"C": 0}, "no variable 'C'"),
        ({"A": [0, 1]}, "could be states or a likelihood"),
        ({"B": {"low": 1}}, "one number for each"),
        ({"A": [-0.5, 2]}, "not negative"),
        ({"A": [math.nan, 2]}, "finite"),
    ],
)
def test_unclear_evidence_is_refused(evidence, message):
    with pytest.raises(QueryError, match=message):
        resolve(MODEL, evidence)


def test_an_event_narrows_a_likelihood():
    both = conjoin(MODEL, resolve(MODEL, {"A": 1}), resolve(MODEL, {"A": [0.8, 0.3]}))
    assert both == {0: (0, 0.3)}
