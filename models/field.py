"""Markov random fields."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

from bayesat.models.arrays import Numbers
from bayesat.models.errors import ModelError
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels
from bayesat.models.model import Factor, Model, states_of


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
        named = zip(names, [*variables.values(), *hidden.values()], strict=True)
        states = {each: states_of(each, given) for each, given in named}
        super().__init__(states, factors, name, len(hidden))


class PackedField(MarkovRandomField):
    """A field from a graph that is known to be sound, which costs no Python for each factor.

    `exact` holds, by factor, the tables whose entries the graph's floats only approximate.
    """

    def __init__(
        self,
        states: Mapping[str, Labels],
        hidden: int,
        graph: FactorGraph,
        exact: Mapping[int, Numbers],
    ) -> None:
        self._declare(states, "", hidden)
        self.graph, self._exact = graph, exact

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        graph, names = self.graph, self._all_names.names
        return tuple(
            Factor([names[v] for v in graph.scope(f).tolist()], self._exact.get(f, graph.table(f)))
            for f in range(graph.factor_count)
        )
