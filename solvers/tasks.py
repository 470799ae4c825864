"""Independent tasks, run here or on an executor: a thread pool, a process pool or a Dask cluster.

Results come back in the order of the items, so a sum over them is the same wherever they ran.
Tasks have no effects, so a cluster may run one again after it loses a worker.
"""

import functools
import itertools
import math
import pickle
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import hide_progress
from bayesat.models.errors import BayesatError, LimitExceeded, SolverError

Shared = TypeVar("Shared")
Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_IN_FLIGHT = 128
_FEWEST_IN_TRANSIT = 8
_BYTES_IN_TRANSIT = 1 << 28
_POLL_SECONDS = 0.1


def run_tasks(
    function: Callable[[Shared, Item, Budget], Result],
    shared: Shared,
    items: Iterable[Item],
    budget: Budget,
    bytes_each: float = math.inf,
    threads: int = 1,
) -> Generator[Result, None, None]:
    """Yield `function(shared, item, its_budget)` for each item. Closing cancels what is pending.

    `function` must be importable, and threads may use one `shared` at the same time.

    A task in another process has the whole memory limit. Those on a thread pool divide it: as many
    run at once as fit, given that one needs `bytes_each`. If that is not stated, they take turns.
    With no executor, a pool of our own has so many `threads`.
    """
    executor = budget.executor
    if executor is None and threads > 1:
        with ThreadPoolExecutor(threads, initializer=hide_progress) as pool:
            yield from run_tasks(
                function, shared, items, replace(budget, executor=pool), bytes_each
            )
    elif executor is None:
        for item in items:
            budget.check_time()
            yield function(shared, item, budget)
    elif isinstance(executor, ThreadPoolExecutor):
        width = _MOST_IN_FLIGHT
        if width * bytes_each > budget.memory_limit:
            width = max(1, int(budget.memory_limit / bytes_each))
        share = _Revocable(1, budget.memory_limit / width, budget.time_limit, None, budget.started)
        calls = (functools.partial(function, shared, item, share) for item in items)
        try:
            yield from _in_order(executor.submit, calls, width, budget)
        finally:
            share.revoked.set()
    else:
        job = pickle.dumps((function, shared), pickle.HIGHEST_PROTOCOL)
        fitting = min(_BYTES_IN_TRANSIT, budget.memory_limit / 4) / len(job)
        width = int(max(_FEWEST_IN_TRANSIT, min(fitting, _MOST_IN_FLIGHT)))
        calls = (
            functools.partial(_run_elsewhere, job, item, budget.memory_limit, budget.seconds_left)
            for item in items
        )
        yield from _in_order(executor.submit, calls, width, budget)


@dataclass(frozen=True)
class _Revocable(Budget):
    """A thread cannot be killed, so it is told that its time is up."""

    revoked: threading.Event = field(default_factory=threading.Event)

    @property
    def seconds_left(self) -> float:
        return 0 if self.revoked.is_set() else super().seconds_left


def _in_order(
    submit: Callable[[Callable[[], Result]], Future[Result]],
    calls: Iterator[Callable[[], Result]],
    width: int,
    budget: Budget,
) -> Iterator[Result]:
    pending: deque[Future[Result]] = deque()
    try:
        while True:
            for call in itertools.islice(calls, width - len(pending)):
                budget.check_time()
                with _typed_errors(budget):
                    pending.append(submit(call))
            if not pending:
                return
            budget.check_time()
            while not pending[0].done():
                wait([pending[0]], _POLL_SECONDS)
                budget.check_time()
            with _typed_errors(budget):
                result = pending.popleft().result()
            yield result
    finally:
        for future in reversed(pending):
            future.cancel()


@contextmanager
def _typed_errors(budget: Budget) -> Iterator[None]:
    """Executors have no common type for their own failures."""
    try:
        yield
    except LimitExceeded:
        budget.check_time()  # names the user's limit, of which the task knew only the rest
        raise
    except BayesatError:
        raise
    except CancelledError:
        raise SolverError("the executor did not finish a task: it was lost or shut down") from None
    except Exception as error:
        cause = f"{type(error).__name__}: {error}".removesuffix(": ")
        raise SolverError(f"the executor did not finish a task ({cause})") from error


def _run_elsewhere(job: bytes, item: object, memory_limit: float, seconds: float) -> Any:
    """The clock starts anew, because machines do not share one."""
    budget = Budget(1, memory_limit, seconds)
    function, shared = _unpack(job)
    return function(shared, item, budget)


@functools.lru_cache(maxsize=1)
def _unpack(job: bytes) -> Any:
    """A worker keeps its latest job, and so whatever the job's tasks have set up."""
    return pickle.loads(job)
