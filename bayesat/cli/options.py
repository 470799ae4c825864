"""The arguments that commands share. Each `add_*` declares some, and its `*_of` reads them."""

from __future__ import annotations

import functools
import math
import operator
import re
from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace, _ArgumentGroup
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli.cluster import cluster_at
from bayesat.cli.findings import parse_condition, parse_event, parse_findings, parse_names
from bayesat.models.errors import FileError, QueryError
from bayesat.routes import SOLVERS

if TYPE_CHECKING:
    from bayesat.models.constraints import Constraint
    from bayesat.models.model import Model
    from bayesat.models.relational.network import RelationalNetwork
    from bayesat.routes.choice import Solver

LIMITS = "threads", "time_limit", "memory_limit"


class Once(Action):
    """Refuses a second file, for which argparse would drop the first without a word."""

    def __call__(
        self,
        parser: ArgumentParser,
        namespace: Namespace,
        values: object,
        option_string: str | None = None,
    ) -> None:
        if getattr(namespace, self.dest) not in (None, values):
            parser.error(f"{option_string} takes one file, and is given twice")
        setattr(namespace, self.dest, values)


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument(
        "model", metavar="MODEL", help="a model file, or a built-in example such as asia"
    )
    add_domain(parser)


def add_domain(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--domain",
        metavar="FILE|SIZE",
        type=lambda text: int(text) if re.fullmatch(r"\s*-?\d+\s*", text) else text,
        help="for a relational network (.rbn): a .rdef file, or a number of objects",
    )


def model_of(args: Namespace, everything: bool = True) -> Model:
    """Of a relational network, the ground network: whole, or of the atoms that `args` name."""
    if getattr(args, "domain", None) is None:
        return _plain_model(args)
    from bayesat.arguments import budget_of

    network, budget = relational_of(args), budget_of(None, getattr(args, "time_limit", None), None)
    everything |= bool(getattr(args, "do", None))
    return network.ground(None if everything else _atoms_in(args, network), budget.check_time)


def relational_of(args: Namespace) -> RelationalNetwork:
    if not Path(args.model).suffix:
        raise FileError("only a relational network (.rbn) takes a domain", args.model)
    return bayesat.load(args.model, args.domain)


def _atoms_in(args: Namespace, network: RelationalNetwork) -> Sequence[str] | None:
    """None stands for all: UAI's files go by number, which is that in the whole grounding."""
    from bayesat.cli.atoms import Vocabulary
    from bayesat.models.formats.text import format_suffix

    if (
        getattr(args, "query_file", None)
        or format_suffix(Path(args.evidence_file or "")) == ".evid"
    ):
        return None
    vocabulary = Vocabulary(network)
    if "variables" in args:
        variables_of(args, vocabulary)
    parse_event(vocabulary, getattr(args, "event", ()))
    evidence_of(args, vocabulary)
    constraint_of(args, vocabulary)
    return vocabulary.names.names


def _plain_model(args: Namespace) -> Model:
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
    group.add_argument(
        "--evidence-file", metavar="FILE", action=Once, help="findings in a .evid or .json file"
    )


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
    parts = [parse_condition(model, text) for text in args.constraint]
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
    parser.add_argument(
        "--query-file", metavar="FILE", action=Once, help="a UAI query file that lists them"
    )


def variables_of(args: Namespace, model: Model) -> list[str] | None:
    if args.query_file is None and not args.variables:
        return None
    filed = [] if args.query_file is None else bayesat.load_query(args.query_file, model)
    typed = [name for text in args.variables for name in parse_names(model, text)]
    return list(dict.fromkeys([*filed, *typed]))


def add_do(parser: ArgumentParser) -> None:
    meaning = "set a variable by intervention; repeatable"
    parser.add_argument("--do", metavar="NAME=STATE", action="append", default=[], help=meaning)


def do_of(args: Namespace, model: Model) -> dict[str, object]:
    return parse_findings(model, getattr(args, "do", ()))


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
    """With `--do`, on the network that the intervention leaves."""
    from bayesat.intervening import after

    with nullcontext() if args.cluster is None else cluster_at(args.cluster) as executor:
        engine = bayesat.Engine(
            model,
            solver=_solver_of(args),
            encoding=args.encoding,
            at_most_one=args.at_most_one,
            threads=args.threads,
            time_limit=args.time_limit,
            memory_limit=args.memory_limit,
            executor=executor,
        )
        with after(engine, do_of(args, model) or None) as engine:
            yield engine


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
