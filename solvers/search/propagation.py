"""Unit propagation over cubes, with a trail to take it back.

An event on the trail is `2 * cell` for a cell ruled out, and `2 * cell + 1` for a cell that holds.
Each cube counts the cells that it is missing, and `DEAD` more for each that is ruled out.
Counters do better than watched literals here, since finding components asks of every cube whether
it is still live.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from bayesat.models.arrays import Flags, Floats, Ints, owners, starts
from bayesat.models.jit import inner_loop
from bayesat.solvers.search.cubes import Cubes

DEAD = 64  # more than the cells of any cube, whose table would have 2^63 entries
Indices = NDArray[np.uint32]  # unsigned, so that numba does not test them for being negative


class Formula(NamedTuple):
    """Cubes, indexed both ways, under a partial assignment."""

    first_cell: Indices
    owner: Indices
    """The variable of each cell."""
    cube_start: Indices
    cube_cells: Indices
    use_start: Indices
    uses: Indices
    """The cubes of each cell."""
    forbidden: Flags
    missing: NDArray[np.int32]
    possible: Flags
    choices: Ints
    """For each variable, the number of its possible cells, or 0 once it is assigned."""
    trail: Indices
    activity: Floats
    """For each variable, its part in recent conflicts."""

    @classmethod
    def of(cls, cubes: Cubes) -> "Formula":
        cardinality, lengths = np.diff(cubes.first_cell), np.diff(cubes.start)
        cell_count = cubes.first_cell[-1]
        indices: list[Any] = [
            cubes.first_cell,
            owners(cardinality),
            cubes.start,
            cubes.cells,
            starts(np.bincount(cubes.cells, minlength=cell_count)),
            owners(lengths)[np.argsort(cubes.cells, kind="stable")],
        ]
        return cls._make(
            [
                *(array.astype(np.uint32) for array in indices),
                cubes.weights == 0,
                lengths.astype(np.int32),
                np.ones(cell_count, bool),
                cardinality,
                np.empty(cell_count, np.uint32),
                np.zeros(len(cardinality)),
            ]
        )


@inner_loop
def assign(formula: Formula, cell: int, height: int) -> int:
    """Put a decision on the trail, and return the trail's new height."""
    variable = formula.owner[cell]
    for other in range(formula.first_cell[variable], formula.first_cell[variable + 1]):
        if formula.possible[other]:
            formula.possible[other] = other == cell
            formula.trail[height] = 2 * other + (other == cell)
            height += 1
    formula.choices[variable] = 0
    return height


@inner_loop
def propagate(
    formula: Formula, head: int, height: int, operands: Indices, top: int
) -> tuple[bool, int, int, int]:
    """Follow up the events from `head` on, and push the cells and cubes that come to hold.

    Returns whether there was a conflict, the heights of trail and operands, and the steps taken.
    """
    conflict, steps = False, 0
    while head < height:
        cell, holds = formula.trail[head] >> 1, formula.trail[head] & 1
        head += 1
        uses = formula.uses[formula.use_start[cell] : formula.use_start[cell + 1]]
        steps += 4 + len(uses)
        if not holds:
            for cube in uses:
                formula.missing[cube] += DEAD
            continue
        operands[top] = cell
        top += 1
        for cube in uses:
            formula.missing[cube] -= 1
            if formula.missing[cube] > 1 or conflict:
                continue
            if not formula.forbidden[cube]:
                if formula.missing[cube] == 0:
                    operands[top] = len(formula.owner) + cube
                    top += 1
                continue
            conflict = formula.missing[cube] == 0
            for i in range(formula.cube_start[cube], formula.cube_start[cube + 1]):
                last = formula.cube_cells[i]
                variable = formula.owner[last]
                if conflict:
                    formula.activity[variable] += 1
                elif formula.choices[variable] and formula.possible[last]:
                    formula.possible[last] = False
                    formula.choices[variable] -= 1
                    formula.trail[height] = 2 * last
                    height += 1
                    if formula.choices[variable] == 1:
                        left = np.int64(formula.first_cell[variable])
                        while not formula.possible[left]:
                            left += 1
                        formula.choices[variable] = 0
                        formula.trail[height] = 2 * left + 1
                        height += 1
    return conflict, height, top, steps


@inner_loop
def undo(formula: Formula, mark: int, height: int) -> None:
    for event in formula.trail[mark:height]:
        cell, holds = event >> 1, event & 1
        formula.possible[cell] = True
        change = 1 if holds else -DEAD
        for cube in formula.uses[formula.use_start[cell] : formula.use_start[cell + 1]]:
            formula.missing[cube] += change
        formula.choices[formula.owner[cell]] += 1
