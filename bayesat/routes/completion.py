"""The most probable joint completion of each row's gaps.

It is a marginal MAP: variables without a column are summed out, and the others maximised. Those
two sets are the same in every row, so one elimination tree serves all rows, with an axis of rows
on its tables. The sums come first and see no row. Where that tree is too wide, each row is a query
of its own, which its evidence makes narrower.
"""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree, elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Codes, Flags, Floats, Ints
from bayesat.models.cases import Cases
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.models.model import Model

_MOST_ENTRIES = 1 << 19  # for each row; more take longer than a query
_ENTRIES_PER_CHUNK = 1 << 21
_MOST_AXES = 30

Explain = Callable[[int, Ints], "list[int]"]
"""From a row and some variables, their best joint state. It raises if the row is impossible."""


def complete(model: Model, cases: Cases, explain: Explain, shared: bool, budget: Budget) -> Codes:
    """`cases.states` without gaps. Unless a `shared` tree is allowed, `explain` does it all."""
    first, copies = cases.distinct_rows()
    states = cases.states[:, first]
    done = np.zeros(len(first), bool)
    tree = _tree(model, cases.variables, budget) if shared and len(first) else None
    with Progress("Completing rows", len(first)) as progress:
        if tree is not None:
            room = min(_ENTRIES_PER_CHUNK, budget.memory_limit / 32)
            size = max(1, int(room / tree.entries.sum()))
            for start in range(0, len(first), size):
                chunk = slice(start, start + size)
                done[chunk] = _fill(model.graph, tree, cases.variables, states[:, chunk], budget)
                progress.advance(int(done[chunk].sum()))
        for row in np.flatnonzero(~done):
            gaps = cases.states[:, first[row]] < 0
            states[gaps, row] = explain(int(first[row]), cases.variables[gaps])
            progress.advance()
    return states[:, copies]


def _tree(model: Model, columns: Ints, budget: Budget) -> EliminationTree | None:
    late = np.isin(np.arange(len(model.states)), columns)
    with contextlib.suppress(LimitExceeded):
        order = find_order(model.graph, budget, passes=0, late=late)
        tree = elimination_tree(model.graph, order[np.argsort(late[order], kind="stable")])
        fits = tree.entries.sum() <= min(_MOST_ENTRIES, budget.memory_limit / 32)
        if fits and np.diff(tree.scope_start).max() <= _MOST_AXES and not model.extreme_roots:
            return tree
    return None


def _fill(
    graph: FactorGraph, tree: EliminationTree, columns: Ints, states: Codes, budget: Budget
) -> Flags:
    """Fill the gaps in place, by max-product in logarithms. Returns which rows are possible."""
    logs = graph.in_logs()
    values = [logs.table(factor)[..., None] for factor in range(graph.factor_count)]
    values += [np.zeros((size, 1)) for size in graph.cardinality]
    place = {variable: column for column, variable in enumerate(columns.tolist())}
    for variable, seen in zip(place, states, strict=True):
        allowed = (seen < 0) | (seen == np.arange(graph.cardinality[variable])[:, None])
        values[graph.factor_count + variable] = np.where(allowed, 0, -math.inf)

    maximised: list[tuple[int, list[int], Floats]] = []
    for step in range(tree.step_count):
        budget.check_time()
        inputs, scope = tree.inputs_of(step).tolist(), tree.scope(tree.leaf_count + step).tolist()
        own = [
            n - tree.factor_count for n in inputs[:1] if tree.factor_count <= n < tree.leaf_count
        ]
        bucket = np.zeros(1)
        for node in inputs:
            bucket = bucket + _aligned(values[node], tree.scope(node).tolist(), own + scope)
        if own and own[0] in place:
            maximised.append((own[0], scope, bucket))
            bucket = bucket.max(axis=0)
        elif own:
            bucket = np.logaddexp.reduce(bucket, axis=0)
        values.append(bucket)

    rows = np.arange(states.shape[1])
    for variable, scope, bucket in reversed(maximised):
        scores = bucket[(slice(None), *(states[place[other]] for other in scope), rows)]
        states[place[variable]] = len(scores) - 1 - scores[::-1].argmax(axis=0)
    return np.broadcast_to(values[-1] > -math.inf, len(rows))


def _aligned(table: Floats, scope: list[int], axes: list[int]) -> Floats:
    """A view with an axis for each of `axes`, and then that of the rows."""
    ordered = table.transpose(*(scope.index(v) for v in axes if v in scope), len(scope))
    return ordered[tuple(slice(None) if v in scope else None for v in axes)]
