"""Explanations: the best, a ranking, and whether any is heavier than a threshold."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.posing import pose
from bayesat.encoders.problem import TOLERANCE, Problem
from bayesat.models.arrays import Ints
from bayesat.models.entries import log_of
from bayesat.models.errors import LimitExceeded
from bayesat.results import Explanation, Probability, Verdict, Weight
from bayesat.routes.question import Question
from bayesat.solvers import enumerator, marginal_map
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.portfolio import maximise_with

Interval = tuple[Fraction, Fraction | None]


class _Answer(NamedTuple):
    states: Ints
    """Of the explained variables."""
    log_weight: float
    weigh_exactly: Callable[[], Fraction]
    solver: str

    def compared_with(self, weight: Fraction) -> float | Fraction:
        """A number with the sign of its weight less the given one."""
        gap = self.log_weight - log_of(weight)
        return gap if abs(gap) > TOLERANCE else self.weigh_exactly() - weight


class _Remembered:
    """Like `functools.cache`, which would keep explanations from being pickled."""

    def __init__(self, total: Callable[[bool], Probability]) -> None:
        self._total, self._known = total, dict[bool, Probability]()

    def __call__(self, exact: bool) -> Probability:
        if exact not in self._known:
            self._known[exact] = self._total(exact)
        return self._known[exact]


class Explainer:
    """One question about the assignments of some variables; by default, of all unobserved ones."""

    def __init__(
        self,
        question: Question,
        variables: Sequence[int] | None,
        solver: str,
        total: Callable[[bool], Probability],
    ) -> None:
        """`total(exact)` gives the weight of the evidence, which a posterior is divided by."""
        model, seen = question.model, question.findings
        if variables is None:
            variables = [v for v in range(len(model.variables)) if not isinstance(seen.get(v), int)]
        self._question, self._variables = question.restricted, variables
        self._solver, self._total, self._evidence = solver, _Remembered(total), seen
        self._names = [model.names.names[variable] for variable in variables]
        self._states = [model.states[variable].names for variable in variables]
        self._posed = pose(model, self._question.findings, variables)

    def best(self, budget: Budget, exact: bool, is_step: bool = False) -> Explanation:
        """At a limit or at Ctrl-C, the best so far. A step of a longer job passes Ctrl-C on."""
        if self._solver == "enumerate":
            return next(self.ranked(lambda: budget, exact))
        found, bound, interruption = self._maximised(budget)
        if is_step and isinstance(interruption, KeyboardInterrupt):
            raise interruption
        if interruption is None and found and exact:
            try:
                return next(self.ranked(lambda: budget, exact))
            except (LimitExceeded, KeyboardInterrupt):
                return self._dressed(found, False, bound + TOLERANCE, optimal=False)
        if found is None:
            raise interruption or self._question.impossible(budget)
        optimal = bound <= found.log_weight + TOLERANCE and not exact
        return self._dressed(found, False, max(bound, found.log_weight), optimal)

    def ranked(
        self, budgets: Callable[[], Budget], exact: bool, between: Interval | None = None
    ) -> Iterator[Explanation]:
        low, high = between or (Fraction(), None)
        is_possible = False
        for answer in self._answers(budgets, high):
            is_possible = True
            if answer.compared_with(low) < 0:
                return
            if high is None or answer.compared_with(high) <= 0:
                yield self._dressed(answer, exact, answer.log_weight, optimal=True)
        if not is_possible and (high is None or next(self._answers(budgets, None), None) is None):
            raise self._question.impossible(budgets())

    def exceeds(self, threshold: Fraction, budget: Budget) -> Verdict:
        """Doubles decide if they clearly can, and otherwise the exact optimum does."""
        log = log_of(threshold)
        if self._solver != "enumerate":
            found, bound, interruption = self._maximised(budget, log)
            if found and found.log_weight > log + TOLERANCE:
                optimal = bound <= found.log_weight + TOLERANCE
                return Verdict(True, self._dressed(found, False, bound, optimal))
            if bound == -math.inf or bound < log - TOLERANCE:
                return Verdict(False)
            if interruption:
                raise interruption
        first = next(self._answers(lambda: budget, None), None)
        if first is None or first.compared_with(threshold) <= 0:
            return Verdict(False)
        return Verdict(True, self._dressed(first, False, first.log_weight, optimal=True))

    def _maximised(
        self, budget: Budget, threshold: float | None = None
    ) -> tuple[_Answer | None, float, BaseException | None]:
        """The best assignment found, the bound, and what cut the search short."""
        if self._posed is None:
            return None, -math.inf, None
        problem, interruption = self._posed[0], None
        incumbents: list[Incumbent] = []
        try:
            self._solve(problem, budget, threshold, incumbents.append)
        except (LimitExceeded, KeyboardInterrupt) as error:
            interruption = error
        if not incumbents:
            return None, math.inf, interruption
        best = incumbents[-1]
        if best.states is None:
            return None, best.bound, interruption
        solver = best.solver or self._solver
        return self._decoded(best.states, best.log_weight, solver, budget), best.bound, interruption

    def _solve(
        self,
        problem: Problem,
        budget: Budget,
        threshold: float | None,
        started: Callable[[Incumbent], None],
    ) -> None:
        """Settle an incumbent, which is handed to `started` first."""
        if problem.summed.any():
            marginal_map.maximise_sum(problem, self._solver, budget, threshold, started)
        else:
            started(incumbent := Incumbent.on(problem.graph, threshold))
            maximise_with(self._solver, problem.graph, incumbent, budget)

    def _answers(
        self, budgets: Callable[[], Budget], at_most: Fraction | None
    ) -> Iterator[_Answer]:
        """In rank order. Some that weigh more than `at_most` may be skipped."""
        if self._solver == "enumerate":
            model, findings = self._question[:2]
            for states, weight in enumerator.ranked(model, findings, self._variables, budgets()):
                yield _Answer(np.array(states), log_of(weight), weight.__pos__, "enumerate")
        elif self._posed is not None:
            problem = self._posed[0]
            for found, solver in marginal_map.rank_sums(problem, self._solver, budgets, at_most):
                budget = budgets()
                if problem.summed.any():
                    log_weight = marginal_map.log_weight_of(problem, found, budget)
                else:
                    log_weight = problem.graph.log_weight(found)
                yield self._decoded(found, log_weight, solver, budget)

    def _decoded(self, states: Ints, log_weight: float, solver: str, budget: Budget) -> _Answer:
        assert self._posed is not None
        problem, simple = self._posed
        weigh = functools.partial(marginal_map.exact_weight_of, problem, states, budget)
        restored = simple.restore_states(np.where(problem.summed, 0, states))
        return _Answer(restored[problem.explained], log_weight, functools.cache(weigh), solver)

    def _dressed(self, answer: _Answer, exact: bool, bound: float, optimal: bool) -> Explanation:
        states = map(tuple.__getitem__, self._states, answer.states.tolist())
        return Explanation(
            assignment=dict(zip(self._names, states, strict=True)),
            weight=answer.weigh_exactly() if exact else Weight.from_log(answer.log_weight),
            log_weight=answer.log_weight,
            status="optimal" if optimal else "feasible",
            bound=bound,
            solver=answer.solver,
            _total=self._total,
            _model=self._question.model,
            _findings=self._evidence,
        )
