"""Eliminate some or all variables of a graph in logarithms, by max or by sum, on dense layers."""

import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree, elimination_forest
from bayesat.models.arrays import Flags, Floats, Ints, log_of_each, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel
from bayesat.solvers.circuit.dense import dense_layout
from bayesat.solvers.circuit.evaluator import SUM_PRODUCT, bytes_of
from bayesat.solvers.circuit.lanes import LogSum, MaxSum, Semiring
from bayesat.solvers.circuit.layers import Circuit
from bayesat.solvers.circuit.passes import Schedule, run_passes
from bayesat.solvers.circuit.scaling import scale_tables
from bayesat.solvers.circuit.storage import plan_storage
from bayesat.solvers.circuit.workspace import Workspace

_WORTH_KEEPING = 1 << 27  # bytes; more take longer to touch for the first time than to recompute
_WIDEST_TABLE = 600  # nats; a table that spans more is summed in logarithms


class Eliminated:
    """`graph` is what is left. Each of its assignments weighs the max or sum of its extensions.

    Variables keep their numbers; an eliminated one has a single state, and is in no table.
    """

    def __init__(
        self, graph: FactorGraph, order: Ints, semiring: Semiring, budget: Budget, keep: bool
    ) -> None:
        self._source, self._budget = graph, budget
        forest = elimination_forest(graph, order)
        budget.check_memory(8 * float(forest.sizes.max(initial=0)), "eliminating variables")
        unread = np.ones(forest.leaf_count + forest.step_count, bool)
        unread[forest.inputs] = False
        results = forest.leaf_count + np.flatnonzero(unread[forest.leaf_count :])
        circuit, self.forest = dense_layout(graph, forest)
        self.circuit = circuit = _with_root(circuit, results)

        maximising = isinstance(semiring, MaxSum)
        room = math.inf if keep else min(_WORTH_KEEPING, budget.memory_limit / 2)
        storage = plan_storage(circuit, maximising, room)
        storage = storage._replace(cuts=[*storage.cuts[:-1], forest.step_count], flow_cells=0)
        self._schedule = Schedule.of(circuit, storage, budget.threads)
        self._loaded = len(storage.cuts) - 2  # the segment whose values are at hand
        copied = 16 * int(circuit.size[results].sum())
        budget.check_memory(bytes_of(circuit, self._schedule) + copied, "eliminating variables")

        tables = None if maximising else self._summed_plainly(results)
        if tables is None:
            self._ascend(semiring, graph.weights, np.empty((len(circuit.size), 4)))
            tables = [self._cells(slot) for slot in results.tolist()]
        self.graph = self._rest(order, unread[: graph.factor_count], results, tables)
        if not maximising:
            del self.space

    def restore(self, states: Ints) -> Ints:
        """After a max: the heaviest extension of an assignment of the variables that are left."""
        states, schedule = states.copy(), self._schedule
        for segment in reversed(range(len(schedule.segments))):
            if segment != self._loaded:
                again = schedule._replace(segments=[schedule.segments[segment]])
                run_passes(MaxSum(), self.circuit, again, self.space, self._budget, False)
                self._loaded = segment
            first, end = schedule.storage.cuts[segment : segment + 2]
            self.walk(states, first, end, choose=True)
        return states

    def walk(self, states: Ints, first: int, end: int, choose: bool) -> tuple[Floats, Ints]:
        """Go down part of the sequence, setting each variable to its best state if `choose`.

        Returns the best log weight of the subtree for each state of each variable, given the states
        above it; and the cell of each slot that the assignment passes through.
        """
        first_cell = starts(self._source.cardinality)
        scores, cells = np.zeros(first_cell[-1]), np.zeros(len(self.circuit.size), np.int64)
        _walk(self.forest, self.space, first_cell, first, end, choose, states, scores, cells)
        return scores, cells

    def _ascend(self, semiring: Semiring, tables: Floats, bounds: Floats) -> bool:
        circuit, schedule = self.circuit, self._schedule
        self.space = Workspace.of(circuit, schedule.storage, tables, bounds, semiring.one, 1)
        self.space.values[: self._source.cardinality.sum()] = semiring.one
        return bool(run_passes(semiring, circuit, schedule, self.space, self._budget, False))

    def _summed_plainly(self, results: Ints) -> list[Floats] | None:
        """The logs of the results, or None if plain arithmetic lacks the range."""
        graph = self._source
        peaks = np.maximum.reduceat(graph.weights, graph.table_start[:-1])
        peaks[peaks == -math.inf] = 0
        relative = graph.weights - np.repeat(peaks, np.diff(graph.table_start))
        if relative[relative > -math.inf].min(initial=0) < -_WIDEST_TABLE:
            return None
        tables, _, bounds = scale_tables(self.circuit, np.exp(relative))  # at most 1: no shift
        if not self._ascend(SUM_PRODUCT, tables, bounds):
            del self.space
            return None
        taken_out = [*peaks.tolist(), *[0.0] * graph.variable_count]
        for step in range(self.forest.step_count):
            taken_out.append(sum(taken_out[slot] for slot in self.forest.inputs_of(step).tolist()))
        shifts = self.space.shifts * math.log(2)
        return [
            log_of_each(self._cells(slot)) + (shifts[slot] + taken_out[slot]) for slot in results
        ]

    def _cells(self, slot: int) -> Floats:
        return self.space.values[self.space.value_at[slot] :][: self.circuit.size[slot]]

    def _rest(self, order: Ints, unread: Flags, results: Ints, tables: list[Floats]) -> FactorGraph:
        graph, scopes = self._source, [self.forest.scope(slot) for slot in results]
        constant = math.fsum(
            t[0] for t, scope in zip(tables, scopes, strict=True) if not len(scope)
        )
        tables = [table for table, scope in zip(tables, scopes, strict=True) if len(scope)]
        scopes = [scope for scope in scopes if len(scope)]
        arity, size = np.diff(graph.scope_start), np.diff(graph.table_start)
        cardinality = graph.cardinality.copy()
        cardinality[order] = 1
        return FactorGraph(
            cardinality,
            starts(np.concatenate([arity[unread], [*map(len, scopes), 0]])),
            np.concatenate([graph.scope_variables[np.repeat(unread, arity)], *scopes]),
            starts(np.concatenate([size[unread], [*map(len, tables), 1]])),
            np.concatenate([graph.weights[np.repeat(unread, size)], *tables, [constant]]),
        )


def eliminate(
    graph: FactorGraph, order: Ints, semiring: MaxSum | LogSum, budget: Budget, keep: bool = False
) -> Eliminated:
    """Eliminate the variables in `order`. With `keep`, no value is ever dropped and recomputed.

    The result's tables are the untouched ones, the results that have a scope, and one constant.
    """
    return Eliminated(graph, order, semiring, budget, keep)


def _with_root(circuit: Circuit, results: Ints) -> Circuit:
    """A last layer that is never computed. Storage keeps the results, since it reads them."""
    slots = np.append(len(circuit.size), results)
    return circuit._replace(
        size=np.append(circuit.size, 1),
        port_start=np.append(circuit.port_start, circuit.port_start[-1] + len(slots)),
        port_slot=np.append(circuit.port_slot, slots),
        port_address=np.append(circuit.port_address, np.zeros_like(slots)),
        element_count=np.append(circuit.element_count, 0),
        axis_start=np.append(circuit.axis_start, circuit.axis_start[-1]),
    )


@hot_kernel
def _walk(
    forest: EliminationTree,
    space: Workspace,
    first_cell: Ints,
    first: int,
    end: int,
    choose: bool,
    states: Ints,
    scores: Floats,
    cells: Ints,
) -> None:
    for turn in range(end - 1, first - 1, -1):
        step = space.sequence[turn]
        inputs = forest.inputs[forest.input_start[step] : forest.input_start[step + 1]]
        summed = inputs[0] - forest.factor_count
        if not 0 <= summed < forest.variable_count:
            summed = -1
        own = scores[first_cell[summed] : first_cell[summed + 1]] if summed >= 0 else scores[:0]
        for port in range(len(inputs) + 1):
            slot = inputs[port] if port < len(inputs) else len(cells) - 1 - len(forest.sizes) + step
            cell = stride = 0
            for i in range(forest.scope_start[slot], forest.scope_start[slot + 1]):
                variable = forest.scope_variables[i]
                extent = first_cell[variable + 1] - first_cell[variable]
                cell = cell * extent + (0 if variable == summed else states[variable])
                stride = stride * extent + (variable == summed)
            if port == len(inputs):
                cells[slot] = cell
            else:
                source = space.tables if slot < forest.factor_count else space.values
                for state in range(len(own)):
                    own[state] += source[space.value_at[slot] + cell + state * stride]
        if choose and summed >= 0:
            states[summed] = 0
            for state in range(len(own)):
                if own[state] >= own[states[summed]]:
                    states[summed] = state
