import math
from itertools import combinations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.models.errors import QueryError
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.given_scores import from_mapping, with_unlisted


def or_zero(mapping):
    scores = from_mapping(mapping)
    return with_unlisted(scores, ArcRules.of(scores.names))


def table(scores, child):
    return {
        frozenset(scores.names[p] for p in scores.parents(family)): scores.scores[family]
        for family in scores.families(scores.names.index(child))
    }


def test_ways_to_write_parents():
    scores = from_mapping({"x": {"rain": 1, ("z", "rain"): 2, frozenset(): -1, 7: 3}})
    assert scores.names == ("x", "rain", "z", "7")
    expected = {("rain",): 1, ("rain", "z"): 2, (): -1, ("7",): 3}
    assert table(scores, "x") == {frozenset(key): score for key, score in expected.items()}
    assert table(scores, "rain") == {frozenset(): 0}


@given(st.dictionaries(st.frozensets(st.sampled_from("bcd")), st.integers(-3, 1)), st.booleans())
def test_unlisted_sets_score_zero(listed, is_required):
    mapping = {"a": listed, "b": {}, "c": {}, "d": {}}
    if is_required:
        scores = with_unlisted(from_mapping(mapping), ArcRules.of("abcd", required=[("b", "a")]))
    else:
        scores = or_zero(mapping)
    sets = [frozenset(s) for size in range(4) for s in combinations("bcd", size)]
    full = {s: listed.get(s, 0) for s in sets if "b" in s or not is_required}
    found = table(scores, "a")
    assert found.items() <= full.items()
    for parents, score in full.items():
        assert any(subset <= parents and other >= score for subset, other in found.items())


@pytest.mark.parametrize(
    ("given_table", "cause"),
    [
        ({(): math.nan}, "not a finite number"),
        ({(): "1"}, "not a finite number"),
        ({"a": 1}, "its own parent"),
        ({("b", "b"): 1}, "repeats a name"),
        ({("b", "c"): 1, ("c", "b"): 2}, "listed twice"),
        ([1], "should map"),
    ],
)
def test_refusals(given_table, cause):
    with pytest.raises(QueryError, match=cause):
        from_mapping({"a": given_table})
