"""The linear relaxation of a subproblem: weights on each child's families that sum to 1."""

import copy
import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.branch_and_cut.cuts import Cut, flat_members, incidence
from bayesat.solvers.structure.branch_and_cut.simplex import Basis, Program

_MARGIN = 1e-4
"""The simplex method goes so far past a cutoff, since its own sums drift."""
_PROBE_PIVOTS = 80
_IDLE_SLACK = 0.01


class Subproblem(NamedTuple):
    """The families and cuts that are left, and the basis from which the simplex method resumes."""

    families: Ints
    allowed: Flags
    """A family that is ruled out stays listed until it leaves the basis."""
    basic: Flags
    cuts: list[Cut]
    tight: Flags
    """The cuts whose slack is not basic."""


class Relaxation:
    def __init__(self, scores: LocalScores, problem: Subproblem, budget: Budget) -> None:
        self.families, self.allowed, basic, self.cuts, tight = problem
        self._budget = budget
        listed = np.zeros(len(scores.scores), bool)
        listed[self.families] = True
        self.scores = scores = scores.only(listed)
        children, tops = scores.children, scores.scores[scores.family_start[:-1]]
        self._top = math.fsum(tops.tolist())
        rows = incidence(scores, self.cuts)
        costs = tops[children] - scores.scores
        self._program = Program(costs, scores.family_start, children, rows, *self._layout())
        self._basis = Basis.of(self._program, basic, tight, budget)

    @property
    def problem(self) -> Subproblem:
        basic, count = self._basic(), len(self.families)
        return Subproblem(self.families, self.allowed, basic[:count], self.cuts, ~basic[count:])

    @property
    def weights(self) -> Floats:
        return self._values()[: len(self.families)]

    def solve(self, cutoff: float) -> tuple[float, Floats]:
        """A bound on every DAG, and how far below it each family puts a graph at the least.

        May stop once the bound is below `cutoff`. It is the Lagrangian of the cuts' prices, and so
        holds however inexact they are.
        """
        program, basis = self._program, self._basis
        enough = self._top - float((program.costs * self.weights).sum()) - cutoff + _MARGIN
        rise = basis.optimise(program, self.allowed, enough, self._budget)
        bound, losses = self._lagrangian()
        if rise > enough and bound > cutoff:  # large scores drift by more than the margin
            basis.optimise(program, self.allowed, math.inf, self._budget)
            return self._lagrangian()
        return bound, losses

    def _lagrangian(self) -> tuple[float, Floats]:
        program, prices = self._program, self._basis.reduced[len(self.families) :]
        priced = np.where(self.allowed, program.priced(prices), np.inf)
        least = np.minimum.reduceat(priced, program.family_start[:-1])
        bound = self._top + float((prices * program.limits).sum() - least.sum())
        return bound, priced - least[program.children]

    def probe(self, allowed: Flags, enough: float) -> float:
        """Estimates how far the bound falls if only these are allowed, up to `enough`."""
        basis = self._basis.copy()
        return min(
            enough, basis.optimise(self._program, allowed, enough, self._budget, _PROBE_PIVOTS)
        )

    def narrowed(self, allowed: Flags) -> "Relaxation":
        """A copy that allows only these families."""
        narrowed = copy.copy(self)
        narrowed._basis = self._basis.copy()
        narrowed.restrict(allowed)
        return narrowed

    def restrict(self, allowed: Flags) -> None:
        kept, program = allowed | self._basic()[: len(allowed)], self._program
        self.allowed = allowed[kept]
        if not kept.all():
            self.families, self.scores = self.families[kept], self.scores.only(kept)
            self._basis = self._basis.without(~kept, np.zeros(len(self.cuts), bool))
            self._program = program._replace(
                costs=program.costs[kept],
                family_start=self.scores.family_start,
                children=program.children[kept],
                rows=program.rows.compress(kept, axis=1),
            )

    def renew_cuts(self, cuts: list[Cut]) -> None:
        """Adds these, and drops the idle ones."""
        count, program = len(self.families), self._program
        idle = self._values()[count:] > _IDLE_SLACK
        self.cuts = [self.cuts[i] for i in np.flatnonzero(~idle).tolist()] + cuts
        rows = np.concatenate([program.rows[~idle], incidence(self.scores, cuts)])
        self._program = Program(
            program.costs, program.family_start, program.children, rows, *self._layout()
        )
        self._basis = self._basis.without(np.zeros(count, bool), idle).extended(self._program)

    def _layout(self) -> tuple[Floats, Ints, Ints]:
        return np.array([cut.limit for cut in self.cuts], float), *flat_members(self.cuts)

    def _values(self) -> Floats:
        values = np.zeros(len(self._basis.reduced))
        values[self._basis.head] = self._basis.values
        return values

    def _basic(self) -> Flags:
        basic = np.zeros(len(self._basis.reduced), bool)
        basic[self._basis.head] = True
        return basic
