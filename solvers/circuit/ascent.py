"""A pass up a dense circuit that keeps every value, for the walks down that read them.

Values are logarithms, so no walk has to mind their range.
"""

import math

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.models.arrays import Floats, log_of_each
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.dense import dense_layout
from bayesat.solvers.circuit.evaluator import LOG_SUM, Evaluator, bytes_of
from bayesat.solvers.circuit.passes import Schedule, run_passes
from bayesat.solvers.circuit.storage import plain_storage
from bayesat.solvers.circuit.workspace import Workspace

_PASSES = 30  # plain ones, that take as long as one in logarithms


class Ascent:
    """The same graph always gets the same circuit. Threads may share one."""

    def __init__(self, graph: FactorGraph, budget: Budget) -> None:
        tree = elimination_tree(graph, find_order(graph, budget, _PASSES, repeatable=True))
        subject = f"a circuit of width {tree.width}, held whole,"
        budget.check_memory(24 * float(tree.sizes.sum()), subject)
        self.circuit, self.tree = dense_layout(graph, tree)
        self._schedule = Schedule.of(self.circuit, plain_storage(self.circuit), budget.threads)
        budget.check_memory(bytes_of(self.circuit, self._schedule), subject)
        self._evaluator = Evaluator(self.circuit, graph.weights)

    def run(self, likelihoods: Floats, budget: Budget) -> tuple[float, Workspace]:
        """The log of the total, and the values."""
        space = self._evaluator.workspace(LOG_SUM, 1, self._schedule.storage)
        space.values[: len(likelihoods)] = log_of_each(likelihoods)
        root = run_passes(LOG_SUM, self.circuit, self._schedule, space, budget, False)
        return root[0] if root else -math.inf, space
