"""Pearl's do-operator: a variable is cut from its parents, and set."""

from collections.abc import Mapping

import numpy as np

from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence, resolve
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork, Node


def settings_of(model: Model, do: Evidence) -> dict[int, int]:
    """Check an intervention against the model, and replace its names by numbers."""
    if not isinstance(model, BayesianNetwork):
        raise QueryError("an intervention cuts arcs, so it needs a network and not a field")
    settings = {}
    for variable, state in resolve(model, do).items():
        if not isinstance(state, int):
            raise QueryError(f"an intervention sets {model.names.names[variable]!r} to one state")
        settings[variable] = state
    return settings


def intervened(network: Model, settings: Mapping[int, int]) -> BayesianNetwork:
    """The network in which each of these variables is a root that is sure of its state."""
    nodes = []
    for variable, (factor, states) in enumerate(zip(network.factors, network.states, strict=True)):
        *parents, name = factor.scope
        table = factor.table
        if variable in settings:
            parents, table = [], 1.0 * (np.arange(len(states.names)) == settings[variable])
        nodes.append(Node(name, states.names, table, parents))
    visible = len(network.variables)
    result = BayesianNetwork(nodes[:visible], network.name, nodes[visible:])
    result.names = network.names  # which may know other spellings
    if network.extreme_roots:
        result.extreme_roots = network.extreme_roots
    result.is_rounded = network.is_rounded
    return result
