"""Sums over the contingency tables of many sets of variables.

A set splits the rows into *cells*, one for each configuration that occurs. Sets that share a prefix
share its cells, and a further variable splits them by visiting only the rows where it is not in its
commonest state: what is left of each cell is that state's count. Weights are held in fixed point,
so that this subtraction is exact. No table is larger than the data, whatever the arities.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Codes, Floats, Ints, starts
from bayesat.models.jit import inner_loop, interpretable, kernel
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.set_trie import MEMBER_BITS, MEMBER_MASK


class Rows(NamedTuple):
    """Distinct rows. A *group* holds those with one variable in one state, not its commonest."""

    weights: Ints
    unit: float
    """The number of cases that a weight of 1 stands for."""
    group_start: Ints
    """The first group of each variable."""
    row_start: Ints
    grouped: Codes


def group_rows(dataset: Dataset, check: Callable[[], object]) -> Rows:
    kept, cases = _distinct_rows(dataset, check)
    unit = 2.0 ** (math.frexp(cases.sum())[1] - 62)
    sizes, grouped = [], []
    for states, column in zip(dataset.states, dataset.codes, strict=True):
        check()
        codes = column[kept].astype(np.min_scalar_type(len(states)))  # so the sort is by radix
        counts = np.bincount(codes)
        commonest = counts.argmax()
        counts[commonest] = 0
        others = np.flatnonzero(codes != commonest).astype(np.int32)
        grouped.append(others[np.argsort(codes[others], kind="stable")])
        sizes.append(counts[counts > 0])
    return Rows(
        np.rint(cases / unit).astype(np.int64),
        unit,
        starts([len(own) for own in sizes]),
        starts(np.concatenate(sizes)),
        np.concatenate(grouped),
    )


def _distinct_rows(dataset: Dataset, check: Callable[[], object]) -> tuple[Ints, Floats]:
    """One of each kind of row, and the cases that it stands for."""
    keys, key_count = np.zeros(dataset.codes.shape[1], np.int64), 1
    for states, column in zip(dataset.states, dataset.codes, strict=True):
        check()
        if key_count * len(states) >= 2**63:
            keys, key_count = np.unique(keys, return_inverse=True)[1], len(keys)
        keys *= len(states)
        keys += column
        key_count *= len(states)
    distinct, kinds = np.unique(keys, return_inverse=True)
    examples = np.empty(len(distinct), np.int64)
    examples[kinds] = np.arange(len(kinds))
    kept = np.sort(examples)
    return kept, np.bincount(kinds, dataset.weights)[kinds[kept]].astype(float)


@interpretable
@kernel
def sum_cells(
    rows: Rows,
    trie: Ints,
    nodes: Ints,
    depth: int,
    log_priors: Floats,
    log_shares: Floats,
    sums: Floats,
    occupied: Codes,
) -> None:
    """For sets of up to `depth` members, best ordered by prefix: their cells and sums over them.

    Column `j` sums lgamma(count + a) - lgamma(a), where log a is `log_priors[j]` less the
    `log_shares` of the members. With no priors, the one column sums count * log(count).
    """
    row_count = len(rows.weights)
    room = 1 + (depth + 1) * row_count
    cell_of = np.empty((depth + 1, row_count), np.int32)
    counts = np.empty((depth + 1, room), np.int64)
    cell_counts = np.empty(depth + 1, np.int64)
    path = np.empty(depth + 1, np.int64)  # level `d` holds the cells of the prefix `path[:d]`
    members = np.empty(depth + 1, np.int64)
    tally = np.empty(room, np.int64)
    for cell in range(room):
        tally[cell] = 0
    cell_counts[0], counts[0, 0], valid = 1, 0, 0
    for row in range(row_count):
        cell_of[0, row] = 0
        counts[0, 0] += rows.weights[row]

    for node in nodes:
        size, prefix, log_share = 0, node, 0.0
        while prefix != 0:
            members[size] = trie[prefix] & MEMBER_MASK
            log_share += log_shares[members[size]]
            prefix = trie[prefix] >> MEMBER_BITS
            size += 1
        for level in range(size):
            member, is_last = members[size - 1 - level], level == size - 1
            if level < valid and path[level] == member:
                continue
            for cell in range(cell_counts[level]):
                counts[level + 1, cell] = counts[level, cell]
            cell_counts[level + 1] = _split(
                rows, member, cell_of, level, counts[level + 1], cell_counts[level], tally, is_last
            )
            path[level], valid = member, level if is_last else level + 1
        cells = counts[size, : cell_counts[size]]
        occupied[node] = _sum(cells, rows.unit, log_priors, log_share, sums[node])


@inner_loop
def _split(
    rows: Rows,
    variable: int,
    cell_of: Codes,
    level: int,
    counts: Ints,
    cell_count: int,
    tally: Ints,
    is_last: bool,
) -> int:
    """Splits `counts` in place, and returns the number of cells. `tally` is zero before and after.

    Unless the variable is the last of its set, the next level of `cell_of` is filled in too.
    """
    old, new, weights, total = cell_of[level], cell_of[level + 1], rows.weights, cell_count
    if not is_last:
        for row in range(len(old)):
            new[row] = old[row]
    for group in range(rows.group_start[variable], rows.group_start[variable + 1]):
        members = rows.grouped[rows.row_start[group] : rows.row_start[group + 1]]
        for row in members:  # an unsigned index needs no test for wrapping around
            tally[np.uint32(old[np.uint32(row)])] += weights[np.uint32(row)]
        # Find the cells that were reached by whichever is fewer: the cells or the rows.
        by_cell = cell_count <= len(members)
        reached = cell_count if by_cell else len(members)
        for i in range(reached):
            cell = i if by_cell else old[members[i]]
            if tally[cell] > 0:
                counts[cell] -= tally[cell]
                counts[total] = tally[cell]
                tally[cell] = -total
                total += 1
        if not is_last:
            for row in members:  # one of weight zero may land in any cell
                new[np.uint32(row)] = -tally[np.uint32(old[np.uint32(row)])]
        for i in range(reached):
            tally[i if by_cell else old[members[i]]] = 0
    return total


@inner_loop
def _sum(counts: Ints, unit: float, log_priors: Floats, log_share: float, sums: Floats) -> int:
    occupied = 0
    for count in counts:
        occupied += count > 0
    for column in range(len(sums)):
        total = 0.0
        if len(log_priors) == 0:
            for count in counts:
                if count > 0:
                    total += count * unit * math.log(count * unit)
        else:
            log_prior = log_priors[column] - log_share
            prior = math.exp(log_prior)
            empty = math.lgamma(prior + 1) - log_prior  # lgamma(prior), even if that underflows
            for count in counts:
                if count > 0:
                    total += math.lgamma(count * unit + prior) - empty
        sums[column] = total
    return occupied
