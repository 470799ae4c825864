"""The heaviest assignment of a graph in logarithms, by a named solver or by the best suited."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.eliminate import eliminate
from bayesat.solvers.circuit.lanes import MaxSum
from bayesat.solvers.incumbent import Incumbent


def maximise_with(solver: str, graph: FactorGraph, incumbent: Incumbent, budget: Budget) -> None:
    """Settle `incumbent` by "auto", "sdd", "maxsat" or "cpsat"."""
    if solver in ("auto", "sdd"):
        order = find_order(graph, budget, repeatable=True)
        if solver == "sdd" or entries_of(graph, order) < 1e9:
            eliminated = eliminate(graph, order, MaxSum(), budget)
            incumbent.offer(eliminated.restore(np.zeros(graph.variable_count, np.int64)))
            incumbent.tighten(float(eliminated.graph.weights.sum()), "sdd")
            return
    if solver == "cpsat":
        from bayesat.solvers.cpsat import maximise
    else:
        from bayesat.solvers.rc2 import maximise
    maximise(graph, incumbent, budget)
