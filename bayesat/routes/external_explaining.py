"""The best explanation by another solver, or by RC2 on a chosen encoding. Presolve is left out."""

import functools
import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import NoReturn

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import Problem
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.graph import FactorGraph
from bayesat.results import Explanation, Probability
from bayesat.routes.choice import Choice
from bayesat.routes.explaining import Explainer, Interval
from bayesat.routes.question import Question
from bayesat.solvers.external import maxsat, toulbar2
from bayesat.solvers.external.commands import Command
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.marginal_map.summing import improved, quick_plan, sum_out


class ExternalExplainer(Explainer):
    def __init__(
        self,
        question: Question,
        variables: Sequence[int] | None,
        choice: Choice,
        total: Callable[[bool], Probability],
    ) -> None:
        super().__init__(question, variables, choice.name, total)
        solver, _, encoding = choice
        self._subject = "maxsat with a chosen encoding" if solver == "maxsat" else choice.name
        self._maximise: Callable[[FactorGraph, Incumbent, Budget], None] = toulbar2.maximise
        if encoding is not None and isinstance(solver, Command):
            self._maximise = functools.partial(maxsat.by_command, solver, encoding)
        elif encoding is not None:
            self._maximise = functools.partial(maxsat.by_rc2, encoding)

    def best(self, budget: Budget, exact: bool, is_step: bool = False) -> Explanation:
        if exact:
            self._refuse("compare weights in fractions, as exact=True needs")
        return super().best(budget, exact, is_step)

    def ranked(
        self, budgets: Callable[[], Budget], exact: bool, between: Interval | None = None
    ) -> NoReturn:
        self._refuse("rank explanations")

    def _answers(self, budgets: Callable[[], Budget], at_most: Fraction | None) -> NoReturn:
        budgets().check_time()
        self._refuse("settle this threshold, which takes a proven optimum clearly to one side")

    def _refuse(self, task: str) -> NoReturn:
        raise QueryError(f"{self._subject} cannot {task}; the solver auto can")

    def _solve(
        self,
        problem: Problem,
        budget: Budget,
        threshold: float | None,
        started: Callable[[Incumbent], None],
    ) -> None:
        rest = sum_out(
            problem, improved(problem, quick_plan(problem, budget), budget), lambda: budget
        )
        if rest is None:
            raise LimitExceeded(f"{self._subject} needs the sums taken first, and they do not fit")
        incumbent = Incumbent.on(rest.graph, threshold)
        started(incumbent)
        if len(rest.graph.scope_variables):
            self._maximise(rest.graph, incumbent, budget)
        else:  # many solvers reject an empty problem
            incumbent.offer(np.zeros(rest.graph.variable_count, np.int64))
            incumbent.tighten(-math.inf, "presolve")
