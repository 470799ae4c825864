"""A factor graph as the formulas of the model counting and MaxSAT competitions, and their text.

The Booleans count from 1: those of the states, then those that carry weights, then auxiliaries.
Clauses are built by array operations, and become text a chunk at a time.
"""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from bayesat.encoders.cnf import WeightedCnf, necessary, split
from bayesat.encoders.costs import Rounded
from bayesat.encoders.encodings import Encoding, StateCode, terminated
from bayesat.encoders.indicators import values_in
from bayesat.encoders.maxsat import Ladders
from bayesat.models.arrays import Floats, Ints
from bayesat.models.errors import LimitExceeded
from bayesat.models.graph import FactorGraph

_CHUNK = 1 << 13  # lines


@dataclass(frozen=True, eq=False)
class Formula:
    """Hard clauses, and the way back from their models to states.

    A *model* lists literals. A Boolean that it does not make true is false.
    """

    code: StateCode
    boolean_count: int
    literals: Ints
    """The hard clauses, with a 0 after each. None is empty."""

    @property
    def clause_count(self) -> int:
        """Of hard clauses."""
        return int(np.count_nonzero(self.literals == 0))

    def clauses(self) -> Iterator[list[int]]:
        """The hard ones."""
        return itertools.chain.from_iterable(map(split, self._chunks()))

    def broken_clause(self, model: Sequence[int] | Ints) -> list[int] | None:
        """The first hard clause that a model fails, if any."""
        literals, values = self.literals, values_in(model, self.boolean_count)
        holds = (values[np.abs(literals)] == (literals > 0)) & (literals != 0)
        bounds = np.append(0, np.flatnonzero(literals == 0) + 1)
        broken = np.flatnonzero(~np.logical_or.reduceat(holds, bounds[:-1]))
        if not len(broken):
            return None
        return list(literals[bounds[broken[0]] : bounds[broken[0] + 1] - 1].tolist())

    def decode(self, model: Sequence[int] | Ints) -> Ints:
        """The state of each variable, in a model that breaks no hard clause."""
        return self.code.decode(values_in(model, self.boolean_count))

    def _chunks(self) -> Iterator[Ints]:
        cuts = np.flatnonzero(self.literals == 0)[_CHUNK - 1 :: _CHUNK] + 1
        return (chunk for chunk in np.split(self.literals, cuts) if len(chunk))

    def _clause_lines(self, prefix: str) -> Iterator[str]:
        # Each literal is spelt once. A negative one indexes from the end.
        spelt = itertools.chain(range(1, self.boolean_count + 1), range(-self.boolean_count, 0))
        words = np.array([f"0\n{prefix}", *(f"{literal} " for literal in spelt)], object)
        for chunk in self._chunks():
            yield f"{prefix}{''.join(words[chunk[:-1]].tolist())}0\n"


@dataclass(frozen=True, eq=False)
class CountingFormula(Formula):
    """Its weighted model count is the graph's total weight. An assignment has at most one model."""

    weights: Floats
    """What the Booleans 1, 2, ... weigh when true. Each weighs 1 when false."""

    def lines(self, maximised: Sequence[int] | None = None) -> Iterator[str]:
        """The competition's weighted CNF, in chunks of whole lines.

        For Max#SAT, `c max` lists the Booleans of the `maximised` variables, and `c ind` the rest.
        """
        yield f"p cnf {self.boolean_count} {self.clause_count}\nc t wmc\n"
        if maximised is not None:
            chosen = {boolean for variable in maximised for boolean in self.code.booleans(variable)}
            summed = set(range(1, self.boolean_count + 1)) - chosen
            for mark, booleans in (("max", chosen), ("ind", summed)):
                yield " ".join(["c", mark, *map(str, sorted(booleans)), "0\n"])
        for start in range(0, self.boolean_count, _CHUNK):
            weights = enumerate(self.weights[start : start + _CHUNK].tolist(), start + 1)
            yield "".join(f"c p weight {b} {w!r} 0\nc p weight -{b} 1.0 0\n" for b, w in weights)
        yield from self._clause_lines("")


@dataclass(frozen=True, eq=False)
class MaxSatFormula(Formula):
    """A cheapest model is within 1e-6 of the largest log weight."""

    prices: list[int]
    """What the Booleans after those of the states cost when true: positive, under 2^63 in all."""
    rounded: Rounded
    """Its `bound` turns a cost into a log weight."""

    def soft_clauses(self) -> Iterator[tuple[int, int]]:
        """The weight and the one literal of each."""
        return zip(self.prices, itertools.count(-self.code.boolean_count - 1, -1))

    def lines(self, *, old: bool = False) -> Iterator[str]:
        """WCNF in the format of 2022, or the `old` one with a header, in chunks of whole lines."""
        top = sum(self.prices) + 1
        if old:
            yield f"p wcnf {self.boolean_count} {self.clause_count + len(self.prices)} {top}\n"
        yield from self._clause_lines(f"{top} " if old else "h ")
        soft = (f"{price} {literal} 0\n" for price, literal in self.soft_clauses())
        while chunk := "".join(itertools.islice(soft, _CHUNK)):
            yield chunk


def counting_formula(graph: FactorGraph, encoding: Encoding) -> CountingFormula:
    """With "compact", the Booleans before the auxiliaries are those of `WeightedCnf`."""
    code = StateCode.of(graph.cardinality, encoding)
    if encoding.name == "classic":
        entries = leaders = np.arange(len(graph.weights))
        parameter_of = code.boolean_count + 1 + entries
    else:
        cnf = WeightedCnf.of(graph)
        entries, leaders = np.flatnonzero(graph.weights != 1), cnf.entry_of_parameter
        shift = code.boolean_count - cnf.indicators.boolean_count
        parameter_of = np.where(cnf.parameter_of_entry, cnf.parameter_of_entry + shift, 0)

    parts, count = code.clauses(code.boolean_count + len(leaders), defined=True)
    for batch, rows, choices in code.forbidding(graph, entries):
        parameters = parameter_of[batch]
        weighted = parameters != 0
        parts.append(terminated(np.column_stack([rows, parameters])))
        parts.append(necessary(parameters[weighted], rows[weighted], choices[weighted]))
    count, literals = _joined(parts, count)
    weights = np.ones(count)
    weights[code.boolean_count :][: len(leaders)] = graph.weights[leaders]
    return CountingFormula(code, count, literals, weights)


def maxsat_formula(graph: FactorGraph, encoding: Encoding) -> MaxSatFormula:
    """For a graph in logarithms. "classic" prices each entry by itself, the others by ladders."""
    code, rounded = StateCode.of(graph.cardinality, encoding), Rounded.of(graph)
    if encoding.name == "classic":
        ladders = Ladders.unshared(rounded.costs)
    else:
        ladders = Ladders.of(graph, rounded.costs)
    if sum(ladders.steps) + 1 >= 2**63:
        raise LimitExceeded(
            "the soft clauses would weigh 2^63 or more in all, which WCNF does not allow; "
            "smaller weights could move the optimum by more than 1e-6"
        )

    first = code.boolean_count + 1
    rung_of = np.zeros(len(graph.weights), np.int64)
    rung_of[ladders.entries] = first + ladders.rungs
    parts, count = code.clauses(code.boolean_count + len(ladders.steps), defined=False)
    entries = np.flatnonzero((rung_of != 0) | (graph.weights == -np.inf))
    for batch, rows, _ in code.forbidding(graph, entries):
        parts.append(terminated(np.column_stack([rows, rung_of[batch]])))
    raised = first + ladders.raised
    parts.append(terminated(np.column_stack([-raised, raised - 1])))
    return MaxSatFormula(code, *_joined(parts, count), ladders.steps, rounded)


def _joined(parts: list[Ints], count: int) -> tuple[int, Ints]:
    """Not every solver reads an empty clause, so a new Boolean contradicts itself in its place."""
    literals = np.concatenate([np.empty(0, np.int64), *parts])
    ends = np.flatnonzero(literals == 0)
    empty = ends[np.diff(ends, prepend=-1) == 1]
    if not len(empty):
        return count, literals
    return count + 1, np.append(np.delete(literals, empty), [count + 1, 0, -count - 1, 0])
