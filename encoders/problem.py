"""An explanation query as solvers see it."""

from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple

from bayesat.models.arrays import Flags, Ints
from bayesat.models.graph import FactorGraph

TOLERANCE = 1e-6
"""An answer is optimal when no log weight exceeds its own by more than this."""


class Problem(NamedTuple):
    """Rank the assignments of `explained` by their weight, summed over `summed`.

    Ties go to the higher state of the first explained variable that differs. A variable of neither
    kind is fixed, or defined by the others through zeros, so it may be summed or maximised alike.
    """

    graph: FactorGraph
    """In logarithms, with the evidence and constraints folded in. A zero is -inf."""
    explained: Ints
    summed: Flags
    exact_entry: Callable[[int], Fraction]
    """The weight (not its log) at a position of `graph.weights`. It may be slow."""
