"""The cheapest assignment through CP-SAT (Perron, Didier and Gay, CP 2023).

CP-SAT counts in 62 bits, so a longer objective is minimised in stages, leading digits first. What
the digits still to come can add is bounded, so each stage keeps the solutions within that much of
its optimum, and their excess is carried into the next stage as its leading digit.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

# The layer under `cp_model`, which would load pandas.
from ortools.sat.python import cp_model_helper as sat

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded
from bayesat.encoders.cpsat import Programme, constraints, encode
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.errors import SolverError
from bayesat.models.graph import FactorGraph
from bayesat.solvers.incumbent import Incumbent
from bayesat.solvers.sat import run_stoppable

_BYTES_PER_ENTRY = 2000
_WORK_PER_DETERMINISTIC_SECOND = 1.5e9
# The relaxation is often nearly tight, so it is solved whole and at once.
_PARAMETERS = """
    num_workers: 1  catch_sigint_signal: false  absolute_gap_limit: 0  linearization_level: 2
    add_lp_constraints_lazily: false  root_lp_iterations: 100000
    cp_model_presolve: false  cp_model_probing_level: 0  symmetry_level: 0
"""


class _Watch(NamedTuple):
    """Told of each solution and each lower bound on the cost. True stops the search."""

    found: Callable[[Ints], bool] = lambda _: False
    proved: Callable[[float], bool] = lambda _: False


def maximise(
    graph: FactorGraph, incumbent: Incumbent, budget: Budget, max_work: float = math.inf
) -> None:
    """Improve `incumbent` on a graph in logarithms, until it is settled or the work is spent."""
    rounded = Rounded.of(graph)
    incumbent.tighten(rounded.ceiling, "cpsat")
    if incumbent.is_settled:
        return

    def found(states: Ints) -> bool:
        incumbent.offer(states)
        return incumbent.is_settled

    def proved(cost: float) -> bool:
        incumbent.tighten(rounded.bound(cost), "cpsat")
        return incumbent.is_settled

    search = _Search(_programme(graph, [rounded.costs], budget), budget, max_work)
    if incumbent.states is not None:
        search.hint(incumbent.states)
    cutoff = rounded.cutoff(incumbent.log_weight)
    search.minimise(search.programme.objectives[0], cutoff, _Watch(found, proved))


def cheapest(
    graph: FactorGraph, objectives: Sequence[Numbers], nogoods: Sequence[Ints], budget: Budget
) -> Ints | None:
    """The least by each objective in turn, of the assignments that lack a cell of every nogood."""
    search = _Search(_programme(graph, objectives, budget), budget, math.inf)
    literals = search.programme.indicators.literals
    search.add("".join(constraints("bool_or", -literals[None, cells]) for cells in nogoods))
    if all(search.minimise(each, math.inf, _Watch()) for each in search.programme.objectives):
        return search.decode(search.solution)
    return None


def _programme(graph: FactorGraph, objectives: Sequence[Numbers], budget: Budget) -> Programme:
    budget.check_time()
    needing_room = np.count_nonzero(graph.weights == -np.inf) + np.count_nonzero(objectives[0])
    budget.check_memory(_BYTES_PER_ENTRY * int(needing_room), "the CP-SAT model")
    return encode(graph, objectives)


class _Search:
    """A model that keeps only the optima of each objective that it has minimised."""

    def __init__(self, programme: Programme, budget: Budget, max_work: float) -> None:
        self.programme, self._budget = programme, budget
        self._seconds = max_work / _WORK_PER_DETERMINISTIC_SECOND
        self._model = sat.CpModelProto()
        self.solution: list[int] = []
        self.add(programme.text)

    def add(self, text: str) -> None:
        if not self._model.merge_text_format(text):
            raise SolverError("CP-SAT could not read its model")

    def hint(self, states: Ints) -> None:
        indicators = self.programme.indicators
        holding = indicators.literals[indicators.first_cell[:-1] + states]
        self._hint(np.isin(np.arange(1, indicators.boolean_count + 1), holding).tolist(), first=1)

    def decode(self, solution: Sequence[int]) -> Ints:
        return self.programme.indicators.decode(np.flatnonzero(solution))

    def minimise(self, objective: Numbers, cutoff: float, watch: _Watch) -> bool:
        """Whether an optimum was reached. If there is none, the bound is infinite."""
        variables = np.flatnonzero(objective[1:]) + 1
        settled, previous = objective[0], 0  # the cost is `settled` plus the stages to come
        carry: dict[int, int] = {}
        for shift, digits, slack in _stages(objective[variables]):
            terms = dict(zip(variables.tolist(), digits.tolist(), strict=True))
            terms |= dict.fromkeys(carry, (1 << previous) >> shift)
            domain = "" if cutoff == math.inf else self._up_to((int(cutoff) - settled) >> shift)

            def proved(value: float, base: int = settled, shift: int = shift) -> bool:
                return watch.proved(base + (math.floor(value) << shift))

            self._model.clear_objective()
            self.add(f"objective{{{_linear(terms)} {domain}}}")
            status = self._solve(_Watch(watch.found, proved))
            if status == sat.CpSolverStatus.INFEASIBLE:
                watch.proved(math.inf)
            if status != sat.CpSolverStatus.OPTIMAL:
                return False
            least = sum(self.solution[variable] * digit for variable, digit in terms.items())
            if proved(least):
                return False
            settled, carry, previous = settled + (least << shift), {len(self.solution): -1}, shift
            self.add(f"variables{{domain:[0,{slack}]}}")
            self.add(f"constraints{{linear{{{_linear(terms | carry)} domain:{[least, least]}}}}}")
            self._hint([*self.solution, 0], first=0)
        return True

    @staticmethod
    def _up_to(most: int) -> str:
        return f"domain:{[-(2**61), min(max(most, -(2**61)), 2**61)]}"

    def _hint(self, values: Sequence[int], first: int) -> None:
        self._model.clear_solution_hint()
        variables = list(range(first, first + len(values)))
        self.add(f"solution_hint{{vars:{variables} values:{list(map(int, values))}}}")

    def _solve(self, watch: _Watch) -> "sat.CpSolverStatus":
        parameters = sat.SatParameters()
        parameters.parse_text_format(_PARAMETERS)
        parameters.max_deterministic_time = max(self._seconds, 0)
        solver = sat.SolveWrapper()
        solver.set_parameters(parameters)

        def stop_if(enough: bool) -> None:
            if enough:
                solver.stop_search()

        listener = _Listener(lambda solution: stop_if(watch.found(self.decode(solution))))
        solver.add_solution_callback(listener)
        solver.add_best_bound_callback(lambda bound: stop_if(watch.proved(bound)))
        solve = functools.partial(solver.solve, self._model)
        response: sat.CpSolverResponse = run_stoppable(solve, solver.stop_search, self._budget)
        if response.status == sat.CpSolverStatus.MODEL_INVALID:
            raise SolverError(f"CP-SAT refused its model: {response.solution_info}")
        self._seconds -= response.deterministic_time
        self.solution = list(response.solution)
        status: sat.CpSolverStatus = response.status
        return status


class _Listener(sat.SolutionCallback):
    def __init__(self, found: Callable[[list[int]], None]) -> None:
        super().__init__()
        self._found = found

    def OnSolutionCallback(self) -> None:
        self._found(list(self.Response().solution))  # type: ignore[no-untyped-call]


def _stages(coefficients: Numbers) -> Iterator[tuple[int, Numbers, int]]:
    """A shift, the digits at it, and how many of its units the lower digits can add up to."""
    # CP-SAT compares objective values as doubles, so a stage stays within 53 bits.
    width = 52 - len(coefficients).bit_length()
    shift = max(int(np.abs(coefficients).sum()).bit_length() - 52, 0)
    while True:
        digits = coefficients >> shift
        coefficients = coefficients - (digits << shift)
        rest = int(coefficients.sum())
        yield shift, digits, rest >> shift
        if not rest:
            return
        shift = max(shift - width, 0)


def _linear(terms: dict[int, int]) -> str:
    return f"vars:{list(terms)} coeffs:{list(terms.values())}"
