"""The most probable explanation."""

import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.simplify import simplify
from bayesat.models.arrays import Ints
from bayesat.models.evidence import Findings, likelihoods
from bayesat.models.model import Model
from bayesat.solvers import enumerator, rc2


class Optimum(NamedTuple):
    states: Ints
    log_weight: float
    solver: str


def most_probable(model: Model, findings: Findings, solver: str, budget: Budget) -> Optimum | None:
    """None if no assignment has positive weight. The weight is recomputed on the model."""
    weights = likelihoods(model, findings)
    if solver == "enumerate":
        best = enumerator.best(model, findings, budget)
        states = None if best is None else np.array(best[0], np.int64)
    else:
        solver, states = "maxsat", None
        if simple := simplify(model.graph, weights > 0):
            found = rc2.most_probable(simple.graph.with_unary(weights[simple.cells]), budget)
            states = None if found is None else simple.restore_states(found)
    if states is None:
        return None
    entries = model.graph.weights[model.graph.entries_at(states)]
    picked = np.concatenate([entries, weights[np.array(model.first_cell[:-1], int) + states]])
    return Optimum(states, math.fsum(np.log(picked)), solver)
