"""Counts and marginals for many rows of evidence, `LANES` rows at a time on every thread."""

import math
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np
from numba import int64

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Codes, Floats, Ints, starts
from bayesat.models.jit import kernel
from bayesat.solvers.circuit.evaluator import SUM_PRODUCT, Evaluator, bytes_needed
from bayesat.solvers.circuit.lanes import LANES, SumProduct, store
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.sweeps import sweep
from bayesat.solvers.circuit.workspace import Workspace

_ELEMENTS_PER_CALL = 1 << 21  # between looks at the clock
_BYTES_PER_ROW = 1 << 24  # of workspace that are worth setting up


class Rows(NamedTuple):
    """A batch, and the arrays that receive its answers. The last axis runs over rows."""

    likelihoods: Floats
    """What holds in every row."""
    variables: Ints
    states: Codes
    """For each of `variables`, the state observed in each row, or a negative number for none."""
    wanted: Ints
    """The indicator cells whose posteriors are asked for."""
    log_totals: Floats
    marginals: Floats
    """Zero in a row whose total is zero."""


def count_rows(evaluator: Evaluator, rows: Rows, budget: Budget) -> None:
    """Fill in the answers."""
    circuit, count = evaluator.circuit, len(rows.log_totals)
    needed = bytes_needed(circuit, LANES)
    in_lanes = count > 3 and needed <= min(count * _BYTES_PER_ROW, budget.memory_limit / 2)
    chunk = max(1, _ELEMENTS_PER_CALL // int(circuit.element_count.sum() + 8 * circuit.layer_count))
    chunk *= LANES if in_lanes else 1
    fitting = budget.memory_limit / (needed if in_lanes else bytes_needed(circuit))
    threads = int(max(1, min(budget.threads, math.ceil(count / chunk), fitting)))
    first_cell = starts(circuit.size[circuit.factor_count : circuit.leaf_count])
    pending = list(range(0, count, chunk))

    def chunks() -> Iterator[range]:
        while True:
            try:
                first = pending.pop()
            except IndexError:
                return
            budget.check_time()
            yield range(first, min(first + chunk, count))

    def work() -> None:
        space = evaluator.workspace(SUM_PRODUCT, LANES) if in_lanes else None
        for some in chunks():
            totals = rows.log_totals[some.start : some.stop]
            totals[:] = math.nan
            if space is not None:
                _count_in_lanes(
                    SUM_PRODUCT, circuit, space, rows, first_cell, some.start, some.stop
                )
                totals += evaluator.shift * math.log(2)
            for row in np.flatnonzero(np.isnan(totals)):
                _count_alone(evaluator, rows, first_cell, some[row], budget)

    with ThreadPoolExecutor(threads) as pool:
        try:
            others = [pool.submit(work) for _ in range(threads - 1)]
            work()
            for other in others:
                other.result()
        finally:
            pending.clear()  # after an error or Ctrl-C, the others stop at their next chunk


def _count_alone(
    evaluator: Evaluator, rows: Rows, first_cell: Ints, row: int, budget: Budget
) -> None:
    observed = np.full(len(first_cell) - 1, -1)
    observed[rows.variables] = rows.states[:, row]
    seen = np.repeat(np.where(observed < 0, -1, first_cell[:-1] + observed), np.diff(first_cell))
    allowed = (seen < 0) | (seen == np.arange(len(seen)))
    log_total, marginals = evaluator.count(rows.likelihoods * allowed, budget, len(rows.wanted) > 0)
    rows.log_totals[row] = log_total
    rows.marginals[:, row] = 0 if marginals is None else marginals[rows.wanted]


@kernel
def _count_in_lanes(
    semiring: SumProduct,
    circuit: Circuit,
    space: Workspace,
    rows: Rows,
    first_cell: Ints,
    first: int,
    end: int,
) -> None:
    """Rows for which the range of a double might not suffice are left unanswered."""
    values, layers, bottom = space.values, len(circuit.element_count), int64(0)
    root = len(circuit.size) - 1
    for begin in range(first, end, LANES):
        lanes = min(LANES, end - begin)
        for cell in range(len(rows.likelihoods)):
            store(values, cell, rows.likelihoods[cell])
        for column in range(len(rows.variables)):
            states, variable = rows.states[column, begin:], rows.variables[column]
            for state in range(first_cell[variable + 1] - first_cell[variable]):
                indicator = values[first_cell[variable] + state]
                for lane in range(lanes):
                    indicator[lane] *= (states[lane] < 0) | (states[lane] == state)

        in_range = True
        for direction in range(2 if len(rows.wanted) else 1):
            in_range = in_range and sweep(semiring, circuit, space, bottom, layers, direction == 0)
        if in_range:
            for lane in range(lanes):
                total = math.log(values[space.value_at[root], lane])
                rows.log_totals[begin + lane] = total + space.shifts[root, lane] * math.log(2)
            for column in range(len(rows.wanted)):
                posterior, flows = rows.marginals[column, begin:], space.flows[rows.wanted[column]]
                for lane in range(lanes):
                    posterior[lane] = flows[lane]
