"""Structure learning: the best graph, the next best, and a local search."""

import contextlib
import copy
import dataclasses
import functools
import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, cast

import numpy as np

from bayesat.arguments import whole
from bayesat.encoders.progress import Progress
from bayesat.learning import MOVES, searching
from bayesat.learning.parents import Structure, parents_of
from bayesat.learning.result import LearnedGraph
from bayesat.learning.task import Task, no_graph, pruned_away
from bayesat.models.arrays import Ints
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.nearby import Families, Graph
from bayesat.models.model import names_in
from bayesat.solvers.structure.best import TOLERANCE, BestGraph

_SCORING_SHARE = 0.7  # of a time limit
_SLOWEST_COUNTING = 2e7  # rows in a second
_ROWS_PER_SET = 1000  # a set's own cost, in rows


def learn(source: object, **options: Any) -> LearnedGraph:
    """The best graph for a DataFrame, a data file, a `.jkl` file or a mapping of local scores.

    Scoring: `score` ("bic", "aic", "bdeu", "k2", "loglik"), `ess`, `unlisted_zero`.
    Restrictions: `max_parents` (3 for data), `required`, `forbidden`, `tiers`, `super_structure`,
    `graph_class` with `k`, `max_treewidth`.
    Solving: `solver`, `validate`, `threads`, `time_limit`, `memory_limit`.
    Reading: `header`, `missing`, `bins`.

    At the time limit or Ctrl-C, it returns the best graph so far with a bound.
    """
    return best_graph(Task(source, options))


def best_graph(task: Task) -> LearnedGraph:
    if task.has_gaps:
        return _by_structural_em(task)
    if task.lacks_families:
        return _despite_pruning(task)
    scores, note = _scores_in_time(task, not task.options.validate)
    best, choice = _searched(task, scores)
    return task.result(scores, choice, math.inf if note else best.bound, best.solver, note)


def learn_ranked(
    source: object, count: int | None = None, **options: Any
) -> Iterator[LearnedGraph]:
    """The `count` best graphs, lazily and best first. The time limit holds for each."""
    from bayesat.solvers.structure.ranking import rank_graphs

    task = Task(source, options)
    if task.is_pruned and count != 1:
        raise pruned_away("a ranking")
    scores, search = (
        task.scores(prune=False),
        functools.partial(searching.search, task.options.solver),
    )
    if task.options.validate:
        raise QueryError('to check a ranking, compare it with that of solver="enumerate"')

    def results() -> Iterator[LearnedGraph]:
        ranked = rank_graphs(scores, task.shape, search, task.options.budget)
        for best in itertools.chain([next(ranked, BestGraph(scores))], ranked):
            if best.choice is None:
                raise no_graph()
            yield task.result(scores, best.choice, best.bound, best.solver)

    return itertools.islice(results(), None if count is None else whole("count", count, 0))


def local_search(
    source: object,
    *,
    start: Structure | LearnedGraph | None = None,
    moves: Iterable[str] | str = MOVES,
    radius: int = 1,
    steps: int | None = None,
    **options: Any,
) -> LearnedGraph:
    """Improve a graph by up to `radius` arc edits at a time, for `steps` or until stuck.

    It starts from `start`, or from a search over orders, and is never called optimal.
    """
    from bayesat.solvers.structure.local_search import steps as improvements
    from bayesat.solvers.structure.starting import starts_from

    task, moves, radius = Task(source, options), names_in(moves), whole("radius", radius, 1)
    moves = tuple(next((m for m in MOVES if g.lower() in (m, m[:3])), g) for g in moves)
    most = None if steps is None else whole("steps", steps, 0)
    if not set(moves) <= set(MOVES):
        raise QueryError(f"the moves are {', '.join(MOVES)}, not {', '.join(moves)}")
    if not task.shape.is_any_dag or task.options.solver != "auto" or task.options.validate:
        raise QueryError("a local search takes no class of graphs, no solver and no validation")
    families, names = task.families(radius), task.source.names
    graph = families.sparse_graph() if start is None else _graph_of(start, names, families)
    if graph is None:
        raise no_graph()
    taken, note = 0, "a local search, stopped early"
    with contextlib.suppress(LimitExceeded, KeyboardInterrupt):
        for better in starts_from(families, graph, task.budget) if start is None else ():
            graph = better
        found = improvements(families, graph, moves, radius, task.budget)
        for better in itertools.islice(found, most):
            graph, taken = better, taken + 1
        if taken != most:
            note = f"a local optimum: no graph within {radius} edits ({', '.join(moves)}) is better"
    tables = ({(*own,): cast(float, families.score(v, own))} for v, own in enumerate(graph))
    chosen = LocalScores.pack(names, tables)
    return task.result(chosen, np.arange(len(names)), families.bound, "local search", note)


def local_scores(source: object, *, prune: bool = True, **options: Any) -> LocalScores:
    """The score of every allowed family. `prune` drops those that no best graph needs."""
    return Task(source, options).scores_to_keep(prune)


def _searched(task: Task, scores: LocalScores) -> tuple[BestGraph, Ints]:
    options, optimum = task.options, None
    if options.validate:
        optimum = searching.enumerated_optimum(scores, task.shape, task.budget)
    with Progress("Searching", 1) as progress:
        best = BestGraph(
            scores, lambda b: progress.say(f"score {b.score:.3f}, bound {b.bound:.3f}")
        )
        no_parents = np.flatnonzero(np.diff(scores.parent_start) == 0)
        if len(no_parents) == len(scores.names):  # the empty graph lies in every class
            best.offer(no_parents)
        try:
            searching.search(options.solver, scores, task.shape, best, task.budget)
        except (LimitExceeded, KeyboardInterrupt) as error:
            is_refusal = isinstance(error, LimitExceeded) and task.budget.seconds_left > 0
            if best.choice is None or (is_refusal and not best.solver):
                raise
            if isinstance(error, KeyboardInterrupt):
                task.interruption = error
    if optimum is not None:
        searching.confirm(best, optimum)
    if best.choice is None:
        raise no_graph()
    best.solver = best.solver or options.solver
    return best, best.choice


def _scores_in_time(
    task: Task, prune: bool, filled: Dataset | None = None
) -> tuple[LocalScores, str]:
    """Under a time limit, score ever more parents, and keep the most for which time sufficed."""
    limit = task.max_parents
    if task.budget.time_limit == math.inf or limit is None or not isinstance(task.source, Dataset):
        return task.scores(prune, filled), ""
    lesser, scored = copy.copy(task), None
    lesser.budget = task.budget.within(_SCORING_SHARE * task.budget.seconds_left)
    (count, rows), most = task.source.codes.shape, min(limit, len(task.source.names))
    affordable = lesser.budget.seconds_left * _SLOWEST_COUNTING / (rows + _ROWS_PER_SET)
    sets = itertools.accumulate(math.comb(count, parents + 1) for parents in range(most + 1))
    surely = len([*itertools.takewhile(lambda total: total < affordable, sets)])
    for parents in range(max(surely - 1, 0), most + 1):
        try:
            lesser.rules = task.options.rules(task.source.names, parents)
        except QueryError:  # fewer than the required parents
            continue
        try:
            scored = (lesser if scored else _unhurried(lesser)).scores(prune, filled)
        except LimitExceeded:
            if scored is None or lesser.budget.seconds_left > 0:
                raise
            return scored, f"time sufficed to score only sets of up to {parents - 1} parents"
    return scored or task.scores(prune, filled), ""


def _unhurried(task: Task) -> Task:
    """The smallest or surely affordable sets are scored, so that there is a graph to return."""
    patient = copy.copy(task)
    patient.budget = dataclasses.replace(task.budget, time_limit=math.inf)
    return patient


def _despite_pruning(task: Task) -> LearnedGraph:
    """The best graph with the required arcs, if they cost nothing: no other proof is left."""
    listed, free = copy.copy(task), copy.copy(task)
    listed.is_pruned, free.rules = False, task.rules._replace(required=task.rules.required[:0])
    found, bound = best_graph(listed), best_graph(free).bound
    if found.score < bound - TOLERANCE:
        raise pruned_away("a required arc")
    return found


def _by_structural_em(task: Task) -> LearnedGraph:
    from bayesat.solvers.parameters.structural_em import improving_graphs

    data = task.source
    assert isinstance(data, Dataset)

    def best_for(filled: Dataset) -> tuple[Sequence[Sequence[int]], LearnedGraph]:
        scores, shortfall = _scores_in_time(task, not task.options.validate, filled)
        best, choice = _searched(task, scores)
        if task.interruption and found:
            raise task.interruption
        proof = "proven best" if best.is_optimal and not shortfall else "the best found"
        note = (
            f"{data.missing_cells:,} cells are missing, and structural EM filled them in. "
            f"The score is for the filled data, where this graph is {proof}. "
            "Nothing is proven about the data as observed."
        )
        parents = [scores.parents(family).tolist() for family in choice]
        return parents, task.result(scores, choice, math.inf, best.solver, note)

    found: LearnedGraph | None = None
    try:
        for better in improving_graphs(data, best_for, task.budget):
            found = better
            if task.interruption:
                raise task.interruption
    except (LimitExceeded, KeyboardInterrupt) as error:
        if found is None:
            raise
        cause = str(error) or "interrupted"
        return dataclasses.replace(found, note=f"{found.note} EM was stopped early: {cause}.")
    assert found is not None
    return found


def _graph_of(structure: object, names: Sequence[str], families: Families) -> Graph:
    number, graph = {name: variable for variable, name in enumerate(names)}, []
    for name, parents in parents_of(structure, names).items():
        graph.append(frozenset(number[parent] for parent in parents))
        if families.score(number[name], graph[-1]) is None:
            raise QueryError(f"the parents ({', '.join(parents)}) of {name!r} are not allowed")
    return tuple(graph)
