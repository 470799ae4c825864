"""How near the dense layers come to the machine's memory bandwidth, on one thread.

A partition function must read every cell of every layer once and write it once. That traffic over
the time of the upward pass stands beside `numpy.add` on arrays far larger than any cache.
"""

import numpy as np

import bayesat
from bayesat.comparison.timing import Steps, timed
from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.encoders.simplify import simplify
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Evaluator
from benchmarks import harness
from benchmarks.harness import median_of

WIDE = ("Grids_15", "DBN_11", "CSP_11", "Promedus_14", "linkage_14", "linkage_11")


def streaming() -> Steps:
    left, right, total = (np.ones(1 << 25) for _ in range(3))
    yield (
        "bytes per second",
        3 * total.nbytes / median_of(lambda: timed(np.add, left, right, total)[0]),
    )


def upward_pass(path) -> Steps:
    model = bayesat.load(path)
    graph = simplify(model.graph, np.ones(model.first_cell[-1], bool)).graph
    tree = elimination_tree(graph, find_order(graph, Budget()))
    evaluator = Evaluator(dense_circuit(graph, tree), graph.weights)
    query = np.ones(graph.cardinality.sum()), Budget(), False
    evaluator.count(*query)
    seconds = median_of(lambda: timed(evaluator.count, *query)[0])
    yield "seconds per entry", seconds / tree.entries.sum()
    yield "bytes per second", 16 * tree.sizes.sum() / seconds


def main() -> None:
    args = harness.arguments(__doc__, "uai/pr_mar", ".uai", only=WIDE)
    peak = harness.measure(args, streaming).values["bytes per second"]
    rows = []
    for name, path in args.instances.items():
        values = harness.measure(args, upward_pass, path).values
        rate, nanoseconds = values["bytes per second"], 1e9 * values["seconds per entry"]
        rows.append([name, f"{nanoseconds:.2f}", f"{rate / 1e9:.1f}", f"{rate / peak:.0%}"])
    title = f"The upward pass, where numpy.add moves {peak / 1e9:.1f} GB/s"
    harness.print_table(title, ["Instance", "ns per entry", "GB/s", "Share"], rows)


if __name__ == "__main__":
    main()
