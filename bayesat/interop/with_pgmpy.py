"""pgmpy's discrete networks and Markov networks."""

from typing import Any

import numpy as np

from bayesat.extras import require
from bayesat.interop.tables import checked, conditionals, potentials
from bayesat.models.arrays import Floats
from bayesat.models.errors import ModelError, QueryError
from bayesat.models.field import MarkovRandomField
from bayesat.models.model import Factor, Model
from bayesat.models.network import BayesianNetwork, Node


def to_pgmpy(model: Model) -> Any:
    """A `DiscreteBayesianNetwork` or a `DiscreteMarkovNetwork` with the same names."""
    models, discrete = _modules()
    states = {**checked(model).variables, **model.hidden}

    def named(scope: list[str]) -> dict[str, list[str]]:
        return {name: list(states[name]) for name in scope}

    if isinstance(model, BayesianNetwork):
        theirs = models.DiscreteBayesianNetwork()
        theirs.add_nodes_from(model.variables)
        for child, parents, table in conditionals(model):
            *sizes, size = table.shape
            columns, names = table.reshape(-1, size).T, named([child, *parents])
            theirs.add_edges_from((parent, child) for parent in parents)
            cpd = discrete.TabularCPD(child, size, columns, list(parents), sizes, names)
            theirs.cpds.append(cpd)  # `add_cpds` would look through all earlier ones
    else:
        theirs = models.DiscreteMarkovNetwork()
        theirs.add_nodes_from(states)
        for scope, table in potentials(model):
            theirs.add_edges_from((a, b) for i, a in enumerate(scope) for b in scope[:i])
            theirs.add_factors(discrete.DiscreteFactor(scope, table.shape, table, named(scope)))
    theirs.name = model.name
    return theirs


def from_pgmpy(model: Any) -> BayesianNetwork | MarkovRandomField:
    """The same model. Names and states become text."""
    models, _ = _modules()
    if isinstance(model, models.DiscreteMarkovNetwork):
        states = _states(model, {name: f for f in model.factors[::-1] for name in f.variables})
        factors = [Factor(f.variables, _table(f, states)) for f in model.factors]
        return MarkovRandomField(states, factors, model.name)
    if not isinstance(model, models.DiscreteBayesianNetwork):
        raise QueryError(
            "from_pgmpy takes a DiscreteBayesianNetwork or a DiscreteMarkovNetwork, "
            f"not a {type(model).__name__}"
        )
    cpds = {cpd.variable: cpd for cpd in model.cpds}
    states, nodes = _states(model, cpds), []
    for name, own in states.items():
        parents = cpds[name].variables[1:]
        if set(parents) != set(model.predecessors(name)):
            raise ModelError(f"the table of {name!r} and its arcs name other parents", str(name))
        nodes.append(Node(name, own, np.moveaxis(_table(cpds[name], states), 0, -1), parents))
    return BayesianNetwork(nodes, model.name)


def _modules() -> list[Any]:
    return [require(f"pgmpy.{m}", "pgmpy", "converting") for m in ("models", "factors.discrete")]


def _states(model: Any, tables: dict[Any, Any]) -> dict[Any, list[Any]]:
    for name in model.nodes:
        if name not in tables:
            raise ModelError(f"{name!r} has no table", str(name))
    return {name: list(tables[name].state_names[name]) for name in model.nodes}


def _table(factor: Any, states: dict[Any, list[Any]]) -> Floats:
    """Each of pgmpy's tables has an order of states of its own."""
    table = np.asarray(factor.values)
    for axis, name in enumerate(factor.variables):
        listed = {state: place for place, state in enumerate(factor.state_names[name])}
        if listed.keys() != set(states[name]):
            raise ModelError(
                f"the tables give {name!r} the states {states[name]} and also {list(listed)}",
                str(name),
            )
        table = table.take([listed[state] for state in states[name]], axis)
    return table
