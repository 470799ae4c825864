"""Arithmetic on cells, for kernels that serve one row of evidence or many, in any semiring.

A cell of a one-axis array is a float. A cell of a two-axis array is a vector of `LANES` floats,
one for each row of evidence, which the processor handles side by side. Where the two meet, the
float is repeated. A semiring is a type, so a kernel is compiled anew for each and never branches
on it. Compiled, nothing here checks bounds; in Python, it serves one lane only.
"""

import math
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from bayesat.models.arrays import Floats
from bayesat.models.jit import primitive

LANES = 16


class SumProduct(NamedTuple):
    """Plain arithmetic."""

    zero: float = 0.0
    one: float = 1.0

    @property
    def plus(self) -> np.ufunc:
        return np.add


class LogSum(NamedTuple):
    """The same on logarithms: many times slower, and of any range. One lane only."""

    zero: float = -math.inf
    one: float = 0.0

    @property
    def plus(self) -> np.ufunc:
        return np.logaddexp


class MaxSum(NamedTuple):
    """Max-product, on logarithms."""

    zero: float = -math.inf
    one: float = 0.0

    @property
    def plus(self) -> np.ufunc:
        return np.maximum


Semiring: TypeAlias = SumProduct | LogSum | MaxSum
Cell: TypeAlias = Any

_compiled_apart = primitive("bayesat.solvers.circuit.lanes_llvm")


@_compiled_apart
def load(cells: Floats, index: int) -> Cell:
    return cells[index]


@_compiled_apart
def store(cells: Floats, index: int, cell: Cell) -> None:
    cells[index] = cell


@_compiled_apart
def plus(semiring: Semiring, left: Cell, right: Cell) -> Cell:
    return left + right if isinstance(semiring, SumProduct) else semiring.plus(left, right)


@_compiled_apart
def times(semiring: Semiring, left: Cell, right: Cell) -> Cell:
    return left * right if isinstance(semiring, SumProduct) else left + right


@_compiled_apart
def over(semiring: Semiring, left: Cell, right: Cell) -> Cell:
    """Division, where anything over zero is zero."""
    if right == semiring.zero:
        return right
    return left / right if isinstance(semiring, SumProduct) else left - right


@_compiled_apart
def larger(left: Cell, right: Cell) -> Cell:
    """Of two that are not negative."""
    return max(left, right)


@_compiled_apart
def least_positive(left: Cell, right: Cell) -> Cell:
    return min(left or right, right or left)
