"""The engine: it checks a query, sends it down a route, and dresses the answer."""

import functools
import math
import numbers
import traceback
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from fractions import Fraction
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.machine import default_memory_limit, default_threads
from bayesat.models.errors import ImpossibleEvidence, LimitExceeded, QueryError
from bayesat.models.evidence import Evidence, Findings, conjoin, is_event, resolve
from bayesat.models.model import MAX_SCOPE, Model
from bayesat.results import Explanation, JointTable, Marginals, Plan, Weight
from bayesat.routes import COUNTERS, MAXIMISERS, SOLVERS
from bayesat.routes.counter import Batch, Counter
from bayesat.routes.joint import joint_table

if TYPE_CHECKING:
    import pandas as pd

    from bayesat.solvers.bounds import Bounds

Variables = Iterable[Any] | str


class Engine:
    """Exact answers about one model.

    Evidence is given with each call, and maps variables to a state, a set of possible states, or
    a likelihood for each state. `time_limit` (seconds) and `memory_limit` (bytes) hold for each
    call. By default an engine uses every core and at most half of the memory. An `executor`,
    such as Dask's `client.get_executor()`, takes the slices of wide counts and chunks of rows.
    """

    def __init__(
        self,
        model: Model,
        *,
        solver: str = "auto",
        threads: int | None = None,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        executor: Executor | None = None,
    ) -> None:
        if not isinstance(model, Model):
            raise QueryError(f"an engine takes a model, such as bayesat.load(path), not {model!r}")
        if solver not in SOLVERS:
            raise QueryError(f"there is no solver {solver!r}; choose from {', '.join(SOLVERS)}")
        if not isinstance(executor, Executor | None):
            raise QueryError(f"executor must be a concurrent.futures.Executor, not {executor!r}")
        self._model, self._solver = model, solver
        self._limits = (
            math.ceil(min(_positive("threads", threads) or math.inf, default_threads())),
            _positive("memory_limit", memory_limit) or default_memory_limit(),
            _positive("time_limit", time_limit) or math.inf,
            executor,
        )

    @property
    def model(self) -> Model:
        return self._model

    def marginals(
        self,
        evidence: Evidence | None = None,
        *,
        variables: Variables | None = None,
        exact: bool = False,
    ) -> Marginals:
        """Pr(X | evidence) for each of `variables`; by default for all, observed ones too."""
        findings, budget = resolve(self._model, evidence), self._budget()
        chosen = self._chosen(variables)
        count = self._counter.count_exactly if exact else self._counter.count
        with _Bounded(self._model, findings, budget):
            total, cells = count(findings, list(chosen.values()), budget)
        if total == (0 if exact else -math.inf):
            raise self._impossible(findings, budget)
        return Marginals(self._model, chosen, np.empty(0) if cells is None else cells)

    def probability(
        self, event: Evidence, evidence: Evidence | None = None, *, exact: bool = False
    ) -> Weight | Fraction:
        """Pr(event | evidence), where the event gives some variables a state or a set of states."""
        asked, findings = resolve(self._model, event), resolve(self._model, evidence)
        if not all(map(is_event, asked.values())):
            raise QueryError("an event names states or sets of states; a likelihood is evidence")
        both, budget = conjoin(self._model, asked, findings), self._budget()
        counter = self._counter
        with _Bounded(self._model, findings, budget):
            if exact:
                if total := counter.count_exactly(findings, (), budget)[0]:
                    return counter.count_exactly(both, (), budget)[0] / total
            elif (log_total := counter.count(findings, (), budget)[0]) > -math.inf:
                return Weight.from_log(min(0.0, counter.count(both, (), budget)[0] - log_total))
        raise self._impossible(findings, budget)

    def joint(
        self, variables: Variables, evidence: Evidence | None = None, *, exact: bool = False
    ) -> JointTable:
        """Pr(variables | evidence), with an entry for every combination of their states."""
        findings, budget = resolve(self._model, evidence), self._budget()
        chosen = list(self._chosen(variables).values())
        if not 0 < len(chosen) <= MAX_SCOPE:
            raise QueryError(f"a joint table takes from 1 to {MAX_SCOPE} variables")
        with _Bounded(self._model, findings, budget):
            entries = joint_table(self._counter, chosen, findings, budget, exact)
        if entries is None:
            raise self._impossible(findings, budget)
        return JointTable(self._model, chosen, entries)

    def partition(
        self, evidence: Evidence | None = None, *, exact: bool = False
    ) -> Weight | Fraction:
        """The total weight of the assignments under the evidence: Pr(e), or Z(e) for a field."""
        if not exact:
            return Weight.from_log(self.log_partition(evidence))
        findings, budget = resolve(self._model, evidence), self._budget()
        with _Bounded(self._model, findings, budget):
            return self._counter.count_exactly(findings, (), budget)[0]

    def log_partition(self, evidence: Evidence | None = None) -> float:
        """The natural log of `partition`; -inf if the evidence is impossible."""
        findings, budget = resolve(self._model, evidence), self._budget()
        with _Bounded(self._model, findings, budget):
            return self._counter.count(findings, (), budget)[0]

    def log_partition_bounds(self, evidence: Evidence | None = None) -> "Bounds":
        """Guaranteed `.lower` and `.upper` bounds, tightened up to the time limit, or for 5 s."""
        from bayesat.routes.bounding import bounds_for

        return bounds_for(self._model, resolve(self._model, evidence), self._budget())

    def mpe(self, evidence: Evidence | None = None) -> Explanation:
        """The most probable joint state of all the variables that the evidence does not fix."""
        from bayesat.routes.maximising import most_probable

        self._require(MAXIMISERS, "find explanations")
        model, findings, budget = self._model, resolve(self._model, evidence), self._budget()
        best = most_probable(model, findings, self._solver, budget)
        if best is None:
            raise self._impossible(findings, budget)
        assignment = {
            name: model.states[variable].names[best.states[variable]]
            for name, variable in model.names.positions.items()
            if not isinstance(findings.get(variable), int)
        }
        normaliser = functools.partial(self._log_normaliser, findings)
        return Explanation(
            assignment, best.log_weight, "optimal", best.log_weight, best.solver, normaliser
        )

    def predict_proba(
        self, frame: "pd.DataFrame", variables: Variables | None = None
    ) -> "pd.DataFrame":
        """The marginals given each row, under columns (variable, state). Gaps are unobserved."""
        import pandas as pd

        from bayesat.models.cases import Cases, row_name

        model, chosen, budget = self._model, self._chosen(variables), self._budget()
        batch = Batch({}, *Cases.of(model, frame), list(chosen.values()))
        labels = [(name, state) for name in chosen for state in model.variables[name]]
        budget.check_memory(8 * len(labels) * len(frame), "the table of posteriors")
        log_totals, marginals = self._counter.count_rows(batch, budget)
        if np.isneginf(log_totals).any():
            row = int(log_totals.argmin())
            raise self._impossible(batch.row(model, row), budget, f"{row_name(frame.index, row)}: ")
        columns = pd.MultiIndex.from_tuples(labels, names=["variable", "state"])
        return pd.DataFrame(marginals.T, frame.index, columns, copy=False)

    def log_likelihood(self, frame: "pd.DataFrame") -> "pd.Series[float]":
        """ln Pr(row) for each row; -inf for an impossible one. Gaps are unobserved."""
        import pandas as pd

        from bayesat.models.cases import Cases

        budget = self._budget()
        log_totals, _ = self._counter.count_rows(
            Batch({}, *Cases.of(self._model, frame), ()), budget
        )
        log_normaliser, _ = self._counter.count({}, (), budget)
        if log_normaliser == -math.inf:
            raise self._impossible({}, budget)
        return pd.Series(log_totals - log_normaliser, frame.index, name="log_likelihood")

    def compile(self) -> None:
        """Compile for all evidence now. Otherwise that happens once enough queries pay for it."""
        self._counter.compile(self._budget())

    def plan(self, evidence: Evidence | None = None) -> Plan:
        """What `marginals(evidence)` would cost, without allocating its tables."""
        return self._counter.plan(resolve(self._model, evidence), self._budget())

    def __repr__(self) -> str:
        return f"Engine({self._model!r}, solver={self._solver!r})"

    @functools.cached_property
    def _counter(self) -> Counter:
        self._require(COUNTERS, "count")
        return counter_for(self._model, self._solver)

    def _log_normaliser(self, findings: Findings) -> float:
        counter = self._counter if self._solver in COUNTERS else counter_for(self._model, "auto")
        return counter.count(findings, (), self._budget())[0]

    def _budget(self) -> Budget:
        return Budget(*self._limits)

    def _require(self, solvers: tuple[str, ...], task: str) -> None:
        if self._solver not in solvers:
            raise QueryError(f"{self._solver} cannot {task}; choose from {', '.join(solvers)}")

    def _chosen(self, variables: Variables | None) -> Mapping[str, int]:
        names = self._model.names
        if variables is None:
            return names.positions
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            variables = [variables]
        return {names.names[position]: position for position in map(names.position, variables)}

    def _impossible(
        self, findings: Findings, budget: Budget, place: str = ""
    ) -> ImpossibleEvidence:
        from bayesat.routes.impossible import impossible

        return impossible(self._model, findings, budget, place)


class _Bounded(NamedTuple):
    """Around a count: if it exceeds a limit, the error gets bounds."""

    model: Model
    findings: Findings
    budget: Budget

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, LimitExceeded):
            from bayesat.routes.bounding import with_bounds

            traceback.clear_frames(error.__traceback__)  # they hold the count's memory
            raise with_bounds(error, *self) from None


def counter_for(model: Model, solver: str) -> Counter:
    """Imports only the solver that is asked for."""
    if solver == "enumerate":
        from bayesat.routes.enumeration import EnumeratingCounter

        return EnumeratingCounter(model)
    from bayesat.routes.circuits import CircuitCounter

    return CircuitCounter(model, solver)


def _positive(option: str, value: float | None) -> float | None:
    if value is not None and not (isinstance(value, numbers.Real) and value > 0):
        raise QueryError(f"{option} must be a positive number, not {value!r}")
    return value
