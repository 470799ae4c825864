"""The engine's queries about the next step: what to observe, what mattered, and what may happen."""

from typing import TYPE_CHECKING

from bayesat.arguments import whole
from bayesat.engine_base import EngineBase, Variables
from bayesat.grounding import grounds
from bayesat.intervening import intervenes
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence
from bayesat.models.model import MAX_SCOPE
from bayesat.routes import findings
from bayesat.routes.question import Condition, Question

if TYPE_CHECKING:
    import pandas as pd

    from bayesat.routes.sampling import Samples
    from bayesat.routes.sensitivity import Sensitivity


class Diagnosis(EngineBase):
    @grounds(everything=True)
    def next_findings(
        self, targets: Variables, evidence: Condition | None = None
    ) -> findings.NextFindings:
        """The bits that each unobserved variable is expected to tell about the targets."""
        question, budget = Question.of(self._model, evidence), self._budget()
        chosen = list(self._chosen(targets).values())
        if not 0 < len(chosen) < MAX_SCOPE:
            raise QueryError(f"there must be from 1 to {MAX_SCOPE - 1} targets")
        return findings.next_findings(self._counter(question), question, chosen, budget)

    @grounds()
    def finding_impacts(self, event: Condition, evidence: Condition) -> findings.Impacts:
        """Pr(event | evidence) with each finding retracted in turn. Constraints stay in force."""
        question, budget = Question.of(self._model, evidence, event), self._budget()
        return findings.finding_impacts(self._counter(question), question, budget)

    @grounds(everything=True)
    def sensitivity(self, event: Condition, evidence: Condition | None = None) -> "Sensitivity":
        """The derivative of Pr(event | evidence) for every table entry, steepest first.

        In a network the rest of the entry's row changes in proportion, so that it still sums to 1.
        """
        from bayesat.routes.sensitivity import sensitivity, spelt_out
        from bayesat.solvers.circuit.ascent import Ascent

        self._model.require_true_tables("sensitivity")
        model, fixed = spelt_out(self._model)
        question, budget = Question.of(model, evidence, event), self._budget()
        if question.model is not self._model:
            ascent = Ascent(question.model.graph, budget)
        else:
            ascent = self._ascent = self._ascent or Ascent(model.graph, budget)
        return sensitivity(model, fixed, ascent, question, budget)

    def sample(
        self,
        count: int,
        evidence: Condition | None = None,
        *,
        seed: int | None = None,
        do: Evidence | None = None,
    ) -> "pd.DataFrame":
        """Independent, exact draws from the posterior: a row each, in categorical columns."""
        from bayesat.models.cases import frame_of

        return frame_of(*self._samples(count, evidence, seed, do=do))

    @intervenes
    @grounds(everything=True)
    def _samples(
        self,
        count: int,
        evidence: Condition | None,
        seed: int | None,
        *,
        do: Evidence | None = None,
    ) -> "Samples":
        from bayesat.routes.sampling import samples

        question, budget = Question.of(self._model, evidence), self._budget()
        if seed is not None:
            whole("seed", seed, least=0)
        return samples(question, whole("count", count, least=0), seed, budget)
