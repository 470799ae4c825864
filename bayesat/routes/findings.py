"""What findings are worth: those still to collect, and those at hand."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, starts
from bayesat.models.evidence import Findings
from bayesat.results import table
from bayesat.routes.counter import Batch, Counter
from bayesat.routes.question import Question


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
    """Observed states are retracted in the rows of one batch; sets and likelihoods, one by one."""
    model, findings = question[:2]
    retractable = [v for v in findings if v < len(model.variables)]
    hard = [v for v in retractable if isinstance(findings[v], int)]
    soft = [v for v in retractable if not isinstance(findings[v], int)]
    budget.check_memory(8.0 * len(hard) ** 2, f"retracting {len(hard):,} findings")
    states = np.array([findings[v] for v in hard], np.int32)[:, None].repeat(len(hard) + 1, 1)
    np.fill_diagonal(states[:, 1:], -1)

    def log_totals(event: Findings) -> Floats:
        def without(variables: set[int]) -> Findings:
            kept = {v: finding for v, finding in findings.items() if v not in variables}
            return Question(model, kept, event, {}).restricted.findings

        batch = Batch(without(set(hard)), np.array(hard, np.int64), states, ())
        singly = [counter.count(without({variable}), (), budget)[0] for variable in soft]
        return np.append(counter.count_rows(batch, budget)[0], singly)

    given = log_totals({})
    if given[0] == -math.inf:
        raise question.impossible(budget)
    posterior, *others = np.exp(log_totals(question.restrictions) - given).clip(max=1).tolist()
    ranked = sorted(zip(hard + soft, others, strict=True), key=lambda p: -abs(posterior - p[1]))
    impacts = Impacts((model.names.names[v], Impact(p, posterior - p)) for v, p in ranked)
    impacts.posterior = posterior
    return impacts


def _plogp(probabilities: Floats) -> Floats:
    return probabilities * np.log2(np.where(probabilities > 0, probabilities, 1))
