"""What findings are worth: those still to collect, and those at hand."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Floats, log_of_each, starts
from bayesat.models.evidence import Findings, likelihoods
from bayesat.results import table
from bayesat.routes.counter import Batch, Counter
from bayesat.routes.question import Question

_Totals = tuple[Floats, Floats]
"""Log totals with all findings and then without each; the same with the event."""

# Prices, in table entries of a row in plain arithmetic.
_IN_LOGARITHMS, _ROWS_SET_UP, _ROW_LAYER = 100, 3e5, 100
_MOST_ENTRIES = 1e9


class NextFindings(dict[str, float]):
    """Each unobserved variable's mutual information with the targets, in bits, best first."""

    def __repr__(self) -> str:
        return table(("variable", "bits"), self.items())


class Impact(NamedTuple):
    without: float
    """The posterior with this finding alone retracted."""
    change: float
    """The posterior less that."""


class Impacts(dict[str, Impact]):
    """Each finding's impact on `posterior`, the largest change first."""

    posterior: float

    def __repr__(self) -> str:
        rows = [(name, *impact) for name, impact in self.items()]
        return f"{table(('finding', 'without', 'change'), rows)}\nposterior {self.posterior:.6g}"


def next_findings(
    counter: Counter, question: Question, targets: Sequence[int], budget: Budget
) -> NextFindings:
    """I(X; T) is the mean over t of the divergence of Pr(X | t) from Pr(X): a row for each t."""
    model, findings = question[:2]
    taken = {*targets, *(v for v, finding in findings.items() if isinstance(finding, int))}
    candidates = [v for v in range(len(model.variables)) if v not in taken]
    shape, sizes = (model.graph.cardinality[list(some)] for some in (targets, candidates))
    rows = math.prod(map(float, shape))
    needed = 8 * rows * (4 * float(sizes.sum()) + len(shape) + 3)
    budget.check_memory(needed, f"a table for {rows:.3g} joint states of the targets")
    states = np.indices(tuple(shape), np.int32).reshape(len(shape), -1)
    batch = Batch(findings, np.array(targets), states, candidates)
    log_totals, posteriors = counter.count_rows(batch, budget)
    if log_totals.max() == -math.inf:
        raise question.impossible(budget)
    shares = np.exp(log_totals - log_totals.max())
    posteriors, shares = posteriors[:, shares > 0], shares[shares > 0] / shares.sum()
    terms = _plogp(posteriors) @ shares - _plogp(posteriors @ shares)
    bits = np.add.reduceat(terms, starts(sizes)[:-1]).clip(min=0)
    ranked = sorted(zip(candidates, bits.tolist(), strict=True), key=lambda pair: -pair[1])
    return NextFindings((model.names.names[variable], gain) for variable, gain in ranked)


def finding_impacts(counter: Counter, question: Question, budget: Budget) -> Impacts:
    model = question.model
    retracted = [v for v in question.findings if v < len(model.variables)]
    logs = None
    if counter.eliminates:
        with budget.attempt():
            logs = _by_derivatives(question, retracted, budget)
    given, both = logs or _in_rows(counter, question, retracted, budget)
    if given[0] == -math.inf:
        raise question.impossible(budget)
    posterior, *others = np.exp(both - given).clip(max=1).tolist()
    ranked = sorted(zip(retracted, others, strict=True), key=lambda p: -abs(posterior - p[1]))
    impacts = Impacts((model.names.names[v], Impact(p, posterior - p)) for v, p in ranked)
    impacts.posterior = posterior
    return impacts


def _by_derivatives(question: Question, retracted: list[int], budget: Budget) -> _Totals | None:
    """Without a finding, the total is the sum of its indicators' derivatives (Darwiche 2003).

    That takes a circuit for all evidence, in logarithms. None if rows would be quicker.
    """
    from bayesat.solvers.circuit.ascent import Ascent
    from bayesat.solvers.circuit.derivatives import log_derivatives

    model, findings, event, _ = question
    simple = simplify(model.graph, likelihoods(model, {}) > 0, model.barren([*findings, *event]))
    if simple is None:
        return None
    graph = simple.graph
    entries = entries_of(graph, find_order(graph, budget, passes=0))
    in_rows = _ROWS_SET_UP + len(retracted) * (entries + _ROW_LAYER * graph.variable_count)
    if _IN_LOGARITHMS * entries > in_rows or entries > _MOST_ENTRIES:
        return None
    ascent, first_cell = Ascent(graph, budget), starts(graph.cardinality)[:-1]

    def log_totals(given: Findings, staying: Findings) -> Floats:
        log_total, slopes = log_derivatives(ascent, likelihoods(model, given)[simple.cells], budget)
        terms = slopes[len(graph.weights) :] + log_of_each(
            likelihoods(model, staying)[simple.cells]
        )
        return np.append(log_total, np.logaddexp.reduceat(terms, first_cell)[retracted])

    return log_totals(findings, {}), log_totals(question.restricted.findings, event)


def _in_rows(counter: Counter, question: Question, retracted: list[int], budget: Budget) -> _Totals:
    """Observed states are retracted in the rows of one batch; sets and likelihoods, one by one."""
    model, findings = question[:2]
    is_hard = np.array([isinstance(findings[v], int) for v in retracted], bool)
    hard, soft = (np.array(retracted, np.int64)[which] for which in (is_hard, ~is_hard))
    budget.check_memory(8.0 * len(hard) ** 2, f"retracting {len(hard):,} findings")
    states = np.array([findings[v] for v in hard], np.int32)[:, None].repeat(len(hard) + 1, 1)
    np.fill_diagonal(states[:, 1:], -1)

    def log_totals(event: Findings) -> Floats:
        def without(variables: set[int]) -> Findings:
            kept = {v: finding for v, finding in findings.items() if v not in variables}
            return Question(model, kept, event, {}).restricted.findings

        totals, in_batch = np.empty(1 + len(retracted)), np.append(True, is_hard)
        totals[in_batch] = counter.count_rows(Batch(without({*hard}), hard, states, ()), budget)[0]
        totals[~in_batch] = [counter.count(without({v}), (), budget)[0] for v in soft]
        return totals

    return log_totals({}), log_totals(question.restrictions)


def _plogp(probabilities: Floats) -> Floats:
    return probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))
