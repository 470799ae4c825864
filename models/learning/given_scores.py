"""Local scores that the user writes down."""

import math
import numbers
from collections.abc import Iterable, Mapping, Set
from decimal import Decimal
from itertools import combinations
from typing import Any

from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.labels import Labels
from bayesat.models.learning.arc_rules import ArcRules
from bayesat.models.learning.local_scores import LocalScores

_MOST_UNLISTED = 2_000_000


def from_mapping(mapping: Mapping[Any, Mapping[Any, float]]) -> LocalScores:
    """From `{child: {parents: score}}`, where the parents are a tuple, a frozenset or one name.

    A variable that appears only as a parent has no parents, and scores zero.
    """
    for child, table in mapping.items():
        if not isinstance(table, Mapping):
            raise QueryError(f"the scores of {child!r} should map each parent set to a number")
    children = Labels(mapping).names
    mentioned = (name for table in mapping.values() for key in table for name in _names(key))
    labels = Labels(dict.fromkeys([*children, *mentioned]))
    tables = [_table(c, t, labels) for c, t in zip(children, mapping.values(), strict=True)]
    tables += [{(): 0.0} for _ in labels.names[len(children) :]]
    return LocalScores.pack(labels.names, tables)


def with_unlisted(scores: LocalScores, rules: ArcRules, every: bool = False) -> LocalScores:
    """The families that obey the rules, and at score zero the unlisted ones that do.

    Unless `every` one is wanted, the minimal ones stand for those that contain them.
    """
    scores = rules.restrict(scores)
    tables = []
    for child in range(len(scores.names)):
        listed = {
            frozenset(scores.parents(family).tolist()): float(scores.scores[family])
            for family in scores.families(child)
        }
        required = frozenset(rules.required_parents(child).tolist())
        unlisted, optional = {required}, rules.optional_parents(child).tolist()
        if every:
            most = len(scores.names) if rules.max_parents is None else rules.max_parents
            sizes = range(most - len(required) + 1)
            if len(scores.names) * sum(math.comb(len(optional), n) for n in sizes) > _MOST_UNLISTED:
                raise LimitExceeded("there are too many unlisted parent sets; lower max_parents")
            unlisted = {required | set(s) for n in sizes for s in combinations(optional, n)}
        elif required in listed:
            unlisted = _minimal_unlisted(listed.keys(), required, optional)
        table = dict.fromkeys(unlisted, 0.0) | listed
        tables.append({tuple(parents): score for parents, score in table.items()})
    return rules.restrict(LocalScores.pack(scores.names, tables))


def _minimal_unlisted(
    listed: Set[frozenset[int]], required: frozenset[int], optional: list[int]
) -> set[frozenset[int]]:
    minimal: set[frozenset[int]] = set()
    level = {required}  # the listed sets of one size whose subsets are all listed too
    while level:
        grown = {parents | {new} for parents in level for new in optional if new not in parents}
        grown = {s for s in grown if all(s - {parent} in level for parent in s - required)}
        minimal |= grown - listed
        level = {parents for parents in grown if parents in listed}
    return minimal


def _names(parents: object) -> list[str]:
    if isinstance(parents, str) or not isinstance(parents, Iterable):
        return [str(parents)]
    return sorted(map(str, parents))


def _table(child: str, given: Mapping[Any, object], labels: Labels) -> dict[tuple[int, ...], float]:
    table: dict[tuple[int, ...], float] = {}
    for key, score in given.items():
        names = _names(key)
        parents = tuple(sorted({labels.positions[name] for name in names}))
        if child in names:
            raise QueryError(f"{child!r} is listed as its own parent")
        if len(parents) < len(names):
            raise QueryError(f"the parent set {names} of {child!r} repeats a name")
        if parents in table:
            raise QueryError(f"the parent set {names} of {child!r} is listed twice")
        if not isinstance(score, numbers.Real | Decimal) or not math.isfinite(score):
            raise QueryError(
                f"the score of {child!r} given {names} is {score!r}, not a finite number"
            )
        table[parents] = float(score)
    return table
