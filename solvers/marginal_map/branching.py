"""The search tree over the explained variables, with a bound at each node and counts at its leaves.

Nodes condition a graph of symbols, so that a bound and its exact twin come from one relaxation.
"""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import busiest_last, entries_of, find_order
from bayesat.encoders.problem import Problem
from bayesat.encoders.simplify import Simplified, fixing, simplify
from bayesat.models.arrays import Flags, Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FIRST_SYMBOL, FactorGraph
from bayesat.solvers.circuit.eliminate import Maxima
from bayesat.solvers.marginal_map.exact import eliminate_exactly, symbols_of, tables_of
from bayesat.solvers.marginal_map.relaxation import Relaxation, relax
from bayesat.solvers.marginal_map.summing import to_sum
from bayesat.solvers.marginal_map.weighing import are_near, exact_weight_of, log_weight_of

SOLVER = "search"
BOUND_ENTRIES = 2.0**28
"""The most that one bound may take."""

_PASSES = 20  # that the order will serve, at the least
_MOST_ORDERING = 2e10  # entries times passes; wider graphs are split whatever their order
_WORK_PER_NODE, _WORK_PER_FACTOR = 1e6, 1e4


@dataclass(eq=False)
class Node:
    """A set of assignments. Nodes sort as their best assignments would if the bounds were met."""

    tree: "SearchTree"
    highest: Ints
    """For each explained variable, the highest state that is still possible."""
    is_open: Flags
    """Whether it has other states too."""
    bound: float
    """The log weight itself, at a leaf."""
    most_entries: float = 0
    """What the bound was allowed."""

    @property
    def is_leaf(self) -> bool:
        return not self.is_open.any()

    @property
    def states(self) -> Ints:
        states = np.zeros(self.tree.problem.graph.variable_count, np.int64)
        states[self.tree.problem.explained] = self.highest
        return states

    @functools.cached_property
    def exact_bound(self) -> Fraction:
        return self.tree.exact_bound(self)

    def __lt__(self, other: "Node") -> bool:
        if not are_near(self.bound, other.bound):
            return self.bound > other.bound
        if self.exact_bound != other.exact_bound:
            return self.exact_bound > other.exact_bound
        return tuple(self.highest) > tuple(other.highest)


class SearchTree:
    def __init__(self, problem: Problem, budgets: Callable[[], Budget]) -> None:
        self.problem, self._budgets = problem, budgets
        self.work = 0.0
        self._symbols, self._summed = symbols_of(problem.graph), to_sum(problem)
        self._logs = np.append(np.full(FIRST_SYMBOL, -math.inf), problem.graph.weights)
        budget = budgets()
        self._most_entries = min(BOUND_ENTRIES, budget.memory_limit / 2)
        self._order = any_order(problem.graph, budget, _PASSES)
        self._height = self._order.argsort()[problem.explained]

    def root(self) -> Node | None:
        count = len(self.problem.explained)
        return self.node(np.zeros(count, np.int64), np.ones(count, bool))

    def children(self, node: Node, in_order: bool = False) -> Iterator[Node]:
        """Branch on the variable that is eliminated last, or on the first one if `in_order`."""
        at = np.argmax(node.is_open if in_order else np.where(node.is_open, self._height, -1))
        highest, is_open = node.highest.copy(), node.is_open.copy()
        is_open[at] = False
        for state in range(node.highest[at] + 1):
            highest[at] = state
            if child := self.node(highest, is_open):
                yield child

    def node(self, states: Ints, is_open: Flags) -> Node | None:
        """The assignments that agree with `states` where not open. None if all weigh zero."""
        budget, explained = self._budgets(), self.problem.explained
        budget.check_time()
        self.work += _WORK_PER_NODE + _WORK_PER_FACTOR * self._symbols.factor_count
        simple = self._given(states, is_open)
        if simple is None:
            return None
        sizes = simple.graph.cardinality
        node = Node(self, simple.restore_states(sizes - 1)[explained], sizes[explained] > 1, 0)
        if node.is_leaf:
            self.work += entries_of(simple.graph, self._order)
            node.bound = log_weight_of(self.problem, node.states, budget)
        else:
            node.bound = self._log_bound(simple.graph, budget)
            node.most_entries = self._most_entries
        return node if node.bound > -math.inf else None

    def exact_bound(self, node: Node) -> Fraction:
        budget = self._budgets()
        if node.is_leaf:
            return exact_weight_of(self.problem, node.states, budget)
        _, relaxed = self._relaxed(node, self._summed)
        graph, entry = relaxed.graph, self.problem.exact_entry
        tables = tables_of(graph, range(graph.factor_count))
        return eliminate_exactly(
            tables, relaxed.order, graph.cardinality, relaxed.summed, entry, budget
        )

    def likely_states(self, node: Node) -> Ints:
        """The heaviest assignment of all variables, or a guess at it if buckets had to be split."""
        simple, relaxed = self._relaxed(node, np.zeros_like(self._summed))
        self.work += relaxed.entries
        maxima = Maxima(self._in_logs(relaxed.graph), relaxed.order, self._budgets())
        states = maxima.restore(np.zeros(relaxed.graph.variable_count, np.int64))
        return simple.restore_states(states[: len(self._summed)])

    def _log_bound(self, symbols: FactorGraph, budget: Budget) -> float:
        """If it does not fit in memory, this bound and all later ones are made weaker."""
        while True:
            relaxed = relax(symbols, self._order, self._summed, self._most_entries)
            self.work += relaxed.entries
            try:
                return relaxed.log_bound(self._in_logs(relaxed.graph), budget)
            except LimitExceeded:
                budget.check_time()
                if self._most_entries <= 1:
                    raise
                self._most_entries = min(self._most_entries, relaxed.entries) / 4

    def _relaxed(self, node: Node, summed: Flags) -> tuple[Simplified, Relaxation]:
        simple = self._given(node.highest, node.is_open)
        assert simple is not None  # or there would be no node
        return simple, relax(simple.graph, self._order, summed, node.most_entries)

    def _in_logs(self, symbols: FactorGraph) -> FactorGraph:
        return symbols._replace(weights=self._logs[symbols.weights.astype(np.int64)])

    def _given(self, states: Ints, is_open: Flags) -> Simplified | None:
        fixed = self.problem.explained[~is_open]
        return simplify(self._symbols, fixing(self._symbols, fixed, states[~is_open]))


def any_order(graph: FactorGraph, budget: Budget, passes: float) -> Ints:
    """A good order, or for a graph that is too wide for any, a quick one."""
    with budget.attempt():
        greedy = find_order(graph, budget, passes=0)
        passes = min(passes, _MOST_ORDERING / max(entries_of(graph, greedy), 1))
        return find_order(graph, budget, passes, repeatable=True) if passes else greedy
    return busiest_last(graph)
