"""Assignments in their exact order: sum out and call a ranker, or else search best first.

Under a ceiling on the weight, the first few that are too heavy are skipped one by one. If there are
many, a search takes over that drops every subtree whose lightest assignment is too heavy.
"""

import contextlib
import heapq
import math
from collections.abc import Callable, Generator
from fractions import Fraction

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.ordering import entries_of, find_order
from bayesat.encoders.problem import Problem
from bayesat.models.arrays import Ints
from bayesat.models.entries import log_of
from bayesat.solvers.marginal_map.branching import SOLVER, Node, SearchTree
from bayesat.solvers.marginal_map.summing import improved, quick_plan, sum_out
from bayesat.solvers.marginal_map.weighing import are_near

Ranking = Generator[tuple[Ints, str], None, None]

_CHEAP_CIRCUIT = 1e9  # entries
_BYTES_PER_ENTRY = 8
_BYTES_PER_NODE, _BYTES_PER_STATE = 600, 9
_MOST_SKIPPED = 1000


def rank_sums(
    problem: Problem, solver: str, budgets: Callable[[], Budget], at_most: Fraction | None = None
) -> Ranking:
    """Every assignment of positive weight, or those that weigh `at_most` so much."""
    if at_most is not None and at_most <= 0:
        return
    budget = budgets()  # one for all the steps towards the next assignment
    with contextlib.closing(_routed(problem, solver, lambda: budget, at_most)) as ranking:
        for found in ranking:
            yield found
            budget = budgets()


def rank(problem: Problem, solver: str, budgets: Callable[[], Budget]) -> Ranking:
    """With nothing to sum. `auto` takes the circuit where it is cheap, else blocking clauses."""
    order = None
    if solver == "sdd":
        order = find_order(problem.graph, budgets())
    elif solver == "auto":
        order = _cheap_order(problem, budgets())
    if order is None:
        from bayesat.solvers.blocking import rank_by_blocking

        yield from rank_by_blocking(problem, solver, budgets)
    else:
        from bayesat.solvers.circuit.ranking import rank_on_circuit

        yield from rank_on_circuit(problem, order, budgets)


def rank_by_search(
    problem: Problem, budgets: Callable[[], Budget], at_most: Fraction | None = None
) -> Ranking:
    """Best first. A leaf that sorts before every other node comes before all their assignments."""
    tree = SearchTree(problem, budgets)
    is_too_heavy = _heaviness(problem, budgets, at_most)
    heap = [root] if (root := tree.root()) else []
    node_bytes = _BYTES_PER_NODE + _BYTES_PER_STATE * len(problem.explained)
    while heap:
        budgets().check_memory(2 * node_bytes * len(heap), "the search for the next explanation")
        node = heapq.heappop(heap)
        if is_too_heavy(node):
            continue
        if node.is_leaf:
            yield node.states, SOLVER
            continue
        # Among ties, branching in the order of the variables leads straight to the first.
        is_tied = bool(heap) and are_near(node.bound, heap[0].bound)
        for child in tree.children(node, in_order=is_tied):
            heapq.heappush(heap, child)


def _routed(
    problem: Problem, solver: str, budgets: Callable[[], Budget], at_most: Fraction | None
) -> Ranking:
    plan = improved(problem, quick_plan(problem, budgets()), budgets())
    rest = sum_out(problem, plan, budgets)
    if rest is None:
        yield from rank_by_search(problem, budgets, at_most)
        return
    with contextlib.closing(rank(rest, solver, budgets)) as ranking:
        for skipped, (states, name) in enumerate(ranking):
            if at_most is None or not _outweighs(rest, states, at_most):
                yield states, name
                yield from ranking
                return
            budgets().check_time()
            if skipped == _MOST_SKIPPED and _may_search(rest, solver, budgets()):
                break
        else:
            return
    yield from rank_by_search(rest, budgets, at_most)


def _may_search(problem: Problem, solver: str, budget: Budget) -> bool:
    return solver in ("auto", "sdd") and _cheap_order(problem, budget) is not None


def _cheap_order(problem: Problem, budget: Budget) -> Ints | None:
    most = min(_CHEAP_CIRCUIT, budget.memory_limit / _BYTES_PER_ENTRY)
    with budget.attempt():
        order = find_order(problem.graph, budget, passes=0)
        if entries_of(problem.graph, order) <= 1000 * most:  # what a search for an order can gain
            order = find_order(problem.graph, budget, repeatable=True)
            return order if entries_of(problem.graph, order) <= most else None
    return None


def _outweighs(problem: Problem, states: Ints, weight: Fraction) -> bool:
    log_weight = problem.graph.log_weight(states)
    if are_near(log_weight, log_of(weight)):
        return (
            math.prod(map(problem.exact_entry, problem.graph.entries_at(states).tolist())) > weight
        )
    return log_weight > log_of(weight)


def _heaviness(
    problem: Problem, budgets: Callable[[], Budget], at_most: Fraction | None
) -> Callable[[Node], bool]:
    """A test that says yes only if all the assignments of a node weigh too much, or nothing.

    With nothing to sum, the lightest assignment is the heaviest one under reciprocal entries.
    """
    if at_most is None:
        return lambda node: False
    mirror = None
    if not problem.summed.any():
        logs = problem.graph.weights
        graph = problem.graph._replace(weights=np.where(logs > -math.inf, -logs, logs))
        reciprocal = problem._replace(
            graph=graph, exact_entry=lambda at: 1 / problem.exact_entry(at)
        )
        mirror = SearchTree(reciprocal, budgets)

    def is_too_heavy(node: Node) -> bool:
        if _compared(node, at_most) <= 0:
            return False
        if node.is_leaf or mirror is None:
            return node.is_leaf
        lightest = mirror.node(node.highest, node.is_open)
        return lightest is None or _compared(lightest, 1 / at_most) < 0

    return is_too_heavy


def _compared(node: Node, weight: Fraction) -> Fraction | float:
    """Has the sign of the node's bound less the weight."""
    if are_near(node.bound, log_of(weight)):
        return node.exact_bound - weight
    return node.bound - log_of(weight)
