"""The best graph of any class through CP-SAT."""

import math
from collections.abc import Iterable, Sequence

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.structure_program import Cut, admissible, encode
from bayesat.encoders.structure_program_text import cpsat_lines
from bayesat.models.arrays import Flags, Ints
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.cpsat_runner import Runner, Watch
from bayesat.solvers.structure.best import BestGraph

_NAME = "cpsat"
_PARAMETERS = ""


def search(
    scores: LocalScores,
    shape: GraphClass,
    best: BestGraph,
    budget: Budget,
    cuts: Iterable[Cut] = (),
    excluded: Sequence[Ints] = (),
) -> None:
    """The best graph that is not `excluded`. Every graph of the class must satisfy the `cuts`."""
    blocks = [(choice, np.ones_like(choice), len(choice) - 1) for choice in excluded]
    _close(scores, shape, best, budget, [*cuts, *blocks], admissible(scores, shape))


def _close(
    scores: LocalScores,
    shape: GraphClass,
    best: BestGraph,
    budget: Budget,
    cuts: Iterable[Cut],
    kept: Flags,
) -> None:
    """Any graph that beats the best so far has only `kept` families."""
    kept = kept.copy()
    if best.choice is not None:
        kept[best.choice] = True
    left, families, number = scores.only(kept), np.flatnonzero(kept), np.cumsum(kept) - 1
    ceiling = BestGraph(left).bound
    best.tighten(ceiling, _NAME)
    if best.is_optimal:
        return
    cuts = [(number[own[kept[own]]], factors[kept[own]], most) for own, factors, most in cuts]
    program = encode(left, shape, budget, cuts)

    def found(solution: list[int]) -> bool:
        best.offer(families[np.flatnonzero(solution[: len(families)])])
        return best.is_optimal

    def proved(cost: float) -> bool:
        best.tighten(ceiling - cost / program.scale, _NAME)
        return best.is_optimal

    runner = Runner("", budget, parameters=_PARAMETERS)
    runner.add("".join(cpsat_lines(program)))
    cutoff = math.inf if best.choice is None else program.costs[number[best.choice]].sum() - 1
    if runner.minimise(program.costs, cutoff, Watch(found, proved)):
        found(runner.solution)
        proved(math.inf)
