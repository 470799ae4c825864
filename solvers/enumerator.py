"""Answers by definition: visit every assignment, and multiply its entries in fractions.

This is the oracle for the other solvers. So it reads the tables as they were written, and shares
no arithmetic, simplification or encoding with them.
"""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Finding, Findings
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork

MAX_ASSIGNMENTS = 2**22
"""The most assignments that are visited. Those that a finding rules out do not count."""

States = tuple[int, ...]


def count(model: Model, findings: Findings, budget: Budget) -> tuple[Fraction, list[Fraction]]:
    """The total weight, and the posterior of each state of each variable (0 if the total is)."""
    total = Fraction(0)
    sums = [[Fraction(0)] * len(states) for states in model.variables.values()]
    for states, weight in weighted_assignments(model, findings, budget):
        total += weight
        for variable, state in enumerate(states):
            sums[variable][state] += weight
    return total, [weight / (total or 1) for weights in sums for weight in weights]


def best(model: Model, findings: Findings, budget: Budget) -> tuple[States, Fraction] | None:
    """The heaviest assignment. Of several, the one with later states, first variable first."""
    assignments = weighted_assignments(model, findings, budget)
    return max(assignments, key=lambda pair: (pair[1], pair[0]), default=None)


def weighted_assignments(
    model: Model, findings: Findings, budget: Budget
) -> Iterator[tuple[States, Fraction]]:
    """Each assignment whose product of table entries and likelihoods is positive, with it."""
    likelihoods = [
        _likelihood(findings.get(variable), len(states))
        for variable, states in enumerate(model.variables.values())
    ]
    domains = [[state for state, weight in enumerate(each) if weight] for each in likelihoods]
    size = math.prod(map(len, domains))
    if size > MAX_ASSIGNMENTS:
        raise LimitExceeded(
            f"the enumerator visits at most {MAX_ASSIGNMENTS:,} assignments, "
            f"and this query has about 10^{math.log10(size):.1f}"
        )

    number = {name: variable for variable, name in enumerate(model.variables)}
    scopes = [[number[name] for name in factor.scope] for factor in model.factors]
    tables = [_table(f, isinstance(model, BayesianNetwork), budget) for f in model.factors]
    for states in itertools.product(*domains):
        budget.check_time()
        terms = [likelihoods[variable][states[variable]] for variable in findings]
        for scope, table in zip(scopes, tables, strict=True):
            terms.append(table[tuple(states[variable] for variable in scope)])
        if all(terms):
            yield states, math.prod(terms, start=Fraction(1))


def _likelihood(finding: Finding | None, size: int) -> list[Fraction]:
    if isinstance(finding, tuple):
        return [_fraction(weight) for weight in finding]
    return [Fraction(finding is None or finding == state) for state in range(size)]


def _table(factor: Factor, conditional: bool, budget: Budget) -> dict[States, Fraction]:
    """Entries by the states of the scope. A conditional table's are divided by their row's sum."""
    entries: dict[States, Fraction] = {}
    row_sums: dict[States, Fraction] = {}
    for states in itertools.product(*map(range, factor.table.shape)):
        budget.check_time()
        entries[states] = _fraction(factor.table.item(states))
        row_sums[states[:-1]] = row_sums.get(states[:-1], 0) + entries[states]
    if conditional:
        return {states: entry / row_sums[states[:-1]] for states, entry in entries.items()}
    return entries


def _fraction(number: float | Fraction) -> Fraction:
    """A float stands for the shortest decimal that prints it."""
    return number if isinstance(number, Fraction) else Fraction(str(number))
