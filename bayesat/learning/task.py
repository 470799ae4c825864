"""One learning task: its source and options, and the way from them to scores and to a result."""

import dataclasses
import functools
import math
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.learning.fitting import fitted
from bayesat.learning.options import DEFAULT_MAX_PARENTS, Options
from bayesat.learning.result import LearnedGraph
from bayesat.learning.searching import check
from bayesat.models.arrays import Ints
from bayesat.models.errors import QueryError
from bayesat.models.formats.text import format_suffix
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.criterion import Criterion, validate
from bayesat.models.learning.dataset import Dataset
from bayesat.models.learning.given_scores import from_mapping, with_unlisted
from bayesat.models.learning.jkl import read_jkl
from bayesat.models.learning.local_scores import LocalScores, PrunedScores
from bayesat.models.learning.nearby import Families, ListedFamilies, ScoredFamilies
from bayesat.models.learning.pruning import undominated
from bayesat.models.learning.reading import read_data
from bayesat.models.learning.scoring import score_data
from bayesat.models.network import BayesianNetwork
from bayesat.solvers.structure.best import TOLERANCE


class Task:
    def __init__(self, source: object, given: Mapping[str, Any]) -> None:
        self.options = options = Options.of(given)
        self.budget, self.shape = options.budget(), options.shape
        self.interruption: KeyboardInterrupt | None = None
        """The Ctrl-C that ended a search with its best so far. A longer job must pass it on."""
        check(options.solver, self.shape)
        self.source = _read(source, options)
        self.is_pruned = isinstance(self.source, PrunedScores)
        if isinstance(self.source, PrunedScores):
            self.source = LocalScores(*self.source)
        if not self.source.names:
            raise QueryError("there are no variables to learn a graph over")
        from_data = isinstance(self.source, Dataset)
        self.max_parents = options.parent_limit(DEFAULT_MAX_PARENTS if from_data else None)
        self.rules = options.rules(self.source.names, self.max_parents)
        if isinstance(self.source, LocalScores) and not options.unlisted_zero and self.max_parents:
            # The proof covers the listed sets, and must not seem to cover larger ones.
            largest = int(np.diff(self.source.parent_start).max(initial=0))
            self.max_parents = min(self.max_parents, largest)

    @property
    def has_gaps(self) -> bool:
        return isinstance(self.source, Dataset) and self.source.missing_cells > 0

    @property
    def lacks_families(self) -> bool:
        """Whether pruning may have dropped a family that a required arc now needs."""
        given = self.source
        return (
            self.is_pruned and isinstance(given, LocalScores) and not _always_has(given, self.rules)
        )

    def scores(self, prune: bool, source: Dataset | None = None) -> LocalScores:
        """Of the families that the rules allow: from the task's source, or from a stand-in."""
        given, budget, options = source or self.source, self.budget, self.options
        if isinstance(given, LocalScores):
            allowed = self.rules.restrict(given)
            if self.lacks_families:
                raise pruned_away("a required arc")
            if options.unlisted_zero:
                allowed = with_unlisted(given, self.rules, every=not (prune or options.validate))
            return allowed.only(undominated(allowed)) if prune else allowed
        return score_data(
            given,
            options.score_name,
            self.rules,
            ess=options.ess,
            prune=prune,
            threads=budget.threads,
            check=budget.check_time,
            memory_limit=budget.memory_limit,
        )

    def scores_to_keep(self, prune: bool) -> LocalScores:
        """For a later task, which must know whether they are pruned."""
        scores = self.scores(prune)
        return PrunedScores(*scores) if prune or self.is_pruned else scores

    def families(self, radius: int) -> Families:
        """For a search that looks `radius` arcs around the families that it has."""
        if isinstance(self.source, LocalScores):
            return ListedFamilies(self.scores(prune=False))
        terms = self.source, self.options.score_name, self.options.ess
        validate(*terms)
        # The rows are grouped whatever the time limit, so that there is a graph to return.
        families = ScoredFamilies(
            Criterion(*terms, lambda: None), self.rules, self.budget.check_time
        )
        self.budget.check_memory(families.bytes_needed(radius), f"a search of radius {radius}")
        return families

    def result(
        self, scores: LocalScores, choice: Ints, bound: float, solver: str, note: str = ""
    ) -> LearnedGraph:
        """A result with a note is never optimal."""
        names, score = scores.names, scores.total(choice)
        parents = (tuple(names[p] for p in scores.parents(family).tolist()) for family in choice)
        is_optimal = bound <= score + TOLERANCE and not note
        data = self.source if isinstance(self.source, Dataset) else None
        return LearnedGraph(
            parents=dict(zip(names, parents, strict=True)),
            score=score,
            bound=float(max(bound, score)),
            status="optimal" if is_optimal else "feasible",
            solver=solver,
            max_parents=self.max_parents,
            note=note,
            _fit=data and functools.partial(_network, data, self.options.ess, self.budget),
        )


def no_graph() -> QueryError:
    return QueryError(
        "no acyclic graph meets the restrictions with the parent sets that are allowed "
        "(scores computed beforehand need prune=False for that)"
    )


def pruned_away(need: str) -> QueryError:
    return QueryError(
        f"these local scores lack parent sets that {need} may need; "
        "compute them with prune=False (--no-prune)"
    )


def _always_has(scores: LocalScores, rules: ArcRules) -> bool:
    """Whether every family has its required parents, as when they were required in scoring."""
    children = np.repeat(scores.children, np.diff(scores.parent_start))
    arcs = children * len(scores.names) + scores.parent_variables
    needed = np.diff(scores.family_start)[rules.required // len(scores.names)].sum()
    return bool(np.isin(arcs, rules.required).sum() == needed)


def _read(source: Any, options: Options) -> Dataset | LocalScores:
    if isinstance(source, Mapping):
        source = from_mapping(source)
    elif options.unlisted_zero:
        raise QueryError("unlisted_zero goes with local scores that are given as a mapping")
    elif isinstance(source, str | os.PathLike) and format_suffix(Path(source)) in (
        ".jkl",
        ".scores",
    ):
        source = read_jkl(source)
    if not isinstance(source, LocalScores):
        return read_data(source, **options.reading)
    if options.score is not None:
        raise QueryError("these local scores are already computed, so `score` has no use")
    return source


def _network(
    data: Dataset, ess: float, budget: Budget, parents: Mapping[str, Sequence[str]]
) -> BayesianNetwork:
    """The search may have spent the time limit, and its graph must still get tables."""
    return fitted(data, dataclasses.replace(budget, time_limit=math.inf), parents, ess=ess)
