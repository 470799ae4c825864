"""Checks on plain arguments, for every layer."""

import difflib
import numbers
from collections.abc import Collection, Iterable

from bayesat.models.errors import QueryError


def require_choice(kind: str, given: object, known: Collection[str]) -> None:
    if not isinstance(given, str) or given not in known:
        raise QueryError(f"there is no {kind} {given!r}; choose from {', '.join(known)}")


def at_least(least: int, what: str, number: object) -> int:
    if isinstance(number, bool) or not isinstance(number, numbers.Integral) or int(number) < least:
        raise QueryError(f"{what} must be a whole number from {least} up, not {number!r}")
    return int(number)


def suggestion(given: str, known: Iterable[str]) -> str:
    """The end of a message: the name that was most likely meant, whatever its case, if any."""
    folded = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(given.casefold(), folded, n=1)
    return f"; did you mean {folded[nearest[0]]!r}?" if nearest else ""
