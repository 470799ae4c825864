"""A SAT solver that obeys the time limit and Ctrl-C.

On the main thread PySAT takes over SIGINT, raises its own error and leaves the signal blocked. So
a search runs on another thread, while the caller's thread waits and stops it when need be.
"""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, wait
from typing import TypeVar

from pysat.solvers import Glucose3

from bayesat.encoders.budget import Budget

_Answer = TypeVar("_Answer")

_POLL_SECONDS = 0.02


class Oracle(Glucose3):  # type: ignore[misc]
    """Once stopped, it raises: RC2 would take an interrupted call for an unsatisfiable one."""

    def __init__(self) -> None:
        self._stopped = False
        self._alive = threading.Lock()
        super().__init__()

    def add_clauses(self, clauses: Iterable[list[int]]) -> None:
        for clause in clauses:
            self._check()
            self.add_clause(clause)

    def solve_limited(self, assumptions: Sequence[int], expect_interrupt: bool = True) -> object:
        # Only a call that expects an interrupt lets other threads run.
        satisfiable = super().solve_limited(assumptions, expect_interrupt=True)
        self._check()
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

    with ThreadPoolExecutor(1) as pool:
        try:
            running = pool.submit(run)
            while not wait([running], _POLL_SECONDS).done:
                budget.check_time()
            return running.result()
        finally:
            oracle.stop()
