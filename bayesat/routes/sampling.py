"""Samples: the evidence and its ancestors from a circuit, and all other nodes forwards."""

import graphlib

import numpy as np
import pandas as pd

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import starts
from bayesat.models.evidence import likelihoods
from bayesat.routes.question import Question
from bayesat.solvers.circuit.sampling import draw_forward, draw_posterior


def samples(question: Question, count: int, seed: int | None, budget: Budget) -> pd.DataFrame:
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
        for variable, first in enumerate(starts(simple.graph.cardinality)[:-1]):
            states[variable] = simple.cells[first:][states[variable]] - model.first_cell[variable]
    if barren is not None:
        parents = {v: graph.scope(v)[:-1].tolist() for v in np.flatnonzero(barren).tolist()}
        order = (v for v in graphlib.TopologicalSorter(parents).static_order() if barren[v])
        draw_forward(graph, order, states, random, budget)

    kinds = {names: pd.CategoricalDtype([*names]) for names in set(model.variables.values())}
    columns = {
        name: pd.Categorical.from_codes(codes, dtype=kinds[names])
        for (name, names), codes in zip(model.variables.items(), states, strict=False)
    }
    return pd.DataFrame(columns, pd.RangeIndex(count), copy=False)
