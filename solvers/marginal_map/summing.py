"""Sum first: what is left is a problem with nothing to sum, which any MPE solver can take."""

import functools
import math
from collections.abc import Callable
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.constrained_order import SumOrder, parts_of, sum_order
from bayesat.encoders.problem import Problem
from bayesat.models.arrays import Flags, Ints
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.eliminate import sum_variables
from bayesat.solvers.marginal_map.exact import Table, eliminate_exactly, symbols_of, tables_of

_WORTH_ORDERING, _MOST_ENTRIES = 3e6, 1e12
_MOST_LEFT = 2.0**32
_BYTES_PER_ENTRY = 24  # as a layer, as its logs, and in the new graph
_PASSES = 2
_ALL = slice(None)


def to_sum(problem: Problem) -> Flags:
    """The summed variables, and the defined ones that may depend on them."""
    unexplained = problem.graph.cardinality > 1
    unexplained[problem.explained] = False
    if not (unexplained & ~problem.summed).any() or not problem.summed.any():
        return problem.summed
    part = parts_of(problem.graph, unexplained).of_variable
    return np.isin(part, part[problem.summed])


def quick_plan(problem: Problem, budget: Budget) -> SumOrder:
    """A greedy order. Its entries are infinite if no order can make the sums fit."""
    summed = to_sum(problem)
    if not summed.any():
        return SumOrder(np.empty(0, np.int64), 0, 0)
    with budget.attempt():
        plan = sum_order(problem.graph, summed, budget, passes=0)
        budget.check_memory(_BYTES_PER_ENTRY * plan.left, "what the sums leave")
        return plan if plan.left <= _MOST_LEFT else plan._replace(entries=math.inf)
    return SumOrder(np.flatnonzero(summed), math.inf, math.inf)


def improved(problem: Problem, plan: SumOrder, budget: Budget) -> SumOrder:
    """After a search for a better order, where one could pay."""
    if not _WORTH_ORDERING < plan.entries < math.inf:
        return plan
    return sum_order(problem.graph, to_sum(problem), budget, _PASSES)


def sum_out(problem: Problem, plan: SumOrder, budgets: Callable[[], Budget]) -> Problem | None:
    """The same ranking with nothing left to sum, or None if the sums do not fit."""
    if not len(plan.order):
        return problem
    if plan.entries > _MOST_ENTRIES:
        return None
    budget = budgets()
    with budget.attempt():
        rest = sum_variables(problem.graph, plan.order, budget)
        entry = functools.cache(_SummedEntries(problem, plan.order, rest, budgets).at)
        return Problem(rest, problem.explained, np.zeros_like(problem.summed), entry)
    return None


class _SummedEntries:
    """Exact entries of what is left, worked out only when a near tie asks for one.

    Its tables are the untouched ones, one for each part that has a boundary, in the order in which
    the parts end, and a constant for all other parts.
    """

    def __init__(
        self, problem: Problem, order: Ints, rest: FactorGraph, budgets: Callable[[], Budget]
    ) -> None:
        self._problem, self._order, self._rest, self._budgets = problem, order, rest, budgets

    def at(self, position: int) -> Fraction:
        graph, rest = self._problem.graph, self._rest
        factor = int(np.searchsorted(rest.table_start, position, "right")) - 1
        offset = position - int(rest.table_start[factor])
        untouched, sources = self._layout
        if factor < len(untouched):
            return self._problem.exact_entry(int(graph.table_start[untouched[factor]]) + offset)
        order, tables = sources[factor - len(untouched)]
        states = np.unravel_index(offset, rest.table(factor).shape)
        fixed = dict(zip(rest.scope(factor).tolist(), states, strict=True))
        cut = [
            (
                [v for v in scope if v not in fixed],
                table[(*(fixed.get(v, _ALL) for v in scope), ...)],
            )
            for scope, table in tables
        ]
        summed = np.broadcast_to(True, graph.variable_count)
        entry, budget = self._problem.exact_entry, self._budgets()
        return eliminate_exactly(cut, order, graph.cardinality, summed, entry, budget)

    @functools.cached_property
    def _layout(self) -> tuple[Ints, list[tuple[Ints, list[Table]]]]:
        """The untouched factors; and for each new table, the variables and tables that it sums."""
        graph = symbols_of(self._problem.graph)
        summed = np.isin(np.arange(graph.variable_count), self._order)
        parts = parts_of(graph, summed)
        touched = np.flatnonzero(parts.of_factor >= 0).tolist()
        bounded = {parts.of_factor[f] for f in touched if not summed[graph.scope(f)].all()}
        latest_first = dict.fromkeys(parts.of_variable[self._order[::-1]])
        number = {p: n for n, p in enumerate(p for p in reversed(latest_first) if p in bounded)}
        orders: list[list[int]] = [[] for _ in range(len(number) + 1)]
        factors: list[list[int]] = [[] for _ in orders]
        for variable in self._order.tolist():
            orders[number.get(parts.of_variable[variable], -1)].append(variable)
        for factor in touched:
            factors[number.get(parts.of_factor[factor], -1)].append(factor)
        sources = [
            (np.array(order, np.int64), tables_of(graph, own))
            for order, own in zip(orders, factors, strict=True)
        ]
        return np.flatnonzero(parts.of_factor < 0), sources
