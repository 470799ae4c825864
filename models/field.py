"""Markov random fields."""

from collections.abc import Iterable, Mapping
from typing import Any

from bayesat.models.errors import ModelError
from bayesat.models.labels import Labels
from bayesat.models.model import Factor, Model, states_of


class MarkovRandomField(Model):
    """Pr(x) is the product of the factors at x, divided by the total Z of those products.

    `variables` maps each name to its states, or to their number. Entries count as written.
    """

    def __init__(
        self,
        variables: Mapping[Any, Iterable[object] | int],
        factors: Iterable[Factor],
        name: str = "",
    ) -> None:
        factors = tuple(factors)
        if not isinstance(variables, Mapping) or not all(isinstance(f, Factor) for f in factors):
            raise ModelError("a field takes a mapping from names to states, and a list of Factors")
        named = zip(Labels(variables).names, variables.values(), strict=True)
        super().__init__({each: states_of(each, states) for each, states in named}, factors, name)
