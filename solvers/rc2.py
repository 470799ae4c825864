"""The most probable explanation through RC2 (Ignatiev, Morgado and Marques-Silva, JSAT 2019).

RC2 asks for every soft clause to hold. Each unsatisfiable core raises a lower bound and is relaxed
by a cardinality constraint, so the first model is optimal. Heavy clauses are taken first.
"""

import numpy as np
from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNF

from bayesat.encoders.budget import Budget
from bayesat.encoders.maxsat import MaxSat, encode_mpe
from bayesat.models.arrays import Ints
from bayesat.models.graph import FactorGraph
from bayesat.solvers.sat import Oracle, run_search

_BYTES_PER_HARD_CLAUSE = 80
_BYTES_PER_SOFT_CLAUSE = 1000


def most_probable(graph: FactorGraph, budget: Budget) -> Ints | None:
    """The states of a heaviest assignment, or None if every assignment weighs zero."""
    problem = encode_mpe(graph, budget)
    budget.check_memory(_bytes_to_start(problem), "the MaxSAT problem")
    model = run_search(lambda oracle: _optimum(problem, oracle), budget)
    return None if model is None else problem.indicators.decode(model)


def _bytes_to_start(problem: MaxSat) -> int:
    """What the clauses take once loaded. Those that the search learns cannot be foreseen."""
    hard = sum(int(np.count_nonzero(heights)) for heights in problem.heights)
    return hard * _BYTES_PER_HARD_CLAUSE + len(problem.steps) * _BYTES_PER_SOFT_CLAUSE


def _optimum(problem: MaxSat, oracle: Oracle) -> list[int] | None:
    oracle.add_clauses(problem.hard_clauses())
    # Unit soft clauses are plain assumptions, so RC2 puts nothing into the oracle that we replace.
    soft = WCNF()
    soft.nv, soft.soft, soft.wght = problem.boolean_count, problem.soft_clauses(), problem.steps
    # The stratified class crashes without soft clauses.
    rc2 = RC2Stratified(soft, blo="cluster", exhaust=True, minz=True) if soft.soft else RC2(soft)
    with rc2:
        rc2.oracle = oracle
        model: list[int] | None = rc2.compute()
    return model
