"""Assignments best first, lazily, from one max-product pass (Lawler 1972; Nilsson 1998).

Going down the tree, every node has a best state. An assignment is then a list of *detours* from
those, each lower in the tree than the one before, and loses what its detours lose. So the next
assignment is an earlier one with one more detour, and a heap holds just one for each earlier one.

The order is exact. Doubles decide where they differ clearly. Otherwise two choices are compared by
the ratio of their weights, in fractions, and then by their states read as one long number. Both add
up over the tree, so a tie class is walked in order and never listed.
"""

import functools
import heapq
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from fractions import Fraction
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.problem import Problem
from bayesat.models.arrays import Ints, owners, starts
from bayesat.solvers.circuit.eliminate import Maxima


class _Gain(NamedTuple):
    """What one choice has over another. Gains order as the assignments do."""

    ratio: Fraction = Fraction(1)
    states: int = 0

    def plus(self, other: "_Gain") -> "_Gain":
        return _Gain(self.ratio * other.ratio, self.states + other.states)


_Pair = tuple[int, int, int]
"""A slot and two of its cells."""


class _Choices:
    """The best state at each node, and exact gains. Both are worked out on demand, and kept."""

    def __init__(self, problem: Problem, order: Ints, budget: Budget) -> None:
        graph = problem.graph
        self.budget = budget
        self.maxima = Maxima(graph, order, budget, keep=True)
        self.circuit, self._space = self.maxima.circuit, self.maxima.space
        finite = np.abs(np.where(graph.weights > -math.inf, graph.weights, 0))
        self.margin = 1e-11 * (1 + np.maximum.reduceat(finite, graph.table_start[:-1]).sum())
        """More than rounding can move a sum of logs."""
        self._exact_entry = functools.cache(problem.exact_entry)
        last_first = problem.explained[::-1]
        bits = np.frexp(graph.cardinality[last_first] - 1)[1]
        self._shift = dict(zip(last_first.tolist(), starts(bits).tolist(), strict=False))
        self._layers: dict[int, tuple[int, list[int], list[int], Ints]] = {}
        self._rows: dict[tuple[int, int], list[list[int]]] = {}
        self._best: dict[tuple[int, int], int] = {}
        self._gains: dict[_Pair, _Gain] = {}

    def layer(self, slot: int) -> tuple[int, list[int], list[int], Ints]:
        """Its variable or -1, its other inputs, its box, and their strides along each axis."""
        if slot not in self._layers:
            circuit = self.circuit
            box, strides = circuit.box(slot - circuit.leaf_count)
            inputs = circuit.slots(slot - circuit.leaf_count)[1:].tolist()
            sums = circuit.factor_count <= inputs[0] < circuit.leaf_count
            variable = inputs[0] - circuit.factor_count if sums else -1
            summed_last = np.argsort(strides[0] == 0, kind="stable")
            strides = strides[1 + sums :, summed_last]
            self._layers[slot] = variable, inputs[sums:], box[summed_last].tolist(), strides
        return self._layers[slot]

    def rows(self, slot: int, node: int) -> list[list[int]]:
        """For each state at a node, the cell of each input."""
        if (slot, node) not in self._rows:
            _, _, box, strides = self.layer(slot)
            digits, rest = [0] * len(box), node
            for axis in reversed(range(len(box) - 1)):
                rest, digits[axis] = divmod(rest, box[axis])
            cells = strides @ digits + np.arange(box[-1])[:, None] * strides[:, -1]
            self._rows[slot, node] = cells.tolist()
        return self._rows[slot, node]

    def best(self, slot: int, node: int) -> int:
        if (slot, node) not in self._best:
            self._work_out((slot, node))
        return self._best[slot, node]

    def gain(self, slot: int, node: int, state: int) -> _Gain:
        """Of a detour."""
        here, there = (node, state), (node, self.best(slot, node))
        for pair in self._pairs(slot, here, there):
            self._work_out(pair)
        return self._difference(slot, here, there)

    def _work_out(self, goal: tuple[int, int] | _Pair) -> None:
        """Depth first, with a stack of our own. A step returns what it must know first."""
        pending = [goal]
        while pending:
            self.budget.check_time()
            top = pending[-1]
            missing = self._try_best(*top) if len(top) == 2 else self._try_gain(*top)
            if missing:
                pending += missing
            else:
                pending.pop()

    def _try_best(self, slot: int, node: int) -> list[_Pair]:
        rows, space = self.rows(slot, node), self._space
        scores = [0.0] * len(rows)
        for port, source in enumerate(self.layer(slot)[1]):
            cells = space.tables if source < self.circuit.factor_count else space.values
            at = space.value_at.item(source)
            scores = [s + cells.item(at + row[port]) for s, row in zip(scores, rows, strict=True)]
        least = max(scores) - self.margin
        first, *rivals = [(node, state) for state, score in enumerate(scores) if score >= least]
        missing = [pair for rival in rivals for pair in self._pairs(slot, rival, first)]
        if not missing:
            gains = [(self._difference(slot, rival, first), rival[1]) for rival in rivals]
            self._best[slot, node] = max([(_Gain(), first[1]), *gains])[1]
        return missing

    def _try_gain(self, slot: int, one: int, other: int) -> list[tuple[int, int]] | list[_Pair]:
        if (slot, one, other) in self._gains:
            return []
        if unknown := [(slot, node) for node in (one, other) if (slot, node) not in self._best]:
            return unknown
        here, there = (one, self._best[slot, one]), (other, self._best[slot, other])
        missing = self._pairs(slot, here, there)
        if not missing:
            self._gains[slot, one, other] = self._difference(slot, here, there)
        return missing

    def _differing(self, slot: int, here: tuple[int, int], there: tuple[int, int]) -> list[_Pair]:
        """The inputs at which two elements, each a node and a state, name different cells."""
        rows = self.rows(slot, here[0])[here[1]], self.rows(slot, there[0])[there[1]]
        return [pair for pair in zip(self.layer(slot)[1], *rows, strict=True) if pair[1] != pair[2]]

    def _pairs(self, slot: int, here: tuple[int, int], there: tuple[int, int]) -> list[_Pair]:
        """Those that are layers, and whose gain is not yet known."""
        pairs, factors = self._differing(slot, here, there), self.circuit.factor_count
        return [pair for pair in pairs if pair[0] >= factors and pair not in self._gains]

    def _difference(self, slot: int, here: tuple[int, int], there: tuple[int, int]) -> _Gain:
        shift = self._shift.get(self.layer(slot)[0])
        numerator = denominator = 1
        states = 0 if shift is None else (here[1] - there[1]) << shift
        for source, one, other in self._differing(slot, here, there):
            if source < self.circuit.factor_count:
                at = self._space.value_at.item(source)
                above, below = self._exact_entry(at + one), self._exact_entry(at + other)
                numerator *= above.numerator * below.denominator
                denominator *= above.denominator * below.numerator
            else:
                ratio, lower = self._gains[source, one, other]
                numerator, denominator = (
                    numerator * ratio.numerator,
                    denominator * ratio.denominator,
                )
                states += lower
        return _Gain(Fraction(numerator, denominator), states)


@dataclass(eq=False)
class _Detour:
    """An earlier assignment, changed at one node and at its best below that."""

    choices: _Choices
    before: "_Found"
    slot: int
    node: int
    state: int
    loss: float
    """Against the best of all assignments, in nats."""
    gain: _Gain | None = None

    def exact_gain(self) -> _Gain:
        chain: list[_Detour] = []
        detour: _Detour | None = self
        while detour and detour.gain is None:
            chain.append(detour)
            detour = detour.before.detour
        gain = (detour and detour.gain) or _Gain()
        for link in reversed(chain):
            gain = link.gain = gain.plus(self.choices.gain(link.slot, link.node, link.state))
        return gain

    def __lt__(self, other: "_Detour") -> bool:
        if abs(self.loss - other.loss) > self.choices.margin:
            return self.loss < other.loss
        return self.exact_gain() > other.exact_gain()


@dataclass(eq=False)
class _Found:
    """An assignment that was yielded, and how far the detours from it have been taken."""

    states: Ints
    detour: _Detour | None
    listed_up_to: float = -math.inf
    listed: list[tuple[int, int, int, float]] = field(default_factory=list)
    """Slot, node, state and loss of the detours next in line, the best last."""


def rank_on_circuit(
    problem: Problem, order: Ints, budgets: Callable[[], Budget]
) -> Iterator[tuple[Ints, str]]:
    """A ranker for a problem with no summed variables. `order` eliminates all of them."""
    choices = _Choices(problem, order, budgets())
    maxima, circuit = choices.maxima, choices.circuit
    if maxima.rest().weights.sum() == -math.inf:
        return
    steps, cardinality = maxima.forest.step_count, problem.graph.cardinality
    first_cell = starts(cardinality)
    variable_of = owners(cardinality)
    summing = np.empty(circuit.leaf_count + steps, np.int64)
    summing[maxima.forest.inputs[maxima.forest.input_start[:-1]]] = np.arange(steps)
    slot_of = circuit.leaf_count + summing[circuit.factor_count + variable_of]

    def descend(states: Ints, nodes: Ints | None, pending: list[tuple[int, int, int]]) -> Ints:
        """Follow the best states down, until the nodes are those of the assignment before."""
        while pending:
            slot, node, state = pending.pop()
            variable, inputs, _, _ = choices.layer(slot)
            if variable >= 0:
                states[variable] = state
            for source, cell in zip(inputs, choices.rows(slot, node)[state], strict=True):
                if source >= circuit.leaf_count and (nodes is None or nodes[source] != cell):
                    pending.append((source, cell, choices.best(source, cell)))
        return states

    def next_detour(found: _Found) -> _Detour | None:
        if not found.listed:
            scores, nodes = maxima.walk(found.states, 0, steps, choose=False)
            taken = first_cell[:-1] + found.states
            losses = scores[taken][variable_of] - scores
            losses[taken] = math.inf
            is_open = (losses > found.listed_up_to) & (losses < math.inf)
            cells = np.flatnonzero(
                is_open & (slot_of < found.detour.slot) if found.detour else is_open
            )
            if not len(cells):
                return None
            cells = cells[losses[cells].argsort()]
            gaps = np.diff(losses[cells], append=math.inf) > choices.margin
            cells = cells[: gaps.argmax() + 1]
            found.listed_up_to, slots = losses[cells[-1]], slot_of[cells]
            columns = slots, nodes[slots], cells - first_cell[variable_of[cells]], losses[cells]
            found.listed = list(zip(*(column.tolist() for column in columns), strict=True))
            if len(cells) > 1:
                found.listed.sort(key=lambda detour: choices.gain(*detour[:3]))
        slot, node, state, loss = found.listed.pop()
        earlier = found.detour.loss if found.detour else 0
        return _Detour(choices, found, slot, node, state, earlier + loss)

    tops = [(slot, 0, choices.best(slot, 0)) for slot in circuit.slots(steps)[1:].tolist()]
    found = _Found(descend(np.zeros(len(cardinality), np.int64), None, tops), None)
    heap: list[_Detour] = []
    while True:
        yield found.states, "sdd"
        choices.budget = budgets()
        for origin in (found, found.detour and found.detour.before):
            if origin and (detour := next_detour(origin)):
                heapq.heappush(heap, detour)
        if not heap:
            return
        detour = heapq.heappop(heap)
        states = detour.before.states
        _, nodes = maxima.walk(states, 0, steps, choose=False)
        change = detour.slot, detour.node, detour.state
        found = _Found(descend(states.copy(), nodes, [change]), detour)
