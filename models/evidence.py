"""Evidence: for each observed variable a state, a set of possible states, or a likelihood."""

import math
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from bayesat.models.arrays import Floats, Numbers
from bayesat.models.entries import SMALLEST, Entry, as_entry, as_fraction
from bayesat.models.errors import QueryError
from bayesat.models.labels import Labels
from bayesat.models.model import Model

Evidence: TypeAlias = Mapping[Any, object]
"""As users give it: `{"A": "yes", "B": {"low", "mid"}, "C": {"yes": 0.8, "no": 0.3}}`."""

Finding: TypeAlias = int | tuple[Entry, ...]
"""The position of the observed state, or a weight for every state."""

Findings: TypeAlias = dict[int, Finding]
"""Evidence by variable number."""


def resolve(model: Model, evidence: Evidence | None) -> Findings:
    """Check evidence against the model, and replace its names by numbers."""
    findings: Findings = {}
    if evidence is None:
        return findings
    if not hasattr(evidence, "items"):
        raise QueryError(f"findings map variables to states, as in {{'A': 'yes'}}: {evidence!r}")
    position, all_states = model.names.position, model.states
    for name, given in evidence.items():
        variable = position(name)
        if variable in findings:
            raise QueryError(f"{model.names.names[variable]!r} is given twice")
        states = all_states[variable]
        if isinstance(given, str) or not isinstance(given, Iterable):
            findings[variable] = states.position(given)
        else:
            findings[variable] = _weighted(model.names.names[variable], states, given)
    return findings


def describe(model: Model, findings: Findings) -> dict[str, object]:
    """The evidence that resolves to these findings."""
    evidence: dict[str, object] = {}
    for variable, finding in findings.items():
        name, states = model.names.names[variable], model.states[variable].names
        if isinstance(finding, int):
            evidence[name] = states[finding]
        elif is_event(finding):
            evidence[name] = {s for s, weight in zip(states, finding, strict=True) if weight}
        else:
            evidence[name] = dict(zip(states, finding, strict=True))
    return evidence


def is_event(finding: Finding) -> bool:
    """Whether a finding only rules states out."""
    return isinstance(finding, int) or all(weight in (0, 1) for weight in finding)


def conjoin(model: Model, event: Findings, findings: Findings) -> Findings:
    """The findings, with the states that an event rules out ruled out too."""
    both = {**findings, **event}
    for variable in event.keys() & findings.keys():
        size = len(model.states[variable].names)
        pairs = zip(
            _weights(event[variable], size), _weights(findings[variable], size), strict=True
        )
        both[variable] = tuple(weight if allowed else 0.0 for allowed, weight in pairs)
    return both


def likelihoods(model: Model, findings: Findings) -> Floats:
    """The weight that the findings give to each cell of the model."""
    return _filled(np.ones(model.first_cell[-1]), model, findings)


def exact_likelihoods(model: Model, findings: Findings) -> Numbers:
    """The same in fractions."""
    weights = _filled(np.ones(model.first_cell[-1], object), model, findings)
    return np.array(
        [Fraction(w) if isinstance(w, int) else as_fraction(w) for w in weights], object
    )


def _filled(weights: Numbers, model: Model, findings: Findings) -> Numbers:
    first_cell = model.first_cell
    for variable, finding in findings.items():
        first, end = first_cell[variable], first_cell[variable + 1]
        if isinstance(finding, int):
            weights[first:end] = 0
            weights[first + finding] = 1
        else:
            weights[first:end] = finding
    return weights


def _weights(finding: Finding, size: int) -> tuple[Entry, ...]:
    return tuple(float(s == finding) for s in range(size)) if isinstance(finding, int) else finding


def _weighted(name: str, states: Labels, given: Iterable[object]) -> Finding:
    size = len(states.names)
    if hasattr(given, "items"):
        by_state = {states.position(state): weight for state, weight in given.items()}
        if not len(by_state) == len(list(given.items())) == size:
            listed = ", ".join(map(repr, states.names))
            raise QueryError(f"a likelihood for {name!r} needs one number for each of {listed}")
        return tuple(_likelihood(name, by_state[state]) for state in range(size))

    values = list(given)
    ordered = not isinstance(given, set | frozenset)
    if ordered and len(values) == size and not any(isinstance(value, str) for value in values):
        if all(states.matches(value) for value in values):
            raise QueryError(
                f"{values} could be states or a likelihood of {name!r}: "
                "give a set of states, or a mapping from states to numbers"
            )
        return tuple(_likelihood(name, value) for value in values)
    possible = {states.position(value) for value in values}
    return tuple(float(state in possible) for state in range(size))


def _likelihood(name: str, value: object) -> Entry:
    try:
        weight = as_entry(value)
    except ValueError as error:
        raise QueryError(f"the likelihood for {name!r}: {error}") from None
    if not 0 <= weight < math.inf:
        raise QueryError(f"the likelihood for {name!r} must be finite and not negative: {value}")
    if 0 < weight < SMALLEST:
        raise QueryError(f"the likelihood for {name!r} is 0 or at least {SMALLEST:.2g}: {value}")
    return weight
