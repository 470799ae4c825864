"""Counting by search: runs the kernel in short turns, and gives it room as the budget allows."""

import math
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget, format_bytes
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Floats, Ints, Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import ExactGraph, FactorGraph
from bayesat.solvers.circuit.evaluator import Count
from bayesat.solvers.search.branching import priorities
from bayesat.solvers.search.cubes import Cubes, cubes_of
from bayesat.solvers.search.dpll import ENTRY, Stacks, advance, rehash
from bayesat.solvers.search.propagation import Formula
from bayesat.solvers.search.trace import Trace, evaluate, evaluate_exactly

_WORK_PER_TURN = 50_000_000
_FIRST_ROOM = 1 << 10
_MAX_GATES = 1 << 31  # nodes are numbered in 32 bits
_BYTES_PER_USE = 48  # of a cell in a cube, while the cubes are indexed
_BYTES_PER_VALUE = 24  # mantissa, exponent and flow


def count_by_search(
    graph: FactorGraph,
    likelihoods: Floats,
    order: Ints | None,
    budget: Budget,
    marginals: bool,
    max_work: float = math.inf,
) -> Count | None:
    """The count, or None if it takes more than `max_work`: repeatable units of about 1 ns.

    An elimination `order` guides the branching. Any order, or none, gives the same count.
    """
    cubes = cubes_of(graph, likelihoods != 0, budget)
    trace = _search(cubes, priorities(graph, order), budget, max_work)
    if trace is None:
        return None
    if len(trace.words) == 0:
        return Count(-math.inf, None)
    leaves = np.concatenate([likelihoods, [1], cubes.weights])
    log_total, posterior = evaluate(trace, leaves, budget, marginals)
    return Count(log_total, None if posterior is None else posterior[: len(likelihoods)])


def count_exactly_by_search(
    exact: ExactGraph,
    likelihoods: Numbers,
    order: Ints | None,
    budget: Budget,
    marginals: bool,
    max_work: float = math.inf,
) -> tuple[Fraction, Numbers | None] | None:
    """As `count_by_search`, with the likelihoods, the total and the posteriors in fractions."""
    cubes = cubes_of(exact.graph, likelihoods != 0, budget)
    trace = _search(cubes, priorities(exact.graph, order), budget, max_work)
    if trace is None:
        return None
    if len(trace.words) == 0:
        return Fraction(0), None
    leaves = np.concatenate([likelihoods, [1], exact.fractions(cubes.weights)], dtype=object)
    total, posterior = evaluate_exactly(trace, leaves, budget, marginals)
    return total, None if posterior is None else posterior[: len(likelihoods)]


def _search(cubes: Cubes, priority: Floats, budget: Budget, max_work: float) -> Trace | None:
    """The trace, which is empty if no assignment is possible. None if the work runs out."""
    budget.check_memory(_BYTES_PER_USE * len(cubes.cells), "the search")
    formula = Formula.of(cubes)
    stacks = Stacks.at_root(formula, priority)
    at = stacks.registers[0]
    cache = np.zeros(_FIRST_ROOM, ENTRY)
    start, words = np.zeros(_FIRST_ROOM, np.int64), np.empty(_FIRST_ROOM, np.uint32)

    def reserve(more: int) -> None:
        held = sum(array.nbytes for array in (*cubes, *formula, *stacks, cache, start, words))
        if 2 * held + more > budget.memory_limit:  # the allocator may keep what was outgrown
            limit = format_bytes(budget.memory_limit)
            raise LimitExceeded(f"the search needs more than the memory limit of {limit}")

    def doubled(array: Numbers) -> Numbers:
        reserve(2 * array.nbytes)
        larger = np.empty(2 * len(array), array.dtype)
        larger[: len(array)] = array
        return larger

    with Progress("Searching", 1) as progress:
        shown = 0.0
        while at["depth"]:
            budget.check_time()
            if at["work"] >= max_work:
                return None
            if 2 * at["entries"] >= len(cache):
                reserve(2 * cache.nbytes)
                cache = _rehashed(cache, budget)
            if at["gates"] + 3 > len(start):
                if len(start) >= _MAX_GATES:
                    raise LimitExceeded(f"the search needs over {_MAX_GATES:,} gates")
                start = doubled(start)
            while start[at["gates"]] + at["top"] + 3 > len(words):
                words = doubled(words)
            until = math.ceil(min(at["work"] + _WORK_PER_TURN, max_work))
            advance(formula, stacks, cache, Trace(start, words), until)
            done = max(shown, _share_done(formula, stacks), at["work"] / max_work)
            progress.advance(done - shown)
            shown = done
    gates = 0 if at["failed"] else int(at["gates"])
    reserve(_BYTES_PER_VALUE * (len(stacks.keys) + gates) - cache.nbytes)
    return Trace(start[: gates + 1], words[: start[gates]])


def _rehashed(cache: Numbers, budget: Budget) -> Numbers:
    larger = np.zeros(2 * len(cache), ENTRY)
    for part in np.array_split(cache, 1 + len(cache) // 2**20):
        budget.check_time()
        rehash(part, larger)
    return larger


def _share_done(formula: Formula, stacks: Stacks) -> float:
    """How far the search is, if all branches of a decision were equally long."""
    frames = stacks.frames[: stacks.registers[0]["depth"]]
    frames = frames[frames["cell"] >= 0]
    first, last = formula.first_cell[frames["variable"]], formula.first_cell[frames["variable"] + 1]
    with np.errstate(under="ignore"):
        return float((frames["cell"] - first) @ np.cumprod(1 / (last - first)))
