"""The trace of a search: a smooth decision-DNNF (Huang and Darwiche 2007), and its evaluation.

One pass up gives the total. One pass down shares the probability 1 out among the inputs of each
sum, and what reaches a cell is its posterior. Values carry their own exponent, so they can neither
underflow nor overflow.
"""

import math
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints, Numbers
from bayesat.models.jit import hot_kernel
from bayesat.solvers.search.propagation import Indices

PRODUCT, SUM = 0, 1
_GATES_PER_CALL = 1 << 18
_NEGLIGIBLE = -1100  # a double times 2 to this power is 0
_FRACTION_BYTES = 120  # digits aside


class Trace(NamedTuple):
    """Nodes are numbered: leaves, then gates, inputs first. Every gate's value is positive."""

    start: Ints
    words: Indices
    """For each gate, `PRODUCT` or `SUM`, and then its inputs."""


def evaluate(
    trace: Trace, leaves: Floats, budget: Budget, marginals: bool
) -> tuple[float, Floats | None]:
    """The log of the total, and if asked for, the posterior of each leaf."""
    gates = len(trace.start) - 1
    mantissa, exponent = np.empty(len(leaves) + gates), np.empty(len(leaves) + gates, np.int64)
    mantissa[: len(leaves)], exponent[: len(leaves)] = np.frexp(leaves)
    runs = [(g, min(g + _GATES_PER_CALL, gates)) for g in range(0, gates, _GATES_PER_CALL)]
    for first, last in runs:
        budget.check_time()
        _up(trace, mantissa, exponent, first, last)
    log_total = math.log(2 * mantissa[-1]) + int(exponent[-1] - 1) * math.log(2)
    if not marginals:
        return log_total, None
    flow = np.zeros(len(mantissa))
    flow[-1] = 1
    for first, last in reversed(runs):
        budget.check_time()
        _down(trace, mantissa, exponent, flow, first, last)
    return log_total, flow[: len(leaves)].copy()


def evaluate_exactly(
    trace: Trace, leaves: Numbers, budget: Budget, marginals: bool
) -> tuple[Fraction, Numbers | None]:
    """The same passes in fractions."""
    values, gates = leaves.tolist(), range(len(trace.start) - 1)
    held = float(trace.start.nbytes + trace.words.nbytes)
    for gate in gates:
        kind, *inputs = trace.words[trace.start[gate] : trace.start[gate + 1]].tolist()
        terms = [values[node] for node in inputs]
        value = sum(terms) if kind == SUM else math.prod(term for term in terms if term != 1)
        values.append(value)
        digits = (value.numerator.bit_length() + value.denominator.bit_length()) / 7.5
        held += (1 + marginals) * (_FRACTION_BYTES + digits)
        budget.check_memory(held, "the exact count")
        budget.check_time()
    total = Fraction(values[-1])
    if not marginals:
        return total, None
    flow = [Fraction(0)] * (len(values) - 1) + [total]
    for gate in reversed(gates):
        budget.check_time()
        kind, *inputs = trace.words[trace.start[gate] : trace.start[gate + 1]].tolist()
        own, value = flow.pop(), values.pop()
        for node in inputs if own else ():
            flow[node] += own * values[node] / value if kind == SUM else own
    return total, np.array([own / total for own in budget.paced(flow)], object)


@hot_kernel
def _up(trace: Trace, mantissa: Floats, exponent: Ints, first: int, last: int) -> None:
    leaf_count = len(mantissa) - len(trace.start) + 1
    for gate in range(first, last):
        inputs = trace.words[trace.start[gate] + 1 : trace.start[gate + 1]]
        if trace.words[trace.start[gate]] == SUM:
            value, power = 0.0, exponent[inputs[0]]
            for node in inputs:
                power = max(power, exponent[node])
            for node in inputs:
                value += math.ldexp(mantissa[node], max(exponent[node] - power, _NEGLIGIBLE))
        else:
            value, power = 1.0, 0
            for node in inputs:
                value, power = value * mantissa[node], power + exponent[node]
                if value < 2.0**-512:
                    value, power = value * 2.0**512, power - 512
        value, shift = math.frexp(value)
        mantissa[leaf_count + gate], exponent[leaf_count + gate] = value, power + shift


@hot_kernel
def _down(
    trace: Trace, mantissa: Floats, exponent: Ints, flow: Floats, first: int, last: int
) -> None:
    leaf_count = len(mantissa) - len(trace.start) + 1
    for gate in range(last - 1, first - 1, -1):
        own, is_sum = leaf_count + gate, trace.words[trace.start[gate]] == SUM
        for node in trace.words[trace.start[gate] + 1 : trace.start[gate + 1]]:
            share = 1.0
            if is_sum:
                shift = max(exponent[node] - exponent[own], _NEGLIGIBLE)
                share = math.ldexp(mantissa[node] / mantissa[own], shift)
            flow[node] += share * flow[own]
