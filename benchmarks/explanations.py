"""Explanations: MPE beside toulbar2, marginal MAP, and rankings. One thread, wall-clock times.

- mpe: the instances of uai/mpe, which must be proven and equal to reference.tsv.
- networks: the bnlearn networks with every leaf observed, which must agree with toulbar2.
- mmap: the instances of uai/mmap, which must be proven and equal to reference.tsv.
- ranking: the 1,000 best explanations of the same networks and evidence; link and munin1 have no
  target, and run only if named.
- blocking: alarm's 100 best on the maxsat solver.

Every time includes reading, and is the median of as many trials as fit in half a second. Both sides
read the same uncompressed UAI files, after a warm-up on other models. toulbar2 runs with vac=0 and
vac=1, and the faster counts; the second is stopped once it has lost. If both reach the time limit,
that limit counts as its time, as it does in the mean for an answer that bayesat fails to prove.
The run fails if an answer is wrong or a target is missed.
"""

import argparse
import itertools
import math
import statistics
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import Outcome, Steps, timed
from bayesat.models.formats.text import read_bytes
from benchmarks import harness
from benchmarks.cases import leaf_cases
from benchmarks.harness import cell, median_of

SECTIONS = ("mpe", "networks", "mmap", "ranking", "blocking")
TOLERANCE = 1e-6  # in log10
START_SECONDS = 3  # allowed for toulbar2's imports and warm-up
WARM_UP_SECONDS = 60  # the same for bayesat, which may have kernels to compile

MPE_SECONDS, MMAP_SECONDS, BLOCKING_SECONDS = 30, 60, 3
HARD_SECONDS, HARD_MEAN, HARD_WORST = 0.3, 3, 0.5
EASY_FACTOR, EASY_SECONDS = 3, 0.05
RANKING_SECONDS = {"alarm": 0.5, "hepar2": 0.5, "link": math.inf, "munin1": math.inf}
OTHER_RANKING_SECONDS = 10


def with_bayesat(path: Path, caps: argparse.Namespace, solver: str, k: int | None) -> Steps:
    def answer():
        model = bayesat.load(path)
        evidence, query = bayesat.load_evidence(f"{path}.evid", model), Path(f"{path}.query")
        engine = bayesat.Engine(
            model,
            solver=solver,
            threads=1,
            time_limit=caps.time_limit,
            memory_limit=caps.memory_limit,
        )
        if k:
            return list(engine.explanations(evidence, k=k))
        if query.exists():
            return [engine.marginal_map(bayesat.load_query(query, model), evidence)]
        return [engine.mpe(evidence)]

    def trial():
        nonlocal found
        seconds, found = timed(answer)
        return seconds

    found = []
    _warm_up(path.with_name("warm-up.uai"))
    seconds = median_of(trial)
    yield "log10", found[0].log_weight / math.log(10)
    yield "note", f"{len(found)} by {found[-1].solver}" if k else found[0].solver
    if all(explanation.status == "optimal" for explanation in found):
        yield "seconds", seconds


def _warm_up(path: Path) -> None:
    """Load every solver and its kernels. The clique is too wide to eliminate."""
    asia = bayesat.load(path)
    for solver in ("auto", "maxsat", "cpsat"):
        engine = bayesat.Engine(asia, solver=solver, threads=1)
        engine.mpe()
        engine.marginal_map(["lung", "asia"], {"xray": "yes"})
        list(engine.explanations(k=3))
    random, pairs = np.random.default_rng(1), itertools.combinations(range(32), 2)
    factors = [bayesat.Factor(pair, random.random((2, 2)) + 4 * np.eye(2)) for pair in pairs]
    bayesat.Engine(bayesat.MarkovRandomField(dict.fromkeys(range(32), 2), factors), threads=1).mpe()


def with_toulbar2(path: Path, vac: int) -> Steps:
    import pytoulbar2

    def solve(file):
        network = pytoulbar2.CFN(vac=vac)
        network.Read(str(file))  # with the .evid file beside it
        return network.Solve()[0]

    solve(path.with_name("warm-up.uai"))
    seconds, states = timed(solve, path)
    yield "states", states
    yield "seconds", seconds
    if seconds < HARD_SECONDS:
        yield "seconds", median_of(lambda: timed(solve, path)[0])


def ours(args: argparse.Namespace, path: Path, solver: str = "auto", k: int | None = None):
    outcome = harness.measure(
        harness.capped(args, args.time_limit + WARM_UP_SECONDS), with_bayesat, path, args, solver, k
    )
    failure = outcome.failure or (None if "seconds" in outcome.values else "unproven")
    return Outcome(outcome.values, failure, outcome.peak_bytes)


def theirs(args: argparse.Namespace, path: Path) -> Outcome:
    """The faster setting. Without a "seconds" step, toulbar2 failed otherwise than by time."""
    best, failures = Outcome({"seconds": args.time_limit}, "time", 0), set()
    for vac in (0, 1):
        caps = harness.capped(args, best.values["seconds"] + START_SECONDS)
        outcome = harness.measure(caps, with_toulbar2, path, vac)
        failures.add(outcome.failure)
        if outcome.values.get("seconds", math.inf) < best.values["seconds"]:
            best = outcome
    return best if failures & {None, "time"} or "states" in best.values else outcome


def competition_files(args, task: str, folder: Path) -> Iterator[tuple[str, Path, float]]:
    """Each instance's name, its uncompressed copy, and its reference value."""
    source = args.data / "uai" / task
    for row in harness.references(source):
        file = source / row["instance"]
        name = file.name.rpartition(".uai")[0]
        if not args.only or name in args.only:
            print(task, name, file=sys.stderr)
            path = folder / f"{task}-{name}.uai"
            path.write_bytes(read_bytes(file))
            for suffix in (".evid", ".query") if task == "mmap" else (".evid",):
                given = source / f"{name}.uai{suffix}"  # some have no evidence file
                Path(f"{path}{suffix}").write_bytes(given.read_bytes() if given.exists() else b"0")
            yield name, path, float(row["reference_log10"])


def network_files(args, folder: Path, names=None) -> Iterator[tuple[str, Path]]:
    for file in sorted((args.data / "bnlearn").glob("*.bif.gz")):
        name = file.name.removesuffix(".bif.gz")
        if (not args.only or name in args.only) and (names is None or names(name)):
            print(name, file=sys.stderr)
            network, path = bayesat.load(file), folder / f"{name}.uai"
            leaves = leaf_cases(network, 1).items()
            evidence = {leaf: network.variables[leaf][column[0]] for leaf, column in leaves}
            # In doubles, as other tools write it: our own exact rows take many more digits.
            tables = map(network.graph.table, range(len(network.factors)))
            factors = map(bayesat.Factor, (factor.scope for factor in network.factors), tables)
            bayesat.save(bayesat.MarkovRandomField(network.variables, factors), path)
            bayesat.save_evidence(evidence, f"{path}.evid", network)
            yield name, path


def faults(outcome: Outcome, most_seconds: float, reference: float | None = None) -> list[str]:
    if outcome.failure:
        return [outcome.failure]
    is_wrong = reference is not None and abs(outcome.values["log10"] - reference) > TOLERANCE
    is_slow = outcome.values["seconds"] > most_seconds
    return ["WRONG"] * is_wrong + [f"over {most_seconds:.3g} s"] * is_slow


def beside_toulbar2(args, title: str, instances, has_hard_ones: bool) -> list[str]:
    rows, missed, speedups = [], [], []
    for name, path, reference in instances:
        own, rival = ours(args, path), theirs(args, path)
        if reference is None and "states" in rival.values:
            graph = bayesat.load(path).graph
            entries = graph.weights[graph.entries_at(np.array(rival.values["states"]))]
            reference = float(np.log10(entries).sum())
        seconds = rival.values.get("seconds", math.inf)
        allowed = max(EASY_FACTOR * seconds, EASY_SECONDS)
        if has_hard_ones and HARD_SECONDS <= seconds < math.inf:
            allowed = seconds / HARD_WORST
            speedups.append(seconds / own.values.get("seconds", args.time_limit))
        found = faults(own, min(allowed, MPE_SECONDS), reference)
        cells = harness.comparison(own, rival, "seconds")
        cells[1] += " (limit)" * (rival.failure == "time" and "states" not in rival.values)
        met = "met" if reference is not None else "met, value unchecked"
        rows.append([name, own.values.get("note", ""), *cells, ", ".join(found) or met])
        missed += [name] * bool(found)
    harness.print_table(title, ["Instance", "By", "bayesat", "toulbar2", "Ratio", "Target"], rows)
    if speedups:
        mean = statistics.geometric_mean(speedups)
        print(
            f"\nOn the {len(speedups)} where toulbar2 takes {HARD_SECONDS} s or more: "
            f"{mean:.2f}x by geometric mean, and {min(speedups):.2f}x at worst."
        )
        missed += ["the geometric mean"] * (mean < HARD_MEAN)
    return missed


def alone(title: str, runs: Iterator[tuple[str, Outcome, float, float | None]]) -> list[str]:
    rows, missed = [], []
    for name, own, most_seconds, reference in runs:
        found = faults(own, most_seconds, reference)
        verdict = ", ".join(found) or "met"
        rows.append([name, own.values.get("note", ""), cell(own, "seconds"), verdict])
        missed += [name] * bool(found)
    harness.print_table(title, ["Instance", "By", "bayesat", "Target"], rows)
    return missed


def run_section(section: str, args: argparse.Namespace, folder: Path) -> list[str]:
    """Print its table, and return what missed a target."""
    if section == "mpe":
        return beside_toulbar2(args, "MPE", competition_files(args, "mpe", folder), True)
    if section == "networks":
        instances = ((name, path, None) for name, path in network_files(args, folder))
        return beside_toulbar2(args, "MPE on the bnlearn networks", instances, False)
    if section == "mmap":
        files = competition_files(args, "mmap", folder)
        return alone("Marginal MAP", ((n, ours(args, p), MMAP_SECONDS, r) for n, p, r in files))
    if section == "ranking":

        def target(name):
            return RANKING_SECONDS.get(name, OTHER_RANKING_SECONDS)

        files = network_files(args, folder, lambda name: args.only or target(name) < math.inf)
        runs = ((name, ours(args, path, k=1000), target(name), None) for name, path in files)
        return alone("The 1,000 best explanations", runs)
    files = network_files(args, folder, lambda name: name == "alarm")
    runs = ((name, ours(args, path, "maxsat", 100), BLOCKING_SECONDS, None) for name, path in files)
    return alone("The 100 best on maxsat", runs)


def main() -> None:
    parser = harness.data_parser(__doc__, "uai/ and bnlearn/")
    parser.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    args = parser.parse_args()
    files = [*args.data.glob("uai/m*/*.uai*"), *args.data.glob("bnlearn/*.bif.gz")]
    known = {file.name.partition(".")[0] for file in files}
    for name in args.only or list(known) or ["*"]:
        if name not in known:
            parser.error(f"there is no instance {name} under {args.data}")

    harness.print_setting("pytoulbar2")
    with tempfile.TemporaryDirectory() as folder:
        bayesat.save(bayesat.example("asia"), Path(folder, "warm-up.uai"))
        missed = [
            f"{name} ({section})"
            for section in args.sections
            for name in run_section(section, args, Path(folder))
        ]
    harness.fail_if(missed, "missed")


if __name__ == "__main__":
    main()
