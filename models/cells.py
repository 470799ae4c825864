"""Which variable a column of a table stands for, and which state a cell does."""

import difflib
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

_NEARLY = 0.8  # difflib's ratio; one wrong letter in five
SAMPLE = 1000  # rows that show whether a column holds states
ADVICE = "correct its name, or if it is something else, drop it or move it to the index"
_IDENTIFIER = re.compile(r"(?i)|#|(.*[^a-z])?id|index|row|case|n[or]\.?|number|unnamed: 0")
_DECIMAL = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?")
_DECIMAL_COMMA = re.compile(r"[-+]?(\d+,(\d\d?|\d{4,})|0,\d+)")

Cells: TypeAlias = tuple[Ints | Codes, Sequence[object]]
"""Each row's place among some distinct values, or `MISSING`, and those values."""


def variables_among(
    model: Model, titles: Sequence[object], sample: Callable[[int], Cells], advice: str = ADVICE
) -> dict[int, int]:
    """The variable at each place that has one. Other columns, such as an id, are passed over.

    A misnamed variable would go unobserved, so a column is refused if it has nearly the name of a
    variable without a column, or holds its states. `advice` is formatted with its title.
    """
    names, places, others = model.names.names, dict[int, int](), dict[int, object]()
    for place, title in enumerate(titles):
        variable = variable_named(model, title)
        if variable is None:
            others[place] = title
        elif (first := places.setdefault(variable, place)) != place:
            raise UnknownName(f"columns {first + 1} and {place + 1} are both {names[variable]!r}")
    absent = [v for v in range(len(names)) if v not in places] if others else []
    for place, title in others.items():
        if doubt := _resemblance(model, absent, str(title), sample(place)):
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


def states_in(cells: Cells, states: Labels, title: object, row_name: Callable[[int], str]) -> Codes:
    """The state of each cell, or `MISSING`. A value that no cell holds need not be a state."""
    codes, values = cells
    positions = np.full(len(values) + 1, MISSING, np.int32)  # the last serves the code -1
    for code, value in enumerate(values):
        if _is_gap(value) and not states.matches(value):
            continue
        try:
            positions[code] = states.position(spelling_of(value, states))
        except UnknownName as error:
            for row in np.flatnonzero(codes == code)[:1].tolist():
                raise UnknownName(f"{row_name(row)}, column {title!r}: {error}") from None
    return positions[codes]


def _resemblance(model: Model, absent: list[int], title: str, cells: Cells) -> str:
    """How a column is like one of the `absent` variables, if it is."""
    names = model.names.names
    folded = {names[variable].casefold(): names[variable] for variable in absent}
    for near in difflib.get_close_matches(title.strip().casefold(), folded, 1, _NEARLY):
        return f"is nearly the variable {folded[near]!r}"
    codes, listed = cells
    values = [listed[code] for code in np.unique(codes[codes >= 0]) if not _is_gap(listed[code])]
    if len(values) == len(codes) and _IDENTIFIER.fullmatch(title.strip()):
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
