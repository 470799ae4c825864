"""A relational network on a domain, and the ordinary networks that its queries need."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any

from bayesat.models.errors import LimitExceeded, ModelError, QueryError, UnknownName
from bayesat.models.labels import Labels
from bayesat.models.network import BayesianNetwork, Node
from bayesat.models.relational.checks import checked
from bayesat.models.relational.domain import Domain
from bayesat.models.relational.formulas import Atom, Operand, Variable
from bayesat.models.relational.grounding import MAX_ENTRIES, GroundAtom, Grounder, atom_name, ground

STATES = ("False", "True")

_ATOM = re.compile(r"([^(),]+)(?:\(([^()]*)\))?")
_ENTRIES_PER_ATOM = 4  # at the least


class RelationalNetwork:
    """Each atom of a relation is true with the value of that relation's formula.

    `formulas` maps a relation, applied to logical variables, to its formula. `domain` is a number
    of objects or their names, and `known` gives the facts of the relations that have no formula.
    """

    def __init__(
        self,
        formulas: Mapping[Atom, Operand],
        domain: Domain | int | Iterable[object] | None = None,
        known: Mapping[Any, Any] | None = None,
        name: str = "",
    ) -> None:
        if isinstance(domain, Domain) and known:
            raise ModelError("this domain has its own known relations")
        self.name, self._formulas = name, dict(formulas)
        self.domain = domain if isinstance(domain, Domain) else Domain(domain, known)
        self.definitions = checked(self._formulas, self.domain)
        self._relations = _RelationNames(self.definitions)

    def on(
        self,
        domain: Domain | int | Iterable[object] | None = None,
        known: Mapping[Any, Any] | None = None,
    ) -> "RelationalNetwork":
        """The same formulas on another domain."""
        return RelationalNetwork(self._formulas, domain, known, self.name)

    @property
    def atom_count(self) -> int:
        return sum(self.domain.size ** len(each.parameters) for each in self.definitions.values())

    @property
    def variables(self) -> Mapping[str, tuple[str, ...]]:
        """Every atom with its states, listed only on demand."""
        return _Atoms(self)

    def atom(self, name: object) -> GroundAtom:
        """The relation and objects that a name such as "father(Paul, Mike)" spells."""
        if isinstance(name, Atom) and any(isinstance(term, Variable) for term in name.arguments):
            raise QueryError(f"{name} has a logical variable, where a query needs an object")
        match = _ATOM.fullmatch(str(name).strip())
        if not match:
            raise UnknownName(f"{name!r} is not an atom, such as alarm() or likes(Ann,Bob)")
        if match[1].strip() in self.domain.facts:
            raise UnknownName(f"{match[1]!r} is a known relation, so {name} is not random")
        relation = self._relations.names[self._relations.position(match[1])]
        arguments = match[2].split(",") if match[2] and match[2].strip() else []
        if len(arguments) != (arity := len(self.definitions[relation].parameters)):
            raise UnknownName(f"{relation} has arity {arity}, so {name} is no atom")
        return relation, tuple(self.domain.find(argument.strip()) for argument in arguments)

    def atoms(self) -> Iterator[GroundAtom]:
        for relation, definition in self.definitions.items():
            for objects in itertools.product(*[self.domain] * len(definition.parameters)):
                yield relation, objects

    def ground(
        self, atoms: Iterable[object] | None = None, check: Callable[[], None] = lambda: None
    ) -> "GroundNetwork":
        """The ordinary network of some atoms and their ancestors; by default, of all atoms.

        `check` is called now and then, and may raise at a time limit.
        """
        if atoms is None and _ENTRIES_PER_ATOM * self.atom_count > MAX_ENTRIES:
            raise LimitExceeded(
                f"the whole network has {self.atom_count:,} atoms, past the cap of "
                f"{MAX_ENTRIES // _ENTRIES_PER_ATOM:,}; ask about some of them"
            )
        wanted = list(self.atoms() if atoms is None else map(self.atom, atoms))
        return GroundNetwork(self, ground(self.definitions, self.domain, wanted, check))

    def __repr__(self) -> str:
        size = f"{len(self.definitions)} relations on {self.domain.size:,} objects"
        return f"<RelationalNetwork {f'{self.name!r}: ' if self.name else 'with '}{size}>"


class GroundNetwork(BayesianNetwork):
    """Its variables are atoms. The nodes that break up large tables are hidden."""

    def __init__(self, source: RelationalNetwork, grounder: Grounder) -> None:
        builder, shown = grounder.builder, {n: atom_name(a) for a, n in grounder.nodes.items()}
        names = [shown.get(node) or f"#{node}" for node in range(len(builder.sizes))]
        if cycle := builder.cycle():
            atoms = [shown[node] for node in cycle[:-1] if node in shown]
            raise ModelError(f"the atoms form a cycle: {' -> '.join([*atoms, atoms[0]])}")
        hidden = [node for node in range(len(names)) if node not in shown]
        super().__init__(
            [
                Node(shown[n], STATES, builder.tables[n], [names[p] for p in builder.parents[n]])
                for n in shown
            ],
            source.name,
            hidden=[builder.hidden_node(node, names) for node in hidden],
        )
        self.names = _AtomLabels(self.names.names, source)
        number = {node: variable for variable, node in enumerate(hidden, len(shown))}
        self.extreme_roots = {
            number[node]: weights for node, weights in grounder.roots.extreme.items()
        }
        self.is_rounded = grounder.roots.is_rounded


class _RelationNames(Labels):
    def _nouns(self) -> tuple[str, str]:
        return "relation", "the model"


class _AtomLabels(Labels):
    """An atom may be spelt with spaces, or given as an object."""

    __slots__ = ("_source",)

    def __init__(self, names: Sequence[str], source: RelationalNetwork) -> None:
        super().__init__(names)
        self._source = source

    def matches(self, value: object) -> list[int]:
        name = atom_name(self._source.atom(value))
        return [self.positions[name]] if name in self.positions else []


class _Atoms(Mapping[str, tuple[str, ...]]):
    def __init__(self, network: RelationalNetwork) -> None:
        self._network = network

    def __getitem__(self, name: str) -> tuple[str, ...]:
        self._network.atom(name)
        return STATES

    def __iter__(self) -> Iterator[str]:
        return map(atom_name, self._network.atoms())

    def __len__(self) -> int:
        return self._network.atom_count
