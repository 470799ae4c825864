"""What an engine keeps between queries, and the checks that its queries share."""

import copy
import functools
from collections.abc import Callable, Iterable, KeysView, Mapping, Sequence, Set
from concurrent.futures import Executor
from fractions import Fraction
from typing import TYPE_CHECKING, Any, TypeVar, cast

from bayesat.arguments import budget_of
from bayesat.encoders.budget import Budget
from bayesat.models.errors import QueryError
from bayesat.models.evidence import Evidence
from bayesat.models.model import Model
from bayesat.results import Weight
from bayesat.routes.choice import Choice, Solver
from bayesat.routes.counter import Counter
from bayesat.routes.question import Bounded, Condition, Conditions, Question

if TYPE_CHECKING:
    from bayesat.models.relational.network import RelationalNetwork
    from bayesat.routes.explaining import Explainer
    from bayesat.solvers.circuit.ascent import Ascent

Variables = Iterable[Any] | str
AnyEngine = TypeVar("AnyEngine", bound="EngineBase")


class EngineBase:
    def __init__(
        self,
        model: "Model | RelationalNetwork",
        *,
        solver: Solver = "auto",
        encoding: str | None = None,
        at_most_one: str | None = None,
        threads: int | None = None,
        time_limit: float | None = None,
        memory_limit: float | None = None,
        executor: Executor | None = None,
    ) -> None:
        self._relational = None if isinstance(model, Model) else _relational(model)
        self._model, self._choice = cast(Model, model), Choice.of(solver, encoding, at_most_one)
        self._own_counter: Counter | None = None
        self._ascent: Ascent | None = None
        self._derived: tuple[object, Any] | None = None  # the latest engine on a changed model
        self._limits = budget_of(threads, time_limit, memory_limit, executor)

    @property
    def model(self) -> "Model | RelationalNetwork":
        return self._model

    def __repr__(self) -> str:
        return f"Engine({self._model!r}, solver={self._choice.solver!r})"

    def _budget(self) -> Budget:
        limits = self._limits
        return Budget(limits.threads, limits.memory_limit, limits.time_limit, limits.executor)

    def _counter(self, question: Question | None = None) -> Counter:
        self._choice.require_counter()
        return self._any_counter(question)

    def _any_counter(self, question: Question | None) -> Counter:
        """The engine keeps the counter of its own model. Constraints make another model."""
        if question and question.gates:
            return self._choice.counter(question.model)
        if self._own_counter is None:
            self._own_counter = self._choice.counter(self._model)
        return self._own_counter

    def _on_ground(self: AnyEngine, names: Sequence[object] | None) -> AnyEngine:
        """An engine like this one, on the ground network of some atoms, or of all."""
        network = self._relational
        assert network is not None
        atoms = None if names is None else frozenset(map(network.atom, names))
        return self._on(atoms, lambda: network.ground(names, self._budget().check_time))

    def _after(self: AnyEngine, do: Evidence) -> AnyEngine:
        """An engine like this one, on the network that an intervention leaves."""
        from bayesat.models.interventions import intervened, settings_of

        if self._relational is not None:
            return self._on_ground(None)._after(do)
        settings = settings_of(self._model, do)
        return self._on(settings, lambda: intervened(self._model, settings))

    def _on(self: AnyEngine, key: object, model: Callable[[], Model]) -> AnyEngine:
        derived = self._derived
        if derived is None or derived[0] != key:
            engine = copy.copy(self)
            engine._model = model()
            engine._relational = engine._own_counter = engine._ascent = engine._derived = None
            derived = self._derived = key, engine
        return cast(AnyEngine, derived[1])

    def _total(self, question: Question, exact: bool) -> Weight | Fraction:
        counter, budget = self._any_counter(question), self._budget()
        with Bounded(question, budget):
            if exact:
                return counter.count_exactly(question.findings, (), budget)[0]
            return Weight.from_log(counter.count(question.findings, (), budget)[0])

    def _explainer(
        self,
        variables: Variables | None,
        evidence: Condition | None,
        constraints: Conditions | None,
    ) -> "Explainer":
        explainer = self._choice.explainer()
        question = Question.of(self._model, evidence, constraints)
        chosen = None if variables is None else list(self._chosen(variables).values())
        return explainer(question, chosen, total=functools.partial(self._total, question))

    def _chosen(self, variables: Variables | None) -> Mapping[str, int]:
        names = self._model.names
        if variables is None:
            return names.positions
        if isinstance(variables, str) or not isinstance(variables, Iterable):
            variables = [variables]
        positions = [names.position(variable) for variable in variables]
        if isinstance(variables, Set) and not isinstance(variables, KeysView):
            positions.sort()  # a set's order differs from run to run
        return {names.names[position]: position for position in positions}


def _relational(model: object) -> "RelationalNetwork":
    from bayesat.models.relational.network import RelationalNetwork

    if not isinstance(model, RelationalNetwork):
        raise QueryError(f"an engine takes a model, such as bayesat.load(path), not {model!r}")
    return model
