"""Wide models: the UAI competition's instances, beside pyAgrum, Ganak and opt_einsum.

Every time is wall-clock, from a loaded model and its evidence to the answer, with the search for an
order included. bayesat is warmed up on a small field. A query that is not slow is then repeated on
new engines, and the median of up to five counts. The sections:

- answers: two threads. Partition functions against reference.tsv, marginals against the .MAR files.
- marginals: one thread, beside pyAgrum's ShaferShenoyMRFInference.
- partition: one thread, beside the faster of Ganak (on bayesat's CNF) and opt_einsum (the best of
  its greedy order, and 16 or 128 randomised ones). Each is stopped once another has beaten it.
- threads: one thread against two, in nine turns, on the five instances that are slowest on two.
- memory: those five with `memory_limit` at a tenth of their growth without it. Growth is the peak
  resident memory of the process, less what it held when the query began.

Off their clocks, peers are handed the model with the evidence applied, equal scopes merged, the CNF
encoded, and weights scaled against overflow. `--time-limit` caps a peer's timed work; bayesat has
at least 60 s. For the partition function, a peer that times out, passes the memory limit, crashes,
answers wrongly or finds only a hopeless order counts as that cap. pyAgrum's mean is given both
without such instances and with them. A wrong or missing answer from bayesat fails the run.
"""

import argparse
import functools
import math
import sys
from dataclasses import replace

import numpy as np

from bayesat.comparison.timing import Outcome, timed
from bayesat.encoders.budget import format_bytes
from benchmarks import harness
from benchmarks.harness import cell, comparison, print_table
from benchmarks.wide_jobs import (
    beside,
    with_bayesat,
    with_einsum,
    with_ganak,
    with_one_thread_and_two,
    with_pyagrum,
)

SECTIONS = ("answers", "marginals", "partition", "threads", "memory")
OUR_SECONDS = 60
SET_UP_SECONDS = 30
INTERPRETER_BYTES = 4e8
LEAST_SECONDS = 0.1
LOG10_TOLERANCE = {"proven": 1e-8, "published": 1e-4}  # the latter have six digits
MARGINAL_TOLERANCE = 2e-6


class Run:
    """Each section prints its tables. They share bayesat's measurements."""

    def __init__(self, args: argparse.Namespace) -> None:
        self.args, self.paths, self.faults = args, args.instances, []
        rows = {row["instance"]: row for row in harness.references(args.data / "uai/pr_mar")}
        self.reference = {name: rows[path.name] for name, path in self.paths.items()}
        self.log_z = {
            name: float(row["reference_log10"]) * math.log(10)
            for name, row in self.reference.items()
        }
        self.possible = [name for name in self.paths if self.log_z[name] > -math.inf]
        self.ours = functools.cache(self._ours)

    def answers(self) -> None:
        rows = []
        for name in self.paths:
            rows.append([name])
            for query in ("partition", "marginals"):
                if query == "partition" or name in self.possible:
                    ours = self.ours(name, query, 2)
                    error = ours.values.get("error")
                    shown = "" if error is None else f"{error:.0e}"
                    rows[-1] += [cell(ours, "seconds"), format_bytes(ours.peak_bytes), shown]
                else:
                    rows[-1] += ["Z = 0", "", ""]
        header = ["Instance", "Partition", "Peak", "Error in log10", "Marginals", "Peak", "Error"]
        print_table("Answers on two threads", header, rows)

    def marginals(self) -> None:
        pairs, rows, cap = {}, [], self.args.time_limit
        for name in self.possible:
            ours, theirs = self.ours(name, "marginals", 1), self._peer(name, cap, with_pyagrum)
            gap = ""
            if "answer" in ours.values and "answer" in theirs.values:
                mine, answer = ours.values["answer"], theirs.values["answer"]
                gap = f"{np.max([np.abs(mine[v] - p).max() for v, p in answer.items()]):.0e}"
            pairs[name] = ours, theirs
            rows.append([name, *comparison(ours, theirs, "seconds"), gap])
        header = ["Instance", "bayesat", "pyAgrum", "Ratio", "Largest difference"]
        print_table("All marginals on one thread", header, rows)
        capped = {name: (ours, _or_cap(theirs, cap)) for name, (ours, theirs) in pairs.items()}
        _print_means({"pyAgrum, where it answers": pairs, f"With failures as {cap:g} s": capped})

    def partition(self) -> None:
        pairs, rows, cap = {}, [], self.args.time_limit
        for name in self.paths:
            ours, best = self.ours(name, "partition", 1), Outcome({"seconds": cap}, None, 0)
            entries = [(with_einsum, n, self.args.memory_limit) for n in (1, 16, 128)]
            outcomes = []
            for job, *inputs in (*entries, (with_ganak,)):
                theirs = self._peer(name, best.values["seconds"], job, *inputs, self.log_z[name])
                if not theirs.failure and not self._error(name, theirs.values["answer"]) < 1e-4:
                    theirs = Outcome({}, "wrong answer", 0)
                best = min(best, _or_cap(theirs, cap), key=_seconds)
                outcomes.append(theirs)
            pairs[name] = ours, best
            mine, _, ratio = comparison(ours, best, "seconds")
            einsum, ganak = min(outcomes[:-1], key=_seconds), outcomes[-1]
            rows.append([name, mine, cell(einsum, "seconds"), cell(ganak, "seconds"), ratio])
        header = ["Instance", "bayesat", "opt_einsum", "Ganak", "Ratio to the faster"]
        print_table("The partition function on one thread", header, rows)
        _print_means({f"The faster peer, with failures as {cap:g} s": pairs})

    def threads(self) -> None:
        query, caps, pairs = self.args.query, self._caps(OUR_SECONDS), {}
        for name in self._slowest():
            both = harness.measure(
                caps, with_one_thread_and_two, self.paths[name], query, threads=2
            )
            pairs[name] = [Outcome({"seconds": both.values[n]}, None, 0) for n in ("two", "one")]
        rows = [[name, *comparison(*pair, "seconds")] for name, pair in pairs.items()]
        print_table(f"Threads ({query})", ["Instance", "Two", "One", "Speed-up"], rows)
        _print_means({"Two threads against one": pairs}, least=0)

    def memory(self) -> None:
        query, rows = self.args.query, []
        for name in self._slowest():
            free = self.ours(name, query, 2)
            if free.failure:
                continue
            limit = max(1, free.values["growth"] / 10)
            held = self.ours(name, query, 2, limit, 6 * _seconds(free))
            growth = held.values.get("growth")
            sizes = [format_bytes(free.values["growth"]), format_bytes(limit)]
            sizes.append("" if growth is None else f"{format_bytes(growth)} ({growth / limit:.0%})")
            rows.append([name, *sizes, *comparison(free, held, "seconds")])
        header = ["Instance", "Growth", "Limit", "Growth under it", "Time", "Under it", "Slowdown"]
        print_table(f"A tenth of the memory ({query}, two threads)", header, rows)

    def _slowest(self) -> list[str]:
        return sorted(self.possible, key=lambda n: -_seconds(self.ours(n, self.args.query, 2)))[:5]

    def _ours(
        self, name: str, query: str, threads: int, limit: float | None = None, seconds: float = 0
    ) -> Outcome:
        """One measurement, with its answer checked."""
        seconds = max(seconds, OUR_SECONDS, self.args.time_limit)
        limit = limit or self.args.memory_limit - INTERPRETER_BYTES
        inputs = self.paths[name], query, threads, limit
        ours = harness.measure(self._caps(seconds), with_bayesat, *inputs, threads=threads)
        case = f"{name}, {query}, threads={threads}"
        print(f"{case}: {cell(ours, 'seconds')}", file=sys.stderr)
        if ours.failure or _seconds(ours) > seconds:
            self.faults.append(f"{case}: {ours.failure or 'time'}")
            return ours
        if query == "partition":
            error = self._error(name, ours.values["answer"])
            tolerance = LOG10_TOLERANCE[self.reference[name]["status"]]
        elif (published := beside(self.paths[name], ".MAR")).exists():
            # MAR, the number of variables, and for each its size and its posterior.
            numbers = np.array(published.read_text(encoding="utf-8").split()[2:], float)
            mine = np.concatenate([[len(p), *p] for p in ours.values["answer"]])
            error, tolerance = np.abs(mine - numbers).max(), MARGINAL_TOLERANCE
        else:
            return ours
        if not error <= tolerance:
            self.faults.append(f"{case}: off by {error:.1e}")
        return replace(ours, values={**ours.values, "error": error})

    def _peer(self, name: str, cap: float, job, *inputs: object) -> Outcome:
        path, caps = self.paths[name], self._caps(cap)
        spent, theirs = timed(harness.measure, caps, job, path, *inputs, cap)
        if "refused" in theirs.values:
            theirs = Outcome({}, "hopeless order", 0)
        elif theirs.failure == "error" and spent > cap:
            theirs = Outcome({}, f"none in {cap:.3g} s", 0)
        print(f"{name}, {job.__name__}: {cell(theirs, 'seconds')}", file=sys.stderr)
        return theirs

    def _caps(self, seconds: float) -> argparse.Namespace:
        return harness.capped(self.args, seconds + SET_UP_SECONDS)

    def _error(self, name: str, log_z: float) -> float:
        return 0 if log_z == self.log_z[name] else abs(log_z - self.log_z[name]) / math.log(10)


def _seconds(outcome: Outcome) -> float:
    return outcome.values.get("seconds", math.inf)


def _or_cap(outcome: Outcome, cap: float) -> Outcome:
    return Outcome({"seconds": cap}, None, 0) if outcome.failure else outcome


def _print_means(cases: dict[str, dict], least: float = LEAST_SECONDS) -> None:
    rows = [
        harness.summary(
            case, {n: p for n, p in pairs.items() if _seconds(p[1]) >= least}, "seconds"
        )
        for case, pairs in cases.items()
    ]
    title = f"Times faster, where the other takes {least:g} s or more" if least else "Times faster"
    print_table(title, harness.SUMMARY_HEADER, rows)


def main() -> None:
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--sections", nargs="+", choices=SECTIONS, default=SECTIONS)
    own.add_argument(
        "--query",
        choices=("marginals", "partition"),
        default="marginals",
        help="for the sections threads and memory",
    )
    args = harness.arguments(__doc__, "uai/pr_mar", ".uai", own=(own,))
    harness.print_setting("pyagrum", "pyganak", "opt_einsum", threads="threads as stated")
    run = Run(args)
    for section in args.sections:
        getattr(run, section)()
        sys.stdout.flush()
    harness.fail_if(run.faults, "bayesat failed, or its answers are wrong")


if __name__ == "__main__":
    main()
