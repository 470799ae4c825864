"""A graph as users give it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeAlias

from bayesat.models.errors import ModelError, QueryError
from bayesat.models.labels import Labels
from bayesat.models.model import names_in
from bayesat.models.network import BayesianNetwork
from bayesat.models.walks import cycle_in

Structure: TypeAlias = Mapping[Any, Iterable[Any] | str] | BayesianNetwork
"""Each variable's parents, or anything that has such a mapping as `.parents`."""


def parents_of(structure: object, variables: Sequence[str]) -> dict[str, tuple[str, ...]]:
    """The parents of each of `variables`; none for one that the structure leaves out."""
    names, parents = Labels(variables), dict[str, tuple[str, ...]]((name, ()) for name in variables)
    for child, own in as_mapping(structure).items():
        named = [names.names[names.position(name)] for name in (child, *names_in(own))]
        parents[named[0]] = tuple(dict.fromkeys(named[1:]))
    if cycle := cycle_in(parents):
        raise ModelError(f"the arcs form a cycle: {' -> '.join(cycle)}")
    return parents


def as_mapping(structure: object) -> Mapping[Any, Any]:
    given = getattr(structure, "parents", structure)
    if not isinstance(given, Mapping):
        raise QueryError(
            f"a graph maps each variable to its parents, as in {{'B': ['A']}}: {given!r}"
        )
    return given
