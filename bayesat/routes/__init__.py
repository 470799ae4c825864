"""The ways from a query to its answer: simplify, encode, solve, decode."""

COUNTERS = ("auto", "sdd", "search", "pysdd", "enumerate")
MAXIMISERS = ("auto", "sdd", "maxsat", "cpsat", "enumerate")
EXTRAS = {"ganak": "pyganak", "toulbar2": "pytoulbar2"}
"""The solvers that are installed apart, and their packages."""
SOLVERS = tuple(dict.fromkeys([*COUNTERS, *MAXIMISERS, *EXTRAS]))
