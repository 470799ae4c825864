"""Building a network in which no table is large, out of probabilities that depend on many nodes.

A *chance* is a small table of numbers over some nodes. Chances are combined cell by cell. When the
result would be large, an operand first becomes a hidden node, in one of two ways:

- a *coin*, true with that chance. That keeps the expectation, so it is sound wherever the chance
  is used once, in an expression that is linear in it: a mixture, a mean, a noisy-or;
- a *value*, with a state for each number that the chance can be. That is always sound.
"""

import math
from collections.abc import Callable, Hashable, Iterable, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.errors import LimitExceeded
from bayesat.models.node import Node
from bayesat.models.walks import cycle_in

_MOST_CELLS = 16  # of a chance that is not cut up

_TRUTH = np.array([Fraction(0), Fraction(1)])


class Chance(NamedTuple):
    nodes: tuple[int, ...]
    table: Numbers
    """With an axis for each node. A constant has none."""

    @classmethod
    def of(cls, value: Hashable) -> "Chance":
        table = np.empty((), object)
        table[()] = value
        return cls((), table)

    @classmethod
    def truth_of(cls, node: int) -> "Chance":
        return cls((node,), _TRUTH)

    @property
    def is_certain(self) -> bool:
        """Whether it is always 0 or 1."""
        return all(value in (0, 1) for value in self.table.flat)


class Builder:
    """Nodes by number. A named one is declared first and defined later; the rest are hidden."""

    def __init__(self, most_entries: float, check: Callable[[], None] = lambda: None) -> None:
        self._check = check
        self.sizes: list[int] = []
        self.parents: list[tuple[int, ...]] = []
        self.tables: list[Numbers] = []
        self.coins: set[int] = set()
        """The hidden nodes that are not functions of the named ones."""
        self._room = self._most_entries = most_entries
        self._values: dict[object, Chance] = {}

    def declare(self, states: int = 2) -> int:
        self.spend(states)
        self.sizes.append(states)
        self.parents.append(())
        self.tables.append(_TRUTH)
        return len(self.sizes) - 1

    def define(self, node: int, parents: tuple[int, ...], table: Numbers) -> int:
        self.spend(table.size)
        self.parents[node], self.tables[node] = parents, table
        return node

    def toss(self, node: int, chance: Chance) -> int:
        """Define a two-state node as true with this chance."""
        table = np.empty((*chance.table.shape, 2), object)
        table[..., 0], table[..., 1] = 1 - chance.table, chance.table[()]
        return self.define(node, chance.nodes, table)

    def spend(self, entries: float) -> None:
        self._check()
        self._room -= entries
        if self._room < 0:
            raise LimitExceeded(
                f"the ground network is past the cap of {self._most_entries:,.0f} entries"
            )

    def apply(
        self, function: Callable[..., Any], operands: Sequence[Chance], linear: bool
    ) -> Chance:
        """`linear` says that the result is only ever used as coins may be."""
        chances = list(operands)
        for largest in sorted(range(len(chances)), key=lambda i: -chances[i].table.size):
            if self._cells(chances) > _MOST_CELLS and len(chances[largest].nodes) > 1:
                chances[largest] = (self._coin if linear else self.value)(chances[largest])
        nodes = tuple(dict.fromkeys(node for chance in chances for node in chance.nodes))
        self.spend(self._cells(chances) / 4)
        table = np.empty([self.sizes[node] for node in nodes], object)
        np.frompyfunc(function, len(chances), 1)(
            *(self._aligned(c, nodes) for c in chances), out=table
        )
        return Chance(nodes, table)

    def fold(
        self,
        function: Callable[[Any, Any], Any],
        start: Hashable,
        chances: Iterable[Chance],
        linear: bool,
    ) -> Chance:
        result = Chance.of(start)
        for chance in chances:
            result = self.apply(function, [result, chance], linear)
        return result

    def cycle(self) -> list[int] | None:
        return cycle_in(dict(enumerate(self.parents)))

    def hidden_node(self, node: int, names: Sequence[str]) -> Node:
        parents = [names[parent] for parent in self.parents[node]]
        return Node(names[node], self.sizes[node], self.tables[node], parents)

    def _coin(self, chance: Chance) -> Chance:
        if chance.is_certain and self.coins.isdisjoint(chance.nodes):
            return self.value(chance)
        self.coins.add(node := self.toss(self.declare(), chance))
        return Chance.truth_of(node)

    def value(self, chance: Chance) -> Chance:
        """The same chance, over one node. Equal chances share theirs."""
        key = chance.nodes, tuple(chance.table.flat)
        if key not in self._values:
            states = {value: state for state, value in enumerate(dict.fromkeys(key[1]))}
            self.spend(chance.table.size * len(states) / 2)
            table = np.eye(len(states))[[states[value] for value in key[1]]]
            node = self.declare(len(states))
            self.define(node, chance.nodes, table.reshape(*chance.table.shape, -1))
            self._values[key] = Chance((node,), np.fromiter(states, object, len(states)))
        return self._values[key]

    def _cells(self, chances: Sequence[Chance]) -> int:
        return math.prod(self.sizes[node] for node in {n for c in chances for n in c.nodes})

    def _aligned(self, chance: Chance, nodes: tuple[int, ...]) -> Numbers:
        axes = sorted(range(len(chance.nodes)), key=lambda axis: nodes.index(chance.nodes[axis]))
        shape = [self.sizes[node] if node in chance.nodes else 1 for node in nodes]
        return chance.table.transpose(axes).reshape(shape)
