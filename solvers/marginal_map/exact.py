"""Bucket elimination in whole numbers, by sum for some variables and by max for the rest.

It settles near ties. Each table is brought to one denominator, which neither operation disturbs.
"""

import math
from collections.abc import Callable, Iterable
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Ints, Numbers
from bayesat.models.entries import over_one_denominator
from bayesat.models.graph import FIRST_SYMBOL, FactorGraph

_CHUNK = 1 << 14  # entries between looks at the clock
_OVERHEAD = 40  # bytes of a Python integer and its pointer, digits aside

Table = tuple[list[int], Numbers]


def symbols_of(graph: FactorGraph) -> FactorGraph:
    """Of a graph in logarithms: zeros, and a symbol for each other entry that tells where it is."""
    symbols = graph.with_free_parameters()
    symbols.weights[graph.weights == -math.inf] = 0
    return symbols


def tables_of(graph: FactorGraph, factors: Iterable[int]) -> list[Table]:
    return [(graph.scope(factor).tolist(), graph.table(factor)) for factor in factors]


def eliminate_exactly(
    tables: list[Table],
    order: Ints,
    cardinality: Ints,
    summed: Flags,
    exact_entry: Callable[[int], Fraction],
    budget: Budget,
) -> Fraction:
    """The tables hold symbols, and `order` has all their variables."""
    position = {variable: at for at, variable in enumerate(order.tolist())}
    buckets: list[list[Table]] = [[] for _ in range(len(order) + 1)]
    denominator = 1
    for scope, symbols in tables:
        budget.check_time()
        entries = [exact_entry(int(s) - FIRST_SYMBOL) if s else 0 for s in symbols.flat]
        whole, common = over_one_denominator(entries)
        axes = [position[variable] for variable in scope]
        whole = whole.reshape(symbols.shape).transpose(np.argsort(axes))
        buckets[min(axes, default=-1)].append((sorted(axes), whole))
        denominator *= common

    sizes: list[int] = cardinality[order].tolist()
    held = sum(_bytes(cells) for bucket in buckets for _, cells in bucket)
    for at, reduce in enumerate(np.add if flag else np.maximum for flag in summed[order]):
        bucket, buckets[at] = buckets[at] or [([at], np.ones(sizes[at], object))], []
        scope = sorted({axis for axes, _ in bucket for axis in axes})
        shape = [sizes[axis] for axis in scope]
        needed = math.prod(shape[1:]) * sum(_bytes(cells) / cells.size for _, cells in bucket)
        budget.check_memory(held + needed, "settling a near tie in fractions")
        spread = [
            np.broadcast_to(cells.reshape([sizes[a] if a in axes else 1 for a in scope]), shape)
            for axes, cells in bucket
        ]
        message = np.empty(shape[1:], object)
        outer = next(n for n in range(1, len(shape) + 1) if math.prod(shape[n:]) <= _CHUNK)
        for index in np.ndindex(*shape[1:outer]):
            budget.check_time()
            first, *others = (cells[(slice(None), *index)] for cells in spread)
            message[(*index, ...)] = reduce.reduce(math.prod(others, start=first))
        buckets[scope[1] if len(scope) > 1 else -1].append((scope[1:], message))
        held += _bytes(message) - sum(_bytes(cells) for _, cells in bucket)
    return Fraction(math.prod(cells.item() for _, cells in buckets[-1]), denominator)


def _bytes(cells: Numbers) -> float:
    """Judged by a sample."""
    return cells.size * (_OVERHEAD + int(max(cells.flat[:: 1 + cells.size // 16])).bit_length() / 7)
