"""The cheapest assignment as a 0-1 linear program, in CP-SAT's text format.

A table has a Boolean for each possible entry, and those that agree with a state sum to that state's
indicator. The linear relaxation is then the local polytope (Wainwright and Jordan, 2008). Three
kinds of table need less:

- One over a single variable charges the indicators themselves.
- One of 2 x 2 is a polynomial in two Booleans, and needs a third for their product.
- One whose entries mostly cost nothing has a clause for each of the others.

Booleans count from 1 and negate by sign, as in `Indicators`, so CP-SAT's variable 0 is always true.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesat.encoders.costs import cells_of, factor_of
from bayesat.encoders.indicators import Indicators
from bayesat.models.arrays import Flags, Ints, Numbers
from bayesat.models.graph import FactorGraph

_SPARSE = 4
"""A table gets clauses if it has this many entries for each that costs something or is zero."""


class Program(NamedTuple):
    indicators: Indicators
    text: str
    """The variables and constraints, one to a line."""
    objectives: list[Numbers]
    """For each array of costs, a coefficient for each variable. The first is the constant."""


def encode(graph: FactorGraph, objectives: Sequence[Numbers]) -> Program:
    """For a graph in logarithms, and one or more arrays of costs on it."""
    builder = _Builder(graph, np.stack(objectives))
    possible = graph.weights > -np.inf
    priced = (builder.costs != 0).any(axis=0)
    zeros, costly = (np.add.reduceat(each, graph.table_start[:-1]) for each in (~possible, priced))
    size, arity = graph.table_sizes, graph.arities
    unary = arity == 1
    square = (arity == 2) & (size == 4) & (costly > 0) & (zeros == 0)
    square[square] = graph.cardinality[graph.scope_variables[graph.scope_start[:-1][square]]] == 2
    sparse = (_SPARSE * (zeros + costly) <= size) | (costly == 0) & (zeros <= 2 * (size - zeros))
    sparse = (sparse | (arity == 0)) & ~unary & ~square
    tied = ~(unary | square | sparse)

    factor = builder.factor
    builder.forbid(~tied[factor] & ~possible)
    builder.charge_states(unary[factor] & priced)
    builder.charge_squares(graph.table_start[:-1][square])
    builder.charge_by_clauses(sparse[factor] & priced)
    builder.tie(tied, tied[factor] & possible)
    return builder.finish()


def constraints(kind: str, rows: Ints) -> str:
    """A constraint on each row of literals."""
    return "".join(_constraint(kind, row) for row in _references(rows).tolist())


def _constraint(kind: str, references: list[int]) -> str:
    return f"constraints{{{kind}{{literals:{references}}}}}\n"


def _references(literals: Ints) -> Ints:
    return literals - (literals < 0)


class _Builder:
    def __init__(self, graph: FactorGraph, costs: Numbers) -> None:
        self.graph, self.costs, self.factor = graph, costs, factor_of(graph)
        self.indicators = Indicators.of(graph.cardinality)
        self.count = self.indicators.boolean_count + 1
        self.parts = [_constraint("exactly_one", row) for row in self.indicators.at_least_one()]
        self.terms: list[tuple[Ints, Numbers]] = []

    def forbid(self, entries: Flags) -> None:
        self.parts += [constraints("bool_or", -rows) for _, rows in self._literals(entries)]

    def charge_states(self, entries: Flags) -> None:
        self.terms += [(rows[:, 0], self.costs[:, at]) for at, rows in self._literals(entries)]

    def charge_squares(self, first: Ints) -> None:
        for last, cells in cells_of(self.graph, first + 3):
            x, y = self.indicators.literals[cells].T
            both = self._fresh(len(x))
            c00, c01, c10, c11 = (self.costs[:, last - back] for back in (3, 2, 1, 0))
            self.terms += [(0 * x, c00), (x, c10 - c00), (y, c01 - c00)]
            self.terms.append((both, c11 - c10 - c01 + c00))
            for clause in ([-both, x], [-both, y], [both, -x, -y]):
                self.parts.append(constraints("bool_or", np.column_stack(clause)))

    def charge_by_clauses(self, entries: Flags) -> None:
        for at, rows in self._literals(entries):
            picked = self._fresh(len(at))
            self.terms.append((picked, self.costs[:, at]))
            self.parts.append(constraints("bool_or", np.column_stack([-rows, picked])))

    def tie(self, tables: Flags, entries: Flags) -> None:
        """Each state of each table's variables is off, or else exactly one of its entries is on."""
        graph, first_cell = self.graph, self.indicators.first_cell.tolist()
        references = _references(-self.indicators.literals).tolist()
        rows = {
            (table, cell): [references[cell]]
            for table in np.flatnonzero(tables).tolist()
            for variable in graph.scope(table).tolist()
            for cell in range(first_cell[variable], first_cell[variable + 1])
        }
        for at, cells in cells_of(graph, np.flatnonzero(entries)):
            picked = self._fresh(len(at))
            self.terms.append((picked, self.costs[:, at]))
            owners, booleans = self.factor[at].tolist(), picked.tolist()
            for column in cells.T.tolist():
                for table, cell, boolean in zip(owners, column, booleans, strict=True):
                    rows[table, cell].append(boolean)
        self.parts += [_constraint("exactly_one", row) for row in rows.values()]

    def finish(self) -> Program:
        coefficients = np.zeros((self.count, len(self.costs)), object)
        for literals, costs in self.terms:
            prices, negated = costs.T.astype(object), literals < 0
            np.add.at(coefficients, np.abs(literals), np.where(negated[:, None], -prices, prices))
            coefficients[0] += prices[negated].sum(axis=0)
        booleans = itertools.repeat("variables{domain:[0,1]}\n", self.count - 1)
        text = "".join(["variables{domain:[1,1]}\n", *booleans, *self.parts])
        return Program(self.indicators, text, list(coefficients.T))

    def _literals(self, entries: Flags) -> Iterator[tuple[Ints, Ints]]:
        for at, cells in cells_of(self.graph, np.flatnonzero(entries)):
            yield at, self.indicators.literals[cells]

    def _fresh(self, count: int) -> Ints:
        self.count += count
        return np.arange(self.count - count, self.count)
