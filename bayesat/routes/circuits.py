"""Counting on circuits: one made for the query at hand, or one compiled for all evidence.

A circuit for one query uses its evidence, skips barren nodes and is not worth merging. One for all
evidence costs more to make and less to use. As in the ski-rental problem, we compile once the
queries so far, and the rest of a batch, cost as much as compiling would.
"""

import contextlib
import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import Simplified, simplify
from bayesat.models.arrays import Flags, Floats, Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Findings, exact_likelihoods, likelihoods
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Model
from bayesat.results import Plan
from bayesat.routes.counter import Batch, Counter
from bayesat.routes.single import (
    PYSDD_PRICE,
    Price,
    circuit_for,
    count_once,
    count_once_exactly,
    plan_once,
    tree_for,
)
from bayesat.solvers.circuit.evaluator import Evaluator, bytes_of, schedule_for
from bayesat.solvers.circuit.rows import Rows, count_rows

_PASSES_WHEN_COMPILED = 60
_EVALUATING = Price(6e-6, 2e-7, 2e-9)
_MERGING = Price(2e-4, 8e-6, 1.6e-8)


class CircuitCounter(Counter):
    def __init__(self, model: Model, solver: str) -> None:
        super().__init__(model)
        self._solver, self.eliminates = solver, solver in ("auto", "sdd")
        self._compiled: Evaluator | None = None
        self._next_attempt = math.inf if solver == "search" else _MERGING.fixed  # as a stake
        self._queries, self._spent = 0, 0.0  # on circuits for one query, in estimated seconds

    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        weights = likelihoods(self.model, findings)
        if compiled := self._compiled:
            return compiled.count(weights, budget, bool(wanted))
        simple = self._simplified(self.model.graph, weights > 0, findings, wanted)
        if simple is None:
            return -math.inf, None
        (log_total, marginals), seconds = count_once(
            simple.graph, weights[simple.cells], self._solver, budget, bool(wanted)
        )
        self._queries += 1
        self._spent += seconds + 2e-9 * len(self.model.graph.weights)
        self._compile_if_it_pays(0, budget)  # after the answer, which it must not cost
        return log_total, None if marginals is None else simple.restore_marginals(marginals)

    def count_exactly(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[Fraction, Numbers | None]:
        exact = self.model.exact_graph(budget.check_time)
        weights = exact_likelihoods(self.model, findings)
        simple = self._simplified(exact.graph, weights.astype(bool), findings, wanted)
        if simple is None:
            return Fraction(), None
        exact, cells = exact._replace(graph=simple.graph), weights[simple.cells]
        total, found = count_once_exactly(exact, cells, self._solver, budget, bool(wanted))
        return total, None if found is None else simple.restore_marginals(found) + Fraction()

    def count_rows(self, batch: Batch, budget: Budget) -> tuple[Floats, Floats]:
        rows, complete = batch.states.shape[1], batch.complete_rows(self.model)
        if self._solver == "auto" and not (batch.wanted or batch.findings) and complete.any():
            log_totals = np.empty(rows)  # a complete row leaves nothing to sum
            states = batch.states[batch.variables.argsort()].compress(complete, axis=1)
            log_totals[complete] = self.model.graph.log_weights(states)
            rest = batch._replace(states=batch.states.compress(~complete, axis=1))
            log_totals[~complete] = self.count_rows(rest, budget)[0]
            return log_totals, np.empty((0, rows))
        if rows > 1 and not self._queries and self._compiled is None:
            self.count(batch.row(self.model, 0), batch.wanted, budget)  # to learn its price
        self._compile_if_it_pays(rows, budget)
        compiled = self._compiled
        if compiled is None or rows == 0:
            return super().count_rows(batch, budget)
        cells, weights = self.model.cells(batch.wanted), likelihoods(self.model, batch.findings)
        answers = np.empty(rows), np.empty((len(cells), rows))
        count_rows(compiled, Rows(weights, batch.variables, batch.states, cells, *answers), budget)
        return answers

    def compile(self, budget: Budget) -> None:
        if self._solver != "search":
            self._compiled = self._compile(budget, _PASSES_WHEN_COMPILED)

    def plan(self, findings: Findings, budget: Budget) -> Plan:
        simple = simplify(self.model.graph, likelihoods(self.model, findings) > 0)
        if simple is None:
            return Plan("propagation", 0, 0, 0, fits=True)
        return plan_once(simple.graph, self._solver, budget)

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
            price = PYSDD_PRICE if self._solver == "pysdd" else _MERGING
            cost = price.of(tree_for(self.model.graph, spare, passes=0).entries)
            if stake < cost:
                self._next_attempt = cost
            elif cost < spare.seconds_left:
                compiled = self._compile(spare, max(coming, _PASSES_WHEN_COMPILED))
                if _EVALUATING.of(compiled.circuit.element_count) * self._queries < self._spent:
                    self._compiled = compiled
                self._next_attempt = math.inf

    def _compile(self, budget: Budget, passes: int) -> Evaluator:
        graph = self.model.graph
        tree = tree_for(graph, budget, passes)
        circuit = circuit_for(graph, tree, self._solver, budget, merge=True)
        budget.check_memory(bytes_of(circuit, schedule_for(circuit, True, budget)), "the circuit")
        return Evaluator(circuit, graph.weights)

    def _simplified(
        self, graph: FactorGraph, possible: Flags, findings: Findings, wanted: Sequence[int]
    ) -> Simplified | None:
        return simplify(graph, possible, self.model.barren([*findings, *wanted]))
