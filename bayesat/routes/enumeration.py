"""Counting by listing every assignment."""

import math
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Numbers
from bayesat.models.entries import log_of
from bayesat.models.evidence import Findings
from bayesat.results import Plan
from bayesat.routes.counter import Counter
from bayesat.solvers import enumerator


class EnumeratingCounter(Counter):
    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        total, marginals = self.count_exactly(findings, wanted, budget)
        return log_of(total), None if marginals is None else marginals.astype(float)

    def count_exactly(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[Fraction, Numbers | None]:
        total, marginals = enumerator.count(self.model, findings, budget)
        return total, np.array(marginals, object) if total and wanted else None

    def plan(self, findings: Findings, budget: Budget) -> Plan:
        possible = [len(states) for states in self.model.variables.values()]
        for variable, finding in findings.items():
            possible[variable] = 1 if isinstance(finding, int) else sum(map(bool, finding))
        assignments = math.prod(map(float, possible))
        width = max(0, sum(states > 1 for states in possible) - 1)
        return Plan("enumerate", width, assignments, 0, assignments <= enumerator.MAX_ASSIGNMENTS)
