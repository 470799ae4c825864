"""Exact samples, a variable at a time for all of them.

Going down an elimination tree, the scope of each step has been drawn already, and the product of
its inputs is proportional to the posterior of its own variable (Dawid 1992). A network's node that
no evidence lies below needs only its own table.
"""

import math
from collections.abc import Iterator

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree
from bayesat.models.arrays import Codes, Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import expect_steps, hot_kernel, inner_loop, interpretable
from bayesat.solvers.circuit.ascent import Ascent
from bayesat.solvers.circuit.workspace import Workspace

_WORK_PER_CALL = 1 << 18  # states weighed, between looks at the clock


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
    steps = np.flatnonzero(np.diff(tree.input_start))[::-1]
    summed = tree.inputs[tree.input_start[steps]] - tree.factor_count
    is_drawn = (summed >= 0) & (summed < tree.variable_count)
    is_drawn[is_drawn] = cardinality[summed[is_drawn]] > 1
    weights = np.empty(cardinality.max(initial=0))
    expect_steps(states.shape[1] * (len(tree.scope_variables) + len(tree.inputs) * len(weights)))
    for some, draws in _with_draws(steps[is_drawn], len(weights), states, random, budget):
        _draw_summed(tree, space, cardinality, some, draws, weights, states)
    return True


def draw_forward(
    network: FactorGraph, order: Ints, states: Codes, random: np.random.Generator, budget: Budget
) -> None:
    """Fill the rows of some nodes, given parents first, from the tables of their numbers."""
    below = np.empty(network.table_sizes.max(initial=0))
    most_states = int(network.cardinality.max(initial=0))
    expect_steps(states.shape[1] * len(order) * most_states)
    for nodes, draws in _with_draws(order, most_states, states, random, budget):
        _draw_children(network, nodes, draws, below, states)


def _with_draws(
    items: Ints, most_states: int, states: Codes, random: np.random.Generator, budget: Budget
) -> Iterator[tuple[Ints, Floats]]:
    """A few items at a time, each with a uniform number for every sample."""
    count = states.shape[1]
    size = 1 + _WORK_PER_CALL // (1 + count * most_states)
    for first in range(0, len(items), size):
        budget.check_time()
        some = items[first : first + size]
        yield some, random.random((len(some), count))


@interpretable
@hot_kernel
def _draw_children(
    network: FactorGraph, nodes: Ints, draws: Floats, below: Floats, states: Codes
) -> None:
    cardinality, scopes = network.cardinality, network.scope_variables
    for place, node in enumerate(nodes):
        size, first = cardinality[node], network.table_start[node]
        for row in range(0, network.table_start[node + 1] - first, size):
            total = 0.0
            for entry in range(row, row + size):
                total += network.weights[first + entry]
                below[entry] = total
        parents = scopes[network.scope_start[node] : network.scope_start[node + 1] - 1]
        for sample in range(draws.shape[1]):
            row = 0
            for parent in parents:
                row = row * cardinality[parent] + states[parent, sample]
            states[node, sample] = _picked(below[row * size :][:size], draws[place, sample])


@interpretable
@hot_kernel
def _draw_summed(
    tree: EliminationTree,
    space: Workspace,
    cardinality: Ints,
    steps: Ints,
    draws: Floats,
    scratch: Floats,
    states: Codes,
) -> None:
    for place, step in enumerate(steps):
        inputs = tree.inputs[tree.input_start[step] : tree.input_start[step + 1]]
        summed = inputs[0] - tree.factor_count
        weights = scratch[: cardinality[summed]]
        for sample in range(draws.shape[1]):
            for state in range(len(weights)):
                weights[state] = 0.0
            for slot in inputs:
                cell = stride = 0
                for i in range(tree.scope_start[slot], tree.scope_start[slot + 1]):
                    variable = tree.scope_variables[i]
                    cell = cell * cardinality[variable] + states[variable, sample]  # 0 if summed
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
            states[summed, sample] = _picked(weights, draws[place, sample])


@inner_loop
def _picked(below: Floats, draw: float) -> int:
    """The state at a share in [0, 1) of cumulative weights. It never has weight zero."""
    state, mark = 0, draw * below[-1]
    for i in range(len(below) - 1):
        state += below[i] <= mark
    return state
