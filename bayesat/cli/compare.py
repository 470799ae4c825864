"""Run solvers and encodings over instances, check that they agree, and rank them."""

import sys
from argparse import ArgumentParser, Namespace
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

import bayesat
from bayesat.cli.cluster import cluster_at
from bayesat.cli.options import byte_count, rank
from bayesat.comparison import MEMORY_LIMIT, TASKS, TIME_LIMIT, TOLERANCE
from bayesat.learning import SCORES
from bayesat.models.errors import QueryError, SolverError

if TYPE_CHECKING:
    from bayesat.comparison.records import Run


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("instances", metavar="INSTANCE", nargs="+", help="files, or their folders")
    parser.add_argument("--task", choices=TASKS, required=True)

    group = parser.add_argument_group("contestants")
    group.add_argument(
        "--solvers",
        metavar="NAME",
        nargs="+",
        action="extend",
        default=[],
        help="SOLVER[/ENCODING[/AT-MOST-ONE]], pyagrum, pgmpy or MODULE:FUNCTION",
    )
    group.add_argument(
        "--command",
        metavar=("NAME[/ENCODING]", "COMMAND"),
        nargs=2,
        action="append",
        default=[],
        help="a MaxSAT solver for mpe and map, or else a model counter; repeatable",
    )

    group = parser.add_argument_group("each run")
    for flag, metavar, kind, default, shown in (
        ("--time-limit", "SECONDS", float, TIME_LIMIT, TIME_LIMIT),
        ("--memory-limit", "SIZE", byte_count, MEMORY_LIMIT, f"{MEMORY_LIMIT // 10**9}GB"),
        ("--threads", "N", rank, 1, 1),
        ("--tolerance", "X", float, TOLERANCE, TOLERANCE),
    ):
        group.add_argument(
            flag, metavar=metavar, type=kind, default=default, help=f"default: {shown}"
        )
    group.add_argument("--score", type=str.lower, choices=SCORES, help="for learning from data")
    group.add_argument("--max-parents", metavar="N", type=int, help="for learning")

    places = parser.add_argument_group("where").add_mutually_exclusive_group()
    places.add_argument("--jobs", metavar="N", type=rank, default=1, help="runs at once")
    places.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler")

    group = parser.add_argument_group("output")
    group.add_argument(
        "-o", "--output", metavar="FILE", help="record runs in, and resume from, a .csv or .jsonl"
    )
    group.add_argument("--plot", metavar="FILE", help="the cactus plot, as .png, .svg or .pdf")


def run(args: Namespace) -> None:
    from bayesat.comparison.report import figure_for

    if args.plot is not None:
        figure_for(args.plot)  # fail before the runs, not after them
    if any(":" in name for name in args.solvers):
        sys.path.append(str(Path.cwd()))
    options = {"score": args.score, "max_parents": args.max_parents}
    with nullcontext() if args.cluster is None else cluster_at(args.cluster) as executor:
        comparison = bayesat.compare(
            args.instances,
            _contestants(args),
            task=args.task,
            time_limit=args.time_limit,
            memory_limit=args.memory_limit,
            threads=args.threads,
            options={name: value for name, value in options.items() if value is not None},
            tolerance=args.tolerance,
            output=args.output,
            jobs=args.jobs,
            executor=executor,
            on_run=_announce if sys.stderr.isatty() else None,
        )
    print(comparison)
    if args.plot is not None:
        comparison.plot(args.plot)
    if disputed := len(comparison.disagreements):
        raise SolverError(f"the answers disagree on {disputed} of the instances")
    if all(each.status == "error" for each in comparison.runs):
        raise SolverError("every run ended in an error")


def _contestants(args: Namespace) -> dict[str, object]:
    from bayesat.comparison.contestants import check_names

    if not args.solvers and not args.command:
        raise QueryError("name the contestants, as in --solvers auto sdd")
    kind = bayesat.MaxSatCommand if args.task in ("mpe", "map") else bayesat.CounterCommand
    named = [(name, name) for name in args.solvers]
    named += [(name, (kind(words), *name.split("/")[1:])) for name, words in args.command]
    check_names(name for name, _ in named)
    return dict(named)


def _announce(run: "Run") -> None:
    seconds = "" if run.seconds is None else f", {run.seconds:.3g} s"
    print(f"{run.instance}, {run.contestant}: {run.status}{seconds}", file=sys.stderr)
