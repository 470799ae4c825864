"""From a model, its findings and the variables to explain, to the problem that solvers get."""

import functools
from collections.abc import Sequence
from fractions import Fraction

import numpy as np

from bayesat.encoders.problem import Problem
from bayesat.encoders.simplify import Simplified, simplify
from bayesat.models.arrays import Ints, log_of_each
from bayesat.models.entries import Entry, as_fraction
from bayesat.models.evidence import Findings, likelihoods
from bayesat.models.graph import FIRST_SYMBOL
from bayesat.models.model import Model


def pose(
    model: Model, findings: Findings, explained: Sequence[int]
) -> tuple[Problem, Simplified] | None:
    """The problem and the way back, or None if the findings are seen to be impossible.

    Every positive entry is simplified as a symbol of its own: two entries that are equal as doubles
    may differ as fractions, and that decides a rank.
    """
    model.require_true_tables("an explanation")
    graph, weights = model.graph, likelihoods(model, findings)
    symbols = np.where(graph.weights > 0, graph.with_free_parameters().weights, 0)
    barren = model.barren([*findings, *explained])
    simple = simplify(graph._replace(weights=symbols), weights > 0, barren)
    if simple is None:
        return None

    weighted = [(v, finding) for v, finding in findings.items() if not isinstance(finding, int)]
    given = [weight for _, finding in weighted for weight in finding]
    cell_symbols = np.ones(len(weights))
    cell_symbols[model.cells(v for v, _ in weighted)] = (
        FIRST_SYMBOL + len(symbols) + np.arange(len(given))
    )
    whole = simple.graph.with_unary(cell_symbols[simple.cells])
    source = whole.weights.astype(np.int64)
    logs = log_of_each(np.concatenate([[0, 1], graph.weights, np.array(given, float)])[source])

    summed = np.ones(graph.variable_count, bool)
    summed[list(explained)] = False
    summed &= (whole.cardinality > 1) & ~model.defined
    exact_entry = functools.partial(_exact_entry, model, source, given)
    return Problem(
        whole._replace(weights=logs), np.array(explained, int), summed, exact_entry
    ), simple


def _exact_entry(model: Model, source: Ints, given: Sequence[Entry], position: int) -> Fraction:
    entry, entries = int(source[position]) - FIRST_SYMBOL, len(model.graph.weights)
    if entry < 0:
        return Fraction(entry + FIRST_SYMBOL)
    return model.exact_entry(entry) if entry < entries else as_fraction(given[entry - entries])
