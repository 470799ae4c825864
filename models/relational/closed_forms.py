"""The combination of many inputs that are alike and independent, without grounding them."""

import itertools
from collections import defaultdict
from collections.abc import Mapping
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction

import numpy as np

from bayesat.models.chances import Builder, Chance

Weight = Fraction | Decimal
"""A decimal where the fraction would be too long to write."""

FEWEST_PLAIN = 12  # inputs that are worth a closed form

_SPARE_DIGITS = 60
_MOST_BITS = 200_000
_TINY = Fraction(1, 10**300)


def distribution(builder: Builder, chance: Chance) -> dict[Fraction, Fraction]:
    """The probability of each value of a chance, by listing the assignments of a tiny network."""
    found: dict[Fraction, Fraction] = defaultdict(Fraction)
    for states in itertools.product(*map(range, builder.sizes)):
        weight = Fraction(1)
        for node, (parents, table) in enumerate(zip(builder.parents, builder.tables, strict=True)):
            weight *= Fraction(table[tuple(states[each] for each in (*parents, node))])
        if weight:
            found[chance.table[tuple(states[node] for node in chance.nodes)]] += weight
    return found


def extreme_of(
    single: Mapping[Fraction, Fraction], copies: int, largest: bool
) -> dict[Fraction, Weight]:
    """The distribution of the max or min of independent copies: Pr(max <= v) = Pr(one <= v)^n."""
    values = sorted(single, reverse=not largest)
    within = [Fraction(0), *itertools.accumulate(single[value] for value in values)]
    bits = max(each.denominator.bit_length() for each in within)
    if copies * bits <= _MOST_BITS:
        return {
            v: b**copies - a**copies
            for v, (a, b) in zip(values, itertools.pairwise(within), strict=True)
        }
    # The differences below can cancel as many digits as the fractions have.
    digits = (2 * bits + copies.bit_length()) // 3 + _SPARE_DIGITS
    with localcontext(Context(prec=digits, Emin=MIN_EMIN, Emax=MAX_EMAX)):
        powers = [(Decimal(each.numerator) / each.denominator) ** copies for each in within]
        return {v: b - a for v, (a, b) in zip(values, itertools.pairwise(powers), strict=True)}


class Roots:
    """The hidden roots that closed forms make."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self.extreme: dict[int, list[Weight]] = {}
        """Those with a weight too small for a table. Theirs is uniform, and these stand for it."""
        self.is_rounded = False

    def add(self, weights: Mapping[Fraction, Weight]) -> Chance:
        """A node with these values and weights."""
        if len(weights) == 1:
            return Chance.of(next(iter(weights)))
        node, own = self._builder.declare(len(weights)), list(weights.values())
        self.is_rounded |= any(isinstance(weight, Decimal) for weight in own)
        if min(own) < (Decimal("1e-300") if isinstance(own[0], Decimal) else _TINY):
            self.extreme[node], own = own, [Fraction(1, len(own))] * len(own)
        self._builder.define(node, (), np.array([Fraction(weight) for weight in own]))
        return Chance((node,), np.array(list(weights)))
