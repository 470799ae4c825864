"""`compare`: which runs remain, where they run, and what is recorded."""

import contextlib
import hashlib
import math
from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from bayesat.arguments import budget_of, positive, whole
from bayesat.comparison import MEMORY_LIMIT, TASKS, TIME_LIMIT, TOLERANCE
from bayesat.comparison.contestants import Contestant, contestants_in
from bayesat.comparison.instances import Instance, instances_in
from bayesat.comparison.records import Run, RunFile
from bayesat.comparison.report import Comparison
from bayesat.comparison.timing import DEADLINE, measure
from bayesat.comparison.trial import trial
from bayesat.encoders.budget import Budget
from bayesat.models.checks import require_choice
from bayesat.models.errors import FileError, QueryError
from bayesat.models.formats import FilePath
from bayesat.solvers.tasks import run_tasks

_SET_UP_SECONDS = 300  # for loading and warming up, which may have kernels to compile
_STATUS = {"time": "timeout", "memory": "memout", "error": "error"}


@dataclass(frozen=True)
class _Entry:
    contestant: Contestant
    instance: Instance
    blank: Run
    """The record, as far as it is known beforehand."""


def compare(
    instances: FilePath | Iterable[FilePath],
    contestants: object,
    *,
    task: str,
    time_limit: float = TIME_LIMIT,
    memory_limit: float = MEMORY_LIMIT,
    threads: int = 1,
    options: Mapping[str, Any] | None = None,
    tolerance: float = TOLERANCE,
    output: FilePath | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    on_run: Callable[[Run], object] | None = None,
) -> Comparison:
    """Run each contestant on each instance, in a process of its own and within the limits.

    Runs go to `output`, a `.csv` or `.jsonl` file, and those already there are not repeated.
    `jobs` of them run at once, or an `executor` takes them. `options` are those of `learn`.
    """
    require_choice("task", task, TASKS)
    limits = budget_of(whole("threads", threads, 1), time_limit, memory_limit, executor)
    if math.inf in (limits.time_limit, limits.memory_limit):
        raise QueryError("a comparison needs finite limits")
    if whole("jobs", jobs, 1) > 1 and executor is not None:
        raise QueryError("jobs cannot be combined with an executor, which has its own workers")
    positive("tolerance", tolerance)
    options, path = _checked(options or {}, task), None if output is None else Path(output)
    named, entries = contestants_in(contestants, task), []
    stated = float(limits.time_limit), float(limits.memory_limit), int(threads)
    for instance in instances_in(instances, task, path):
        content = instance.digest()
        for name, contestant in named.items():
            definition = repr((content, contestant, sorted(options.items()))).encode()
            digest = "h" + hashlib.sha256(definition).hexdigest()[:16]  # never read as a number
            blank = Run(task, instance.name, name, *stated, digest, "error")
            entries.append(_Entry(contestant, instance, blank))

    file = None if path is None else RunFile(path)
    done = {} if file is None else _resumed(file, [entry.blank for entry in entries])
    remaining = [entry for entry in entries if _key(entry.blank) not in done]
    with contextlib.ExitStack() as stack:
        if jobs > 1:
            executor = stack.enter_context(ThreadPoolExecutor(jobs))
        runs = run_tasks(_run, options, remaining, Budget(executor=executor), bytes_each=0)
        for run in stack.enter_context(contextlib.closing(runs)):
            done[_key(run)] = run
            if file:
                file.append(run)
            if on_run:
                on_run(run)
    return Comparison(tuple(done[_key(entry.blank)] for entry in entries), tolerance)


def _checked(options: Mapping[str, Any], task: str) -> dict[str, Any]:
    if options and task != "learn":
        raise QueryError(f"{next(iter(options))} is for the task learn, not for {task}")
    if taken := {"solver", "threads", "time_limit", "memory_limit"}.intersection(options):
        raise QueryError(f"the comparison sets {min(taken)}, so the options cannot")
    if options:
        from bayesat.learning.options import Options

        Options.of(options)
    return dict(options)


def _key(run: Run) -> tuple[str, str]:
    return run.instance, run.contestant


def _resumed(file: RunFile, blanks: list[Run]) -> dict[tuple[str, str], Run]:
    """The runs that need no repeating. A file holds one task under one set of limits."""
    digests = {_key(blank): blank.digest for blank in blanks}
    for run in file.runs:
        for setting in ("task", "time_limit", "memory_limit", "threads"):
            if (was := getattr(run, setting)) != (now := getattr(blanks[0], setting)):
                cause = f"its runs have the {setting.replace('_', ' ')} {was}, not {now}"
                raise FileError(f"{cause}; choose another file", str(file.path))
        if digests.get(_key(run), run.digest) != run.digest:
            raise FileError(
                f"{run.instance}, {run.contestant} or the options have changed since their run; "
                "choose another file",
                str(file.path),
            )
    file.start()
    return {_key(run): run for run in file.runs}


def _run(options: Mapping[str, Any], entry: _Entry, caller: Budget) -> Run:
    blank = entry.blank
    limits = Budget(blank.threads, blank.memory_limit, blank.time_limit)
    inputs = entry.contestant, entry.instance, blank.task, options, limits
    whole_process = replace(limits, time_limit=limits.time_limit + _SET_UP_SECONDS)
    outcome = measure(trial, inputs, whole_process, caller)
    values = {name: value for name, value in outcome.values.items() if name != DEADLINE}
    if outcome.failure:
        values["status"] = _STATUS[outcome.failure]
        values["message"] = "" if outcome.failure == "time" else outcome.message
    values["message"] = " ".join(values.get("message", "").replace("\0", "").split())
    return replace(blank, peak_bytes=outcome.peak_bytes or None, **values)
