"""Fewer tables for the same problem: which variables are cheap to eliminate, and merging."""

import numpy as np

from bayesat.models.arrays import Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.solvers.presolve.incidence import Incidence


def cheap_variables(graph: FactorGraph, small: int) -> Ints:
    """An order in which each new table is no larger than those it replaces, or than `small`."""
    count, slots = graph.variable_count, len(graph.scope_variables)
    scopes = np.empty((3, 4 * slots), np.int64)
    scopes[0, :slots] = graph.scope_variables
    factors = np.empty((2, graph.factor_count + count + 1), np.int64)
    factors[0, : graph.factor_count + 1] = graph.scope_start
    factors[1, : graph.factor_count] = graph.table_sizes
    head, mark = np.full((2, count), -1)
    order, stale = np.empty(count, np.int64), np.ones(count, np.int64)
    ints = (*scopes, *factors, head, mark, stale, order)
    return order[: _choose(graph.cardinality, graph.factor_count, small, *ints)]


@hot_kernel
def _choose(
    cardinality: Ints,
    factors: int,
    small: int,
    variables: Ints,
    owner: Ints,
    following: Ints,
    start: Ints,
    size: Ints,
    head: Ints,
    mark: Ints,
    stale: Ints,
    order: Ints,
) -> int:
    """Play elimination through on the scopes alone. A replaced table gets size 0."""
    for factor in range(factors):
        for slot in range(start[factor], start[factor + 1]):
            owner[slot], following[slot] = factor, head[variables[slot]]
            head[variables[slot]] = slot
    chosen, before, visit = 0, -1, 0
    while chosen > before:
        before = chosen
        for v in range(len(cardinality)):
            if not stale[v] or head[v] < 0:
                continue
            stale[v], visit = 0, visit + 1
            mark[v], end, entries, replaced, slot = visit, start[factors], 1.0, 0, head[v]
            while slot >= 0:
                factor = owner[slot]
                replaced += size[factor]
                for i in range(start[factor], start[factor + 1] if size[factor] else 0):
                    if mark[variables[i]] != visit:
                        if end == len(variables):
                            return chosen
                        mark[variables[i]], variables[end] = visit, variables[i]
                        entries *= cardinality[variables[i]]
                        end += 1
                slot = following[slot]
            if entries > max(replaced, small):
                continue
            while head[v] >= 0:
                size[owner[head[v]]] = 0
                head[v] = following[head[v]]
            for slot in range(start[factors], end):
                u = variables[slot]
                owner[slot], following[slot], head[u], stale[u] = factors, head[u], slot, 1
            size[factors], start[factors + 1], order[chosen] = int(entries), end, v
            factors, chosen = factors + 1, chosen + 1
    return chosen


def merge_nested(graph: FactorGraph) -> FactorGraph:
    """Add each table to one whose scope holds its own. Unary tables join only each other."""
    arity, size = graph.arities, graph.table_sizes
    merged = graph._replace(weights=graph.weights.copy())
    kept = np.ones(graph.factor_count, np.int64)
    stride = np.zeros(graph.variable_count, np.int64)
    offsets = np.empty(size.max(initial=0), np.int64)
    if not _merge(merged, Incidence.of(graph), kept, stride, offsets):
        return graph
    keep = kept.astype(bool)
    return FactorGraph(
        graph.cardinality,
        np.append(0, arity[keep].cumsum()),
        graph.scope_variables[keep.repeat(arity)],
        np.append(0, size[keep].cumsum()),
        merged.weights[keep.repeat(size)],
    )


@hot_kernel
def _merge(
    graph: FactorGraph, incidence: Incidence, kept: Ints, stride: Ints, offsets: Ints
) -> int:
    """`stride` is 0 but on the scope of the table that seeks a host."""
    merged, constant = 0, -1
    for guest in range(len(kept)):
        first, end = graph.scope_start[guest], graph.scope_start[guest + 1]
        run, rarest, fewest, host = 1, 0, len(kept) + 1, -1
        for slot in range(end - 1, first - 1, -1):
            v = graph.scope_variables[slot]
            stride[v] = run
            run *= graph.cardinality[v]
            if incidence.start[v + 1] - incidence.start[v] < fewest:
                rarest, fewest = v, incidence.start[v + 1] - incidence.start[v]
        if first == end:
            host, constant = constant, guest if constant < 0 else constant
        for i in range(fewest if first < end else 0):
            other = incidence.factor[incidence.slots[incidence.start[rarest] + i]]
            begin, stop = graph.scope_start[other], graph.scope_start[other + 1]
            if other != guest and kept[other] and (end - first > 1 or stop - begin == 1):
                shared = 0
                for slot in range(begin, stop):
                    shared += stride[graph.scope_variables[slot]] > 0
                if shared == end - first:
                    host = other
                    break
        if host >= 0:
            _add(graph, graph.weights[graph.table_start[guest] :], host, stride, offsets)
            kept[guest], merged = 0, merged + 1
        for slot in range(first, end):
            stride[graph.scope_variables[slot]] = 0
    return merged


@inner_loop
def _add(graph: FactorGraph, table: Floats, host: int, stride: Ints, offsets: Ints) -> None:
    offsets[0], size = 0, 1
    for slot in range(graph.scope_start[host + 1] - 1, graph.scope_start[host] - 1, -1):
        v = graph.scope_variables[slot]
        for entry in range(size, size * graph.cardinality[v]):
            offsets[entry] = offsets[entry - size] + stride[v]
        size *= graph.cardinality[v]
    for entry in range(size):
        graph.weights[graph.table_start[host] + entry] += table[offsets[entry]]
