"""Run a command, or a function of ours, in a child process and within a budget.

Native solvers can exit, crash, or ignore signals for hours. In a child they cannot take the user's
process with them. However the call ends, the child and all that it started are killed, and its
temporary files are removed. If the caller is killed outright, `child_guard.py` sees to both.

The memory limit applies to the resident memory of the child and its descendants. It is polled, so
a child can overshoot by what it touches in `_POLL_SECONDS`.
"""

import contextlib
import os
import pickle
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, TypeVar, cast

from bayesat.encoders.budget import Budget, format_bytes
from bayesat.models.errors import BayesatError, LimitExceeded, SolverError
from bayesat.models.signals import signals_held
from bayesat.solvers import child_guard

Result = TypeVar("Result")

_POLL_SECONDS = 0.02
_QUOTED_BYTES = 500
_SERVE = f"import sys; sys.path[:] = sys.argv[1:]; from {__name__} import _serve; _serve()"


def run_command(
    name: str,
    command: Sequence[str],
    budget: Budget,
    *,
    stdin: bytes = b"",
    exit_codes: Collection[int] = (0,),
) -> bytes:
    """The standard output of a command that ends with one of `exit_codes`. No shell is involved.

    `name` is the subject of error messages.
    """
    budget.check_time()
    with contextlib.ExitStack() as stack:
        scratch = stack.enter_context(tempfile.TemporaryDirectory(prefix="bayesat-"))
        source, output, errors = (stack.enter_context(tempfile.TemporaryFile()) for _ in range(3))
        source.write(stdin)
        source.seek(0)
        environment = {
            **os.environ,
            **dict.fromkeys(("TMPDIR", "TEMP", "TMP"), scratch),
            **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(budget.threads)),
        }
        try:
            with _started(command, scratch, environment, (source, output, errors)) as process:
                code = _wait(name, process, budget)
        except OSError as error:
            raise SolverError(f"{name} cannot be run: {error}") from None
        if code not in exit_codes:
            raise SolverError(f"{name} {ending(code)}{last_words(errors)}")
        output.seek(0)
        return output.read()


def run_function(
    name: str, function: Callable[..., Result], arguments: Sequence[object], budget: Budget
) -> Result:
    """`function(*arguments)` in a fresh interpreter, which imports the function's module.

    Arguments and result travel by pickle. Our own errors pass through; any other is a SolverError.
    """
    request = pickle.dumps((name, function, arguments), pickle.HIGHEST_PROTOCOL)
    command = [sys.executable, "-c", _SERVE, *_import_path()]
    reply = run_command(name, command, budget, stdin=request)
    if not reply:
        raise SolverError(f"{name} exited without an answer")
    result = pickle.loads(reply)
    if isinstance(result, BayesatError):
        raise result
    return cast(Result, result)


def _serve() -> None:
    """The child's side of `run_function`."""
    reply = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # whatever a solver prints stays out of the reply
    name, function, arguments = pickle.load(sys.stdin.buffer)
    try:
        result = function(*arguments)
    except BayesatError as error:
        result = error
    except MemoryError:
        result = LimitExceeded(f"{name} ran out of memory")
    with reply:
        pickle.dump(result, reply, pickle.HIGHEST_PROTOCOL)
    os._exit(0)  # the system frees a solver's memory faster than its destructors do


def _import_path() -> list[str]:
    """Ours, with the user's own folders last, so that their files shadow no library."""
    own = {os.path.realpath(folder) for folder in ("", Path(os.path.realpath(sys.argv[0])).parent)}
    return sorted(map(os.path.realpath, sys.path), key=own.__contains__)


@contextlib.contextmanager
def _started(
    command: Sequence[str], scratch: str, environment: dict[str, str], streams: Sequence[IO[bytes]]
) -> Iterator["subprocess.Popen[bytes]"]:
    """The running command. It and its guard have their own sessions, out of reach of Ctrl-C."""
    with contextlib.ExitStack() as stack, contextlib.ExitStack() as starting:
        starting.enter_context(signals_held())  # until both are sure to be killed
        watch = [sys.executable, "-I", "-S", child_guard.__file__, scratch]
        guard = subprocess.Popen(watch, bufsize=0, stdin=subprocess.PIPE, start_new_session=True)
        stack.enter_context(guard)
        stack.callback(guard.kill)

        stdin, stdout, stderr = streams
        process = subprocess.Popen(
            command,
            stdin=stdin,
            stdout=stdout,
            stderr=stderr,
            env=environment,
            start_new_session=True,
        )
        stack.callback(process.wait)
        stack.callback(child_guard.kill_group, process.pid)
        cast(IO[bytes], guard.stdin).write(b"%d\n" % process.pid)
        starting.close()
        yield process


def _wait(name: str, process: "subprocess.Popen[bytes]", budget: Budget) -> int:
    while True:
        with contextlib.suppress(subprocess.TimeoutExpired):
            return process.wait(_POLL_SECONDS)
        budget.check_time()
        if (used := _resident_bytes(process.pid)) > budget.memory_limit:
            limit = format_bytes(budget.memory_limit)
            raise LimitExceeded(f"{name} needs more than the memory limit of {limit}", used)


def _resident_bytes(pid: int) -> int:
    import psutil  # the child imports this module too, and has no use for psutil

    total = 0
    with contextlib.suppress(psutil.Error):
        process = psutil.Process(pid)
        for member in (process, *process.children(recursive=True)):
            with contextlib.suppress(psutil.Error):  # it has just ended
                total += member.memory_info().rss
    return total


def ending(code: int) -> str:
    if code < 0:
        return f"was ended by signal {-code} ({signal.strsignal(-code)})"
    return f"exited with code {code}"


def last_words(errors: IO[bytes]) -> str:
    errors.seek(max(0, errors.seek(0, os.SEEK_END) - _QUOTED_BYTES))
    lines = errors.read().decode(errors="replace").strip().splitlines()
    return f": {lines[-1]}" if lines else ""
