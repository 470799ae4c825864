"""What networks and fields have in common: named variables, and factors over them."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from fractions import Fraction
from functools import cached_property
from types import MappingProxyType
from typing import ClassVar, TypeVar

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, Numbers
from bayesat.models.display import Drawable
from bayesat.models.entries import SMALLEST, as_entries, as_fraction, as_fractions, entries_in
from bayesat.models.errors import LimitExceeded, ModelError
from bayesat.models.graph import ExactGraph, FactorGraph
from bayesat.models.independence import Neighbours
from bayesat.models.labels import Labels

MAX_SCOPE = 64  # numpy's limit on axes
_BLOCK_ENTRIES = 1 << 12  # turned into fractions between looks at the clock

_Kind = TypeVar("_Kind", bound="Model")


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

    written: FactorGraph
    """The doubles nearest to the entries as written. `graph` has what they mean."""
    extreme_roots: Mapping[int, Sequence[Fraction | Decimal]] = MappingProxyType({})
    """Hidden roots whose tables are uniform, with the weights that no table could hold."""
    is_rounded = False
    """Whether a closed form was too long to write in fractions."""

    def __init__(
        self,
        states: Mapping[str, Labels],
        tables: Iterable[tuple[Sequence[str], Numbers]],
        name: str,
        hidden: int = 0,
    ) -> None:
        """`tables` pairs each scope with what `as_entries` returned."""
        self._declare(states, name, hidden)
        cardinality = [len(labels.names) for labels in self.states]
        scopes, entries = [], []
        for names, table in tables:
            scope = self._scope_of(names)
            shape = tuple([cardinality[variable] for variable in scope])
            if table.shape != shape:
                self._check_shape(scope, shape, table.shape)
            scopes.append(scope)
            entries.append(table)
        exact = {factor: table for factor, table in enumerate(entries) if table.dtype.hasobject}
        self._hold(FactorGraph.pack(cardinality, scopes, entries), exact)

    @classmethod
    def packed(
        cls: type[_Kind],
        states: Mapping[str, Labels],
        written: FactorGraph,
        exact: Mapping[int, Numbers | str],
        name: str = "",
        hidden: int = 0,
    ) -> _Kind:
        """From a graph whose scopes and sizes are sound, which costs no Python for each factor.

        `exact` holds, by factor, the tables that the graph's floats may only approximate: as
        fractions, or as text, which becomes fractions when they are asked for.
        """
        model = object.__new__(cls)
        model._declare(states, name, hidden)
        model._hold(written, exact)
        return model

    @property
    def variables(self) -> Mapping[str, tuple[str, ...]]:
        """Each variable's states, in the model's order."""
        return MappingProxyType(self._variables)

    @property
    def hidden(self) -> Mapping[str, tuple[str, ...]]:
        """The same for the hidden variables, whose names only the scopes of `factors` use."""
        return MappingProxyType(self._hidden)

    @cached_property
    def factors(self) -> tuple[Factor, ...]:
        """The tables as written, with one axis for each variable of the scope."""
        names, graph = self._all_names.names, self.written
        named = tuple([names[variable] for variable in graph.scope_variables.tolist()])
        bounds = itertools.pairwise(graph.scope_start.tolist())
        scopes = (named[start:end] for start, end in bounds)
        return tuple(map(Factor.of_entries, scopes, self.tables))

    @cached_property
    def tables(self) -> tuple[Numbers, ...]:
        """Those of `factors`, without their scopes."""
        graph = self.written
        weights, axes = graph.weights.view(), graph.cardinality[graph.scope_variables].tolist()
        weights.setflags(write=False)
        bounds = (itertools.pairwise(s.tolist()) for s in (graph.table_start, graph.scope_start))
        tables = [weights[a:b].reshape(axes[c:d]) for (a, b), (c, d) in zip(*bounds, strict=True)]
        for factor in self._exact:
            tables[factor] = self._table(factor).reshape(tables[factor].shape)
        return tuple(tables)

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
        return list(map(self._exact_table, self.tables))

    def exact_entry(self, position: int) -> Fraction:
        """What the entry at a position of `graph.weights` means."""
        return self._exact_entry(*_place(self.graph, position))

    def require_true_tables(self, purpose: str) -> None:
        if self.extreme_roots or self.is_rounded:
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
        domains = [labels.names for labels in self.states]
        self.first_cell = [0, *itertools.accumulate(map(len, domains))]
        named = zip(states, domains, strict=True)
        self._variables = dict(itertools.islice(named, len(states) - hidden))
        self._hidden = dict(named)
        self.names = Labels(self._variables)
        self._all_names = Labels(states) if hidden else self.names

    def _hold(self, written: FactorGraph, exact: Mapping[int, Numbers | str]) -> None:
        self.written, self._exact = written, dict(exact)
        self._check_entries(written.weights)
        self.graph = self._interpreted(written)

    def _table(self, factor: int) -> Numbers:
        """One table as written, in any shape."""
        exact = self._exact.get(factor)
        if isinstance(exact, np.ndarray):
            return exact
        first = self.written.table_start
        table = self.written.weights[first[factor] : first[factor + 1]]
        table.setflags(write=False)
        if exact is not None:
            table = self._exact[factor] = entries_in(exact, table)
        return table

    def _new_exact_graph(self, check: Callable[[], object]) -> ExactGraph:
        def blocks() -> Iterator[Numbers]:
            for factor in range(self.graph.factor_count):
                rows = self._table(factor).reshape(-1, *self.graph.table(factor).shape[-1:])
                size = max(1, _BLOCK_ENTRIES * len(rows) // rows.size)
                for first in range(0, len(rows), size):
                    check()
                    yield self._exact_table(rows[first : first + size])

        return ExactGraph.of(self.graph, blocks())

    def _exact_table(self, rows: Numbers) -> Numbers:
        """What a table means, or some whole rows of one."""
        return as_fractions(rows)

    def _exact_entry(self, factor: int, entry: int) -> Fraction:
        return as_fraction(self._table(factor).flat[entry])

    def _interpreted(self, written: FactorGraph) -> FactorGraph:
        """The graph of what the entries mean."""
        return written

    def _error(self, scope: Sequence[str], cause: str, entry: int | None = None) -> ModelError:
        """An error in the table over `scope`, or in one of its entries."""
        place = "" if entry is None else f", at {self._assignment(scope, entry)}"
        return ModelError(f"the table over ({', '.join(scope)}){place}: {cause}")

    def _error_at(self, position: int, cause: str) -> ModelError:
        """An error in the entry at a position of `graph.weights`."""
        factor, entry = _place(self.written, position)
        scope = [self._all_names.names[variable] for variable in self.written.scope(factor)]
        return self._error(scope, cause, entry)

    def _assignment(self, scope: Sequence[str], index: int) -> str:
        domains = [self.states[self._all_names.positions[name]].names for name in scope]
        states = np.unravel_index(index, [len(domain) for domain in domains])
        named = zip(scope, domains, states, strict=True)
        return f"({', '.join(f'{name}={domain[state]}' for name, domain, state in named)})"

    def _scope_of(self, given: Sequence[str]) -> list[int]:
        names = self._all_names
        try:
            scope = list(map(names.position, given))
            if len(set(scope)) < len(scope) or len(scope) > MAX_SCOPE:
                raise ValueError(self.fault_in([names.names[variable] for variable in scope]))
        except ValueError as error:
            raise self._error(given, str(error)) from None
        return scope

    @classmethod
    def fault_in(cls, scope: Sequence[str]) -> str:
        """What is wrong with a scope that is too long, or repeats a variable."""
        if len(scope) > MAX_SCOPE:
            return f"a table has at most {MAX_SCOPE} variables"
        return f"it names {next(name for name in scope if scope.count(name) > 1)!r} twice"

    def _check_shape(
        self, scope: list[int], shape: tuple[int, ...], given: tuple[int, ...]
    ) -> None:
        """A table may also be flat, or a list of rows."""
        if given != (math.prod(shape),) and given != (math.prod(shape[:-1]), *shape[-1:]):
            needed, found = (" x ".join(map(str, axes)) or "1" for axes in (shape, given))
            names = [self._all_names.names[variable] for variable in scope]
            raise self._error(names, f"it needs {needed} entries, and has {found}")

    def _check_entries(self, weights: Floats) -> None:
        sound = (weights >= SMALLEST) & (weights < math.inf) | (weights == 0)
        if not sound.all():
            value = weights[position := int(sound.argmin())]
            cause = f"the entry {value} is {'negative' if value < 0 else 'not a finite number'}"
            if 0 < value < SMALLEST:
                cause = f"the entry {value} is below {SMALLEST:.2g}, where a double loses digits"
            raise self._error_at(position, cause)


def _place(graph: FactorGraph, position: int) -> tuple[int, int]:
    """The factor that a position of `graph.weights` is in, and the entry of its table."""
    factor = int(graph.table_start.searchsorted(position, side="right")) - 1
    return factor, int(position - graph.table_start[factor])


def names_in(names: Iterable[object] | str) -> tuple[str, ...]:
    """Some variables' names. A lone name need not be put in a list."""
    if isinstance(names, str) or not hasattr(names, "__iter__"):
        return (str(names),)
    return tuple(map(str, names))
