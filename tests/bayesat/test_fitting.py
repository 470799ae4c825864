import itertools
import math
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine
from bayesat.encoders.budget import Budget
from bayesat.solvers.enumerator import weighted_assignments
from bayesat.solvers.parameters.expectation import Expectations
from tests.strategies import networks


def frame_of(rows, columns="AB"):
    return pd.DataFrame([list(row) for row in rows.split()], columns=list(columns))


def test_a_declared_state_that_the_data_lacks_gets_its_prior():
    frame = frame_of("nn ny ny ny").astype({"A": pd.CategoricalDtype(["n", "y"])})
    net = bayesat.fit({"B": ["A"]}, frame, prior=1)
    assert net.table("A")[1] == pytest.approx(1 / 6)
    assert net.table("B")[1, 1] == pytest.approx(1 / 2)
    assert Engine(net).probability({"B": "y"}) == pytest.approx(23 / 36)
    with pytest.raises(bayesat.UnknownName, match=r"row 2, column 'A'"):
        bayesat.fit(net, frame_of("nn xy"))


def test_em_uses_incomplete_rows():
    frame = frame_of("nn ny yn yy y? y? y? y?")
    net = bayesat.fit({"B": "A"}, frame)
    assert net.table("A")[1] == pytest.approx(3 / 4)
    assert net.table("B")[:, 1] == pytest.approx([1 / 2, 1 / 2])
    assert math.exp(Engine(net).log_likelihood(frame).sum()) == pytest.approx(729 / 1048576)


def test_em_reaches_the_closed_form_when_only_a_parent_is_missing():
    net = bayesat.fit({"B": "A"}, frame_of("nn nn ny yn yy yy ?y ?y ?y"), tolerance=1e-14)
    # Pr(B=y) = 6/9 from all rows, and Pr(A=y | B) = 1/3, 2/3 from the complete ones.
    assert net.table("A")[1] == pytest.approx(5 / 9, abs=1e-6)


def test_a_hidden_cause_explains_columns_that_always_agree():
    frame = frame_of("nnn " * 30 + "yyy " * 10, "ABC")
    net = bayesat.fit(dict.fromkeys("ABC", "H"), frame, hidden={"H": 2})
    assert sorted(net.table("H")) == pytest.approx([0.25, 0.75], abs=1e-4)


def test_em_that_is_cut_short_says_so():
    with pytest.warns(UserWarning, match="still improving"):
        bayesat.fit({"B": "A"}, frame_of("nn yy ?y ?y ?n n?"), iterations=1, tolerance=0)


@settings(max_examples=30)
@given(networks(), st.randoms(use_true_random=True))
def test_expected_counts_are_the_enumerators(net, random):
    graph, weighted = net.graph, list(weighted_assignments(net, {}, Budget()))
    rows = [[random.choice([-1, s]) for s in random.choice(weighted)[0]] for _ in range(5)]
    expected = np.zeros(len(graph.weights))
    for cases, row in enumerate(rows, 1):
        agreeing = [
            (s, w) for s, w in weighted if all(a in (-1, b) for a, b in zip(row, s, strict=True))
        ]
        total = sum((weight for _, weight in agreeing), Fraction())
        for states, weight in agreeing:
            expected[graph.entries_at(np.array(states))] += float(cases * weight / total)
    codes = np.array(rows, np.int32).T
    counts, _ = Expectations(graph, 1, Budget()).counts(graph.weights, codes, np.arange(1.0, 6))
    assert counts == pytest.approx(expected, abs=1e-9)


def test_gaps_are_filled_from_the_joint_posterior():
    graph = bayesat.example("sprinkler").graph
    wet = np.tile(np.array([[-1], [-1], [1]], np.int32), 20_000)
    filled = Expectations(graph, 1, Budget()).completed(
        graph.weights, wet, np.random.default_rng(0)
    )
    shares = [
        ((filled[0] == r) & (filled[1] == s)).mean() for r, s in itertools.product([0, 1], repeat=2)
    ]
    assert shares == pytest.approx(np.array([400, 300, 33, 33]) / 766, abs=0.015)


def test_a_network_declares_that_many_numbers_are_states():
    net = bayesat.BayesianNetwork([bayesat.Node("age", 40, [1 / 40] * 40)])
    fitted = bayesat.fit(net, pd.DataFrame({"age": range(30)}))
    assert fitted.table("age").tolist() == pytest.approx([1 / 30] * 30 + [0] * 10)


def test_a_noisy_network_is_not_fitted_but_is_transformed():
    causes = [bayesat.Node(f"C{i}", 2, [0.5, 0.5]) for i in range(8)]
    effect = bayesat.NoisyOr("E", 2, {cause.name: 0.5 for cause in causes})
    net = bayesat.BayesianNetwork([*causes, effect])
    with pytest.raises(bayesat.QueryError, match="cannot be fitted"):
        bayesat.fit(net, pd.DataFrame({"E": [0, 1]}))
    field = bayesat.reductions.to_field(net).query.model
    assert Engine(field).partition({"E": 0}, exact=True) == Fraction(3, 4) ** 8


def test_em_runs_until_it_has_converged():
    """Each step goes a thousandth of the way to the maximum, the share among the seen."""
    start = bayesat.BayesianNetwork([bayesat.Node("A", ["n", "y"], [0.99, 0.01])])
    frame = pd.DataFrame({"id": range(2000), "A": ["n", "y", *[None] * 1998]})
    assert bayesat.fit(start, frame).table("A")[1] > 0.3  # 500 steps reach 0.2
    assert bayesat.fit(start, frame, tolerance=0).table("A")[1] == pytest.approx(0.5, abs=1e-4)


def test_a_declared_question_mark_is_a_state():
    nodes = [bayesat.Node("Q", ["?", "a"], [0.5, 0.5]), bayesat.Node("R", 2, [0.5, 0.5])]
    frame = pd.DataFrame({"Q": [*"???a"], "R": [*"?011"]})
    fitted = bayesat.fit(bayesat.BayesianNetwork(nodes), frame)
    assert fitted.table("Q") == pytest.approx([3 / 4, 1 / 4])
    assert fitted.table("R") == pytest.approx([1 / 3, 2 / 3], abs=1e-3)
