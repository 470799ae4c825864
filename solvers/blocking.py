"""Ranking through blocking clauses, on RC2 or CP-SAT.

Clauses that pile up on one solver soon make it slow. So the assignments are kept in parts, each
with one that is already ranked, and a single clause blocks that one. When a part's runner-up is
ranked, a variable on which the two differ splits the part (Hamacher and Queyranne, 1985). A part is
solved only when its bound comes first.

Rounded costs order everything but runs of near ties, and a short run is sorted in fractions. At the
first long run, which may never end, the ranking starts again on costs that keep ties exact, with
the tie order as a second objective. Each neighbouring pair is then checked in fractions, and a pair
out of order doubles the precision.
"""

import functools
import heapq
import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded, above_cheapest, cost_of
from bayesat.encoders.exact_costs import exact_costs, precision_for, tie_costs
from bayesat.encoders.problem import Problem
from bayesat.encoders.simplify import Simplified, simplify
from bayesat.models.arrays import Ints, Numbers, starts
from bayesat.models.errors import SolverError
from bayesat.models.graph import FIRST_SYMBOL, FactorGraph
from bayesat.solvers.blocking_kernel import Kernel, kernel_of

Cheapest = Callable[[FactorGraph, Sequence[Numbers], Sequence[Ints], Budget], Ints | None]

_SHORT_RUN = 4
"""A run is long if it has this many more assignments than starting again would repeat."""


def rank_by_blocking(
    problem: Problem, solver: str, budgets: Callable[[], Budget]
) -> Iterator[tuple[Ints, str]]:
    """Every assignment of positive weight in order, by "maxsat" or "cpsat". Nothing is summed."""
    if solver == "cpsat":
        from bayesat.solvers.cpsat import cheapest
    else:
        from bayesat.solvers.rc2 import cheapest

    budget = budgets()
    # Entries that are equal as floats may differ, so simplification sees each as its own symbol.
    graph = problem.graph
    symbols = np.where(graph.weights == -np.inf, 0, graph.with_free_parameters().weights)
    simple = simplify(graph._replace(weights=symbols), np.ones(graph.cardinality.sum(), bool))
    if simple is None:
        return
    ranking = _Ranking(problem, simple, cheapest, budget)
    for states in ranking.in_order():
        yield simple.restore_states(states), solver
        ranking.budget = budgets()


class _Part(NamedTuple):
    """The kernel's assignments that avoid the `excluded` cells, other than `ranked`."""

    excluded: tuple[int, ...] = ()
    ranked: Ints | None = None


class _Solved(NamedTuple):
    part: _Part
    best: Ints


class _Deviation(NamedTuple):
    """The assignments that follow `states` up to a step of the kernel, and there take `state`."""

    states: list[int]
    step: int
    state: int


class _Ranking:
    def __init__(
        self, problem: Problem, simple: Simplified, cheapest: Cheapest, budget: Budget
    ) -> None:
        self.budget, self._cheapest = budget, cheapest
        self._explained = problem.explained[simple.graph.cardinality[problem.explained] > 1]
        positions = simple.graph.weights.astype(np.int64) - FIRST_SYMBOL
        logs = np.full(len(positions), -np.inf)
        logs[positions >= 0] = problem.graph.weights[positions[positions >= 0]]
        self._graph = simple.graph._replace(weights=logs)

        @functools.cache
        def exact(entry: int) -> Fraction:
            position = int(positions[entry])
            return problem.exact_entry(position) if position >= 0 else Fraction(0)

        self._exact = exact

    def in_order(self) -> Iterator[Ints]:
        ranked: list[Ints] = []
        for attempt in self._attempts():
            for rank, states in enumerate(attempt):
                if states is None:
                    break
                if rank == len(ranked):
                    ranked.append(states)
                    yield states
                elif not np.array_equal(states, ranked[rank]):
                    raise SolverError(f"a higher precision changed the explanation at {rank + 1}")
            else:
                return

    def _attempts(self) -> Iterator[Iterator[Ints | None]]:
        """Ever more precise rankings, which give None where they cannot tell what is next."""
        yield self._by_rounded_costs()
        entries = []
        for entry in range(len(self._graph.weights)):
            self.budget.check_time()
            entries.append(self._exact(entry))
        bits = precision_for(entries)
        for doublings in itertools.count():
            costs = exact_costs(self._graph, entries, bits << doublings, self.budget)
            yield self._by_exact_costs(costs)

    def _by_rounded_costs(self) -> Iterator[Ints | None]:
        kernel = kernel_of(self._graph, Rounded.of(self._graph).costs, [], self.budget)
        slack = 2 * self._graph.factor_count  # a unit for each table, and as much for float error
        run: list[Ints] = []
        done = last = 0
        for cost, states in self._by_cost(kernel, [kernel.costs]):
            if cost > last + slack:
                yield from sorted(run, key=functools.cmp_to_key(self._compare))
                done, run = done + len(run), []
            run.append(states)
            last = cost
            if len(run) >= done + _SHORT_RUN:
                yield None
        yield from sorted(run, key=functools.cmp_to_key(self._compare))

    def _by_exact_costs(self, costs: Numbers) -> Iterator[Ints | None]:
        # Elimination needs both objectives in one number, whose low bits are the tie order.
        ties = tie_costs(self._graph.cardinality, self._explained)
        shift = sum(table[0] for table in ties).bit_length()
        unary = zip(self._explained.tolist(), ties, strict=True)
        kernel = kernel_of(self._graph, costs << shift, unary, self.budget)
        objectives = [kernel.costs >> shift, kernel.costs & ((1 << shift) - 1)]
        found = (states for _, states in self._by_cost(kernel, objectives))
        for states, following in itertools.pairwise(itertools.chain(found, [None])):
            assert states is not None
            yield states if following is None or self._compare(states, following) < 0 else None

    def _by_cost(self, kernel: Kernel, objectives: list[Numbers]) -> Iterator[tuple[int, Ints]]:
        """Cheapest first. The `objectives`, taken in turn, order the kernel as its costs do."""
        graph, first_cell = kernel.graph, starts(kernel.graph.cardinality)
        objectives = [above_cheapest(graph, costs) for costs in objectives]
        queue: list[tuple[int, bool, int, _Part | _Solved | _Deviation]] = []
        arrivals = itertools.count()

        def push(cost: int, item: _Part | _Solved | _Deviation) -> None:
            heapq.heappush(queue, (cost, isinstance(item, _Part), next(arrivals), item))

        push(0, _Part())
        while queue:
            self.budget.check_time()
            cost, *_, item = heapq.heappop(queue)
            if isinstance(item, _Part):
                best = self._cheapest(graph, objectives, _nogoods(item, first_cell), self.budget)
                if best is not None:
                    push(cost_of(graph, kernel.costs, best), _Solved(item, best))
                continue
            if isinstance(item, _Solved):
                states, first_step = item.best.tolist(), 0
                for part in _split(item, first_cell):
                    push(cost, part)
            else:
                states, first_step = item.states.copy(), item.step + 1
                states[kernel.steps[item.step].variable] = item.state
            kernel.complete(states, first_step)
            yield cost, np.array(states, np.int64)
            for dearer, step, state in kernel.deviations(states, cost, first_step):
                push(dearer, _Deviation(states, step, state))

    def _compare(self, one: Ints, other: Ints) -> int:
        """Negative if `one` ranks first. Only the entries on which they differ are read."""
        ours, theirs = self._graph.entries_at(one), self._graph.entries_at(other)
        first, second = (
            (
                math.prod(map(self._exact, entries[ours != theirs].tolist())),
                states[self._explained].tolist(),
            )
            for entries, states in ((ours, one), (theirs, other))
        )
        return (first < second) - (first > second)


def _nogoods(part: _Part, first_cell: Ints) -> list[Ints]:
    nogoods = [np.array([cell]) for cell in part.excluded]
    if part.ranked is not None:
        nogoods.append((first_cell[:-1] + part.ranked)[np.diff(first_cell) > 1])
    return nogoods


def _split(solved: _Solved, first_cell: Ints) -> list[_Part]:
    """What is left of a part once its best is ranked."""
    (excluded, ranked), best = solved
    if ranked is None:
        return [_Part(excluded, best)]
    variable = np.flatnonzero(best != ranked)[0]
    taken = int(first_cell[variable] + best[variable])
    others = set(range(first_cell[variable], first_cell[variable + 1])) - {taken, *excluded}
    return [_Part((*excluded, taken), ranked), _Part((*excluded, *sorted(others)), best)]
