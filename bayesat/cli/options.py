"""The arguments that commands share. Each `add_*` declares some, and its `*_of` reads them."""

from __future__ import annotations

import functools
import math
import operator
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli.cluster import cluster_at
from bayesat.cli.findings import parse_findings, parse_labels
from bayesat.models.errors import FileError, QueryError
from bayesat.routes import SOLVERS

if TYPE_CHECKING:
    from bayesat.models.constraints import Constraint
    from bayesat.models.model import Model
    from bayesat.routes.choice import Solver

LIMITS = "threads", "time_limit", "memory_limit"


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a model file, or a built-in example such as asia"
    )


def model_of(args: Namespace) -> Model:
    from bayesat.models.examples import EXAMPLES

    path = Path(args.model)
    if args.model in EXAMPLES and not path.is_file():
        return bayesat.example(args.model)
    if not path.suffix and not path.exists():
        raise FileError(f"no such file, and the examples are {', '.join(EXAMPLES)}", args.model)
    return bayesat.load(args.model)


def add_evidence(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("evidence")
    group.add_argument(
        "-e",
        "--evidence",
        metavar="NAME=STATE",
        action="append",
        default=[],
        help="a state, a set (NAME=low,mid) or a likelihood (NAME=yes:0.8,no:0.3); repeatable",
    )
    group.add_argument("--evidence-file", metavar="FILE", help="findings in a .evid or .json file")


def evidence_of(args: Namespace, model: Model) -> dict[str, object]:
    typed = parse_findings(model, args.evidence)
    if args.evidence_file is None:
        return typed
    filed = bayesat.load_evidence(args.evidence_file, model)
    for name in typed:
        if name in filed:
            raise QueryError(f"{name!r} is given both by -e and in {args.evidence_file}")
    return {**filed, **typed}


def add_constraints(parser: ArgumentParser, role: str) -> None:
    parser.add_argument(
        "-c",
        "--constraint",
        metavar="TEXT",
        action="append",
        default=[],
        help=f"{role}, as in 'A=y or not B=n' or '2*[A=y] + [B=y] <= 2'; repeatable",
    )


def constraint_of(args: Namespace, model: Model) -> Constraint | None:
    parts = [bayesat.parse_constraint(text, model) for text in args.constraint]
    return functools.reduce(operator.and_, parts) if parts else None


def condition_of(args: Namespace, model: Model) -> dict[str, object] | Constraint:
    """The evidence, with the constraints as further evidence."""
    evidence, constraint = evidence_of(args, model), constraint_of(args, model)
    return evidence if constraint is None else constraint & evidence


def add_variables(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-v",
        "--variables",
        metavar="NAME",
        nargs="+",
        action="extend",
        default=[],
        help="the variables to ask about",
    )
    parser.add_argument("--query-file", metavar="FILE", help="a UAI query file that lists them")


def variables_of(args: Namespace, model: Model) -> list[str] | None:
    if args.query_file is None and not args.variables:
        return None
    filed = [] if args.query_file is None else bayesat.load_query(args.query_file, model)
    typed = [name for text in args.variables for name in parse_labels(model.names, text)]
    return list(dict.fromkeys([*filed, *typed]))


def add_exact(parser: ArgumentParser) -> None:
    parser.add_argument("--exact", action="store_true", help="answer in fractions")


def add_solving(parser: ArgumentParser, solvers: Sequence[str] = ()) -> _ArgumentGroup:
    group = parser.add_argument_group("solving")
    if solvers:
        group.add_argument("--solver", choices=solvers, default="auto", help="default: auto")
    group.add_argument("--threads", metavar="N", type=int, help="the most threads to use")
    group.add_argument("--time-limit", metavar="SECONDS", type=float, help="give up after this")
    group.add_argument("--memory-limit", metavar="SIZE", type=byte_count, help="as in 8GB or 500MB")
    return group


def add_engine(parser: ArgumentParser) -> None:
    group = add_solving(parser, SOLVERS)
    for flag, kind in ("maxsat", "MaxSAT solver"), ("counter", "model counter"):
        group.add_argument(
            f"--{flag}-command",
            metavar="COMMAND",
            help=f"a {kind} to run; the problem's file replaces {{}}, or else comes last",
        )
    group.add_argument(
        "--encoding", metavar="NAME", help="for a command, ganak or maxsat: compact, classic or log"
    )
    group.add_argument("--at-most-one", metavar="NAME", help="as in pairwise or seqcounter")
    group.add_argument(
        "--cluster", metavar="ADDRESS", help="a Dask scheduler, as in tcp://HOST:8786"
    )


@contextmanager
def engine_of(args: Namespace, model: Model) -> Iterator[bayesat.Engine]:
    with nullcontext() if args.cluster is None else cluster_at(args.cluster) as executor:
        yield bayesat.Engine(
            model,
            solver=_solver_of(args),
            encoding=args.encoding,
            at_most_one=args.at_most_one,
            threads=args.threads,
            time_limit=args.time_limit,
            memory_limit=args.memory_limit,
            executor=executor,
        )


def _solver_of(args: Namespace) -> Solver:
    refuse(args, "--maxsat-command", "--counter-command")
    if args.maxsat_command is None and args.counter_command is None:
        return str(args.solver)
    if args.solver != "auto":
        raise QueryError("--solver cannot be combined with a solver's command")
    if args.maxsat_command is None:
        return bayesat.CounterCommand(args.counter_command)
    return bayesat.MaxSatCommand(args.maxsat_command)


def refuse(args: Namespace, option: str, *others: str) -> None:
    """Raise if `option` is given together with any of `others`."""

    def is_given(flag: str) -> bool:
        return getattr(args, flag.lstrip("-").replace("-", "_")) not in (None, False, [])

    for other in filter(is_given, others):
        if is_given(option):
            raise QueryError(f"{option} cannot be combined with {other}")


def rank(text: str) -> int:
    if not text.strip().isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def byte_count(text: str) -> int:
    """`8GB` counts in powers of 1000 and `8GiB` in powers of 1024. A bare number is refused."""
    size = re.fullmatch(r"(\d*\.?\d+) *(?:([kmgt])(i?)b?|b)", text.strip().lower())
    if not size or not 0 < float(size[1]) < 1e18:
        raise ArgumentTypeError(f"{text!r} is not a size such as 8GB or 500MB")
    power = "bkmgt".index(size[2] or "b")
    return math.ceil(float(size[1]) * math.pow(1024 if size[3] else 1000, power))
