"""The cheapest assignment through CP-SAT."""

import math
from collections.abc import Sequence

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.costs import Rounded
from bayesat.encoders.cpsat import Program, constraints, encode
from bayesat.models.arrays import Ints, Numbers
from bayesat.models.graph import FactorGraph
from bayesat.solvers.cpsat_runner import Runner, Watch
from bayesat.solvers.incumbent import Incumbent

_BYTES_PER_ENTRY = 2000


def maximise(
    graph: FactorGraph, incumbent: Incumbent, budget: Budget, max_work: float = math.inf
) -> None:
    """Improve `incumbent` on a graph in logarithms, until it is settled or the work is spent."""
    rounded = Rounded.of(graph)
    incumbent.tighten(rounded.ceiling, "cpsat")
    if incumbent.is_settled:
        return

    program = _program(graph, [rounded.costs], budget)

    def found(solution: list[int]) -> bool:
        incumbent.offer(_decode(program, solution))
        return incumbent.is_settled

    def proved(cost: float) -> bool:
        incumbent.tighten(rounded.bound(cost), "cpsat")
        return incumbent.is_settled

    runner = Runner(program.text, budget, max_work)
    if incumbent.states is not None:
        indicators = program.indicators
        holding = indicators.literals[indicators.first_cell[:-1] + incumbent.states]
        runner.hint(np.isin(np.arange(1, indicators.boolean_count + 1), holding).tolist(), first=1)
    cutoff = rounded.cutoff(incumbent.log_weight)
    _minimise(runner, program.objectives[0], cutoff, Watch(found, proved))


def cheapest(
    graph: FactorGraph, objectives: Sequence[Numbers], nogoods: Sequence[Ints], budget: Budget
) -> Ints | None:
    """The least by each objective in turn, of the assignments that lack a cell of every nogood."""
    program = _program(graph, objectives, budget)
    runner = Runner(program.text, budget)
    literals = program.indicators.literals
    runner.add("".join(constraints("bool_or", -literals[None, cells]) for cells in nogoods))
    if all(_minimise(runner, each, math.inf, Watch()) for each in program.objectives):
        return _decode(program, runner.solution)
    return None


def _program(graph: FactorGraph, objectives: Sequence[Numbers], budget: Budget) -> Program:
    budget.check_time()
    needing_room = np.count_nonzero(graph.weights == -np.inf) + np.count_nonzero(objectives[0])
    budget.check_memory(_BYTES_PER_ENTRY * int(needing_room), "the CP-SAT model")
    return encode(graph, objectives)


def _decode(program: Program, solution: Sequence[int]) -> Ints:
    return program.indicators.decode(np.flatnonzero(solution))


def _minimise(runner: Runner, objective: Numbers, cutoff: float, watch: Watch) -> bool:
    return runner.minimise(np.append(0, objective[1:]), cutoff, watch, constant=objective[0])
