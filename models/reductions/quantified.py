"""Counting the models of a quantified formula, by a relational network on two objects.

After Mauá and Cozman, "The Effect of Combination Functions on the Complexity of Relational Bayesian
Networks". A free variable is a fair relation without arguments. A quantified one is a logical
variable, true when it equals z, so that max is "exists" and min is "for all".
"""

import itertools
import operator
from collections.abc import Iterable
from dataclasses import dataclass
from fractions import Fraction

from bayesat.models.checks import at_least
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.formats import FilePath, dimacs, opened
from bayesat.models.formats.text import read_text
from bayesat.models.reductions.formulas import checked_clauses
from bayesat.models.reductions.records import Count, Reduction, check_size
from bayesat.models.relational.formulas import (
    MAX,
    MIN,
    ONE,
    ZERO,
    Atom,
    Formula,
    Operand,
    Relation,
    Variable,
    combine,
    equal,
)
from bayesat.models.relational.network import RelationalNetwork
from bayesat.models.walks import in_pairs

MAX_LEVELS = 100  # the product of the clauses takes the rest of a formula's depth

_FUNCTIONS = {"a": MIN, "e": MAX}
_SUFFIXES = ".qdimacs", ".qcnf", ".cnf", ".dimacs"
_Z = Variable("z")


@dataclass(frozen=True, init=False)
class QuantifiedFormula:
    """Blocks such as `("a", [3, 4])` and `("e", [5])`, outermost first, and clauses as in DIMACS.

    The variables from 1 to `count` that are in no block are free.
    """

    prefix: dict[int, str]
    clauses: list[list[int]]
    count: int

    def __init__(
        self,
        blocks: Iterable[tuple[str, Iterable[int]]],
        clauses: Iterable[Iterable[int]],
        count: int | None = None,
    ) -> None:
        prefix: dict[int, str] = {}
        for quantifier, variables in blocks:
            if quantifier not in _FUNCTIONS:
                raise QueryError(f"a quantifier is 'a' or 'e', not {quantifier!r}")
            for variable in variables:
                if variable in prefix:
                    raise QueryError(f"the variable {variable} is quantified twice")
                prefix[at_least(1, "a quantified variable", variable)] = quantifier
        listed, largest = checked_clauses(clauses, None, max(prefix, default=0))
        count = largest if count is None else at_least(largest, "the count of variables", count)
        check_size(count)
        object.__setattr__(self, "prefix", prefix)
        object.__setattr__(self, "clauses", listed)
        object.__setattr__(self, "count", count)

    @classmethod
    def load(cls, path: FilePath) -> "QuantifiedFormula":
        """From a QDIMACS file."""
        with opened(path, "a quantified formula", dict.fromkeys(_SUFFIXES)) as (file, _):
            cnf = dimacs.read_clauses(read_text(file), check_size, quantified=True)
        blocks = [(quantifier, [variable]) for variable, quantifier in cnf.prefix.items()]
        return cls(blocks, cnf.clauses, cnf.variable_count)


def qbf(qdimacs: QuantifiedFormula) -> Reduction[int]:
    """#QBF: how many assignments to the free variables make it true. A level per quantifier."""
    levels = [[variable] for variable in _prefix(qdimacs)]
    return _counting(qdimacs, levels, split_clauses=False)


def pi_k_sat(qdimacs: QuantifiedFormula) -> Reduction[int]:
    """The same count with a level per block, and no nesting in the clauses' relations."""
    prefix = _prefix(qdimacs)
    levels = [list(block) for _, block in itertools.groupby(prefix, prefix.get)]
    return _counting(qdimacs, levels, split_clauses=True)


def _prefix(source: object) -> dict[int, str]:
    if not isinstance(source, QuantifiedFormula):
        raise QueryError(f"expected a QuantifiedFormula, not a {type(source).__name__}")
    return source.prefix


def _counting(
    source: QuantifiedFormula, levels: list[list[int]], split_clauses: bool
) -> Reduction[int]:
    if len(levels) > MAX_LEVELS:
        raise LimitExceeded(f"the quantifiers nest {len(levels):,} deep; the limit is {MAX_LEVELS}")
    free = [number for number in range(1, source.count + 1) if number not in source.prefix]
    formulas: dict[Atom, Operand] = {_x(number): Fraction(1, 2) for number in free}
    heads = []
    for number, clause in enumerate(source.clauses, 1):
        bound = [literal for literal in clause if abs(literal) in source.prefix]
        arguments = *dict.fromkeys(map(_y, bound)), _Z
        holds = in_pairs(operator.or_, [_signed(n, equal(_y(n), _Z)) for n in bound], ZERO)
        rest = [_signed(n, _x(n)) for n in clause if abs(n) not in source.prefix] or [ZERO]
        cases = [combine(MAX, ONE, where=holds), combine(MAX, *rest, where=~holds)]
        if split_clauses:
            parts = [Relation(f"{letter}{number}")(*arguments) for letter in "de"]
            formulas.update(zip(parts, cases, strict=True))
            cases = list(parts)
        heads.append(Relation(f"c{number}")(*arguments))
        formulas[heads[-1]] = combine(MAX, *cases)
    body = in_pairs(operator.mul, heads, ONE)
    for level in reversed(levels):
        body = combine(_FUNCTIONS[source.prefix[level[0]]], body, over=map(_y, level))
    formulas[Relation("w")(_Z)] = body
    return Reduction(
        Count(RelationalNetwork(formulas, domain=2), {"w(1)": "True"}),
        lambda share: int(share * 2 ** len(free)),
        f"2^{len(free)} Pr(w(1)=True) assignments to the free variables make the formula true",
    )


def _x(literal: int) -> Atom:
    return Relation(f"x{abs(literal)}")()


def _y(literal: int) -> Variable:
    return Variable(f"y{abs(literal)}")


def _signed(literal: int, formula: Formula) -> Formula:
    return formula if literal > 0 else ~formula
