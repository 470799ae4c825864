"""Finds cuts that a fractional graph violates, looking only at the families that have weight."""

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Floats, Ints
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.branch_and_cut.cuts import FOUR_B, Cut, incidence

_LEAST_VIOLATION = 0.02
CUTS_PER_ROUND = 50
_CANDIDATES_PER_VARIABLE = 50
_Support = tuple[Ints, Ints, Ints, Floats]
_NEAR = 64
_STEPS_PER_SEED = 200
_OPEN, _INSIDE, _OUTSIDE = 0, 1, 2


def violated_cuts(support: LocalScores, weights: Floats, budget: Budget) -> list[Cut]:
    """The deepest first: depth is the violation over the root of the number of members."""
    count = len(support.names)
    arrays = support.family_start, support.parent_start, support.parent_variables, weights
    cuts = _cluster_cuts(arrays, min(count, _NEAR), budget)
    if not cuts and count > _NEAR:
        cuts = _cluster_cuts(arrays, count, budget)
    arcs = arc_weights(support, weights)
    small = np.empty((_CANDIDATES_PER_VARIABLE * count, 5), np.int64)
    total = _small_sets(arrays, arcs, small)
    for k, *members in small[:total].tolist():
        if k == FOUR_B:
            cuts.append(Cut(k, (*sorted(members[:2]), *sorted(members[2:]))))
        else:
            cuts.append(Cut(k, tuple(sorted(members[: k + 1]))))
    cuts = list(dict.fromkeys(cuts))
    rows = incidence(support, cuts)
    violation = np.einsum("cf,f->c", rows, weights) - [cut.limit for cut in cuts]
    depth = violation / np.sqrt([len(cut.members) for cut in cuts])
    ranked = np.argsort(-depth, kind="stable")
    return [
        cuts[i] for i in ranked[violation[ranked] > _LEAST_VIOLATION][: max(CUTS_PER_ROUND, count)]
    ]


def _cluster_cuts(support: _Support, reach: int, budget: Budget) -> list[Cut]:
    """For each variable, the deepest cut within its `reach` nearest ancestors."""
    count, cuts = len(support[0]) - 1, []
    side, (near, trail, found) = np.full(count, _OUTSIDE), np.empty((3, reach), np.int64)
    for seed in range(count):
        budget.check_time()
        ancestors = near[: _open_ancestors(support, seed, side, near)]
        if size := _deepest_cluster(support, ancestors, side, trail, found):
            cuts.append(Cut(1, tuple(sorted(found[:size].tolist()))))
    return cuts


def arc_weights(scores: LocalScores, weights: Floats) -> Floats:
    """By child and then parent."""
    count, sizes = len(scores.names), np.diff(scores.parent_start)
    arcs = np.repeat(scores.children, sizes) * count + scores.parent_variables
    totals = np.bincount(arcs, np.repeat(weights, sizes), count * count)
    return totals.astype(float, copy=False).reshape(count, count)


@inner_loop
def _escapes(support: _Support, side: Ints, child: int) -> tuple[float, float, float, int]:
    """Of the families with no parent inside: their weight, that of those with none open either,
    and the weight and an open parent of the heaviest of the rest."""
    family_start, parent_start, parents, weights = support
    escaping, lost, heaviest, pick = 0.0, 0.0, 0.0, -1
    for family in range(family_start[child], family_start[child + 1]):
        candidate = -1
        for at in range(parent_start[family], parent_start[family + 1]):
            if side[parents[at]] == _INSIDE:
                break
            if side[parents[at]] == _OPEN:
                candidate = parents[at]
        else:
            escaping += weights[family]
            if candidate < 0:
                lost += weights[family]
            elif weights[family] > heaviest:
                heaviest, pick = weights[family], candidate
    return escaping, lost, heaviest, pick


@hot_kernel
def _open_ancestors(support: _Support, seed: int, side: Ints, near: Ints) -> int:
    """Breadth first, until `near` is full."""
    family_start, parent_start, parents, _ = support
    near[0], side[seed], size, done = seed, _INSIDE, 1, 0
    while done < size:
        child, done = near[done], done + 1
        for at in range(parent_start[family_start[child]], parent_start[family_start[child + 1]]):
            if side[parents[at]] == _OUTSIDE and size < len(near):
                near[size], side[parents[at]] = parents[at], _OPEN
                size += 1
    return size


@hot_kernel
def _deepest_cluster(support: _Support, near: Ints, side: Ints, trail: Ints, found: Ints) -> int:
    """The size of a set with `near[0]` whose families with no parent in it weigh less than 1.

    A depth-first search grows the set by a parent of the heaviest such family. Families whose
    parents are all ruled out bound the weight from below, and so rule out further variables.
    """
    trail[0], depth, deepest, members = near[0], 1, 0.0, 0
    for _ in range(_STEPS_PER_SEED + len(near)):
        escaping, lost, heaviest, pick, size = 0.0, 0.0, 0.0, -1, 0
        for level in range(depth):
            if side[trail[level]] == _INSIDE:
                own_escaping, own_lost, weight, parent = _escapes(support, side, trail[level])
                escaping, lost, size = escaping + own_escaping, lost + own_lost, size + 1
                if weight > heaviest:
                    heaviest, pick = weight, parent
        if 1 - escaping > max(_LEAST_VIOLATION, deepest * np.sqrt(size) + 1e-3):
            deepest, members = (1 - escaping) / np.sqrt(size), 0
            for variable in near:
                if side[variable] == _INSIDE:
                    found[members], members = variable, members + 1
        room = 1 - max(_LEAST_VIOLATION, deepest * np.sqrt(size + 1) + 1e-3) - lost
        if room > 0 and pick >= 0:
            before = depth
            for variable in near:
                if side[variable] == _OPEN and _escapes(support, side, variable)[1] >= room:
                    side[variable], trail[depth] = _OUTSIDE, variable
                    depth += 1
            if depth == before:
                side[pick], trail[depth] = _INSIDE, pick
                depth += 1
            continue
        while depth > 1 and side[trail[depth - 1]] == _OUTSIDE:
            depth -= 1
            side[trail[depth]] = _OPEN
        if depth == 1:
            break
        side[trail[depth - 1]] = _OUTSIDE
    for variable in near:
        side[variable] = _OUTSIDE
    return members


@hot_kernel
def _small_sets(support: _Support, arcs: Floats, found: Ints) -> int:
    """Candidates (k, a, b, c, d) for set-packing and 4B cuts, in which a has parents b and c."""
    family_start, parent_start, parents, weights = support
    count, total = len(arcs), 0
    for a in range(count):
        for family in range(family_start[a], family_start[a + 1]):
            first, end = parent_start[family], parent_start[family + 1]
            for i in range(first, end):
                for j in range(first, end):
                    b, c = parents[i], parents[j]
                    if b == c or total + count + end - j > len(found):
                        continue
                    if i < j and weights[family] < 1 - _LEAST_VIOLATION:
                        for last in range(j, end):
                            total = _note(found, total, 2 + (last > j), a, b, c, parents[last])
                    outer = arcs[a, b] + arcs[b, a] + min(arcs[c, a], arcs[c, b])
                    for d in range(count):
                        at_most = outer + arcs[c, d] + arcs[d, c] + min(arcs[d, a], arcs[d, b])
                        if at_most > 2 + _LEAST_VIOLATION and d != a and d != b and d != c:
                            total = _note(found, total, FOUR_B, a, b, c, d)
    return total


@inner_loop
def _note(found: Ints, row: int, k: int, a: int, b: int, c: int, d: int) -> int:
    found[row, 0], found[row, 1], found[row, 2], found[row, 3], found[row, 4] = k, a, b, c, d
    return row + 1
