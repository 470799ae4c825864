"""A joint table, as the marginals of one variable for each assignment of the others.

That one may be a new variable, whose states are the joint states of several. A small table is then
a single count.
"""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Numbers
from bayesat.models.constraints.extension import extended
from bayesat.models.constraints.gates import Gates
from bayesat.models.evidence import Findings
from bayesat.models.model import Model
from bayesat.routes.counter import Batch, Counter

_MOST_JOINT_STATES = 256  # the new variable's table has the square of them


def joint_table(
    counter: Counter,
    counter_for: Callable[[Model], Counter],
    variables: Sequence[int],
    findings: Findings,
    budget: Budget,
    exact: bool,
) -> Numbers | None:
    """Posteriors with an axis for each variable, or None if the findings are impossible."""
    model = counter.model
    shape = [len(model.states[variable].names) for variable in variables]
    size = math.prod(map(float, shape))
    budget.check_memory(8 * size * (len(shape) + 3), f"a joint table of {size:.3g} entries")
    axes = sorted(range(len(shape)), key=shape.__getitem__)
    sizes, ordered = [shape[axis] for axis in axes], [variables[axis] for axis in axes]
    split, last = len(sizes) - 1, ordered[-1]  # the variables before `split` make the rows
    if exact or not counter.is_compiled:
        while split and math.prod(sizes[split - 1 :]) <= _MOST_JOINT_STATES:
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
    if not weights.any():
        return None
    weights /= weights.sum()
    return weights.T.reshape(sizes).transpose(np.argsort(axes))
