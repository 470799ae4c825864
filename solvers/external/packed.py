"""Clauses as one buffer, which reaches a child at no cost for each clause, and needs no numpy."""

import itertools
from collections.abc import Iterator


def clauses_in(literals: bytes) -> Iterator[list[int]]:
    """The literals take 64 bits each, with a 0 after each clause. No clause is empty."""
    runs = itertools.groupby(memoryview(literals).cast("q"), bool)
    return (list(run) for is_clause, run in runs if is_clause)
