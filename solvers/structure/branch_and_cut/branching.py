"""Picks the arc to branch on: the one whose absence and presence both lower the bound most.

Equivalent graphs score alike, so many arcs lower it not at all. Candidates are therefore tried
with a few pivots each, in the order of what they gave before (Achterberg, Koch and Martin,
"Branching rules revisited", 2005).
"""

import numpy as np

from bayesat.models.arrays import Flags
from bayesat.solvers.structure.branch_and_cut.relaxation import Relaxation
from bayesat.solvers.structure.branch_and_cut.separation import arc_weights

_LOOKAHEAD = 20
"""So many candidates in a row that are no better end the trials."""
_ZERO = 1e-6
_FLOOR = 0.02
"""A share of the gap added to each side, so that one idle side does not hide the other."""
_RELIABLE = 2
"""After so many trials of an arc, their mean stands in for another."""


class Brancher:
    def __init__(self, count: int) -> None:
        self._drops = np.zeros((2, count * count))
        """The bound's fall for each unit of weight that moved, summed over the trials."""
        self._trials = np.zeros(count * count)

    def split(self, relaxation: Relaxation, gap: float) -> list[Flags]:
        """The families that each side allows. No sides, if only one graph is left."""
        scores, allowed = relaxation.scores, relaxation.allowed
        children, count = scores.children, len(scores.names)
        having = arc_weights(scores, allowed.astype(float))
        options = np.bincount(children[allowed], minlength=count)
        arcs = np.flatnonzero((having > 0) & (having < options[:, None]))
        weights = arc_weights(scores, relaxation.weights).ravel()[arcs].clip(_ZERO, 1 - _ZERO)
        shifts, trials = np.array([weights, 1 - weights]), self._trials[arcs]
        rates = np.where(trials > 0, self._drops[:, arcs] / trials.clip(1), gap)
        promise = (rates * shifts + _FLOOR * gap).prod(axis=0) * (shifts.min(axis=0) > _ZERO)
        owners = np.repeat(np.arange(len(allowed)), np.diff(scores.parent_start))
        chosen: list[Flags] = []
        most, failures = 0.0, 0
        for i in np.argsort(-promise, kind="stable").tolist():
            if chosen and (failures == _LOOKAHEAD or promise[i] == 0):
                break
            child, parent = divmod(arcs[i], count)
            has, others = np.zeros_like(allowed), children != child
            has[owners[scores.parent_variables == parent]] = True
            sides = [allowed & (others | ~has), allowed & (others | has)]
            if trials[i] >= _RELIABLE:
                drops = rates[:, i] * shifts[:, i]
            else:
                drops = np.array([relaxation.probe(side, gap) for side in sides])
                self._drops[:, arcs[i]] += drops / shifts[:, i]
                self._trials[arcs[i]] += 1
            merit = (drops + _FLOOR * gap).prod()
            failures += 1
            if merit > most:
                chosen, most, failures = sides, merit, 0
        return chosen
