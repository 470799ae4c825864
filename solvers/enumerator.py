"""Answers by definition: visit every assignment, and multiply its entries in fractions.

This is the oracle for the other solvers. So it reads the tables as they were written, and shares
no arithmetic, simplification or encoding with them.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Finding, Findings
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork

MAX_ASSIGNMENTS = 2**22
"""The most assignments that are visited. Those that a finding rules out do not count."""

_CAP = f"the enumerator visits at most {MAX_ASSIGNMENTS:,} assignments"

States = tuple[int, ...]


def count(model: Model, findings: Findings, budget: Budget) -> tuple[Fraction, list[Fraction]]:
    """The total weight, and the posterior of each state of each variable (0 if the total is)."""
    total = Fraction(0)
    sums = [[Fraction(0)] * len(states) for states in _domains(model).values()]
    for states, weight in weighted_assignments(model, findings, budget):
        total += weight
        for variable, state in enumerate(states):
            sums[variable][state] += weight
    return total, [weight / (total or 1) for weights in sums for weight in weights]


def ranked(
    model: Model, findings: Findings, variables: Sequence[int], budget: Budget
) -> list[tuple[States, Fraction]]:
    """The possible states of some variables, heaviest first; of equals, later states first."""
    totals: dict[States, Fraction] = defaultdict(Fraction)
    for states, weight in weighted_assignments(model, findings, budget):
        totals[tuple(states[variable] for variable in variables)] += weight
    return sorted(totals.items(), key=lambda pair: (pair[1], pair[0]), reverse=True)


def weighted_assignments(
    model: Model, findings: Findings, budget: Budget
) -> Iterator[tuple[States, Fraction]]:
    """Each assignment whose product of table entries and likelihoods is positive, with it."""
    likelihoods = [
        _likelihood(findings.get(variable), len(states))
        for variable, states in enumerate(_domains(model).values())
    ]
    domains = [[state for state, weight in enumerate(each) if weight] for each in likelihoods]
    shown = len(model.variables)
    size = math.prod(map(len, domains[:shown]))
    if size > MAX_ASSIGNMENTS:
        raise LimitExceeded(f"{_CAP}, and this query has about 10^{math.log10(size):.1f}")

    # Hidden variables are tried one by one, and a table is read once its scope is assigned.
    number = {name: variable for variable, name in enumerate(_domains(model))}
    due: dict[int, list[tuple[list[int], dict[States, Fraction]]]] = defaultdict(list)
    for factor in model.factors:
        scope = [number[name] for name in factor.scope]
        table = _table(factor, isinstance(model, BayesianNetwork), budget)
        due[max(shown, max(scope, default=-1) + 1)].append((scope, table))

    found = 0
    for visible in itertools.product(*domains[:shown]):
        pending = [(visible, [likelihoods[v][visible[v]] for v in findings if v < shown])]
        while pending:
            budget.check_time()
            states, earlier = pending.pop()
            terms = [table[tuple(states[v] for v in scope)] for scope, table in due[len(states)]]
            if not all(terms):
                continue
            weight = math.prod(earlier + terms, start=Fraction(1))
            if len(states) < len(number):
                choices, likelihood = domains[len(states)], likelihoods[len(states)]
                pending += [((*states, state), [weight, likelihood[state]]) for state in choices]
            elif (found := found + 1) > MAX_ASSIGNMENTS:
                raise LimitExceeded(f"{_CAP}, and with its hidden variables this query has more")
            else:
                yield states, weight


def _domains(model: Model) -> dict[str, tuple[str, ...]]:
    return {**model.variables, **model.hidden}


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
