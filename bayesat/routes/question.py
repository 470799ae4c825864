"""A query's evidence, event and constraints, checked and reduced to findings on one model."""

import traceback
from collections.abc import Iterator, Mapping
from typing import NamedTuple, TypeAlias

from bayesat.encoders.budget import Budget
from bayesat.models.constraints import Constraint, constrained, split
from bayesat.models.errors import ImpossibleEvidence, LimitExceeded, QueryError
from bayesat.models.evidence import Evidence, Findings, conjoin, is_event, resolve
from bayesat.models.model import Model

Condition: TypeAlias = Evidence | Constraint
Conditions: TypeAlias = Condition | list[Constraint] | tuple[Constraint, ...] | Iterator[Constraint]


class Question(NamedTuple):
    """A constraint becomes hidden variables, the last of which is observed to be true."""

    model: Model
    findings: Findings
    """What the answer is conditioned on."""
    restrictions: Findings
    """The event, or the constraints on explanations."""
    gates: Mapping[int, Constraint]

    @classmethod
    def of(
        cls, model: Model, evidence: Condition | None, restrictions: Conditions | None = None
    ) -> "Question":
        if restrictions is None and (evidence is None or isinstance(evidence, dict)):
            return cls(model, resolve(model, evidence), {}, {})
        if isinstance(restrictions, Constraint):  # kept whole, so that a clash can name it
            restrictions = [restrictions]
        parts = [_split(evidence), _split(restrictions)]
        findings, asked = (resolve(model, plain) for plain, _ in parts)
        if not all(map(is_event, asked.values())):
            raise QueryError("an event names states or sets of states; a likelihood is evidence")
        constraints = [*parts[0][1], *parts[1][1]]
        model, outputs = constrained(model, constraints) if constraints else (model, [])
        findings |= dict.fromkeys(outputs[: len(parts[0][1])], 1)
        asked |= dict.fromkeys(outputs[len(parts[0][1]) :], 1)
        return cls(model, findings, asked, dict(zip(outputs, constraints, strict=True)))

    @property
    def restricted(self) -> "Question":
        """With the restrictions among the findings."""
        both = conjoin(self.model, self.restrictions, self.findings)
        return self._replace(findings=both, restrictions={})

    def impossible(self, budget: Budget, place: str = "") -> ImpossibleEvidence:
        """The error for findings of probability zero."""
        from bayesat.routes.impossible import impossible

        return impossible(self, budget, place)


class Bounded(NamedTuple):
    """A context for a count: if it exceeds a limit, the error gets bounds."""

    question: Question
    budget: Budget

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, LimitExceeded):
            from bayesat.routes.bounding import with_bounds

            traceback.clear_frames(error.__traceback__)  # they hold the count's memory
            model, findings = self.question[:2]
            raise with_bounds(error, model, findings, self.budget) from None


def _split(conditions: Conditions | None) -> tuple[Evidence | None, list[Constraint]]:
    """The plain findings, and the other constraints."""
    if isinstance(conditions, list | tuple | Iterator):
        given = list(conditions)
        if not all(isinstance(each, Constraint) for each in given):
            raise QueryError(f"findings map variables to states, as in {{'A': 'yes'}}: {given!r}")
        return None, given
    return split(conditions) if isinstance(conditions, Constraint) else (conditions, [])
