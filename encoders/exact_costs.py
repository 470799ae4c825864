"""Whole-number costs that keep exact ties, and an objective that breaks them.

Rounding each entry's log would split 0.2 x 3 from 0.6. So entries are written over a coprime basis
(Bach, Driscoll and Shallit, J. Algorithms 1993), and only the logs of the basis are rounded. Equal
products have equal exponents, and so equal costs at any precision.
"""

import math
from collections.abc import Iterable, Sequence
from decimal import Context
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import above_cheapest
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.graph import FactorGraph

_GUARD_BITS = 64
_BLOCK = 64
_SMALL_PRIMES = [n for n in range(2, 256) if all(n % d for d in range(2, math.isqrt(n) + 1))]


def precision_for(entries: Iterable[Fraction]) -> int:
    """Bits that tell apart any two products of two entries, with some to spare."""
    largest = max((max(entry.as_integer_ratio()) for entry in entries), default=1)
    return _GUARD_BITS + 4 * largest.bit_length()


def exact_costs(
    graph: FactorGraph, entries: Sequence[Fraction], bits: int, budget: Budget
) -> Numbers:
    """The costs of a graph with these `entries`, in units of 2 ** -bits."""
    ratios = [entry.as_integer_ratio() if entry else (1, 1) for entry in entries]
    logs = _logs({number for ratio in ratios for number in ratio}, bits, budget)
    return above_cheapest(graph, np.array([logs[q] - logs[p] for p, q in ratios], object))


def tie_costs(cardinality: Ints, explained: Ints) -> list[Numbers]:
    """For each explained variable, costs of its states that sum to the rank in descending order."""
    tables, place = [], 1
    for size in cardinality[explained[::-1]].tolist():
        tables.append(np.array([place * below for below in reversed(range(size))], object))
        place *= size
    return tables[::-1]


def _logs(numbers: set[int], bits: int, budget: Budget) -> dict[int, int]:
    """Scaled logs, whose sums are equal wherever the numbers' products are."""
    basis = _CoprimeBasis()
    for number in [*_SMALL_PRIMES, *sorted(numbers)]:
        budget.check_time()
        basis.cover(number)
    context = Context(prec=bits // 3 + 20)
    of_basis: dict[int, int] = {}
    logs = dict.fromkeys(numbers, 0)
    for number in numbers:
        rest = number
        while rest > 1:
            budget.check_time()
            element = rest if rest in basis.block_of else basis.sharing(rest)
            if element not in of_basis:
                of_basis[element] = int(context.multiply(context.ln(element), 1 << bits))
            while rest % element == 0:
                rest //= element
                logs[number] += of_basis[element]
    return logs


class _CoprimeBasis:
    """Pairwise coprime numbers. They are kept in blocks, which one gcd can pass over."""

    def __init__(self) -> None:
        self.block_of: dict[int, int] = {}
        self._blocks: list[list[int]] = []
        self._products: list[int] = []

    def sharing(self, number: int) -> int:
        """An element that has a factor in common with `number`, or 1 if none does."""
        for block, product in zip(self._blocks, self._products, strict=True):
            if (common := math.gcd(number, product)) > 1:
                return next(element for element in block if math.gcd(common, element) > 1)
        return 1

    def cover(self, number: int) -> None:
        """Refine the basis until `number` is a product of its elements."""
        pending = [number]
        while pending:
            if (number := pending.pop()) == 1:
                continue
            element = self.sharing(number)
            if element == 1:
                self._add(number)
            elif (common := math.gcd(number, element)) == element:
                pending.append(number // element)
            else:
                self._remove(element)
                pending += [number // common, element // common, common]

    def _add(self, element: int) -> None:
        if not self._blocks or len(self._blocks[-1]) == _BLOCK:
            self._blocks.append([])
            self._products.append(1)
        self._blocks[-1].append(element)
        self._products[-1] *= element
        self.block_of[element] = len(self._blocks) - 1

    def _remove(self, element: int) -> None:
        block = self.block_of.pop(element)
        self._blocks[block].remove(element)
        self._products[block] //= element
