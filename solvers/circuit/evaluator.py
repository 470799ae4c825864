"""Weighted counts and all marginals of a circuit, for one set of evidence at a time."""

import itertools
import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Numbers, starts
from bayesat.solvers.circuit.dense import BLOCK, SHORTEST_RUN
from bayesat.solvers.circuit.lanes import LogSum, Semiring, SumProduct
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.scaling import scale_tables
from bayesat.solvers.circuit.sweeps import sweep
from bayesat.solvers.circuit.workspace import Workspace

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
        self._tables, self.shift, self._bounds = scale_tables(circuit, weights)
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
        widest = SHORTEST_RUN * int(circuit.extents.max(initial=0))
        longest = min(max(BLOCK, widest), int(circuit.element_count.max()) + 2)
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


def _stages(circuit: Circuit) -> list[tuple[int, int]]:
    calls = circuit.element_count.cumsum() // _ELEMENTS_PER_CALL
    cuts = (np.flatnonzero(calls[1:] != calls[:-1]) + 1).tolist() if calls[-1] else []
    return list(itertools.pairwise([0, *cuts, circuit.layer_count]))
