"""What the user knows about arcs beforehand. Each rule allows or rules out single families."""

import functools
import numbers
from collections.abc import Iterable, Mapping, Set
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Flags, Ints, starts
from bayesat.models.errors import QueryError
from bayesat.models.labels import Labels
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.walks import cycle_in

_FREE = -1
_Pairs = Iterable[Iterable[object]]


class ArcRules(NamedTuple):
    """Arcs are held as ascending codes, `child * len(names) + parent`."""

    names: tuple[str, ...]
    max_parents: int | None
    required: Ints
    forbidden: Ints
    tier: Ints
    """Of each variable, or -1 if it is in none."""
    super_structure: Ints | None
    """Both directions of each edge."""

    @classmethod
    def of(
        cls,
        names: Iterable[str],
        max_parents: int | None = None,
        required: _Pairs = (),
        forbidden: _Pairs = (),
        tiers: Iterable[Iterable[object]] | None = None,
        super_structure: _Pairs | None = None,
    ) -> "ArcRules":
        """Arcs are (parent, child) pairs. None may lead from a later tier to an earlier one."""
        labels = Labels(names)
        size = len(labels.names)
        if max_parents is not None and (
            not isinstance(max_parents, numbers.Integral) or max_parents < 0
        ):
            raise QueryError(f"max_parents is a whole number from 0 up, not {max_parents!r}")
        edges = None
        if super_structure is not None:
            edges = _codes(labels, super_structure, "super_structure")
            edges = np.union1d(edges, edges % size * size + edges // size)
        rules = cls(
            labels.names,
            None if max_parents is None else int(max_parents),
            _codes(labels, required, "required"),
            _codes(labels, forbidden, "forbidden"),
            _tier_numbers(labels, () if tiers is None else tiers),
            edges,
        )
        rules._refuse_contradictions()
        return rules

    def required_parents(self, child: int) -> Ints:
        return self._parents_in(self.required, child)

    def optional_parents(self, child: int) -> Ints:
        """Those that are allowed and not required, ascending."""
        if self.super_structure is None:
            parents = np.arange(len(self.names))
        else:
            parents = self._parents_in(self.super_structure, child)
        arcs = child * len(self.names) + parents
        is_optional: Flags = (parents != child) & self._allows(arcs) & ~_among(arcs, self.required)
        return parents[is_optional]

    def restrict(self, scores: LocalScores) -> LocalScores:
        """The families that obey the rules."""
        size, children, sizes = len(self.names), scores.children, np.diff(scores.parent_start)
        arcs = np.repeat(children, sizes) * size + scores.parent_variables

        def per_family(flags: Flags) -> Ints:
            return np.diff(starts(flags.astype(np.int64))[scores.parent_start])

        needed = np.bincount(self.required // size, minlength=size)[children]
        kept = per_family(self._allows(arcs)) == sizes
        kept &= per_family(_among(arcs, self.required)) == needed
        if self.max_parents is not None:
            kept &= sizes <= self.max_parents
        return scores.only(kept)

    def _parents_in(self, arcs: Ints, child: int) -> Ints:
        first = child * len(self.names)
        start, stop = arcs.searchsorted([first, first + len(self.names)])
        return arcs[start:stop] - first

    def _breaches(self, arcs: Ints) -> dict[str, Flags]:
        child_tier, parent_tier = (self.tier[end] for end in np.divmod(arcs, len(self.names)))
        backwards = (child_tier != _FREE) & (child_tier < parent_tier)
        breaches = {
            "is also forbidden": _among(arcs, self.forbidden),
            "leads from a later tier to an earlier one": backwards,
        }
        if self.super_structure is not None:
            breaches["is not in the super-structure"] = ~_among(arcs, self.super_structure)
        return breaches

    def _allows(self, arcs: Ints) -> Flags:
        return ~functools.reduce(np.logical_or, self._breaches(arcs).values())

    def _refuse_contradictions(self) -> None:
        names = self.names
        for cause, breached in self._breaches(self.required).items():
            if breached.any():
                child, parent = divmod(int(self.required[breached][0]), len(names))
                raise QueryError(f"the required arc {names[parent]!r} -> {names[child]!r} {cause}")
        graph: dict[str, list[str]] = {}
        for arc in self.required.tolist():
            graph.setdefault(names[arc // len(names)], []).append(names[arc % len(names)])
        if cycle := cycle_in(graph):
            raise QueryError(f"the required arcs form a cycle: {' -> '.join(map(repr, cycle))}")
        for name, parents in graph.items():
            if self.max_parents is not None and len(parents) > self.max_parents:
                raise QueryError(
                    f"the required parents of {name!r} ({', '.join(map(repr, parents))}) "
                    f"are more than max_parents={self.max_parents} allows"
                )


def _among(arcs: Ints, ascending: Ints) -> Flags:
    return ascending.searchsorted(arcs, "right") > ascending.searchsorted(arcs, "left")


def _items(value: object, expected: str) -> list[object]:
    if isinstance(value, str | bytes) or not isinstance(value, Iterable):
        raise QueryError(f"{expected}, but {value!r} was found")
    return list(value)


def _codes(labels: Labels, pairs: _Pairs, option: str) -> Ints:
    expected = f"{option} is a list of pairs of names, such as [('A', 'B')]"
    is_directed = option != "super_structure"
    codes = set()
    for pair in _items(pairs, expected):
        ends = _items(pair, expected)
        if len(ends) != 2 or (is_directed and isinstance(pair, Set | Mapping)):
            raise QueryError(f"{expected}, but {pair!r} was found")
        parent, child = map(labels.position, ends)
        codes.add(child * len(labels.names) + parent)
    return np.array(sorted(codes), np.int64)


def _tier_numbers(labels: Labels, tiers: Iterable[Iterable[object]]) -> Ints:
    expected = "tiers is a list of lists of names, such as [['A'], ['B', 'C']]"
    tier = np.full(len(labels.names), _FREE, np.int64)
    for number, members in enumerate(_items(tiers, expected)):
        for variable in map(labels.position, _items(members, expected)):
            if tier[variable] not in (_FREE, number):
                raise QueryError(f"{labels.names[variable]!r} is in two tiers")
            tier[variable] = number
    return tier
