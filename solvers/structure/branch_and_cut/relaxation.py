"""The linear relaxation of a subproblem: weights on each child's families that sum to 1."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.branch_and_cut.cuts import Cut, incidence
from bayesat.solvers.structure.branch_and_cut.simplex import Basis, Program

_MARGIN = 1e-4
_PROBE_PIVOTS = 40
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
        self.families, self.allowed, self._basic, self.cuts, self._tight = problem
        self._budget = budget
        listed = np.zeros(len(scores.scores), bool)
        listed[self.families] = True
        self.scores = scores.only(listed)
        self._rows = incidence(self.scores, self.cuts)
        self.weights: Floats = np.zeros(len(self.families))
        self._slacks: Floats = np.zeros(len(self.cuts))
        self.losses: Floats = np.zeros(len(self.families))
        """A graph with this family scores at least so much less than the bound."""

    @property
    def problem(self) -> Subproblem:
        return Subproblem(self.families, self.allowed, self._basic, self.cuts, self._tight)

    def solve(self, cutoff: float) -> float:
        """A bound on every DAG, of which there must be one. May stop once it is below `cutoff`.

        The bound is the Lagrangian of the prices, so it holds however inexact they are.
        """
        program, basis = self._resume()
        costs, limits, first = program.costs, program.limits, program.family_start[:-1]
        top = self.scores.total(first)
        spent = float((np.append(costs, 0 * limits)[basis.head] * basis.values).sum())
        basis.optimise(program, self.allowed, top - spent - cutoff + _MARGIN, self._budget)
        values, basic = np.zeros(len(basis.reduced)), np.zeros(len(basis.reduced), bool)
        values[basis.head], basic[basis.head] = basis.values, True
        self.weights, prices = values[: len(costs)], basis.reduced[len(costs) :]
        self._slacks = values[len(costs) :]
        self._basic, self._tight = basic[: len(costs)], ~basic[len(costs) :]
        priced = np.where(self.allowed, costs + np.einsum("c,cf->f", prices, self._rows), np.inf)
        least = np.minimum.reduceat(priced, first)
        self.losses = priced - least[program.children]
        return top + float((prices * limits).sum() - least.sum())

    def prober(self, enough: float) -> Callable[[Flags], float]:
        """Estimates how far the bound falls if only some families are allowed, up to `enough`."""
        program, basis = self._resume()
        return lambda allowed: min(
            enough, basis.copy().optimise(program, allowed, enough, self._budget, _PROBE_PIVOTS)
        )

    def _resume(self) -> tuple[Program, Basis]:
        scores, children = self.scores, self.scores.children
        costs = scores.scores[scores.family_start[children]] - scores.scores
        limits = np.array([cut.limit for cut in self.cuts], float)
        program = Program(costs, scores.family_start, children, self._rows, limits)
        return program, Basis.of(program, self._basic, self._tight, self._budget)

    def restrict(self, allowed: Flags) -> None:
        kept = allowed | self._basic
        self.allowed = allowed[kept]
        if not kept.all():
            self.families, self._basic = self.families[kept], self._basic[kept]
            self.weights, self.losses = self.weights[kept], self.losses[kept]
            self.scores, self._rows = self.scores.only(kept), self._rows.compress(kept, axis=1)

    def renew_cuts(self, cuts: list[Cut]) -> None:
        """Adds these, and drops those with much slack."""
        kept = self._tight | (self._slacks < _IDLE_SLACK)
        self.cuts = [self.cuts[i] for i in kept.nonzero()[0].tolist()] + cuts
        self._rows = np.concatenate([self._rows[kept], incidence(self.scores, cuts)])
        self._tight = np.concatenate([self._tight[kept], np.zeros(len(cuts), bool)])
