"""RC2 as python-sat ships it, to be called in a child process."""

from collections.abc import Iterable

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNF

from bayesat.solvers.competition import Solution
from bayesat.solvers.external.packed import clauses_in


def solve(hard: bytes, soft: Iterable[tuple[int, int]]) -> Solution:
    """A soft clause is a weight and one literal."""
    formula = WCNF()
    formula.extend(clauses_in(hard))
    for weight, literal in soft:
        formula.append([literal], weight)
    solver = RC2Stratified if formula.soft else RC2  # with no stratum, it would never solve
    with solver(formula, exhaust=True, minz=True) as rc2:
        model = rc2.compute()
        if model is None:
            return Solution("unsatisfiable", None, None)
        return Solution("optimal", rc2.cost, model)
