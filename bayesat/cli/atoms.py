"""Which atoms a command names, found by reading its arguments before anything is ground."""

from typing import cast

from bayesat.models.labels import Labels
from bayesat.models.model import Model
from bayesat.models.relational.grounding import atom_name
from bayesat.models.relational.network import STATES, RelationalNetwork


class Vocabulary(Model):
    """A model without tables. An atom becomes one of its variables by being looked up."""

    def __init__(self, network: RelationalNetwork) -> None:
        self.names = met = _Met(network)
        self.states = cast(tuple[Labels, ...], met.states)


class _Met(Labels):
    def __init__(self, network: RelationalNetwork) -> None:
        super().__init__(())
        self._network = network
        self._atoms: list[str] = []
        self.names = cast(tuple[str, ...], self._atoms)
        self.states: list[Labels] = []

    def matches(self, value: object) -> list[int]:
        name = atom_name(self._network.atom(value))
        if name not in self.positions:
            self.positions[name] = len(self._atoms)
            self._atoms.append(name)
            self.states.append(Labels(STATES, name))
        return [self.positions[name]]
