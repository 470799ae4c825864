"""The heaviest assignment: sum out and call an MPE solver, or else branch and bound.

Where the sums fit but take long, `auto` first gives the search a quarter of their work.
It also gets a short turn before a long search for an order.
"""

import contextlib
import math
from collections.abc import Callable

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import TOLERANCE, Problem
from bayesat.models.arrays import Ints
from bayesat.models.errors import LimitExceeded
from bayesat.solvers import minibuckets
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.marginal_map.branching import SOLVER, SearchTree, any_order
from bayesat.solvers.marginal_map.summing import improved, quick_plan, sum_out
from bayesat.solvers.marginal_map.weighing import log_weight_of
from bayesat.solvers.portfolio import maximise_with

_QUICK_SUMS, _LONG_SUMS = 2e8, 4e9  # entries
_LONG_ORDERING = 1e12  # entries of a greedy order, past which improving it takes seconds
_GUESSING_BUCKET = 256


def maximise_sum(
    problem: Problem,
    solver: str,
    budget: Budget,
    threshold: float | None,
    started: Callable[[Incumbent], None],
) -> None:
    """Settle an incumbent, which is handed to `started` before any work is done."""
    graph, rest = problem.graph, None

    def weigh(states: Ints) -> float:
        if rest is None:
            return log_weight_of(problem, states, budget)
        return rest.graph.log_weight(states)

    incumbent = Incumbent(weigh, threshold)
    incumbent.bound = Incumbent.on(graph).bound + np.log(graph.cardinality[problem.summed]).sum()
    started(incumbent)

    plan = quick_plan(problem, budget)
    if plan.entries > _QUICK_SUMS:
        _guess(problem, incumbent, budget)
    if solver == "auto" and _LONG_ORDERING < plan.entries < math.inf:
        branch_and_bound(problem, incumbent, budget, _LONG_SUMS)
    if plan.entries > _QUICK_SUMS and incumbent.is_settled:
        return
    plan = improved(problem, plan, budget)
    if solver == "auto" and plan.entries > _LONG_SUMS:
        branch_and_bound(problem, incumbent, budget, plan.entries / 4)
        if incumbent.is_settled:
            return
    if rest := sum_out(problem, plan, lambda: budget):
        maximise_with(solver, rest.graph, incumbent.reduced(lambda states: states), budget)
    else:
        branch_and_bound(problem, incumbent, budget)


def branch_and_bound(
    problem: Problem, incumbent: Incumbent, budget: Budget, max_work: float = math.inf
) -> None:
    """Depth first and best child first, so that answers come early and memory stays small."""
    if incumbent.is_settled:
        return
    tree = SearchTree(problem, lambda: budget)
    stack = []
    if root := tree.root():
        stack.append(root)
        incumbent.tighten(root.bound, SOLVER)
        if not incumbent.is_settled:
            with contextlib.suppress(LimitExceeded):  # only a guess; a time-out comes up again
                incumbent.offer(tree.likely_states(root))
    too_light = -math.inf if incumbent.threshold is None else incumbent.threshold - 2 * TOLERANCE
    dropped = -math.inf  # the highest bound of a node that was not searched
    while tree.work <= max_work:
        incumbent.tighten(max([dropped, *(node.bound for node in stack)]), SOLVER)
        if not stack or incumbent.is_settled:
            return
        node = stack.pop()
        if node.bound <= max(too_light, incumbent.log_weight + TOLERANCE / 2):
            dropped = max(dropped, node.bound)
        elif node.is_leaf:
            incumbent.offer(node.states)
        else:
            stack += sorted(tree.children(node), key=lambda child: child.bound)


def _guess(problem: Problem, incumbent: Incumbent, budget: Budget) -> None:
    """A first answer and bound, from small mini-buckets that sum over every variable."""
    plain = problem.graph._replace(weights=np.exp(problem.graph.weights))
    found = minibuckets.eliminate(plain, any_order(plain, budget, 0), _GUESSING_BUCKET, budget)
    incumbent.tighten(found.log_total, SOLVER)
    if not incumbent.is_settled:
        incumbent.offer(found.states)
    if incumbent.states is None and not incumbent.is_settled:  # it met a zero: ask for any model
        zeros = np.where(problem.graph.weights > -math.inf, 0, -math.inf)
        support = problem.graph._replace(weights=zeros)
        satisfying = Incumbent.on(support)
        maximise_with("maxsat", support, satisfying, budget)
        if satisfying.states is None:
            incumbent.tighten(-math.inf, satisfying.solver)
        else:
            incumbent.offer(satisfying.states)
