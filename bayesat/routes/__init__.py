"""The ways from a query to its answer: simplify, encode, solve, decode."""

COUNTERS = ("auto", "sdd", "search", "pysdd", "enumerate")
MAXIMISERS = ("auto", "sdd", "maxsat", "cpsat", "enumerate")
SOLVERS = tuple(dict.fromkeys(COUNTERS + MAXIMISERS))
