"""One pass of weighted mini-bucket elimination (Liu and Ihler, ICML 2011), in logarithms.

A bucket that is too large is split. For weights w that add up to 1, Hölder's inequality says

    sum_x prod_r f_r(x)  <=  prod_r (sum_x f_r(x) ** (1 / w_r)) ** w_r

so each part can be eliminated alone. Beforehand the parts trade factors, leaving their product as
it was, until they agree on the variables that they share (moment matching).

This is plain numpy: bounds are wanted at short notice, when there is no time to compile.
"""

import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph

SECONDS_PER_ENTRY = 3e-8
_WORKING_COPIES = 4  # of a bucket's tables, while it is eliminated
_BYTES_PER_TABLE = 400  # its Python objects
_LOWEST = float(np.finfo(float).min)


class Table(NamedTuple):
    scope: tuple[int, ...]
    """Positions in the order, ascending."""
    logs: Floats


class Elimination(NamedTuple):
    log_total: float
    """An upper bound."""
    is_exact: bool
    """Whether no bucket was split."""
    states: Ints
    """An assignment, decoded greedily from the buckets. Its weight may be zero."""
    entries: int


def eliminate(graph: FactorGraph, order: Ints, limit: float, budget: Budget) -> Elimination:
    """With mini-buckets of at most `limit` entries, or as large as one of their tables."""
    held = 8 * len(graph.weights) + _BYTES_PER_TABLE * (graph.factor_count + len(order))
    budget.check_memory(held, "a pass of mini-buckets")
    sizes: list[int] = graph.cardinality[order].tolist()
    is_exact, entries = True, 0
    with np.errstate(divide="ignore", invalid="ignore"):
        *buckets, constants = every = _buckets(graph, order, budget)
        for at, bucket in enumerate(buckets):
            groups = _partition(bucket or [Table((at,), np.zeros(sizes[at]))], sizes, limit, budget)
            size = sum(math.prod([sizes[v] for v in scope]) for scope, _ in groups)
            budget.check_memory(held + 8 * _WORKING_COPIES * size, "a pass of mini-buckets")
            if size * SECONDS_PER_ENTRY > budget.seconds_left:
                raise LimitExceeded("there is no time for the next bucket")
            parts = [_product(scope, tables, sizes, budget) for scope, tables in groups]
            if len(parts) > 1:
                is_exact, parts = False, _matched(parts, budget)
            for scope, logs in parts:
                budget.check_time()
                message = _log_sum(logs) if len(parts) == 1 else _log_sum(logs) / len(parts)
                every[scope[1] if len(scope) > 1 else -1].append(Table(scope[1:], message))
                held += message.nbytes + _BYTES_PER_TABLE
            entries += size
    states = np.empty(len(order), np.int64)
    states[order] = _decode(buckets, budget)
    return Elimination(math.fsum(float(logs) for _, logs in constants), is_exact, states, entries)


def _buckets(graph: FactorGraph, order: Ints, budget: Budget) -> list[list[Table]]:
    """Each table at its first variable in the order. One more bucket has those with none."""
    positions = order.argsort()[graph.scope_variables].tolist()
    extents = graph.cardinality[graph.scope_variables].tolist()
    scope_start, table_start = graph.scope_start.tolist(), graph.table_start.tolist()
    logs = np.log(graph.weights)
    buckets: list[list[Table]] = [[] for _ in range(len(order) + 1)]
    for factor in range(graph.factor_count):
        budget.check_time()
        axes = slice(scope_start[factor], scope_start[factor + 1])
        scope = positions[axes]
        table = logs[table_start[factor] : table_start[factor + 1]].reshape(extents[axes])
        table = table.transpose(sorted(range(len(scope)), key=scope.__getitem__))
        buckets[min(scope, default=-1)].append(Table(tuple(sorted(scope)), table))
    return buckets


def _partition(
    bucket: list[Table], sizes: list[int], limit: float, budget: Budget
) -> list[tuple[set[int], list[Table]]]:
    """First fit, the largest table first."""
    groups: list[tuple[set[int], list[Table]]] = []
    for table in sorted(bucket, key=lambda table: -table.logs.size):
        budget.check_time()
        for scope, tables in groups:
            union = scope.union(table.scope)
            if len(union) == len(scope) or math.prod([sizes[v] for v in union]) <= limit:
                scope.update(table.scope)
                tables.append(table)
                break
        else:
            groups.append((set(table.scope), [table]))
    return groups


def _product(variables: set[int], tables: list[Table], sizes: list[int], budget: Budget) -> Table:
    scope, total = tuple(sorted(variables)), None
    for own, logs in reversed(tables):  # the smallest first, so that the total grows late
        budget.check_time()
        spread = logs.reshape([sizes[v] if v in own else 1 for v in scope])
        total = spread if total is None else np.add(total, spread, order="C")
    return Table(scope, np.asarray(total))


def _matched(parts: list[Table], budget: Budget) -> list[Table]:
    """Each part to the power 1 / w, for equal weights w, with the same marginal as the others."""
    shared = set(parts[0].scope).intersection(*(part.scope for part in parts))
    powers, marginals = [], []
    for scope, logs in parts:
        budget.check_time()
        power = logs * len(parts)
        others = [axis for axis, v in enumerate(scope) if v not in shared]
        kept = [axis for axis, v in enumerate(scope) if v in shared]
        rows = math.prod([logs.shape[axis] for axis in kept])
        # Reducing over many short axes is slow in numpy, so they are made into one.
        marginals.append(_log_sum(power.transpose(kept + others).reshape(rows, -1).T))
        powers.append(power)
    mean = sum(marginals) / len(parts)
    for (scope, _), power, marginal in zip(parts, powers, marginals, strict=True):
        budget.check_time()
        shift = np.where(mean > -np.inf, mean - marginal, -np.inf)  # a zero holds for every part
        power += shift.reshape(
            [n if v in shared else 1 for v, n in zip(scope, power.shape, strict=True)]
        )
    return [Table(part.scope, power) for part, power in zip(parts, powers, strict=True)]


def _log_sum(logs: Floats) -> Floats:
    """Over the first axis."""
    if logs.size <= 256:  # fewer calls, but dearer entries
        return np.asarray(np.logaddexp.reduce(logs, axis=0))
    top = logs.max(axis=0, initial=_LOWEST)
    scaled = logs - top
    return np.asarray(np.log(np.exp(scaled, out=scaled).sum(axis=0)) + top)


def _decode(buckets: list[list[Table]], budget: Budget) -> list[int]:
    states = [0] * len(buckets)
    for at in reversed(range(len(buckets))):
        budget.check_time()
        rows = [logs.T[tuple([states[v] for v in scope[:0:-1]])] for scope, logs in buckets[at]]
        if rows:
            states[at] = int(sum(rows[1:], rows[0]).argmax())
    return states
