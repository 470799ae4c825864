"""Exporting bnlearn networks, once loaded: seconds for each format, and seconds for each megabyte.

Times are wall-clock, the best of three, and include flushing the file to the disk.
"""

import argparse
import sys
import tempfile
import timeit
from functools import partial
from pathlib import Path

import bayesat
from bayesat.results import table

FORMATS = dict.fromkeys(["cnf", "nnf", "sdd"], "count")
FORMATS |= dict.fromkeys(["wcnf", "uai", "opb", "lp", "cpsat"], "mpe")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds bnlearn/")
    parser.add_argument("names", nargs="*", default=["munin1", "munin4", "diabetes"])
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "out")
        for name in args.names:
            model = bayesat.load(args.data / "bnlearn" / f"{name}.bif.gz")
            for format, task in FORMATS.items():
                export = partial(bayesat.export, model, path, task=task, format=format)
                try:
                    seconds = min(timeit.repeat(export, number=1, repeat=3))
                except bayesat.FileError as error:  # munin1's SDD is past the limit on size
                    print(f"{name} as {format}: {error.cause}", file=sys.stderr)
                    continue
                size = sum(file.stat().st_size for file in export()) / 1e6
                figures = (round(each, 3) for each in (size, seconds, seconds / size))
                rows.append((name, len(model.graph.weights), format, *figures))
    print(table(("network", "entries", "format", "MB", "seconds", "seconds/MB"), rows))


if __name__ == "__main__":
    main()
