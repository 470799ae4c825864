"""Weighted counts and all marginals of a circuit, for one set of evidence at a time."""

import math
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Numbers, log_of_each
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.lanes import LogSum, Semiring, SumProduct
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.passes import Schedule, run_passes
from bayesat.solvers.circuit.scaling import scale_tables
from bayesat.solvers.circuit.storage import Storage, plan_storage
from bayesat.solvers.circuit.workspace import Workspace

SUM_PRODUCT, LOG_SUM = SumProduct(), LogSum()

# The allocator keeps spares, and rounds both ends of the values and of the flows to huge pages.
_USABLE, _USABLE_IF_SMALL, _ROUNDING_BYTES = 0.9, 0.5, 8 << 20
_BYTES_PER_ENTRY = 32  # a table as simplified, as scaled, and in logarithms
_BYTES_PER_SLOT = 200  # in the graph, its order, its tree and the circuit


class Count(NamedTuple):
    log_total: float
    marginals: Numbers | None
    """The posterior of every indicator cell, if it was asked for and the total is positive."""


def schedule_for(circuit: Circuit, descend: bool, budget: Budget) -> Schedule:
    """The quickest that fits the memory limit, or else the smallest."""
    free = budget.memory_limit - _bytes_with_tables(circuit, 0)
    room = max(_USABLE * (free - _ROUNDING_BYTES), _USABLE_IF_SMALL * free)
    schedule = Schedule.of(circuit, plan_storage(circuit, descend, room), budget.threads)
    if schedule.spare_cells and schedule.storage.bytes > room:
        return Schedule.of(circuit, plan_storage(circuit, descend, 0), budget.threads)
    return schedule


def bytes_of(circuit: Circuit, schedule: Schedule) -> float:
    return _bytes_with_tables(circuit, schedule.storage.bytes)


def least_bytes(graph: FactorGraph) -> float:
    """What a count takes however narrow the graph is, or however finely it is sliced."""
    slots = graph.factor_count + 2 * graph.variable_count
    return _BYTES_PER_ENTRY * len(graph.weights) + (_BYTES_PER_SLOT + 100) * slots


def bytes_needed(circuit: Circuit, lanes: int = 1) -> float:
    """For one workspace that keeps every value."""
    return lanes * plan_storage(circuit, True, math.inf).bytes


class Evaluator:
    """A circuit with the weights of its tables. Threads may share one."""

    def __init__(self, circuit: Circuit, weights: Floats) -> None:
        self.circuit, self.weights = circuit, weights
        self._tables, self.shift, self._bounds = scale_tables(circuit, weights)
        self._idle: list[tuple[Schedule, Workspace]] = []

    def __reduce__(self) -> tuple[type, tuple[Circuit, Floats]]:
        return Evaluator, (self.circuit, self.weights)

    def count(
        self,
        likelihoods: Floats,
        budget: Budget,
        marginals: bool = True,
        schedule: Schedule | None = None,
    ) -> Count:
        """In plain arithmetic if its range is certain to suffice, and otherwise in logarithms."""
        circuit, cells = self.circuit, len(likelihoods)
        schedule, space = self._take(marginals, budget, schedule)
        space.values[:cells] = likelihoods
        if root := run_passes(SUM_PRODUCT, circuit, schedule, space, budget, marginals):
            log_total = _log(root[0]) + (root[1] + self.shift) * math.log(2)
            posterior = space.flows[:cells].copy() if marginals and root[0] else None
        else:
            in_logs = space._replace(
                tables=log_of_each(self.weights), scales=np.zeros_like(space.scales)
            )
            space.values[:cells] = log_of_each(likelihoods)
            root = run_passes(LOG_SUM, circuit, schedule, in_logs, budget, marginals)
            log_total = root[0] if root else math.nan
            posterior = np.exp(space.flows[:cells]) if marginals and log_total > -math.inf else None
        self._idle.append((schedule, space))
        return Count(log_total, posterior)

    def workspace(
        self, semiring: Semiring, lanes: int = 1, storage: Storage | None = None
    ) -> Workspace:
        """By default, one that keeps every value."""
        storage = storage or plan_storage(self.circuit, True, math.inf)
        tables = self._tables if isinstance(semiring, SumProduct) else log_of_each(self.weights)
        return Workspace.of(self.circuit, storage, tables, self._bounds, semiring.one, lanes)

    def _take(
        self, descend: bool, budget: Budget, schedule: Schedule | None
    ) -> tuple[Schedule, Workspace]:
        """An idle workspace if it will do, and otherwise a new one in its place."""
        try:
            idle = self._idle.pop()
            if idle[0].threads == budget.threads and (len(idle[1].flows) or not descend):
                return idle
            del idle
        except IndexError:
            pass
        schedule = schedule or schedule_for(self.circuit, descend, budget)
        budget.check_memory(bytes_of(self.circuit, schedule), "the circuit")
        return schedule, self.workspace(SUM_PRODUCT, 1, schedule.storage)


def _log(weight: float) -> float:
    return math.log(weight) if weight else -math.inf


def _bytes_with_tables(circuit: Circuit, storage_bytes: float) -> float:
    tables = _BYTES_PER_ENTRY * int(circuit.size[: circuit.factor_count].sum())
    storage = min(storage_bytes / _USABLE + _ROUNDING_BYTES, storage_bytes / _USABLE_IF_SMALL)
    return tables + _BYTES_PER_SLOT * len(circuit.size) + circuit.cells.nbytes + storage
