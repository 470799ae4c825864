"""A table of cases: a column for each observed variable, a row for each case."""

import contextlib
import functools
from collections.abc import Mapping
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from bayesat.models.arrays import Codes, Flags, Ints, Numbers
from bayesat.models.cells import MISSING, states_in, variables_among
from bayesat.models.errors import QueryError
from bayesat.models.model import Model


class Cases(NamedTuple):
    variables: Ints
    states: Codes
    """For each variable (first axis), its state in each row, or `MISSING`."""

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame) -> "Cases":
        """Of the columns that are variables, in their order."""
        variables = variables_in(model, frame)
        states = np.empty((len(variables), len(frame)), np.int32)
        columns, rows = [*frame.items()], functools.partial(row_name, frame.index)
        for codes, (place, variable) in zip(states, variables.items(), strict=True):
            title, column = columns[place]
            codes[:] = states_in(distinct_values(column), model.states[variable], title, rows)
        return cls(np.array(list(variables.values()), np.int64), states)

    def distinct_rows(self) -> tuple[Ints, Ints]:
        """Where each distinct row first stands, and which of those each row equals."""
        keys = np.array([row.tobytes() for row in self.states.T], object)
        copies = pd.factorize(keys)[0]
        return np.unique(copies, return_index=True)[1], copies


def frame_of(states: Mapping[str, tuple[str, ...]], codes: Codes) -> pd.DataFrame:
    """A categorical column for each variable, from its row of sound codes."""
    kinds = {labels: pd.CategoricalDtype([*labels]) for labels in set(states.values())}
    columns = {
        name: pd.Categorical.from_codes(own, dtype=kinds[labels], validate=False)
        for (name, labels), own in zip(states.items(), codes, strict=True)
    }
    return pd.DataFrame(columns, pd.RangeIndex(codes.shape[1]), copy=False)


def variables_in(model: Model, frame: pd.DataFrame) -> dict[int, int]:
    """The variable at each place that has one."""
    if not isinstance(frame, pd.DataFrame):
        raise QueryError(f"cases come as a pandas DataFrame, not as {type(frame).__name__}")
    return variables_among(model, frame.columns.tolist())


def row_name(index: "pd.Index", row: int) -> str:
    return f"{'line' if index.name == 'line' else 'row'} {index[row : row + 1].tolist()[0]!r}"


def with_states(column: "pd.Series", gaps: Flags, states: Numbers) -> ExtensionArray:
    """The column with states in its gaps. One of numbers or truth values stays so, if it can."""
    cells = column.to_numpy(object, copy=True)
    cells[gaps] = states
    kind = pd.api.types.infer_dtype(cells[~gaps])
    if kind == "boolean" and {state.casefold() for state in states} <= {"true", "false"}:
        cells[gaps] = [state.casefold() == "true" for state in states]
    elif kind in ("integer", "floating"):
        with contextlib.suppress(ValueError):
            cells[gaps] = pd.to_numeric(states)
    if not isinstance(old := column.array, pd.Categorical):
        return cast(ExtensionArray, pd.Series(cells, dtype=object).infer_objects().array)
    known = {value: code for code, value in enumerate(old.categories.tolist())}
    codes = old.codes.astype(np.int64)
    codes[gaps] = [known.setdefault(cell, len(known)) for cell in cells[gaps].tolist()]
    grew = len(known) > len(old.categories)
    categories = pd.CategoricalDtype(list(known), old.ordered) if grew else old.dtype
    return pd.Categorical.from_codes(codes, dtype=categories, validate=False)


def distinct_values(column: "pd.Series") -> tuple[Ints, list[object]]:
    """Each cell's place among the column's distinct values, or -1 for a gap, and those values."""
    if isinstance(cells := column.array, pd.Categorical):
        codes, used = pd.factorize(cells.codes)
        places = np.where(used < 0, MISSING, (used >= 0).cumsum() - 1)
        return places[codes], list(np.asarray(cells.categories)[used[used >= 0]])
    if column.dtype != object or pd.api.types.infer_dtype(column) in ("string", "empty"):
        codes, distinct = pd.factorize(column)
        return codes, list(distinct.to_numpy())  # numpy's scalars: a float32 prints as written
    # Python holds 1 equal to True, and cannot hash a set, so mixed cells go by how they print.
    codes, distinct = pd.factorize(column.map(repr, na_action="ignore"))
    example = np.zeros(len(distinct) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return codes, list(column.to_numpy()[example[:-1]])
