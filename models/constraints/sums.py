"""Whether a sum of costs, one for the state of each variable, lies in an interval.

The first choice is a chain of partial sums, in which sums with the same future are one state: a
reduced decision diagram (Abío et al. 2012). Where that is too large, the sum is taken in binary by
full adders (Warners 1998), whose number is linear in the digits of the costs.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from bayesat.models.arrays import Ints
from bayesat.models.constraints.gates import ZERO, Gates, Signal

Costs = Mapping[int, Sequence[int]]
"""By variable and state. None is negative, and the least of each variable is 0."""

MAX_SUMS = 2**12
"""Partial sums at one link of a chain, before merging."""
MAX_LINK_ENTRIES = 2**16
MAX_CHAIN_ENTRIES = 2**22

_FAILS, _HOLDS = -2, -1  # in place of a partial sum that settles the matter


def within(gates: Gates, costs: Costs, low: int, high: int) -> Signal:
    """1 where `low <= sum <= high`, and 0 elsewhere. Variables are added in the order given."""
    if low > high:
        return ZERO
    if not costs:
        return Signal.of(None, low <= 0 <= high)
    links = _chain(costs, low, high)
    if links is None:
        bits = _binary_sum(gates, costs)
        return gates.apply(np.greater, _at_most(gates, bits, high), _at_most(gates, bits, low - 1))
    partial = ZERO
    for variable, link in zip(costs, links, strict=True):
        columns, kinds = _distinct_rows(link.T)
        step = Signal.of(variable, kinds)
        partial = gates.apply(lambda old, new, table=columns: table[new, old], partial, step)
    return partial


def _chain(costs: Costs, low: int, high: int) -> list[Ints] | None:
    """For each variable, the next class of sums by class and state. The last class is the truth."""
    links, sums = [], [0]
    remaining, size = sum(map(max, costs.values())), 0
    for steps in costs.values():
        remaining -= max(steps)
        following: dict[int, int] = {}
        link = []
        for before in sums:
            for step in steps:
                after = before if before < 0 else before + step
                if after >= 0 and (after > high or after + remaining < low):
                    after = _FAILS
                elif after >= 0 and low <= after <= high - remaining:
                    after = _HOLDS
                link.append(following.setdefault(after, len(following)))
        links.append(np.array(link).reshape(len(sums), -1))
        sums, size = list(following), size + len(link)
        if len(sums) > MAX_SUMS or size > MAX_CHAIN_ENTRIES // 8:
            return None

    classes, entries = (np.array(sums) == _HOLDS).astype(np.int64), []
    for position in reversed(range(len(links))):
        width = int(classes.max()) + 1
        links[position], classes = _distinct_rows(classes[links[position]])
        entries.append(links[position].size * width)
    return links if max(entries) <= MAX_LINK_ENTRIES and sum(entries) <= MAX_CHAIN_ENTRIES else None


def _distinct_rows(table: Ints) -> tuple[Ints, Ints]:
    """The distinct rows, and which of them each row is."""
    rows: dict[tuple[int, ...], int] = {}
    kinds = [rows.setdefault(tuple(row), len(rows)) for row in table.tolist()]
    return np.array(list(rows)), np.array(kinds)


def _binary_sum(gates: Gates, costs: Costs) -> list[Signal]:
    """The digits of the sum, least significant first."""
    digits: list[Signal] = []
    carries: list[tuple[int, Signal]] = []
    for place in range(sum(map(max, costs.values())).bit_length()):
        own = [Signal.of(v, [cost >> place & 1 for cost in steps]) for v, steps in costs.items()]
        # A carry joins its column where it arose, so that all columns advance side by side.
        column = sorted([*enumerate(own), *carries], key=lambda entry: entry[0])
        column = [(position, bit) for position, bit in column if bit.values.any()]
        digit, carries = column[0][1] if column else ZERO, []
        for first in range(1, len(column), 2):
            positions, bits = zip(*column[first : first + 2], strict=True)
            total = gates.apply(lambda *addends: sum(addends), digit, *bits)
            digit = total.mapped(lambda value: value & 1)
            carries.append((positions[-1], total.mapped(lambda value: value >> 1)))
        digits.append(digit)
    return digits


def _at_most(gates: Gates, digits: Sequence[Signal], bound: int) -> Signal:
    if bound < 0 or bound >> len(digits):
        return Signal.of(None, bound >= 0)
    holds = Signal.of(None, 1)
    for place, digit in enumerate(digits):
        # Under a 1 of the bound, a 0 suffices. Under a 0, a 0 is needed, and the rest must hold.
        holds = gates.apply(np.less_equal if bound >> place & 1 else np.less, digit, holds)
    return holds
