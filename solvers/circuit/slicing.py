"""Counting within a memory limit, by conditioning on a few variables and adding up the slices.

Variables are chosen greedily, by the memory that they save for the work that they repeat (Gray and
Kourtis 2021), with a new order when the old one repeats much.
Each slice is simplified anew, so zeros can shrink it or rule it out. Slices are also
the tasks that an executor gets. A large count is sliced even if it fits, where that repeats little:
fresh memory is slow, and threads with a slice each never wait for one another.
"""

import itertools
import math
from contextlib import closing
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget, format_bytes
from bayesat.encoders.elimination import EliminationTree, elimination_tree
from bayesat.encoders.ordering import SECONDS_PER_ENTRY, find_order
from bayesat.encoders.progress import Progress
from bayesat.encoders.simplify import fixing, simplify
from bayesat.models.arrays import Floats, Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph
from bayesat.solvers.circuit.dense import dense_circuit
from bayesat.solvers.circuit.evaluator import Count, Evaluator, bytes_of, least_bytes, schedule_for
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.passes import Schedule

PASSES_FOR_MARGINALS = 3
PATIENCE_SECONDS = 3600.0
"""With no time limit, a count that is estimated to take longer is refused."""

_PLANS_HELD = 3  # at once, while slices are chosen
_LUCK = 10  # zeros can make a count this much quicker than its estimate
_MOST_ENTRIES = 2.0**56  # of a circuit that is laid out; its cells must have numbers
_CLUSTER_CORES = 64  # an executor does not say how many it has
_TASK_SECONDS = 0.5
_TOLERATED_OVERHEAD = 1.5  # past this, slices need a new order, and are not made just for tasks
_AMPLE_BYTES, _SLIGHT_OVERHEAD = 1 << 28, 1.25


class Slicing(NamedTuple):
    """Variables to condition on, and what one slice takes at most."""

    variables: tuple[int, ...]
    slices: float
    order: Ints
    tree: EliminationTree
    circuit: Circuit | None
    schedule: Schedule | None
    bytes: float
    seconds: float
    """For all the slices, on one thread."""

    def is_in_reach(self, budget: Budget) -> bool:
        seconds = self.seconds / (budget.threads if budget.executor is None else _CLUSTER_CORES)
        if budget.time_limit == math.inf:
            return seconds <= PATIENCE_SECONDS
        return seconds <= _LUCK * budget.time_limit

    def at_once(self, budget: Budget) -> int:
        """A slice for each of our threads, if they fit and divide evenly enough; otherwise one."""
        threads = budget.threads
        is_even = self.slices % threads == 0 or self.slices >= 4 * threads
        fits = threads * self.bytes <= budget.memory_limit
        return threads if is_even and fits and budget.executor is None else 1


def plan_slices(
    graph: FactorGraph, order: Ints, marginals: bool, budget: Budget
) -> tuple[Slicing, Slicing]:
    """The whole count, and the slicing to use. The latter may not fit, or be out of reach."""
    whole, slicing = _fitted(graph, order, marginals, budget)
    fits = slicing.bytes <= budget.memory_limit
    if not fits or budget.executor is not None or not slicing.is_in_reach(budget):
        return whole, slicing
    finer = slicing
    while slicing.bytes > _AMPLE_BYTES:
        budget.check_time()
        variable = _best_to_slice(graph.cardinality, finer.tree)
        if variable is None:
            break
        finer = _sliced(graph, finer.order, (*finer.variables, variable), marginals, budget)
        if finer.seconds > _SLIGHT_OVERHEAD * whole.seconds:
            break
        if finer.at_once(budget) == budget.threads and finer.bytes < slicing.bytes:
            slicing = finer
    return whole, slicing


def _fitted(
    graph: FactorGraph, order: Ints, marginals: bool, budget: Budget
) -> tuple[Slicing, Slicing]:
    """The same, sliced only for the memory limit or an executor."""
    whole = slicing = _sliced(graph, order, (), marginals, budget)
    while slicing.is_in_reach(budget) and _PLANS_HELD * least_bytes(graph) < budget.memory_limit:
        fits = slicing.bytes <= budget.memory_limit
        wants_tasks = (
            budget.executor is not None and slicing.seconds >= _TASK_SECONDS * slicing.slices
        )
        if fits and not wants_tasks and not (slicing.schedule and slicing.schedule.recomputed):
            break
        budget.check_time()
        variable = _best_to_slice(graph.cardinality, slicing.tree)
        if variable is None:
            break
        variables = (*slicing.variables, variable)
        finer = _sliced(graph, slicing.order, variables, marginals, budget)
        tolerated = _TOLERATED_OVERHEAD * whole.seconds
        if fits and finer.seconds > (tolerated if wants_tasks else slicing.seconds):
            break
        if not fits and finer.seconds > tolerated and finer.is_in_reach(budget):
            rest = _structure(graph, variables)  # another order may suit it better
            fresh = find_order(rest, budget, 2 * finer.slices, known=finer.order)
            refitted = _sliced(graph, fresh, variables, marginals, budget)
            finer = min(finer, refitted, key=lambda option: option.seconds)
        slicing = finer
    return whole, slicing


def refusal(whole: Slicing, slicing: Slicing, budget: Budget) -> LimitExceeded | None:
    """Why the plan will not do, if it will not."""
    if slicing.is_in_reach(budget) and slicing.bytes <= budget.memory_limit:
        return None
    need = f"a circuit of width {whole.tree.width} needs about {format_bytes(whole.bytes)}"
    if whole.seconds > 1:
        need += f" and {whole.seconds:.2g} s of one core"
    if whole.is_in_reach(budget):
        cause = f"cannot be sliced to fit the memory limit of {format_bytes(budget.memory_limit)}"
    elif budget.time_limit < math.inf:
        cause = f"the time limit is {budget.time_limit:g} s"
    else:
        cause = "a count of over an hour starts only under a time limit that allows it"
    return LimitExceeded(f"{need}, and {cause}", whole.bytes)


def count_in_slices(
    graph: FactorGraph,
    slicing: Slicing,
    likelihoods: Floats,
    budget: Budget,
    marginals: bool,
) -> Count:
    """Carry out a plan that was not refused."""
    if slicing.circuit and not slicing.variables:
        evaluator = Evaluator(slicing.circuit, graph.weights)
        return evaluator.count(likelihoods, budget, marginals, slicing.schedule)

    from bayesat.solvers.tasks import run_tasks

    job = _Job(graph, slicing.order, slicing.variables, likelihoods, marginals)
    assignments = itertools.product(*map(range, graph.cardinality[list(slicing.variables)]))
    # The sums so far are `total` and `weighted`, each times exp(log_scale).
    log_scale, total, weighted = -math.inf, 0.0, np.zeros(len(likelihoods))
    threads = slicing.at_once(budget)
    counts = run_tasks(_count_slice, job, assignments, budget, slicing.bytes, threads)
    with Progress("Counting slices", slicing.slices) as progress, closing(counts):
        for log, posterior in counts:
            progress.advance()
            if log > -math.inf:
                higher = max(log, log_scale)
                old, new = math.exp(log_scale - higher), math.exp(log - higher)
                log_scale, total = higher, old * total + new
                if posterior is not None:
                    weighted = old * weighted + new * posterior
    if not total:
        return Count(-math.inf, None)
    return Count(
        log_scale + math.log(total), np.minimum(weighted / total, 1) if marginals else None
    )


class _Job(NamedTuple):
    graph: FactorGraph
    order: Ints
    variables: tuple[int, ...]
    likelihoods: Floats
    marginals: bool


def _count_slice(job: _Job, states: tuple[int, ...], budget: Budget) -> Count:
    simple = simplify(job.graph, fixing(job.graph, np.array(job.variables), np.array(states)))
    if simple is None:
        return Count(-math.inf, None)
    whole, slicing = _fitted(simple.graph, job.order, job.marginals, budget)
    if slicing.bytes > budget.memory_limit and (error := refusal(whole, slicing, budget)):
        raise error
    likelihoods = job.likelihoods[simple.cells]
    log, found = count_in_slices(simple.graph, slicing, likelihoods, budget, job.marginals)
    return Count(log, None if found is None else simple.restore_marginals(found))


def _structure(graph: FactorGraph, variables: tuple[int, ...]) -> FactorGraph:
    """A graph that is no smaller than any slice."""
    simple = simplify(
        graph.with_free_parameters(),
        fixing(graph, np.array(variables), np.zeros(len(variables), int)),
    )
    assert simple is not None  # it has no zeros
    return simple.graph


def _sliced(
    graph: FactorGraph, order: Ints, variables: tuple[int, ...], marginals: bool, budget: Budget
) -> Slicing:
    count, setting_up = 1.0, 0.0
    if variables:
        count = math.prod(float(graph.cardinality[variable]) for variable in variables)
        setting_up = 3e-4 + 1e-6 * graph.factor_count + 1e-8 * len(graph.weights)
        graph = _structure(graph, variables)
    tree = elimination_tree(graph, order)
    entries = float(tree.entries.sum())
    circuit, schedule, needed = None, None, 8 * float(tree.sizes.max())
    work = entries * (PASSES_FOR_MARGINALS if marginals else 1)
    if entries < _MOST_ENTRIES:
        circuit = dense_circuit(graph, tree)
        schedule = schedule_for(circuit, marginals, budget)
        needed, work = bytes_of(circuit, schedule), work + schedule.recomputed
    seconds = count * (setting_up + work * SECONDS_PER_ENTRY)
    return Slicing(variables, count, order, tree, circuit, schedule, needed, seconds)


def _best_to_slice(cardinality: Ints, tree: EliminationTree) -> int | None:
    """The sum of squared sizes stands in for the peak of memory."""
    first = tree.scope_start[tree.leaf_count]
    arity = np.diff(tree.scope_start[tree.leaf_count :])

    def share(amounts: Floats) -> Floats:
        """Of each variable: the part of the amounts that lies in steps whose scope holds it."""
        parts = np.repeat(amounts / amounts.sum(), arity)
        return np.minimum(np.bincount(tree.scope_variables[first:], parts, len(cardinality)), 1)

    memory, work = share(tree.sizes**2), share(tree.entries)
    saved = -np.log(1 - memory + memory / cardinality**2.0)
    merit = saved / (np.log(work + (1 - work) * cardinality) + 0.02)
    return int(merit.argmax()) if len(merit) and merit.max() > 1e-9 else None
