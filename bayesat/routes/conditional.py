"""The probability of a question's restrictions given its findings."""

import math
from fractions import Fraction

from bayesat.encoders.budget import Budget
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.results import Weight
from bayesat.routes.counter import Counter
from bayesat.routes.question import Bounded, Question

_QUICK_SECONDS = 1.0
_CLEAR = 1e-7  # nats between a count in doubles and the threshold


def probability(
    counter: Counter, question: Question, budget: Budget, exact: bool
) -> Weight | Fraction | None:
    """None if the findings are impossible."""
    given, both = question.findings, question.restricted.findings
    if exact:
        total = counter.count_exactly(given, (), budget)[0]
        return counter.count_exactly(both, (), budget)[0] / total if total else None
    log_total = counter.count(given, (), budget)[0]
    if log_total == -math.inf:
        return None
    return Weight.from_log(min(0.0, counter.count(both, (), budget)[0] - log_total))


def exceeds(counter: Counter, question: Question, threshold: Fraction, budget: Budget) -> bool:
    """By a quick count, or bounds, or a full count; a close call by a count in fractions."""
    log_threshold = log_of(threshold)
    try:
        found = probability(counter, question, budget.within(_QUICK_SECONDS), exact=False)
    except LimitExceeded:
        lower, upper = _bounds(question, budget)
        if lower > log_threshold or upper < log_threshold:
            return lower > log_threshold
        with Bounded(question, budget):
            found = probability(counter, question, budget, exact=False)
    if isinstance(found, Weight):
        if found.log == -math.inf or threshold >= 1:
            return False
        if abs(found.log - log_threshold) > _CLEAR:
            return found.log > log_threshold
        found = probability(counter, question, budget, exact=True)
    if found is None:
        raise question.impossible(budget)
    return found > threshold


def _bounds(question: Question, budget: Budget) -> tuple[float, float]:
    from bayesat.routes.bounding import bounds_for

    seconds = min(_QUICK_SECONDS, budget.seconds_left / 4)
    given, both = (
        bounds_for(question.model, asked.findings, budget.within(seconds))
        for asked in (question, question.restricted)
    )
    if given.lower == -math.inf:
        return -math.inf, math.inf
    return both.lower - given.upper, both.upper - given.lower
