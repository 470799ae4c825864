"""The best DAG by dynamic programming over subsets (Silander and Myllymäki, 2006).

Some variable of an acyclic graph on the set S comes last, and takes its best parents among the
rest: value(S) = max over v of value(S - v) + best(v, S - v).

Only `value` is stored, 8 bytes a subset. Subsets are taken in blocks that share their high bits,
and `best` is built for one block at a time, in a table that fits the processor's cache.
"""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Floats, Ints, starts
from bayesat.models.errors import LimitExceeded
from bayesat.models.jit import expect_steps, hot_kernel, inner_loop, interpretable
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import BestGraph

MAX_VARIABLES = 26
_MIN_LOW_BITS = 7
_SUBSETS_PER_CALL = 2**18


def search(scores: LocalScores, best: BestGraph, budget: Budget) -> None:
    count = len(scores.names)
    if count > MAX_VARIABLES:
        raise LimitExceeded(
            f"dynamic programming over subsets takes at most {MAX_VARIABLES} variables, "
            f"and there are {count}"
        )
    if not best.is_optimal:
        masks = np.diff(starts(1 << scores.parent_variables)[scores.parent_start])
        # Sums of scores near zero round less.
        relative = scores.scores - scores.scores[scores.family_start[scores.children]]
        value = _values(scores.family_start, masks, relative, budget)
        if value[-1] > -math.inf:
            best.offer(_trace_back(scores.children, masks, relative, value))
    best.tighten(-math.inf, "subsets")


def _values(family_start: Ints, masks: Ints, scores: Floats, budget: Budget) -> Floats:
    count = len(family_start) - 1
    # A block is large enough to repay one scan of the families.
    low_bits = min(count, max(_MIN_LOW_BITS, (len(masks) // count).bit_length()))
    budget.check_memory(
        8 * (2**count + count * 2**low_bits), f"dynamic programming over {count} variables"
    )
    value, table = np.empty(2**count), np.empty(count << low_bits)
    stride = max(_SUBSETS_PER_CALL, 2**low_bits)
    for first in budget.paced(range(0, len(value), stride)):
        value[first : first + stride] = -math.inf
    value[0] = 0
    expect_steps(3 * count * len(value))
    with Progress("Searching subsets", len(value)) as progress:
        for first in range(0, len(value), stride):
            budget.check_time()
            end = min(first + stride, len(value))
            _extend(family_start, masks, scores, low_bits, first, end, table, value)
            progress.advance(stride)
    return value


@interpretable
@hot_kernel
def _extend(
    family_start: Ints,
    masks: Ints,
    scores: Floats,
    low_bits: int,
    first: int,
    end: int,
    table: Floats,
    value: Floats,
) -> None:
    """Offer each subset from `first` up to `end` to the subsets with one more variable."""
    count, size = len(family_start) - 1, 1 << low_bits
    for high in range(first, end, size):
        _best_parents(family_start, masks, scores, high, size, table)
        block = value[high : high + size]
        for low in range(size):
            own, row = block[low], table[low * count : (low + 1) * count]
            for child in range(low_bits):
                larger = np.uint64(low | 1 << child)  # `low` itself, harmlessly, if it has `child`
                block[larger] = max(block[larger], own + row[child])
        for child in range(low_bits, count):
            if not high >> child & 1:
                target, column = value[high | 1 << child :], table[child:]
                for low in range(size):
                    target[low] = max(target[low], block[low] + column[np.uint64(low * count)])


@inner_loop
def _best_parents(
    family_start: Ints, masks: Ints, scores: Floats, high: int, size: int, table: Floats
) -> None:
    """Entry `low * count + child` becomes the child's best score within the set `high | low`."""
    count, outside = len(family_start) - 1, ~(high | size - 1)
    for entry in range(len(table)):
        table[entry] = -math.inf
    for child in range(count):
        if high >> child & 1:
            continue
        for family in range(family_start[child], family_start[child + 1]):
            if not masks[family] & outside:
                low = masks[family] & size - 1
                table[low * count + child] = max(table[low * count + child], scores[family])
                if low == 0:  # open to the whole block, and the rest are worse
                    break
    run = count
    while run < len(table):
        for start in range(0, len(table), 2 * run):
            without, within = table[start:], table[start + run :]
            for entry in range(run):
                within[entry] = max(within[entry], without[entry])
        run *= 2


def _trace_back(children: Ints, masks: Ints, scores: Floats, value: Floats) -> Ints:
    left = len(value) - 1
    choice = np.empty(left.bit_count(), np.int64)
    while left:
        inside = np.flatnonzero((masks | 1 << children) & ~left == 0)
        last = inside[np.argmax(value[left ^ 1 << children[inside]] + scores[inside])]
        choice[children[last]] = last
        left ^= 1 << int(children[last])
    return choice
