"""Which variable a column of a table stands for, and which state a cell does."""

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TypeAlias

import numpy as np

from bayesat.models.arrays import Codes, Ints
from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.formats.spreadsheet import restored
from bayesat.models.labels import Labels
from bayesat.models.model import Model

MISSING = -1
MISSING_MARKS = ("", "?", "*")

_IDENTIFIER = re.compile(
    r".*[a-z]I[Dd]|(?i:|#|(.*[^a-z])?id|index|row|case|n[or]\.?|number|unnamed: 0)"
)
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)")

Cells: TypeAlias = tuple[Ints | Codes, Sequence[object]]
"""Each row's place among some distinct values, or `MISSING`, and those values."""


def variables_among(model: Model, titles: Sequence[object]) -> dict[int, int]:
    """The variable at each place that has one.

    A misnamed variable would go unobserved. So while some variable has no column, the only other
    columns allowed are those whose title says that they number the rows.
    """
    variables = variables_named(model, titles)
    for place, title in enumerate(titles if len(variables) < len(model.variables) else ()):
        if place not in variables and not (variables and is_identifier(title)):
            try:
                model.names.position(title)
            except UnknownName as error:
                advice = "if that column is something else, drop it or move it to the index"
                raise UnknownName(f"{str(error).rstrip('.')} ({advice})") from None
    return variables


def variables_named(model: Model, titles: Sequence[object]) -> dict[int, int]:
    """The same, whatever the other columns are."""
    places: dict[int, int] = {}
    for place, title in enumerate(titles):
        variable = variable_named(model, title)
        if variable is not None and (first := places.setdefault(variable, place)) != place:
            name = model.names.names[variable]
            raise UnknownName(f"columns {first + 1} and {place + 1} are both {name!r}")
    return {place: variable for variable, place in places.items()}


def is_identifier(title: object) -> bool:
    return bool(_IDENTIFIER.fullmatch(str(title).strip()))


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


def states_in(cells: Cells, states: Labels, title: object, row_name: Callable[[int], str]) -> Codes:
    """The state of each cell, or `MISSING`. A value that no cell holds need not be a state."""
    codes, values = cells
    positions = np.full(len(values) + 1, MISSING, np.int32)  # the last serves the code -1
    for code, value in enumerate(values):
        if is_gap(value) and not states.matches(value):
            continue
        try:
            positions[code] = states.position(spelling_of(value, states))
        except UnknownName as error:
            for row in np.flatnonzero(codes == code)[:1].tolist():
                raise UnknownName(f"{row_name(row)}, column {title!r}: {error}") from None
    return positions[codes]


def is_gap(value: object) -> bool:
    return isinstance(value, str) and value.strip() in MISSING_MARKS
