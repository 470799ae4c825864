"""What incomplete rows say about a network's tables, from a circuit of its structure alone.

The circuit has a cell for every table entry. Here its tables are treated as indicators, set anew
for each estimate, so the flow through an entry is the posterior that a row used it. One batch thus
gives the expected counts of all tables (Darwiche 2003).
"""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import elimination_tree
from bayesat.encoders.ordering import find_order
from bayesat.models.arrays import Codes, Floats, Ints, starts
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Evaluator
from bayesat.solvers.circuit.rows import Rows, count_rows

_CELLS_PER_BATCH = 1 << 20  # of posteriors, which then stay in cache until they are added up
_FEWEST_ROWS = 64


class Expectations:
    """For one structure, and any weights laid out as its `weights` are."""

    def __init__(self, structure: FactorGraph, passes: float, budget: Budget) -> None:
        tree = elimination_tree(structure, find_order(structure, budget, passes, repeatable=True))
        budget.check_memory(16 * float(tree.sizes.sum()), f"EM at width {tree.width}")
        circuit = dense_circuit(structure, tree)
        circuit = circuit._replace(factor_count=0, variable_count=circuit.leaf_count)
        self._evaluator, self._budget = Evaluator(circuit, np.empty(0)), budget
        self._variables = structure.factor_count + np.arange(structure.variable_count)
        self._cardinality = structure.cardinality

    def counts(self, weights: Floats, codes: Codes, cases: Floats) -> tuple[Floats, Floats]:
        """The expected count of each entry, and each row's log-likelihood."""
        counts, log_likelihoods = np.zeros(len(weights)), np.empty(codes.shape[1])
        for rows in self._batches(len(log_likelihoods), len(weights)):
            answers = self._answers(weights, codes[:, rows], np.arange(len(weights)))
            log_likelihoods[rows] = answers.log_totals
            counts += np.einsum("er,r->e", answers.marginals, cases[rows])
        return counts, log_likelihoods

    def completed(self, weights: Floats, codes: Codes, random: np.random.Generator) -> Codes:
        """The rows with their gaps drawn from the posterior: one gap of each row at a time."""
        codes, first_cell = codes.copy(), starts(self._cardinality)
        cells = len(weights) + np.arange(first_cell[-1])
        for batch in self._batches(codes.shape[1], len(cells)):
            rows = np.arange(codes.shape[1])[batch]
            while len(rows := rows[(codes[:, rows] < 0).any(axis=0)]):
                posteriors = self._answers(weights, codes[:, rows], cells).marginals
                gaps, draws = codes[:, rows].argmin(axis=0), random.random(len(rows))
                for variable in np.unique(gaps):
                    own = gaps == variable
                    below = posteriors[first_cell[variable] : first_cell[variable + 1], own].cumsum(
                        0
                    )
                    codes[variable, rows[own]] = (below[:-1] <= draws[own] * below[-1]).sum(axis=0)
        return codes

    def _batches(self, rows: int, cells: int) -> list[slice]:
        size = max(_FEWEST_ROWS, math.ceil(_CELLS_PER_BATCH / cells)) * self._budget.threads
        return [slice(first, first + size) for first in range(0, rows, size)]

    def _answers(self, weights: Floats, codes: Codes, wanted: Ints) -> Rows:
        likelihoods = np.concatenate([weights, np.ones(self._cardinality.sum())])
        answers = np.empty(codes.shape[1]), np.empty((len(wanted), codes.shape[1]))
        rows = Rows(likelihoods, self._variables, np.ascontiguousarray(codes), wanted, *answers)
        count_rows(self._evaluator, rows, self._budget)
        return rows
