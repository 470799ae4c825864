"""Solvers and encodings compared over a set of instances."""

TASKS = ("count", "marginals", "mpe", "map", "learn")

# Fixed, and not a share of the machine, so that a comparison can be resumed anywhere.
TIME_LIMIT = 60.0
MEMORY_LIMIT = 4 * 10**9
TOLERANCE = 1e-5
