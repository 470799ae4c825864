"""Shrink a graph for one query, keeping the weight of every assignment that the evidence allows.

1. States that the evidence rules out go.
2. So do states that some table gives only zeros, until none is left (unit propagation, or
   generalised arc consistency).
3. Tables are cut down to the remaining states, and lose the axes that they do not depend on.
   Tables of ones go.

Variables keep their numbers. A fixed one is left with a single state and in no table.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, Numbers, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import inner_loop, int64, interpretable, kernel


class Simplified(NamedTuple):
    graph: FactorGraph
    cells: Ints
    """For each cell of the new graph, the cell that it was."""
    first_cell: Ints
    """Of the old graph."""

    def restore_marginals(self, marginals: Numbers) -> Numbers:
        restored = np.zeros(self.first_cell[-1], marginals.dtype)
        restored[self.cells] = marginals
        return restored

    def states_left(self, variable: int) -> Ints:
        """By their old numbers."""
        bounds = self.first_cell[variable : variable + 2]
        first, end = self.cells.searchsorted(bounds)
        return self.cells[first:end] - bounds[:1]

    def restore_states(self, states: Ints) -> Ints:
        cells: Ints = self.cells[starts(self.graph.cardinality)[:-1] + states]
        return cells - self.first_cell[:-1]


def simplify(
    graph: FactorGraph, possible: Flags, barren: Flags | None = None, in_logs: bool = False
) -> Simplified | None:
    """The graph over the `possible` cells, or None if that is seen to have no positive assignment.

    A `barren` variable loses the factor of its number, and is fixed at its first state.
    """
    first_cell = starts(graph.cardinality)
    alive = possible.copy()
    wanted = np.ones(graph.factor_count, bool)
    if barren is not None:
        wanted = ~barren
        alive[np.repeat(barren, graph.cardinality)] = False
        alive[first_cell[:-1][barren]] = True
    if not _propagate(graph, first_cell, wanted, alive, -math.inf if in_logs else 0.0):
        return None
    shrunk = FactorGraph(*_shrink(graph, first_cell, wanted, alive, 0.0 if in_logs else 1.0))
    return Simplified(shrunk, alive.nonzero()[0], first_cell)


def fixing(graph: FactorGraph, variables: Ints, states: Ints) -> Flags:
    """The cells that stay possible when some variables take the given states."""
    free = np.ones(graph.variable_count, bool)
    free[variables] = False
    possible = np.repeat(free, graph.cardinality)
    possible[starts(graph.cardinality)[variables] + states] = True
    return possible


@interpretable
@kernel
def _propagate(
    graph: FactorGraph, first_cell: Ints, wanted: Flags, alive: Flags, zero: float
) -> bool:
    """Clear the cells without support. False if a variable or a table is left with nothing."""
    variables, factors = len(graph.cardinality), len(wanted)
    head = np.empty(variables, np.int64)  # each variable's tables with zeros, as linked lists
    following = np.empty(len(graph.scope_variables), np.int64)
    owner = np.empty(len(graph.scope_variables), np.int64)
    queue, queued = np.empty(factors + 1, np.int64), np.empty(factors, np.int64)
    supported = np.empty(len(alive), np.int64)  # the last visit that found support
    for variable in range(variables):
        head[variable], remaining = -1, 0
        for cell in range(first_cell[variable], first_cell[variable + 1]):
            supported[cell] = 0
            remaining += alive[cell]
        if remaining == 0:
            return False
    visits = tail = largest = 0
    for factor in range(factors):
        zeros = 0
        for entry in range(graph.table_start[factor], graph.table_start[factor + 1]):
            zeros += graph.weights[entry] == zero
        if zeros and wanted[factor]:
            queue[tail], queued[factor], tail = factor, 1, tail + 1
            largest = max(largest, graph.table_start[factor + 1] - graph.table_start[factor])
            for i in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                following[i], owner[i] = head[graph.scope_variables[i]], factor
                head[graph.scope_variables[i]] = i

    positive = np.empty(largest, np.int64)
    while visits < tail:
        factor = queue[visits % len(queue)]
        visits += 1
        scope = graph.scope_variables[graph.scope_start[factor] : graph.scope_start[factor + 1]]
        first = graph.table_start[factor]
        size = graph.table_start[factor + 1] - first
        # Fold the table up from its last axis. Rows of dead states were blanked beforehand.
        for entry in range(size):
            positive[entry] = graph.weights[first + entry] != zero
        run = size
        for variable in scope:
            period, run = run, run // graph.cardinality[variable]
            for state in range(graph.cardinality[variable]):
                if not alive[first_cell[variable] + state]:
                    for begin in range(state * run, size, period):
                        for entry in range(begin, begin + run):
                            positive[entry] = 0
        for axis in range(len(scope) - 1, -1, -1):
            variable = scope[axis]
            states = graph.cardinality[variable]
            size //= states
            for row in range(size):
                any_state = 0
                for state in range(states):
                    if positive[row * states + state]:
                        supported[first_cell[variable] + state], any_state = visits, 1
                positive[row] = any_state
            for cell in range(first_cell[variable], first_cell[variable + 1]):
                if alive[cell] and supported[cell] != visits:
                    alive[cell] = False
                    i = head[variable]
                    while i >= 0:
                        if not queued[owner[i]]:
                            queue[tail % len(queue)], queued[owner[i]] = owner[i], 1
                            tail += 1
                        i = following[i]
        if not positive[0]:
            return False
        queued[factor] = 0
    return True


@interpretable
@kernel
def _shrink(
    graph: FactorGraph, first_cell: Ints, wanted: Flags, alive: Flags, one: float
) -> tuple[Ints, Ints, Ints, Ints, Floats]:
    cardinality = np.empty(len(graph.cardinality), np.int64)
    scope_start = np.empty(len(wanted) + 1, np.int64)
    scope_variables = np.empty(len(graph.scope_variables), np.int64)
    table_start = np.empty(len(wanted) + 1, np.int64)
    weights = np.empty(len(graph.weights), np.float64)
    for variable in range(len(cardinality)):
        cardinality[variable] = 0
        for cell in range(first_cell[variable], first_cell[variable + 1]):
            cardinality[variable] += alive[cell]

    kept = scope_start[0] = table_start[0] = 0
    for factor in range(len(wanted)):
        if not wanted[factor]:
            continue
        table = weights[table_start[kept] :]
        source = graph.weights[graph.table_start[factor] : graph.table_start[factor + 1]]
        for entry in range(len(source)):
            table[entry] = source[entry]
        scope = graph.scope_variables[graph.scope_start[factor] : graph.scope_start[factor + 1]]
        rows, run = int64(1), len(source)  # an axis cuts the table as rows x states x run
        for variable in scope:
            run //= graph.cardinality[variable]
            states = alive[first_cell[variable] : first_cell[variable + 1]]
            if cardinality[variable] < len(states):
                _keep_states(table, rows, states, run)
            rows *= cardinality[variable]
        rows, run, arity = int64(1), rows, 0
        for variable in scope:
            run //= cardinality[variable]
            if not _drop_if_constant(table, rows, cardinality[variable], run):
                scope_variables[scope_start[kept] + arity] = variable
                rows *= cardinality[variable]
                arity += 1
        if arity or table[0] != one:
            scope_start[kept + 1] = scope_start[kept] + arity
            table_start[kept + 1] = table_start[kept] + rows
            kept += 1
    return (
        cardinality,
        scope_start[: kept + 1],
        scope_variables[: scope_start[kept]],
        table_start[: kept + 1],
        weights[: table_start[kept]],
    )


@inner_loop
def _keep_states(table: Floats, rows: int, states: Flags, run: int) -> None:
    size = 0
    for row in range(rows):
        for state in range(len(states)):
            if states[state]:
                for i in range(run):
                    table[size + i] = table[(row * len(states) + state) * run + i]
                size += run


@inner_loop
def _drop_if_constant(table: Floats, rows: int, states: int, run: int) -> bool:
    for row in range(rows):
        for entry in range((row * states + 1) * run, (row + 1) * states * run):
            if table[entry] != table[entry - run]:
                return False
    for row in range(rows):
        for i in range(run):
            table[row * run + i] = table[row * states * run + i]
    return True
