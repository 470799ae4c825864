"""Reading and saving bnlearn networks in each format, beside the fastest of our peers.

The peers are pgmpy and pyAgrum, and toulbar2 for reading UAI. BIF files are bnlearn's own, and
bayesat writes the others. Each tool reads a plain file into a finished model, and saves one that it
has just read to a new file. Times are wall-clock, and the median of up to 9 after a warm-up. A tool
takes the networks from the smallest up, until one needs a sixth of the time limit. Our tables must
equal the originals, or the run fails.
"""

import argparse
import contextlib
import functools
import gzip
import sys
import tempfile
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import DEADLINE, Outcome, Steps, timed
from benchmarks import harness

NETWORKS = ("asia", "alarm", "hepar2", "munin1", "pathfinder")
FORMATS = {"bif": "BIF", "bifxml": "XMLBIF", "net": "NET", "xdsl": "XDSL", "uai": "UAI"}


def calls_of(tool: str, form: str):
    """The tool's reader and writer, or None for what it lacks."""
    if tool == "bayesat":
        return bayesat.load, bayesat.save
    if tool == "pyAgrum":
        import pyagrum

        return pyagrum.loadBN, pyagrum.saveBN
    if tool == "pgmpy":
        from pgmpy import readwrite

        reader, writer = (getattr(readwrite, FORMATS[form] + end) for end in ("Reader", "Writer"))
        return (lambda path: reader(path).get_model()), lambda net, path: writer(net).write(path)
    import pytoulbar2

    return (lambda path: pytoulbar2.CFN().Read(path)), None


def with_tool(tool: str, form: str, files: dict[str, Path], patience: float) -> Steps:
    read, save = calls_of(tool, form)

    def saving(file: Path) -> float:
        (copy := file.with_stem("copy")).unlink(missing_ok=True)
        return timed(save, read(str(file)), str(copy))[0]

    def reading(file: Path) -> float:
        return timed(read, str(file))[0]

    trials = {"Reading": reading, "Saving": saving} if save else {"Reading": reading}
    for number, (name, file) in enumerate(files.items()):
        yield DEADLINE, patience
        with contextlib.suppress(Exception):  # a peer that refuses one file may take the next
            for action, trial in trials.items():
                if number == 0:
                    trial(file)
                yield f"{action} {name}", harness.median_of(functools.partial(trial, file))


def plain_file(path: Path, form: str, copy: Path) -> Path:
    original = bayesat.load(path)
    if form == "bif":
        copy.write_bytes(gzip.decompress(path.read_bytes()))
    else:
        bayesat.save(original, copy)
    if not np.allclose(bayesat.load(copy).graph.weights, original.graph.weights, 1e-14, 0):
        sys.exit(f"the tables of {copy.name} differ from the original's")
    return copy


def fastest(outcomes: dict[str, Outcome], step: str) -> str:
    return min(outcomes, key=lambda tool: outcomes[tool].values.get(step, np.inf))


def main() -> None:
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--format", choices=FORMATS, nargs="+", default=FORMATS)
    args = harness.arguments(__doc__, "bnlearn", ".bif.gz", NETWORKS, own=(own,))
    paths = dict(sorted(args.instances.items(), key=lambda item: item[1].stat().st_size))
    rows = []
    for form in args.format:
        print(FORMATS[form], file=sys.stderr)
        tools = ["bayesat", "pyAgrum", "pgmpy", *["toulbar2"] * (form == "uai")]
        with tempfile.TemporaryDirectory() as folder:
            files = {n: plain_file(p, form, Path(folder, f"{n}.{form}")) for n, p in paths.items()}
            inputs = form, files, args.time_limit / 6
            peers = {tool: harness.measure(args, with_tool, tool, *inputs) for tool in tools}
        ours = peers.pop("bayesat")
        for step in (f"{action} {name}" for action in ("Reading", "Saving") for name in paths):
            if step not in ours.values:
                sys.exit(f"bayesat failed: {step} as {FORMATS[form]}")
            best = fastest(peers, step)
            cells = harness.comparison(ours, peers[best], step)
            beside_pgmpy = harness.comparison(ours, peers["pgmpy"], step)[-1]
            rows.append([FORMATS[form], step, best, *cells, beside_pgmpy])
    harness.print_setting("pgmpy", "pyagrum", "pytoulbar2")
    header = ["Format", "Case", "Fastest peer", "bayesat", "Peer", "Ratio", "Against pgmpy"]
    harness.print_table("Reading and saving", header, rows)


if __name__ == "__main__":
    main()
