"""Solvers that are not built in: the extras, and a command of each kind."""

import importlib.util
import sys

import pytest

from bayesat import CounterCommand, MaxSatCommand
from bayesat.routes import EXTRAS

FU_MALIK = [sys.executable, "-m", "pysat.examples.fm", "-vv"]
_LISTING_COUNTER = """
from decimal import Decimal
from pysat.solvers import Glucose3
lines = [line.split() for line in open(sys.argv[1])]
weights = {int(w[3]): Decimal(w[4]) for w in lines if w[:3] == ["c", "p", "weight"]}
solver = Glucose3([[*map(int, w[:-1])] for w in lines if w[0] not in ("c", "p")])
total = sum(math.prod(map(weights.get, model)) for model in solver.enum_models())
print("c s exact arb float", total)
"""


def extra(name):
    absent = importlib.util.find_spec(EXTRAS[name]) is None
    return pytest.param(name, marks=pytest.mark.skipif(absent, reason=f"needs {name}"))


def script(source):
    return [sys.executable, "-c", f"import math, os, signal, sys, time\n{source}"]


def is_outsider(solver):
    """These answer in doubles alone."""
    return not isinstance(solver, str) or solver in EXTRAS


LISTING = script(_LISTING_COUNTER)
OUTSIDE_COUNTERS = [extra("ganak"), pytest.param(CounterCommand(LISTING), id="command")]
OUTSIDE_MAXIMISERS = [extra("toulbar2"), pytest.param(MaxSatCommand(FU_MALIK), id="command")]
