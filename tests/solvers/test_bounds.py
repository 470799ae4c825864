import csv
import itertools
import math
from unittest.mock import Mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Factor, LimitExceeded, MarkovRandomField
from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.entries import log_of
from bayesat.models.evidence import likelihoods, resolve
from bayesat.solvers import bounds, enumerator
from bayesat.solvers.minibuckets import eliminate
from tests.strategies import evidence_for, models


def bounds_of(model, evidence, budget):
    weights = likelihoods(model, resolve(model, evidence))
    if simple := simplify(model.graph, weights > 0):
        return bounds.log_partition_bounds(simple.graph, weights[simple.cells], budget)
    return bounds.Bounds(-math.inf, -math.inf)


def truth_of(model, evidence=None):
    return log_of(enumerator.count(model, resolve(model, evidence), Budget())[0])


@st.composite
def cliques(draw):
    """Every pair shares a table, so small mini-buckets must split."""
    sizes = dict(enumerate(draw(st.lists(st.integers(2, 3), min_size=3, max_size=5))))
    palette = draw(st.sampled_from([[0, 1, 1], [0, 0.5, 2, 7], [0.1, 1, 3], [1e-300, 1, 1e300]]))
    random = np.random.default_rng(draw(st.integers(0, 999)))
    pairs = itertools.combinations(sizes, 2)
    factors = [Factor((a, b), random.choice(palette, (sizes[a], sizes[b]))) for a, b in pairs]
    return MarkovRandomField(sizes, factors)


@settings(max_examples=200)
@given(cliques() | models(extreme=True), st.sampled_from([1, 4, 9]), st.data())
def test_tiny_mini_buckets_enclose_the_truth(model, limit, data):
    evidence = data.draw(st.none() | evidence_for(model, extreme=True))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bounds, "_FIRST_LIMIT", limit)
        patch.setattr(bounds, "_MAX_LIMIT", limit)
        if data.draw(st.booleans()):
            patch.setattr(bounds, "find_order", Mock(side_effect=LimitExceeded("too wide")))
        lower, upper = bounds_of(model, evidence, Budget(time_limit=60))
    truth = truth_of(model, evidence)
    assert lower <= truth <= upper
    assert (lower == -math.inf) == (truth == -math.inf)


@given(cliques() | models(extreme=True))
def test_bounds_meet_given_time_and_hold_without(model):
    truth = truth_of(model)
    assert bounds_of(model, {}, Budget(time_limit=60)) == pytest.approx((truth, truth), abs=1e-7)
    for budget in Budget(time_limit=-1), Budget(memory_limit=1, time_limit=60):
        lower, upper = bounds_of(model, {}, budget)
        assert lower <= truth <= upper < math.inf


def test_matching_makes_a_split_of_opposed_tables_exact():
    factors = [Factor(["A", "B"], [[9, 9], [1, 1]]), Factor(["A", "C"], [[1, 1], [5, 5]])]
    model = MarkovRandomField(dict.fromkeys("ABC", 2), factors)
    found = eliminate(model.graph, np.arange(3), 4, Budget())
    assert not found.is_exact
    assert found.log_total == pytest.approx(math.log(4 * (9 + 5)))


def test_published_values_lie_within_the_bounds(data):
    folder = data / "uai" / "pr_mar"
    for row in csv.DictReader((folder / "reference.tsv").read_text().splitlines(), delimiter="\t"):
        model = bayesat.load(folder / row["instance"])
        evidence = bayesat.load_evidence(
            folder / f"{row['instance'].removesuffix('.gz')}.evid", model
        )
        lower, upper = bounds_of(model, evidence, Budget(memory_limit=1e9, time_limit=0.3))
        published = float(row["reference_log10"]) * math.log(10)
        digits = 1e-8 if row["status"] == "proven" else 2e-4
        assert lower - digits <= published <= upper + digits, row["instance"]
