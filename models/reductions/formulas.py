"""Propositional formulas: constraints over variables that are true or false, in a given order."""

import functools
import numbers
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from lark import Lark, Token, Transformer, UnexpectedInput, UnexpectedToken, v_args

from bayesat.models.constraints.expressions import And, Comparison, Constraint, Is, Or
from bayesat.models.errors import QueryError
from bayesat.models.formats import FilePath, dimacs, opened
from bayesat.models.formats.text import read_text
from bayesat.models.labels import Labels
from bayesat.models.model import names_in
from bayesat.models.reductions.records import check_size
from bayesat.models.walks import bottom_up

_GRAMMAR = r"""
?start: disjunction | disjunction ("implies"i | "->" | "\u2192") start -> implication
?disjunction: conjunction (("or"i | "|" | "||" | "\u2228") conjunction)*
?conjunction: negation (("and"i | "&" | "&&" | "\u2227") negation)*
?negation: ("not"i | "~" | "!" | "\u00ac") negation -> negated | "(" start ")" | NAME -> variable
NAME: /\w+/
%ignore /\s+/
"""


@dataclass(frozen=True, eq=False, init=False)
class Formula:
    """From text such as `~(x1 | x2) | ~x3`, or a constraint on findings such as `Is("a", True)`.

    `variables` go from the most significant to the least, and may include some that the formula
    does not mention. By default they are sorted by name, with x2 before x10.
    """

    constraint: Constraint
    variables: tuple[str, ...]

    def __init__(self, formula: str | Constraint, variables: Iterable[object] | None = None):
        constraint = _parsed(formula) if isinstance(formula, str) else formula
        if not isinstance(constraint, Constraint):
            raise QueryError(f"a formula is text or a constraint, not {formula!r}")
        nodes = bottom_up(constraint, operands)
        used = dict.fromkeys(str(node.variable) for node in nodes if isinstance(node, Is))
        ordered = Labels(sorted(used, key=_naturally) if variables is None else names_in(variables))
        check_size(len(ordered.names))
        for name in used:
            if name not in ordered.positions:
                raise QueryError(f"the formula mentions {name!r}, which is not among its variables")
        object.__setattr__(self, "constraint", constraint)
        object.__setattr__(self, "variables", ordered.names)

    @classmethod
    def from_clauses(cls, clauses: Iterable[Iterable[int]], count: int | None = None) -> "Formula":
        """From signed numbers, as in DIMACS. The variables are x1 up to x`count`."""
        listed, count = checked_clauses(clauses, count)
        parts = (Or(tuple(Is(f"x{abs(n)}", bool(n > 0)) for n in clause)) for clause in listed)
        return cls(And(tuple(parts)), [f"x{number + 1}" for number in range(count)])

    @classmethod
    def load(cls, path: FilePath) -> "Formula":
        """From a DIMACS file without weights."""
        with opened(path, "a formula", dict.fromkeys([".cnf", ".dimacs"])) as (file, _):
            cnf = dimacs.read_clauses(read_text(file), check_size)
        return cls.from_clauses(cnf.clauses, cnf.variable_count)


def checked_clauses(
    clauses: Iterable[Iterable[int]], count: int | None, least: int = 0
) -> tuple[list[list[int]], int]:
    """The clauses, and the number of variables: by default the largest named, or `least`."""
    listed = [list(clause) for clause in clauses]
    literals = [literal for clause in listed for literal in clause]
    if not all(isinstance(literal, numbers.Integral) and literal for literal in literals):
        raise QueryError("a clause lists whole numbers other than 0, such as [1, -2]")
    count = max([least, *map(abs, literals)]) if count is None else count
    check_size(max(count, len(listed)))
    return listed, count


def operands(node: Constraint) -> Sequence[Constraint]:
    if isinstance(node, Comparison):
        raise QueryError(f"a formula is made of and, or and not, and has no comparison: {node!r}")
    return node.operands()


def _naturally(name: str) -> list[tuple[int, str]]:
    """Text and numerals alternate, and of two numerals the longer is the larger."""
    return [(i % 2 * len(piece), piece) for i, piece in enumerate(re.split(r"(\d+)", name))]


def _parsed(text: str) -> Any:
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        at = error.pos_in_stream or 0
        fault = "ends too soon" if at_end else f"cannot have {text[at]!r} at character {at + 1}"
        raise QueryError(f"the formula {fault}; write it as in (a | ~b) & c") from None


@functools.cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", transformer=_Reader())


@v_args(inline=True)
class _Reader(Transformer[Token, Constraint]):
    def variable(self, name: Token) -> Constraint:
        return Is(str(name), True)

    def negated(self, operand: Constraint) -> Constraint:
        return ~operand

    def conjunction(self, *parts: Constraint) -> Constraint:
        return And(parts)

    def disjunction(self, *parts: Constraint) -> Constraint:
        return Or(parts)

    def implication(self, premise: Constraint, conclusion: Constraint) -> Constraint:
        return premise.implies(conclusion)
