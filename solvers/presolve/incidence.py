"""For each variable, the tables that hold it. A slot is a position in `scope_variables`."""

from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Ints, owners, starts
from bayesat.models.graph import FactorGraph


class Incidence(NamedTuple):
    start: Ints
    slots: Ints
    """Those of variable v lie between `start[v]` and `start[v + 1]`."""
    factor: Ints
    """Of each slot."""

    @classmethod
    def of(cls, graph: FactorGraph) -> "Incidence":
        return cls(
            starts(np.bincount(graph.scope_variables, minlength=graph.variable_count)),
            np.argsort(graph.scope_variables, kind="stable"),
            owners(graph.arities),
        )
