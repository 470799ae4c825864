"""A model's tables in the plain form that other libraries take."""

from collections.abc import Iterator

import numpy as np

from bayesat.models.arrays import Floats
from bayesat.models.errors import QueryError
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def checked(model: object) -> Model:
    if not isinstance(model, Model):
        raise QueryError(f"this takes a Bayesian network or a Markov random field, not {model!r}")
    return model


def conditionals(network: BayesianNetwork) -> Iterator[tuple[str, tuple[str, ...], Floats]]:
    """Each variable, its parents and its full table, whose rows sum to 1."""
    for child, parents in network.parents.items():
        table = network.table(child).astype(float)
        yield child, parents, table / table.sum(axis=-1, keepdims=True)


def potentials(field: Model) -> list[tuple[list[str], Floats]]:
    """Factors with the same product: one to a scope, none constant, and every variable in some."""
    graph, names = field.graph, [*field.variables, *field.hidden]
    merged: dict[tuple[int, ...], Floats] = {}
    for factor in range(graph.factor_count):
        scope, table = tuple(sorted(graph.scope(factor).tolist())), graph.table(factor)
        merged[scope] = merged.get(scope, 1) * table.transpose(graph.scope(factor).argsort())
    for variable in sorted(set(range(len(names))).difference(*merged)):
        merged[variable,] = np.ones(graph.cardinality[variable])
    if () in merged and names:
        constant = merged.pop(())
        merged[next(iter(merged))] *= constant
    return [([names[variable] for variable in scope], table) for scope, table in merged.items()]
