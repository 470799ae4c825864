"""A scikit-learn classifier: the posterior of the class in a network learned from the data."""

from typing import Any

import numpy as np
import pandas as pd

from bayesat.arguments import whole
from bayesat.engine import Engine
from bayesat.extras import require
from bayesat.learning.structure import best_graph
from bayesat.learning.task import Task
from bayesat.models.arrays import Codes, Floats
from bayesat.models.cases import MISSING, MISSING_MARKS
from bayesat.models.errors import QueryError
from bayesat.models.learning.dataset import Dataset

try:
    from sklearn.base import BaseEstimator, ClassifierMixin
    from sklearn.utils import multiclass, validation

    _BASES: Any = (ClassifierMixin, BaseEstimator)
except ImportError:  # `help(bayesat)` loads every public name, so only making one may fail
    _BASES = ()

_MOST_NUMBERS = 20  # distinct values that pass for states


class BayesianNetworkClassifier(*_BASES):  # type: ignore[misc]
    """Learns the best graph over the features and the class, with tables smoothed by `ess`.

    A column of more than 20 distinct numbers is cut into `bins` of equal counts. At prediction,
    a missing value, or one that training never saw, is unobserved. After `fit`, `graph_` is the
    result of `bayesat.learn`, `network_` its network, and `target_` the name of the class there.
    """

    def __init__(
        self,
        *,
        criterion: str = "bic",
        max_parents: int = 2,
        ess: float = 1,
        bins: int = 4,
        time_limit: float | None = 30,
    ) -> None:
        require("sklearn.base", "sklearn", "the classifier")
        self.criterion, self.max_parents, self.ess = criterion, max_parents, ess
        self.bins, self.time_limit = bins, time_limit

    def fit(self, X: Any, y: Any) -> "BayesianNetworkClassifier":
        columns, bins = self._columns(X, reset=True), whole("bins", self.bins, 2)
        labels = validation.column_or_1d(y, warn=True)
        validation.check_consistent_length(columns[0], labels)
        if pd.isna(labels).any():
            raise QueryError(f"row {pd.isna(labels).argmax()} has no class")
        multiclass.check_classification_targets(labels)
        self.classes_, classes = np.unique(labels, return_inverse=True)
        names = list(getattr(self, "feature_names_in_", [f"x{i}" for i in range(len(columns))]))
        self.target_ = "class"
        while self.target_ in names:
            self.target_ += "_"
        features = (_Feature(*named, bins) for named in zip(names, columns, strict=True))
        self._features = {place: f for place, f in enumerate(features) if len(f.states) > 1}
        kept = self._features.values()
        data = Dataset(
            (*(f.name for f in kept), self.target_),
            (*(f.states for f in kept), _distinct_names(self.classes_)),
            np.array([*(f.codes(columns[i]) for i, f in self._features.items()), classes], "i4"),
        )
        options = {"score": self.criterion, "max_parents": self.max_parents, "ess": self.ess}
        task = Task(data, options | {"time_limit": self.time_limit})
        graph = best_graph(task)
        if task.interruption:  # or a cross-validation would go on with its next fold
            raise task.interruption
        self.graph_, self.network_ = graph, graph.network
        return self

    def predict_proba(self, X: Any) -> Floats:
        """A row for each case and a column for each of `classes_`."""
        validation.check_is_fitted(self, "network_")
        columns = self._columns(X, reset=False)
        cases = {
            f.name: pd.Categorical.from_codes(f.codes(columns[place]), pd.Index(f.states))
            for place, f in self._features.items()
        }
        frame = pd.DataFrame(cases, pd.RangeIndex(len(columns[0])))
        return Engine(self.network_).predict_proba(frame, [self.target_]).to_numpy(copy=True)

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, reset: bool) -> list["pd.Series"]:
        """Cells stay Python objects, so that a number beside text is still a number."""
        given = X.astype(object) if isinstance(X, pd.DataFrame) else X
        cells = validation.validate_data(
            self, given, reset=reset, dtype=object, ensure_all_finite=False
        )
        columns = (pd.Series(column, dtype=object) for column in cells.T)
        return [column.mask(column.isin(MISSING_MARKS)) for column in columns]


class _Feature:
    """The states of a column: its values, or intervals that hold about equally many of them."""

    def __init__(self, name: str, column: "pd.Series", bins: int) -> None:
        self.name, seen = name, column.dropna()
        self._values = pd.Index(sorted(seen.unique(), key=str), dtype=object, tupleize_cols=False)
        self._edges = None
        if len(self._values) > _MOST_NUMBERS and _numbers(seen).notna().all():
            numbers = _numbers(seen).to_numpy()
            edges = np.quantile(numbers, np.arange(1, bins) / bins, method="lower")
            # The last bin must not be empty, so a most common maximum gets one to itself.
            self._edges = np.unique(np.minimum(edges, np.unique(numbers)[-2]))
            self.states = (*(f"<={edge}" for edge in self._edges), f">{self._edges[-1]}")
        else:
            self.states = _distinct_names(self._values)

    def codes(self, column: "pd.Series") -> Codes:
        if self._edges is None:
            return self._values.get_indexer(pd.Index(column, dtype=object)).astype(np.int32)
        numbers = _numbers(column)
        return np.where(numbers.isna(), MISSING, self._edges.searchsorted(numbers)).astype(np.int32)


def _numbers(column: "pd.Series") -> "pd.Series[float]":
    return pd.to_numeric(column, errors="coerce").astype(float)


def _distinct_names(values: Any) -> tuple[str, ...]:
    names = tuple(map(str, values))
    return names if len(set(names)) == len(names) else tuple(map(repr, values))
