"""A SAT solver that obeys the time limit and Ctrl-C.

On the main thread PySAT takes over SIGINT, raises its own error and leaves the signal blocked. So
a search runs on another thread, while the caller's thread waits and stops it when need be.

The solver is MiniSat, which looks for an interrupt and at its budget before every decision. Glucose
looks only when it restarts, and on some formulas it never does.
"""

import math
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from pysat.solvers import Minisat22

from bayesat.encoders.budget import Budget
from bayesat.models.signals import signals_held

_Answer = TypeVar("_Answer")

_POLL_SECONDS = 0.02
_WORK_PER_PROPAGATION = 100
_WORK_PER_ASSUMPTION = 150
_WORK_PER_CALL = 20_000


class WorkSpent(Exception):
    """An oracle has done its `max_work`."""


class Oracle(Minisat22):  # type: ignore[misc]
    """Once stopped, it raises: RC2 would take an interrupted call for an unsatisfiable one."""

    def __init__(self) -> None:
        self.max_work = math.inf
        """In units of about a nanosecond, counted alike on every run."""
        self._overhead = 0
        self._stopped = False
        self._alive = threading.Lock()
        super().__init__()

    def add_clauses(self, clauses: Iterable[list[int]]) -> None:
        for clause in clauses:
            self._check()
            self.add_clause(clause)

    def solve_limited(self, assumptions: Sequence[int], expect_interrupt: bool = True) -> object:
        if self.max_work < math.inf:
            self._overhead += _WORK_PER_CALL + _WORK_PER_ASSUMPTION * len(assumptions)
            self.prop_budget(self._propagations_left())
        # Only a call that expects an interrupt lets other threads run.
        satisfiable = super().solve_limited(assumptions, expect_interrupt=True)
        self._check()
        if satisfiable is None and self.max_work < math.inf:
            self._propagations_left()
        return satisfiable

    def propagate(self, assumptions: Sequence[int], phase_saving: int = 0) -> object:
        self._check()
        return super().propagate(assumptions, phase_saving)

    def stop(self) -> None:
        with self._alive:
            self._stopped = True
            self.interrupt()

    def delete(self) -> None:
        with self._alive:
            super().delete()

    def _propagations_left(self) -> int:
        allowed = int(self.max_work - self._overhead) // _WORK_PER_PROPAGATION
        left: int = allowed - self.accum_stats()["propagations"]
        if left <= 0:
            raise WorkSpent
        return left

    def _check(self) -> None:
        if self._stopped:
            raise CancelledError


def run_search(search: Callable[[Oracle], _Answer], budget: Budget) -> _Answer:
    """What `search` finds with a fresh oracle, or LimitExceeded at the time limit."""
    budget.check_time()
    oracle = Oracle()

    def run() -> _Answer:
        with oracle:
            return search(oracle)

    return run_stoppable(run, oracle.stop, budget)


def run_stoppable(run: Callable[[], _Answer], stop: Callable[[], None], budget: Budget) -> _Answer:
    """Wait for `run` on another thread, and `stop` it at the time limit or Ctrl-C."""
    budget.check_time()
    with ThreadPoolExecutor(1) as pool:
        try:
            with signals_held():  # or the pool may not know of its thread, and not wait for it
                running = pool.submit(run)
            while not wait([running], _POLL_SECONDS).done:
                budget.check_time()
            return running.result()
        finally:
            stop()
