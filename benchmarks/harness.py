"""What the benchmarks share: their options and tables. `bayesat.comparison.timing` runs jobs."""

import argparse
import csv
import os
import platform
import statistics
import sys
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

from bayesat.cli.options import byte_count
from bayesat.comparison import timing
from bayesat.comparison.timing import Outcome, Steps
from bayesat.encoders.budget import Budget


def data_parser(
    description: str,
    holding: str,
    only: tuple[str, ...] = (),
    own: tuple[argparse.ArgumentParser, ...] = (),
) -> argparse.ArgumentParser:
    """The options of a benchmark that reads a folder of data, and its `own`."""
    parser = argparse.ArgumentParser(
        description=description, parents=own, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("data", type=Path, help=f"the folder that holds {holding}")
    parser.add_argument("--only", metavar="NAME", nargs="+", default=only, help="some instances")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each run")
    parser.add_argument("--memory-limit", type=byte_count, default="8GB", help="for each process")
    return parser


def arguments(
    description: str,
    folder: str,
    suffix: str,
    only: tuple[str, ...] = (),
    own: tuple[argparse.ArgumentParser, ...] = (),
):
    """Parse the shared options. `.instances` maps names to the files of the data's `folder`."""
    parser = data_parser(description, f"{folder}/*{suffix}", only, own)
    args = parser.parse_args()
    paths = sorted(p for end in ("", ".gz") for p in (args.data / folder).glob(f"*{suffix}{end}"))
    found = {path.name.rpartition(suffix)[0]: path for path in paths}
    for name in args.only or list(found) or ["*"]:
        if name not in found:
            parser.error(f"there is no {args.data / folder / (name + suffix)}")
    args.instances = {name: found[name] for name in args.only or found}
    return args


def references(folder: Path) -> list[dict[str, str]]:
    with (folder / "reference.tsv").open(encoding="utf-8") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def capped(args: argparse.Namespace, seconds: float) -> argparse.Namespace:
    """The caps of `args`, with another time limit."""
    return argparse.Namespace(time_limit=seconds, memory_limit=args.memory_limit)


def measure(
    caps: argparse.Namespace, job: Callable[..., Steps], *inputs: object, threads: int = 1
) -> Outcome:
    """Run `job(*inputs)` in a new process, within `caps.time_limit` and `caps.memory_limit`."""
    limits = Budget(threads, caps.memory_limit, caps.time_limit)
    outcome = timing.measure(job, inputs, limits, Budget())
    if outcome.failure:
        print(f"{job.__name__}: {outcome.message}", file=sys.stderr)
    return outcome


def median_of(trial: Callable[[], float], seconds: float = 0.5, most: int = 9) -> float:
    """The median of some trials: one, and more while they and their set-up fit in `seconds`."""
    deadline = time.perf_counter() + seconds
    results = [trial()]
    while len(results) < most and time.perf_counter() < deadline:
        results.append(trial())
    return statistics.median(results)


def print_setting(*packages: str, threads: str = "one thread each") -> None:
    versions = ", ".join(f"{package} {version(package)}" for package in ("bayesat", *packages))
    machine = f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores"
    print(f"{versions}; Python {platform.python_version()}; {machine}; {threads}.")


def print_table(title: str, header: list[str], rows: list[list[object]]) -> None:
    lines = [header, ["---", *["--:"] * (len(header) - 1)], *rows]
    print(f"\n### {title}\n", *(f"| {' | '.join(map(str, line))} |" for line in lines), sep="\n")


def comparison(ours: Outcome, theirs: Outcome, step: str) -> list[str]:
    """Three cells: our seconds, theirs, and how many times faster we are."""
    ratio = speedup(ours, theirs, step)
    return [cell(ours, step), cell(theirs, step), "" if ratio is None else _times(ratio)]


def cell(outcome: Outcome, step: str) -> str:
    if step not in outcome.values:
        return f"failed: {outcome.failure}"
    seconds = outcome.values[step]
    for unit, scale in (("µs", 1e6), ("ms", 1e3)):
        if seconds * scale < 999.5:
            return f"{seconds * scale:.3g} {unit}"
    return f"{seconds:.3g} s"


def speedup(ours: Outcome, theirs: Outcome, step: str) -> float | None:
    if step in ours.values and step in theirs.values:
        return theirs.values[step] / ours.values[step]
    return None


SUMMARY_HEADER = ["Case", "Instances", "Geometric mean", "Worst", "Not compared"]


def summary(case: str, pairs: dict[str, tuple[Outcome, Outcome]], step: str) -> list[object]:
    """A row under `SUMMARY_HEADER`. Instances that either side failed are named, not averaged."""
    ratios = {name: ratio for name, pair in pairs.items() if (ratio := speedup(*pair, step))}
    left_out = ", ".join(
        name if step in ours.values else f"{name} (bayesat failed)"
        for name, (ours, _) in pairs.items()
        if name not in ratios
    )
    if not ratios:
        return [case, 0, "", "", left_out]
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
    return [case, len(ratios), _times(mean), f"{_times(ratios[worst])} ({worst})", left_out]


def fail_if(faults: list[str], heading: str) -> None:
    if faults:
        sys.exit("\n  ".join([f"{heading}:", *faults]))


def _times(ratio: float) -> str:
    return f"{ratio:.2f}x" if ratio < 10 else f"{ratio:,.0f}x"
