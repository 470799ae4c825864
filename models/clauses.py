"""Clauses as tables.

A short clause is a table of ones with a single zero. A long one becomes a chain of definitions
`h1 = l1 or l2`, `h2 = h1 or l3`, ... that ends in a short clause (Tseitin 1968). Each assignment
extends to the new variables in just one way, so counts and maxima stay as they were.
"""

import itertools
from collections.abc import Iterable

import numpy as np

from bayesat.models.arrays import owners, starts
from bayesat.models.graph import FactorGraph

MAX_TABULATED = 6  # literals


def clause_graph(variable_count: int, clauses: Iterable[Iterable[int]]) -> FactorGraph:
    """Weight 1 where all clauses hold. Literal `v + 1` says that variable `v` is in state 1.

    The variables that chains define are numbered after the given ones.
    """
    short: list[list[int]] = []
    links: list[list[int]] = []
    for clause in clauses:
        literals = sorted(set(clause), key=abs)
        if len(set(map(abs, literals))) < len(literals):
            continue  # it always holds
        if len(literals) > MAX_TABULATED:
            so_far = literals[0]
            for literal in literals[1:-1]:
                variable_count += 1
                links.append([so_far, literal, variable_count])
                so_far = variable_count
            literals = [so_far, literals[-1]]
        short.append(literals)

    arity = np.fromiter(map(len, short + links), np.int64)
    flat = np.fromiter(itertools.chain.from_iterable(short + links), np.int64)
    scope_start, table_start = starts(arity), starts(2**arity)
    owner = owners(arity)
    stride = 2 ** (scope_start[owner + 1] - 1 - np.arange(len(flat)))
    all_false = table_start[:-1].copy()  # each table's entry at which its literals all fail
    np.add.at(all_false, owner, stride * (flat < 0))

    weights = np.ones(table_start[-1])
    first_link = len(short)
    weights[all_false[:first_link]] = 0
    # A link's last variable is false in the row where both literals fail, and true in the others.
    weights[table_start[first_link] :: 2] = 0
    weights[all_false[first_link:]] = 1
    weights[all_false[first_link:] + 1] = 0
    cardinality = np.full(variable_count, 2, np.int64)
    return FactorGraph(cardinality, scope_start, np.abs(flat) - 1, table_start, weights)
