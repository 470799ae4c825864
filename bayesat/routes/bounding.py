"""Guaranteed bounds on a log partition function, for when the count is out of reach."""

import dataclasses
import math
import time
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.errors import LimitExceeded
from bayesat.models.evidence import Findings, likelihoods
from bayesat.models.model import Model
from bayesat.solvers.bounds import Bounds, log_partition_bounds

_DEFAULT_SECONDS = 5.0
_CONSOLATION_SECONDS = 0.4  # so that an error still comes within a second of the time limit


def bounds_for(model: Model, findings: Findings, budget: Budget) -> Bounds:
    if model.extreme_roots:
        return Bounds(-math.inf, math.inf)
    weights = likelihoods(model, findings)
    simple = simplify(model.graph, weights > 0, model.barren(findings))
    if simple is None:
        return Bounds(-math.inf, -math.inf)
    if budget.time_limit == math.inf:
        budget = budget.within(_DEFAULT_SECONDS)
    return log_partition_bounds(simple.graph, weights[simple.cells], budget)


def with_bounds(
    error: LimitExceeded, model: Model, findings: Findings, budget: Budget
) -> LimitExceeded:
    """The error, with what a moment's work can prove."""
    moment = dataclasses.replace(budget, time_limit=_CONSOLATION_SECONDS, started=time.monotonic())
    bounds = bounds_for(model, findings, moment)
    lower, upper = _rounded(bounds.lower, ROUND_FLOOR), _rounded(bounds.upper, ROUND_CEILING)
    message = f"{error}; the log partition function lies between {lower} and {upper}"
    return LimitExceeded(message, error.needed_bytes, bounds)


def _rounded(bound: float, rounding: str) -> str:
    return f"{float(Context(prec=6, rounding=rounding).create_decimal(bound)):.6g}"
