"""A joint table, as the marginals of its largest variable for each assignment of the others."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Numbers
from bayesat.models.evidence import Findings
from bayesat.routes.counter import Batch, Counter


def joint_table(
    counter: Counter, variables: Sequence[int], findings: Findings, budget: Budget, exact: bool
) -> Numbers | None:
    """Posteriors with an axis for each variable, or None if the findings are impossible."""
    model = counter.model
    shape = [len(model.states[variable].names) for variable in variables]
    size = math.prod(map(float, shape))
    budget.check_memory(8 * size * (len(shape) + 3), f"a joint table of {size:.3g} entries")
    axis = shape.index(max(shape))
    last, others = variables[axis], np.delete(variables, axis)
    other_shape = tuple(np.delete(shape, axis))
    states = np.indices(other_shape, np.int32).reshape(len(others), math.prod(other_shape))
    batch = Batch(findings, others, states, [last])

    if exact:
        weights = np.full((shape[axis], states.shape[1]), Fraction(), object)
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
    return np.moveaxis(weights.reshape((shape[axis], *other_shape)), 0, axis)
