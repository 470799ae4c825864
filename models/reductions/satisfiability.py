"""Satisfiability problems as queries to the formula network: roots, and a node per operator.

The ranked ones follow Kwisthout, Bodlaender and van der Gaag, "The Complexity of Finding kth Most
Probable Explanations in Probabilistic Networks". Assignments are ordered as binary numbers, the
first variable most significant, and rank 1 is the largest.
"""

from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from typing import TypeAlias

from bayesat.models.checks import at_least
from bayesat.models.constraints.expressions import And, Constraint, Is, Or
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.reductions.formulas import Formula
from bayesat.models.reductions.records import Assignment, Explain, Reduction, check_size
from bayesat.models.reductions.transformations import above
from bayesat.models.reductions.wiring import TRUE, Literal, Wiring, chain_length, unused

MAX_RANKED_VARIABLES = 1000  # an entry of 2^-(n + 2) must be within the range of a double

Source: TypeAlias = Formula | Constraint | str
Truths: TypeAlias = dict[str, bool] | None

_HALF = Fraction(1, 2)
_MAJORITY = "most assignments satisfy the formula"


def majsat(formula: Source) -> Reduction[bool]:
    """Whether most assignments satisfy the formula. Pr(V) is the share that do."""
    formula = _formula(formula)
    wiring = _roots(formula)
    return above(_HALF, wiring, [_output(wiring, formula)], _MAJORITY)


def maj_2monsat(formula: Source) -> Reduction[bool]:
    """The same for clauses of two positive literals, in a network of two layers."""
    formula = _formula(formula)
    wiring = _roots(formula)
    outputs = []
    for clause in _clauses(formula):
        literals = [wiring.literal(part) for part in clause if isinstance(part, Is)]
        is_positive = all(literal.truth == (False, True) for literal in literals)
        if not (is_positive and 0 < len(clause) == len(literals) <= 2):
            shown = repr(Or(tuple(clause)))[:60] if clause else "an empty one"
            raise QueryError(f"MAJ-2MONSAT takes clauses of two positive literals, not {shown}")
        outputs.append(wiring.junction(any, literals))
    return above(_HALF, wiring, outputs, _MAJORITY)


def three_sat(formula: Source) -> Reduction[Truths]:
    """A satisfying assignment or None, by MPE with each clause observed. Clauses may be longer."""
    formula = _formula(formula)
    wiring = _roots(formula)
    outputs = [wiring.junction(any, list(map(wiring.literal, c))) for c in _clauses(formula)]
    evidence = {output.variable: TRUE for output in outputs}
    return Reduction(
        Explain(wiring.network(), evidence, exceeds=Fraction(0)),
        _way_back(formula.variables),
        "the formula is satisfiable iff the answer is yes, and the witness satisfies it",
    )


def kth_sat(formula: Source, k: int, *, always: bool = False) -> Reduction[Truths]:
    """The kth largest satisfying assignment, or None, by Kth MPE.

    With `always`, a new first variable P pads the formula to (not P or formula). The query then
    has an answer for every k up to 2^n, and one with P false stands for None.
    """
    source = formula = _ranked(formula)
    k, pad = at_least(1, "the rank", k), unused("P", source.variables) if always else None
    if pad:
        formula = Formula(Is(pad, False) | source.constraint, [pad, *source.variables])
    n = len(formula.variables)
    # Each variable's odds exceed the product of all later odds, so weights order as numbers do.
    wiring = _roots(formula, (_HALF + Fraction(2 ** (n - i) - 1, 2 ** (n + 1)) for i in range(n)))
    evidence = {_output(wiring, formula).variable: TRUE}
    query = Explain(wiring.network(), evidence, rank=k)
    return Reduction(query, _way_back(source.variables, pad), _reading(pad))


def lex_sat(formula: Source, *, always: bool = False) -> Reduction[Truths]:
    """The largest satisfying assignment, or None."""
    return kth_sat(formula, 1, always=always)


def kth_num_sat(
    formula: Source, explained: int, completions: int, k: int, *, always: bool = False
) -> Reduction[Truths]:
    """The kth largest assignment to the first m variables with exactly l satisfying completions.

    With s completions, Pr(x, C) = s / 2^(n+1) + Pr(E | x) / 2^(m+1). The second term grows with x
    and stays below 2^-(n+2), so an interval selects s = l, and Bounded Kth Partial MAP ranks.

    With `always`, a new first variable P is added, and where it is false exactly l completions
    satisfy. The query then has an answer for every k up to 2^m; P false stands for None.
    """
    source = formula = _ranked(formula)
    k, pad = at_least(1, "the rank", k), unused("P", source.variables) if always else None
    m = at_least(1, "the number of explained variables", explained)
    count = at_least(1, "the number of completions", completions)
    if m > len(source.variables):
        raise QueryError(
            f"the formula has {len(source.variables)} variables, too few to explain {m}"
        )
    first, counted = source.variables[:m], source.variables[m:]
    if count > 2 ** len(counted):
        raise QueryError(f"{len(counted)} counted variables cannot have {count} completions")
    if pad:
        padded = (Is(pad, True) & source.constraint) | (Is(pad, False) & _below(counted, count))
        formula, m = Formula(padded, [pad, *source.variables]), m + 1
    n, chosen = len(formula.variables), formula.variables[:m]
    wiring = _roots(formula)
    output = _output(wiring, formula)
    noisy = [
        wiring.add(f"Y{i}", [name], [0, Fraction(1, 2 ** (i + n - m + 1))])
        for i, name in enumerate(chosen, 1)
    ]
    either = wiring.gate("C", [output, wiring.junction(any, noisy)], lambda t: Fraction(sum(t), 2))
    between = Fraction(count, 2 ** (n + 1)), Fraction(2 * count + 1, 2 ** (n + 2))
    query = Explain(wiring.network(), {either.variable: TRUE}, chosen, k, between)
    return Reduction(query, _way_back(first, pad), _reading(pad))


def lex_num_sat(
    formula: Source, explained: int, completions: int, *, always: bool = False
) -> Reduction[Truths]:
    """The largest assignment to the first variables with exactly that many completions."""
    return kth_num_sat(formula, explained, completions, 1, always=always)


def _formula(source: Source) -> Formula:
    return source if isinstance(source, Formula) else Formula(source)


def _ranked(source: Source) -> Formula:
    formula = _formula(source)
    if len(formula.variables) > MAX_RANKED_VARIABLES:
        raise LimitExceeded(f"a ranked problem takes at most {MAX_RANKED_VARIABLES:,} variables")
    return formula


def _roots(formula: Formula, priors: Iterable[Fraction] = ()) -> Wiring:
    wiring, given = Wiring(), iter(priors)
    for name in formula.variables:
        wiring.add(name, (), [next(given, _HALF)])
    return wiring


def _output(wiring: Wiring, formula: Formula) -> Literal:
    return wiring.gate("V", [wiring.literal(formula.constraint)], all)


def _clauses(formula: Formula) -> list[Sequence[Constraint]]:
    clauses = [Or((part,)).operands() for part in And((formula.constraint,)).operands()]
    check_size(len(formula.variables) + sum(chain_length(len(clause)) for clause in clauses))
    return clauses


def _below(bits: Sequence[str], bound: int) -> Constraint:
    """That the bits, the first most significant, spell a number below `bound`."""
    below: Constraint = Or(())
    for place, name in enumerate(reversed(bits)):
        below = Is(name, False) | below if bound >> place & 1 else Is(name, False) & below
    return And(()) if bound >> len(bits) else below


def _way_back(
    names: Sequence[str], pad: str | None = None
) -> Callable[[Assignment | None], Truths]:
    def back(assignment: Assignment | None) -> Truths:
        if assignment is None or (pad and assignment[pad] != TRUE):
            return None
        return {name: assignment[name] == TRUE for name in names}

    return back


def _reading(pad: str | None) -> str:
    absence = f"{pad} is False" if pad else "there is no explanation"
    return f"the formula's variables hold the answer; there is none if {absence}"
