"""What the engine asks of a route that counts."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.progress import Progress
from bayesat.models.arrays import Codes, Flags, Floats, Ints, Numbers
from bayesat.models.evidence import Findings, conjoin
from bayesat.models.model import Model
from bayesat.results import Plan
from bayesat.solvers.tasks import run_tasks

_FEWEST_ROWS_AS_TASKS = 8


class Batch(NamedTuple):
    """Rows of hard evidence, on top of findings that hold in all of them."""

    findings: Findings
    variables: Ints
    states: Codes
    """For each variable (first axis), its state in each row, or a negative number for none."""
    wanted: Sequence[int]

    def complete_rows(self, model: Model) -> Flags:
        """The rows that observe every variable."""
        if len(self.variables) < len(model.states):
            return np.zeros(self.states.shape[1], bool)
        return np.asarray(self.states.min(axis=0, initial=0) >= 0)

    def row(self, model: Model, row: int) -> Findings:
        cells = zip(self.variables.tolist(), self.states[:, row].tolist(), strict=True)
        return conjoin(model, {v: state for v, state in cells if state >= 0}, self.findings)


class Counter(ABC):
    """Totals and posteriors of one model.

    Posteriors come as one number for each cell of the model, of which only those of the `wanted`
    variables count. They are None if none are wanted, or if the total is zero.
    """

    eliminates = False
    """Whether a route may sum the model's variables out in its stead."""

    def __init__(self, model: Model) -> None:
        self.model = model

    @abstractmethod
    def count(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[float, Numbers | None]:
        """The log of the total weight, and the posteriors."""

    @abstractmethod
    def count_exactly(
        self, findings: Findings, wanted: Sequence[int], budget: Budget
    ) -> tuple[Fraction, Numbers | None]:
        """The total weight, and the posteriors."""

    @abstractmethod
    def plan(self, findings: Findings, budget: Budget) -> Plan:
        """What all marginals would cost."""

    def compile(self, budget: Budget) -> None:  # noqa: B027
        """Do now the work that all evidence shares, if there is any."""

    def count_rows(self, batch: Batch, budget: Budget) -> tuple[Floats, Floats]:
        """Each row's log total, and its posterior (second axis) for each wanted cell (first)."""
        cells, rows = self.model.cells(batch.wanted), batch.states.shape[1]
        log_totals, marginals = np.full(rows, -math.inf), np.zeros((len(cells), rows))
        job = self, batch._replace(states=batch.states[:, :0])
        answers = (_count_row(job, states, budget) for states in batch.states.T)
        if rows >= _FEWEST_ROWS_AS_TASKS:  # otherwise an executor is better spent on their slices
            answers = run_tasks(_count_row, job, batch.states.T, budget)
        with Progress("Counting rows", rows) as progress:
            for row, (log_totals[row], posterior) in enumerate(answers):
                marginals[:, row] = 0 if posterior is None else posterior[cells]
                progress.advance()
        return log_totals, marginals


def counter_for(model: Model, solver: str) -> Counter:
    """Imports only the solver that is asked for."""
    if solver == "enumerate":
        from bayesat.routes.enumeration import EnumeratingCounter

        return EnumeratingCounter(model)
    from bayesat.routes.circuits import CircuitCounter

    return CircuitCounter(model, solver)


def _count_row(
    job: tuple[Counter, Batch], states: Codes, budget: Budget
) -> tuple[float, Numbers | None]:
    counter, batch = job
    findings = batch._replace(states=states[:, None]).row(counter.model, 0)
    return counter.count(findings, batch.wanted, budget)
