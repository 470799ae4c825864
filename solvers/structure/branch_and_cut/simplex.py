"""A dual simplex method for programs with few rows, all of zeros and ones.

    minimise costs . x,  where each child's x sum to 1,  rows . x <= limits,  x >= 0

It keeps the inverse of the basis as a dense matrix, picks rows by steepest edge (Forrest and
Goldfarb, 1992) and columns by Harris's ratio test. The variables are the families and then the
slacks; the equations are the children and then the cuts. No proof rests on its accuracy.
"""

from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.jit import hot_kernel, inner_loop

_PRIMAL_TOLERANCE, _DUAL_TOLERANCE, _LEAST_PIVOT = 1e-7, 1e-9, 1e-6
_NOISE = 1e-12
_WORK_PER_CALL = 100_000_000
_PIVOTS_PER_EQUATION = 20
"""A cap, in case of cycling."""


class Program(NamedTuple):
    costs: Floats
    family_start: Ints
    children: Ints
    rows: Flags
    limits: Floats
    member_start: Ints
    members: Ints
    """The children whose families each row may count."""

    def priced(self, prices: Floats) -> Floats:
        """The cost of each family, plus the prices of the cuts that count it."""
        row = np.empty(len(self.costs) + len(prices))
        _combine(self, np.concatenate([np.zeros(len(self.family_start) - 1), prices]), row)
        return self.costs + row[: len(self.costs)]


class Basis(NamedTuple):
    head: Ints
    """The variable that each row of the inverse solves for."""
    inverse: Floats
    values: Floats
    reduced: Floats
    """The reduced cost of every variable. That of a slack is the price of its cut."""

    @classmethod
    def of(cls, program: Program, basic: Flags, tight: Flags, budget: Budget) -> "Basis":
        """Starts from one basic family of each child and all slacks, and pivots in the others."""
        count, families = len(program.family_start) - 1, basic.nonzero()[0]
        is_key = np.zeros(len(families), bool)
        is_key[families.searchsorted(program.family_start[:-1])] = True
        keys, others = families[is_key], families[~is_key]
        basis = cls(keys, np.eye(count), np.ones(count), program.costs).extended(program)
        head, inverse = basis.head, basis.inverse
        stride, column = 1 + _WORK_PER_CALL // inverse.size, np.empty(len(head))
        for first in range(0, len(others), stride):
            budget.check_time()
            _install(program, basis, others[first : first + stride], tight, column)
        duals = np.einsum("i,ij->j", basis.reduced[head], inverse)
        row = np.empty(len(basis.reduced))
        _combine(program, duals, row)
        return basis._replace(reduced=np.maximum(basis.reduced - row, 0))

    def extended(self, program: Program) -> "Basis":
        """For a program with more cuts, whose slacks become basic."""
        size, added = len(self.head), len(program.costs) + len(program.limits) - len(self.reduced)
        inverse = np.eye(size + added)
        inverse[:size, :size] = self.inverse
        basis = Basis(
            np.concatenate([self.head, len(self.reduced) + np.arange(added)]),
            inverse,
            np.concatenate([self.values, program.limits[len(program.limits) - added :]]),
            np.concatenate([self.reduced, np.zeros(added)]),
        )
        _eliminate(program, basis, size)
        return basis

    def without(self, families: Flags, cuts: Flags) -> "Basis":
        """The families must not be basic, and the slacks of the cuts must be."""
        kept = ~np.concatenate([families, cuts])
        rows, inverse = kept[self.head], self.inverse
        if cuts.any():
            equations = np.concatenate([np.ones(len(rows) - len(cuts), bool), ~cuts])
            inverse = inverse[rows].compress(equations, axis=1)
        head = kept.cumsum()[self.head[rows]] - 1
        return Basis(head, inverse, self.values[rows], self.reduced[kept])

    def copy(self) -> "Basis":
        return Basis(self.head.copy(), self.inverse.copy(), self.values.copy(), self.reduced.copy())

    def optimise(
        self, program: Program, allowed: Flags, enough: float, budget: Budget, pivots: int = 0
    ) -> float:
        """Raises the cost until it is optimal, has risen by `enough`, or the pivots are spent.

        Returns the rise.
        """
        pivots = pivots or _PIVOTS_PER_EQUATION * len(self.head)
        stride = 1 + _WORK_PER_CALL // (self.inverse.size + program.rows.size + len(allowed))
        usable = np.concatenate([allowed, np.ones(len(program.limits), bool)])
        row, column, rise = np.empty(len(usable)), np.empty(len(self.head)), 0.0
        for spent in range(0, pivots, stride):
            budget.check_time()
            steps = min(stride, pivots - spent)
            step, done = _iterate(program, self, usable, enough - rise, steps, row, column)
            rise += step
            if done:
                break
        return rise


@hot_kernel
def _combine(program: Program, factors: Floats, row: Floats) -> None:
    """The sum of the equations, each times its factor."""
    count, families = len(program.family_start) - 1, len(program.costs)
    for family in range(families):
        row[family] = factors[program.children[family]]
    for cut in range(len(program.limits)):
        factor = row[families + cut] = factors[count + cut]
        if abs(factor) > _NOISE:
            counted = program.rows[cut]
            for at in range(program.member_start[cut], program.member_start[cut + 1]):
                child = program.members[at]
                first, end = program.family_start[child], program.family_start[child + 1]
                for family in range(
                    np.uint64(first), np.uint64(end)
                ):  # unsigned, so as to vectorise
                    row[family] += factor if counted[family] else 0.0


@hot_kernel
def _eliminate(program: Program, basis: Basis, size: int) -> None:
    """Clears the basic families from the equations after the first `size`."""
    for new in range(size, len(basis.head)):
        counted, target = program.rows[new + 1 - len(program.family_start)], basis.inverse[new]
        for i in range(size):
            if basis.head[i] < len(counted) and counted[basis.head[i]]:
                basis.values[new] -= basis.values[i]
                source = basis.inverse[i]
                for j in range(size):
                    target[j] -= source[j]


@inner_loop
def _solve_column(program: Program, inverse: Floats, variable: int, column: Floats) -> None:
    count, families = len(program.family_start) - 1, len(program.costs)
    own = program.children[variable] if variable < families else count + variable - families
    for i in range(len(column)):
        column[i] = inverse[i, own]
    if variable < families:
        for cut in range(len(program.limits)):
            if program.rows[cut, variable]:
                for i in range(len(column)):
                    column[i] += inverse[i, count + cut]


@inner_loop
def _pivot(basis: Basis, leaving: int, entering: int, column: Floats) -> None:
    pivot_row, scale = basis.inverse[leaving], 1 / column[leaving]
    for j in range(len(column)):
        pivot_row[j] *= scale
    basis.values[leaving] *= scale
    basis.head[leaving] = entering
    for i in range(len(column)):
        factor = column[i]
        if i != leaving and abs(factor) > _NOISE:
            basis.values[i] -= factor * basis.values[leaving]
            target = basis.inverse[i]
            for j in range(len(column)):
                target[j] -= factor * pivot_row[j]


@hot_kernel
def _install(program: Program, basis: Basis, families: Ints, tight: Flags, column: Floats) -> None:
    """Each family takes the place of the slack of a tight cut."""
    for family in families:
        _solve_column(program, basis.inverse, family, column)
        leaving, largest = -1, 1e-9
        for i in range(len(column)):
            cut = basis.head[i] - len(program.costs)
            if cut >= 0 and tight[cut] and abs(column[i]) > largest:
                leaving, largest = i, abs(column[i])
        if leaving >= 0:
            _pivot(basis, leaving, family, column)


@hot_kernel
def _iterate(
    program: Program,
    basis: Basis,
    usable: Flags,
    enough: float,
    steps: int,
    row: Floats,
    column: Floats,
) -> tuple[float, bool]:
    head, inverse, values, reduced = basis
    rise = 0.0
    for _ in range(steps):
        leaving, steepest = -1, 0.0
        for i in range(len(head)):
            if (-values[i] if usable[head[i]] else abs(values[i])) > _PRIMAL_TOLERANCE:
                norm = 0.0
                for j in range(len(head)):
                    norm += inverse[i, j] * inverse[i, j]
                    if norm * steepest > values[i] * values[i]:
                        break
                if values[i] * values[i] > steepest * norm:
                    leaving, steepest = i, values[i] * values[i] / norm
        if leaving < 0 or rise > enough:
            return rise, True
        _combine(program, inverse[leaving], row)
        for i in range(len(head)):
            row[head[i]] = i == leaving
        sign, reach = 1.0 if values[leaving] > 0 else -1.0, np.inf
        for j in range(len(row)):
            slope = row[j] = sign * row[j] if usable[j] else 0.0
            if (reduced[j] + _DUAL_TOLERANCE < reach * slope) & (slope > _LEAST_PIVOT):
                reach = (reduced[j] + _DUAL_TOLERANCE) / slope
        entering, largest = -1, _LEAST_PIVOT
        for j in range(len(row)):
            if (reduced[j] <= reach * row[j]) & (row[j] > largest):
                entering, largest = j, row[j]
        if entering < 0:
            return np.inf, True
        step = reduced[entering] / largest
        rise += step * abs(values[leaving])
        for j in range(len(row)):
            lowered = reduced[j] - step * row[j]
            reduced[j] = lowered if lowered > 0 else 0.0
        _solve_column(program, inverse, entering, column)
        _pivot(basis, leaving, entering, column)
    return rise, False
