"""A joint table: by summing all other variables out, or as marginals in rows.

A row is an assignment of all but one of the variables. Any counter takes rows, and slices or
searches where it must.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Floats, Numbers
from bayesat.models.constraints.extension import extended
from bayesat.models.constraints.gates import Gates
from bayesat.models.evidence import Findings, likelihoods
from bayesat.models.model import Model
from bayesat.routes.counter import Batch, Counter

_SHORT_SUMS = 3e7  # entries; more deserve a search for an order, and perhaps slices
_MOST_JOINT_STATES = 36  # of one variable that stands for several; its table has their square


def joint_table(
    counter: Counter,
    counter_for: Callable[[Model], Counter],
    variables: Sequence[int],
    findings: Findings,
    budget: Budget,
    exact: bool,
) -> Numbers | None:
    """Posteriors with an axis for each variable, or None if the findings are impossible."""
    size = math.prod(float(len(counter.model.states[v].names)) for v in variables)
    budget.check_memory(8 * size * (len(variables) + 3), f"a joint table of {size:.3g} entries")
    weights = None
    if counter.eliminates and not exact:
        with budget.attempt():
            weights = _by_summing(counter.model, variables, findings, budget)
    if weights is None:
        weights = _in_rows(counter, counter_for, variables, findings, budget, exact)
    total = weights.sum()
    return weights / total if total else None


def _by_summing(
    model: Model, variables: Sequence[int], findings: Findings, budget: Budget
) -> Floats | None:
    """Weights in proportion to the posteriors, or None if the sums would take long."""
    from bayesat.solvers.circuit.eliminate import sum_variables

    table, cells = np.zeros(model.graph.cardinality[list(variables)]), likelihoods(model, findings)
    simple = simplify(model.graph, cells > 0, model.barren([*findings, *variables]))
    if simple is None:
        return table
    graph = simple.graph.with_unary(cells[simple.cells])
    late = np.zeros(graph.variable_count, bool)
    late[list(variables)] = True
    order = find_order(graph, budget, passes=0, late=late)
    if entries_of(graph, order) > _SHORT_SUMS + 4 * table.size:
        return None
    rest = sum_variables(graph.in_logs(), order[~late[order]], budget)

    logs = np.zeros(graph.cardinality[list(variables)])
    for factor in range(rest.factor_count):
        axes = [variables.index(variable) for variable in rest.scope(factor).tolist()]
        others = [axis for axis in range(logs.ndim) if axis not in axes]
        logs.transpose(others + axes)[...] += rest.table(factor)
    if (peak := logs.max()) > -math.inf:
        table[np.ix_(*map(simple.states_left, variables))] = np.exp(logs - peak)
    return table


def _in_rows(
    counter: Counter,
    counter_for: Callable[[Model], Counter],
    variables: Sequence[int],
    findings: Findings,
    budget: Budget,
    exact: bool,
) -> Numbers:
    """Fractions take a count for each row, so there one new variable stands for the last few."""
    model = counter.model
    shape = [len(model.states[variable].names) for variable in variables]
    axes = sorted(range(len(shape)), key=shape.__getitem__)
    sizes, ordered = [shape[axis] for axis in axes], [variables[axis] for axis in axes]
    split, last = len(sizes) - 1, ordered[-1]  # the variables before `split` make the rows
    while exact and split and math.prod(sizes[split - 1 :]) <= _MOST_JOINT_STATES:
        split -= 1
    if len(ordered[split:]) > 1:
        gates = Gates(model.graph.cardinality.tolist())
        last, model = gates.joint(ordered[split:]), extended(model, gates)
        counter = counter_for(model)
    states = np.indices(sizes[:split], np.int32).reshape(split, math.prod(sizes[:split]))
    batch = Batch(findings, np.array(ordered[:split], np.int64), states, [last])

    if exact:
        weights = np.full((math.prod(sizes[split:]), states.shape[1]), Fraction(), object)
        for row in range(states.shape[1]):
            total, marginals = counter.count_exactly(batch.row(model, row), [last], budget)
            if marginals is not None:
                weights[:, row] = marginals[model.cells([last])] * total
    else:
        log_totals, weights = counter.count_rows(batch, budget)
        if log_totals.max() > -math.inf:
            weights *= np.exp(log_totals - log_totals.max())
    return weights.T.reshape(sizes).transpose(np.argsort(axes))
