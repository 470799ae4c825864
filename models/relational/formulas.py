"""Probability formulas. Each has a value in [0, 1] once its atoms are true or false.

A formula over equalities and known relations alone is worth 0 or 1, and serves as a condition.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, TypeAlias

from bayesat.models.entries import as_entry, as_fraction
from bayesat.models.errors import ModelError

Operand: TypeAlias = "Formula | float | Fraction | str"
Function: TypeAlias = str | Callable[[Sequence[Fraction]], float | Fraction]
"""One of `BUILT_IN`, or a function of the multiset of inputs, which it gets in ascending order."""

NOISY_OR, MAX, MIN, MEAN = BUILT_IN = "noisy-or", "max", "min", "mean"
MAX_DEPTH = 120


class Variable(str):
    """A logical variable. Any other argument names an object of the domain."""

    __slots__ = ()


class Relation(NamedTuple):
    """Calling one gives an atom."""

    name: str

    def __call__(self, *arguments: object) -> "Atom":
        return Atom(self.name, tuple(map(_term, arguments)))


@dataclass(frozen=True, eq=False)
class Formula:
    """`*` and `&` multiply, `~` and `1 -` complement, `|` is noisy-or, and `+` mixes."""

    line: int | None = field(default=None, kw_only=True, repr=False)
    """Where it stands in a file."""
    depth: int = field(default=0, init=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "depth", 1 + max((part.depth for part in self.parts), default=0))
        if self.depth > MAX_DEPTH:
            raise ModelError(f"a formula is nested more than {MAX_DEPTH} deep")

    @property
    def parts(self) -> tuple["Formula", ...]:
        return ()

    @property
    def own_terms(self) -> tuple[str, ...]:
        """The arguments of an atom or an equality. Any other formula has none."""
        return getattr(self, "arguments", ())

    @cached_property
    def free(self) -> frozenset[str]:
        """The logical variables that no combination within it binds."""
        variables = frozenset(term for term in self.own_terms if isinstance(term, Variable))
        return variables.union(*(p.free for p in self.parts)).difference(getattr(self, "over", ()))

    def subformulas(self) -> Iterator["Formula"]:
        """Itself and all within it, each once."""
        seen, pending = {self}, [self]
        while pending:
            yield (formula := pending.pop())
            fresh = [part for part in dict.fromkeys(formula.parts) if part not in seen]
            seen.update(fresh)
            pending += fresh

    def __mul__(self, other: Operand) -> "Formula":
        right = as_formula(other)
        for factor, rest in ((self, right), (right, self)):
            if isinstance(factor, Constant):
                return _sum([(factor.value, rest)])
        return Convex(self, right, ZERO)

    def __add__(self, other: Operand) -> "Formula":
        right = as_formula(other)
        for (condition, then), (opposite, otherwise) in (
            (one, two) for one in _as_products(self) for two in _as_products(right)
        ):
            if _are_complements(condition, opposite):
                return Convex(condition, then, otherwise)
        return _sum([(Fraction(1), self), (Fraction(1), right)])

    def __sub__(self, other: Operand) -> "Formula":
        return _sum([(Fraction(1), self), (Fraction(-1), as_formula(other))])

    def __rsub__(self, other: Operand) -> "Formula":
        return as_formula(other) - self

    def __truediv__(self, divisor: float | Fraction) -> "Formula":
        return self * (1 / as_fraction(as_entry(divisor)))

    def __invert__(self) -> "Formula":
        return 1 - self

    def __or__(self, other: Operand) -> "Formula":
        return Convex(self, ONE, as_formula(other))

    def __bool__(self) -> bool:
        raise ModelError("a formula has no truth value; write &, | and ~ for and, or and not")

    __rmul__ = __and__ = __rand__ = __mul__
    __radd__, __ror__ = __add__, __or__


@dataclass(frozen=True, eq=False)
class Constant(Formula):
    value: Fraction


@dataclass(frozen=True, eq=False)
class Atom(Formula):
    relation: str
    arguments: tuple[str, ...]

    def __str__(self) -> str:
        return f"{self.relation}({','.join(self.arguments)})"


@dataclass(frozen=True, eq=False)
class Equal(Formula):
    arguments: tuple[str, str]


@dataclass(frozen=True, eq=False)
class Convex(Formula):
    """condition * then + (1 - condition) * otherwise"""

    condition: Formula
    then: Formula
    otherwise: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return self.condition, self.then, self.otherwise


@dataclass(frozen=True, eq=False)
class Sum(Formula):
    """It must stay within [0, 1] whatever values in [0, 1] its terms take."""

    constant: Fraction
    terms: tuple[tuple[Fraction, Formula], ...]

    @property
    def parts(self) -> tuple[Formula, ...]:
        return tuple(term for _, term in self.terms)


@dataclass(frozen=True, eq=False)
class Combination(Formula):
    """The function of each of `inputs`, once for each binding of `over` that satisfies `where`."""

    function: Function
    inputs: tuple[Formula, ...]
    over: tuple[Variable, ...]
    where: Formula

    @property
    def parts(self) -> tuple[Formula, ...]:
        return *self.inputs, self.where


class Definition(NamedTuple):
    parameters: tuple[str, ...]
    formula: Formula


ZERO, ONE = Constant(Fraction(0)), Constant(Fraction(1))


def variables(names: str) -> tuple[Variable, ...]:
    """Logical variables, from their names with spaces between."""
    return tuple(map(Variable, names.split()))


def relations(names: str) -> tuple[Relation, ...]:
    return tuple(map(Relation, names.split()))


def equal(one: object, other: object) -> Formula:
    return Equal((_term(one), _term(other)))


def when(condition: Operand, then: Operand, otherwise: Operand) -> Formula:
    """The convex combination, which for a condition that is true or false is a plain choice."""
    return Convex(as_formula(condition), as_formula(then), as_formula(otherwise))


def combine(
    function: Function,
    *inputs: Operand,
    over: Variable | Iterable[Variable] = (),
    where: Operand = ONE,
) -> Formula:
    """`function` is "noisy-or", "max", "min", "mean", or a function of a list of fractions."""
    bound = (over,) if isinstance(over, str) else tuple(over)
    if not callable(function) and function not in BUILT_IN:
        raise ModelError(f"there is no function {function!r}; choose from {', '.join(BUILT_IN)}")
    if not all(isinstance(each, Variable) for each in bound) or len(set(bound)) < len(bound):
        raise ModelError(f"`over` takes distinct logical variables, not {over!r}")
    return Combination(function, tuple(map(as_formula, inputs)), bound, as_formula(where))


def as_formula(value: Operand) -> Formula:
    if isinstance(value, Formula):
        return value
    try:
        return Constant(as_fraction(as_entry(value)))
    except (ArithmeticError, ValueError):
        raise ModelError(f"{value!r} is neither a formula nor a number") from None


def _term(argument: object) -> str:
    return argument if isinstance(argument, Variable) else str(argument)


def _sum(terms: Iterable[tuple[Fraction, Formula]]) -> Formula:
    constant, weights = Fraction(), dict[object, tuple[Fraction, Formula]]()
    for scale, formula in terms:
        if isinstance(formula, Constant):
            constant += scale * formula.value
            continue
        flat = formula if isinstance(formula, Sum) else Sum(Fraction(), ((Fraction(1), formula),))
        constant += scale * flat.constant
        for weight, term in flat.terms:
            weights[_key(term)] = weights.get(_key(term), (0, term))[0] + scale * weight, term
    return Sum(constant, tuple(weights.values())) if weights else Constant(constant)


def _key(formula: Formula) -> object:
    """An atom written twice is one term."""
    if isinstance(formula, Atom):
        return formula.relation, *((type(term), term) for term in formula.arguments)
    return formula


def _as_products(formula: Formula) -> list[tuple[Formula, Formula]]:
    if isinstance(formula, Convex) and formula.otherwise is ZERO:
        return [(formula.condition, formula.then), (formula.then, formula.condition)]
    if isinstance(formula, Sum) and len(formula.terms) == 1:
        weight, term = formula.terms[0]
        if formula.constant in (0, -weight):
            return [(1 - term if formula.constant else term, Constant(abs(weight)))] * (
                (weight > 0) == (formula.constant == 0)
            )
    return [(formula, ONE)]


def _are_complements(one: Formula, other: Formula) -> bool:
    total = _sum([(Fraction(1), one), (Fraction(1), other)])
    return isinstance(total, Sum) and total.constant == 1 and not any(w for w, _ in total.terms)
