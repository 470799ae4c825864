"""Noisy-or and noisy-max nodes: each cause draws a state, and the node takes the highest.

The draws are independent, so their cumulative distributions multiply. The product is folded one
cause at a time, and whenever its table would grow large, the maximum so far becomes a hidden node
(Heckerman and Breese, 1996). The size is linear in the number of causes.
"""

import itertools
import math
import operator
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.chances import Builder, Chance
from bayesat.models.entries import as_entries, as_fractions
from bayesat.models.errors import ModelError
from bayesat.models.labels import Labels
from bayesat.models.node import ROW_TOLERANCE, Node, in_order, row_of

_PRESENT = {"yes", "true", "present", "on"}

_Cumulative = tuple[Fraction, ...]


@dataclass(frozen=True, eq=False)
class NoisyOr:
    """A node with two states, absent and then present, that any of its causes may bring about.

    `causes` maps each parent to its strength: the chance that the parent's second state is enough.
    A strength for each of some states, as in `{"mild": 0.2, "high": 0.7}`, suits any parent.
    `leak` is the chance that the node is present without a cause.
    """

    name: str
    states: Sequence[object] | int
    causes: Mapping[Any, object]
    leak: object = 0


@dataclass(frozen=True, eq=False)
class NoisyMax:
    """A node that takes the highest of the states that its causes draw; `states` go upwards.

    `causes` maps each parent to a distribution over `states` for each of the parent's states,
    written as the table of a `Node`. `leak` is one more draw; by default, the lowest state.
    With `descending`, the states and so each distribution start at the highest, as in GeNIe.
    """

    name: str
    states: Sequence[object] | int
    causes: Mapping[Any, object]
    leak: object = None
    descending: bool = False


def upwards(node: NoisyOr | NoisyMax) -> slice:
    """Turns what is listed by the node's states into lowest first, and back."""
    return slice(None, None, -1 if isinstance(node, NoisyMax) and node.descending else 1)


def draws_of(
    node: NoisyOr | NoisyMax, names: Labels, states: Mapping[str, Labels]
) -> tuple[dict[str, Numbers], Numbers]:
    """The node as a noisy-max, in fractions: a row for each state of each parent, and the leak."""
    child = str(node.name)
    own, place = states[child], ""
    try:
        if not isinstance(node.causes, Mapping):
            raise ValueError("its causes should be a mapping from parents")
        if isinstance(node, NoisyOr) and not _is_absent_then_present(own):
            raise ValueError("a noisy-or has two states, absent and then present")
        read = _strengths if isinstance(node, NoisyOr) else _distributions
        causes = {}
        for cause, given in node.causes.items():
            place = f", parent {str(cause)!r}"
            parent = names.names[names.position(cause)]
            if parent == child:
                raise ValueError("a variable cannot be its own parent")
            if parent in causes:
                raise ValueError("it is given twice")
            causes[parent] = read(given, states[parent], own)
        place = ", leak"
        if isinstance(node, NoisyOr):
            return causes, _coin(node.leak)
        leak = np.eye(len(own.names))[upwards(node)][0] if node.leak is None else node.leak
        return causes, _distribution(leak, own)
    except ValueError as error:
        raise ModelError(f"the noisy node {child!r}{place}: {error}", child) from None


def decomposed(node: NoisyOr | NoisyMax, names: Labels, states: Mapping[str, Labels]) -> list[Node]:
    """Some hidden nodes, and last the node itself, with small tables that mean the same."""
    causes, leak = draws_of(node, names, states)
    builder, up = _Maxima(len(leak)), upwards(node)
    chances = [
        Chance((builder.declare(len(rows)),), np.fromiter(map(_cumulative, rows[:, up]), object))
        for rows in causes.values()
    ]
    last = builder.draw(builder.fold(_of_maximum, _cumulative(leak[up]), chances, linear=True))
    links = range(len(causes), last)
    mark = "~"
    while any(f"{node.name}{mark}{link}" in names.positions for link in links):
        mark += "'"
    called = [*causes, *(f"{node.name}{mark}{link}" for link in links), str(node.name)]
    *hidden, own = (builder.hidden_node(number, called) for number in (*links, last))
    return [*hidden, Node(own.name, own.states, np.asarray(own.table)[..., up], own.parents)]


class _Maxima(Builder):
    """Its chances hold cumulative distributions, and its coins have a side for each state."""

    def __init__(self, states: int) -> None:
        super().__init__(math.inf)
        self._certain = np.fromiter(map(_cumulative, as_fractions(np.eye(states))), object)

    def draw(self, chance: Chance) -> int:
        table = np.diff(np.array(chance.table.tolist(), object), prepend=0)
        return self.define(self.declare(len(self._certain)), chance.nodes, table)

    def _coin(self, chance: Chance) -> Chance:
        return Chance((self.draw(chance),), self._certain)


def _cumulative(row: Numbers) -> _Cumulative:
    return tuple(itertools.accumulate(row))


def _of_maximum(first: _Cumulative, second: _Cumulative) -> _Cumulative:
    return tuple(map(operator.mul, first, second))


def _is_absent_then_present(states: Labels) -> bool:
    return len(states.names) == 2 and states.names[0].casefold() not in _PRESENT


def _strengths(given: object, parent: Labels, own: Labels) -> Numbers:
    if not isinstance(given, Mapping):
        if not _is_absent_then_present(parent):
            raise ValueError(
                "its states are not absent and then present, so name those that count, "
                f"as in {{{parent.names[0]!r}: {given!r}}}"
            )
        given = {parent.names[1]: given}
    strengths = {parent.position(state): strength for state, strength in given.items()}
    if len(strengths) < len(given):
        raise ValueError("a state is given twice")
    return np.array([_coin(strengths.get(state, 0)) for state in range(len(parent.names))])


def _coin(given: object) -> Numbers:
    entry = as_entries([given])
    if entry.shape != (1,) or not 0 <= entry[0] <= 1:
        raise ValueError(f"{given!r} is not a probability")
    (chance,) = as_fractions(entry)
    return np.array([1 - chance, chance])


def _distributions(given: object, parent: Labels, own: Labels) -> Numbers:
    if isinstance(given, Mapping):
        given = [row_of(row, own) for row in in_order(given, [parent])]
    table, shape = as_entries(given), (len(parent.names), len(own.names))
    if table.shape not in (shape, (math.prod(shape),)):
        raise ValueError(f"it needs {shape[0]} rows of {shape[1]} entries")
    return np.array([_distribution(row, own) for row in table.reshape(shape)])


def _distribution(given: object, own: Labels) -> Numbers:
    row = as_entries(row_of(given, own))
    if row.shape != (len(own.names),):
        raise ValueError(f"it needs {len(own.names)} entries")
    if not (min(row) >= 0 and abs(sum(row) - 1) <= ROW_TOLERANCE + 1e-12):
        raise ValueError(f"({', '.join(map(str, row))}) is not a distribution")
    exact = as_fractions(row)
    return np.array(exact / exact.sum())
