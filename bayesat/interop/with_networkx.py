"""A model's graph."""

import itertools
from typing import Any

import networkx as nx

from bayesat.interop.tables import checked
from bayesat.learning.result import LearnedGraph
from bayesat.models.model import Model
from bayesat.models.network import BayesianNetwork


def to_networkx(model: Model | LearnedGraph) -> Any:
    """A `DiGraph` of the arcs, or for a field a `Graph`. A model's nodes carry their `states`."""
    if isinstance(model, BayesianNetwork | LearnedGraph):
        graph = nx.DiGraph()
        graph.add_nodes_from(model.parents)
        graph.add_edges_from((p, child) for child, own in model.parents.items() for p in own)
    else:
        graph = nx.Graph()
        graph.add_nodes_from([*checked(model).variables, *model.hidden])
        for factor in model.factors:
            graph.add_edges_from(itertools.combinations(factor.scope, 2))
    if isinstance(model, Model):
        nx.set_node_attributes(graph, {**model.variables, **model.hidden}, "states")
    return graph
