"""Markov random fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from bayesat.models.errors import ModelError
from bayesat.models.labels import Labels, states_of_each
from bayesat.models.model import Factor, Model


class MarkovRandomField(Model):
    """Pr(x) is the product of the factors at x, divided by the total Z of those products.

    `variables` maps each name to its states, or to their number. Entries count as written.
    `hidden` does so for variables that only factors name. Every query sums over them.
    """

    _kind = "MarkovRandomField"

    def __init__(
        self,
        variables: Mapping[Any, Iterable[object] | int],
        factors: Iterable[Factor],
        name: str = "",
        *,
        hidden: Mapping[Any, Iterable[object] | int] | None = None,
    ) -> None:
        factors, hidden = tuple(factors), {} if hidden is None else hidden
        are_mappings = isinstance(variables, Mapping) and isinstance(hidden, Mapping)
        if not are_mappings or not all(isinstance(factor, Factor) for factor in factors):
            raise ModelError("a field takes a mapping from names to states, and a list of Factors")
        names = Labels([*variables, *hidden]).names
        states = states_of_each(names, [*variables.values(), *hidden.values()])
        super().__init__(states, ((f.scope, f.table) for f in factors), name, len(hidden))
