"""Exact samples, a variable at a time for all of them.

Going down an elimination tree, the scope of each step has been drawn already, and the product of
its inputs is proportional to the posterior of its own variable (Dawid 1992). A network's node that
no evidence lies below needs only its own table.
"""

import math
from collections.abc import Iterable

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree
from bayesat.models.arrays import Codes, Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.solvers.circuit.ascent import Ascent
from bayesat.solvers.circuit.workspace import Workspace


def draw_posterior(
    graph: FactorGraph,
    likelihoods: Floats,
    states: Codes,
    random: np.random.Generator,
    budget: Budget,
) -> bool:
    """Fill a row of `states`, which are zero, for each variable. False if the total is zero."""
    ascent = Ascent(graph, budget)
    log_total, space = ascent.run(likelihoods, budget)
    if log_total == -math.inf:
        return False
    tree, cardinality = ascent.tree, graph.cardinality
    for step in reversed(range(tree.step_count)):
        inputs = tree.inputs_of(step)
        variable = int(inputs[0]) - tree.factor_count if len(inputs) else -1
        if 0 <= variable < tree.variable_count and cardinality[variable] > 1:
            budget.check_time()
            draws, weights = random.random(states.shape[1:]), np.empty(cardinality[variable])
            _draw_summed(tree, space, cardinality, inputs, variable, draws, weights, states)
    return True


def draw_forward(
    network: FactorGraph,
    order: Iterable[int],
    states: Codes,
    random: np.random.Generator,
    budget: Budget,
) -> None:
    """Fill the rows of some nodes, given parents first, from the tables of their numbers."""
    for node in order:
        budget.check_time()
        below = network.table(node).cumsum(-1).reshape(-1, network.cardinality[node])
        draws = random.random(states.shape[1:])
        _draw_child(below, network.scope(node), network.cardinality, draws, states)


@hot_kernel
def _draw_child(
    below: Floats, scope: Ints, cardinality: Ints, draws: Floats, states: Codes
) -> None:
    for sample in range(len(draws)):
        row = 0
        for i in range(len(scope) - 1):
            row = row * cardinality[scope[i]] + states[scope[i], sample]
        states[scope[-1], sample] = _picked(below[row], draws[sample])


@hot_kernel
def _draw_summed(
    tree: EliminationTree,
    space: Workspace,
    cardinality: Ints,
    inputs: Ints,
    summed: int,
    draws: Floats,
    weights: Floats,
    states: Codes,
) -> None:
    for sample in range(len(draws)):
        for state in range(len(weights)):
            weights[state] = 0.0
        for slot in inputs:
            cell = stride = 0
            for i in range(tree.scope_start[slot], tree.scope_start[slot + 1]):
                variable = tree.scope_variables[i]
                cell = cell * cardinality[variable] + states[variable, sample]  # 0 if it is summed
                stride = stride * cardinality[variable] + (variable == summed)
            source = space.tables if slot < tree.factor_count else space.values
            for state in range(len(weights)):
                weights[state] += source[space.value_at[slot] + cell + state * stride]
        peak, total = -math.inf, 0.0
        for weight in weights:
            peak = max(peak, weight)
        for state in range(len(weights)):
            total += math.exp(weights[state] - peak)
            weights[state] = total
        states[summed, sample] = _picked(weights, draws[sample])


@inner_loop
def _picked(below: Floats, draw: float) -> int:
    """The state at a share in [0, 1) of cumulative weights. It never has weight zero."""
    state, mark = 0, draw * below[-1]
    for i in range(len(below) - 1):
        state += below[i] <= mark
    return state
