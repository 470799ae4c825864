"""A table of cases: a column for each observed variable, a row for each case."""

import contextlib
import difflib
import re
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple, cast

import numpy as np
import pandas as pd
from pandas.api.extensions import ExtensionArray

from bayesat.models.arrays import Codes, Flags, Ints, Numbers
from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.formats.spreadsheet import restored
from bayesat.models.labels import Labels
from bayesat.models.model import Model

MISSING = -1
MISSING_MARKS = ("", "?", "*")

_NEARLY = 0.8  # difflib's ratio; one wrong letter in five
_SAMPLE = 1000  # rows that show whether a column holds states
_ADVICE = "correct its name, or if it is something else, drop it or move it to the index"
_IDENTIFIER = re.compile(r"(?i)|#|(.*[^a-z])?id|index|row|case|n[or]\.?|number|unnamed: 0")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)")


class Cases(NamedTuple):
    variables: Ints
    states: Codes
    """For each variable (first axis), its state in each row, or `MISSING`."""

    @classmethod
    def of(cls, model: Model, frame: pd.DataFrame) -> "Cases":
        """Of the columns that are variables, in their order."""
        variables = variables_in(model, frame)
        if len(frame.columns) and not variables:
            model.names.position(frame.columns[0])  # raises, and lists the variables
        states = np.empty((len(variables), len(frame)), np.int32)
        columns = [column for _, column in frame.items()]
        for codes, (place, variable) in zip(states, variables.items(), strict=True):
            codes[:] = _states_of(columns[place], model.states[variable])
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


def variables_in(model: Model, frame: pd.DataFrame, advice: str = _ADVICE) -> dict[int, int]:
    """The variable at each place that has one. Other columns, such as an id, are passed over.

    A misnamed variable would go unobserved, so a column is refused if it has nearly the name of a
    variable without a column, or holds its states. `advice` is formatted with its title.
    """
    if not isinstance(frame, pd.DataFrame):
        raise QueryError(f"cases come as a pandas DataFrame, not as {type(frame).__name__}")
    names, places, others = model.names.names, dict[int, int](), dict[int, str]()
    for place, title in enumerate(frame.columns.tolist()):
        variable = variable_named(model, title)
        if variable is None:
            others[place] = title
        elif (first := places.setdefault(variable, place)) != place:
            raise UnknownName(f"columns {first + 1} and {place + 1} are both {names[variable]!r}")
    absent = [v for v in range(len(names)) if v not in places] if others else []
    for place, title in others.items():
        if doubt := _resemblance(model, absent, str(title), frame.iloc[:_SAMPLE, place]):
            raise UnknownName(f"column {title!r} {doubt}; {advice.format(title)}")
    return {place: variable for variable, place in places.items()}


def variable_named(model: Model, title: object) -> int | None:
    for spelling in (title, restored(str(title))):
        try:
            is_known = model.names.matches(spelling)
        except QueryError:  # to a ground network, text that is no atom
            continue
        if is_known:
            return model.names.position(spelling)
    return None


def spelling_of(value: object, states: Labels) -> object:
    """A cell as it was before a spreadsheet, or we, rewrote it: `1.0`, `0,5`, `5E-01` or `'+`."""
    if not isinstance(value, str) or states.matches(value):
        return value
    text = value.strip()
    number = text.replace(",", ".") if has_decimal_comma(text) else text
    if _DECIMAL.fullmatch(number) and states.matches(Decimal(number)):
        return Decimal(number)
    return restored(text)


def has_decimal_comma(text: str) -> bool:
    """Whether it is a number whose comma cannot group thousands."""
    return bool(_DECIMAL_COMMA.fullmatch(text))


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


def _resemblance(model: Model, absent: list[int], title: str, column: "pd.Series") -> str:
    """How a column is like one of the `absent` variables, if it is."""
    names = model.names.names
    folded = {names[variable].casefold(): names[variable] for variable in absent}
    for near in difflib.get_close_matches(title.strip().casefold(), folded, 1, _NEARLY):
        return f"is nearly the variable {folded[near]!r}"
    values = [value for value in distinct_values(column)[1] if not _is_gap(value)]
    if len(values) == len(column) and _IDENTIFIER.fullmatch(title.strip()):
        return ""  # the numbers of a few rows may all be states

    def is_fitting(states: Labels) -> bool:
        """Most of the values suffice, as the rest may be slips or marks of a gap."""
        known = (bool(states.matches(spelling_of(value, states))) for value in values)
        return len(values) < 2 * len(states.names) and len(values) < 2 * sum(known)

    alike = {model.states[variable].names: model.states[variable] for variable in absent}
    fitting = {labels for labels, states in alike.items() if is_fitting(states)}
    fits = [names[variable] for variable in absent if model.states[variable].names in fitting]
    for near in difflib.get_close_matches(title, fits, 1, cutoff=0):
        return f"is no variable, but holds the states of one without a column, such as {near!r}"
    return ""


def _is_gap(value: object) -> bool:
    return isinstance(value, str) and value.strip() in MISSING_MARKS


def _states_of(column: "pd.Series", states: Labels) -> Codes:
    codes, values = distinct_values(column)
    positions = np.full(len(values) + 1, MISSING, np.int32)  # the last serves the code -1
    for code, value in enumerate(values):
        if _is_gap(value) and not states.matches(value):
            continue
        try:
            positions[code] = states.position(spelling_of(value, states))
        except UnknownName as error:
            row = row_name(column.index, int(np.argmax(codes == code)))
            raise UnknownName(f"{row}, column {column.name!r}: {error}") from None
    return positions[codes]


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
