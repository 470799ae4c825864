"""Counting by another solver, which gives only totals: a posterior takes a count for each state."""

import math
from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Numbers
from bayesat.models.errors import QueryError, SolverError
from bayesat.models.evidence import Findings, conjoin, likelihoods
from bayesat.models.model import Model
from bayesat.routes.choice import Choice
from bayesat.routes.counter import Counter
from bayesat.solvers.external import counting
from bayesat.solvers.external.commands import Command

_AGREEMENT = 1e-3  # nats; a counter may print only a few digits


class ExternalCounter(Counter):
    def __init__(self, model: Model, choice: Choice) -> None:
        super().__init__(model)
        self._choice = choice

    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        log_total = self._log_total(findings, budget)
        if log_total == -math.inf or not wanted:
            return log_total, None
        marginals = np.zeros(self.model.first_cell[-1])
        possible = likelihoods(self.model, findings) > 0
        with Progress("Counting states", len(wanted)) as progress:
            for variable in wanted:
                cells = self.model.cells([variable])
                states = np.flatnonzero(possible[cells]).tolist()
                each = (conjoin(self.model, {variable: state}, findings) for state in states)
                logs = [self._log_total(one, budget) for one in each] if states[1:] else [log_total]
                log_sum = np.logaddexp.reduce(logs)
                if not abs(log_sum - log_total) < _AGREEMENT:
                    raise SolverError(f"the counts of {self._choice.name} contradict each other")
                marginals[cells[states]] = np.exp(np.array(logs) - log_sum)
                progress.advance()
        return log_total, marginals

    def count_exactly(self, findings: Findings, wanted: Sequence[int], budget: Budget) -> NoReturn:
        self._refuse("count in fractions, as exact=True and a close threshold need")

    def plan(self, findings: Findings, budget: Budget) -> NoReturn:
        self._refuse("foresee its cost")

    def compile(self, budget: Budget) -> NoReturn:
        self._refuse("compile")

    def _refuse(self, task: str) -> NoReturn:
        raise QueryError(f"{self._choice.name} cannot {task}; the solver auto can")

    def _log_total(self, findings: Findings, budget: Budget) -> float:
        weights = likelihoods(self.model, findings)
        simple = simplify(self.model.graph, weights > 0, self.model.barren(findings))
        if simple is None:
            return -math.inf
        graph, (solver, _, encoding) = simple.graph.with_unary(weights[simple.cells]), self._choice
        assert encoding is not None
        if isinstance(solver, Command):
            return counting.by_command(solver, encoding, graph, budget)
        return counting.by_ganak(encoding, graph, budget)
