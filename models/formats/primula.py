"""Relational networks in Primula's syntax (`.rbn`)."""

import functools
import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from typing import Any

from lark import Lark, Token, Tree, UnexpectedInput

from bayesat.models.errors import ModelError, UnknownName
from bayesat.models.formats.text import FormatError, last_line, line_at
from bayesat.models.relational import formulas
from bayesat.models.relational.checks import FormulaError
from bayesat.models.relational.domain import Domain
from bayesat.models.relational.formulas import Atom, Formula, Variable
from bayesat.models.relational.network import RelationalNetwork

_GRAMMAR = r"""
start: (relation | macro)*
relation: NAME "(" _parameters? ")" "=" formula ";"
macro: MACRO ("(" _parameters? ")")? "=" formula ";"
_parameters: _TYPE? NAME ("," _TYPE? NAME)*

?formula: either
    | "WIF" formula "THEN" formula "ELSE" formula -> convex
    | "COMBINE" inputs "WITH" FUNCTION over ["WHERE" either] -> combination
inputs: formula ("," formula)*
over: ("FORALL" _parameters?)?
?either: both | either "|" both
?both: sum | both "&" sum
?sum: product | sum "+" product | sum "-" product -> difference
?product: unary | product "*" unary
?unary: "~" unary -> negation
    | "(" formula ")"
    | NUMBER -> number
    | "true" -> true
    | "false" -> false
    | NAME "(" _terms? ")" -> atom
    | MACRO ("(" _terms? ")")? -> call
    | "[" _term "=" _term "]" -> equal
    | NAME "=" _term -> equal
_terms: _term ("," _term)*
_term: NAME | NUMBER

_TYPE: /\[\s*Domain\s*\]/
NAME: /[^\W\d][\w.]*(-[^\W\d][\w.]*)*/
MACRO: /@[\w.-]+/
FUNCTION: /[\w-]+/
NUMBER: /\d+\/\d+|(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?/
%ignore /\s+/
"""

_FUNCTIONS = {"n-or": formulas.NOISY_OR} | {name: name for name in formulas.BUILT_IN}
_OUTSIDE = {
    "a parameter to be learned": r"[#$]\w+",
    "a type other than Domain": r"\[\s*(?!Domain\b)\w+\s*\]",
    "a categorical relation": r"\bSOFTMAX\b",
    "a neural network": r"\bCOMPUTEWITH\w+",
    "the old notation": r"(?<![\w-])[\w-]*[{:]",
}
_OPERATORS = {
    "either": Formula.__or__,
    "both": Formula.__and__,
    "sum": Formula.__add__,
    "difference": Formula.__sub__,
    "product": Formula.__mul__,
    "negation": Formula.__invert__,
    "convex": formulas.when,
}
_MOST_EXPANSIONS = 100_000


def read_network(text: str, domain: Domain) -> RelationalNetwork:
    text = re.sub(r"%.*", "", text)
    for construct, pattern in _OUTSIDE.items():
        if found := re.search(pattern, text):
            cause = (
                f"{construct} ({found[0]}) is outside the part of Primula's language that we read"
            )
            raise FormatError(cause, line_at(text, found.start()))
    try:
        statements: list[Any] = _parser().parse(text).children
    except UnexpectedInput as error:
        word = getattr(error, "token", None) or getattr(error, "char", None)
        if not word:
            raise FormatError(
                "the file ends in the middle of a definition", last_line(text)
            ) from None
        raise FormatError(f"unexpected {str(word)!r}", error.line) from None
    reader, heads = _Reader(domain), {}
    for statement in statements:
        if statement.data == "macro":
            reader.define(statement)
    for statement in statements:
        if statement.data == "relation":
            name, *parameters, body = statement.children
            scope = {str(each): Variable(each) for each in parameters}
            head = Atom(str(name), tuple(map(Variable, parameters)), line=name.line)
            heads[head] = reader.formula(body, scope, 0)
    if not heads:
        raise FormatError("it defines no relation")
    try:
        return RelationalNetwork(heads, domain)
    except FormulaError as error:
        raise FormatError(str(error), error.line) from None


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", propagate_positions=True)


class _Reader:
    """Parse trees to formulas. A macro is expanded once for each list of arguments."""

    def __init__(self, domain: Domain) -> None:
        self._domain = domain
        self._macros: dict[str, tuple[list[str], Tree[Token]]] = {}
        self._expanded: dict[object, Formula | None] = {}

    def define(self, macro: Any) -> None:
        name, *parameters, body = macro.children
        if name in self._macros:
            raise FormatError(f"the macro {name} is defined twice", name.line)
        self._macros[str(name)] = list(map(str, parameters)), body

    def formula(self, tree: Any, scope: Mapping[str, str], depth: int) -> Formula:
        line = getattr(tree.meta, "line", None)
        if depth > formulas.MAX_DEPTH:
            raise FormatError(f"a formula is nested more than {formulas.MAX_DEPTH} deep", line)
        try:
            formula = self._unplaced(tree, scope, depth + 1)
        except ModelError as error:
            raise FormatError(str(error), line) from None
        return formula if formula.line else replace(formula, line=line)

    def _unplaced(self, tree: Any, scope: Mapping[str, str], depth: int) -> Formula:
        kind, children = tree.data, tree.children
        if kind in _OPERATORS:
            operator: Any = _OPERATORS[kind]
            result: Formula = operator(*(self.formula(child, scope, depth) for child in children))
            return result
        if kind == "combination":
            return self._combination(children, scope, depth)
        if kind in ("true", "false", "number"):
            return formulas.as_formula(str(children[0]) if children else Fraction(kind == "true"))
        if kind == "equal":
            return formulas.equal(*(self._term(child, scope) for child in children))
        name, arguments = children[0], tuple(self._term(child, scope) for child in children[1:])
        return Atom(str(name), arguments) if kind == "atom" else self._call(name, arguments, depth)

    def _combination(self, children: Any, scope: Mapping[str, str], depth: int) -> Formula:
        inputs, function, over, where = children
        if function not in _FUNCTIONS:
            cause = f"the combination function {function} is outside the part of Primula's language"
            raise FormatError(f"{cause} that we read (n-or, mean, max, min)", function.line)
        inner = dict(scope)
        for name in map(str, over.children):
            fresh = name
            while any(fresh == term for other, term in inner.items() if other != name):
                fresh += "'"  # or it would capture an argument of the macro that it stands in
            inner[name] = Variable(fresh)
        return formulas.combine(
            _FUNCTIONS[function],
            *(self.formula(each, inner, depth) for each in inputs.children),
            over=[Variable(inner[name]) for name in over.children],
            where=formulas.ONE if where is None else self.formula(where, inner, depth),
        )

    def _call(self, name: Token, arguments: tuple[str, ...], depth: int) -> Formula:
        if name not in self._macros:
            raise FormatError(f"the macro {name} is not defined", name.line)
        parameters, body = self._macros[name]
        if len(arguments) != len(parameters):
            raise FormatError(
                f"{name} has arity {len(parameters)}, not {len(arguments)}", name.line
            )
        key = str(name), *((type(term), term) for term in arguments)
        if len(self._expanded) > _MOST_EXPANSIONS:
            raise FormatError(f"its macros expand more than {_MOST_EXPANSIONS:,} times", name.line)
        if key not in self._expanded:
            self._expanded[key] = None
            self._expanded[key] = self.formula(
                body, dict(zip(parameters, arguments, strict=True)), depth
            )
        if (formula := self._expanded[key]) is None:
            raise FormatError(f"the macro {name} calls itself", name.line)
        return formula

    def _term(self, token: Token, scope: Mapping[str, str]) -> str:
        """A name that is not bound is an object, if it is spelt exactly as one."""
        if token in scope:
            return scope[token]
        try:
            if self._domain.find(str(token)) == token:
                return str(token)
        except UnknownName as error:
            if token.type == "NUMBER":
                raise FormatError(str(error), token.line) from None
        raise FormatError(f"the logical variable {token} is free, and is no object", token.line)
