"""What the readers of networks share: nodes under identifiers, with the child fastest in tables."""

import math
from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

import numpy as np

from bayesat.models.arrays import Floats, Ints, Numbers, starts
from bayesat.models.entries import entries_in
from bayesat.models.errors import ModelError
from bayesat.models.formats.decimals import EntryError, nearest_doubles, tables_at
from bayesat.models.formats.spelling import restored
from bayesat.models.formats.text import FormatError
from bayesat.models.graph import FactorGraph
from bayesat.models.labels import Labels, states_of, states_of_each
from bayesat.models.model import MAX_SCOPE, Model
from bayesat.models.network import MAX_EXPANDED, BayesianNetwork, Node
from bayesat.models.noisy import NoisyMax

Place = TypeVar("Place")


class Declarations(Generic[Place]):
    """The nodes of a file, gathered in two rounds: all states, and then all distributions.

    Tables stay text until all are converted at once. A place becomes a line only for an error.
    """

    def __init__(self, line_of: Callable[[Place], int], *, needs_names: bool = True) -> None:
        self.states: dict[str, list[str]] = {}  # as the file spells them
        self.reversed: set[str] = set()
        self._line_of, self._needs_names = line_of, needs_names
        self._renamed: dict[str, tuple[str, list[str]]] = {}
        self._places: dict[str, Place] = {}  # of a node's table, or else of its declaration
        self._tables: dict[str, tuple[list[str], str]] = {}  # the scope, and the entries
        self._noisy: dict[str, NoisyMax] = {}
        self._expanded = 0

    def declare(self, node: str, states: list[str], place: Place, names: str = "") -> None:
        if not node and self._needs_names:
            raise self.error("a node has no name", place)
        if node in self.states:
            raise self.error(f"the node {node!r} is defined twice", place)
        try:
            if not states or len(set(states)) < len(states):
                states_of(node, states)  # raises
            if names:
                own, _, rest = names.strip().partition(" ")
                self._renamed[node] = restored([node], own)[0], restored(states, rest)
        except ValueError as error:
            raise self.error(error, place) from None
        self.states[node], self._places[node] = states, place

    def reverse(self, node: str) -> None:
        """Give a node its states in the opposite order; the tables of its children follow."""
        name, states = self.names(node)
        self.reversed.add(node)
        self._renamed[node] = name, states[::-1]

    def names(self, node: str) -> tuple[str, list[str]]:
        """The names that a node and its states stand for."""
        if node not in self.states:
            raise ValueError(f"no node is called {node!r}")
        return self._renamed.get(node) or (node, self.states[node])

    def add_table(self, node: str, parents: list[str], words: list[str], place: Place) -> None:
        scope = [*parents, node]
        shape = self._shape(scope, place)
        if len(words) != math.prod(shape):
            cause = f"{math.prod(shape)} numbers are needed, and {len(words)} are given"
            raise self.error(cause, place, node)
        if self.reversed and (axes := [i for i, p in enumerate(parents) if p in self.reversed]):
            words = np.flip(np.array(words, object).reshape(shape), tuple(axes)).ravel().tolist()
        self.add_text(scope, " ".join(words), place)

    def add_text(self, scope: list[str], entries: str, place: Place) -> None:
        """The table of the scope's last node: the right number of words, with one space between."""
        node = scope[-1]
        if node in self._tables:
            raise self.error(f"{node!r} has a second table", place)
        if len(set(scope)) < len(scope):
            raise self.error(BayesianNetwork.fault_in(scope), place, node)
        self._tables[node], self._places[node] = (scope, entries), place

    def add_function(self, node: str, parents: list[str], results: list[str], place: Place) -> None:
        """A deterministic node, from its state for each combination of parent states."""
        height = math.prod(self._shape([*parents, node], place)[:-1])
        states = self.states[node]
        self._expanded += height * len(states)
        if len(results) != height:
            cause = f"{height} states are needed, and {len(results)} are given"
        elif unknown := set(results).difference(states):
            cause = f"it has no state {next(filter(unknown.__contains__, results))!r}"
        elif self._expanded > MAX_EXPANDED:
            cause = f"it passes the limit of {MAX_EXPANDED:,} implied entries"
        else:
            words = ["1" if state == result else "0" for result in results for state in states]
            return self.add_table(node, parents, words, place)
        raise self.error(cause, place, node)

    def entries(self, node: str, text: str) -> Numbers:
        """One node's numbers, converted at once."""
        return entries_in(text, self._doubles([node], [text])[0])

    def add_noisy(self, node: str, noisy: NoisyMax) -> None:
        self._noisy[node] = noisy

    def network(self, title: str, names: str = "", order: Sequence[str] = ()) -> BayesianNetwork:
        """`order` counts only while it lists just the nodes of the file."""
        if not self.states:
            raise FormatError("the file declares no nodes")
        for node, place in self._places.items():
            if node not in self._tables and node not in self._noisy:
                raise self.error(f"{node!r} has no table; is the file cut off?", place)
        if len(order) != len(self.states) or self.states.keys() != set(order):
            order = list(self.states)
        try:
            return self._network(restored([title], names)[0] if names else title, order)
        except ModelError as error:
            places = (self._places[n] for n in order if self.names(n)[0] == error.variable)
            raise FormatError(str(error), next(map(self._line_of, places), None)) from None
        except UnicodeError as error:
            raise FormatError(str(error)) from None

    def error(self, cause: object, place: Place, node: str | None = None) -> FormatError:
        owner = "" if node is None else f"the node {node!r}: "
        return FormatError(f"{owner}{cause}", self._line_of(place))

    def unsupported(self, node: str, kind: str, place: Place) -> FormatError:
        cause = "only discrete chance nodes are read"
        if kind.lower() in ("decision", "utility", "mau"):
            cause = "this is an influence diagram, not a Bayesian network"
        return self.error(f"the node {node!r} is of the kind {kind!r}: {cause}", place)

    def _shape(self, scope: list[str], place: Place) -> list[int]:
        if len(scope) > MAX_SCOPE:
            raise self.error(Model.fault_in(scope), place, scope[-1])
        try:
            return [len(self.states[node]) for node in scope]
        except KeyError as error:
            raise self.error(f"no node is called {error.args[0]!r}", place, scope[-1]) from None

    def _network(self, title: str, order: Sequence[str]) -> BayesianNetwork:
        if self._noisy:
            return BayesianNetwork(map(self._node, order), title)
        numbers = {node: number for number, node in enumerate(order)}
        scopes, texts = zip(*map(self._tables.__getitem__, order), strict=True)
        names, domains = zip(*map(self.names, order), strict=True)
        states = states_of_each(Labels(names).names if self._renamed else names, domains)
        cardinality = np.array(list(map(len, domains)), np.int64)
        scope_start = starts(list(map(len, scopes)))
        variables = np.array([numbers[node] for scope in scopes for node in scope], np.int64)
        table_start = starts(np.multiply.reduceat(cardinality[variables], scope_start[:-1]))
        weights, rounded = self._doubles(order, texts)
        exact = {table: texts[table] for table in tables_at(rounded, table_start)}
        written = FactorGraph(cardinality, scope_start, variables, table_start, weights)
        return BayesianNetwork.packed(states, written, exact, title)

    def _node(self, node: str) -> Node | NoisyMax:
        if node in self._noisy:
            return self._noisy[node]
        parents = [self.names(parent)[0] for parent in self._tables[node][0][:-1]]
        return Node(*self.names(node), self.entries(node, self._tables[node][1]), parents)

    def _doubles(self, nodes: Sequence[str], texts: Sequence[str]) -> tuple[Floats, Ints]:
        try:
            return nearest_doubles(" ".join(texts))
        except EntryError as error:
            node = next(n for n, t in zip(nodes, texts, strict=True) if error.word in t.split())
            error.args = (f"the node {node!r}: {error}",)
            error.line = self._line_of(self._places[node])
            raise
