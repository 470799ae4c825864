"""Reading the bnlearn networks from plain files, beside pgmpy.

BIF files are bnlearn's own, and bayesat writes those of another --format.
Each side is timed from a path to a finished model, after reading another network to warm up.
Times are wall-clock, and the median of up to 9. The tables must agree, or the run fails.
"""

import argparse
import gzip
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np

import bayesat
from bayesat.comparison.timing import Steps, timed
from benchmarks import harness

PGMPY_READERS = {"bif": "BIF", "xmlbif": "XMLBIF", "net": "NET", "xdsl": "XDSL"}


def with_bayesat(path: Path, warm_up: Path) -> Steps:
    network = yield from _reading(bayesat.load, path, warm_up)
    tables = (network.table(name).astype(float) for name in sorted(network.variables))
    yield "entries", np.concatenate(list(tables), axis=None)


def with_pgmpy(path: Path, warm_up: Path) -> Steps:
    from pgmpy import readwrite

    reader = getattr(readwrite, f"{PGMPY_READERS[path.suffix[1:]]}Reader")
    network = yield from _reading(lambda file: reader(str(file)).get_model(), path, warm_up)
    tables = (np.moveaxis(network.get_cpds(name).values, 0, -1) for name in sorted(network))
    yield "entries", np.concatenate(list(tables), axis=None)


def _reading(read: Callable[[Path], object], path: Path, warm_up: Path) -> Steps:
    """Yield the time, and return the model."""

    def trial():
        nonlocal network
        seconds, network = timed(read, path)
        return seconds

    network = read(warm_up)
    yield "read", harness.median_of(trial)
    return network


def unpacked(path: Path, folder: str, form: str) -> Path:
    """A plain copy of a gzipped file, which pgmpy needs."""
    copy = Path(folder, path.stem)
    copy.write_bytes(gzip.decompress(path.read_bytes()))
    if form != "bif":
        bayesat.save(bayesat.load(path), copy := copy.with_suffix(f".{form}"))
    return copy


def main() -> None:
    own = argparse.ArgumentParser(add_help=False)
    own.add_argument("--format", choices=PGMPY_READERS, default="bif")
    args = harness.arguments(__doc__, "bnlearn", ".bif.gz", own=(own,))
    title = f"Reading {PGMPY_READERS[args.format]}"
    pairs, failed = {}, []
    with tempfile.TemporaryDirectory() as folder:
        for name, path in args.instances.items():
            print(name, file=sys.stderr)
            other = path.with_name("cancer.bif.gz" if name == "asia" else "asia.bif.gz")
            files = [unpacked(file, folder, args.format) for file in (path, other)]
            ours = harness.measure(args, with_bayesat, *files)
            theirs = harness.measure(args, with_pgmpy, *files)
            entries = [outcome.values.pop("entries", None) for outcome in (ours, theirs)]
            if ours.failure or not (theirs.failure or np.array_equal(*entries)):
                failed.append(name)
            pairs[name] = ours, theirs

    harness.print_setting("pgmpy")
    summary = harness.summary(title, pairs, "read")
    harness.print_table("Times faster than pgmpy", harness.SUMMARY_HEADER, [summary])
    rows = [[name, *harness.comparison(*pair, "read")] for name, pair in pairs.items()]
    harness.print_table(title, ["Network", "bayesat", "pgmpy", "Ratio"], rows)
    if failed:
        sys.exit(f"bayesat failed, or the tables differ: {', '.join(failed)}")


if __name__ == "__main__":
    main()
