"""How time and memory grow when a chain, a family, a variable or a table grows tenfold.

CPU seconds on one thread, in one run after a warm-up, with a new engine for each query. Each shape
has a process of its own, whose peak memory is read after each size. The run fails if a step that
takes over 0.2 s grew more than thirtyfold: linear growth is tenfold, and quadratic a hundredfold.
"""

import argparse
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

import bayesat
from bayesat import BayesianNetwork, Engine, Node
from bayesat.comparison.timing import Steps, peak_bytes
from benchmarks import harness

NOTICEABLE, MOST_GROWTH, MEMORY = 0.2, 30, "Peak memory"


def chain(size: int, random: np.random.Generator) -> list[Node]:
    tables = random.dirichlet([1, 1], (size, 2))
    rest = (Node(f"X{i}", 2, tables[i], f"X{i - 1}") for i in range(1, size))
    return [Node("X0", 2, [0.4, 0.6]), *rest]


def children(size: int, random: np.random.Generator) -> list[Node]:
    tables = random.dirichlet([1, 1], (size, 2))
    return [
        Node("X0", 2, [0.4, 0.6]),
        *(Node(f"X{i + 1}", 2, t, "X0") for i, t in enumerate(tables)),
    ]


def states(size: int, random: np.random.Generator) -> list[Node]:
    return [
        Node("X0", 2, [0.4, 0.6]),
        Node("X1", size, random.dirichlet(np.ones(size), 2), "X0"),
        Node("X2", 2, random.dirichlet([1, 1], size), "X1"),
    ]


def ties(size: int, random: np.random.Generator) -> list[Node]:
    """As `states`, but all assignments weigh the same, so that fractions must rank them."""
    return [
        Node("X0", 2, [0.5, 0.5]),
        Node("X1", size, np.full((2, size), 1 / size), "X0"),
        Node("X2", 2, np.full((size, 2), 0.5), "X1"),
    ]


def model_steps(shape: str, size: int, folder: Path) -> Iterator[str]:
    """Does each step, and then yields its name."""
    nodes = {"chain": chain, "children": children, "states": states, "ties": ties}[shape]
    model = BayesianNetwork(nodes(size, np.random.default_rng(0)))
    evidence = {model.names.names[-1]: "1"}
    yield "Build"
    Engine(model, threads=1).marginals(evidence)
    yield "Marginals"
    Engine(model, threads=1).mpe(evidence)
    yield "MPE"
    list(Engine(model, threads=1).explanations(evidence, k=10))
    yield "Ten best"
    Engine(model, threads=1).sample(100, evidence, seed=0)
    yield "100 samples"
    bayesat.save(model, folder / "model.bif")
    yield "Save"
    bayesat.load(folder / "model.bif")
    yield "Load"


def row_steps(shape: str, size: int, folder: Path) -> Iterator[str]:
    model = bayesat.example("asia")
    frame = Engine(model, threads=1).sample(size, seed=0)
    yield "Sample"
    bayesat.fit(model, frame, threads=1)
    yield "Fit"
    bayesat.learn(frame, threads=1)
    yield "Learn"
    Engine(model, threads=1).predict_proba(frame.drop(columns="lung"), "lung")
    yield "Predict"
    Engine(model, threads=1).complete(frame.assign(lung=None))
    yield "Complete"
    frame.to_csv(folder / "rows.csv", index=False)
    yield ""
    bayesat.fit(model, folder / "rows.csv", threads=1)
    yield "Fit from CSV"


SHAPES = {"chain": 10_000, "children": 1_000, "states": 1_000, "ties": 1_000, "rows": 100_000}


def grow(shape: str) -> Steps:
    steps = row_steps if shape == "rows" else model_steps
    with tempfile.TemporaryDirectory() as folder:
        for size in SHAPES[shape] // 10, SHAPES[shape], SHAPES[shape] * 10:  # the first warms up
            start = time.process_time()
            for step in steps(shape, size, Path(folder)):
                yield f"{step} {size}", time.process_time() - start
                start = time.process_time()
            yield f"{MEMORY} {size}", peak_bytes() / 2**20


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=SHAPES, default=SHAPES, help="some shapes")
    parser.add_argument("--time-limit", type=float, default=120, help="seconds for each shape")
    parser.set_defaults(memory_limit=4 << 30)
    args, faults = parser.parse_args(), []
    harness.print_setting()
    for shape in args.only:
        outcome, sizes = harness.measure(args, grow, shape), (SHAPES[shape], SHAPES[shape] * 10)
        names = dict.fromkeys(key.rpartition(" ")[0] for key in outcome.values)
        steps = [name for name in names if name not in ("", MEMORY)]
        rows = []
        for size in sizes:
            peak = outcome.values.get(f"{MEMORY} {size}", np.nan)
            cells = [harness.cell(outcome, f"{step} {size}") for step in steps]
            rows.append([f"{size:,}", *cells, f"{peak:.0f} MB"])
        harness.print_table(shape.capitalize(), ["Size", *steps, MEMORY], rows)
        if outcome.failure:
            faults.append(f"{shape}: {outcome.failure}")
            continue
        for step in steps:
            small, large = (outcome.values[f"{step} {size}"] for size in sizes)
            if large > max(NOTICEABLE, MOST_GROWTH * small):
                faults.append(f"{shape}, {step}: grew {large / small:.0f}-fold")
    harness.fail_if(faults, "missed")


if __name__ == "__main__":
    main()
