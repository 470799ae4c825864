"""Depth-first branch and bound inside one kernel, for small problems that need many nodes.

A node only shifts costs, starting from its parent's messages, and so takes microseconds. One branch
fixes a variable at its best state, and the other drops that state.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import TOLERANCE
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.presolve.incidence import Incidence
from bayesat.solvers.presolve.reduction import Subproblem, sweep_work
from bayesat.solvers.presolve.shifting import Dual, Shifter, sweep_once

_MAX_STACK_BYTES = 2**23
_MAX_SWEEPS = 20
_WORTHWHILE_GAIN = 0.2  # of the gap
_WORK_PER_CALL = 5e7
_IMPROVEMENT = TOLERANCE / 4  # the least that is looked for


class _Stack(NamedTuple):
    """A row for each open node. Each fixes one more variable than the one below it."""

    messages: Floats
    alive: Flags
    bound: Floats


class DepthFirst:
    """A search that can be resumed."""

    @staticmethod
    def suits(graph: FactorGraph, budget: Budget) -> bool:
        row = 9 * graph.cardinality[graph.scope_variables].sum() + graph.cardinality.sum()
        return bool(_depth(graph) * row <= min(_MAX_STACK_BYTES, budget.memory_limit / 4))

    def __init__(self, root: Subproblem, incumbent: Incumbent, budget: Budget) -> None:
        self._root, self._incumbent, self._budget = root, incumbent, budget
        self._shifter = shifter = Shifter(root.graph)
        depth = _depth(root.graph)
        self._stack = _Stack(
            np.zeros((depth, len(shifter.messages))),
            np.ones((depth, len(shifter.alive)), bool),
            np.full(depth, root.bound),
        )
        self._open, self._allowed = 1, 0.0

    def advance(self, work: float) -> None:
        """Go on until the incumbent is settled, or for `work` more, less any earlier overrun."""
        graph, incumbent, shifter = self._root.graph, self._incumbent, self._shifter
        price, states = 1 + sweep_work(graph) / 4, np.zeros(graph.variable_count, np.int64)
        self._allowed += work
        while not incumbent.is_settled and self._allowed > 0:
            self._budget.check_time()
            floor = incumbent.log_weight + _IMPROVEMENT
            most = math.ceil(min(self._allowed, _WORK_PER_CALL) / price)
            self._open, sweeps, found = _search(
                graph, shifter.incidence, shifter.dual, self._stack, self._open, floor, most, states
            )
            self._allowed -= sweeps * price
            if found:
                incumbent.offer(self._root.restore(states))
            incumbent.tighten(self._stack.bound[: self._open].max(initial=-math.inf), "presolve")


def _depth(graph: FactorGraph) -> int:
    return 1 + int(np.count_nonzero(graph.cardinality > 1))


@hot_kernel
def _search(
    graph: FactorGraph,
    incidence: Incidence,
    dual: Dual,
    stack: _Stack,
    size: int,
    floor: float,
    most: int,
    states: Ints,
) -> tuple[int, int, bool]:
    """The nodes left open, the sweeps made, and whether `states` now weighs more than `floor`."""
    sweeps = 0
    while size and sweeps < most:
        size -= 1
        if stack.bound[size] <= floor:
            continue
        messages = stack.messages[size]
        for cell in range(len(dual.alive)):
            dual.alive[cell] = stack.alive[size, cell]
        constant, is_leaf = _condition(graph, incidence, dual, messages, states)
        sweeps += 1
        if is_leaf and constant > floor:
            return size, sweeps, True
        bound = constant if is_leaf or constant == -math.inf else math.inf
        for turn in range(_MAX_SWEEPS):
            if bound <= floor:
                break
            before, sweeps = bound, sweeps + 1
            bound = constant + sweep_once(
                graph, incidence, dual, messages, turn % 2 == 0, bound - floor
            )
            if turn % 2 and before - bound <= _WORTHWHILE_GAIN * (bound - floor):
                break
        if bound <= floor:
            continue
        v, best = _choose(incidence, dual)
        stack.bound[size] = min(stack.bound[size], bound)
        for cell in range(len(dual.alive)):
            stack.alive[size, cell] = dual.alive[cell]
        size += 1
        if v >= 0:
            stack.bound[size] = stack.bound[size - 1]
            for i in range(len(messages)):
                stack.messages[size, i] = messages[i]
            for cell in range(len(dual.alive)):
                stack.alive[size, cell] = dual.alive[cell]
            for cell in range(dual.first_cell[v], dual.first_cell[v + 1]):
                stack.alive[size, cell] = cell == best
            stack.alive[size - 1, best] = False
            size += 1
    return size, sweeps, False


@inner_loop
def _condition(
    graph: FactorGraph, incidence: Incidence, dual: Dual, messages: Floats, states: Ints
) -> tuple[float, bool]:
    """Take fixed variables out of the sweeps. The weight of the fixed tables; whether all are."""
    is_leaf, constant = True, 0.0
    for v in range(len(states)):
        count = 0
        for state in range(graph.cardinality[v]):
            if dual.alive[dual.first_cell[v] + state]:
                states[v], count = state, count + 1
        dual.free[v] = count > 1
        if count > 1:
            is_leaf = False
            continue
        for slot in incidence.slots[incidence.start[v] : incidence.start[v + 1]]:
            for state in range(graph.cardinality[v]):
                at = dual.message_start[slot] + state
                messages[at] = 0.0 if state == states[v] else -math.inf
    for factor in range(len(dual.lowest)):
        lowest, highest, entry = len(states), -1, 0
        for slot in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            v = graph.scope_variables[slot]
            entry = entry * graph.cardinality[v] + states[v]
            if dual.free[v]:
                lowest, highest = min(lowest, v), max(highest, v)
        dual.lowest[factor], dual.highest[factor] = lowest, highest
        if highest < 0:
            constant += graph.weights[graph.table_start[factor] + entry]
    return constant, is_leaf


@inner_loop
def _choose(incidence: Incidence, dual: Dual) -> tuple[int, int]:
    """The variable with many open tables and few states (-1 if none), and its best cell."""
    chosen, chosen_cell, top = -1, -1, -1.0
    for v in range(len(dual.free)):
        count, best, degree = 0, -1, 0
        for cell in range(dual.first_cell[v], dual.first_cell[v + 1]):
            if dual.alive[cell]:
                count += 1
                if best < 0 or dual.belief[cell] > dual.belief[best]:
                    best = cell
        if count < 2:
            continue
        for slot in incidence.slots[incidence.start[v] : incidence.start[v + 1]]:
            degree += dual.lowest[incidence.factor[slot]] < dual.highest[incidence.factor[slot]]
        if degree / math.sqrt(count) > top:
            chosen, chosen_cell, top = v, best, degree / math.sqrt(count)
    return chosen, chosen_cell
