"""A scikit-learn classifier: the posterior of the class in a network learned from the data."""

import itertools
from collections.abc import Mapping, Sequence
from datetime import date, datetime, timedelta, timezone
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bayesat.arguments import whole
from bayesat.engine import Engine
from bayesat.extras import require
from bayesat.learning.structure import best_graph
from bayesat.learning.task import Task
from bayesat.models.arrays import Codes, Floats, Ints, log_of_each, owners
from bayesat.models.cases import frame_of
from bayesat.models.cells import MISSING, is_gap, spelling_of
from bayesat.models.errors import QueryError
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels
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
        cells = [_Cells.of(column) for column in columns]
        features = (_Feature(*named, bins) for named in zip(names, cells, strict=True))
        self._features = {place: f for place, f in enumerate(features) if len(f.states) > 1}
        kept = self._features.values()
        data = Dataset(
            (*(f.name for f in kept), self.target_),
            (*(f.states for f in kept), _distinct_names(self.classes_)),
            np.array([*(f.codes(cells[i]) for i, f in self._features.items()), classes], "i4"),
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
        network, target = self.network_, len(self._features)
        features, blanket = list(self._features.items()), network.markov_blanket(self.target_)

        def codes(variable: int) -> Codes:
            place, feature = features[variable]
            return feature.codes(_Cells.of(columns[place]))

        # A row that observes the class's Markov blanket needs only the tables that hold the class.
        states = {variable: codes(variable) for variable in map(network.names.position, blanket)}
        posteriors = _given_blanket(network.graph, target, states, len(columns[0]))
        if len(rows := np.flatnonzero(np.any([own < 0 for own in states.values()], axis=0))):
            named = {feature.name: feature.states for _, feature in features}
            cases = frame_of(named, np.array([codes(v)[rows] for v in range(target)]))
            posteriors[rows] = Engine(network).predict_proba(cases, [self.target_])
        return posteriors

    def predict(self, X: Any) -> Any:
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags

    def _columns(self, X: Any, reset: bool) -> Sequence[Any]:
        """Each keeps its own type, so that a number beside text is still a number."""
        if isinstance(X, pd.DataFrame) and not X.empty:
            validation.validate_data(self, X, reset=reset, skip_check_array=True)
            return [column for _, column in X.items()]
        kind = None if isinstance(X, np.ndarray) else object
        cells = validation.validate_data(self, X, reset=reset, dtype=kind, ensure_all_finite=False)
        return list(cells.T)


class _Cells(NamedTuple):
    """A column, as the place of each cell among its distinct values; `MISSING` for a gap."""

    places: Ints
    values: list[object]
    is_categorical: bool

    @classmethod
    def of(cls, column: Any) -> "_Cells":
        places, values = pd.factorize(column)
        values = np.asarray(values)
        if values.dtype.kind in "Mm":
            values = (values - np.zeros((), values.dtype)) / np.timedelta64(1, "s")
        is_narrow = values.dtype in (np.float16, np.float32)  # as scalars they print as written
        listed = list(values) if is_narrow else values.tolist()
        listed = [*map(_time_as_seconds, listed)] if values.dtype == object else listed
        return cls(places, listed, isinstance(column.dtype, pd.CategoricalDtype))

    def recoded(self, codes: Sequence[int] | Ints) -> Codes:
        return np.append(codes, MISSING).astype(np.int32).take(self.places)

    @property
    def numbers(self) -> Floats:
        """Of each value, or NaN."""
        return pd.to_numeric(pd.Series(self.values, dtype=object), errors="coerce").to_numpy(float)


class _Feature:
    """The states of a column: its values, or intervals that hold about equally many of them."""

    def __init__(self, name: str, cells: _Cells, bins: int) -> None:
        seen = [value for value in cells.values if not is_gap(value)]
        self.name, self._edges, self._codes = name, None, dict[object, int]()
        numbers = cells.numbers if len(seen) > _MOST_NUMBERS else np.empty(0)
        count = np.count_nonzero(~np.isnan(numbers))
        is_codes = cells.is_categorical and count < len(seen)
        if count > max(_MOST_NUMBERS, len(seen) / 2) and not is_codes:
            for stray in itertools.compress(cells.values, np.isnan(numbers)):
                if not is_gap(stray):
                    fix = "write it as one, or make it NaN if it marks a gap"
                    raise QueryError(f"column {name!r}: {stray!r} is not a number; {fix}")
            numbers = numbers[cells.places[cells.places != MISSING]]
            numbers = numbers[~np.isnan(numbers)]
            edges = np.quantile(numbers, np.arange(1, bins) / bins, method="lower")
            # The last bin must not be empty, so a most common maximum gets one to itself.
            self._edges = np.unique(np.minimum(edges, np.unique(numbers)[-2]))
            self.states = (*(f"<={edge}" for edge in self._edges), f">{self._edges[-1]}")
        else:
            self._codes = {value: code for code, value in enumerate(sorted(seen, key=str))}
            self.states = _distinct_names(self._codes)
        self._labels = Labels(self.states)

    def codes(self, cells: _Cells) -> Codes:
        if self._edges is None:
            return cells.recoded([*map(self._code, cells.values)])
        numbers = cells.numbers
        return cells.recoded(
            np.where(np.isnan(numbers), MISSING, self._edges.searchsorted(numbers))
        )

    def _code(self, value: object) -> int:
        if value in self._codes:
            return self._codes[value]
        matches = self._labels.matches(spelling_of(value, self._labels))
        return matches[0] if len(matches) == 1 else MISSING


def _given_blanket(
    graph: FactorGraph, target: int, states: Mapping[int, Codes], rows: int
) -> Floats:
    """The target's posterior in each row that has a state for all of its Markov blanket."""
    logs = np.zeros((graph.cardinality[target], rows))
    for factor in owners(graph.arities)[graph.scope_variables == target]:
        scope, entry = graph.scope(factor).tolist(), np.zeros(rows, np.int64)
        for other in scope:
            if other != target:
                entry = entry * graph.cardinality[other] + states[other].clip(min=0)
        table = np.moveaxis(log_of_each(graph.table(factor)), scope.index(target), 0)
        logs += table.reshape(len(logs), -1).take(entry, axis=1)
    weights = np.exp(logs - logs.max(axis=0))
    return np.asarray(weights / weights.sum(axis=0)).T


def _time_as_seconds(value: object) -> object:
    """A time with no zone counts as UTC, as in numpy."""
    if isinstance(value, datetime):
        return value.replace(tzinfo=value.tzinfo or timezone.utc).timestamp()
    if isinstance(value, date):
        value = value - date(1970, 1, 1)
    return value.total_seconds() if isinstance(value, timedelta) else value


def _distinct_names(values: Any) -> tuple[str, ...]:
    names = tuple(map(str, values))
    return names if len(set(names)) == len(names) else tuple(map(repr, values))
