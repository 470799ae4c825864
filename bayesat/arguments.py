"""Checks on the plain arguments of public calls."""

import math
import numbers
import sys
from collections.abc import Sequence
from concurrent.futures import Executor
from decimal import Decimal
from fractions import Fraction
from typing import TypeAlias

from bayesat.encoders.budget import Budget
from bayesat.machine import default_memory_limit, default_threads
from bayesat.models.checks import at_least
from bayesat.models.errors import QueryError

Number: TypeAlias = float | Fraction | Decimal | str

_MOST_DIGITS = 10**6  # of a threshold's exponent, written out


def require(solver: str, able: Sequence[str], task: str) -> None:
    if solver not in able:
        raise QueryError(f"{solver} cannot {task}; choose from {', '.join(able)}")


def positive(name: str, value: float | None) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and value > 0):
        raise QueryError(f"{name} must be a positive number, not {value!r}")
    return value


def budget_of(
    threads: int | None = None,
    time_limit: float | None = None,
    memory_limit: float | None = None,
    executor: Executor | None = None,
) -> Budget:
    """By default: every core, no time limit, and a safe share of the memory."""
    if not isinstance(executor, Executor | None):
        raise QueryError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
    return Budget(
        math.ceil(min(positive("threads", threads) or math.inf, default_threads())),
        positive("memory_limit", memory_limit) or default_memory_limit(),
        positive("time_limit", time_limit) or math.inf,
        executor,
    )


def whole(name: str, value: int, least: int) -> int:
    return min(at_least(least, name, value), sys.maxsize)


def fraction(name: str, value: Number) -> Fraction:
    """A weight of any size. A float stands for the shortest decimal that prints it."""
    try:
        exact = value if isinstance(value, Fraction) else _parsed(str(value))
        if exact >= 0:
            return exact
    except (ArithmeticError, ValueError):
        pass
    raise QueryError(f"{name} must be a finite number that is not negative, not {value!r}")


def interval(between: Sequence[Number] | None) -> tuple[Fraction, Fraction | None] | None:
    """A closed interval of weights; None for no upper end."""
    if between is None:
        return None
    if isinstance(between, str) or not isinstance(between, Sequence) or len(between) != 2:
        raise QueryError(f"between takes a lowest and a highest weight, not {between!r}")
    low = fraction("the lower end", between[0])
    high = None if str(between[1]) == str(math.inf) else fraction("the upper end", between[1])
    if high is not None and low > high:
        raise QueryError(f"the interval from {between[0]} to {between[1]} is empty")
    return low, high


def _parsed(text: str) -> Fraction:
    if "/" in text:
        return Fraction(text)
    number = Decimal(text)
    if abs(number.adjusted()) > _MOST_DIGITS:
        raise ValueError(text)
    return Fraction(number)
