"""The solver and encoding that an engine was asked for, and the routes that they lead to."""

import functools
import importlib.util
from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from bayesat.arguments import require
from bayesat.models.errors import QueryError, SolverError
from bayesat.models.model import Model
from bayesat.routes import COUNTERS, EXTRAS, MAXIMISERS, SOLVERS
from bayesat.routes.counter import Counter, counter_for
from bayesat.routes.extremes import ExtremesCounter

if TYPE_CHECKING:
    from bayesat.encoders.encodings import Encoding
    from bayesat.routes.explaining import Explainer
    from bayesat.solvers.external.commands import CounterCommand, MaxSatCommand

Solver: TypeAlias = "str | MaxSatCommand | CounterCommand"

_ENCODED = "maxsat", "ganak", "a MaxSatCommand", "a CounterCommand"
_COUNTERS = *COUNTERS, "ganak", "a CounterCommand"
_MAXIMISERS = *MAXIMISERS, "toulbar2", "a MaxSatCommand"


class Choice(NamedTuple):
    solver: Solver
    kind: str
    """The solver's name, or what sort of command it is."""
    encoding: "Encoding | None"
    """None for a route that is given no formula of the user's choosing."""

    @classmethod
    def of(cls, solver: Solver, encoding: str | None, at_most_one: str | None) -> "Choice":
        kind = _kind_of(solver)
        given = {"name": encoding, "at_most_one": at_most_one}
        options = {key: value for key, value in given.items() if value is not None}
        if options and kind not in _ENCODED:
            option = "at_most_one" if encoding is None else "encoding"
            raise QueryError(f"{option} has no effect on {kind}; it is for {', '.join(_ENCODED)}")
        if encoding == "log" and at_most_one is not None:
            raise QueryError("at_most_one has no effect on the encoding 'log'")
        if kind not in _ENCODED or (kind == "maxsat" and not options):
            return cls(solver, kind, None)
        from bayesat.encoders.encodings import Encoding

        return cls(solver, kind, Encoding(**options))

    def require_counter(self) -> None:
        require(self.kind, _COUNTERS, "count")

    def counter(self, model: Model) -> Counter:
        """For a solver that cannot count, the default one."""
        if self.encoding is None or self.kind not in _COUNTERS:
            counter = counter_for(model, self.kind if self.kind in COUNTERS else "auto")
        else:
            from bayesat.routes.external import ExternalCounter

            counter = ExternalCounter(model, self)
        return ExtremesCounter(counter) if model.extreme_roots or model.is_rounded else counter

    def explainer(self) -> Callable[..., "Explainer"]:
        """It takes a question, the variables to explain, and `total`."""
        require(self.kind, _MAXIMISERS, "find explanations")
        if self.encoding is None and self.kind in MAXIMISERS:
            from bayesat.routes.explaining import Explainer

            return functools.partial(Explainer, solver=self.kind)
        from bayesat.routes.external_explaining import ExternalExplainer

        return functools.partial(ExternalExplainer, choice=self)

    @property
    def name(self) -> str:
        return self.solver if isinstance(self.solver, str) else self.solver.name


def _kind_of(solver: Solver) -> str:
    if isinstance(solver, str) and solver in SOLVERS:
        if solver in EXTRAS and importlib.util.find_spec(EXTRAS[solver]) is None:
            raise SolverError(f"{solver} is not installed: pip install 'bayesat[{solver}]'")
        return solver
    from bayesat.solvers.external.commands import CounterCommand, MaxSatCommand

    if not isinstance(solver, MaxSatCommand | CounterCommand):
        raise QueryError(
            f"there is no solver {solver!r}; choose from {', '.join(SOLVERS)}, "
            "or give a MaxSatCommand or a CounterCommand"
        )
    solver.check_installed()
    return "a MaxSatCommand" if isinstance(solver, MaxSatCommand) else "a CounterCommand"
