"""A model as flat arrays: the form that encoders and kernels read."""

import math
from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Codes, Floats, Ints, Numbers, log_of_each, owners, starts

FIRST_SYMBOL = 2


class FactorGraph(NamedTuple):
    """Variables and factors by number. An assignment weighs the product of its table entries.

    Simplification and encoding only ask whether a weight is 0, is 1, or equals another. So
    `weights` may hold symbols in place of numbers: 0, 1, and one whole number from `FIRST_SYMBOL`
    up for each other value. Exact arithmetic and compilation from structure alone rest on that.
    Optimisation works on graphs whose weights are logarithms, and says so where it does.
    """

    cardinality: Ints
    scope_start: Ints
    scope_variables: Ints
    table_start: Ints
    weights: Floats
    """All tables end to end, each with the last variable of its scope changing fastest."""

    @classmethod
    def pack(
        cls, cardinality: Sequence[int], scopes: Sequence[Sequence[int]], tables: Sequence[Numbers]
    ) -> "FactorGraph":
        return cls(
            np.array(cardinality, np.int64),
            starts([len(scope) for scope in scopes]),
            np.array([variable for scope in scopes for variable in scope], np.int64),
            starts([table.size for table in tables]),
            np.concatenate([np.empty(0), *tables], axis=None, dtype=float, casting="unsafe"),
        )

    @property
    def variable_count(self) -> int:
        return len(self.cardinality)

    @property
    def factor_count(self) -> int:
        return len(self.scope_start) - 1

    @property
    def arities(self) -> Ints:
        return self.scope_start[1:] - self.scope_start[:-1]

    @property
    def table_sizes(self) -> Ints:
        return self.table_start[1:] - self.table_start[:-1]

    def scope(self, factor: int) -> Ints:
        return self.scope_variables[self.scope_start[factor] : self.scope_start[factor + 1]]

    def table(self, factor: int) -> Floats:
        """A view with one axis for each variable of the scope."""
        entries = self.weights[self.table_start[factor] : self.table_start[factor + 1]]
        return entries.reshape(self.cardinality[self.scope(factor)])

    def entries_at(self, states: Ints) -> Ints:
        """For each factor, the position in `weights` that an assignment of all variables picks."""
        from bayesat.models.picking import pick

        assert len(states) == self.variable_count
        picked = self.table_start[:-1].copy()
        pick(*self[:3], states, picked)
        return picked

    def log_weight(self, states: Ints) -> float:
        """Of an assignment of all variables, in a graph whose weights are logarithms."""
        return math.fsum(self.weights[self.entries_at(states)].tolist())

    def log_weights(self, states: Codes) -> Floats:
        """The log weight of many assignments, given as a row of states for each variable."""
        total = np.zeros(states.shape[1])
        with np.errstate(divide="ignore"):
            for factor in range(self.factor_count):
                total += np.log(self.table(factor))[tuple(states[self.scope(factor)])]
        return total

    def in_logs(self) -> "FactorGraph":
        return self._replace(weights=log_of_each(self.weights))

    def with_unary(self, likelihoods: Floats) -> "FactorGraph":
        """With one more factor for each variable whose cells do not all weigh 1."""
        if not len(weighted := (likelihoods != 1).nonzero()[0]):
            return self
        owner = owners(self.cardinality)
        variables = np.unique(owner[weighted])
        scope_ends = self.scope_start[-1] + 1 + np.arange(len(variables))
        table_ends = self.table_start[-1] + self.cardinality[variables].cumsum()
        return FactorGraph(
            self.cardinality,
            np.concatenate([self.scope_start, scope_ends]),
            np.concatenate([self.scope_variables, variables]),
            np.concatenate([self.table_start, table_ends]),
            np.concatenate([self.weights, likelihoods[np.isin(owner, variables)]]),
        )

    def with_free_parameters(self) -> "FactorGraph":
        """The structure alone: entry `i` becomes the symbol `FIRST_SYMBOL + i`, zeros included."""
        return self._replace(weights=np.arange(len(self.weights), dtype=float) + FIRST_SYMBOL)


class ExactGraph(NamedTuple):
    """A graph of symbols, and the fraction that each symbol stands for."""

    graph: FactorGraph
    meaning: Numbers

    @classmethod
    def of(cls, structure: FactorGraph, tables: Iterable[Numbers]) -> "ExactGraph":
        symbols, meaning, weights = {(0, 1): 0, (1, 1): 1}, [Fraction(0), Fraction(1)], []
        for table in tables:
            for entry in table.flat:
                weights.append(symbols.setdefault(entry.as_integer_ratio(), len(symbols)))
                if len(symbols) > len(meaning):
                    meaning.append(entry)
        graph = structure._replace(weights=np.array(weights, float))
        return cls(graph, np.fromiter(meaning, object))

    def fractions(self, symbols: Floats) -> Numbers:
        return self.meaning[symbols.astype(np.int64)]
