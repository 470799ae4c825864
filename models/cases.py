"""A table of cases: a column for each observed variable, a row for each case."""

import contextlib
from typing import NamedTuple

import numpy as np
import pandas as pd

from bayesat.models.arrays import Codes, Flags, Ints, Numbers
from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.formats.spreadsheet import defused
from bayesat.models.labels import Labels
from bayesat.models.model import Model

MISSING = -1
MISSING_MARKS = ("", "?", "*")


class Cases(NamedTuple):
    variables: Ints
    states: Codes
    """For each variable (first axis), its state in each row, or `MISSING`."""

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame) -> "Cases":
        """Every column must be a variable: one that was misspelt would otherwise go unobserved."""
        if not isinstance(frame, pd.DataFrame):
            raise QueryError(f"cases come as a pandas DataFrame, not as {type(frame).__name__}")
        variables: dict[int, object] = {}
        states = np.empty(frame.shape[::-1], np.int32)
        for codes, (name, column) in zip(states, frame.items(), strict=True):
            try:
                variable = model.names.position(name)
            except UnknownName as error:
                advice = "a column that is no variable belongs in the index"
                raise UnknownName(f"column {name!r}: {error} ({advice})") from None
            if variable in variables:
                raise QueryError(f"columns {variables[variable]!r} and {name!r} are one variable")
            variables[variable] = name
            codes[:] = _states_of(column, model.states[variable])
        return cls(np.array(list(variables), np.int64), states)

    def distinct_rows(self) -> tuple[Ints, Ints]:
        """Where each distinct row first stands, and which of those each row equals."""
        keys = np.array([row.tobytes() for row in self.states.T], object)
        copies = pd.factorize(keys)[0]
        return np.unique(copies, return_index=True)[1], copies


def row_name(index: "pd.Index", row: int) -> str:
    return f"{'line' if index.name == 'line' else 'row'} {index[row : row + 1].tolist()[0]!r}"


def with_states(column: "pd.Series", gaps: Flags, states: Numbers) -> "pd.Series":
    """The column with states in its gaps. One of numbers or truth values stays so, if it can."""
    cells = column.to_numpy(object, copy=True)
    cells[gaps] = states
    kind = pd.api.types.infer_dtype(cells[~gaps])
    if kind == "boolean" and {state.casefold() for state in states} <= {"true", "false"}:
        cells[gaps] = [state.casefold() == "true" for state in states]
    elif kind in ("integer", "floating"):
        with contextlib.suppress(ValueError):
            cells[gaps] = pd.to_numeric(states)
    filled = pd.Series(cells, column.index, dtype=object)
    if isinstance(column.dtype, pd.CategoricalDtype):
        known = dict.fromkeys([*column.dtype.categories, *cells[gaps]])
        return filled.astype(pd.CategoricalDtype(list(known), column.dtype.ordered))
    return filled.infer_objects()


def _states_of(column: "pd.Series", states: Labels) -> Codes:
    codes, values = distinct_values(column)
    positions = np.full(len(values) + 1, MISSING, np.int32)  # the last serves the code -1
    for code, value in enumerate(values):
        if isinstance(value, str) and value.strip() in MISSING_MARKS and not states.matches(value):
            continue
        if isinstance(value, str) and value.startswith("'") and not states.matches(value):
            value = value[1:] if defused(value[1:]) == value else value  # as we wrote it
        try:
            positions[code] = states.position(value)
        except UnknownName as error:
            row = row_name(column.index, int(np.argmax(codes == code)))
            raise UnknownName(f"{row}, column {column.name!r}: {error}") from None
    return positions[codes]


def distinct_values(column: "pd.Series") -> tuple[Ints, list[object]]:
    """Each cell's place among the column's distinct values, or -1 for a gap, and those values."""
    if column.dtype != object or pd.api.types.infer_dtype(column) in ("string", "empty"):
        codes, distinct = pd.factorize(column)
        return codes, list(distinct.to_numpy())  # numpy's scalars: a float32 prints as written
    # Python holds 1 equal to True, and cannot hash a set, so mixed cells go by how they print.
    codes, distinct = pd.factorize(column.map(repr, na_action="ignore"))
    example = np.zeros(len(distinct) + 1, np.int64)
    example[codes] = np.arange(len(codes))
    return codes, list(column.to_numpy()[example[:-1]])
