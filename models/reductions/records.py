"""What every reduction returns, and the checks on what it is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from fractions import Fraction
from typing import TYPE_CHECKING, Any, Generic, TypeAlias, TypeVar

from bayesat.models.entries import as_entry, as_fraction
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.evidence import Evidence
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.model import Model

if TYPE_CHECKING:
    from bayesat.models.relational.network import RelationalNetwork

MAX_VARIABLES = 200_000
MAX_ENTRIES = 2_000_000  # of all tables, or of all parent sets, together

Assignment: TypeAlias = Mapping[str, str]
Parents: TypeAlias = Mapping[str, tuple[str, ...]]
_Answer = TypeVar("_Answer", covariant=True)


@dataclass(frozen=True)
class Count:
    """Asks for the exact weight of the evidence. The answer is a fraction."""

    model: "Model | RelationalNetwork"
    evidence: Evidence


@dataclass(frozen=True)
class Explain:
    """Asks for an explanation, as `Engine` does. The answer is its assignment, or None.

    With `exceeds`, any heavier one will do. With neither that nor a `rank`, any best one.
    """

    model: Model
    evidence: Evidence
    variables: tuple[str, ...] | None = None
    rank: int | None = None
    between: tuple[Fraction, Fraction] | None = None
    exceeds: Fraction | None = None


@dataclass(frozen=True)
class Learn:
    """Asks for the best graph of a class. The answer is each variable's parents."""

    scores: LocalScores
    graph_class: str = "dag"
    k: int | None = None


@dataclass(frozen=True)
class Improve:
    """Asks for a better graph within some reversals. The answer is its parents, or `start`."""

    scores: LocalScores
    start: Parents
    reversals: int


Query: TypeAlias = Count | Explain | Learn | Improve


@dataclass(frozen=True)
class Reduction(Generic[_Answer]):
    """`back` turns the answer to `query` into that of the source problem; `reading` says how."""

    query: Query
    back: Callable[[Any], _Answer] = field(repr=False)
    reading: str


def exactly(what: str, number: object) -> Fraction:
    try:
        return as_fraction(as_entry(number))
    except (ValueError, OverflowError):
        raise QueryError(f"{what} must be a number such as 0.05 or 1/20, not {number!r}") from None


def check_size(variables: int, entries: int = 0) -> None:
    """Called before anything of that size is built."""
    if variables > MAX_VARIABLES:
        raise LimitExceeded(f"the instance would pass the limit of {MAX_VARIABLES:,} variables")
    if entries > MAX_ENTRIES:
        raise LimitExceeded(f"the instance would pass the limit of {MAX_ENTRIES:,} entries")
