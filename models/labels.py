"""Names and states are text. This module decides which label a user's value means."""

import numbers
import unicodedata
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

import numpy as np

from bayesat.models.checks import suggestion
from bayesat.models.errors import ModelError, UnknownName

_LISTED = 8


class Labels:
    """Distinct labels in order: the variables of a model, or the states of one variable."""

    __slots__ = ("_by_fold", "_variable", "names", "positions")

    def __init__(self, values: Iterable[object], variable: str | None = None) -> None:
        self._variable = variable
        self._by_fold: dict[str, list[int]] | None = None
        self.names = tuple(map(str, values))
        self.positions = {name: position for position, name in enumerate(self.names)}
        if len(self.positions) < len(self.names):
            twice = next(n for i, n in enumerate(self.names) if self.positions[n] != i)
            if variable is None:
                raise ModelError(f"the variable {twice!r} is defined twice", twice)
            kind, owner = self._nouns()
            raise ModelError(f"{owner} lists the {kind} {twice!r} twice", variable)

    def of(self, variable: str) -> "Labels":
        """The same states, for another variable."""
        shared = object.__new__(Labels)
        shared._variable, shared.names, shared.positions = variable, self.names, self.positions
        shared._by_fold = None
        return shared

    def position(self, value: object) -> int:
        """Where the one label that `value` spells stands. A number is never a position."""
        if isinstance(value, str) and value in self.positions:
            return self.positions[value]
        matches = self.matches(value)
        if len(matches) == 1:
            return matches[0]
        raise UnknownName(self._complaint(value, matches))

    def matches(self, value: object) -> list[int]:
        """The labels that `value` may mean, forgiving case, surrounding spaces and Unicode form."""
        text = str(value)
        if text in self.positions:
            return [self.positions[text]]
        if isinstance(value, numbers.Number) and not isinstance(value, bool | np.bool_):
            number = _number(text)
            return [
                i for i, n in enumerate(self.names) if number is not None and _number(n) == number
            ]
        if self._by_fold is None:
            by_fold: dict[str, list[int]] = {}
            for position, name in enumerate(self.names):
                by_fold.setdefault(_folded(name), []).append(position)
            self._by_fold = by_fold
        alike = self._by_fold.get(_folded(text), [])
        return [i for i in alike if self.names[i].strip() == text.strip()] or list(alike)

    def _nouns(self) -> tuple[str, str]:
        """What messages call a label, and what has them."""
        if self._variable is None:
            return "variable", "the model"
        return "state", repr(self._variable)

    def _complaint(self, value: object, matches: list[int]) -> str:
        shown = repr(value.item() if isinstance(value, np.generic) else value)
        kind, owner = self._nouns()
        if matches:
            options = " or ".join(repr(self.names[i]) for i in matches)
            return f"{shown} could mean the {kind} {options} of {owner}"
        message = f"{owner} has no {kind} {shown}"
        if value is None and self._variable is not None:
            return f"{message}; leave out a variable that is not observed"
        if advice := suggestion(str(value), self.names):
            return message + advice
        listed = ", ".join(map(repr, self.names[:_LISTED]))
        return f"{message}; its {kind}s are {listed}{', ...' * (len(self.names) > _LISTED)}"


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text.strip()).casefold()


def states_of(variable: str, states: Iterable[object] | int) -> Labels:
    """A variable's states from a list of them, or from their number ("0", "1", ...)."""
    if isinstance(states, (int, np.integer)):
        states = range(states)
    if isinstance(states, (str, set, frozenset)) or not hasattr(states, "__iter__"):
        raise ModelError(f"the states of {variable!r} must be a list or a count", variable)
    labels = Labels(states, variable)
    if not labels.names:
        raise ModelError(f"{variable!r} has no states", variable)
    return labels


def states_of_each(
    variables: Iterable[str], states: Iterable[Iterable[object] | int]
) -> dict[str, Labels]:
    """`states_of` each variable. Variables with the same states share their storage."""
    known: dict[object, Labels] = {}
    labelled = {}
    for variable, given in zip(variables, states, strict=True):
        key: object = given if type(given) is int else None
        if isinstance(given, (list, tuple)):
            key = tuple(map(str, given))
        if key is not None and key in known:
            labelled[variable] = known[key].of(variable)
        else:
            labelled[variable] = known[key] = states_of(variable, given)
    return labelled


def _number(text: str) -> Decimal | None:
    try:
        number = Decimal(text)
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
