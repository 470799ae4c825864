"""Walks over trees and graphs, none of which recurses."""

import graphlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

Item = TypeVar("Item")


def bottom_up(root: Item, children: Callable[[Item], Sequence[Item]]) -> Iterator[Item]:
    """Each node once, after its children, from left to right."""
    seen: set[int] = set()
    pending = [(root, False)]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif id(node) not in seen:
            seen.add(id(node))
            pending += [(node, True), *((child, False) for child in reversed(children(node)))]


def in_pairs(combine: Callable[[Item, Item], Item], items: Sequence[Item], empty: Item) -> Item:
    """Combine neighbours, round after round, as in a balanced tree."""
    while len(items) > 1:
        unpaired = items[len(items) // 2 * 2 :]
        items = [*map(combine, items[::2], items[1::2]), *unpaired]
    return items[0] if items else empty


def cycle_in(parents: Mapping[Item, Iterable[Item]]) -> list[Item] | None:
    """Some cycle, along its arcs and with its first node again at the end."""
    try:
        graphlib.TopologicalSorter(parents).prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return None
