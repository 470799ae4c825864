"""An upper bound on a maximum of sums, at a cost of our choosing. Two steps can only raise it.

1. A variable is maximised before some of the sums (Park and Darwiche 2003), so that an
   unconstrained order will do. As many maxima as we can afford still wait until the end.
2. Where a bucket is still too large, its variable is split, and each copy but the first is
   maximised alone. These are mini-buckets, as a change to the graph (Choi, Chavira and Darwiche
   2007), so the dense kernels and exact arithmetic both give the same bound.
"""

import bisect
import itertools
import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of
from bayesat.models.arrays import Flags, Ints
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.eliminate import Maxima, sum_variables

_FREE_ENTRIES = 3e4  # are next to nothing in floats, and bearable in fractions
_PRICE_OF_WAITING = 4  # times the entries of the unconstrained order
_MINI_BUCKET = 2**16


class Relaxation(NamedTuple):
    """The bound is what is left when the variables of `order` are eliminated."""

    graph: FactorGraph
    order: Ints
    stages: Ints
    """Ascending, along the order. Even stages sum, and odd ones maximise."""
    entries: float

    @property
    def summed(self) -> Flags:
        return np.isin(np.arange(self.graph.variable_count), self.order[self.stages % 2 == 0])

    def log_bound(self, logs: FactorGraph, budget: Budget) -> float:
        """`logs` is the relaxed graph with its weights in logarithms."""
        for stage in np.unique(self.stages).tolist():
            step = logs, self.order[self.stages == stage], budget
            logs = Maxima(*step).rest() if stage % 2 else sum_variables(*step)
        return math.fsum(logs.weights.tolist())


def relax(graph: FactorGraph, order: Ints, summed: Flags, most_entries: float) -> Relaxation:
    """Of a simplified graph, along an unconstrained order of all its variables."""
    entries = entries_of(graph, order)
    free = graph.cardinality[order] > 1
    if entries > most_entries:
        return _staged(graph, order[free], summed, min(_MINI_BUCKET, most_entries / len(order)))
    affordable = min(most_entries, max(_FREE_ENTRIES, _PRICE_OF_WAITING * entries))
    maxima = np.flatnonzero(free & ~summed[order])

    def waiting_from(first: int) -> Ints:
        return np.append(np.delete(order, maxima[first:]), order[maxima[first:]])

    def is_affordable(first: int) -> bool:
        return entries_of(graph, waiting_from(first)) <= affordable

    order = waiting_from(bisect.bisect_left(range(len(maxima)), True, key=is_affordable))
    return _staged(graph, order[graph.cardinality[order] > 1], summed, math.inf)


class _Message(NamedTuple):
    axes: dict[int, list[int]]
    """For each variable, its places in `scope_variables` among the tables that went in."""
    stage: int


def _staged(graph: FactorGraph, order: Ints, summed: Flags, limit: float) -> Relaxation:
    """Split buckets of over `limit` entries, and give each step the earliest stage of its kind."""
    sizes, scopes = graph.cardinality.tolist(), graph.scope_variables.tolist()
    position = {variable: at for at, variable in enumerate(order.tolist())}
    buckets: list[list[_Message]] = [[] for _ in order]

    def send(message: _Message) -> None:
        if message.axes:
            buckets[min(map(position.__getitem__, message.axes))].append(message)

    for first, end in itertools.pairwise(graph.scope_start.tolist()):
        send(_Message({scopes[place]: [place] for place in range(first, end)}, 0))
    steps, entries = [], 0.0
    for variable, bucket in zip(position, buckets, strict=True):
        groups = _first_fit(bucket or [_Message({variable: []}, 0)], sizes, limit)
        for number, (axes, stage) in enumerate(groups):
            entries += math.prod(sizes[v] for v in axes)
            copy, maximises = variable, number > 0 or not summed[variable]
            if number:
                copy = len(sizes)
                sizes.append(sizes[variable])
            for place in axes.pop(variable):
                scopes[place] = copy
            steps.append((stage + (stage % 2 != maximises), copy))
            send(_Message(axes, steps[-1][0]))
    stages, copies = np.array(sorted(steps, key=lambda step: step[0]), np.int64).reshape(-1, 2).T
    split = graph._replace(
        cardinality=np.array(sizes, np.int64), scope_variables=np.array(scopes, np.int64)
    )
    return Relaxation(split, copies.copy(), stages, entries)


def _first_fit(bucket: list[_Message], sizes: list[int], limit: float) -> list[_Message]:
    groups: list[_Message] = []
    for message in sorted(bucket, key=lambda message: -len(message.axes)):
        for number, (axes, stage) in enumerate(groups):
            union = axes.keys() | message.axes.keys()
            if len(union) == len(axes) or math.prod(sizes[v] for v in union) <= limit:
                for variable, places in message.axes.items():
                    axes.setdefault(variable, []).extend(places)
                groups[number] = _Message(axes, max(stage, message.stage))
                break
        else:
            groups.append(message)
    return groups
