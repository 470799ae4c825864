"""Minimising with CP-SAT (Perron, Didier and Gay, CP 2023): repeatable, stoppable and exact.

CP-SAT counts in 62 bits, so a longer objective is minimised in stages, leading digits first. What
the digits still to come can add is bounded, so each stage keeps the solutions within that much of
its optimum, and their excess is carried into the next stage as its leading digit.
"""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Numbers
from bayesat.models.errors import SolverError
from bayesat.models.signals import signals_held
from bayesat.solvers.sat import run_stoppable

with signals_held():
    # The layer under `cp_model`, which would load pandas.
    from ortools.sat.python import cp_model_helper as sat

_WORK_PER_DETERMINISTIC_SECOND = 1.5e9
_CHARACTERS_PER_CALL = 1 << 20
# The relaxation is often nearly tight, so it is solved whole and at once.
_PARAMETERS = """
    num_workers: 1  catch_sigint_signal: false  absolute_gap_limit: 0  linearization_level: 2
    add_lp_constraints_lazily: false  root_lp_iterations: 100000
    cp_model_presolve: false  cp_model_probing_level: 0  symmetry_level: 0
"""


class Watch(NamedTuple):
    """Told of each solution and each lower bound on the cost. True stops the search."""

    found: Callable[[list[int]], bool] = lambda _: False
    proved: Callable[[float], bool] = lambda _: False


class Runner:
    """A model that keeps only the optima of each objective that it has minimised."""

    def __init__(
        self, text: str, budget: Budget, max_work: float = math.inf, parameters: str = ""
    ) -> None:
        """The model and any further parameters are in CP-SAT's text format."""
        self._budget, self._parameters = budget, parameters
        self._seconds = max_work / _WORK_PER_DETERMINISTIC_SECOND
        self._model = sat.CpModelProto()
        self.solution: list[int] = []
        self.add(text)

    def add(self, text: str) -> None:
        """Some lines at a time, since nothing stops the parser."""
        start = 0
        while start < len(text):
            self._budget.check_time()
            end = text.find("\n", start + _CHARACTERS_PER_CALL) + 1 or len(text)
            if not self._model.merge_text_format(text[start:end]):
                raise SolverError("CP-SAT could not read its model")
            start = end

    def minimise(self, objective: Numbers, cutoff: float, watch: Watch, constant: int = 0) -> bool:
        """Whether an optimum was reached. If there is none, the bound is infinite."""
        variables = np.flatnonzero(objective)
        settled, previous = constant, 0  # the cost is `settled` plus the stages to come
        carry: dict[int, int] = {}
        for shift, digits, slack in _stages(objective[variables]):
            terms = dict(zip(variables.tolist(), digits.tolist(), strict=True))
            terms |= dict.fromkeys(carry, (1 << previous) >> shift)
            domain = "" if cutoff == math.inf else self._up_to((int(cutoff) - settled) >> shift)

            def proved(value: float, base: int = settled, shift: int = shift) -> bool:
                return watch.proved(base + (math.floor(value) << shift))

            self._model.clear_objective()
            self.add(f"objective{{{_linear(terms)} {domain}}}")
            status = self._solve(Watch(watch.found, proved))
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
            self.hint([*self.solution, 0], first=0)
        return True

    @staticmethod
    def _up_to(most: int) -> str:
        return f"domain:{[-(2**61), min(max(most, -(2**61)), 2**61)]}"

    def hint(self, values: Sequence[int], first: int) -> None:
        self._model.clear_solution_hint()
        variables = list(range(first, first + len(values)))
        self.add(f"solution_hint{{vars:{variables} values:{list(map(int, values))}}}")

    def _solve(self, watch: Watch) -> "sat.CpSolverStatus":
        parameters = sat.SatParameters()
        parameters.parse_text_format(_PARAMETERS)
        parameters.merge_text_format(self._parameters)
        parameters.max_deterministic_time = max(self._seconds, 0)
        solver = sat.SolveWrapper()
        solver.set_parameters(parameters)

        def stop_if(enough: bool) -> None:
            if enough:
                solver.stop_search()

        listener = _Listener(lambda solution: stop_if(watch.found(solution)))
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
