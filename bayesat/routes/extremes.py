"""Counting a model some of whose roots have weights too small for a table, such as 2^-1000000000.

The count is linear in each root's weights. So we count once for each of their joint states, and
mix the answers in logarithms.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from decimal import Decimal
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Numbers
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Findings
from bayesat.results import Plan
from bayesat.routes.counter import Counter

_MOST_CASES = 4096


class ExtremesCounter(Counter):
    def __init__(self, inner: Counter) -> None:
        super().__init__(inner.model)
        self._inner, self._roots = inner, inner.model.extreme_roots
        self._cases = math.prod(map(len, self._roots.values()))  # undoes the uniform tables
        if self._cases > _MOST_CASES:
            raise LimitExceeded(
                f"{len(self._roots)} closed forms have probabilities below 1e-300, "
                f"and their cases are past the cap of {_MOST_CASES:,}"
            )

    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        cases = []
        for fixed, weights in self._each_case(findings):
            log, posterior = self._inner.count(fixed, wanted, budget)
            cases.append((sum(map(_log, weights)), log + math.log(self._cases), posterior))
        cases = [case for case in cases if case[1] > -math.inf]
        if not cases:
            return -math.inf, None
        # The huge parts are subtracted first, or they would swallow the digits of the others.
        top = max(huge for huge, _, _ in cases)
        logs = np.array([huge - top + log for huge, log, _ in cases])
        total = float(np.logaddexp.reduce(logs))
        mixed = np.exp(logs - total) @ np.array([case[2] for case in cases]) if wanted else None
        return top + total, mixed

    def count_exactly(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[Fraction, Numbers | None]:
        if self.model.is_rounded:
            raise LimitExceeded("on this domain the exact fractions are too long to write")
        total, weighted = Fraction(), np.zeros(self.model.first_cell[-1], object)
        for fixed, weights in self._each_case(findings):
            count, posterior = self._inner.count_exactly(fixed, wanted, budget)
            count *= self._cases * math.prod(Fraction(weight) for weight in weights)
            total += count
            if posterior is not None:
                weighted = weighted + count * posterior
        return total, weighted / total if total and wanted else None

    def plan(self, findings: Findings, budget: Budget) -> Plan:
        return self._inner.plan(findings, budget)

    def _each_case(self, findings: Findings) -> Iterator[tuple[Findings, list[Fraction | Decimal]]]:
        for case in itertools.product(*map(enumerate, self._roots.values())):
            states = dict(zip(self._roots, (state for state, _ in case), strict=True))
            yield findings | states, [weight for _, weight in case]


def _log(weight: Fraction | Decimal) -> float:
    return log_of(weight) if isinstance(weight, Fraction) else float(weight.ln())
