"""Exchanging the state of one variable: local search, and dead-end elimination."""

import math

import numpy as np

from bayesat.models.arrays import Flags, Ints, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel
from bayesat.solvers.presolve.incidence import Incidence

_MAX_PASSES = 8
_LOG_ZERO = -1e9  # finite, so that the search can leave zeros one at a time


def climb(graph: FactorGraph, incidence: Incidence, states: Ints) -> float:
    """Improve `states` by iterated conditional modes (Besag 1986), and give their log weight."""
    picked, stride = np.empty(graph.factor_count, np.int64), np.empty_like(graph.scope_variables)
    return _climb(graph, incidence, states, picked, stride)


@hot_kernel
def _climb(
    graph: FactorGraph, incidence: Incidence, states: Ints, picked: Ints, stride: Ints
) -> float:
    for factor in range(len(picked)):
        picked[factor], run = graph.table_start[factor], 1
        for slot in range(graph.scope_start[factor + 1] - 1, graph.scope_start[factor] - 1, -1):
            stride[slot] = run
            picked[factor] += run * states[graph.scope_variables[slot]]
            run *= graph.cardinality[graph.scope_variables[slot]]
    for _ in range(_MAX_PASSES):
        moved = False
        for v in range(len(states)):
            slots = incidence.slots[incidence.start[v] : incidence.start[v + 1]]
            best, best_step = -math.inf, 0
            for step in range(-states[v], graph.cardinality[v] - states[v]):
                total = 0.0
                for slot in slots:
                    entry = picked[incidence.factor[slot]] + step * stride[slot]
                    total += max(graph.weights[entry], _LOG_ZERO)
                if total > best or (total == best and step == 0):
                    best, best_step = total, step
            if best_step:
                states[v], moved = states[v] + best_step, True
                for slot in slots:
                    picked[incidence.factor[slot]] += best_step * stride[slot]
        if not moved:
            break
    total = 0.0
    for entry in picked:
        total += graph.weights[entry]
    return total


def drop_dead_ends(graph: FactorGraph, incidence: Incidence, rivals: Ints, alive: Flags) -> None:
    """Clear each state that never beats its variable's state in `rivals` (Goldstein 1994)."""
    _drop_dead_ends(graph, incidence, starts(graph.cardinality), rivals, alive)


@hot_kernel
def _drop_dead_ends(
    graph: FactorGraph, incidence: Incidence, first_cell: Ints, rivals: Ints, alive: Flags
) -> None:
    weights = graph.weights
    for v in range(len(rivals)):
        for state in range(graph.cardinality[v] if alive[first_cell[v] + rivals[v]] else 0):
            if state == rivals[v] or not alive[first_cell[v] + state]:
                continue
            lead = 0.0  # the most by which the state can beat its rival
            for i in range(incidence.start[v], incidence.start[v + 1]):
                factor, run, most = incidence.factor[incidence.slots[i]], 1, -math.inf
                for slot in range(incidence.slots[i] + 1, graph.scope_start[factor + 1]):
                    run *= graph.cardinality[graph.scope_variables[slot]]
                first, end = graph.table_start[factor], graph.table_start[factor + 1]
                for begin in range(first + state * run, end, run * graph.cardinality[v]):
                    for entry in range(begin, begin + run):
                        if weights[entry] > -math.inf:
                            rival = weights[entry + (rivals[v] - state) * run]
                            most = max(most, weights[entry] - rival)
                lead += most
                if not math.isfinite(lead):
                    break
            alive[first_cell[v] + state] = not lead <= 0
