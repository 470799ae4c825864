"""Structure learning, scoring and EM, beside GOBNILP's recorded times, pgmpy and pyAgrum.

Times are wall-clock on one thread, after the kernels have been loaded on a smaller task.

- optima: every optimum of learning/reference.tsv, from the file to the proof.
- gobnilp: every optimum of scores/reference.tsv, reading included. GOBNILP does not run here: its
  CPU seconds are those recorded in that file.
- treewidth: the dynamic program on Alarm's skeleton.
- scoring: BIC for every family of alarm_10000 with up to 3 parents; pgmpy scores a seeded sample.
  Our time includes pruning, and must reproduce pgmpy's scores without it.
- em: one pass over 10,000 rows sampled from alarm, with a fifth of the cells missing. The time of
  a whole fit, set-up included, is divided by its passes. pyAgrum makes one inference for each
  row, so it gets 1,000 rows and its time, without set-up, is multiplied by 10.
- scaling: reading a CSV file, scoring with up to 2 parents and EM, each in a process of its own.

The run fails if an optimum is missed or unproven, or if scores disagree.
"""

import argparse
import itertools
import math
import random
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import bayesat
from bayesat.comparison.timing import Outcome, Steps, timed
from bayesat.models.learning.reading import read_data
from benchmarks import harness
from benchmarks.cases import SEED, forward_samples

GOBNILP_SLOW_SECONDS = 0.9
SAMPLED_FAMILIES = 300
EM_ROWS, EM_ITERATIONS, MISSING_SHARE = 10_000, 20, 0.2
PYAGRUM_ROWS = 1_000
SCALING_ROWS = 100_000, 1_000_000


def solving(tasks: dict[str, tuple[Path, dict]], warm_ups: list[tuple[Path, dict]]) -> Steps:
    def solve(path, options):
        return timed(lambda: bayesat.learn(path, threads=1, **options))

    for task in warm_ups:
        solve(*task)
    for name, task in tasks.items():
        seconds, found = solve(*task)
        if seconds < 0.2:
            seconds = harness.median_of(lambda task=task: solve(*task)[0], seconds=0.2)
        yield name, (seconds, found.score, found.status, found.solver)


def scoring_with_bayesat(path: Path, families: list[tuple[int, ...]]) -> Steps:
    data = read_data(path)
    scores = bayesat.local_scores(data, max_parents=3, prune=False, threads=1)
    bayesat.local_scores(data, max_parents=1, threads=1)
    seconds, _ = timed(lambda: bayesat.local_scores(data, max_parents=3, threads=1))
    yield "family", seconds / len(scores.scores)
    tables = [
        {tuple(scores.parents(f).tolist()): scores.scores[f] for f in scores.families(child)}
        for child in range(len(data.names))
    ]
    yield "scores", [tables[child][tuple(sorted(parents))] for child, *parents in families]


def scoring_with_pgmpy(path: Path, families: list[tuple[int, ...]]) -> Steps:
    from pgmpy.structure_score import BIC

    data = read_data(path)
    columns = zip(data.names, data.codes, data.states, strict=True)
    scorer = BIC(pd.DataFrame({n: pd.Categorical.from_codes(c, s) for n, c, s in columns}))
    named = [[data.names[variable] for variable in family] for family in families]
    scorer.local_score(data.names[0], ())
    seconds, scores = timed(lambda: [scorer.local_score(f[0], tuple(f[1:])) for f in named])
    yield "family", seconds / len(families)
    yield "scores", scores


def em_with_bayesat(alarm: Path, path: Path, iterations: int) -> Steps:
    parents, data = bayesat.load(alarm).parents, read_data(path)

    def passes(data):
        with warnings.catch_warnings(record=True) as unconverged:
            warnings.simplefilter("always", UserWarning)
            bayesat.fit(parents, data, iterations=iterations, tolerance=0, threads=1)
        assert unconverged, "EM stopped early, so its passes are unknown"
        return iterations + 1

    passes(data._replace(codes=data.codes[:, :2000].copy()))
    seconds, count = timed(passes, data)
    yield "seconds", seconds / count


def em_with_pyagrum(alarm: Path, path: Path) -> Steps:
    import pyagrum as gum

    gum.setNumberOfThreads(1)
    network, graph = bayesat.load(alarm), gum.BayesNet()
    for name, states in network.variables.items():
        graph.add(gum.LabelizedVariable(name, "", list(states)))
    graph.addArcs([(parent, child) for child, own in network.parents.items() for parent in own])

    def fitted(iterations):
        learner = gum.BNLearner(str(path), graph, ["?"])
        learner.setNumberOfThreads(1)
        learner.useSmoothingPrior(1e-3)
        learner.useEM(1e-12)
        learner.EMsetMaxIter(iterations)
        return timed(learner.learnParameters, graph.dag())[0], learner.EMnbrIterations()

    seconds, iterations = np.subtract(fitted(3), fitted(1))  # its set-up cancels
    yield "seconds", seconds / iterations * EM_ROWS / PYAGRUM_ROWS


def reading_rows(path: Path) -> Steps:
    yield "seconds", timed(read_data, path)[0]


def scoring_rows(path: Path) -> Steps:
    data = read_data(path)
    for rows in (data._replace(codes=data.codes[:, :2000].copy()), data):
        seconds, _ = timed(lambda d: bayesat.local_scores(d, max_parents=2, threads=1), rows)
    yield "seconds", seconds


def write_samples(alarm: Path, rows: int, missing_share: float, path: Path) -> Steps:
    """A job too, because a process inherits the peak memory of its parent."""
    network, generator = bayesat.load(alarm), np.random.default_rng(SEED)
    columns = []
    for name, codes in forward_samples(network, rows).items():
        codes[generator.random(rows) < missing_share] = -1
        columns.append([name, *np.array([*network.variables[name], "?"], object)[codes]])
    with path.open("w") as stream:
        stream.writelines(",".join(row) + "\n" for row in zip(*columns, strict=True))
    yield "rows", rows


def sampled(args, rows: int, missing_share: float) -> Path:
    path = args.scratch / f"alarm-{rows}-{missing_share}.csv"
    harness.measure(args, write_samples, args.alarm, rows, missing_share, path)
    return path


def solved(args, tasks: dict, optima: dict[str, float], warm_ups: list) -> dict[str, Outcome]:
    """An outcome for each task, with a time only if the published optimum was proven."""
    outcomes, whole = {}, Outcome({}, None, 0)
    for name in tasks:
        if name not in whole.values:  # so a task fails only as the first of a process
            rest = {other: task for other, task in tasks.items() if other not in outcomes}
            whole = harness.measure(args, solving, rest, warm_ups)
        seconds, score, status, solver = whole.values.get(name, (0, math.nan, "", ""))
        if status == "optimal" and abs(score - optima[name]) < 1e-4:  # as the references round
            outcomes[name] = Outcome({"seconds": seconds, "solver": solver}, None, whole.peak_bytes)
        else:
            outcomes[name] = Outcome({}, f"{status} {score}" if status else whole.failure, 0)
            args.failed.append(name)
    return outcomes


def optima(args) -> None:
    folder, tasks, scores = args.data / "learning", {}, {}
    for row in harness.references(folder):
        name, options = row["file"], {}
        if row["rows"]:
            name += f", {row['score']}, {row['max_parents']}"
            options = {"score": row["score"], "max_parents": int(row["max_parents"])}
            options["header"] = ".csv" not in row["file"]
        tasks[name], scores[name] = (folder / row["file"], options), float(row["optimal_score"])
    warm_ups = [(folder / name, {}) for name in ("asia_10000.dat", "alarm_100.dat")]
    rows = [
        [name, f"{scores[name]:.6f}", harness.cell(ours, "seconds"), ours.values.get("solver", "")]
        for name, ours in solved(args, tasks, scores, warm_ups).items()
    ]
    harness.print_table("Proven optima", ["File, score, parents", "Optimum", "Time", "By"], rows)


def gobnilp(args) -> None:
    folder = args.data / "scores"
    listed = {Path(row["file"]).stem: row for row in harness.references(folder)}
    tasks = {name: (folder / row["file"], {}) for name, row in listed.items()}
    scores = {name: float(row["optimal_score"]) for name, row in listed.items()}
    pairs = {
        name: (ours, Outcome({"seconds": float(listed[name]["gobnilp_cpu_seconds"])}, None, 0))
        for name, ours in solved(args, tasks, scores, [tasks["water_1000_bdeu"]]).items()
    }
    rows = [[name, *harness.comparison(*pair, "seconds")] for name, pair in pairs.items()]
    harness.print_table("Score files", ["File", "bayesat", "GOBNILP, recorded", "Ratio"], rows)
    slow = {n: p for n, p in pairs.items() if p[1].values["seconds"] >= GOBNILP_SLOW_SECONDS}
    summary = harness.summary(f"GOBNILP took {GOBNILP_SLOW_SECONDS} s or more", slow, "seconds")
    harness.print_table("Times faster than GOBNILP's record", harness.SUMMARY_HEADER, [summary])


def treewidth(args) -> None:
    folder, name = args.data / "scores", "alarm_10000_skel.jkl"
    scores = {row["file"]: float(row["optimal_score"]) for row in harness.references(folder)}
    task = folder / name, {"solver": "treewidth"}
    ours = solved(args, {name: task}, scores, [task])[name]
    harness.print_table(
        'solver="treewidth"', ["File", "Time"], [[name, harness.cell(ours, "seconds")]]
    )


def scoring(args) -> None:
    path, generator = args.data / "learning" / "alarm_10000.dat.gz", random.Random(SEED)
    sizes = generator.choices(range(4), [math.comb(36, k) for k in range(4)], k=SAMPLED_FAMILIES)
    families = [tuple(generator.sample(range(37), 1 + size)) for size in sizes]
    pair = [
        harness.measure(args, job, path, families)
        for job in (scoring_with_bayesat, scoring_with_pgmpy)
    ]
    ours, theirs = (outcome.values.get("scores", math.nan) for outcome in pair)
    if not np.allclose(ours, theirs, rtol=1e-9):
        args.failed.append("scoring")
    row = ["alarm_10000", *harness.comparison(*pair, "family")]
    harness.print_table("Scoring, per family", ["Data", "bayesat", "pgmpy", "Ratio"], [row])


def em(args) -> None:
    path = sampled(args, EM_ROWS, MISSING_SHARE)
    ours = harness.measure(args, em_with_bayesat, args.alarm, path, EM_ITERATIONS)
    theirs = harness.measure(
        args, em_with_pyagrum, args.alarm, sampled(args, PYAGRUM_ROWS, MISSING_SHARE)
    )
    args.failed += ["em"] * bool(ours.failure)
    row = [f"{EM_ROWS:,}", *harness.comparison(ours, theirs, "seconds")]
    harness.print_table(
        "EM, per iteration", ["Rows", "bayesat", "pyAgrum, scaled from 1,000", "Ratio"], [row]
    )


def scaling(args) -> None:
    rows = []
    for count in SCALING_ROWS:
        whole, gappy = sampled(args, count, 0), sampled(args, count, MISSING_SHARE)
        outcomes = [
            harness.measure(args, reading_rows, whole),
            harness.measure(args, scoring_rows, whole),
            harness.measure(args, em_with_bayesat, args.alarm, gappy, 2),
        ]
        args.failed += [f"{count:,} rows" for outcome in outcomes if outcome.failure][:1]
        cells = [(harness.cell(o, "seconds"), f"{o.peak_bytes / 1e6:,.0f} MB") for o in outcomes]
        rows.append([f"{count:,}", *itertools.chain(*cells)])
    header = ["Rows", "Reading", "Peak", "Scoring", "Peak", "EM, per iteration", "Peak"]
    harness.print_table("Growth with the rows; each peak includes reading", header, rows)


SECTIONS = {each.__name__: each for each in (optima, gobnilp, treewidth, scoring, em, scaling)}


def main() -> None:
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    args = harness.arguments(__doc__, "bnlearn", ".bif.gz", only=("alarm",), own=(own,))
    if list(args.instances) != ["alarm"]:
        sys.exit("choose with --sections, not --only")
    args.alarm, args.failed = args.instances["alarm"], []
    harness.print_setting("pgmpy", "pyagrum")
    with tempfile.TemporaryDirectory() as folder:
        args.scratch = Path(folder)
        for name in args.sections:
            print(name, file=sys.stderr)
            SECTIONS[name](args)
    harness.fail_if(args.failed, "failed, unproven or wrong")


if __name__ == "__main__":
    main()
