"""Guaranteed bounds on the log partition function, as tight as the time and memory allow.

The tables' extremes give bounds at once. Then rounds of ever larger mini-buckets give upper bounds.
Each round also gives a lower bound: fix a few variables at states that look good, until the rest
is narrow enough to sum exactly. Unlike mini-buckets of negative weight, that survives zeros.
"""

import contextlib
import itertools
import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.indicators import Indicators
from bayesat.encoders.ordering import busiest_last, find_order
from bayesat.encoders.simplify import fixing, simplify
from bayesat.models.arrays import Floats, Ints, spans, starts
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers.minibuckets import SECONDS_PER_ENTRY, eliminate
from bayesat.solvers.sat import Oracle, run_search

_FIRST_LIMIT = 64  # entries of a mini-bucket; smaller ones are no quicker
_MAX_GROWTH = 64
_MAX_LIMIT = 2**23  # keeps a single numpy call well within 0.2 s
_SECONDS_PER_TABLE = 1e-5  # the least that a pass takes


class Bounds(NamedTuple):
    """Natural logs, between which the log partition function lies."""

    lower: float
    upper: float


def log_partition_bounds(graph: FactorGraph, likelihoods: Floats, budget: Budget) -> Bounds:
    """For a simplified graph. A lack of time or memory only leaves the bounds further apart."""
    graph = graph.with_unary(likelihoods)
    (lower, upper), slack = _from_extremes(graph), _rounding(graph)
    with contextlib.suppress(LimitExceeded):
        for found in _rounds(graph, budget):
            lower, upper = max(lower, found.lower), min(upper, found.upper)
            if upper - lower <= slack or upper == -math.inf:
                break
    return Bounds(lower - slack, upper + slack)


def _from_extremes(graph: FactorGraph) -> Bounds:
    """Tables over one variable are summed exactly, and each other is its least or largest entry.

    Jensen's inequality under the uniform distribution gives another lower bound.
    """
    first, first_cell = graph.table_start[:-1], starts(graph.cardinality)
    is_unary = graph.arities == 1
    variables = graph.scope_variables[graph.scope_start[:-1][is_unary]]
    sizes = graph.cardinality[variables]
    with np.errstate(divide="ignore"):
        logs = np.log(graph.weights[spans(first[is_unary], sizes)])
        least = np.log(np.minimum.reduceat(graph.weights, first)[~is_unary]).sum()
        most = np.log(np.maximum.reduceat(graph.weights, first)[~is_unary]).sum()
        mean = (np.add.reduceat(np.log(graph.weights), first) / graph.table_sizes).sum()
    by_cell = np.zeros(first_cell[-1])
    np.add.at(by_cell, spans(first_cell[variables], sizes), logs)
    unary = np.logaddexp.reduceat(by_cell, first_cell[:-1]).sum()
    lower = max(unary + least, np.log(graph.cardinality).sum() + mean)
    return Bounds(float(lower), float(unary + most))


def _rounding(graph: FactorGraph) -> float:
    """More than rounding can move a bound.

    No step magnifies an absolute error in a log, so errors add up. There are a few steps for each
    table, axis and state, and each errs by an ulp of a log no larger than all tables' together.
    """
    positive, first = np.where(graph.weights > 0, graph.weights, 1), graph.table_start[:-1]
    largest = np.log(np.maximum.reduceat(positive, first))
    smallest = np.log(np.minimum.reduceat(positive, first))
    magnitude = 1 + np.maximum(largest, -smallest).sum() + np.log(graph.cardinality).sum()
    steps = 1 + graph.factor_count + len(graph.scope_variables) + graph.cardinality.sum()
    return float(16 * np.finfo(float).eps * steps * magnitude)


def _rounds(graph: FactorGraph, budget: Budget) -> Iterator[Bounds]:
    """Bounds as they are found, until the mini-buckets are at their largest or LimitExceeded."""
    tables = graph.factor_count + graph.variable_count
    if tables * _SECONDS_PER_TABLE + len(graph.weights) * SECONDS_PER_ENTRY > budget.seconds_left:
        return
    order, limit = _order(graph, budget), float(_FIRST_LIMIT)
    while True:
        before = budget.seconds_left
        found = eliminate(graph, order, limit, budget)
        yield Bounds(found.log_total if found.is_exact else -math.inf, found.log_total)
        fixed = _cutset(graph, order, limit, budget)
        lower = _sum_given(graph, order, fixed, found.states, budget)
        if lower == -math.inf:
            with contextlib.suppress(LimitExceeded):
                states = _possible_near(graph, found.states, budget.within(budget.seconds_left / 2))
                if states is None:
                    yield Bounds(-math.inf, -math.inf)
                    return
                lower = _sum_given(graph, order, fixed, states, budget)
        yield Bounds(lower, math.inf)
        if limit == _MAX_LIMIT:
            return
        spare = budget.seconds_left - (before - budget.seconds_left)
        growth = spare / (max(found.entries, 1) * SECONDS_PER_ENTRY)
        limit = min(limit * min(max(growth, 2), _MAX_GROWTH), _MAX_LIMIT)


def _order(graph: FactorGraph, budget: Budget) -> Ints:
    pairs = int((graph.arities**2).sum())
    budget.check_memory(48 * pairs + 700 * graph.variable_count, "an elimination order")
    try:
        return find_order(graph, budget.within(budget.seconds_left / 4), passes=0)
    except LimitExceeded:
        return busiest_last(graph)


def _cutset(graph: FactorGraph, order: Ints, limit: float, budget: Budget) -> Ints:
    """Variables without which no bucket passes `limit`. A bucket gives up its last ones."""
    positions, sizes = (
        order.argsort()[graph.scope_variables].tolist(),
        graph.cardinality[order].tolist(),
    )
    scopes = [positions[a:b] for a, b in itertools.pairwise(graph.scope_start.tolist()) if a < b]
    waiting: list[list[list[int]]] = [[] for _ in sizes]
    for scope in scopes:
        waiting[min(scope)].append(scope)
    fixed: set[int] = set()
    for at, bucket in enumerate(waiting):
        budget.check_time()
        if at in fixed:  # its tables are not multiplied, and move on one by one
            results = [[v for v in scope if v != at] for scope in bucket]
        else:
            kept = sorted(set().union(*bucket) - fixed - {at})
            size = sizes[at] * math.prod([sizes[v] for v in kept])
            while kept and size > limit:
                size //= sizes[kept[-1]]
                fixed.add(kept.pop())
            results = [kept]
        for scope in filter(None, results):
            waiting[min(scope)].append(scope)
    return order[list(fixed)]


def _sum_given(graph: FactorGraph, order: Ints, fixed: Ints, states: Ints, budget: Budget) -> float:
    """The log of the total weight with the `fixed` variables in their `states`."""
    budget.check_time()
    simple = simplify(graph, fixing(graph, fixed, states[fixed]))
    return eliminate(simple.graph, order, math.inf, budget).log_total if simple else -math.inf


def _possible_near(graph: FactorGraph, states: Ints, budget: Budget) -> Ints | None:
    """An assignment of positive weight, by a search that starts at `states`. None if none is."""
    indicators = Indicators.of(graph.cardinality)
    zeros = graph.weights == 0
    budget.check_memory(400 * int(zeros.sum()), "the search for a possible assignment")
    with_zeros = np.flatnonzero(np.logical_or.reduceat(zeros, graph.table_start[:-1]))

    def search(oracle: Oracle) -> Ints | None:
        # The other clauses only rule states out, so a variable may be in several at once.
        oracle.add_clauses(indicators.at_least_one())
        for factor in with_zeros.tolist():
            forbidden = np.flatnonzero(graph.table(factor) == 0)
            clauses = indicators.forbidding(graph.scope(factor), forbidden)
            oracle.add_clauses(clause.tolist() for clause in clauses)
        phases = -indicators.literals
        phases[indicators.first_cell[:-1] + states] *= -1
        oracle.set_phases(phases.tolist())
        return indicators.decode(oracle.get_model()) if oracle.solve_limited([]) else None

    return run_search(search, budget)
