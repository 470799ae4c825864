"""A solver given as a command, and how it is run on a file."""

import math
import os
import shlex
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded, QueryError, SolverError
from bayesat.solvers.child import ending, last_words, run_function
from bayesat.solvers.competition import EXIT_CODES

_GRACE_SECONDS = 0.4  # for a solver's last words, and as long again to hand them over

Words = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


class Output(NamedTuple):
    text: str
    exit_code: int | None
    """None if the time limit ended the solver."""


@dataclass(frozen=True, init=False, repr=False)
class Command:
    """A list of words, or text that is split as a shell would. No shell is run.

    The path of the problem's file replaces `{}`, or else becomes the last word.
    """

    words: tuple[str, ...]

    def __init__(self, command: Words) -> None:
        try:
            given = shlex.split(command) if isinstance(command, str) else command
            parts = [given] if isinstance(given, os.PathLike) else given
            words = tuple(os.fspath(part) for part in parts)
        except (TypeError, ValueError) as error:
            raise QueryError(f"{command!r} is not a command: {error}") from None
        if not words or not all(isinstance(word, str) and "\0" not in word for word in words):
            raise QueryError(f"{command!r} is not a command: it needs a program, named by text")
        object.__setattr__(self, "words", words)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({list(self.words)!r})"

    @property
    def name(self) -> str:
        return Path(self.words[0]).name

    def check_installed(self) -> None:
        if shutil.which(self.words[0]) is None:
            raise SolverError(f"{self.words[0]!r} cannot be run: no such executable program")

    def run(self, name: str, lines: Iterable[str], suffix: str, budget: Budget) -> Output:
        """At the time limit the solver gets SIGTERM, on which anytime solvers print their best."""
        text, size = [], 0
        for line in lines:
            text.append(line)
            size += len(line)
            budget.check_time()
            budget.check_memory(3 * size, f"the file for {name}")
        deadline = time.time() + budget.seconds_left
        longer = replace(budget, time_limit=budget.time_limit + 2 * _GRACE_SECONDS)
        try:
            arguments = name, self.words, "".join(text), suffix, deadline
            return run_function(name, _supervise, arguments, longer)
        except LimitExceeded:
            budget.check_time()  # in the words of the limit that the user set
            raise


class MaxSatCommand(Command):
    """A solver that reads WCNF and answers by the rules of the MaxSAT Evaluation."""


class CounterCommand(Command):
    """A counter that reads weighted CNF and answers as in the Model Counting Competition."""


def _supervise(name: str, words: Sequence[str], text: str, suffix: str, deadline: float) -> Output:
    """Runs in the child, whose temporary folder and descendants are disposed of for it."""
    folder = Path(tempfile.mkdtemp())
    problem, output, errors = (folder / file for file in (f"problem{suffix}", "output", "errors"))
    problem.write_text(text, "utf-8")
    if not any("{}" in word for word in words):
        words = [*words, "{}"]
    command = [word.replace("{}", str(problem)) for word in words]
    with output.open("wb") as stdout, errors.open("wb") as stderr:
        try:
            solver = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=stdout, stderr=stderr
            )
        except OSError as error:
            raise SolverError(f"{name} cannot be run: {error}") from None
    try:
        code = solver.wait(None if deadline == math.inf else deadline - time.time())
    except subprocess.TimeoutExpired:
        solver.terminate()
        with suppress(subprocess.TimeoutExpired):
            solver.wait(_GRACE_SECONDS)
        return Output(output.read_text("utf-8", "replace"), None)
    if code not in EXIT_CODES:
        with errors.open("rb") as stream:
            raise SolverError(f"{name} {ending(code)}{last_words(stream)}")
    return Output(output.read_text("utf-8", "replace"), code)
