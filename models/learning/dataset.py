"""Discrete data as numbers."""

from typing import NamedTuple

from bayesat.models.arrays import Codes, Floats


class Dataset(NamedTuple):
    names: tuple[str, ...]
    states: tuple[tuple[str, ...], ...]
    """Of each variable, including any that are declared and never seen."""
    codes: Codes
    """For each variable (first axis), its state in each row, or -1 where the cell is missing."""
    weights: Floats | None = None
    """How many cases each row stands for, if not one each."""

    @property
    def case_count(self) -> float:
        return self.codes.shape[1] if self.weights is None else float(self.weights.sum())

    @property
    def missing_cells(self) -> int:
        return int((self.codes < 0).sum())
