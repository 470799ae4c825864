"""Sums and combination functions of chances, as chains of small tables.

`linear` says that only the expectation of the result matters, which lets operands become coins.
"""

import bisect
import functools
from collections.abc import Sequence
from fractions import Fraction

from bayesat.models.chances import Builder, Chance
from bayesat.models.entries import as_entry, as_fraction
from bayesat.models.errors import ModelError
from bayesat.models.relational.closed_forms import FEWEST_PLAIN, Roots, extreme_of
from bayesat.models.relational.formulas import MAX, MEAN, MIN, NOISY_OR, Combination, Formula

Input = tuple[Chance, int]
"""A chance, and how many inputs have that very value."""


class Combiner:
    def __init__(self, builder: Builder, roots: Roots) -> None:
        self._builder, self._roots = builder, roots

    def mixture(
        self, constant: Fraction, terms: Sequence[tuple[Fraction, Chance]], linear: bool
    ) -> Chance:
        """By a running weighted mean of the terms or their complements: always a chance."""
        mean, total = Chance.of(Fraction()), Fraction()
        for weight, term in terms:
            if weight:
                total += abs(weight)
                mean = self._builder.apply(
                    functools.partial(_mixed, weight / total), [mean, term], linear
                )
        least = constant + sum(weight for weight, _ in terms if weight < 0)
        return self._builder.apply(lambda value: least + total * value, [mean], linear)

    def combined(self, formula: Combination, inputs: Sequence[Input], linear: bool) -> Chance:
        function, builder = formula.function, self._builder
        inputs = sorted(inputs, key=lambda each: bool(each[0].nodes))  # constants cost no node
        if function == NOISY_OR:
            chances = (self._any_of(chance, copies, linear) for chance, copies in inputs)
            return builder.fold(lambda a, b: a + b - a * b, Fraction(0), chances, linear)
        if function in (MAX, MIN):
            pick, start = (max, Fraction(0)) if function == MAX else (min, Fraction(1))
            return builder.fold(pick, start, (chance for chance, _ in inputs), linear=False)
        count = sum(copies for _, copies in inputs)
        if function == MEAN:
            if not count:
                raise ModelError(f"{_place(formula)}the mean of nothing is undefined")
            return self.mixture(Fraction(), [(Fraction(n, count), c) for c, n in inputs], linear)
        builder.spend(count * count / 64)
        each = (chance for chance, copies in inputs for _ in range(copies))
        multisets = builder.fold(_inserted, (), each, linear=False)
        return builder.apply(functools.partial(_user_value, formula), [multisets], linear=False)

    def _any_of(self, chance: Chance, copies: int, linear: bool) -> Chance:
        """The noisy-or of one value, many times over."""
        if copies == 1 or chance.is_certain:
            return chance
        if not linear or copies < FEWEST_PLAIN:
            self._builder.spend(copies)
            return self._builder.apply(lambda p: 1 - (1 - p) ** copies, [chance], linear=False)
        if len(chance.nodes) > 1:  # selecting by it is not linear, so it must not become a coin
            chance = self._builder.value(chance)
        result = Chance.of(Fraction(0))
        for value in dict.fromkeys(chance.table.flat):
            select = functools.partial(_select, value)
            result = self._builder.apply(select, [chance, self.fired(value, copies), result], True)
        return result

    def fired(self, probability: Fraction, copies: int) -> Chance:
        """A coin for whether any of so many independent events happens."""
        single = {Fraction(0): 1 - probability, Fraction(1): probability}
        coin = self._roots.add(
            extreme_of({v: p for v, p in single.items() if p}, copies, largest=True)
        )
        self._builder.coins.update(coin.nodes)
        return coin


def _mixed(share: Fraction, mean: Fraction, term: Fraction) -> Fraction:
    return mean + abs(share) * ((term if share > 0 else 1 - term) - mean)


def _select(wanted: Fraction, value: Fraction, then: Fraction, otherwise: Fraction) -> Fraction:
    return then if value == wanted else otherwise


def _inserted(multiset: tuple[Fraction, ...], value: Fraction) -> tuple[Fraction, ...]:
    place = bisect.bisect(multiset, value)
    return *multiset[:place], value, *multiset[place:]


def _user_value(formula: Combination, multiset: tuple[Fraction, ...]) -> Fraction:
    assert callable(formula.function)
    result = formula.function(list(multiset))
    try:
        if 0 <= (value := as_fraction(as_entry(result))) <= 1:
            return value
    except (ArithmeticError, ValueError):
        pass
    name = getattr(formula.function, "__name__", "the function")
    raise ModelError(f"{_place(formula)}{name} gave {result!r}, which is no probability")


def _place(formula: Formula) -> str:
    return "" if formula.line is None else f"line {formula.line}: "
