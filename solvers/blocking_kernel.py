"""Shrink a ranking problem to the kernel that a solver must search.

Variables whose elimination makes the tables no larger are eliminated, in whole numbers of any size.
Each keeps its alternatives: what each of its states costs above the best, in each context. So the
ways to complete an assignment of the kernel come in order without search (Nilsson, 1998).
"""

import heapq
import math
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.graph import FactorGraph

Scope = tuple[int, ...]

_EASY_ENTRIES = 128
"""A kernel this small is left to the solver."""
_MAX_TABLES = 32


class Step(NamedTuple):
    variable: int
    context: Scope
    regrets: Numbers
    """By the context's states, then the variable's: its cost above the best."""
    best: Ints

    def row(self, states: list[int]) -> tuple[int, ...]:
        return tuple(states[variable] for variable in self.context)


class Kernel(NamedTuple):
    graph: FactorGraph
    """Its weights only mark the zeros. An eliminated variable has one state."""
    costs: Numbers
    """An assignment costs what its best completion does."""
    steps: list[Step]
    """Last eliminated first, so that a context is set before it is read."""
    forbidden: int
    """No assignment of positive weight costs this much."""

    def complete(self, states: list[int], first_step: int) -> None:
        """Give the best states to the variables of the steps from `first_step` on."""
        for step in self.steps[first_step:]:
            states[step.variable] = step.best.item(step.row(states))

    def deviations(
        self, states: list[int], cost: int, first_step: int
    ) -> Iterator[tuple[int, int, int]]:
        """The cost, step and state of each best way to leave a completion, from `first_step` on."""
        for number, step in enumerate(self.steps[first_step:], first_step):
            for state, regret in enumerate(step.regrets[step.row(states)].tolist()):
                if state != states[step.variable] and cost + regret < self.forbidden:
                    yield cost + regret, number, state


def kernel_of(
    graph: FactorGraph, costs: Numbers, unary: Iterable[tuple[int, Numbers]], budget: Budget
) -> Kernel:
    """Of a graph in logarithms with `costs`, and more costs on the states of single variables."""
    unary = list(unary)
    largest = np.maximum.reduceat(costs, graph.table_start[:-1]).tolist()
    forbidden = 1 + sum(largest) + sum(table.max() for _, table in unary)
    costs = costs.astype(object)
    costs[graph.weights == -np.inf] = forbidden
    tables, priced = _Tables(graph.cardinality.tolist()), graph._replace(weights=costs)
    for factor in range(graph.factor_count):
        budget.check_time()
        tables.add(tuple(graph.scope(factor).tolist()), priced.table(factor))
    for variable, table in unary:
        tables.add((variable,), table)

    steps = tables.eliminate_cheap(budget)
    cardinality = list(tables.cardinality)
    for step in steps:
        cardinality[step.variable] = 1
    left = tables.by_scope
    costs = np.concatenate([np.empty(0, object), *left.values()], axis=None)
    zeros = [np.where(table >= forbidden, -np.inf, 0) for table in left.values()]
    return Kernel(FactorGraph.pack(cardinality, list(left), zeros), costs, steps[::-1], forbidden)


class _Tables:
    """At most one table for each set of variables, with its axes in ascending order."""

    def __init__(self, cardinality: list[int]) -> None:
        self.cardinality = cardinality
        self.by_scope: dict[Scope, Numbers] = {}
        self._scopes_of: list[set[Scope]] = [set() for _ in cardinality]
        self._entries = 0

    def add(self, scope: Scope, table: Numbers) -> None:
        table, scope = table.transpose(np.argsort(scope).tolist()), tuple(sorted(scope))
        if scope in self.by_scope:
            table = np.asarray(table + self._remove(scope), object)
        self.by_scope[scope] = table
        self._entries += table.size
        for variable in scope:
            self._scopes_of[variable].add(scope)

    def eliminate_cheap(self, budget: Budget) -> list[Step]:
        """Smallest new table first."""
        steps = []
        queue = sorted((self._new_size(v), v) for v, held in enumerate(self._scopes_of) if held)
        while queue and self._entries > _EASY_ENTRIES:
            budget.check_time()
            size, variable = heapq.heappop(queue)
            replaced = sum(self.by_scope[scope].size for scope in self._scopes_of[variable])
            if size <= replaced and size == self._new_size(variable):
                steps.append(self._eliminate(variable))
                for neighbour in steps[-1].context:
                    heapq.heappush(queue, (self._new_size(neighbour), neighbour))
        return steps

    def _eliminate(self, variable: int) -> Step:
        context = self._context(variable)
        axes = sorted([*context, variable])
        total = np.zeros([self.cardinality[axis] for axis in axes], object)
        for scope in sorted(self._scopes_of[variable]):
            shape = [self.cardinality[axis] if axis in scope else 1 for axis in axes]
            total += self._remove(scope).reshape(shape)
        total = np.moveaxis(total, axes.index(variable), -1)
        least = total.min(axis=-1, keepdims=True)
        self.add(context, least[..., 0])
        return Step(variable, context, total - least, np.asarray(total.argmin(axis=-1)))

    def _remove(self, scope: Scope) -> Numbers:
        for variable in scope:
            self._scopes_of[variable].remove(scope)
        self._entries -= self.by_scope[scope].size
        return self.by_scope.pop(scope)

    def _context(self, variable: int) -> Scope:
        return tuple(sorted(set[int]().union(*self._scopes_of[variable]) - {variable}))

    def _new_size(self, variable: int) -> float:
        """Infinite for a variable of many tables, which is not worth looking at again and again."""
        if len(self._scopes_of[variable]) > _MAX_TABLES:
            return math.inf
        return math.prod(self.cardinality[other] for other in self._context(variable))
