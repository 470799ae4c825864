"""Constraints as users write them. They name variables and states, and belong to no model.

An operator only links its operands, in constant time. So a long sum or conjunction is a deep
tree, and every walk over one keeps its own stack.
"""

import math
import numbers
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from types import MappingProxyType
from typing import Any, ClassVar, NoReturn, TypeAlias

from bayesat.models.entries import as_entry, as_fraction
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence
from bayesat.models.walks import bottom_up

Number: TypeAlias = float | Fraction | Decimal
Operand: TypeAlias = "Expression | Number"
Pieces: TypeAlias = "list[str | Expression]"

BARE_NAME = r"[\w.+\-/]+"
"""A name that needs no quotes in text."""


class Expression:
    """A number that depends on the assignment: a sum, or a constraint counted as 0 or 1."""

    __array_ufunc__ = None  # a numpy number on the left leaves the operation to us
    __hash__ = object.__hash__

    def __add__(self, other: Operand) -> "Sum":
        return _sum((1, self), (1, other))

    def __radd__(self, other: Operand) -> "Sum":
        return _sum((1, other), (1, self))

    def __sub__(self, other: Operand) -> "Sum":
        return _sum((1, self), (-1, other))

    def __rsub__(self, other: Operand) -> "Sum":
        return _sum((1, other), (-1, self))

    def __neg__(self) -> "Sum":
        return self * -1

    def __mul__(self, factor: Number) -> "Sum":
        return _sum((_exactly(factor), self))

    def __rmul__(self, factor: Number) -> "Sum":
        return self * factor

    def __truediv__(self, divisor: Number) -> "Sum":
        return self * (1 / _exactly(divisor))

    def __le__(self, other: Operand) -> "Constraint":
        return Comparison(self - other, "<=")

    def __lt__(self, other: Operand) -> "Constraint":
        return Comparison(self - other, "<")

    def __ge__(self, other: Operand) -> "Constraint":
        return Comparison(self - other, ">=")

    def __gt__(self, other: Operand) -> "Constraint":
        return Comparison(self - other, ">")

    def __eq__(self, other: Any) -> "Constraint":  # type: ignore[override]
        return Comparison(self - other, "==")

    def __ne__(self, other: Any) -> "Constraint":  # type: ignore[override]
        return Comparison(self - other, "!=")

    def __bool__(self) -> NoReturn:
        raise QueryError(
            "a constraint has no truth value in Python: write &, | and ~ for and, or and not, "
            "and put comparisons in brackets, as in (1 <= x) & (x <= 2)"
        )

    def __repr__(self) -> str:
        """The text that `parse_constraint` reads."""
        text: list[str] = []
        pending: Pieces = [self]
        while pending:
            piece = pending.pop()
            if isinstance(piece, str):
                text.append(piece)
            else:
                pending += reversed(piece._pieces())
        return "".join(text)

    def _pieces(self) -> Pieces:
        raise NotImplementedError


class Constraint(Expression):
    """A statement about an assignment. Combine with `&`, `|`, `~`, or count it as 0 or 1."""

    def __and__(self, other: "Constraint | Evidence") -> "Constraint":
        return And((self, as_constraint(other)))

    def __rand__(self, other: Evidence) -> "Constraint":
        return as_constraint(other) & self

    def __or__(self, other: "Constraint | Evidence") -> "Constraint":
        return Or((self, as_constraint(other)))

    def __ror__(self, other: Evidence) -> "Constraint":
        return as_constraint(other) | self

    def __invert__(self) -> "Constraint":
        return Not(self)

    def implies(self, other: "Constraint | Evidence") -> "Constraint":
        return ~self | other

    def operands(self) -> Sequence["Constraint"]:
        return ()


@dataclass(frozen=True, eq=False, repr=False)
class Is(Constraint):
    """The variable is in this state, or in one of a set of states."""

    variable: object
    state: object

    def __post_init__(self) -> None:
        state = self.state
        if hasattr(state, "items"):
            state = MappingProxyType(dict(state.items()))
        elif isinstance(state, Iterable) and not isinstance(state, str):
            state = frozenset(state) if isinstance(state, set | frozenset) else tuple(state)
        object.__setattr__(self, "state", state)

    def _pieces(self) -> Pieces:
        if isinstance(self.state, Mapping):
            states = [f"{_quoted(state)}:{weight}" for state, weight in self.state.items()]
        elif isinstance(self.state, frozenset | tuple):
            states = sorted(map(_quoted, self.state))
        else:
            states = [_quoted(self.state)]
        return [f"{_quoted(self.variable)}={','.join(states)}"]


@dataclass(frozen=True, eq=False, repr=False)
class Not(Constraint):
    operand: Constraint

    def operands(self) -> Sequence[Constraint]:
        return (self.operand,)

    def _pieces(self) -> Pieces:
        return ["not ", *_bracketed(self.operand)]


@dataclass(frozen=True, eq=False, repr=False)
class Junction(Constraint):
    parts: tuple[Constraint, ...]
    _word: ClassVar[str]
    _without_parts: ClassVar[str]

    def operands(self) -> Sequence[Constraint]:
        """The parts, with junctions of the same kind opened up."""
        nodes: Iterator[Constraint] = bottom_up(self, self._opened)
        return [node for node in nodes if type(node) is not type(self)]

    def _opened(self, node: Constraint) -> Sequence[Constraint]:
        return node.parts if isinstance(node, type(self)) else ()

    def _pieces(self) -> Pieces:
        pieces = [p for part in self.operands() for p in (self._word, *_bracketed(part))]
        return pieces[1:] or [self._without_parts]


class And(Junction):
    _word, _without_parts = " and ", "0 == 0"


class Or(Junction):
    _word, _without_parts = " or ", "0 == 1"


@dataclass(frozen=True, eq=False, repr=False)
class Sum(Expression):
    """A constant plus multiples of other expressions."""

    terms: tuple[tuple[Fraction, Expression], ...]
    constant: Fraction

    def expanded(self) -> tuple[list[tuple[Fraction, Constraint]], Fraction]:
        """The same as multiples of constraints, in the order written, and a constant."""
        root: Expression = self
        nodes = list(bottom_up(root, _summands))
        multiple: dict[int, Fraction] = defaultdict(Fraction, {id(self): Fraction(1)})
        constant = Fraction(0)
        for node in reversed(nodes):
            if isinstance(node, Sum):
                constant += multiple[id(node)] * node.constant
                for coefficient, term in node.terms:
                    multiple[id(term)] += multiple[id(node)] * coefficient
        return [(multiple[id(n)], n) for n in nodes if isinstance(n, Constraint)], constant

    def _pieces(self) -> Pieces:
        terms, constant = self.expanded()
        sign = "-" if constant < 0 else "+"
        return _written(terms) + [f" {sign} {_numeral(abs(constant))}"] * bool(constant)


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Constraint):
    """`difference` stands in `relation` to zero."""

    difference: Sum
    relation: str

    def operands(self) -> Sequence[Constraint]:
        return [term for _, term in self.difference.expanded()[0]]

    def _pieces(self) -> Pieces:
        terms, constant = self.difference.expanded()
        return [*_written(terms), f" {self.relation} {_numeral(-constant)}"]


def as_constraint(given: object) -> Constraint:
    """A constraint as it is, or evidence as the conjunction of its findings."""
    if isinstance(given, Constraint):
        return given
    if hasattr(given, "items"):
        return And(tuple(Is(variable, state) for variable, state in given.items()))
    hint = "; a comparison needs brackets, as in (x <= 2) & y"
    raise QueryError(
        f"{given!r} is not a constraint, such as Is('A', 'yes') or {{'A': 'yes'}}"
        + hint * isinstance(given, Sum | numbers.Number)
    )


def split(constraint: Constraint) -> tuple[dict[Any, object], list[Constraint]]:
    """The plain findings of a conjunction, one for each variable, and whatever else it demands."""
    parts = And((constraint,)).operands()
    chosen: dict[str, Is] = {}
    for part in parts:
        if isinstance(part, Is):
            name = str(part.variable)
            # What may be a likelihood goes first, since it can only be evidence.
            if name not in chosen or isinstance(part.state, Mapping | tuple):
                chosen[name] = part
    taken = set(map(id, chosen.values()))
    evidence = {finding.variable: finding.state for finding in chosen.values()}
    return evidence, [part for part in parts if id(part) not in taken]


def _summands(node: Expression) -> Sequence[Expression]:
    return [term for _, term in node.terms] if isinstance(node, Sum) else ()


def _sum(*multiples: tuple[int | Fraction, Operand]) -> Sum:
    terms = tuple((Fraction(c), term) for c, term in multiples if isinstance(term, Expression))
    constants = (c * _exactly(term) for c, term in multiples if not isinstance(term, Expression))
    return Sum(terms, sum(constants, Fraction(0)))


def _exactly(number: object) -> Fraction:
    if isinstance(number, Expression):
        raise QueryError("constraints are linear: for the product of two indicators, write a & b")
    if isinstance(number, numbers.Rational):
        return Fraction(int(number.numerator), int(number.denominator))
    if not isinstance(number, numbers.Real | Decimal) or not math.isfinite(number):
        raise QueryError(f"a linear constraint takes indicators and finite numbers, not {number!r}")
    return as_fraction(as_entry(number))


def _written(terms: Sequence[tuple[Fraction, Constraint]]) -> Pieces:
    pieces: Pieces = []
    for coefficient, term in terms:
        plus, minus = (" + ", " - ") if pieces else ("", "-")
        times = "" if abs(coefficient) == 1 else f"{_numeral(abs(coefficient))}*"
        pieces += [f"{minus if coefficient < 0 else plus}{times}[", term, "]"]
    return pieces or ["0"]


def _numeral(number: Fraction) -> str:
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if decimal == number else str(number)


def _bracketed(part: Constraint) -> Pieces:
    return [part] if isinstance(part, Is | Not) else ["(", part, ")"]


def _quoted(label: object) -> str:
    text = str(label)
    if re.fullmatch(BARE_NAME, text):
        return text
    return '"' + text.replace('"', '""') + '"'
