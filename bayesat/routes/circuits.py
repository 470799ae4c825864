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
_SECONDS_PER_UNIT = 2e-9


class Price(NamedTuple):
    """A cost, in units of one dense element evaluated up and down."""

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
        self._next_attempt = 0.0  # the stake at which to think of compiling
        self._queries, self._spent = 0, 0.0  # on circuits for one query

    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        weights = likelihoods(self.model, findings)
        if compiled := self._compiled_if_cheaper():
            return compiled.count(weights, budget, bool(wanted))
        simple = self._simplified(self.model.graph, weights > 0, findings, wanted)
        if simple is None:
            return -math.inf, None
        tree = _tree(simple.graph, budget)
        evaluator = Evaluator(self._circuit(simple.graph, tree, budget), simple.graph.weights)
        log_total, marginals = evaluator.count(weights[simple.cells], budget, bool(wanted))
        self._queries += 1
        self._spent += _ONE_QUERY[self._solver].of(tree.entries) + len(self.model.graph.weights)
        self._compile_if_it_pays(0, budget)  # after the answer, which it must not cost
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
        self._compile_if_it_pays(rows, budget)
        compiled = self._compiled_if_cheaper()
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
        needed = _bytes_needed(tree, self._solver)
        entries = float(tree.entries.sum())
        return Plan(self._solver, tree.width, entries, needed, needed <= budget.memory_limit)

    def _compiled_if_cheaper(self) -> Evaluator | None:
        dearer = self._queries and self._compiled_cost * self._queries > self._spent
        return None if dearer else self._compiled

    def _compile_if_it_pays(self, coming: int, budget: Budget) -> None:
        """A failure is no error: it only puts the next attempt off."""
        if self._compiled is not None or not self._queries or self._queries + coming < 2:
            return
        stake = self._spent * (1 + coming / self._queries)
        if stake < self._next_attempt:
            return
        self._next_attempt = 4 * stake
        with contextlib.suppress(LimitExceeded):
            spare = budget.within(budget.seconds_left / 2)
            cost = _COMPILING[self._solver].of(_tree(self.model.graph, spare, passes=0).entries)
            if stake < cost:
                self._next_attempt = cost
            elif cost * _SECONDS_PER_UNIT < spare.seconds_left:
                self._compile(spare, max(coming, _PASSES_WHEN_COMPILED))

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
        # Zeros can make PySDD's circuit far smaller than the tree's tables.
        if self._solver == "sdd" or graph.weights.all():
            needed = _bytes_needed(tree, self._solver)
            budget.check_memory(needed, f"a circuit of width {tree.width}")
        if self._solver == "pysdd":
            from bayesat.solvers.pysdd import compile_with_pysdd

            return compile_with_pysdd(graph, tree, budget)
        circuit = dense_circuit(graph, tree)
        return merged(circuit, graph.weights, budget) if merge else circuit


def _tree(graph: FactorGraph, budget: Budget, passes: float = 1) -> EliminationTree:
    return elimination_tree(graph, find_order(graph, budget, passes))


def _bytes_needed(tree: EliminationTree, solver: str) -> float:
    """A value and a flow for every node; or an interpreter, and an SDD node for every context."""
    nodes = float(tree.sizes.sum())
    return 16 * nodes if solver == "sdd" else 4e7 + 200 * nodes
