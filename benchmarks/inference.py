"""All marginals on the bnlearn networks, beside pyAgrum's LazyPropagation.

Every leaf is observed, in seeded forward samples without immediate repeats. Both sides read
every posterior, and both are warmed up on another network. Times are wall-clock.

- First answer: a new engine on a newly loaded model, and one query (the median of up to 9).
- Further queries: the mean on that engine, over 1,000 queries or as many as fit in 2 s (0.5 s
  for pyAgrum). That includes bayesat's own switch to a circuit compiled for all evidence. The table
  says where it did not switch within those queries.
- Per row: `predict_proba` on a new engine, compilation included, for a DataFrame of state names
  that takes about 1.5 s, with at most 100,000 rows. pyAgrum has no call for a batch, so its
  figure is that of its further queries.

pyAgrum keeps its engine, takes evidence by number, and is timed with both `setEvidence` and
`updateEvidence`; the faster counts. It is handed the tables in double precision, which its own
BIF reader would not keep. Answers must agree within 1e-9, or the run fails.
"""

import itertools
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import Outcome, Steps, timed
from bayesat.encoders.budget import format_bytes
from benchmarks import harness
from benchmarks.cases import leaf_cases
from benchmarks.harness import median_of

MOST_QUERIES = 1000
MOST_ROWS = 100_000
MOST_RESULT_BYTES = 1e9
LARGE_NETWORK = 30
TOLERANCE = 1e-9


def with_bayesat(path: Path, warm_up: Path, memory_limit: int) -> Steps:
    import pandas as pd

    def engine_for(network):
        return bayesat.Engine(network, threads=1, memory_limit=memory_limit)

    def frame_for(network, rows):
        cases = leaf_cases(network, rows).items()
        return pd.DataFrame({n: np.array(network.variables[n], object)[c] for n, c in cases})

    def ask(evidence):
        return engine.marginals(evidence).to_dict()

    def flat(answer):
        return np.array([p for name in network.variables for p in answer[name].values()])

    def first_trial():
        nonlocal engine, answer
        engine, loaded, started = None, bayesat.load(path), time.perf_counter()
        engine = engine_for(loaded)
        answer = ask(cases[0])
        return time.perf_counter() - started

    network = bayesat.load(warm_up)
    engine, frame = engine_for(network), frame_for(network, 200)
    for evidence in frame.to_dict("records"):
        answer = ask(evidence)
    engine.predict_proba(frame)

    network = bayesat.load(path)
    yield "variables", len(network.variables)
    cases = frame_for(network, 1 + MOST_QUERIES).to_dict("records")
    first = median_of(first_trial)
    yield "first", first
    yield "answer 0", flat(answer)

    further, queries = _mean_seconds(ask, cases[1:], seconds=2, least=20 if first < 0.2 else 2)
    yield "further", further
    yield "queries", f"{queries} (no switch)" if engine._counter()._compiled is None else queries
    yield "answer 1", flat(ask(cases[1]))

    pilot = frame_for(network, max(int(0.2 / further), 4))
    per_row = timed(engine.predict_proba, pilot)[0] / len(pilot)
    rows = int(min(1.5 / per_row, MOST_ROWS, MOST_RESULT_BYTES / 8 / network.first_cell[-1]))
    engine, loaded, frame = None, bayesat.load(path), frame_for(network, max(rows, len(pilot)))
    seconds, posteriors = timed(lambda: engine_for(loaded).predict_proba(frame))
    yield "row", seconds / len(frame)
    yield "rows", len(frame)
    yield "batch answers", posteriors.iloc[:2].to_numpy()


def with_pyagrum(path: Path, warm_up: Path) -> Steps:
    import pyagrum as gum

    def translated(network):
        bn = bayesat.to_pyagrum(network)
        columns = leaf_cases(network, 1 + MOST_QUERIES)
        leaves = [bn.idFromName(leaf) for leaf in columns]
        rows = np.transpose(list(columns.values())).tolist()
        return bn, [dict(zip(leaves, row, strict=True)) for row in rows]

    def ask(evidence, method="setEvidence"):
        getattr(engine, method)(evidence)
        engine.makeInference()
        return [engine.posterior(node).toarray() for node in range(bn.size())]

    def first_trial():
        nonlocal engine, answer
        engine, started = None, time.perf_counter()
        engine = gum.LazyPropagation(bn)
        answer = ask(cases[0])
        return time.perf_counter() - started

    gum.setNumberOfThreads(1)
    engine = answer = None
    bn, cases = translated(bayesat.load(warm_up))
    first_trial()

    bn, cases = translated(bayesat.load(path))
    yield "first", median_of(first_trial)
    yield "answer 0", np.concatenate(answer)

    answers = []

    def keeping_the_first(method):
        def query(evidence):
            answer = ask(evidence, method)
            if not answers:
                answers.append(np.concatenate(answer))

        return query

    fastest = min(
        _mean_seconds(keeping_the_first(method), cases[1:], seconds=0.5, least=2)[0]
        for method in ("setEvidence", "updateEvidence")
    )
    yield "further", fastest
    yield "row", fastest
    yield "answer 1", answers[0]


def _mean_seconds(ask: Callable, cases: list, seconds: float, least: int) -> tuple[float, int]:
    """The mean time of a query, and how many were asked."""
    started = time.perf_counter()
    for count, evidence in enumerate(cases, 1):
        ask(evidence)
        spent = time.perf_counter() - started
        if count >= least and spent > seconds:
            break
    return spent / count, count


def difference(ours: Outcome, theirs: Outcome) -> float | None:
    """The most that any two answers to one case differ by: theirs, ours, and ours in a batch."""
    gaps = []
    for case in range(2):
        answers = [o.values[key] for o in (ours, theirs) if (key := f"answer {case}") in o.values]
        answers.extend(ours.values.get("batch answers", [])[case : case + 1])
        gaps += [np.abs(one - other).max() for one, other in itertools.combinations(answers, 2)]
    return float(np.max(gaps)) if gaps else None


def report(pairs: dict[str, tuple[Outcome, Outcome]]) -> None:
    large = {n: p for n, p in pairs.items() if p[0].values.get("variables", 0) >= LARGE_NETWORK}
    summaries = [
        harness.summary(f"First answer ({LARGE_NETWORK} variables or more)", large, "first"),
        harness.summary("Further queries", pairs, "further"),
        harness.summary("Per row of a DataFrame", pairs, "row"),
    ]
    harness.print_table("Times faster than pyAgrum", harness.SUMMARY_HEADER, summaries)
    for title, step, count in [
        ("First answer, compilation included", "first", "variables"),
        ("Further queries, the switch to a compiled circuit included", "further", "queries"),
        ("Per row of a DataFrame, compilation included", "row", "rows"),
    ]:
        rows = [
            [name, ours.values.get(count, ""), *harness.comparison(ours, theirs, step)]
            for name, (ours, theirs) in pairs.items()
        ]
        harness.print_table(title, ["Network", count.title(), "bayesat", "pyAgrum", "Ratio"], rows)

    rows = []
    for name, (ours, theirs) in pairs.items():
        gap = difference(ours, theirs)
        alone = "" if "answer 0" in theirs.values else " (bayesat alone)"
        peaks = [
            f"failed: {side.failure}" if side.failure else format_bytes(side.peak_bytes)
            for side in (ours, theirs)
        ]
        rows.append([name, *peaks, "" if gap is None else f"{gap:.0e}{alone}"])
    header = ["Network", "bayesat", "pyAgrum", "Largest difference"]
    harness.print_table("Peak memory (bayesat's with its DataFrame) and agreement", header, rows)


def main() -> None:
    args = harness.arguments(__doc__, "bnlearn", ".bif.gz")
    pairs = {}
    for name, path in args.instances.items():
        print(name, file=sys.stderr)
        warm_up = path.with_name("hepar2.bif.gz" if name == "insurance" else "insurance.bif.gz")
        pairs[name] = (
            harness.measure(args, with_bayesat, path, warm_up, args.memory_limit),
            harness.measure(args, with_pyagrum, path, warm_up),
        )
    harness.print_setting("pyagrum")
    report(pairs)
    failed = [
        name
        for name, (ours, theirs) in pairs.items()
        if ours.failure or not difference(ours, theirs) <= TOLERANCE
    ]
    harness.fail_if(failed, "bayesat failed, or the answers differ")


if __name__ == "__main__":
    main()
