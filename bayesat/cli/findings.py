"""Findings as typed: `A=yes`, a set `A=low,mid`, or a likelihood `A=yes:0.8,no:0.3`.

Labels may themselves hold `=`, `,` and `:`, as in `CO2Report=>=7.5`. Nothing needs escaping,
because a separator counts only where the text around it spells labels of the model.
"""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING

import bayesat
from bayesat.models.errors import QueryError

if TYPE_CHECKING:
    from bayesat.models.constraints import Constraint
    from bayesat.models.labels import Labels
    from bayesat.models.model import Model

_LOGIC = re.compile(r"""[\[(&|~"']|!=|\b(and|or|not|implies)(\s|$)""", re.IGNORECASE)
_QUOTED_OR_ATOM = re.compile(r""""[^"]*"|'[^']*'|(?<![\w-])(\w[\w-]*\([^()="']*\))(?=\s*!?=)""")
_COMMA_BETWEEN_ATOMS = re.compile(r",(?![^()]*\))")


def parse_findings(model: Model, texts: Iterable[str]) -> dict[str, object]:
    """The evidence that some `NAME=...` arguments spell."""
    findings: dict[str, object] = {}
    for text in texts:
        name, finding = _finding(model, text)
        if name in findings:
            raise QueryError(f"{name!r} is given twice; a set of states is typed as {name}=A,B")
        findings[name] = finding
    return findings


def parse_event(model: Model, texts: Iterable[str]) -> dict[str, object] | Constraint:
    """That all of some findings and constraints hold. What spells a finding is one."""
    plain, constraints = [], []
    for text in texts:
        try:
            _finding(model, text)
            plain.append(text)
        except QueryError:
            if not _LOGIC.search(text):
                raise
            constraints.append(parse_condition(model, text))
    return functools.reduce(operator.and_, constraints, parse_findings(model, plain))


def parse_condition(model: Model, text: str) -> Constraint:
    """A constraint, in which an atom such as `r(a,b)` needs no quotes."""
    quoted = _QUOTED_OR_ATOM.sub(lambda found: f'"{found[1]}"' if found[1] else found[0], text)
    return bayesat.parse_constraint(quoted, model)


def parse_names(model: Model, text: str) -> list[str]:
    """The variables that `text` lists. The commas within an atom's brackets part nothing."""
    names = model.names
    try:
        return parse_labels(names, text)
    except QueryError:
        if "(" not in text:
            raise
    positions = [names.position(item) for item in _COMMA_BETWEEN_ATOMS.split(text)]
    return [names.names[position] for position in positions]


def parse_labels(labels: Labels, text: str) -> list[str]:
    """The one label that `text` spells, or else those that it lists with commas."""
    items = [text] if labels.matches(text) else _items(labels, text, lambda item: item)
    return [labels.names[labels.position(item)] for item in items]


def _finding(model: Model, text: str) -> tuple[str, object]:
    splits = [(text[:at], text[at + 1 :]) for at, letter in enumerate(text) if letter == "="]
    if not splits:
        raise QueryError(f"a finding is typed as NAME=STATE, and {text!r} has no '='")
    readings, errors = [], []
    for name, value in [split for split in splits if model.names.matches(split[0])] or splits[:1]:
        try:
            variable = model.names.position(name)
            readings.append((model.names.names[variable], _value(model.states[variable], value)))
        except QueryError as error:
            errors.append(error)
    if len(readings) > 1:
        raise QueryError(f"{text!r} could be about {readings[0][0]!r} or {readings[1][0]!r}")
    if not readings:
        raise errors[-1]
    return readings[0]


def _value(states: Labels, text: str) -> object:
    try:
        named = parse_labels(states, text)
    except QueryError:
        if ":" not in text:
            raise
        return _likelihood(states, text)
    return named[0] if len(named) == 1 else set(named)


def _likelihood(states: Labels, text: str) -> dict[str, str]:
    """The numbers stay text, so that they keep every digit."""
    likelihood = {}
    for item in _items(states, text, lambda item: item.rsplit(":", 1)[0]):
        state, *weight = item.rsplit(":", 1)
        state = states.names[states.position(state)]
        if not weight or state in likelihood:
            raise QueryError(f"a likelihood lists each state once, as STATE:NUMBER; got {text!r}")
        likelihood[state] = weight[0]
    return likelihood


def _items(labels: Labels, text: str, label_in: Callable[[str], str]) -> list[str]:
    """Cut `text` at commas so that each item holds a label, in the only way that there is.

    If there is none, the last item is the first that holds no label, for the caller to report.
    """
    pieces = text.split(",")
    longest = 1 + max((name.count(",") for name in labels.names), default=0)
    cuts: dict[int, list[list[str]]] = {0: [[]]}  # up to two ways to cut pieces[:end]
    for end in range(1, len(pieces) + 1):
        for start in range(max(end - longest, 0), end):
            item = ",".join(pieces[start:end])
            if start in cuts and labels.matches(label_in(item)):
                cuts[end] = [*cuts.get(end, []), *([*cut, item] for cut in cuts[start])][:2]
    end = max(cuts)
    if end < len(pieces):
        return [*cuts[end][0], ",".join(pieces[end : end + longest])]
    if len(cuts[end]) > 1:
        raise QueryError(f"{text!r} could mean {cuts[end][0]} or {cuts[end][1]}")
    return cuts[end][0]
