"""Cost shifting by sequential reweighted message passing (Kolmogorov, PAMI 2015).

A message adds a weight to each state of one variable in one table, and takes it from the variable
itself, so no assignment changes its weight. A sweep visits the variables in turn. Each draws the
max-marginals out of its tables, which gives its belief, and deals that out to the tables that hold
a later variable. Every table then peaks at 0, so the peaks of the beliefs add up to a bound, and no
visit raises it. A state whose belief lies further below the peak than the bound lies above the
incumbent is in no better assignment, and goes.

Any messages give a valid bound, so between sweeps they are carried on with Nesterov's momentum,
which restarts when the bound rises (O'Donoghue and Candès 2015).
"""

import math
from typing import NamedTuple

import numpy as np

from bayesat.models.arrays import Flags, Floats, Ints, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, inner_loop
from bayesat.solvers.presolve.incidence import Incidence


class Dual(NamedTuple):
    free: Ints
    """Whether a sweep visits a variable. If not, its messages are 0 at one state, else -inf."""
    first_cell: Ints
    alive: Flags
    belief: Floats
    lowest: Ints
    highest: Ints
    """The first and the last free variable of each table, in the order of a forward sweep."""
    message_start: Ints
    """Of each slot."""
    scratch: Floats


class Shifter:
    """The messages of one graph, and the states that they have not yet ruled out."""

    def __init__(self, graph: FactorGraph) -> None:
        self.graph, self.incidence = graph, Incidence.of(graph)
        self.first_cell = starts(graph.cardinality)
        self.alive = np.ones(self.first_cell[-1], bool)
        self.belief = np.zeros(self.first_cell[-1])
        """Of each cell: how far it lies below the best of its variable."""
        self.bound = math.inf
        lowest = np.full(graph.factor_count, graph.variable_count)
        highest = np.full(graph.factor_count, -1)
        np.minimum.at(lowest, self.incidence.factor, graph.scope_variables)
        np.maximum.at(highest, self.incidence.factor, graph.scope_variables)
        self._constant = float(graph.weights[graph.table_start[:-1][highest < 0]].sum())
        message_start = starts(graph.cardinality[graph.scope_variables])
        scratch = np.empty(graph.table_sizes.max(initial=0))
        self.messages = np.zeros(message_start[-1])
        self._previous = self.messages.copy()
        self._value, self._run = math.inf, 0  # the last bound, and for how many sweeps it fell
        free = np.ones(graph.variable_count, np.int64)
        self.dual = Dual(
            free, self.first_cell, self.alive, self.belief, lowest, highest, message_start, scratch
        )

    def sweep(self, floor: float) -> None:
        """There and back. `bound` then holds for all assignments that weigh more than `floor`."""
        _extrapolate(self.messages, self._previous, max(self._run - 1, 0) / (self._run + 2))
        value = math.inf  # of the messages as they are
        for forward in (True, False):
            if self.bound > floor:
                gap = value - floor
                peaks = sweep_once(
                    self.graph, self.incidence, self.dual, self.messages, forward, gap
                )
                value = self._constant + peaks
                self._run = self._run + forward if value <= self._value else 0
                self.bound, self._value = min(self.bound, value), value

    def shifted(self) -> FactorGraph:
        """The graph with the messages added in. Live assignments weigh what they did."""
        graph = self.graph._replace(weights=self.graph.weights.copy())
        _add_messages(graph, self.incidence, self.dual, self.messages)
        return graph

    def decode(self) -> Ints:
        """Fix each variable in turn at its best state, given those before it."""
        states = np.zeros(self.graph.variable_count, np.int64)
        total = np.empty(self.graph.cardinality.max(initial=0))
        _decode(self.graph, self.incidence, self.dual, self.messages.copy(), total, states)
        return states


@hot_kernel
def _extrapolate(messages: Floats, previous: Floats, momentum: float) -> None:
    for i in range(len(messages)):
        step, previous[i] = messages[i] - previous[i], messages[i]
        if math.isfinite(step):
            messages[i] += momentum * step


@hot_kernel
def sweep_once(
    graph: FactorGraph,
    incidence: Incidence,
    dual: Dual,
    messages: Floats,
    forward: bool,
    gap: float,
) -> float:
    """The sum of the peaks: a bound on the tables that hold a free variable."""
    count, peaks = len(graph.cardinality), 0.0
    first, last = (dual.lowest, dual.highest) if forward else (dual.highest, dual.lowest)
    for turn in range(count):
        v = turn if forward else count - 1 - turn
        if not dual.free[v]:
            continue
        slots = incidence.slots[incidence.start[v] : incidence.start[v + 1]]
        belief = dual.belief[dual.first_cell[v] : dual.first_cell[v + 1]]
        alive = dual.alive[dual.first_cell[v] :]
        for state in range(len(belief)):
            belief[state] = 0.0 if alive[state] else -math.inf
        behind = ahead = 0
        for slot in slots:
            factor, message = incidence.factor[slot], messages[dual.message_start[slot] :]
            behind += first[factor] != v
            ahead += last[factor] != v
            # A table that starts here is as the previous sweep left it: already drawn out.
            if first[factor] != v or last[factor] == v:
                _max_marginal(graph, dual, messages, factor, slot)
                for state in range(len(belief)):
                    message[state] = -dual.scratch[state]
            for state in range(len(belief)):
                if alive[state]:
                    belief[state] -= message[state]
        peak = -math.inf
        for state in range(len(belief)):
            peak = max(peak, belief[state])
        if peak == -math.inf:
            return peak
        peaks += peak
        for state in range(len(belief)):
            belief[state] -= peak
            alive[state] = belief[state] > -gap
        for slot in slots:
            share = 1 / max(behind, ahead) if last[incidence.factor[slot]] != v else 0.0
            message = messages[dual.message_start[slot] :]
            for state in range(len(belief)):
                shifted = message[state] + share * belief[state]
                message[state] = shifted if alive[state] else -math.inf
    return peaks


@hot_kernel
def _decode(
    graph: FactorGraph,
    incidence: Incidence,
    dual: Dual,
    messages: Floats,
    total: Floats,
    states: Ints,
) -> None:
    for v in range(len(states)):
        size = graph.cardinality[v]
        for state in range(size):
            total[state] = 0.0 if dual.alive[dual.first_cell[v] + state] else -math.inf
        for i in range(incidence.start[v], incidence.start[v + 1]):
            slot = incidence.slots[i]
            _max_marginal(graph, dual, messages, incidence.factor[slot], slot)
            for state in range(size):
                total[state] += dual.scratch[state]
        for state in range(size):
            if total[state] > total[states[v]]:
                states[v] = state
        for i in range(incidence.start[v], incidence.start[v + 1]):
            for state in range(size):
                at = dual.message_start[incidence.slots[i]] + state
                messages[at] = 0.0 if state == states[v] else -math.inf


@hot_kernel
def _add_messages(graph: FactorGraph, incidence: Incidence, dual: Dual, messages: Floats) -> None:
    """What a variable holds itself goes back to its tables, in equal parts."""
    for v in range(len(graph.cardinality)):
        slots = incidence.slots[incidence.start[v] : incidence.start[v + 1]]
        for state in range(graph.cardinality[v]):
            if not dual.alive[dual.first_cell[v] + state]:
                continue
            held = 0.0
            for slot in slots:
                held -= messages[dual.message_start[slot] + state] / len(slots)
            for slot in slots:
                factor, run = incidence.factor[slot], 1
                for other in range(slot + 1, graph.scope_start[factor + 1]):
                    run *= graph.cardinality[graph.scope_variables[other]]
                shift = messages[dual.message_start[slot] + state] + held
                first, end = graph.table_start[factor], graph.table_start[factor + 1]
                for begin in range(first + state * run, end, run * graph.cardinality[v]):
                    for entry in range(begin, begin + run):
                        graph.weights[entry] += shift


@inner_loop
def _max_marginal(graph: FactorGraph, dual: Dual, messages: Floats, factor: int, slot: int) -> None:
    """Into `scratch`: the table plus the messages of its other slots, maximised over those."""
    table, out = graph.weights[graph.table_start[factor] :], dual.scratch
    size = graph.table_start[factor + 1] - graph.table_start[factor]
    if graph.scope_start[factor + 1] - graph.scope_start[factor] == 1:
        for entry in range(size):
            out[entry] = table[entry]
    for other in range(graph.scope_start[factor], slot):  # fold the leading axes
        message = messages[dual.message_start[other] : dual.message_start[other + 1]]
        size //= len(message)
        for entry in range(size):
            out[entry] = table[entry] + message[0]
        for state in range(1, len(message)):
            row, shift = table[state * size :], message[state]
            if shift > -math.inf:
                for entry in range(size):
                    out[entry] = max(out[entry], row[entry] + shift)
        table = out
    for other in range(graph.scope_start[factor + 1] - 1, slot, -1):  # and the trailing ones
        message = messages[dual.message_start[other] : dual.message_start[other + 1]]
        size //= len(message)
        for entry in range(size):
            row, best = table[entry * len(message) :], -math.inf
            for state in range(len(message)):
                best = max(best, row[state] + message[state])
            out[entry] = best
        table = out
