"""Constraints as text: `A=y and not (B=n or C=low,mid)`, `2*[A=y] + 3*[B=y] <= 4`."""

import functools
from fractions import Fraction
from typing import Any

from lark import Lark, Token, UnexpectedInput, UnexpectedToken
from lark.exceptions import VisitError
from lark.visitors import Transformer_NonRecursive, v_args

from bayesat.models.constraints.expressions import (
    BARE_NAME,
    And,
    Comparison,
    Constraint,
    Is,
    Or,
    Sum,
)
from bayesat.models.entries import as_entry, as_fraction
from bayesat.models.errors import QueryError, UnknownName
from bayesat.models.labels import Labels
from bayesat.models.model import Model

_NAME = rf"""(?:"(?:[^"]|"")*"|'(?:[^']|'')*'|{BARE_NAME})""".replace("/", r"\/")

# A variable is known by the sign that follows it, so it may be named "2" or "not".
_GRAMMAR = rf"""
?start: disjunction | disjunction _IMPLIES start -> implication
?disjunction: conjunction (_OR conjunction)*
?conjunction: negation (_AND negation)*
?negation: _NOT negation -> negated | "(" start ")" | finding | comparison
finding: VARIABLE (EQUALS | DIFFERS) STATE ("," STATE)*
comparison: sum (RELATION | DIFFERS | EQUALS) sum
sum: [SIGN] term (SIGN term)*
term: NUMBER -> constant | [NUMBER "*"] "[" start "]"

VARIABLE.2: /{_NAME}(?=\s*(?:=(?!=)|!=)(?!\s*\[))/
STATE: /{_NAME}/
NUMBER: /\d+\/\d+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?/
RELATION.1: /[<>]=?|==/
EQUALS: "="
DIFFERS: "!="
SIGN: "+" | "-"
_AND: /and\b|&/i
_OR: /or\b|\|/i
_NOT: /not\b|~/i
_IMPLIES: /implies\b/i
%ignore /\s+/
"""

_EXPECTED = {
    "VARIABLE": "a finding such as A=yes, or a sum such as [A=yes] + [B=no]",
    "STATE": "a state, in quotes if it has spaces or signs",
    "LSQB": "an indicator such as [A=yes]",
    "STAR": "'*' or a comparison such as <= 2",
    "RELATION": "a comparison such as <= 2",
    "_AND": "'and', 'or', 'implies' or a matching bracket",
    "RPAR": "a matching bracket",
    "RSQB": "a matching bracket",
    "$END": "the end",
}
_SHOWN = 36  # characters on each side of a fault


def parse_constraint(text: str, model: Model) -> Constraint:
    """The constraint that `text` spells, with its names checked against the model."""
    try:
        constraint: Constraint = _Reader(text, model).transform(_parser().parse(text))
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        accepted = error.interactive_parser.accepts()  # type: ignore[no-untyped-call]
        expected = next((told for kind, told in _EXPECTED.items() if kind in accepted), "'='")
        position = len(text) if at_end else error.pos_in_stream or 0
        raise QueryError(_pointing(f"expected {expected}", text, position)) from None
    except VisitError as error:
        raise error.orig_exc from None
    return constraint


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


@v_args(inline=True)
class _Reader(Transformer_NonRecursive[Token, Any]):
    """A method for each rule of the grammar."""

    def __init__(self, text: str, model: Model) -> None:
        super().__init__()
        self._text, self._model = text, model

    def implication(self, premise: Constraint, conclusion: Constraint) -> Constraint:
        return premise.implies(conclusion)

    def disjunction(self, *parts: Constraint) -> Constraint:
        return Or(parts)

    def conjunction(self, *parts: Constraint) -> Constraint:
        return And(parts)

    def negated(self, operand: Constraint) -> Constraint:
        return ~operand

    def finding(self, name: Token, sign: Token, *listed: Token) -> Constraint:
        variable = self._position(self._model.names, name)
        labels = self._model.states[variable]
        states = {labels.names[self._position(labels, state)] for state in listed}
        finding = Is(self._model.names.names[variable], states if len(states) > 1 else min(states))
        return finding if sign == "=" else ~finding

    def comparison(self, left: Sum, relation: Token, right: Sum) -> Constraint:
        return Comparison(left - right, "==" if relation == "=" else str(relation))

    def sum(self, *items: Any) -> Sum:
        signs = (Fraction(-1 if sign == "-" else 1) for sign in items[::2])
        return Sum(tuple(zip(signs, items[1::2], strict=True)), Fraction(0))

    def term(self, coefficient: Token | None, indicator: Constraint) -> Sum:
        return indicator * (1 if coefficient is None else self._number(coefficient))

    def constant(self, number: Token) -> Sum:
        return Sum((), self._number(number))

    def _number(self, token: Token) -> Fraction:
        try:
            return as_fraction(as_entry(str(token)))
        except ValueError as error:
            raise QueryError(_pointing(str(error), self._text, token.start_pos or 0)) from None

    def _position(self, labels: Labels, token: Token) -> int:
        label, quote = str(token), token[0]
        try:
            return labels.position(
                label[1:-1].replace(2 * quote, quote) if quote in "'\"" else label
            )
        except UnknownName as error:
            raise UnknownName(_pointing(str(error), self._text, token.start_pos or 0)) from None


def _pointing(cause: str, text: str, position: int) -> str:
    first = max(0, position - _SHOWN)
    excerpt = "".join(c if c.isprintable() else " " for c in text[first : position + _SHOWN])
    caret = " " * (position - first) + "^"
    return f"in the constraint, at character {position + 1}: {cause}\n  {excerpt}\n  {caret}"
