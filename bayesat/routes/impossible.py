"""Why evidence is impossible."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.errors import ImpossibleEvidence
from bayesat.models.evidence import Findings, describe, likelihoods
from bayesat.models.model import Model
from bayesat.solvers.conflict import minimal_conflict


def impossible(model: Model, findings: Findings, budget: Budget, place: str) -> ImpossibleEvidence:
    """The error for findings of probability zero, naming a minimal clash among them."""
    possible = np.split(likelihoods(model, findings) > 0, model.first_cell[1:-1])
    clash = minimal_conflict(model.graph, {v: possible[v] for v in findings}, budget)
    conflict = describe(model, {variable: findings[variable] for variable in clash})
    if not conflict:
        return ImpossibleEvidence(f"{place}the model gives every assignment weight zero")
    named = ", ".join(_finding(name, value) for name, value in conflict.items())
    verdict = "cannot hold together" if len(conflict) > 1 else "cannot hold"
    return ImpossibleEvidence(f"{place}the evidence is impossible: {named} {verdict}", conflict)


def _finding(name: str, value: object) -> str:
    if isinstance(value, dict):
        value = {state for state, likelihood in value.items() if likelihood}
    if isinstance(value, set):
        return f"{name} in {{{', '.join(sorted(value))}}}"
    return f"{name}={value}"
