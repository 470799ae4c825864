"""The engine: it checks a query, sends it down a route, and dresses the answer."""

import itertools
import math
from collections.abc import Iterator
from fractions import Fraction
from typing import TYPE_CHECKING, cast

import numpy as np

from bayesat.arguments import Number, fraction, interval, whole
from bayesat.diagnosis import Diagnosis
from bayesat.engine_base import Variables
from bayesat.grounding import grounds
from bayesat.intervening import intervenes
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence
from bayesat.models.model import MAX_SCOPE
from bayesat.results import Explanation, JointTable, Marginals, Plan, Verdict, Weight
from bayesat.routes import conditional
from bayesat.routes.joint import joint_table
from bayesat.routes.question import Bounded, Condition, Conditions, Question

if TYPE_CHECKING:
    import pandas as pd

    from bayesat.solvers.bounds import Bounds


class Engine(Diagnosis):
    """Exact answers about one model.

    Evidence is given with each call, and maps variables to a state, a set of possible states, or
    a likelihood for each state; a constraint can stand in its place. `do` sets variables by
    intervention, which cuts them from their parents.

    `time_limit` (seconds) and `memory_limit` (bytes) hold for each call.
    By default an engine uses every core and at most half of the memory. An `executor`,
    such as Dask's `client.get_executor()`, takes the slices of wide counts and chunks of rows.

    `solver` is a name, a `MaxSatCommand` or a `CounterCommand`. `encoding` and `at_most_one`
    choose the formula that a command, "ganak" or "maxsat" receives.
    """

    @intervenes
    @grounds()
    def marginals(
        self,
        evidence: Condition | None = None,
        *,
        variables: Variables | None = None,
        exact: bool = False,
        do: Evidence | None = None,
    ) -> Marginals:
        """Pr(X | evidence) for each of `variables`; by default for all, observed ones too."""
        question, budget = Question.of(self._model, evidence), self._budget()
        counter, chosen = self._counter(question), self._chosen(variables)
        count = counter.count_exactly if exact else counter.count
        with Bounded(question, budget):
            total, cells = count(question.findings, list(chosen.values()), budget)
        if total == (0 if exact else -math.inf):
            raise question.impossible(budget)
        cells = np.empty(0) if cells is None else cells
        return Marginals(self._model, question.findings, chosen, cells)

    @intervenes
    @grounds()
    def probability(
        self,
        event: Condition,
        evidence: Condition | None = None,
        *,
        exact: bool = False,
        do: Evidence | None = None,
    ) -> Weight | Fraction:
        """Pr(event | evidence). The event is findings of states or sets, or a constraint."""
        question, budget = Question.of(self._model, evidence, event), self._budget()
        with Bounded(question, budget):
            answer = conditional.probability(self._counter(question), question, budget, exact)
        if answer is None:
            raise question.impossible(budget)
        return answer

    @grounds()
    def probability_exceeds(
        self, event: Condition, threshold: Number, evidence: Condition | None = None
    ) -> Verdict:
        """Whether Pr(event | evidence) > threshold, settled exactly."""
        question, q = Question.of(self._model, evidence, event), fraction("threshold", threshold)
        return Verdict(conditional.exceeds(self._counter(question), question, q, self._budget()))

    @intervenes
    @grounds()
    def joint(
        self,
        variables: Variables,
        evidence: Condition | None = None,
        *,
        exact: bool = False,
        do: Evidence | None = None,
    ) -> JointTable:
        """Pr(variables | evidence), with an entry for every combination of their states."""
        question, budget = Question.of(self._model, evidence), self._budget()
        chosen = list(self._chosen(variables).values())
        if not 0 < len(chosen) <= MAX_SCOPE:
            raise QueryError(f"a joint table takes from 1 to {MAX_SCOPE} variables")
        with Bounded(question, budget):
            counters = self._counter(question), self._choice.counter
            entries = joint_table(*counters, chosen, question.findings, budget, exact)
        if entries is None:
            raise question.impossible(budget)
        return JointTable(self._model, chosen, entries)

    @grounds()
    def partition(
        self, evidence: Condition | None = None, *, exact: bool = False
    ) -> Weight | Fraction:
        """The total weight of the assignments under the evidence: Pr(e), or Z(e) for a field."""
        self._choice.require_counter()
        return self._total(Question.of(self._model, evidence), exact)

    def log_partition(self, evidence: Condition | None = None) -> float:
        """The natural log of `partition`; -inf if the evidence is impossible."""
        return cast(Weight, self.partition(evidence)).log

    @grounds()
    def log_partition_bounds(self, evidence: Condition | None = None) -> "Bounds":
        """Guaranteed `.lower` and `.upper` bounds, tightened up to the time limit, or for 5 s."""
        from bayesat.routes.bounding import bounds_for

        question = Question.of(self._model, evidence)
        return bounds_for(question.model, question.findings, self._budget())

    @intervenes
    @grounds(everything=True)
    def mpe(
        self,
        evidence: Condition | None = None,
        *,
        constraints: Conditions | None = None,
        exact: bool = False,
        do: Evidence | None = None,
    ) -> Explanation:
        """The most probable joint state of all the variables that the evidence does not fix.

        At the time limit or Ctrl-C it is the best so far, with the status "feasible".
        """
        budget = self._budget()
        return self._explainer(None, evidence, constraints).best(budget, exact)

    @grounds()
    def marginal_map(
        self,
        variables: Variables,
        evidence: Condition | None = None,
        *,
        constraints: Conditions | None = None,
        exact: bool = False,
    ) -> Explanation:
        """As `mpe`, for the joint state of `variables` with all others summed out."""
        budget = self._budget()
        return self._explainer(variables, evidence, constraints).best(budget, exact)

    @grounds()
    def explanations(
        self,
        evidence: Condition | None = None,
        *,
        k: int | None = None,
        variables: Variables | None = None,
        constraints: Conditions | None = None,
        between: tuple[Number, Number] | None = None,
        exact: bool = False,
    ) -> Iterator[Explanation]:
        """Up to `k` explanations of positive weight, lazily and best first.

        Ties go to the later state of the first variable that differs. `between` keeps those whose
        weight lies in a closed interval. The time limit holds for each one.
        """
        explainer = self._explainer(variables, evidence, constraints)
        ranked = explainer.ranked(self._budget, exact, interval(between))
        return ranked if k is None else itertools.islice(ranked, whole("k", k, least=0))

    @grounds()
    def kth_mpe(
        self,
        k: int,
        evidence: Condition | None = None,
        *,
        variables: Variables | None = None,
        constraints: Conditions | None = None,
        between: tuple[Number, Number] | None = None,
        exact: bool = False,
    ) -> Explanation | None:
        """The explanation of rank `k`, counting from 1, or None if there are fewer."""
        budget, explainer = self._budget(), self._explainer(variables, evidence, constraints)
        ranked = explainer.ranked(lambda: budget, exact, interval(between))
        return next(itertools.islice(ranked, whole("k", k, least=1) - 1, None), None)

    @grounds()
    def mpe_exceeds(
        self,
        threshold: Number,
        evidence: Condition | None = None,
        *,
        variables: Variables | None = None,
        constraints: Conditions | None = None,
    ) -> Verdict:
        """Whether some explanation's weight is above `threshold`, settled exactly."""
        budget, explainer = self._budget(), self._explainer(variables, evidence, constraints)
        return explainer.exceeds(fraction("threshold", threshold), budget)

    @grounds()
    def predict_proba(
        self, frame: "pd.DataFrame", variables: Variables | None = None
    ) -> "pd.DataFrame":
        """The marginals given each row, under columns (variable, state). Gaps are unobserved."""
        from bayesat.frames import posteriors

        return posteriors(self._counter(), frame, self._chosen(variables), self._budget())

    @grounds()
    def complete(self, frame: "pd.DataFrame") -> "pd.DataFrame":
        """A copy in which each row's gaps hold their most probable joint state, given the row."""
        from bayesat.frames import completed

        return completed(self, frame)

    @grounds()
    def log_likelihood(self, frame: "pd.DataFrame") -> "pd.Series[float]":
        """ln Pr(row) for each row; -inf for an impossible one. Gaps are unobserved."""
        from bayesat.frames import log_likelihoods

        return log_likelihoods(self._counter(), frame, self._budget())

    @grounds(everything=True)
    def compile(self) -> None:
        """Compile for all evidence now. Otherwise that happens once enough queries pay for it."""
        self._counter().compile(self._budget())

    @grounds(everything=True)
    def plan(self, evidence: Condition | None = None) -> Plan:
        """What `marginals(evidence)` would cost, without allocating its tables."""
        question = Question.of(self._model, evidence)
        return self._counter(question).plan(question.findings, self._budget())
