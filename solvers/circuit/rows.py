"""Counts and marginals for many rows of evidence, `LANES` rows at a time, on threads or workers."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Codes, Floats, Ints, starts
from bayesat.models.jit import int64, kernel
from bayesat.solvers.circuit.evaluator import (
    SUM_PRODUCT,
    Evaluator,
    bytes_needed,
    bytes_of,
    schedule_for,
)
from bayesat.solvers.circuit.lanes import LANES, SumProduct, store
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.sweeps import sweep
from bayesat.solvers.circuit.workspace import Workspace
from bayesat.solvers.tasks import run_tasks

_ELEMENTS_PER_CALL = 1 << 21  # between looks at the clock
_BYTES_PER_ROW = 1 << 24  # of workspace that are worth setting up
_FEWEST_TASKS = 64  # to keep a cluster busy, if there are that many chunks
_MOST_CHUNKS_PER_TASK = 64  # enough work to outweigh the round trip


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
    count = len(rows.log_totals)
    affordable = min(count * _BYTES_PER_ROW, budget.memory_limit / 2)
    in_lanes = count > 3 and bytes_needed(evaluator.circuit, LANES) <= affordable
    counter = _RowCounter(evaluator, in_lanes)
    spread = _on_threads if budget.executor is None else _on_executor
    with Progress("Counting rows", count) as progress:
        for finished in spread(counter, rows, budget):
            progress.advance(finished)


class _RowCounter:
    """Answers chunks of rows. Threads may share one: each borrows a workspace of its own."""

    def __init__(self, evaluator: Evaluator, in_lanes: bool) -> None:
        self._evaluator, self._in_lanes, circuit = evaluator, in_lanes, evaluator.circuit
        self._first_cell = starts(circuit.size[circuit.factor_count : circuit.leaf_count])
        self._idle: list[Workspace] = []
        elements = int(circuit.element_count.sum() + 8 * circuit.layer_count)
        self.chunk_size = max(1, _ELEMENTS_PER_CALL // elements) * (LANES if in_lanes else 1)
        # Any row may have to be counted alone, while its thread keeps the lanes.
        alone = bytes_of(circuit, schedule_for(circuit, True, Budget()))
        self.bytes_each = alone + (bytes_needed(circuit, LANES) if in_lanes else 0)

    def fill(self, rows: Rows, chunk: range, budget: Budget) -> int:
        """Answer some of the rows, and return how many."""
        totals = rows.log_totals[chunk.start : chunk.stop]
        totals[:] = math.nan
        if self._in_lanes:
            evaluator, circuit = self._evaluator, self._evaluator.circuit
            try:
                space = self._idle.pop()
            except IndexError:
                space = evaluator.workspace(SUM_PRODUCT, LANES)
            _count_in_lanes(
                SUM_PRODUCT, circuit, space, rows, self._first_cell, chunk.start, chunk.stop
            )
            self._idle.append(space)
            totals += evaluator.shift * math.log(2)
        for row in np.flatnonzero(np.isnan(totals)):
            self._count_alone(rows, chunk[row], budget)
        return len(chunk)

    def _count_alone(self, rows: Rows, row: int, budget: Budget) -> None:
        first, sizes = self._first_cell[:-1], np.diff(self._first_cell)
        observed = np.full(len(first), -1)
        observed[rows.variables] = rows.states[:, row]
        seen = np.repeat(np.where(observed < 0, -1, first + observed), sizes)
        likelihoods = rows.likelihoods * ((seen < 0) | (seen == np.arange(len(seen))))
        log_total, marginals = self._evaluator.count(likelihoods, budget, len(rows.wanted) > 0)
        rows.log_totals[row] = log_total
        rows.marginals[:, row] = 0 if marginals is None else marginals[rows.wanted]


def _on_threads(counter: _RowCounter, rows: Rows, budget: Budget) -> Iterator[int]:
    """Our own threads write straight into the answers."""
    count = len(rows.log_totals)
    fitting = budget.memory_limit / counter.bytes_each
    threads = int(max(1, min(budget.threads, math.ceil(count / counter.chunk_size), fitting)))
    chunks = _chunks(count, counter.chunk_size)
    return run_tasks(counter.fill, rows, chunks, budget, counter.bytes_each, threads)


def _on_executor(counter: _RowCounter, rows: Rows, budget: Budget) -> Iterator[int]:
    """A task carries its own rows, and returns their answers."""
    count = len(rows.log_totals)
    chunks = min(math.ceil(count / counter.chunk_size / _FEWEST_TASKS), _MOST_CHUNKS_PER_TASK)
    size = counter.chunk_size * max(1, chunks)
    items = (rows.states[:, first : first + size] for first in range(0, count, size))
    shared = counter, rows.likelihoods, rows.variables, rows.wanted
    answers = run_tasks(_answer, shared, items, budget, counter.bytes_each)
    for number, (log_totals, marginals) in enumerate(answers):
        place = slice(number * size, (number + 1) * size)
        rows.log_totals[place], rows.marginals[:, place] = log_totals, marginals
        yield len(log_totals)


def _answer(
    shared: tuple[_RowCounter, Floats, Ints, Ints], states: Codes, budget: Budget
) -> tuple[Floats, Floats]:
    counter, likelihoods, variables, wanted = shared
    count = states.shape[1]
    answers = np.empty(count), np.empty((len(wanted), count))
    # The copy is contiguous and writable, as the kernel was compiled for.
    rows = Rows(likelihoods, variables, states.copy(), wanted, *answers)
    for chunk in _chunks(count, counter.chunk_size):
        budget.check_time()
        counter.fill(rows, chunk, budget)
    return answers


def _chunks(count: int, size: int) -> Iterator[range]:
    return (range(first, min(first + size, count)) for first in range(0, count, size))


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
