"""Cuts for polytrees.

The families of a polytree, each taken as one set with its child, form a hyperforest. So for every
set S of variables, the sum of |family ∩ S| - 1 over the families that meet S is at most |S| - 1.
These rows imply the cluster cuts and the forest rows on edges. The most violated one that holds a
given variable is a minimum cut (as in Warme's spanning trees in hypergraphs, 1998).
"""

import itertools
from collections.abc import Iterator

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.structure_program import Cut
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.signals import signals_held

with signals_held():
    from ortools.graph.python.max_flow import SimpleMaxFlow  # type: ignore[import-untyped]

_UNIT = 2**30
_VIOLATION = 1e-4


def violated_forest_cuts(scores: LocalScores, shares: Floats, budget: Budget) -> Iterator[Cut]:
    """`shares` has the weight of each family in a fractional graph."""
    sizes = np.diff(scores.parent_start)
    owners = np.concatenate([np.arange(len(sizes)), np.repeat(np.arange(len(sizes)), sizes)])
    members = np.concatenate([scores.children, scores.parent_variables])
    used = ((shares > 1e-9) & (sizes > 0))[owners]
    support, edges = np.unique(owners[used], return_inverse=True)
    hypergraph = len(scores.names), members[used], edges, shares[support]
    for inside in itertools.chain(_dense_pairs(*hypergraph), _dense_sets(*hypergraph, budget)):
        excess = np.bincount(owners[inside[members]], minlength=len(sizes)) - 1
        families, most = np.flatnonzero(excess > 0), int(inside.sum()) - 1
        if shares[families] @ excess[families] > most + _VIOLATION:
            yield families, excess[families], most


def _dense_pairs(count: int, members: Ints, edges: Ints, weights: Floats) -> Iterator[Flags]:
    """Their rows are short, and save many rounds of long ones."""
    incidence = np.zeros((count, len(weights)))
    incidence[members, edges] = 1
    for pair in np.argwhere(np.triu((incidence * weights) @ incidence.T, 1) > 1 + _VIOLATION):
        yield np.isin(np.arange(count), pair)


def _dense_sets(
    count: int, members: Ints, edges: Ints, weights: Floats, budget: Budget
) -> Iterator[Flags]:
    """For each variable, the set with the least slack of those in which it is the first.

    Up to a constant, slack is 1 - degree for each variable plus the weight of each edge touched.
    """
    capacity = np.rint(weights * _UNIT).astype(np.int64)
    profit = np.bincount(members, capacity[edges], count).astype(np.int64) - _UNIT
    endless = int(np.abs(profit).sum() + capacity.sum()) + 1
    source, sink, nodes = count + len(weights), count + len(weights) + 1, np.arange(count)
    flow = SimpleMaxFlow()

    def connect(tails: Ints | int, heads: Ints | int, capacities: Ints | int) -> list[int]:
        return list(flow.add_arcs_with_capacity(*np.broadcast_arrays(tails, heads, capacities)))

    taken = connect(source, nodes, np.maximum(profit, 0))
    left = connect(nodes, sink, np.maximum(-profit, 0))
    connect(members, count + edges, endless)
    connect(count + np.arange(len(weights)), sink, capacity)
    for first in range(count):
        budget.check_time()
        flow.set_arc_capacity(taken[first], endless)
        flow.solve(source, sink)
        yield np.isin(nodes, flow.get_source_side_min_cut())
        flow.set_arc_capacity(taken[first], 0)
        flow.set_arc_capacity(left[first], endless)
