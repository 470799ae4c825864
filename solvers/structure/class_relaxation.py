"""The linear relaxation over families alone, for its bound and its reduced costs.

It starts from given cuts, and for a class of polytrees adds forest rows until none is violated.
"""

import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.structure_program import Cut, extra_parent_cuts, losses
from bayesat.models.arrays import Floats
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.signals import signals_held
from bayesat.solvers.structure.forest_cuts import violated_forest_cuts

with signals_held():
    from ortools.linear_solver import pywraplp  # type: ignore[import-untyped]

_ROUNDS = 200
_BYTES_PER_TERM = 100


class Relaxation(NamedTuple):
    shares: Floats
    """Of each family, in the fractional optimum."""
    least_losses: Floats
    """For each family, the least by which a graph with it falls short of every child's best."""
    cuts: list[Cut]
    """The given cuts and forest rows that hold the optimum in place."""


def relaxations(
    scores: LocalScores, shape: GraphClass, budget: Budget, given: Iterable[Cut] = ()
) -> Iterator[Relaxation]:
    """One for each round of cuts. Every child must have a family."""
    loss, children = losses(scores), scores.children
    unit = max(float(loss.max()), 1.0) / 1000
    solver = pywraplp.Solver.CreateSolver("GLOP")
    solver.SetSolverSpecificParametersAsString("use_preprocessing:false use_dual_simplex:true")
    objective, ones = solver.Objective(), [solver.Constraint(1, 1) for _ in scores.names]
    columns = [solver.NumVar(0, math.inf, "") for _ in loss]
    for column, child, cost in zip(columns, children.tolist(), (loss / unit).tolist(), strict=True):
        ones[child].SetCoefficient(column, 1)
        objective.SetCoefficient(column, cost)

    cuts: list[Cut] = []
    limits = extra_parent_cuts(scores, shape)
    rows, fresh = [], [*limits, *given]
    for _ in range(_ROUNDS):
        cuts += fresh
        budget.check_memory(_BYTES_PER_TERM * sum(len(cut[0]) for cut in cuts), "the relaxation")
        for families, coefficients, most in fresh:
            budget.check_time()
            rows.append(solver.Constraint(-math.inf, float(most)))
            for family, coefficient in zip(families.tolist(), coefficients.tolist(), strict=True):
                rows[-1].SetCoefficient(columns[family], coefficient)
        if budget.time_limit < math.inf:
            solver.SetTimeLimit(int(1000 * min(max(budget.seconds_left, 0), 1e9)) + 100)
        status = solver.Solve()
        budget.check_time()
        if status != solver.OPTIMAL:
            return
        shares = np.array([column.solution_value() for column in columns])
        prices = [-unit * row.dual_value() for row in rows]
        tight = [row for row, price in enumerate(prices) if price > 0]
        least = _least_losses(scores, [(cuts[row], prices[row]) for row in tight])
        yield Relaxation(shares, least, [cuts[row] for row in tight if row >= len(limits)])
        fresh = list(violated_forest_cuts(scores, shares, budget)) if shape.is_forest else []
        if not fresh:
            return


def _least_losses(scores: LocalScores, priced: list[tuple[Cut, float]]) -> Floats:
    """Lagrangian bounds, which hold for any positive prices however inexact."""
    reduced, refund = losses(scores), 0.0
    for (families, coefficients, most), price in priced:
        reduced[families] += price * coefficients
        refund += price * most
    least = np.minimum.reduceat(reduced, scores.family_start[:-1])
    rounding = np.finfo(float).eps * (len(priced) + len(least)) * (reduced + least.sum() + refund)
    bounds: Floats = reduced - least[scores.children] + (least.sum() - refund) - rounding
    return bounds
