"""The named encodings, and the Booleans and clauses that each gives to the states of variables.

- "classic": an indicator for each state and a parameter for each entry (Darwiche 2002).
- "compact": one Boolean for two states; zeros, ones and equal entries are used.
- "log": as "compact", with the number of each state written in binary.

Clauses travel as in DIMACS: one flat array, with a 0 after each clause.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesat.encoders.costs import cells_of
from bayesat.encoders.indicators import Indicators, first_holding
from bayesat.models.arrays import Flags, Ints, owners, starts
from bayesat.models.checks import require_choice
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph

ENCODINGS = ("compact", "classic", "log")
# The states fix the auxiliaries of these, once one of them must hold.
_DEFINED = ("pairwise", "seqcounter", "ladder", "bitwise")
AT_MOST_ONE = (*_DEFINED, "sortnetwrk", "cardnetwrk", "totalizer", "mtotalizer", "kmtotalizer")
_MAX_PAIRED_STATES = 4096
_MAX_COMPLETED_STATES = 512


@dataclass(frozen=True)
class Encoding:
    """`at_most_one` is one of python-sat's names. States in binary have no use for it."""

    name: str = "compact"
    at_most_one: str = "pairwise"

    def __post_init__(self) -> None:
        require_choice("encoding", self.name, ENCODINGS)
        require_choice("at-most-one encoding", self.at_most_one, AT_MOST_ONE)


@dataclass(frozen=True, eq=False)
class StateCode:
    """Variable `v` is in state `s` when all of `literals[first_cell[v] + s]` hold.

    Rows are padded with 0. The Booleans are 1 to `boolean_count`, in the order of their variables.
    """

    encoding: Encoding
    first_cell: Ints
    literals: Ints
    boolean_count: int

    @classmethod
    def of(cls, cardinality: Ints, encoding: Encoding) -> "StateCode":
        first_cell = starts(cardinality)
        if encoding.name == "compact":
            literals = Indicators.of(cardinality).literals[:, None]
        elif encoding.name == "classic":
            literals = np.arange(1, first_cell[-1] + 1)[:, None]
        else:
            bits = np.frexp(cardinality - 1)[1].astype(np.int64)
            owner = owners(cardinality)[:, None]
            states = np.arange(first_cell[-1])[:, None] - first_cell[owner]
            places = np.arange(bits.max(initial=1))
            shifts = bits[owner] - 1 - places  # the highest bit comes first
            signs = np.where(shifts < 0, 0, 2 * (states >> shifts.clip(0) & 1) - 1)
            literals = signs * (starts(bits)[owner] + 1 + places)
        return cls(encoding, first_cell, literals, int(np.abs(literals).max(initial=0)))

    def booleans(self, variable: int) -> list[int]:
        rows = self.literals[self.first_cell[variable] : self.first_cell[variable + 1]]
        return sorted(set(np.abs(rows[rows != 0]).tolist()))

    def decode(self, values: Flags) -> Ints:
        """The states in a model of `clauses`, given as the value of each Boolean from index 1."""
        holds = values[np.abs(self.literals)] == (self.literals > 0)
        return first_holding(holds.all(axis=1), self.first_cell)

    def forbidding(self, graph: FactorGraph, entries: Ints) -> Iterator[tuple[Ints, Ints, Ints]]:
        """In batches: entries, and for each the padded clause that rules it out.

        The third array tells how many different literals can stand in each place of the clause.
        """
        sizes = np.diff(self.first_cell)
        choices = np.repeat(sizes, sizes)[:, None]
        if self.encoding.name == "log":
            choices = 1 + (self.literals != 0)
        for batch, cells in cells_of(graph, entries):
            shape = len(batch), cells.shape[1] * self.literals.shape[1]
            yield batch, -self.literals[cells].reshape(shape), choices[cells].reshape(shape)

    def clauses(self, used: int, *, defined: bool) -> tuple[list[Ints], int]:
        """The clauses that put each variable in one state, and the number of Booleans with them.

        Auxiliaries come after the first `used`. If `defined`, the states leave them no freedom.
        """
        if self.encoding.name == "log":
            return [self._within_range()], used
        sizes, parts = np.diff(self.first_cell), []
        for size in np.unique(sizes).tolist():
            if size == 2 and self.encoding.name == "compact":
                continue
            pattern = _exactly_one(size, self.encoding.at_most_one, defined)
            cells = self.first_cell[:-1][sizes == size, None] + np.arange(size)
            count, extra = len(cells), int(np.abs(pattern).max()) - size
            auxiliaries = used + 1 + np.arange(count * extra).reshape(count, extra)
            names = np.hstack([np.zeros((count, 1), int), self.literals[cells, 0], auxiliaries])
            parts.append((names[:, np.abs(pattern)] * np.sign(pattern)).ravel())
            used += count * extra
        return parts, used

    def _within_range(self) -> Ints:
        """No number exceeds the last state: where that has a 0, a 1 must lose a higher bit."""
        last = self.literals[self.first_cell[1:] - 1]
        variables, places = np.nonzero(last < 0)
        rows, columns = last[variables], np.arange(last.shape[1])
        higher = (rows > 0) & (columns < places[:, None])
        return terminated(np.where(columns == places[:, None], rows, -rows * higher))


def terminated(rows: Ints) -> Ints:
    """A clause for each row, without its padding."""
    closed = np.column_stack([rows, np.zeros(len(rows), np.int64)])
    kept = closed != 0
    kept[:, -1] = True
    return np.extract(kept, closed)


def _exactly_one(size: int, name: str, defined: bool) -> Ints:
    """Over the Booleans 1 to `size`, with auxiliaries after them."""
    states = list(range(1, size + 1))
    if name == "pairwise" or size == 1:
        _check_size(size, _MAX_PAIRED_STATES, name)
        pairs = np.column_stack(np.triu_indices(size, 1))
        return np.concatenate([[*states, 0], terminated(-1 - pairs)])

    from pysat.card import CardEnc, EncType

    clauses = [states, *CardEnc.atmost(states, 1, encoding=getattr(EncType, name)).clauses]
    if defined and name not in _DEFINED:
        _check_size(size, _MAX_COMPLETED_STATES, name)
        clauses += _completion(clauses, size)
    flat = np.array([literal for clause in clauses for literal in (*clause, 0)])
    # python-sat may skip numbers, and a Boolean in no clause would double the count.
    renumbered: Ints = np.sign(flat) * np.unique(np.abs(flat), return_inverse=True)[1]
    return renumbered


def _completion(clauses: Sequence[list[int]], size: int) -> list[list[int]]:
    """Clauses that leave each state one model, by fixing what unit propagation leaves open."""
    from pysat.solvers import Glucose3

    auxiliaries = {abs(literal) for clause in clauses for literal in clause if abs(literal) > size}
    true_in: dict[int, list[int]] = {auxiliary: [] for auxiliary in auxiliaries}
    added, loose = [], set()
    with Glucose3(clauses) as oracle:
        for state in range(1, size + 1):
            chosen = [other if other == state else -other for other in range(1, size + 1)]
            undecided = auxiliaries - set(map(abs, oracle.propagate(chosen)[1]))
            oracle.set_phases([-auxiliary for auxiliary in auxiliaries])
            oracle.solve(chosen)
            true = auxiliaries.intersection(oracle.get_model())
            for auxiliary in true:
                true_in[auxiliary].append(state)
            added += [[-state, auxiliary] for auxiliary in sorted(undecided & true)]
            loose |= undecided - true
    return added + [[-auxiliary, *true_in[auxiliary]] for auxiliary in sorted(loose)]


def _check_size(size: int, limit: int, name: str) -> None:
    if size > limit:
        raise LimitExceeded(
            f"a variable has {size} states, and the at-most-one encoding {name!r} takes up to "
            f"{limit} here; choose 'seqcounter', or the encoding 'log'"
        )
