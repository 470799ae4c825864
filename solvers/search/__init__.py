"""Counting by search, for models that are mostly logic.

`is_mostly_logic` is cheap to import. The counters load their kernels on first use.
"""

from typing import TYPE_CHECKING

from bayesat.solvers.search.structure import is_mostly_logic

if TYPE_CHECKING:
    from bayesat.solvers.search.counter import count_by_search, count_exactly_by_search

__all__ = ["count_by_search", "count_exactly_by_search", "is_mostly_logic"]


def __getattr__(name: str) -> object:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from bayesat.solvers.search import counter

    return getattr(counter, name)
