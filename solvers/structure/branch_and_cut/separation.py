"""Finds cuts that a fractional graph violates, looking only at the families that have weight."""

import numpy as np

from bayesat.models.arrays import Floats, Ints
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.branch_and_cut.cuts import FOUR_B, Cut, incidence

_LEAST_VIOLATION = 0.02
_MOST_CANDIDATES = 2000
_Support = tuple[Ints, Ints, Ints, Floats]
_STEPS_PER_SEED = 200
_OPEN, _INSIDE, _OUTSIDE = 0, 1, 2


def violated_cuts(support: LocalScores, weights: Floats, most: int) -> list[Cut]:
    """The deepest first."""
    count = len(support.names)
    side, trail, found = np.zeros((3, count), np.int64)
    arrays = support.family_start, support.parent_start, support.parent_variables, weights
    cuts = []
    for seed in range(count):
        if _clusters(arrays, seed, _STEPS_PER_SEED + count, side, trail, found):
            cuts.append(Cut(1, tuple(found.nonzero()[0].tolist())))
    arcs = arc_weights(support, weights)
    small = np.empty((_MOST_CANDIDATES, 5), np.int64)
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
    return [cuts[i] for i in ranked[violation[ranked] > _LEAST_VIOLATION][:most]]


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
def _clusters(
    support: _Support, seed: int, steps: int, side: Ints, trail: Ints, found: Ints
) -> bool:
    """The deepest cluster with the seed: its families with no parent in it weigh less than 1.

    A depth-first search grows the set by a parent of the heaviest such family. Families whose
    parents are all ruled out bound the weight from below, and so rule out further variables.
    """
    side[seed], trail[0], depth, deepest = _INSIDE, seed, 1, 0.0
    for _ in range(steps):
        escaping, lost, heaviest, pick, size = 0.0, 0.0, 0.0, -1, 0
        for level in range(depth):
            if side[trail[level]] == _INSIDE:
                own_escaping, own_lost, weight, parent = _escapes(support, side, trail[level])
                escaping, lost, size = escaping + own_escaping, lost + own_lost, size + 1
                if weight > heaviest:
                    heaviest, pick = weight, parent
        if 1 - escaping > max(_LEAST_VIOLATION, deepest * np.sqrt(size) + 1e-3):
            deepest = (1 - escaping) / np.sqrt(size)
            for variable in range(len(side)):
                found[variable] = side[variable] == _INSIDE
        room = 1 - max(_LEAST_VIOLATION, deepest * np.sqrt(size + 1) + 1e-3) - lost
        if room > 0 and pick >= 0:
            before = depth
            for variable in range(len(side)):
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
    for level in range(depth):
        side[trail[level]] = _OPEN
    return deepest > 0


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
