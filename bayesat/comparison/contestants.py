"""Who takes part: a solver with its encoding, another library, or a function of the user's."""

import importlib.util
import pkgutil
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from bayesat.arguments import require
from bayesat.comparison.peers import PEERS
from bayesat.comparison.report import VIRTUAL_BEST
from bayesat.learning import SEARCHES
from bayesat.models.errors import QueryError, SolverError
from bayesat.routes import SOLVERS
from bayesat.routes.choice import Choice, Solver
from bayesat.solvers.external.commands import Command


@dataclass(frozen=True)
class Contestant:
    solver: Solver
    """A solver's name or command, a peer's name, or "module:function"."""
    encoding: str | None = None
    at_most_one: str | None = None

    @property
    def is_function(self) -> bool:
        return isinstance(self.solver, str) and ":" in self.solver

    @property
    def is_ours(self) -> bool:
        """Whether it runs through an engine, or through `learn`."""
        return not self.is_function and self.solver not in PEERS

    @property
    def name(self) -> str:
        solver = self.solver if isinstance(self.solver, str) else self.solver.name
        return "/".join(filter(None, (solver, self.encoding, self.at_most_one)))

    def choice(self) -> Choice:
        return Choice.of(self.solver, self.encoding, self.at_most_one)


def contestants_in(given: object, task: str) -> dict[str, Contestant]:
    """From one contestant, several, or a mapping from their names."""
    if isinstance(given, Mapping):
        named = [(str(name), _parsed(each)) for name, each in given.items()]
    else:
        several = given if isinstance(given, Iterable) and not isinstance(given, str) else [given]
        named = [(each.name, each) for each in map(_parsed, several)]
    if not named:
        raise QueryError("there are no contestants to compare")
    check_names(name for name, _ in named)
    for _, contestant in named:
        _check(contestant, task)
    return dict(named)


def check_names(names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if not name.strip() or not name.isprintable() or name == VIRTUAL_BEST:
            raise QueryError(f"{name!r} cannot name a contestant")
        if count > 1:
            raise QueryError(f"two contestants are called {name!r}; give each a name of its own")


def _parsed(given: object) -> Contestant:
    if callable(given):
        module, name = (getattr(given, part, "<>") for part in ("__module__", "__qualname__"))
        if module == "__main__" or "<" in name:
            raise QueryError(
                f"a run's own process cannot import {given!r}; "
                "define it at the top level of a module other than the main script"
            )
        return Contestant(f"{module}:{name}")
    parts = given.split("/") if isinstance(given, str) else given
    match parts if isinstance(parts, list | tuple) else [parts]:
        case [str() | Command() as solver, *rest] if len(rest) <= 2:
            if all(isinstance(part, str | None) for part in rest):
                return Contestant(solver, *rest)  # type: ignore[arg-type]
    raise QueryError(
        f"{given!r} is not a contestant, such as 'auto', 'maxsat/log', a command or a function"
    )


def _check(contestant: Contestant, task: str) -> None:
    """Refuse now what would fail on every instance."""
    solver = contestant.solver
    if (task == "learn" or not contestant.is_ours) and contestant != Contestant(solver):
        raise QueryError(f"{contestant.name}: an encoding has no effect here")
    if contestant.is_function:
        _check_function(str(solver))
    elif solver in PEERS:
        if task not in PEERS[str(solver)][1]:
            raise QueryError(f"{solver} competes only in {', '.join(PEERS[str(solver)][1])}")
        if importlib.util.find_spec(str(solver)) is None:
            raise SolverError(f"{solver} is not installed: pip install 'bayesat[{solver}]'")
    elif task == "learn":
        require(contestant.name, SEARCHES, "learn")
    elif isinstance(solver, str) and solver not in SOLVERS:
        known = ", ".join([*SOLVERS, *PEERS])
        raise QueryError(f"there is no contestant {solver!r}; choose from {known}, MODULE:FUNCTION")
    elif task in ("mpe", "map"):
        contestant.choice().explainer()
    else:
        contestant.choice().require_counter()


def _check_function(name: str) -> None:
    try:
        function = pkgutil.resolve_name(name)
    except Exception as error:  # the user's module can raise anything
        raise QueryError(f"{name} cannot be imported: {error}") from error
    if not callable(function):
        raise QueryError(f"{name} is not a function")
