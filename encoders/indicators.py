"""The literals that say which state each variable is in.

A variable with two states is one Boolean, true in its second state. Any other has a Boolean for
each state, exactly one of which holds. So assignments and models correspond one to one.
"""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesat.models.arrays import Flags, Ints, starts


@dataclass(frozen=True, eq=False)
class Indicators:
    """Variable `v` is in state `s` when `literals[first_cell[v] + s]` holds.

    The Booleans are 1 to `boolean_count`, in the order of their variables.
    """

    first_cell: Ints
    literals: Ints
    boolean_count: int

    @classmethod
    def of(cls, cardinality: Ints) -> "Indicators":
        first_cell = starts(cardinality)
        negated = np.zeros(first_cell[-1], bool)
        negated[first_cell[:-1][cardinality == 2]] = True
        booleans = np.cumsum(~negated, dtype=np.int64)
        literals = np.where(negated, -(booleans + 1), booleans)
        return cls(first_cell, literals, int(booleans.max(initial=0)))

    def of_variable(self, variable: int) -> Ints:
        """A literal for each state."""
        return self.literals[self.first_cell[variable] : self.first_cell[variable + 1]]

    def exactly_one(self) -> Iterator[list[int]]:
        """The clauses that put every variable in one state."""
        yield from self.at_least_one()
        yield from self.at_most_one()

    def at_least_one(self) -> Iterator[list[int]]:
        """The clauses that put every variable in some state."""
        return self._unpaired()

    def at_most_one(self, max_states: float = math.inf) -> Iterator[list[int]]:
        """A clause for each pair of states of each variable with up to `max_states` of them."""
        for literals in self._unpaired():
            if len(literals) <= max_states:
                yield from ([-one, -other] for one, other in itertools.combinations(literals, 2))

    def forbidding(self, scope: Ints, entries: Ints) -> Ints:
        """For each flat position in a table over `scope`, a row: the clause that rules it out."""
        clauses = np.empty((len(entries), len(scope)), np.int64)
        for axis in reversed(range(len(scope))):
            literals = self.of_variable(scope[axis])
            entries, states = np.divmod(entries, len(literals))
            clauses[:, axis] = -literals[states]
        return clauses

    def decode(self, model: Sequence[int] | Ints) -> Ints:
        """Each variable's first state that holds. A Boolean missing from `model` is false."""
        values = values_in(model, self.boolean_count)
        return first_holding(values[np.abs(self.literals)] == (self.literals > 0), self.first_cell)

    def _unpaired(self) -> Iterator[list[int]]:
        """The literals of each variable that has a Boolean for every state."""
        literals = self.literals.tolist()
        runs = itertools.pairwise(self.first_cell.tolist())
        return (literals[first:end] for first, end in runs if end - first != 2)


def values_in(model: Sequence[int] | Ints, boolean_count: int) -> Flags:
    """The value of each Boolean, from index 1. One that `model` does not make true is false."""
    true = np.asarray(model, np.int64)
    values = np.zeros(boolean_count + 1, bool)
    values[true[(true > 0) & (true <= boolean_count)]] = True
    return values


def first_holding(holds: Flags, first_cell: Ints) -> Ints:
    """For each variable, the first state whose cell holds."""
    holding, first = np.flatnonzero(holds), first_cell[:-1]
    return holding[np.searchsorted(holding, first)] - first
