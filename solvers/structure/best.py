"""The best graph so far and a bound on the rest, kept where no limit can lose them."""

import math
from collections.abc import Callable

from bayesat.models.arrays import Ints
from bayesat.models.learning.local_scores import LocalScores

TOLERANCE = 1e-6


class BestGraph:
    """A search offers valid graphs and tightens the bound. A bound of -inf says there is none."""

    def __init__(
        self, scores: LocalScores, changed: Callable[["BestGraph"], None] = lambda _: None
    ) -> None:
        self._scores, self._changed = scores, changed
        self._best: tuple[float, Ints | None] = (-math.inf, None)  # one write, safe from Ctrl-C
        first, end = scores.family_start[:-1], scores.family_start[1:]
        self.bound = scores.total(first) if (first < end).all() else -math.inf
        self.solver = ""
        """What gave the bound."""

    @property
    def score(self) -> float:
        return self._best[0]

    @property
    def choice(self) -> Ints | None:
        return self._best[1]

    @property
    def is_optimal(self) -> bool:
        return self.bound <= self.score + TOLERANCE

    def offer(self, choice: Ints) -> None:
        score = self._scores.total(choice)
        if score > self.score:
            self._best = score, choice.copy()
            self._changed(self)

    def tighten(self, bound: float, solver: str) -> None:
        """No graph scores more than `bound`, or else than the best so far."""
        self.bound, self.solver = max(min(bound, self.bound), self.score), solver
        self._changed(self)
