"""Eliminate some or all variables of a graph in logarithms, by max or by sum, on dense layers."""

import itertools
import math

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.elimination import EliminationTree, elimination_forest
from bayesat.models.arrays import Floats, Ints, log_of_each, spans, starts
from bayesat.models.graph import FactorGraph
from bayesat.models.jit import hot_kernel, interpretable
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


class _Elimination:
    """The circuit of some variables' steps. Its *results* are the layers that no step reads."""

    def __init__(
        self, graph: FactorGraph, order: Ints, descend: bool, keep: bool, budget: Budget
    ) -> None:
        self._source, self._order, self._budget = graph, order, budget
        forest = elimination_forest(graph, order)
        budget.check_memory(8 * float(forest.sizes.max(initial=0)), "eliminating variables")
        unread = np.ones(forest.leaf_count + forest.step_count, bool)
        unread[forest.inputs] = False
        self._untouched = unread[: graph.factor_count]
        self._results = results = forest.leaf_count + unread[forest.leaf_count :].nonzero()[0]
        circuit, self.forest = dense_layout(graph, forest)
        self.circuit = circuit = _with_root(circuit, results)

        room = (math.inf, math.inf) if keep else (budget.memory_limit / 2, _WORTH_KEEPING)
        storage = plan_storage(circuit, descend, *room)
        storage = storage._replace(cuts=[*storage.cuts[:-1], forest.step_count], flow_cells=0)
        self._schedule = Schedule.of(circuit, storage, budget.threads)
        copied = 16 * int(circuit.size[results].sum())
        budget.check_memory(bytes_of(circuit, self._schedule) + copied, "eliminating variables")

    def _ascend(self, semiring: Semiring, tables: Floats, bounds: Floats) -> bool:
        circuit, schedule = self.circuit, self._schedule
        self.space = Workspace.of(circuit, schedule.storage, tables, bounds, semiring.one, 1)
        self.space.values[: self._source.cardinality.sum()] = semiring.one
        return bool(run_passes(semiring, circuit, schedule, self.space, self._budget, False))

    def _result_cells(self) -> Floats:
        values, results = self.space.values, self._results
        places = zip(
            self.space.value_at[results].tolist(), self.circuit.size[results].tolist(), strict=True
        )
        return np.concatenate([values[:0], *(values[at : at + size] for at, size in places)])

    def _rest(self, cells: Floats) -> FactorGraph:
        """The untouched tables, the results that have a scope, and one constant.

        Variables keep their numbers; an eliminated one has a single state, and is in no table.
        """
        graph, untouched, results = self._source, self._untouched, self._results
        arity, size = graph.arities, graph.table_sizes
        first = self.forest.scope_start[results]
        new_arity = self.forest.scope_start[results + 1] - first
        new_size = self.circuit.size[results]
        scoped = new_arity > 0
        in_table = scoped.repeat(new_size)
        constant = math.fsum(cells[~in_table].tolist())
        cardinality = graph.cardinality.copy()
        cardinality[self._order] = 1
        scopes = (
            graph.scope_variables[untouched.repeat(arity)],
            self.forest.scope_variables[spans(first, new_arity)],
        )
        tables = graph.weights[untouched.repeat(size)], cells[in_table], [constant]
        return FactorGraph(
            cardinality,
            starts(np.concatenate([arity[untouched], new_arity[scoped], [0]])),
            np.concatenate(scopes),
            starts(np.concatenate([size[untouched], new_size[scoped], [1]])),
            np.concatenate(tables),
        )


class Maxima(_Elimination):
    """The variables of `order`, maximised out. With `keep`, no value is ever recomputed."""

    def __init__(self, graph: FactorGraph, order: Ints, budget: Budget, keep: bool = False) -> None:
        super().__init__(graph, order, True, keep, budget)
        self._ascend(MaxSum(), graph.weights, np.empty((len(self.circuit.size), 4)))
        self._loaded = len(self._schedule.segments) - 1  # the segment whose values are at hand

    def rest(self) -> FactorGraph:
        """What is left. Each of its assignments weighs what its heaviest extension does."""
        self._load(len(self._schedule.segments) - 1)
        return self._rest(self._result_cells())

    def restore(self, states: Ints) -> Ints:
        """The heaviest extension of an assignment of the variables that are left."""
        states, schedule = states.copy(), self._schedule
        for segment in reversed(range(len(schedule.segments))):
            self._load(segment)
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

    def _load(self, segment: int) -> None:
        if segment != self._loaded:
            again = self._schedule._replace(segments=self._schedule.before(segment))
            self._loaded = -1  # in case a limit cuts this short
            run_passes(MaxSum(), self.circuit, again, self.space, self._budget, False)
            self._loaded = segment


def sum_variables(graph: FactorGraph, order: Ints, budget: Budget) -> FactorGraph:
    """What is left. Each of its assignments weighs the sum of its extensions."""
    return _Sums(graph, order, descend=False, keep=False, budget=budget).rest()


class _Sums(_Elimination):
    def rest(self) -> FactorGraph:
        logs = self._plainly()
        if logs is None:
            self._ascend(LogSum(), self._source.weights, np.empty((len(self.circuit.size), 4)))
            logs = self._result_cells()
        del self.space
        return self._rest(logs)

    def _plainly(self) -> Floats | None:
        """The logs of the results, or None if plain arithmetic lacks the range."""
        graph, forest, results = self._source, self.forest, self._results
        peaks = np.maximum.reduceat(graph.weights, graph.table_start[:-1])
        peaks[peaks == -math.inf] = 0
        relative = graph.weights - peaks.repeat(graph.table_sizes)
        if relative[relative > -math.inf].min(initial=0) < -_WIDEST_TABLE:
            return None
        tables, _, bounds = scale_tables(self.circuit, np.exp(relative))  # at most 1: no shift
        if not self._ascend(SUM_PRODUCT, tables, bounds):
            del self.space
            return None
        taken_out, inputs = peaks.tolist() + [0.0] * graph.variable_count, forest.inputs.tolist()
        for first, end in itertools.pairwise(forest.input_start.tolist()):
            taken_out.append(sum(map(taken_out.__getitem__, inputs[first:end])))
        shifts = self.space.shifts[results] * math.log(2) + np.array(taken_out)[results]
        logs = log_of_each(self._result_cells())
        logs += shifts.repeat(self.circuit.size[results])
        return logs


def _with_root(circuit: Circuit, results: Ints) -> Circuit:
    """A last layer that is never computed. Storage keeps the results, since it reads them."""
    ports = len(results) + 1
    return circuit._replace(
        size=np.concatenate((circuit.size, [1])),
        port_start=np.concatenate((circuit.port_start, [len(circuit.port_slot) + ports])),
        port_slot=np.concatenate((circuit.port_slot, [len(circuit.size)], results)),
        port_address=np.concatenate((circuit.port_address, np.zeros(ports, np.int64))),
        element_count=np.concatenate((circuit.element_count, [0])),
        axis_start=np.concatenate((circuit.axis_start, circuit.axis_start[-1:])),
    )


@interpretable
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
