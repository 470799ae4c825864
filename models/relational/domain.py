"""The objects of a relational network, and what is known about them."""

import math
import numbers
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np

from bayesat.models.errors import ModelError, UnknownName
from bayesat.models.labels import Labels

Objects = tuple[str, ...]

_RESERVED = frozenset("(),")


class Domain:
    """Named objects, or a number of them called "1", "2", ...; and the facts about them.

    Each known relation has its facts as tuples of objects, as lone objects, or as the rows of a
    DataFrame. With no `objects`, they are those that the facts name.
    """

    def __init__(
        self, objects: int | Iterable[object] | None = None, known: Mapping[Any, Any] | None = None
    ) -> None:
        rows = {str(getattr(r, "name", r)): _rows(facts) for r, facts in (known or {}).items()}
        if objects is None:
            objects = dict.fromkeys(
                str(o) for facts in rows.values() for fact in facts for o in fact
            )
        self._names: Labels | None = None
        if isinstance(objects, numbers.Integral):
            self.size = int(objects)
        elif isinstance(objects, Iterable) and not isinstance(objects, str):
            self._names = _ObjectNames(objects, "the domain")
            self.size = len(self._names.names)
        else:
            raise ModelError(f"a domain is a whole number or a list of objects, not {objects!r}")
        if self.size < 1:
            raise ModelError("a domain needs at least one object")
        for name in self._names.names if self._names else ():
            if not name or name != name.strip() or _RESERVED & set(name):
                raise ModelError(
                    f"{name!r} cannot stand in an atom's name, so it cannot be an object"
                )

        self.facts: dict[str, dict[Objects, None]] = {}
        for relation, facts in rows.items():
            self.facts[relation] = dict.fromkeys(tuple(map(self.find, fact)) for fact in facts)
            if len(set(map(len, facts))) > 1:
                raise ModelError(f"the facts of {relation!r} differ in their number of objects")
        self.mentioned = {o for facts in self.facts.values() for fact in facts for o in fact}
        self._indexes: dict[tuple[str, tuple[int, ...]], dict[Objects, list[Objects]]] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(self._names.names) if self._names else map(str, range(1, self.size + 1))

    def find(self, name: object) -> str:
        """The object that a value spells."""
        if self._names:
            return self._names.names[self._names.position(name)]
        text = str(name).strip().removesuffix(".0")
        if not (
            text.isascii() and text.isdigit() and len(text) < 99 and 1 <= int(text) <= self.size
        ):
            raise UnknownName(f"the domain has no object {name!r}; it runs from 1 to {self.size}")
        return str(int(text))

    def matching(self, relation: str, places: tuple[int, ...], objects: Objects) -> list[Objects]:
        """The facts that have these objects at these places."""
        if (relation, places) not in self._indexes:
            index = defaultdict(list)
            for fact in self.facts[relation]:
                index[tuple(fact[place] for place in places)].append(fact)
            self._indexes[relation, places] = index
        return self._indexes[relation, places].get(objects, [])


class _ObjectNames(Labels):
    def _nouns(self) -> tuple[str, str]:
        return "object", "the domain"


def _rows(facts: Any) -> list[Objects]:
    if isinstance(facts, str | Mapping) or not isinstance(facts, Iterable):
        raise ModelError(f"facts are a list of the tuples or objects that hold, not {facts!r}")
    if hasattr(facts, "itertuples"):
        facts = facts.itertuples(index=False, name=None)
    is_row = (tuple, list, np.ndarray)
    return [tuple(map(_name, fact if isinstance(fact, is_row) else [fact])) for fact in facts]


def _name(value: object) -> str:
    """A column of numbers with a float among them still names the same objects."""
    if (
        value is None
        or str(value) in ("<NA>", "NaT")
        or (isinstance(value, float) and math.isnan(value))
    ):
        raise ModelError("a fact has an empty cell")
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
