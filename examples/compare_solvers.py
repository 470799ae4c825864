"""Time two ways to find the most probable explanation of a grid, and check that they agree.

It writes its instance, and a record of the runs, into the current folder.
"""

import itertools

import numpy as np

import bayesat


def grid(side: int) -> bayesat.MarkovRandomField:
    """Spins on a square, with a random table on each edge."""
    random, places = np.random.default_rng(side), list(itertools.product(range(side), repeat=2))
    factors = [
        bayesat.Factor([f"s{x}_{y}", f"s{x + dx}_{y + dy}"], random.uniform(0.1, 1, (2, 2)))
        for x, y in places
        for dx, dy in ((0, 1), (1, 0))
        if max(x + dx, y + dy) < side
    ]
    return bayesat.MarkovRandomField({f"s{x}_{y}": ("down", "up") for x, y in places}, factors)


if __name__ == "__main__":
    bayesat.save(grid(3), "grid.uai")
    solvers = ["enumerate", "maxsat/log"]
    print(bayesat.compare(["grid.uai"], solvers, task="mpe", time_limit=60, output="runs.csv"))
