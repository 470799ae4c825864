"""Tables as weighted cubes: conjunctions of cells that multiply the weight when they hold.

A cube of weight 0 is the negation of a clause. Each entry other than 1 is widened axis by axis, as
in Espresso's EXPAND, since short cubes propagate sooner and hold fewer variables together. Cubes
of positive weight overlap only where the table is 0.
"""

from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Floats, Ints, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel


class Cubes(NamedTuple):
    """One variable is added, last: the root. Its only cell is in every cube that must act before
    any decision, so the search begins like any other branch."""

    first_cell: Ints
    start: Ints
    cells: Ints
    weights: Floats


def cubes_of(graph: FactorGraph, possible: Flags, budget: Budget) -> Cubes:
    """Of the graph's tables, and of the cells that are not `possible`."""
    graph = graph.with_unary(possible.astype(float))
    sizes = graph.table_sizes
    owners = np.searchsorted(graph.table_start, np.flatnonzero(graph.weights != 1), "right") - 1
    count, length = len(owners), int(graph.arities[owners].sum()) + len(owners)
    budget.check_memory(8 * (3 * count + length) + 17 * len(graph.weights), "the search")
    cubes = Cubes(
        starts(np.append(graph.cardinality, 1)),
        np.zeros(count + 1, np.int64),
        np.empty(length, np.int64),
        np.empty(count),
    )
    count = _cover(graph, cubes, graph.weights == 1, np.empty(sizes.max(initial=0), np.int64))
    start = cubes.start[: count + 1]
    return Cubes(cubes.first_cell, start, cubes.cells[: start[-1]], cubes.weights[:count])


@hot_kernel
def _cover(graph: FactorGraph, cubes: Cubes, covered: Flags, members: Ints) -> int:
    """Fill `cubes` and return their number. `members` lists the entries of the growing cube."""
    count = length = 0
    for factor in range(len(graph.table_start) - 1):
        first, last = graph.table_start[factor], graph.table_start[factor + 1]
        for entry in range(first, last):
            if covered[entry]:
                continue
            weight = graph.weights[entry]
            members[0], size, stride = entry, 1, last - first
            for axis in range(graph.scope_start[factor], graph.scope_start[factor + 1]):
                variable = graph.scope_variables[axis]
                states = graph.cardinality[variable]
                stride //= states
                state = (entry - first) // stride % states
                grown = size
                while grown < size * states:
                    other = (state + grown // size) % states
                    member = members[grown % size] + (other - state) * stride
                    found = graph.weights[member]
                    if found != 0 and (found != weight or covered[member]):
                        break
                    members[grown] = member
                    grown += 1
                if grown == size * states:
                    size = grown
                else:
                    cubes.cells[length] = cubes.first_cell[variable] + state
                    length += 1
            for i in range(size):
                covered[members[i]] |= graph.weights[members[i]] == weight
            if length - cubes.start[count] <= (weight == 0):
                cubes.cells[length] = cubes.first_cell[-2]
                length += 1
            cubes.weights[count] = weight
            count += 1
            cubes.start[count] = length
    return count
