"""The derivative of a posterior Z(a, e) / Z(e) for every table entry, from those of both counts."""

import math
from collections.abc import Sequence
from typing import NamedTuple, overload

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, starts
from bayesat.models.evidence import likelihoods
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork
from bayesat.models.node import Node
from bayesat.models.noisy import draws_of, upwards
from bayesat.results import table
from bayesat.routes.question import Question
from bayesat.solvers.circuit.ascent import Ascent
from bayesat.solvers.circuit.derivatives import log_derivatives

_SHOWN = 10


class Parameter(NamedTuple):
    factor: int
    """The position of its table in `model.factors`, or past them for a noisy node's."""
    states: dict[str, str]
    """Its place in that table. In a network the child comes last."""
    value: float
    derivative: float


class Sensitivity(Sequence[Parameter]):
    """Every table entry, the one with the steepest effect on `posterior` first."""

    def __init__(
        self, model: Model, posterior: float, derivatives: Floats, fixed: Sequence[int]
    ) -> None:
        """The `fixed` tables hold no parameters, and are not listed."""
        self.posterior, self.derivatives = posterior, derivatives
        is_free = np.ones(model.graph.factor_count, bool)
        is_free[list(fixed)] = False
        order = np.argsort(-np.abs(derivatives), kind="stable")
        self._model, self._order = (
            model,
            order[is_free.repeat(model.graph.table_sizes)[order]],
        )

    @overload
    def __getitem__(self, rank: int) -> Parameter: ...
    @overload
    def __getitem__(self, rank: slice) -> list[Parameter]: ...
    def __getitem__(self, rank: int | slice) -> Parameter | list[Parameter]:
        if isinstance(rank, slice):
            return [self[each] for each in range(len(self))[rank]]
        model, graph, entry = self._model, self._model.graph, self._order[rank]
        factor = int(graph.table_start.searchsorted(entry, "right")) - 1
        place = np.unravel_index(entry - graph.table_start[factor], graph.table(factor).shape)
        axes = zip(model.factors[factor].scope, graph.scope(factor), place, strict=True)
        states = {name: model.states[variable].names[state] for name, variable, state in axes}
        return Parameter(factor, states, graph.weights.item(entry), self.derivatives.item(entry))

    def __len__(self) -> int:
        return len(self._order)

    def __repr__(self) -> str:
        rows = [(self._label(each), each.value, each.derivative) for each in self[:_SHOWN]]
        summary = f"posterior {self.posterior:.6g}; {len(rows)} of {len(self):,} entries"
        return f"{table(('entry', 'value', 'derivative'), rows)}\n{summary}"

    def _label(self, parameter: Parameter) -> str:
        named = [f"{name}={state}" for name, state in parameter.states.items()]
        if isinstance(self._model, BayesianNetwork) and len(named) > 1:
            return f"{named[-1]} | {', '.join(named[:-1])}"
        return ", ".join(named)


def spelt_out(model: Model) -> tuple[Model, list[int]]:
    """With a table for each cause of a noisy node; and which tables merely take maxima."""
    if not isinstance(model, BayesianNetwork) or not model.noisy:
        return model, []
    states = dict(zip(model.variables, model.states, strict=False))
    nodes, draws, maxima = {}, [], []
    for name, own in model.variables.items():
        if name not in model.noisy:
            nodes[name] = Node(name, own, model.table(name), model.parents[name])
            continue
        causes, leak = draws_of(model.noisy[name], model.names, states)
        draws.append(Node(f"{name} by itself", own, leak))
        so_far, ranks = draws[-1].name, np.arange(len(own))[upwards(model.noisy[name])]
        for cause, rows in causes.items():
            draws.append(Node(f"{name} from {cause}", own, rows, [cause]))
            larger = np.eye(len(own))[ranks[np.maximum.outer(ranks, ranks)]]
            maxima.append(Node(f"{name} up to {cause}", own, larger, [so_far, draws[-1].name]))
            so_far = maxima[-1].name
        nodes[name] = Node(name, own, np.eye(len(own)), [so_far])
    first = len(nodes) + len(draws)
    fixed = [*map(model.names.position, model.noisy), *range(first, first + len(maxima))]
    return BayesianNetwork(nodes.values(), model.name, hidden=[*draws, *maxima]), fixed


def sensitivity(
    model: Model, fixed: Sequence[int], ascent: Ascent, question: Question, budget: Budget
) -> Sensitivity:
    """`ascent` is of the question's model, whose first tables are those of `model`."""
    (log_given, given), (log_both, both) = (
        log_derivatives(ascent, likelihoods(asked.model, asked.findings), budget)
        for asked in (question, question.restricted)
    )
    if log_given == -math.inf:
        raise question.impossible(budget)
    log_posterior = min(0.0, log_both - log_given)
    given, both = given[: len(model.graph.weights)], both[: len(model.graph.weights)]
    slopes = np.exp(both - log_given) - np.exp(given - log_given + log_posterior)
    if isinstance(model, BayesianNetwork):
        slopes = _covaried(model.graph, slopes)
    return Sensitivity(model, math.exp(log_posterior), slopes, fixed)


def _covaried(network: FactorGraph, slopes: Floats) -> Floats:
    """The rest of a row gives way in proportion, or evenly if it is all zero."""
    lengths = np.repeat(network.cardinality, network.table_sizes // network.cardinality)
    first, weights = starts(lengths)[:-1], network.weights
    leads = weights > 0.75  # at most one in a row: subtracting it would cancel the others' digits

    def rest_of_row(terms: Floats) -> Floats:
        minor = np.where(leads, 0, terms)
        minors, lead = (np.add.reduceat(t, first).repeat(lengths) for t in (minor, terms - minor))
        return np.asarray(np.where(leads, minors, minors - minor + lead))

    others, mass = lengths.repeat(lengths) - 1, rest_of_row(weights)
    mean = rest_of_row(slopes) / others.clip(min=1)
    np.divide(rest_of_row(weights * slopes), mass, out=mean, where=mass > 0)
    return np.where(others > 0, slopes - mean, 0)
