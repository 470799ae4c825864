"""Variables that are functions of earlier ones, each with a table of zeros and ones."""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import numpy as np

from bayesat.models.arrays import Floats, Ints

_FEW_STATES = 4


class Signal(NamedTuple):
    """A whole number that one variable's state determines, or a constant."""

    variable: int | None
    values: Ints
    """By state. A constant has one."""

    @classmethod
    def of(cls, variable: int | None, values: Any) -> "Signal":
        values = np.asarray(values, np.int64).ravel()
        return cls(None, values[:1]) if (values == values[0]).all() else cls(variable, values)

    def mapped(self, function: Callable[[Ints], Any]) -> "Signal":
        return Signal.of(self.variable, function(self.values))


ZERO = Signal.of(None, 0)


class Gates:
    """The definitions so far. New variables are numbered after those of `cardinality`."""

    def __init__(self, cardinality: Iterable[int]) -> None:
        self.cardinality = list(cardinality)
        self.scopes: list[list[int]] = []
        self.tables: list[Floats] = []

    def apply(self, function: Callable[..., Any], *inputs: Signal) -> Signal:
        """An elementwise function of some signals. It takes a gate if it reads two variables."""
        inputs = tuple(map(self._narrowed, inputs))
        scope = list(dict.fromkeys(s.variable for s in inputs if s.variable is not None))
        axes = [s.values.reshape([-1 if v == s.variable else 1 for v in scope]) for s in inputs]
        result = function(*axes)
        if len(scope) < 2:
            return Signal.of(scope[0] if scope else None, result)
        return self._stored(scope, result)

    def flag(self, truth: Signal) -> int:
        """A new variable of two states that equals a signal of zeros and ones."""
        return self._define([] if truth.variable is None else [truth.variable], truth.values, 2)

    def joint(self, variables: list[int]) -> int:
        """A new variable with a state for each joint state of some others, the last fastest."""
        size = math.prod(self.cardinality[variable] for variable in variables)
        return self._define(variables, np.arange(size), size)

    def _narrowed(self, signal: Signal) -> Signal:
        """The same on a variable of its own, if that has far fewer states."""
        states = len(signal.values)
        if signal.variable is None or states <= _FEW_STATES:
            return signal
        is_wasteful = _FEW_STATES * len(np.unique(signal.values)) < states
        return self._stored([signal.variable], signal.values) if is_wasteful else signal

    def _stored(self, scope: list[int], result: Ints) -> Signal:
        values, states = np.unique(result, return_inverse=True)
        variable = self._define(scope, states, len(values)) if len(values) > 1 else None
        return Signal(variable, values.astype(np.int64))

    def _define(self, parents: list[int], states: Ints, size: int) -> int:
        variable = len(self.cardinality)
        self.cardinality.append(size)
        self.scopes.append([*parents, variable])
        self.tables.append((states.reshape(-1, 1) == np.arange(size)).astype(float))
        return variable
