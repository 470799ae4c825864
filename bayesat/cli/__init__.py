"""The `bayesat` command.

Each entry of `COMMANDS` is a module of this package with `configure(parser)` and `run(args)`.
Only the chosen one is imported, and it reaches numpy and the solvers only inside `run`.
"""

import argparse
import gc
import importlib
import io
import os
import signal
import sys
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from bayesat.models.errors import BayesatError
from bayesat.models.jit import interpret_up_to

COMMANDS = {
    "marginals": "the distribution of each variable, or a joint table of a few",
    "probability": "the probability of an event, or of the evidence itself",
    "mpe": "the most probable explanation: the best state of every unobserved variable",
    "map": "the marginal MAP: the best state of some variables, with the rest summed out",
    "sample": "exact samples from the posterior, as CSV",
    "learn": "the best graph for data or local scores, with a proof",
    "fit": "the tables of a graph, from data that may have gaps",
    "info": "a model's size and width, and the route and cost of a query",
    "draw": "a picture of a model, with posteriors and evidence or with an explanation",
    "convert": "write a model in another format",
    "export": "write a problem for an external solver",
    "decode": "check an external solver's output, and turn it into an answer",
    "compare": "solvers and encodings over a set of instances, with a table and a plot",
    "generate": "write a benchmark instance: a random model, or a reduction of another problem",
}

FAILED, INTERRUPTED, PIPE_CLOSED = 1, 130, 141
_INTERPRETED_ELEMENTS = 100_000  # take Python at most half as long as importing numba does


def main() -> int:
    """Run the command line as a process of its own."""
    sys.stdout = sys.stdout or Path(os.devnull).open("w")  # noqa: SIM115  # it was closed
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    sys.set_int_max_str_digits(0)  # exact answers can be very long
    gc.set_threshold(200_000)  # importing numba makes many objects, and little garbage
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # spare numpy a pool that no query needs
    interpret_up_to(_INTERPRETED_ELEMENTS)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name) and signal.getsignal(signal.Signals[name]) == signal.SIG_DFL:
            signal.signal(signal.Signals[name], _terminate)
    sys.unraisablehook = _signal_again
    try:
        try:
            status = run(sys.argv[1:])
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        status = INTERRUPTED
    except BrokenPipeError:
        status = PIPE_CLOSED
    except OSError as error:
        status = _fail(str(error))
    if status:
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # or the flush at exit would fail again
    gc.freeze()  # the process ends: skip the last collection
    return status


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status. As in argparse, bad usage raises SystemExit."""
    name = _command_parser().parse_args(arguments[:1]).command
    command = importlib.import_module(f"bayesat.cli.{name}")
    parser = argparse.ArgumentParser(
        prog=f"bayesat {name}", description=command.__doc__, allow_abbrev=False
    )
    command.configure(parser)
    try:
        command.run(parser.parse_intermixed_args(arguments[1:]))
    except BayesatError as error:
        return _fail(str(error))
    except MemoryError:
        return _fail("out of memory")
    return 0


def _terminate(number: int, _: object) -> None:
    """End by an exception, so that drafts of files are removed on the way out."""
    raise SystemExit(128 + number)


def _signal_again(dropped: "sys.UnraisableHookArgs") -> None:
    """Python drops an exception that arises in a finaliser, even if a signal raised it."""
    if isinstance(error := dropped.exc_value, KeyboardInterrupt | SystemExit):
        status = error.code if isinstance(error, SystemExit) else INTERRUPTED
        timer = threading.Timer(0.05, signal.raise_signal, [cast(int, status) - 128])
        timer.daemon = True
        timer.start()
    else:
        sys.__unraisablehook__(dropped)


def _fail(message: str) -> int:
    print(f"bayesat: error: {message}", file=sys.stderr)
    return FAILED


def _command_parser() -> argparse.ArgumentParser:
    listing = "\n".join(f"  {name:<13}{summary}" for name, summary in COMMANDS.items())
    parser = argparse.ArgumentParser(
        prog="bayesat",
        usage="%(prog)s [-h] [--version] COMMAND FILE [options]",
        description="Exact reasoning in Bayesian networks and Markov random fields.\n\n"
        f"commands:\n{listing}",
        epilog="example:\n  bayesat marginals asia -e xray=yes -e smoke=no",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument(
        "command", metavar="COMMAND", choices=COMMANDS, help="each has its own --help"
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    return parser


class _Version(argparse.Action):
    """Like argparse's own, but only a user who asks waits for the package metadata."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version

        print(f"bayesat {version('bayesat')}")
        parser.exit()
