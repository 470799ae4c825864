"""Samples: the evidence and its ancestors from a circuit, and all other nodes forwards."""

import graphlib
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Codes, Flags, Ints, starts
from bayesat.models.evidence import likelihoods
from bayesat.models.graph import FactorGraph
from bayesat.routes.question import Question
from bayesat.solvers.circuit.sampling import draw_forward, draw_posterior


class Samples(NamedTuple):
    variables: Mapping[str, tuple[str, ...]]
    states: Codes
    """For each variable (first axis), its state in each sample."""


def samples(question: Question, count: int, seed: int | None, budget: Budget) -> Samples:
    model, findings = question[:2]
    model.require_true_tables("sampling")
    graph, random = model.graph, np.random.default_rng(seed)
    budget.check_memory((6.0 * graph.variable_count + 24) * count, f"a table of {count:,} samples")
    states = np.zeros((graph.variable_count, count), np.int32)

    barren = model.barren(findings)
    if barren is None or not barren.all():
        weights = likelihoods(model, findings)
        simple = simplify(graph, weights > 0, barren)
        if simple is None or not draw_posterior(
            simple.graph, weights[simple.cells], states, random, budget
        ):
            raise question.impossible(budget)
        first_left = starts(simple.graph.cardinality)  # only the states that are left were numbered
        for variable in np.flatnonzero(simple.graph.cardinality < graph.cardinality).tolist():
            left = simple.cells[first_left[variable] : first_left[variable + 1]]
            states[variable] = (left - model.first_cell[variable])[states[variable]]
    if barren is not None:
        draw_forward(graph, _parents_first(graph, barren), states, random, budget)
    return Samples(model.variables, states[: len(model.variables)])


def _parents_first(network: FactorGraph, chosen: Flags) -> Ints:
    members, first = network.scope_variables.tolist(), network.scope_start.tolist()
    parents = {v: members[first[v] : first[v + 1] - 1] for v in np.flatnonzero(chosen).tolist()}
    order = np.fromiter(graphlib.TopologicalSorter(parents).static_order(), np.int64)
    return order[chosen[order]]
