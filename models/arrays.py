"""Array types, and the offsets that cut one flat array into runs."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Ints: TypeAlias = NDArray[np.int64]
Codes: TypeAlias = NDArray[np.int32]
Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Numbers: TypeAlias = NDArray[Any]
"""Floats, or Python fractions or integers in an array of objects."""


def starts(lengths: Sequence[int] | Ints) -> Ints:
    """Run `i` lies between `starts[i]` and `starts[i + 1]`."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.add.accumulate(np.asarray(lengths, np.int64), out=offsets[1:])
    return offsets


def owners(lengths: Ints) -> Ints:
    """The run that each position belongs to."""
    return np.arange(len(lengths)).repeat(lengths)


def spans(firsts: Ints, lengths: Ints) -> Ints:
    """The positions of some runs, end to end."""
    offsets = starts(lengths)
    return np.arange(int(offsets[-1])) + (firsts - offsets[:-1]).repeat(lengths)


def log_of_each(weights: Floats) -> Floats:
    """Natural logs, where that of zero is -inf and no warning."""
    with np.errstate(divide="ignore"):
        return np.log(weights)
