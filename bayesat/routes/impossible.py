"""Why evidence is impossible."""

import itertools

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.errors import ImpossibleConstraints, ImpossibleEvidence
from bayesat.models.evidence import describe, likelihoods
from bayesat.routes.question import Question
from bayesat.solvers.conflict import minimal_conflict


def impossible(question: Question, budget: Budget, place: str) -> ImpossibleEvidence:
    """The error for findings of probability zero, naming a minimal clash among them."""
    model, findings, _, gates = question
    possible = np.split(likelihoods(model, findings) > 0, model.first_cell[1:-1])
    clash = minimal_conflict(model.graph, {v: possible[v] for v in findings}, budget)
    if not clash:
        return ImpossibleEvidence(f"{place}the model gives every assignment weight zero")
    conflict = describe(model, {v: findings[v] for v in clash if v not in gates})
    broken = [str(gates[variable]) for variable in clash if variable in gates]
    named = ", ".join([*itertools.starmap(_finding, conflict.items()), *broken])
    cause = f"{named} {'cannot hold together' if len(clash) > 1 else 'cannot hold'}"
    if broken:
        conflict |= dict.fromkeys(broken, True)
        return ImpossibleConstraints(f"{place}the constraints are impossible: {cause}", conflict)
    return ImpossibleEvidence(f"{place}the evidence is impossible: {cause}", conflict)


def _finding(name: str, value: object) -> str:
    if isinstance(value, dict):
        value = {state for state, likelihood in value.items() if likelihood}
    if isinstance(value, set):
        return f"{name} in {{{', '.join(sorted(value))}}}"
    return f"{name}={value}"
