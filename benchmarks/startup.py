"""`bayesat marginals` as a whole process, beside a script that does the same job with pgmpy.

Each process starts Python, reads a plain BIF file, and prints all marginals as JSON, with every
leaf observed. Times are wall-clock, and the median of up to 5. The very first run has an empty
NUMBA_CACHE_DIR, and so compiles any kernels that it needs.
Answers must agree within 1e-6, or the run fails.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import bayesat
from bayesat.comparison.timing import Steps, timed
from benchmarks import harness
from benchmarks.cases import leaf_cases
from benchmarks.reading import plain_file

TOLERANCE = 1e-6  # rows sum to 1 only within 3e-7, and pgmpy takes them as written

PGMPY_JOB = """
import json, sys
from pgmpy.inference import VariableElimination
from pgmpy.readwrite import BIFReader

network, evidence = BIFReader(sys.argv[1]).get_model(), json.loads(sys.argv[2])
engine, answer = VariableElimination(network), {}
for name in set(network) - set(evidence):
    factor = engine.query([name], evidence, show_progress=False)
    answer[name] = dict(zip(factor.state_names[name], factor.values.tolist()))
print(json.dumps(answer))
"""


def with_bayesat(path: Path, evidence: dict[str, str]) -> Steps:
    findings = [f"--evidence={name}={state}" for name, state in evidence.items()]
    command = Path(sys.executable).with_name("bayesat")
    yield from _processes([command, "marginals", path, "--json", "--threads=1", *findings])


def with_pgmpy(path: Path, evidence: dict[str, str]) -> Steps:
    yield from _processes([sys.executable, "-c", PGMPY_JOB, path, json.dumps(evidence)])


def _processes(command: list[str | Path]) -> Steps:
    with tempfile.TemporaryDirectory() as cache:
        environment = {**os.environ, "NUMBA_CACHE_DIR": cache}

        def run():
            return subprocess.check_output(command, env=environment)

        seconds, output = timed(run)
        yield "first", seconds
        yield "answer", json.loads(output)
        yield "later", harness.median_of(lambda: timed(run)[0], seconds=10, most=5)


def _agree(ours: dict[str, dict[str, float]], theirs: dict[str, dict[str, float]]) -> bool:
    return all(abs(ours[n][s] - p) <= TOLERANCE for n in theirs for s, p in theirs[n].items())


def main() -> None:
    args = harness.arguments(__doc__, "bnlearn", ".bif.gz", only=("alarm", "pathfinder"))
    rows, failed = [], []
    with tempfile.TemporaryDirectory() as folder:
        for name, path in args.instances.items():
            network, plain = bayesat.load(path), plain_file(path, "bif", Path(folder, "net.bif"))
            evidence = {n: network.variables[n][s[0]] for n, s in leaf_cases(network, 1).items()}
            ours = harness.measure(args, with_bayesat, plain, evidence)
            theirs = harness.measure(args, with_pgmpy, plain, evidence)
            if ours.failure or not _agree(ours.values["answer"], theirs.values.get("answer", {})):
                failed.append(name)
            times = harness.comparison(ours, theirs, "later")
            rows.append([name, *times, harness.cell(ours, "first")])

    harness.print_setting("pgmpy")
    header = ["Network", "bayesat", "pgmpy", "Ratio", "bayesat's very first run"]
    harness.print_table("All marginals as a whole process", header, rows)
    harness.fail_if(failed, "bayesat failed, or the answers differ")


if __name__ == "__main__":
    main()
