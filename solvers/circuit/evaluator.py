"""Weighted counts and all marginals of a circuit, for one set of evidence at a time."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints, Numbers, starts
from bayesat.solvers.circuit.dense import BLOCK
from bayesat.solvers.circuit.lanes import LogSum, Semiring, SumProduct
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.sweeps import FLOOR, GROWTH, Workspace, sweep

SUM_PRODUCT, LOG_SUM = SumProduct(), LogSum()
_ELEMENTS_PER_CALL = 1 << 23  # between looks at the clock, and chances for Ctrl-C


class Count(NamedTuple):
    log_total: float
    marginals: Numbers | None
    """The posterior of every indicator cell, if it was asked for and the total is positive."""


def bytes_needed(circuit: Circuit, lanes: int = 1) -> float:
    """For the values and flows of one workspace."""
    return 16.0 * lanes * float(circuit.size[circuit.factor_count :].sum(dtype=float))


class Evaluator:
    """A circuit with the weights of its tables. Threads may share one."""

    def __init__(self, circuit: Circuit, weights: Floats) -> None:
        self.circuit, self.weights = circuit, weights
        factors = circuit.factor_count
        self._table_start = starts(circuit.size[:factors])
        self._cell_start = starts(circuit.size[factors:])
        self.cell_count = int(self._cell_start[circuit.variable_count])
        self._bounds = np.zeros((len(circuit.size), 3))
        self._bounds[circuit.leaf_count :, GROWTH] = np.log2(_longest_sums(circuit))
        self._tables, self.shift, self._bounds[:factors, FLOOR] = _scaled(
            weights, self._table_start
        )
        self._stages = _stages(circuit)
        self._idle: list[Workspace] = []

    def count(self, likelihoods: Floats, budget: Budget, marginals: bool = True) -> Count:
        """In plain arithmetic if its range is certain to suffice, and otherwise in logarithms."""
        try:
            space = self._idle.pop()
        except IndexError:
            budget.check_memory(bytes_needed(self.circuit), "the circuit")
            space = self.workspace(SUM_PRODUCT)
        space.values[: self.cell_count] = likelihoods
        if not self.ascend(SUM_PRODUCT, space, budget):
            del space
            return self._count_in_logs(likelihoods, budget, marginals)
        root, posterior = space.values.item(-2), None
        log_total = _log(root) + (space.shifts.item(-1) + self.shift) * math.log(2)
        if marginals and root:
            self.descend(SUM_PRODUCT, space, budget)
            posterior = space.flows[: self.cell_count].copy()
        self._idle.append(space)
        return Count(log_total, posterior)

    def workspace(self, semiring: Semiring, lanes: int = 1) -> Workspace:
        """Indicators come first in its values and flows, and the root comes last but one."""
        circuit = self.circuit

        def cells(count: int) -> Floats:
            return np.empty(count) if lanes == 1 else _aligned(count, lanes)

        at = np.concatenate((self._table_start[:-1], self._cell_start[:-1]))
        ports = int((circuit.port_start[1:] - circuit.port_start[:-1]).max())
        longest = max(BLOCK, int(circuit.extents.max(initial=0)))
        scales, shifts = cells(len(at)), cells(len(at))
        scales.fill(semiring.one)
        shifts.fill(0)
        return Workspace(
            tables=self._tables if isinstance(semiring, SumProduct) else logs(self.weights),
            values=cells(self._cell_start[-1] + 1),
            flows=cells(self._cell_start[-1] + 1),
            value_at=at,
            flow_at=at,
            bounds=self._bounds.copy(),
            scales=scales,
            shifts=shifts,
            block=cells(longest),
            offsets=np.empty(ports * longest, np.int32),
            ports=np.empty((ports, 4), np.int64),
            digits=np.empty(len(circuit.extents), np.int64),
        )

    def ascend(self, semiring: Semiring, space: Workspace, budget: Budget) -> bool:
        """Compute every node from the indicators. False if the range of a double gave out."""
        for first, end in self._stages:
            budget.check_time()
            if not sweep(semiring, self.circuit, space, first, end, True):
                return False
        return True

    def descend(self, semiring: Semiring, space: Workspace, budget: Budget) -> None:
        """Compute every flow from the values."""
        for first, end in reversed(self._stages):
            budget.check_time()
            sweep(semiring, self.circuit, space, first, end, False)

    def _count_in_logs(self, likelihoods: Floats, budget: Budget, marginals: bool) -> Count:
        space = self.workspace(LOG_SUM)
        space.values[: self.cell_count] = logs(likelihoods)
        self.ascend(LOG_SUM, space, budget)
        log_total = space.values.item(-2)
        if not marginals or log_total == -math.inf:
            return Count(log_total, None)
        self.descend(LOG_SUM, space, budget)
        return Count(log_total, np.exp(space.flows[: self.cell_count]))


def logs(weights: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(weights)


def _log(weight: float) -> float:
    return math.log(weight) if weight else -math.inf


def _aligned(count: int, lanes: int) -> Floats:
    """Cells that do not straddle cache lines."""
    raw = np.empty(count * lanes + 8)
    skip = -raw.ctypes.data % 64 // 8
    return raw[skip : skip + count * lanes].reshape(count, lanes)


def _scaled(weights: Floats, table_start: Ints) -> tuple[Floats, float, Floats]:
    """Tables scaled to at most 1, log2 of the factor taken out in all, and log2 of their floors."""
    first = table_start[:-1]
    highest = np.maximum.reduceat(weights, first)
    lowest = np.minimum.reduceat(np.where(weights > 0, weights, math.inf), first)
    shifts = np.where((highest > 1) | (highest < 2.0**-8), np.frexp(highest)[1], 0)
    if shifts.any():
        weights = np.ldexp(weights, np.repeat(-shifts, table_start[1:] - first))
    return weights, float(shifts.sum()), np.minimum(np.log2(lowest) - shifts, 0)


def _longest_sums(circuit: Circuit) -> Floats:
    """For each layer, the most elements that one node has (at least 1)."""
    sizes = circuit.size[circuit.leaf_count :]
    longest = np.maximum(circuit.element_count / np.maximum(sizes, 1), 1)
    if len(circuit.cells):
        for layer in np.flatnonzero(np.diff(circuit.axis_start) == 0).tolist():
            first = circuit.port_address[circuit.port_start[layer]]
            nodes = circuit.cells[first : first + circuit.element_count[layer]]
            longest[layer] = np.bincount(nodes).max(initial=1)
    return longest


def _stages(circuit: Circuit) -> list[tuple[int, int]]:
    calls = circuit.element_count.cumsum() // _ELEMENTS_PER_CALL
    cuts = (np.flatnonzero(calls[1:] != calls[:-1]) + 1).tolist() if calls[-1] else []
    return list(itertools.pairwise([0, *cuts, circuit.layer_count]))
