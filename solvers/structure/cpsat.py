"""The best graph of any class through CP-SAT.

A greedy member of the class comes first, so that a time limit has a graph to show. Then a
relaxation gives a bound and cuts: a linear one for polytrees, and the best DAG of any width for
bounded treewidth. CP-SAT closes what they leave.
"""

import math
from collections import deque
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.encoders.proto_text import program_lines
from bayesat.encoders.structure_program import Cut, admissible, encode, needs_elimination
from bayesat.models.arrays import Flags, Floats, Ints
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.cpsat_runner import Runner, Watch
from bayesat.solvers.structure.best import BestGraph
from bayesat.solvers.structure.class_relaxation import Relaxation, relaxations
from bayesat.solvers.structure.greedy_member import grow, is_surely_member

_NAME = "cpsat"
_ROUNDS_PER_GRAPH = 5
# The clauses of an elimination order would swamp the linear relaxation.
_WITHOUT_CLAUSES = "linearization_level: 1"


def search(
    scores: LocalScores,
    shape: GraphClass,
    best: BestGraph,
    budget: Budget,
    cuts: Iterable[Cut] = (),
    excluded: Sequence[Ints] = (),
) -> None:
    """The best graph that is not `excluded`. Every graph of the class must satisfy the `cuts`."""
    state = _Search(scores, shape, best, budget, excluded)
    state.cuts += cuts
    steps: list[Callable[[], None]] = [state.grow]
    if shape.removed_nodes:
        steps.append(state.borrow_from_branchings)
    if shape.is_forest:
        steps.append(state.relax)
    elif shape.treewidth is not None:
        steps.append(state.relax_treewidth)
    for step in (*steps, state.close):
        if not best.is_optimal:
            step()


class _Search:
    """Steps work on `left`, which has the families of every graph that beats the best so far."""

    def __init__(
        self,
        scores: LocalScores,
        shape: GraphClass,
        best: BestGraph,
        budget: Budget,
        excluded: Sequence[Ints],
    ) -> None:
        self.shape, self.best, self.budget = shape, best, budget
        self.excluded = {tuple(choice.tolist()) for choice in excluded}
        self.cuts: list[Cut] = [(own, np.ones_like(own), len(own) - 1) for own in excluded]
        self.scores, self.left, self.families = scores, scores, np.arange(len(scores.scores))
        self._keep(admissible(scores, shape))

    def grow(self, favour: Floats | None = None) -> None:
        for choice in grow(self.left, self.shape, self.budget, favour):
            self._offer(choice)

    def relax(self, given: Iterable[Cut] = ()) -> None:
        last = None
        for count, last in enumerate(relaxations(self.left, self.shape, self.budget, given), 1):
            self.best.tighten(self.ceiling - last.least_losses.min(), _NAME)
            if count % _ROUNDS_PER_GRAPH == 0:
                self.grow(last.shares)
        if last is not None:
            self._follow(last)
            self._keep(self.ceiling - last.least_losses > self.best.score)

    def borrow_from_branchings(self) -> None:
        """A k-branching is a k-node branching, and is nearer the best one than most polytrees."""
        narrow = GraphClass(extra_parents=self.shape.removed_nodes)
        for last in deque(relaxations(self.left, narrow, self.budget), maxlen=1):
            self._follow(last)

    def relax_treewidth(self) -> None:
        # Imported here, as branch and cut itself ends in this module.
        from bayesat.solvers.structure import branch_and_cut

        wide = BestGraph(
            self.left, lambda wide: self.best.tighten(wide.bound, wide.solver or _NAME)
        )
        branch_and_cut.search(self.left, wide, self.budget)
        if wide.choice is None:
            return
        if is_surely_member(self.left, self.shape, wide.choice):
            self._offer(wide.choice)
        if not self.best.is_optimal:
            self.grow(np.isin(np.arange(len(self.families)), wide.choice).astype(float))
            self.relax(branch_and_cut.root_cuts(self.left, BestGraph(self.left), self.budget))

    def close(self) -> None:
        best, count = self.best, len(self.families)
        number = np.full(len(self.scores.scores), -1)
        number[self.families] = np.arange(count)
        cuts = [
            (number[own][number[own] >= 0], coefficients[number[own] >= 0], most)
            for own, coefficients, most in self.cuts
        ]
        program = encode(self.left, self.shape, self.budget, cuts)

        def found(solution: list[int]) -> bool:
            self._offer(np.flatnonzero(solution[:count]))
            return best.is_optimal

        def proved(cost: float) -> bool:
            best.tighten(self.ceiling - cost / program.scale, _NAME)
            return best.is_optimal

        parameters = _WITHOUT_CLAUSES if needs_elimination(self.left, self.shape) else ""
        runner = Runner("", self.budget, parameters=parameters)
        for lines in program_lines(program):
            runner.add(lines)
        cutoff = (self.ceiling - best.score) * program.scale
        if runner.minimise(program.costs, cutoff, Watch(found, proved)):
            found(runner.solution)
            proved(math.inf)

    def _keep(self, kept: Flags) -> None:
        self.left, self.families = self.left.only(kept), self.families[kept]
        self.ceiling = BestGraph(self.left).bound
        self.best.tighten(self.ceiling, _NAME)

    def _follow(self, relaxed: Relaxation) -> None:
        self.grow(relaxed.shares)
        self.cuts += [(self.families[own], factors, most) for own, factors, most in relaxed.cuts]

    def _offer(self, choice: Ints) -> None:
        if tuple(self.families[choice].tolist()) not in self.excluded:
            self.best.offer(self.families[choice])
