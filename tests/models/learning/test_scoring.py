import csv
import math
from collections import Counter
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.learning import criterion, scoring
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.criterion import SCORES
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.jkl import read_jkl
from bayesat.models.learning.reading import read_data
from bayesat.models.learning.scoring import score_data


def dataset(rows, arities, weights=None):
    return Dataset(
        tuple(f"v{i}" for i in range(len(arities))),
        tuple(tuple(map(str, range(arity))) for arity in arities),
        np.array(rows, np.int32).reshape(-1, len(arities)).T.copy(),
        None if weights is None else np.array(weights, float),
    )


def listed(scores):
    return {
        (child, tuple(scores.parents(family).tolist())): scores.scores[family]
        for child in range(len(scores.names))
        for family in scores.families(child)
    }


def textbook(data, score, child, parents, ess=1.0):
    joint, margin = Counter(), Counter()
    for i, row in enumerate(data.codes.T.tolist()):
        if weight := (1 if data.weights is None else data.weights[i]):
            configuration = tuple(row[parent] for parent in parents)
            joint[configuration, row[child]] += weight
            margin[configuration] += weight
    r, q = len(data.states[child]), math.prod(len(data.states[parent]) for parent in parents)
    if score in ("bdeu", "k2"):
        a = ess / (q * r) if score == "bdeu" else 1
        return sum(math.lgamma(n + a) - math.lgamma(a) for n in joint.values()) + sum(
            math.lgamma(r * a) - math.lgamma(n + r * a) for n in margin.values()
        )
    cost = {"bic": math.log(sum(margin.values())) / 2, "aic": 1, "loglik": 0}[score]
    return sum(n * math.log(n / margin[j]) for (j, _), n in joint.items()) - cost * q * (r - 1)


@st.composite
def problems(draw):
    arities = draw(st.lists(st.sampled_from([1, 2, 2, 3, 9]), min_size=1, max_size=5))
    row = st.tuples(*(st.integers(0, arity - 1) for arity in arities))
    rows = draw(st.lists(row, min_size=1, max_size=25))
    weight = st.sampled_from(draw(st.sampled_from([[0, 0.01, 0.3, 1.7], [1, 2.5, 40]])))
    more = st.lists(weight, min_size=len(rows) - 1, max_size=len(rows) - 1)
    data = dataset(rows, arities, draw(st.none() | more.map(lambda weights: [1, *weights])))
    order = draw(st.permutations(range(len(arities))))
    required = {arc for arc in combinations(order, 2) if draw(st.integers(0, 5)) == 5}
    forbidden = {(a, b) for a in order for b in order if draw(st.integers(0, 7)) == 7} - required
    least = max(Counter(child for _, child in required).values(), default=0)
    return data, draw(st.sampled_from([4, least + 1, least])), required, forbidden


@settings(max_examples=400)
@given(problems(), st.sampled_from(SCORES), st.sampled_from([1, 0.1, 20]), st.booleans())
def test_families_and_scores_are_those_of_the_definitions(problem, score, ess, prune):
    data, limit, required, forbidden = problem
    variables = range(len(data.names))
    expected = {
        (child, parents): textbook(data, score, child, parents, ess)
        for child in variables
        for size in range(limit + 1)
        for parents in combinations([v for v in variables if v != child], size)
        if all(p in parents for p, c in required if c == child)
        and not any((p, child) in forbidden for p in parents)
    }
    if prune:
        expected = {
            (child, parents): value
            for (child, parents), value in expected.items()
            if all(
                value > other + 1e-9
                for (c, subset), other in expected.items()
                if c == child and set(subset) < set(parents)
            )
        }
    named = ([(f"v{a}", f"v{b}") for a, b in arcs] for arcs in (required, forbidden))
    scores = score_data(data, score, ArcRules.of(data.names, limit, *named), ess=ess, prune=prune)
    assert listed(scores) == pytest.approx(expected, abs=1e-9)
    assert all((np.diff(scores.scores[scores.families(v)]) <= 0).all() for v in variables)


def test_bic_is_in_nats():
    data = dataset([0, 0, 1, 1], [2])
    scores = score_data(data, "bic", ArcRules.of(data.names))
    assert scores.scores.tolist() == pytest.approx([math.log(1 / 32)])


def test_many_variables_with_many_states():
    rows = np.random.default_rng(0).integers(0, 3000, (40, 70))
    rows[20:, 1:] = rows[:20, 1:]  # only the first column tells these apart
    data = dataset(rows, [4096] * 70)
    edges = [("v69", f"v{i}") for i in (0, 1, 63, 64, 65, 66)]
    rules = ArcRules.of(data.names, super_structure=edges)
    found = listed(score_data(data, "bdeu", rules, prune=False))
    assert len(found) == 2**6 + 6 * 2 + 63
    assert found == pytest.approx({key: textbook(data, "bdeu", *key) for key in found})


@pytest.mark.parametrize("prune", [False, True])
def test_threads_and_batches_change_nothing(monkeypatch, prune):
    data = dataset(np.random.default_rng(0).integers(0, 3, (300, 9)), [3] * 9)
    rules = ArcRules.of(data.names, 3)
    alone = listed(score_data(data, "k2", rules, prune=prune))
    monkeypatch.setattr(scoring, "_BATCH", 17)
    monkeypatch.setattr(criterion, "_ROW_VISITS", 10_000)
    assert listed(score_data(data, "k2", rules, prune=prune, threads=3)) == alone


def test_limits():
    data = dataset([[0] * 60, [1] * 60], [2] * 60)
    with pytest.raises(LimitExceeded, match="lower max_parents"):
        score_data(data, "bic", ArcRules.of(data.names))
    with pytest.raises(LimitExceeded, match="memory limit; lower max_parents"):
        score_data(data, "bic", ArcRules.of(data.names, 3), memory_limit=2**20)
    calls = list(range(200))  # 180 pass before the first family is scored
    with pytest.raises(IndexError):
        score_data(data, "bdeu", ArcRules.of(data.names, 3), check=calls.pop)


@pytest.mark.parametrize(
    ("rows", "score", "ess", "cause"),
    [
        ([0, -1], "bic", 1, "complete data"),
        ([], "bic", 1, "no data"),
        ([0], "mdl", 1, "no score 'mdl'"),
        ([0], "bdeu", 0, "positive"),
        ([0], "bdeu", math.nan, "positive"),
    ],
)
def test_refusals(rows, score, ess, cause):
    with pytest.raises(QueryError, match=cause):
        score_data(dataset(rows, [2]), score, ArcRules.of(["v0"]), ess=ess)


def test_reference_numbers_of_parent_sets(data):
    lines = (data / "learning/reference.tsv").read_text().splitlines()
    cases = [case for case in csv.DictReader(lines, delimiter="\t") if case["rows"]]
    assert cases
    for case in cases:
        table = read_data(data / "learning" / case["file"], header=".csv" not in case["file"])
        rules = ArcRules.of(table.names, int(case["max_parents"]))
        scores = score_data(table, case["score"].lower(), rules)
        assert len(scores.scores) == int(case["parent_sets"]), case


def test_published_alarm_scores(data):
    table = read_data(data / "learning/alarm_10000.dat.gz")
    published = read_jkl(data / "learning/alarm_10000.BDeu.3.jkl")
    found = score_data(table, "bdeu", ArcRules.of(table.names, 3))
    assert listed(found) == pytest.approx(listed(published), abs=1e-6)
