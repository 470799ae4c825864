"""The elimination tree of an order: which tables meet where, and over which variables.

This is bucket elimination (Dechter 1999) as data. One *step* sums a variable out of the product
of the tables and earlier results that mention it. Where a bucket holds many small inputs, steps
that only multiply gather them first, so that no step has more than `MAX_INPUTS` inputs and the
large ones have few.
"""

from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Floats, Ints
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import inner_loop, int64, interpretable, kernel

MAX_INPUTS = 8
_WORTH_GATHERING = 64  # entries of a bucket


class EliminationTree(NamedTuple):
    """A tree of numbered nodes: F tables, then N indicators, then the steps, children first.

    A step that sums out variable `v` has indicator `F + v` as its first input. Every node is the
    input of exactly one step, except the last step: the root, whose scope is empty.
    """

    factor_count: int
    variable_count: int
    scope_start: Ints
    scope_variables: Ints
    """The axes of every node, slowest first."""
    input_start: Ints
    inputs: Ints
    sizes: Floats
    """For each step, the number of assignments to its scope."""
    entries: Floats
    """For each step, its size times the number of states that it sums over."""

    @property
    def leaf_count(self) -> int:
        return self.factor_count + self.variable_count

    @property
    def step_count(self) -> int:
        return len(self.entries)

    @property
    def width(self) -> int:
        """The induced width of the order."""
        first = self.inputs[self.input_start[:-2]]
        sums = (self.factor_count <= first) & (first < self.leaf_count)
        return int(np.diff(self.scope_start)[self.leaf_count : -1][sums].max(initial=0))

    def scope(self, node: int) -> Ints:
        return self.scope_variables[self.scope_start[node] : self.scope_start[node + 1]]

    def inputs_of(self, step: int) -> Ints:
        """The children of node `leaf_count + step`."""
        return self.inputs[self.input_start[step] : self.input_start[step + 1]]


def elimination_tree(graph: FactorGraph, order: Ints) -> EliminationTree:
    """The tree that sums out all variables in the given order."""
    return _steps(graph, order, len(order) + 1)


def elimination_forest(graph: FactorGraph, order: Ints) -> EliminationTree:
    """The steps for just the variables in `order`. There is no root: some nodes feed no step."""
    stays = np.ones(graph.variable_count, bool)
    stays[order] = False
    return _steps(graph, np.concatenate([order, stays.nonzero()[0]]), len(order))


def _steps(graph: FactorGraph, order: Ints, buckets: int) -> EliminationTree:
    position = np.empty(len(order), np.int64)
    position[order] = np.arange(len(order))
    room = 8 * len(graph.scope_variables) + 64 * len(order)
    while True:
        scopes = np.empty(room, np.int64)
        steps, scope_start, input_start, inputs, sizes, entries = _grow(
            graph, order, position, buckets, scopes
        )
        if steps >= 0:
            break
        room *= 4
    leaves = graph.factor_count + graph.variable_count
    return EliminationTree(
        graph.factor_count,
        graph.variable_count,
        scope_start[: leaves + steps + 1],
        scopes[: scope_start[leaves + steps]],
        input_start[: steps + 1],
        inputs[: input_start[steps]],
        sizes[leaves : leaves + steps],
        entries[:steps],
    )


@interpretable
@kernel
def _grow(
    graph: FactorGraph, order: Ints, position: Ints, buckets: int, scopes: Ints
) -> tuple[int, Ints, Ints, Ints, Floats, Floats]:
    """The number of steps and their arrays; -1 steps if `scopes` is too short."""
    cardinality = graph.cardinality
    variables, factors = len(cardinality), len(graph.scope_start) - 1
    leaves = factors + variables
    most_steps = leaves + variables + 1  # a product step leaves at least one input fewer
    scope_start = np.empty(leaves + most_steps + 1, np.int64)
    size = np.empty(leaves + most_steps, np.float64)
    input_start = np.empty(most_steps + 1, np.int64)
    inputs = np.empty(leaves + most_steps, np.int64)
    entries = np.empty(most_steps, np.float64)
    head = np.empty(variables + 1, np.int64)  # the buckets as linked lists; the root's comes last
    following = np.empty(leaves + most_steps, np.int64)
    bucket = np.empty(leaves + 1, np.int64)
    union = np.empty(variables + 1, np.int64)  # positions in the order, ascending
    for at in range(variables + 1):
        head[at] = -1

    scope_start[0] = input_start[0] = 0
    for factor in range(factors):
        first = variables
        for i in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
            scopes[i] = graph.scope_variables[i]
            first = min(first, position[scopes[i]])
        scope_start[factor + 1] = graph.scope_start[factor + 1]
        size[factor] = graph.table_start[factor + 1] - graph.table_start[factor]
        following[factor], head[first] = head[first], factor
    for variable in range(variables):
        scopes[scope_start[factors + variable]] = variable
        scope_start[factors + variable + 1] = scope_start[factors + variable] + 1

    steps = 0
    for at in range(buckets):
        count, length, node = 0, int64(0), head[at]
        while node >= 0:
            bucket[count] = node
            length = _unite(
                union, length, scopes[scope_start[node] : scope_start[node + 1]], position
            )
            count, node = count + 1, following[node]
        whole = _size(union, length, order, cardinality)
        _sort_by(bucket, count, size)

        # bucket[done:i] wait to be multiplied, and `union` is their scope.
        done, length = 0, int64(0)
        for i in range(count + 1):
            is_last = i == count
            scope = (
                scopes[:0]
                if is_last
                else scopes[scope_start[bucket[i]] : scope_start[bucket[i] + 1]]
            )
            gathered = _size(union, length, order, cardinality)
            pays = i - done > 1 and max(4 * gathered, _WORTH_GATHERING) <= whole
            if (
                is_last
                or i - done == MAX_INPUTS - 1
                or (pays and _adds(union, length, scope, position))
            ):
                node, port = leaves + steps, input_start[steps]
                if scope_start[node] + length > len(scopes):
                    return -1, scope_start, input_start, inputs, size, entries
                summed = is_last and at < variables
                if summed:
                    inputs[port] = factors + order[at]
                    port += 1
                for j in range(done, i):
                    inputs[port + j - done] = bucket[j]
                input_start[steps + 1] = port + i - done
                skipped = 1 if summed and length else 0
                size[node] = 1.0
                for j in range(skipped, length):
                    scopes[scope_start[node] + j - skipped] = order[union[j]]
                    size[node] *= cardinality[order[union[j]]]
                scope_start[node + 1] = scope_start[node] + length - skipped
                entries[steps] = size[node] * (cardinality[order[at]] if summed else 1)
                steps += 1
                if summed:
                    parent = union[1] if length > 1 else variables
                    following[node], head[parent] = head[parent], node
                elif not is_last:
                    done = i - 1
                    bucket[done] = node
            length = _unite(union, length, scope, position)
    return steps, scope_start, input_start, inputs, size, entries


@inner_loop
def _unite(union: Ints, length: int, scope: Ints, position: Ints) -> int:
    """Insert a scope's positions into the sorted `union[:length]`, and return the new length."""
    for variable in scope:
        at = length
        while at and union[at - 1] > position[variable]:
            at -= 1
        if at == 0 or union[at - 1] < position[variable]:
            for j in range(length, at, -1):
                union[j] = union[j - 1]
            union[at] = position[variable]
            length += 1
    return length


@inner_loop
def _adds(union: Ints, length: int, scope: Ints, position: Ints) -> bool:
    shared = 0
    for variable in scope:
        for j in range(length):
            shared += union[j] == position[variable]
    return shared < len(scope)


@inner_loop
def _size(union: Ints, length: int, order: Ints, cardinality: Ints) -> float:
    size = 1.0
    for j in range(length):
        size *= cardinality[order[union[j]]]
    return size


@inner_loop
def _sort_by(nodes: Ints, count: int, size: Floats) -> None:
    """Shell sort, which compiles in a fraction of the time of numba's own."""
    gap = count
    while gap > 1:
        gap = max(1, gap * 5 // 11)
        for i in range(gap, count):
            node, j = nodes[i], i
            while j >= gap and size[nodes[j - gap]] > size[node]:
                nodes[j] = nodes[j - gap]
                j -= gap
            nodes[j] = node
