"""Counting one simplified graph, once.

`auto` eliminates, in slices if need be. On a graph that is mostly logic it first lets search try,
with a quarter of the work that elimination would take, so a failed attempt costs little.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from typing import NamedTuple, TypeVar

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree, elimination_tree
from bayesat.encoders.ordering import SECONDS_PER_ENTRY, entries_of, find_order
from bayesat.models.arrays import Floats, Ints, Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import ExactGraph, FactorGraph
from bayesat.results import Plan
from bayesat.solvers.circuit import slicing
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Count, Evaluator, least_bytes
from bayesat.solvers.circuit.exact import count_exactly
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.merge import merged
from bayesat.solvers.search.structure import is_mostly_logic

Answer = TypeVar("Answer")

_SEARCH_WORK_PER_SECOND = 1e9
_WORTH_SEARCHING = 0.02  # seconds of elimination
_FIRST_SEARCH = 1.0  # seconds, at most, before looking for a better order
_EXACT_PASSES = 200  # whole numbers are this much slower
_WORTH_MERGING = 1e5  # entries, before a count in whole numbers


class Price(NamedTuple):
    """Estimated seconds. Choices rest on these and not on a clock, so that they repeat."""

    fixed: float
    per_layer: float
    per_element: float

    def of(self, elements: Numbers) -> float:
        return (
            self.fixed + self.per_layer * len(elements) + self.per_element * float(elements.sum())
        )


PYSDD_PRICE = Price(0.2, 2e-4, 2e-6)
_SETTING_UP = Price(8e-5, 8e-7, 1e-9)


def count_once(
    graph: FactorGraph, likelihoods: Floats, solver: str, budget: Budget, marginals: bool
) -> tuple[Count, float]:
    """The answer, and its estimated price in seconds."""
    passes = slicing.PASSES_FOR_MARGINALS if marginals else 1
    budget.check_memory(least_bytes(graph), "setting up the count")
    if solver == "pysdd":
        tree = tree_for(graph, budget)
        evaluator = Evaluator(circuit_for(graph, tree, solver, budget), graph.weights)
        return evaluator.count(likelihoods, budget, marginals), PYSDD_PRICE.of(tree.entries)

    def search(order: Ints | None, seconds: float) -> Count | None:
        from bayesat.solvers.search.counter import count_by_search

        return _trying(count_by_search, graph, likelihoods, order, budget, marginals, seconds)

    guide, seconds = _search_guide(graph, solver, budget, passes)
    first = min(seconds, _FIRST_SEARCH) if solver == "auto" and guide is not None else seconds
    if seconds and (found := search(guide, first)):
        return found, min(first, _FIRST_SEARCH)

    order = find_order(graph, budget, passes)
    whole, plan = slicing.plan_slices(graph, order, marginals, budget)
    refusal = slicing.refusal(whole, plan, budget)
    second = math.inf if refusal else plan.seconds / 4
    if seconds and second > first and (found := search(order, second)):
        return found, min(second, plan.seconds)
    if refusal:
        raise refusal
    found = slicing.count_in_slices(graph, plan, likelihoods, budget, marginals)
    return found, plan.seconds + _SETTING_UP.of(plan.tree.entries)


def count_once_exactly(
    exact: ExactGraph, likelihoods: Numbers, solver: str, budget: Budget, marginals: bool
) -> tuple[Fraction, Numbers | None]:
    """The total and the posteriors in fractions."""
    graph = exact.graph
    guide, seconds = _search_guide(graph, solver, budget, _EXACT_PASSES)
    if seconds:
        from bayesat.solvers.search.counter import count_exactly_by_search

        arguments = exact, likelihoods, guide, budget, marginals, seconds
        if found := _trying(count_exactly_by_search, *arguments):
            return found
    tree = tree_for(graph, budget, _EXACT_PASSES)
    circuit = circuit_for(graph, tree, solver, budget, merge=tree.entries.sum() > _WORTH_MERGING)
    return count_exactly(circuit, exact.fractions(graph.weights), likelihoods, budget, marginals)


def plan_once(graph: FactorGraph, solver: str, budget: Budget) -> Plan:
    """What `count_once` would do for all marginals. The cost of search cannot be foreseen."""
    _, searching = _search_guide(graph, solver, budget, slicing.PASSES_FOR_MARGINALS)
    route = "search" if searching else "sdd" if solver == "auto" else solver
    try:
        order = find_order(graph, budget, 0 if searching else slicing.PASSES_FOR_MARGINALS)
    except LimitExceeded:
        budget.check_time()
        return Plan(route, None, math.inf, math.inf, fits=False)
    whole, plan = slicing.plan_slices(graph, order, True, budget)
    width, entries = whole.tree.width, float(whole.tree.entries.sum())
    if solver == "pysdd":
        needed = _pysdd_bytes(whole.tree)
        seconds = PYSDD_PRICE.of(whole.tree.entries)
        return Plan(route, width, entries, needed, needed <= budget.memory_limit, 1, seconds)
    if slicing.refusal(whole, plan, budget):
        return Plan(route, width, entries, whole.bytes, False, 1, whole.seconds)
    needed = plan.bytes * plan.at_once(budget)
    return Plan(route, width, entries, needed, True, int(plan.slices), plan.seconds)


def tree_for(graph: FactorGraph, budget: Budget, passes: float = 1) -> EliminationTree:
    return elimination_tree(graph, find_order(graph, budget, passes))


def circuit_for(
    graph: FactorGraph, tree: EliminationTree, solver: str, budget: Budget, merge: bool = False
) -> Circuit:
    """A circuit that will be held whole."""
    subject = f"a circuit of width {tree.width}"
    if solver == "pysdd":
        from bayesat.solvers.pysdd import compile_with_pysdd

        if graph.weights.all():  # zeros can make its circuit far smaller than the tree's tables
            budget.check_memory(_pysdd_bytes(tree), subject)
        return compile_with_pysdd(graph, tree, budget)
    budget.check_memory(16 * float(tree.sizes.sum()), subject)
    circuit = dense_circuit(graph, tree)
    return merged(circuit, graph.weights, budget) if merge else circuit


def _search_guide(
    graph: FactorGraph, solver: str, budget: Budget, passes: float
) -> tuple[Ints | None, float]:
    """A quick order, if there is one, and the seconds that search deserves; 0 for none."""
    if solver != "search" and (solver != "auto" or not is_mostly_logic(graph)):
        return None, 0
    try:
        order = find_order(graph, budget, passes=0)
    except LimitExceeded:
        budget.check_time()
        return None, math.inf
    if solver == "search":
        return order, math.inf
    seconds = entries_of(graph, order) * passes * SECONDS_PER_ENTRY
    return order, seconds / 4 if seconds > _WORTH_SEARCHING else 0


def _trying(
    search: Callable[..., Answer | None],
    graph: FactorGraph | ExactGraph,
    likelihoods: Numbers,
    order: Ints | None,
    budget: Budget,
    marginals: bool,
    seconds: float,
) -> Answer | None:
    """A search with a bound on its work is only an attempt, and may run out of memory too."""
    try:
        return search(
            graph, likelihoods, order, budget, marginals, seconds * _SEARCH_WORK_PER_SECOND
        )
    except LimitExceeded:
        if seconds == math.inf:
            raise
        budget.check_time()
        return None


def _pysdd_bytes(tree: EliminationTree) -> float:
    """An interpreter, and an SDD node for every context."""
    return 4e7 + 200 * float(tree.sizes.sum())
