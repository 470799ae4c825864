"""Counting on circuits: one made for the query at hand, or one compiled for all evidence.

A circuit for one query uses its evidence, skips barren nodes and is not worth merging. One for all
evidence costs more to make and less to use. As in the ski-rental problem, we compile once the
queries so far, and the rest of a batch, cost as much as compiling would.
"""

import contextlib
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree, elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.encoders.simplify import Simplified, simplify
from bayesat.models.arrays import Flags, Floats, Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Findings, exact_likelihoods, likelihoods
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Model
from bayesat.results import Plan
from bayesat.routes.counter import Batch, Counter
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Evaluator
from bayesat.solvers.circuit.exact import count_exactly
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.merge import merged
from bayesat.solvers.circuit.rows import Rows, count_rows

_PASSES_WHEN_COMPILED = 20


class Price(NamedTuple):
    """A cost, in units of one dense element evaluated up and down (about 2 ns)."""

    fixed: float
    per_layer: float
    per_element: float

    def of(self, elements: Numbers) -> float:
        return (
            self.fixed + self.per_layer * len(elements) + self.per_element * float(elements.sum())
        )


_EVALUATING = Price(3e3, 100, 1)
_ONE_QUERY = {"sdd": Price(8e4, 400, 1.5), "pysdd": Price(1e8, 1e5, 1e3)}
_COMPILING = {"sdd": Price(1e5, 4e3, 8), "pysdd": _ONE_QUERY["pysdd"]}


class CircuitCounter(Counter):
    def __init__(self, model: Model, solver: str) -> None:
        super().__init__(model)
        self._solver = solver
        self._compiled: Evaluator | None = None
        self._compiled_cost = math.inf  # of one query
        self._compiling_cost: float | None = None
        self._queries, self._spent = 0, 0.0  # on circuits for one query

    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        weights = likelihoods(self.model, findings)
        if compiled := self._compiled_if_cheaper(1, budget):
            return compiled.count(weights, budget, bool(wanted))
        simple = self._simplified(self.model.graph, weights > 0, findings, wanted)
        if simple is None:
            return -math.inf, None
        tree = _tree(simple.graph, budget)
        evaluator = Evaluator(self._circuit(simple.graph, tree, budget), simple.graph.weights)
        log_total, marginals = evaluator.count(weights[simple.cells], budget, bool(wanted))
        self._queries += 1
        self._spent += _ONE_QUERY[self._solver].of(tree.entries) + len(self.model.graph.weights)
        return log_total, None if marginals is None else simple.restore_marginals(marginals)

    def count_exactly(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[Fraction, Numbers | None]:
        exact, weights = self.model.exact_graph, exact_likelihoods(self.model, findings)
        simple = self._simplified(exact.graph, weights.astype(bool), findings, wanted)
        if simple is None:
            return Fraction(), None
        graph = simple.graph
        tree = _tree(graph, budget, passes=100)
        circuit = self._circuit(graph, tree, budget, merge=tree.entries.sum() > 1e5)
        entries = exact.fractions(graph.weights)
        total, found = count_exactly(circuit, entries, weights[simple.cells], budget, bool(wanted))
        return total, None if found is None else simple.restore_marginals(found) + Fraction()

    def count_rows(self, batch: Batch, budget: Budget) -> tuple[Floats, Floats]:
        rows, complete = batch.states.shape[1], batch.complete_rows(self.model)
        if self._solver == "sdd" and not (batch.wanted or batch.findings) and complete.any():
            log_totals = np.empty(rows)  # a complete row leaves nothing to sum
            states = batch.states[batch.variables.argsort()].compress(complete, axis=1)
            log_totals[complete] = self.model.graph.log_weights(states)
            rest = batch._replace(states=batch.states.compress(~complete, axis=1))
            log_totals[~complete] = self.count_rows(rest, budget)[0]
            return log_totals, np.empty((0, rows))
        if rows > 1 and not self._queries and self._compiled is None:
            self.count(batch.row(self.model, 0), batch.wanted, budget)  # to learn its price
        compiled = self._compiled_if_cheaper(rows, budget)
        if compiled is None or rows == 0:
            return super().count_rows(batch, budget)
        cells, weights = self.model.cells(batch.wanted), likelihoods(self.model, batch.findings)
        answers = np.empty(rows), np.empty((len(cells), rows))
        count_rows(compiled, Rows(weights, batch.variables, batch.states, cells, *answers), budget)
        return answers

    def compile(self, budget: Budget) -> None:
        self._compile(budget, _PASSES_WHEN_COMPILED)
        self._queries, self._spent = 0, 0.0  # a circuit that was asked for is used

    def plan(self, findings: Findings, budget: Budget) -> Plan:
        simple = simplify(self.model.graph, likelihoods(self.model, findings) > 0)
        if simple is None:
            return Plan(self._solver, 0, 0, 0, fits=True)
        tree = _tree(simple.graph, budget)
        needed = _bytes_needed(tree)
        entries = float(tree.entries.sum())
        return Plan(self._solver, tree.width, entries, needed, needed <= budget.memory_limit)

    def _compiled_if_cheaper(self, coming: int, budget: Budget) -> Evaluator | None:
        if not self._queries:
            return self._compiled
        usual = self._spent / self._queries
        if self._compiled is None and self._queries + coming > 2:
            stake = self._spent + (coming - 1) * usual
            if stake >= self._cost_of_compiling(budget):
                self._compiling_cost = math.inf  # one attempt
                with contextlib.suppress(LimitExceeded):
                    self._compile(budget, max(coming, _PASSES_WHEN_COMPILED))
        return self._compiled if self._compiled_cost < usual else None

    def _cost_of_compiling(self, budget: Budget) -> float:
        if self._compiling_cost is None:
            self._compiling_cost = math.inf
            with contextlib.suppress(LimitExceeded):
                tree = _tree(self.model.graph, budget, passes=0)
                self._compiling_cost = _COMPILING[self._solver].of(tree.entries)
        return self._compiling_cost

    def _compile(self, budget: Budget, passes: int) -> None:
        graph = self.model.graph
        circuit = self._circuit(graph, _tree(graph, budget, passes), budget, merge=True)
        self._compiled = Evaluator(circuit, graph.weights)
        self._compiled_cost = _EVALUATING.of(circuit.element_count)

    def _simplified(
        self, graph: FactorGraph, possible: Flags, findings: Findings, wanted: Sequence[int]
    ) -> Simplified | None:
        return simplify(graph, possible, self.model.barren([*findings, *wanted]))

    def _circuit(
        self, graph: FactorGraph, tree: EliminationTree, budget: Budget, merge: bool = False
    ) -> Circuit:
        if self._solver == "pysdd":
            from bayesat.solvers.pysdd import compile_with_pysdd

            return compile_with_pysdd(graph, tree, budget)
        budget.check_memory(_bytes_needed(tree), f"a circuit of width {tree.width}")
        circuit = dense_circuit(graph, tree)
        return merged(circuit, graph.weights, budget) if merge else circuit


def _tree(graph: FactorGraph, budget: Budget, passes: float = 1) -> EliminationTree:
    return elimination_tree(graph, find_order(graph, budget, passes))


def _bytes_needed(tree: EliminationTree) -> float:
    """A value and a flow for every node."""
    return 16 * float(tree.sizes.sum())
