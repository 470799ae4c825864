"""What XMLBIF, NET, XDSL and DNE share: nodes under identifiers, with the child fastest in tables.

A name that a format cannot hold is written as an identifier, and a property of the node maps that
back. Other tools' labels are captions, which need not be unique, so they never rename anything.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple
from urllib.parse import quote, unquote

import numpy as np

from bayesat.models.arrays import Numbers
from bayesat.models.errors import ModelError
from bayesat.models.formats.decimals import Entries, decimal_rows
from bayesat.models.formats.text import FormatError
from bayesat.models.model import MAX_SCOPE, Model
from bayesat.models.network import MAX_EXPANDED, BayesianNetwork, Node
from bayesat.models.noisy import NoisyMax

NAMES = "bayesat_names"  # the property: IDENTIFIER=NAME for the node, and then for its states

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]*")


class Declarations:
    """The nodes of a file, gathered in two rounds: all states, and then all distributions."""

    def __init__(self) -> None:
        self.states: dict[str, list[str]] = {}  # as the file spells them
        self.reversed: set[str] = set()
        self._names: dict[str, tuple[str, list[str]]] = {}
        self._lines: dict[str, int] = {}
        self._nodes: dict[str, Node | NoisyMax] = {}
        self._entries = Entries()
        self._expanded = 0

    def declare(self, node: str, states: list[str], line: int, names: str = "") -> None:
        if not node:
            raise FormatError("a node has no name", line)
        if node in self.states:
            raise FormatError(f"the node {node!r} is defined twice", line)
        if not states:
            raise FormatError(f"{node!r} has no states", line)
        self.states[node], self._lines[node] = states, line
        own, _, rest = names.strip().partition(" ")
        with reporting(node, line):
            self._names[node] = restored([node], own)[0], restored(states, rest)

    def reverse(self, node: str) -> None:
        """Give a node its states in the opposite order; the tables of its children follow."""
        self.reversed.add(node)
        self._names[node][1].reverse()

    def names(self, node: str) -> tuple[str, list[str]]:
        """The names that a node and its states stand for."""
        if node not in self.states:
            raise ValueError(f"no node is called {node!r}")
        return self._names[node]

    def rows(self, tokens: Sequence[str], height: int, node: str) -> Numbers:
        needed = height * len(self.names(node)[1])
        if len(tokens) != needed:
            raise ValueError(f"{needed} numbers are needed, and {len(tokens)} are given")
        entries = list(map(self._entries.__getitem__, tokens))
        return np.array(entries).reshape(height, -1)

    def add(self, node: str, built: Node | NoisyMax, line: int) -> None:
        if node in self._nodes:
            raise ValueError("it has a second table")
        self._nodes[node], self._lines[node] = built, line

    def add_table(self, node: str, parents: list[str], numbers: list[str], line: int) -> None:
        with reporting(node, line):
            self._add_rows(node, parents, self.rows(numbers, self._height(parents), node), line)

    def add_function(self, node: str, parents: list[str], results: list[str], line: int) -> None:
        """A deterministic node, from its state for each combination of parent states."""
        with reporting(node, line):
            height = self._height(parents)
            if len(results) != height:
                raise ValueError(f"{height} states are needed, and {len(results)} are given")
            positions = {state: position for position, state in enumerate(self.states[node])}
            if unknown := [state for state in results if state not in positions]:
                raise ValueError(f"it has no state {unknown[0]!r}")
            self._expanded += height * len(self.states[node])
            if self._expanded > MAX_EXPANDED:
                raise ValueError(f"it passes the limit of {MAX_EXPANDED:,} implied entries")
            table = np.zeros((height, len(self.states[node])))
            table[range(height), [positions[state] for state in results]] = 1
            self._add_rows(node, parents, table, line)

    def network(self, title: str, names: str = "", order: Sequence[str] = ()) -> BayesianNetwork:
        """`order` counts only while it lists just the nodes of the file."""
        if not self.states:
            raise FormatError("the file declares no nodes")
        for node in self.states:
            if node not in self._nodes:
                raise FormatError(f"{node!r} has no table; is the file cut off?", self._lines[node])
        nodes = order if sorted(order) == sorted(self.states) else self.states
        try:
            return BayesianNetwork(map(self._nodes.__getitem__, nodes), restored([title], names)[0])
        except (ModelError, UnicodeError) as error:
            lines = {self._names[node][0]: line for node, line in self._lines.items()}
            raise FormatError(str(error), lines.get(getattr(error, "variable", ""))) from None

    def _height(self, parents: list[str]) -> int:
        if len(parents) >= MAX_SCOPE:
            raise ValueError(f"a table has at most {MAX_SCOPE} variables")
        return math.prod(len(self.names(parent)[1]) for parent in parents)

    def _add_rows(self, node: str, parents: list[str], rows: Numbers, line: int) -> None:
        if turned := tuple(axis for axis, parent in enumerate(parents) if parent in self.reversed):
            rows = np.flip(rows.reshape(*(len(self.states[p]) for p in parents), -1), turned)
        given = [self.names(parent)[0] for parent in parents]
        self.add(node, Node(*self.names(node), rows.ravel(), given), line)


@contextmanager
def reporting(node: str, line: int) -> Iterator[None]:
    """Give any ValueError its node and line."""
    try:
        yield
    except ValueError as error:
        raise FormatError(f"the node {node!r}: {error}", line) from None


def unsupported(node: str, kind: str, line: int) -> FormatError:
    cause = "only discrete chance nodes are read"
    if kind.lower() in ("decision", "utility", "mau"):
        cause = "this is an influence diagram, not a Bayesian network"
    return FormatError(f"the node {node!r} is of the kind {kind!r}: {cause}", line)


class Spelling(NamedTuple):
    """A node, or the network, as a file spells it. `names` is its property, if it needs one."""

    name: str
    states: list[str]
    names: str


def is_identifier(name: str) -> bool:
    return _IDENTIFIER.fullmatch(name) is not None


def is_plain(name: str) -> bool:
    """Whether a name survives as the text of an element, or between quotes."""
    return name.isprintable() and name == name.strip() != "" and not set(name) & set('"\\')


def caption(name: str) -> str:
    """A name for other tools to show."""
    return "".join(c if c.isprintable() else " " for c in name)


def writable(model: Model, form: str) -> BayesianNetwork:
    """The model, if it is a network whose only hidden nodes are parts of noisy ones."""
    if not isinstance(model, BayesianNetwork):
        raise FormatError(
            f"{form} holds only Bayesian networks; save a Markov random field as .uai"
        )
    if any(name.rpartition("~")[0] not in model.noisy for name in model.hidden):
        raise FormatError(f"{form} cannot mark hidden nodes; save this network as UAI (.uai)")
    if not model.variables:
        raise FormatError(f"{form} needs at least one variable")
    return model


def check_expansion(network: BayesianNetwork, noisy: Iterable[str]) -> None:
    """Refuse noisy nodes whose full tables are too large to write."""
    entries = 0
    for name in noisy:
        entries += math.prod(len(network.variables[n]) for n in (*network.parents[name], name))
        if entries > MAX_EXPANDED:
            raise FormatError(
                f"as a table, the noisy node {name!r} passes the limit of {MAX_EXPANDED:,} "
                "entries; UAI (.uai) keeps it small, as does XDSL (.xdsl) if each of its parents "
                "has a state with no effect"
            )


def spellings(
    variables: Mapping[str, Sequence[str]],
    fits_node: Callable[[str], bool],
    fits_state: Callable[[str], bool],
) -> dict[str, Spelling]:
    spelt = {}
    for (name, states), node in zip(variables.items(), _fitted(variables, fits_node), strict=True):
        written = _fitted(states, fits_state)
        pairs = [(node, name), *(p for p in zip(written, states, strict=True) if p[0] != p[1])]
        names = " ".join("=".join(map(_quoted, pair)) for pair in pairs)
        spelt[name] = Spelling(node, written, "" if pairs == [(name, name)] else names)
    return spelt


def title_of(network: BayesianNetwork, fits: Callable[[str], bool]) -> Spelling:
    return spellings({network.name: ()}, fits, fits)[network.name]


def restored(identifiers: Iterable[str], names: str) -> list[str]:
    """An identifier that was changed in another tool since it was written stands for itself."""
    pairs = (pair.partition("=") for pair in names.split())
    meant = {unquote(key): unquote(name, errors="surrogatepass") for key, _, name in pairs}
    return [meant.get(identifier, identifier) for identifier in identifiers]


def written_rows(table: Numbers) -> list[str]:
    return [" ".join(row) for row in decimal_rows(table, normalised=False)]


def _quoted(name: str) -> str:
    return quote(name, safe="", errors="surrogatepass")


def _fitted(names: Iterable[str], fits: Callable[[str], bool]) -> list[str]:
    """The names that fit, and distinct identifiers that resemble the others."""
    written = list(names)
    taken = set(filter(fits, written))
    for position, name in enumerate(written):
        if not fits(name):
            word = "_".join(re.findall("[A-Za-z0-9]+", name))
            word = word if is_identifier(word) and fits(word) else f"x{word}"
            while word in taken:
                word += f"_{position}"
            written[position] = word
            taken.add(word)
    return written
