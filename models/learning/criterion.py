"""A score for families, in natural logarithms, from complete data.

Each score is a sum over the contingency table of the family, less a sum over that of the parents,
less a penalty. So a *set* of variables has the same sums whichever families it serves.
"""

import math
import numbers
from collections.abc import Callable

import numpy as np

from bayesat.models.arrays import Floats, Ints
from bayesat.models.errors import QueryError
from bayesat.models.jit import expect_steps
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.scoring_counts import group_rows, sum_cells

SCORES = ("bic", "aic", "bdeu", "k2", "loglik")
_ROW_VISITS = 40_000_000  # in one call of the kernel: under 0.1 s


class Criterion:
    """`ess` is BDeu's equivalent sample size. `check` may raise to end the work."""

    def __init__(
        self, dataset: Dataset, score: str, ess: float, check: Callable[[], object]
    ) -> None:
        self.rows = rows = group_rows(dataset, check)
        self.arities = arities = np.array([len(states) for states in dataset.states], float)
        cost = {"bic": math.log(max(dataset.case_count, 1)) / 2, "aic": 1.0}.get(score, 0.0)
        self.row_cost: Floats = cost * (arities - 1)
        """The penalty for each row of a child's table."""
        self.log_priors, self.log_shares = np.empty(0), np.zeros(len(arities))
        self.parent_column = np.zeros(len(arities), np.int64)
        if score == "bdeu":
            self.log_priors, self.log_shares = np.log([float(ess)]), np.log(arities)
        elif score == "k2":  # a cell of the family has prior 1, so one of the parents has the arity
            priors = np.union1d(arities, [1.0])
            self.log_priors = np.log(priors)
            self.parent_column = np.searchsorted(priors, arities)
        has_whole_cases = rows.weights[rows.weights > 0].min() * rows.unit >= 1
        self.cell_cost: Floats = np.log(arities) * (len(self.log_priors) > 0 and has_whole_cases)
        """The least that each occupied cell of a child's table costs."""


class Tallies:
    """The sums of those sets of a trie that have been counted."""

    def __init__(self, criterion: Criterion, trie: Ints, depth: int) -> None:
        self.trie, self._criterion, self._depth = trie, criterion, depth
        columns = max(1, len(criterion.log_priors))
        self._sums = np.empty((len(trie), columns))
        self.occupied = np.zeros(len(trie), np.int32)
        """The cells of each set that hold a case; zero until it is counted."""
        self.batch_size = max(1, _ROW_VISITS // (len(criterion.rows.weights) * depth * columns))

    def count(self, nodes: Ints) -> None:
        """Quickest in an order that keeps common prefixes together. Threads may share the work."""
        rows, priors = self._criterion.rows, self._criterion.log_priors
        terms = priors, self._criterion.log_shares, self._sums, self.occupied
        # Python's lgamma rounds otherwise, and would choose another of two equivalent graphs.
        expect_steps(math.inf if len(priors) else 2 * len(nodes) * len(rows.weights))
        sum_cells(rows, self.trie, nodes, self._depth, *terms)

    def fits(self, child: int | Ints, families: Ints, parents: Ints) -> Floats:
        """Scores before their penalties, from the nodes of sets with and without the child."""
        given = self._sums[parents, self._criterion.parent_column[child]]
        return np.asarray(self._sums[families, 0] - given)


def validate(dataset: Dataset, score: str, ess: float) -> None:
    if score not in SCORES:
        raise QueryError(f"there is no score {score!r}; the scores are {', '.join(SCORES)}")
    if not isinstance(ess, numbers.Real) or not 0 < ess < math.inf:
        raise QueryError(f"ess, the equivalent sample size, is a positive number, not {ess!r}")
    if not dataset.names or not dataset.case_count > 0:
        raise QueryError("there are no data to score")
    if dataset.codes.min() < 0:
        raise QueryError(
            f"{dataset.missing_cells:,} cells are missing, and local scores need complete data; "
            "`learn` handles that by structural EM"
        )
