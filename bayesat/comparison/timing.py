"""One measurement in one process, within limits.

A job is an importable generator of `(name, value)` steps. It times its own work and imports its own
tool. Each step goes to a journal, so those before a failure are kept. After a step named `DEADLINE`
the process has that many seconds left, which keeps a warm-up out of a run's time limit.
"""

import contextlib
import importlib
import math
import os
import pickle
import re
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

from bayesat.encoders.budget import Budget
from bayesat.models.errors import BayesatError, LimitExceeded
from bayesat.solvers.child import run_function

Steps: TypeAlias = Iterator[tuple[str, Any]]
Result = TypeVar("Result")

DEADLINE = "deadline"


@dataclass(frozen=True)
class Outcome:
    values: dict[str, Any]
    failure: str | None
    """One of "time", "memory" and "error"."""
    peak_bytes: int
    """Resident memory, up to the last step that was completed."""
    message: str = ""


@dataclass(frozen=True)
class _Watch(Budget):
    """Ends at its own limit, with the caller's budget, or at the deadline that the job has set."""

    caller: Budget = field(default_factory=Budget)
    deadline: Path = Path()

    @property
    def seconds_left(self) -> float:
        left = math.inf
        with contextlib.suppress(FileNotFoundError):
            left = pickle.loads(self.deadline.read_bytes()) - time.time()
        return min(left, super().seconds_left, self.caller.seconds_left)


def measure(
    job: Callable[..., Steps], inputs: tuple[object, ...], limits: Budget, caller: Budget
) -> Outcome:
    """Run `job(*inputs)` in a new process. If the `caller`'s time ends, there is no outcome."""
    spec = sys.modules[job.__module__].__spec__
    module = spec.name if spec else job.__module__  # under `python -m`, not "__main__"
    failure, message = None, ""
    with tempfile.TemporaryDirectory(prefix="bayesat-") as folder:
        journal = Path(folder, "steps")
        watch = _Watch(
            limits.threads,
            limits.memory_limit,
            limits.time_limit,
            caller=caller,
            deadline=journal.with_name(DEADLINE),
        )
        try:
            run_function("the run", _work, (module, job.__name__, inputs, journal), watch)
        except BayesatError as error:
            caller.check_time()
            failure, message = "error", str(error)
            if isinstance(error, LimitExceeded):
                failure = "memory" if watch.seconds_left > 0 else "time"
        values, peak = pickle.loads(journal.read_bytes()) if journal.exists() else ({}, 0)
    return Outcome(values, failure, peak, message)


def _work(module: str, job: str, inputs: tuple[object, ...], journal: Path) -> None:
    for variable in ("MKL_NUM_THREADS", "NUMBA_NUM_THREADS"):  # the budget has set OpenMP's
        os.environ[variable] = os.environ["OMP_NUM_THREADS"]
    values = {}
    for name, value in getattr(importlib.import_module(module), job)(*inputs):
        values[name] = value
        _publish(journal, (values, peak_bytes(children=True)))
        if name == DEADLINE:
            _publish(journal.with_name(DEADLINE), time.time() + value)


def _publish(path: Path, content: object) -> None:
    draft = path.with_suffix(".part")
    draft.write_bytes(pickle.dumps(content))
    draft.replace(path)


def peak_bytes(*, children: bool = False) -> int:
    """The most resident memory of this process, or of any of the `children` that it waited for."""
    if sys.platform == "win32":
        import psutil

        return int(psutil.Process().memory_info().peak_wset)
    import resource

    theirs = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss if children else 0
    if sys.platform == "linux":  # where a process's own ru_maxrss starts from its parent's
        own = re.findall(rb"VmHWM:\s*(\d+)", Path("/proc/self/status").read_bytes())
        return 1024 * max([theirs, *map(int, own)])
    return max(theirs, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)


def timed(work: Callable[..., Result], *inputs: object) -> tuple[float, Result]:
    """The wall-clock seconds of `work(*inputs)`, and its result."""
    started = time.perf_counter()
    result = work(*inputs)
    return time.perf_counter() - started, result
