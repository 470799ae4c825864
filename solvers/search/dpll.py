"""Exhaustive DPLL with component caching (Sang et al. 2004), without recursion.

A component is a set of open variables that live cubes hold together. Its count is a sum over the
states of one variable; each term is the product of what propagation fixes and of the components
that remain. The search never looks at a weight: it records these sums and products as a trace.

A component is determined by its possible cells and its live cubes. Its key in the cache is the
exclusive or of their random 128-bit keys (Zobrist), so two collide with probability 2^-128.
"""

from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Floats, Ints, Numbers
from bayesat.models.jit import hot_kernel, inner_loop, int64
from bayesat.solvers.search.propagation import DEAD, Formula, Indices, assign, propagate, undo
from bayesat.solvers.search.trace import PRODUCT, SUM, Trace

EMPTY, FALSE = 0, -1  # in place of a gate's node, which is positive
_CONFLICTS_PER_HALVING = 128
_NANOSECONDS_PER_STEP = 2


def _record(fields: str) -> np.dtype[np.void]:
    return np.dtype([(name, np.int64) for name in fields.split()], align=True)


# A component that waits or is being counted. Its variables are `members[first:last]`. `cell` is
# the state of `variable` being tried, or -1. The marks are stack heights to go back to.
FRAME = _record("first last key check parent variable cell trail_mark sum_mark product_mark")
ENTRY = _record("key check node")
# `depth`, `height` and `top` are the heights of frames, trail and operands.
REGISTERS = _record("depth height top failed gates entries visit conflicts work")


class Stacks(NamedTuple):
    """The state of a search, apart from what grows: the cache and the trace."""

    registers: Numbers
    frames: Numbers
    operands: Indices
    """The inputs of the gates that are still open."""
    members: Indices
    queue: Indices
    seen_variable: Ints
    seen_cube: Ints
    keys: Ints
    """Two words for each leaf: cells, then cubes."""
    priority: Floats

    @classmethod
    def at_root(cls, formula: Formula, priority: Floats) -> "Stacks":
        variables, cubes = len(formula.choices), len(formula.missing)
        leaves = len(formula.owner) + cubes
        stacks = cls(
            np.zeros(1, REGISTERS),
            np.zeros(variables, FRAME),
            np.empty(2 * leaves, np.uint32),
            np.arange(variables, dtype=np.uint32),
            np.empty(variables, np.uint32),
            np.zeros(variables, np.int64),
            np.zeros(cubes, np.int64),
            np.random.PCG64(0).random_raw((leaves, 2)).view(np.int64),
            priority,
        )
        stacks.registers["depth"] = 1
        root = stacks.frames[0]
        root["last"], root["variable"], root["cell"] = variables, variables - 1, -1
        return stacks


@hot_kernel
def advance(formula: Formula, stacks: Stacks, cache: Numbers, trace: Trace, until: int) -> None:
    """Search until no frame is left, the work reaches `until`, or the cache or trace is full."""
    at, operands = stacks.registers[0], stacks.operands
    while at.depth and at.work < until:
        if (
            2 * at.entries >= len(cache)
            or at.gates + 3 > len(trace.start)
            or trace.start[at.gates] + at.top + 3 > len(trace.words)
        ):
            return
        frame = stacks.frames[at.depth - 1]
        if frame.cell < 0:
            frame.trail_mark, frame.sum_mark = at.height, at.top
            frame.cell = formula.first_cell[frame.variable]
        else:
            if at.failed:
                at.top, at.failed = frame.product_mark, False
            else:
                _close(stacks, trace, int64(PRODUCT), frame.product_mark)
            undo(formula, frame.trail_mark, at.height)
            at.height = frame.trail_mark
            frame.cell += 1
        end = formula.first_cell[frame.variable + 1]
        while frame.cell < end and not formula.possible[frame.cell]:
            frame.cell += 1

        if frame.cell < end:
            frame.product_mark = at.top
            height = assign(formula, frame.cell, at.height)
            at.failed, at.height, at.top, steps = propagate(
                formula, at.height, height, operands, at.top
            )
            if at.failed:
                at.conflicts += 1
                if at.conflicts % _CONFLICTS_PER_HALVING == 0:
                    for variable in range(len(formula.activity)):
                        formula.activity[variable] /= 2
            else:
                steps += _split(formula, stacks, cache)
            at.work += _NANOSECONDS_PER_STEP * (steps + 20)
            continue

        if at.top == frame.sum_mark:
            node, at.failed = FALSE, True
            at.depth = frame.parent
        else:
            if at.top > frame.sum_mark + 1:
                _close(stacks, trace, int64(SUM), frame.sum_mark)
            node = operands[at.top - 1]
            at.depth -= 1
        entry = cache[_slot(cache, frame.key, frame.check)]
        entry.key, entry.check, entry.node = frame.key, frame.check, node
        at.entries += 1


@hot_kernel
def rehash(old: Numbers, new: Numbers) -> None:
    for i in range(len(old)):
        if old[i].node != EMPTY:
            new[_slot(new, old[i].key, old[i].check)] = old[i]


@inner_loop
def _slot(cache: Numbers, key: int, check: int) -> int:
    """Where the key is or belongs, by linear probing."""
    slot = key & (len(cache) - 1)
    while cache[slot].node != EMPTY and (cache[slot].key != key or cache[slot].check != check):
        slot = (slot + 1) & (len(cache) - 1)
    return slot


@inner_loop
def _close(stacks: Stacks, trace: Trace, kind: int, mark: int) -> None:
    """Replace the operands above `mark` by a gate over them."""
    at = stacks.registers[0]
    end = trace.start[at.gates] + 1
    trace.words[end - 1] = kind
    for node in stacks.operands[mark : at.top]:
        trace.words[end] = node
        end += 1
    stacks.operands[mark], at.top = len(stacks.keys) + at.gates, mark + 1
    at.gates += 1
    trace.start[at.gates] = end


@inner_loop
def _split(formula: Formula, stacks: Stacks, cache: Numbers) -> int:
    """Find the components left of the top frame, and sort its members by them.

    A known one becomes an operand, and a new one a frame. Returns the steps taken.
    """
    at, queue, seen = stacks.registers[0], stacks.queue, stacks.seen_variable
    at.visit += 1
    visit, parent, cell_count = at.visit, at.depth, len(formula.owner)
    whole = stacks.frames[parent - 1]
    head = tail = whole.first
    back, steps = whole.last, 0
    for seed in stacks.members[whole.first : whole.last]:
        if formula.choices[seed] == 0:
            back -= 1
            queue[back] = seed
            continue
        if seen[seed] == visit:
            continue
        first, key, check, best, best_score = tail, 0, 0, seed, -np.inf
        queue[tail], seen[seed] = seed, visit
        tail += 1
        while head < tail:
            variable, live = queue[head], 0
            head += 1
            for cell in range(formula.first_cell[variable], formula.first_cell[variable + 1]):
                if not formula.possible[cell]:
                    continue
                key, check = key ^ stacks.keys[cell, 0], check ^ stacks.keys[cell, 1]
                uses = formula.uses[formula.use_start[cell] : formula.use_start[cell + 1]]
                steps += 2 + len(uses)
                for cube in uses:
                    if formula.missing[cube] >= DEAD:
                        continue
                    live += 1
                    if stacks.seen_cube[cube] == visit:
                        continue
                    stacks.seen_cube[cube] = visit
                    key ^= stacks.keys[cell_count + cube, 0]
                    check ^= stacks.keys[cell_count + cube, 1]
                    for i in range(formula.cube_start[cube], formula.cube_start[cube + 1]):
                        other = formula.owner[formula.cube_cells[i]]
                        if seen[other] != visit and formula.choices[other]:
                            queue[tail], seen[other] = other, visit
                            tail += 1
            # VSADS (Sang et al. 2005) within a level of the decomposition.
            score = live + formula.activity[variable] + stacks.priority[variable]
            if score > best_score:
                best, best_score = variable, score
        node = cache[_slot(cache, key, check)].node
        if node == FALSE:
            at.depth, at.failed = parent, True
            return steps
        if node == EMPTY:
            frame = stacks.frames[at.depth]
            frame.first, frame.last, frame.key, frame.check = first, tail, key, check
            frame.parent, frame.variable, frame.cell = parent, best, -1
            at.depth += 1
        else:
            stacks.operands[at.top] = node
            at.top += 1
    for i in range(whole.first, whole.last):
        stacks.members[i] = queue[i]
    return steps
