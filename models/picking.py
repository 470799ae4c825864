"""The entries that an assignment picks. It stands apart so that reading a model needs no numba."""

from bayesat.models.arrays import Ints
from bayesat.models.jit import hot_kernel, interpretable


@interpretable
@hot_kernel
def pick(
    cardinality: Ints, scope_start: Ints, scope_variables: Ints, states: Ints, picked: Ints
) -> None:
    """Add each table's offset for `states` to its element of `picked`."""
    for factor in range(len(picked)):
        offset = 0
        for variable in scope_variables[scope_start[factor] : scope_start[factor + 1]]:
            offset = offset * cardinality[variable] + states[variable]
        picked[factor] += offset
