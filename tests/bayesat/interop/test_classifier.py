import datetime
import pickle

import numpy as np
import pandas as pd
import pytest

import bayesat

pytest.importorskip("sklearn")

from sklearn.base import clone
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def test_iris_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), bayesat.BayesianNetworkClassifier(bins=3))
    assert cross_val_score(clone(pipeline), *load_iris(return_X_y=True), cv=3).mean() > 0.9


@pytest.mark.parametrize("labels", [(2, 10), (False, True), ("", "b")])
def test_smoothed_counts_gaps_and_labels(labels):
    frame = pd.DataFrame({"class": ["u"] * 30 + ["v"] * 10, "same": 1, "empty": None})
    y = np.repeat(labels, [30, 10])
    fitted = pickle.loads(pickle.dumps(bayesat.BayesianNetworkClassifier().fit(frame, y)))
    cases = pd.DataFrame({"class": ["v", "new", None], "same": 2, "empty": "x"})
    assert fitted.predict_proba(cases)[:, 1] == pytest.approx([10.25 / 10.5, 10.5 / 41, 10.5 / 41])
    assert fitted.predict(cases).tolist() == [labels[1], labels[0], labels[0]]
    assert fitted.predict(cases).dtype == y.dtype


def test_gaps_in_training_turn_whole_numbers_into_floats():
    cells = np.array([[0], [1]] * 20 + [[np.nan]])
    fitted = bayesat.BayesianNetworkClassifier().fit(cells, ["a", "b"] * 20 + ["a"])
    assert fitted.predict([[1], [0]]).tolist() == ["b", "a"]


def test_rows_with_and_without_gaps_get_the_enumerated_posterior():
    frame = bayesat.Engine(bayesat.example("asia")).sample(5000, seed=0)
    features = frame.drop(columns="either")
    fitted = bayesat.BayesianNetworkClassifier().fit(features, frame["either"])
    rows = features.drop_duplicates()
    rows = rows.mask(np.random.default_rng(0).random(rows.shape) < 0.15)
    expected = bayesat.Engine(fitted.network_, solver="enumerate").predict_proba(rows, "class")
    assert fitted.predict_proba(rows) == pytest.approx(expected.to_numpy())


@pytest.mark.parametrize(
    ("seen", "asked"),
    [
        (["no", "yes"], ["No", " YES"]),
        ([1, 2], ["1", "2.0"]),
        ([0.1, 0.2], np.array([0.1, 0.2], np.float32)),
        (pd.date_range("2020", periods=40), pd.to_datetime(["2019", "2021"]).as_unit("s")),
    ],
)
def test_features_are_matched_as_evidence_is(seen, asked):
    features = pd.DataFrame({"x": pd.Series(seen).repeat(20)})
    classes = np.arange(len(features)) >= len(features) / 2
    fitted = bayesat.BayesianNetworkClassifier().fit(features, classes)
    assert fitted.predict(pd.DataFrame({"x": asked})).tolist() == [False, True]


def test_text_among_measurements_is_refused():
    features = pd.DataFrame({"x": [*np.linspace(0, 1, 29), "n/a"]})
    with pytest.raises(bayesat.QueryError, match="'x': 'n/a' is not a number"):
        bayesat.BayesianNetworkClassifier().fit(features, [0, 1] * 15)


def test_dates_beside_a_gap_and_far_away():
    days = [datetime.date(2020, 1, 1) + datetime.timedelta(n) for n in range(80)]
    fitted = bayesat.BayesianNetworkClassifier().fit(
        pd.DataFrame({"x": ["?", *days[1:]]}), np.arange(80) >= 40
    )
    asked = [datetime.date(1543, 1, 1), datetime.date(9999, 12, 31), pd.Timestamp("2021"), ""]
    assert fitted.predict(pd.DataFrame({"x": asked}))[:3].tolist() == [False, True, True]


def test_a_categorical_of_codes_keeps_its_states():
    codes = pd.Categorical([*map(str, range(400, 429)), "V68"] * 2)
    fitted = bayesat.BayesianNetworkClassifier().fit(pd.DataFrame({"x": codes}), [0, 1] * 30)
    assert fitted.network_.variables["x"] == tuple(codes.categories)
