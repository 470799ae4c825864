"""What networks and fields have in common: named variables, and factors over them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar

import numpy as np

from bayesat.models.arrays import Flags, Ints, Numbers, starts
from bayesat.models.display import Drawable
from bayesat.models.entries import SMALLEST, as_entries, as_fraction, as_fractions
from bayesat.models.errors import LimitExceeded, ModelError, UnknownName
from bayesat.models.graph import ExactGraph, FactorGraph
from bayesat.models.independence import Neighbours
from bayesat.models.labels import Labels

MAX_SCOPE = 64  # numpy's limit on axes
_BLOCK_ENTRIES = 1 << 12  # turned into fractions between looks at the clock


@dataclass(frozen=True, eq=False, init=False)
class Factor:
    """A table of non-negative numbers over some variables, nested or flat, the last one fastest."""

    scope: tuple[str, ...]
    table: Numbers
    """The entries as written, read-only: floats, or fractions where a float would lose digits."""

    def __init__(self, scope: Iterable[object] | str, table: object) -> None:
        object.__setattr__(self, "scope", names_in(scope))
        try:
            object.__setattr__(self, "table", as_entries(table))
        except ValueError as error:
            raise ModelError(f"the table over ({', '.join(self.scope)}): {error}") from None

    @classmethod
    def of_entries(cls, scope: tuple[str, ...], entries: Numbers) -> "Factor":
        """From what `as_entries` returned, without converting it again."""
        factor = object.__new__(cls)
        factor.__dict__.update(scope=scope, table=entries)
        return factor


class Model(Drawable):
    """A product of factors over variables with named states. It never changes once built.

    The states of all variables, end to end, are numbered as *cells*: state `s` of variable `v`
    is cell `first_cell[v] + s`.

    The last variables may be *hidden*: they serve to write a large table as several small ones.
    Whatever goes by number (`states`, `first_cell`, `graph`) has them; `names` and `variables`,
    and so evidence and results, do not.
    """

    _kind: ClassVar[str]
    _exact_graph: ExactGraph | None = None

    remote: Mapping[int, Sequence[Fraction | Decimal]] = MappingProxyType({})
    """Hidden roots whose tables are uniform, with the weights that no table could hold."""
    is_rounded = False
    """Whether a closed form was too long to write in fractions."""

    def __init__(
        self, states: Mapping[str, Labels], factors: Iterable[Factor], name: str, hidden: int = 0
    ) -> None:
        self._declare(states, name, hidden)
        cardinality = [len(labels.names) for labels in self.states]
        given = tuple(factors)
        scopes = [self._scope_of(factor) for factor in given]
        self._factors = tuple(map(self._shaped, given, scopes))
        written = FactorGraph.pack(cardinality, scopes, [f.table for f in self._factors])
        self._check_entries(written)
        self.graph = self._interpreted(written)

    @property
    def variables(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's states, in the model's order."""
        return MappingProxyType(self._variables)

    @property
    def hidden(self) -> Mapping[str, tuple[str, ...]]:
        """The same for the hidden variables, whose names only the scopes of `factors` use."""
        return MappingProxyType(self._hidden)

    @property
    def factors(self) -> tuple[Factor, ...]:
        """The tables as written, with one axis for each variable of the scope."""
        return self._factors

    def exact_graph(self, check: Callable[[], object] = lambda: None) -> ExactGraph:
        """It is made once. Meanwhile `check` is called often, and may raise to end the work."""
        if self._exact_graph is None:
            self._exact_graph = self._new_exact_graph(check)
        return self._exact_graph

    @cached_property
    def defined(self) -> Flags:
        """The hidden variables that some table makes a function of earlier variables."""
        graph, defined = self.graph, np.zeros(len(self.states), bool)
        holds_hidden = np.flatnonzero(graph.scope_variables >= len(self._variables))
        for factor in np.unique(graph.scope_start.searchsorted(holds_hidden, "right") - 1).tolist():
            scope = graph.scope(factor)
            if not defined[scope.max()]:
                defined[scope.max()] = (graph.table(factor) > 0).sum(scope.argmax()).max() <= 1
        return defined

    def markov_blanket(self, variable: object) -> tuple[str, ...]:
        """The variables given which this one is independent of all others, in the model's order."""
        blanket = self._neighbours.blanket(self.names.position(variable), len(self._variables))
        return tuple(map(self.names.names.__getitem__, blanket))

    def exact_tables(self) -> list[Numbers]:
        """What each factor's entries mean, in fractions."""
        return [self._exact_table(factor.table) for factor in self.factors]

    def exact_entry(self, position: int) -> Fraction:
        """What the entry at a position of `graph.weights` means."""
        factor = int(self.graph.table_start.searchsorted(position, side="right")) - 1
        return self._exact_entry(factor, int(position - self.graph.table_start[factor]))

    def require_true_tables(self, purpose: str) -> None:
        if self.remote or self.is_rounded:
            raise LimitExceeded(
                f"{purpose} needs tables, and on this domain no table holds the numbers"
            )

    def cells(self, variables: Iterable[int]) -> Ints:
        first = self.first_cell
        return np.array([c for v in variables for c in range(first[v], first[v + 1])], np.int64)

    def barren(self, relevant: Iterable[int]) -> Flags | None:
        """The variables that sum out to 1, each with the factor of its number, or None if none do.

        `relevant` are the variables that a query observes or asks about.
        """
        return None

    def __eq__(self, other: object) -> bool:
        """Equal models have the same variables, states and scopes, and mean the same entries."""
        return (
            isinstance(other, Model)
            and self._kind == other._kind
            and list(self.variables.items()) == list(other.variables.items())
            and list(self.hidden.items()) == list(other.hidden.items())
            and [f.scope for f in self.factors] == [f.scope for f in other.factors]
            and all(map(np.array_equal, self.exact_tables(), other.exact_tables()))
        )

    def __hash__(self) -> int:
        return hash(self.names.names)

    def __repr__(self) -> str:
        size = f"{len(self._variables)} variables, {len(self.graph.weights)} table entries"
        return f"<{self._kind} {f'{self.name!r}: ' if self.name else 'with '}{size}>"

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self.graph)

    def _declare(self, states: Mapping[str, Labels], name: str, hidden: int) -> None:
        self.name = name
        self.states = tuple(states.values())
        self.first_cell: list[int] = starts([len(each.names) for each in self.states]).tolist()
        named = ((variable, labels.names) for variable, labels in states.items())
        self._variables = dict(itertools.islice(named, len(states) - hidden))
        self._hidden = dict(named)
        self.names = Labels(self._variables)
        self._all_names = Labels(states) if hidden else self.names

    def _new_exact_graph(self, check: Callable[[], object]) -> ExactGraph:
        def blocks() -> Iterator[Numbers]:
            for factor in self.factors:
                rows = factor.table.reshape(-1, *factor.table.shape[-1:])
                size = max(1, _BLOCK_ENTRIES * len(rows) // rows.size)
                for first in range(0, len(rows), size):
                    check()
                    yield self._exact_table(rows[first : first + size])

        return ExactGraph.of(self.graph, blocks())

    def _exact_table(self, rows: Numbers) -> Numbers:
        """What a table means, or some whole rows of one."""
        return as_fractions(rows)

    def _exact_entry(self, factor: int, entry: int) -> Fraction:
        return as_fraction(self.factors[factor].table.flat[entry])

    def _interpreted(self, written: FactorGraph) -> FactorGraph:
        """The graph of what the entries mean."""
        return written

    def _error(self, scope: Sequence[str], cause: str, entry: int | None = None) -> ModelError:
        """An error in the table over `scope`, or in one of its entries."""
        place = "" if entry is None else f", at {self._assignment(scope, entry)}"
        return ModelError(f"the table over ({', '.join(scope)}){place}: {cause}")

    def _assignment(self, scope: Sequence[str], index: int) -> str:
        domains = [self.states[self._all_names.positions[name]].names for name in scope]
        states = np.unravel_index(index, [len(domain) for domain in domains])
        named = zip(scope, domains, states, strict=True)
        return f"({', '.join(f'{name}={domain[state]}' for name, domain, state in named)})"

    def _scope_of(self, factor: Factor) -> list[int]:
        try:
            scope = [self._all_names.position(variable) for variable in factor.scope]
        except UnknownName as error:
            raise self._error(factor.scope, str(error)) from None
        if len(set(scope)) < len(scope):
            twice = next(variable for variable in scope if scope.count(variable) > 1)
            raise self._error(factor.scope, f"it names {self._all_names.names[twice]!r} twice")
        if len(scope) > MAX_SCOPE:
            raise self._error(factor.scope, f"a table has at most {MAX_SCOPE} variables")
        return scope

    def _shaped(self, factor: Factor, scope: list[int]) -> Factor:
        names = tuple(self._all_names.names[variable] for variable in scope)
        shape = tuple(len(self.states[variable].names) for variable in scope)
        given = factor.table.shape
        if given == shape and names == factor.scope:
            return factor
        size = math.prod(shape)
        as_rows = (math.prod(shape[:-1]), *shape[-1:])
        if given not in (shape, (size,), as_rows):
            needed, found = (" x ".join(map(str, axes)) or "1" for axes in (shape, given))
            raise self._error(names, f"it needs {needed} entries, and has {found}")
        return Factor.of_entries(names, factor.table.reshape(shape))

    def _check_entries(self, written: FactorGraph) -> None:
        weights = written.weights
        faulty = np.flatnonzero(~(np.isfinite(weights) & ((weights >= SMALLEST) | (weights == 0))))
        if len(faulty):
            factor = int(np.searchsorted(written.table_start, faulty[0], side="right")) - 1
            value = weights[faulty[0]]
            cause = f"the entry {value} is {'negative' if value < 0 else 'not a finite number'}"
            if 0 < value < SMALLEST:
                cause = f"the entry {value} is below {SMALLEST:.2g}, where a double loses digits"
            entry = int(faulty[0] - written.table_start[factor])
            raise self._error(self._factors[factor].scope, cause, entry)


def names_in(names: Iterable[object] | str) -> tuple[str, ...]:
    """Some variables' names. A lone name need not be put in a list."""
    if isinstance(names, str) or not isinstance(names, Iterable):
        return (str(names),)
    return tuple(map(str, names))


def states_of(variable: str, states: Iterable[object] | int) -> Labels:
    """A variable's states from a list of them, or from their number ("0", "1", ...)."""
    if isinstance(states, int | np.integer):
        states = range(states)
    if isinstance(states, str | set | frozenset) or not isinstance(states, Iterable):
        raise ModelError(f"the states of {variable!r} must be a list or a count", variable)
    labels = Labels(states, variable)
    if not labels.names:
        raise ModelError(f"{variable!r} has no states", variable)
    return labels
