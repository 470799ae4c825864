"""The best graph of a class as an integer linear program, which belongs to no solver.

Each family has a Boolean, and each child exactly one family (Cussens, UAI 2011). The rest says
three times over that some arcs have no cycle, by numbering their ends in rising order:

- The graph's own arcs.
- For a polytree, links along its edges towards a root, at most one from each variable.
- For treewidth k, the edges of a chordal cover of the moral graph, each directed away from the end
  that is eliminated first, at most k from each variable (Samer and Veith, SAT 2009).

The program is complete, but its linear relaxation is weak until cuts are added.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Flags, Floats, Ints, Numbers
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores

Cut = tuple[Ints, Numbers, float]
"""Families, a whole coefficient for each, and the most that the chosen ones may add up to."""

_BYTES_PER_TERM = 500
_Pair = tuple[int, int]


class Row(NamedTuple):
    variables: list[int]
    coefficients: list[int]
    most: int
    is_equation: bool = False
    when: int | None = None
    """A Boolean without which the row need not hold."""


class StructureProgram(NamedTuple):
    """Minimise the costs of the chosen families, which are the first variables."""

    largest: list[int]
    """Each variable is a whole number from 0 to this."""
    rows: list[Row]
    costs: Numbers
    scale: int
    """A graph scores at most the children's best scores less its cost over this."""


def losses(scores: LocalScores) -> Floats:
    """How far each family falls short of its child's best."""
    return scores.scores[scores.family_start[scores.children]] - scores.scores


def admissible(scores: LocalScores, shape: GraphClass) -> Flags:
    """The families that are not by themselves too large for the class."""
    extra = math.inf if shape.extra_parents is None else shape.extra_parents
    width = math.inf if shape.treewidth is None else shape.treewidth
    most = min(width, 1 if shape.removed_nodes == 0 else extra + 1)
    return np.diff(scores.parent_start) <= most


def needs_elimination(scores: LocalScores, shape: GraphClass) -> bool:
    """The treewidth of a moralised polytree is its most parents, which `admissible` limits."""
    limit = shape.treewidth
    return limit is not None and 1 < limit < len(scores.names) - 1 and not shape.is_forest


def extra_parent_cuts(scores: LocalScores, shape: GraphClass) -> list[Cut]:
    if shape.extra_parents is None:
        return []
    extra = np.diff(scores.parent_start) - 1
    most = min(shape.extra_parents, len(scores.names))
    return [(np.flatnonzero(extra > 0), extra[extra > 0], most)]


def encode(
    scores: LocalScores, shape: GraphClass, budget: Budget, cuts: Iterable[Cut] = ()
) -> StructureProgram:
    count = len(scores.names)
    width = shape.treewidth or 0
    core = _core(scores) if needs_elimination(scores, shape) else []
    terms = len(scores.scores) + 2 * len(scores.parent_variables) + 2 * len(core) ** 3
    budget.check_memory(_BYTES_PER_TERM * terms, "the CP-SAT model")

    builder = _Builder(scores, budget)
    builder.limit(np.flatnonzero(~admissible(scores, shape)).tolist(), most=0)
    builder.order(builder.arcs)
    if shape.is_forest:
        builder.root()
    if shape.removed_nodes is not None:
        builder.remove(shape.removed_nodes)
    if len(core) > width + 1:
        builder.eliminate(width, core)
    for families, coefficients, most in (*extra_parent_cuts(scores, shape), *cuts):
        builder.add(Row(families.tolist(), list(map(int, coefficients)), math.floor(most)))

    scale = 2_000_000 * max(count, 1)  # rounding down takes under 5e-7 from a graph's loss
    costs = np.array([int(loss) for loss in (losses(scores) * scale).tolist()], object)
    return StructureProgram(builder.largest, builder.rows, costs, scale)


def _core(scores: LocalScores) -> list[int]:
    """The variables on a cycle, or between cycles, of the union of all the moral graphs."""
    near: list[set[int]] = [set() for _ in scores.names]
    for family, child in enumerate(scores.children.tolist()):
        members = [child, *scores.parents(family).tolist()]
        for node in members:
            near[node].update(members)
    core = set(range(len(near)))
    while loose := {node for node in core if len(near[node] & core) <= 2}:
        core -= loose
    return sorted(core)


class _Builder:
    def __init__(self, scores: LocalScores, budget: Budget) -> None:
        self.scores, self.budget, self.nodes = scores, budget, range(len(scores.names))
        self.largest = [1] * len(scores.scores)
        self.rows: list[Row] = []
        holders = defaultdict(list)
        for child in self.nodes:
            families = list(scores.families(child))
            self.add(Row(families, [1] * len(families), 1, is_equation=True))
            for family in families:
                for parent in scores.parents(family).tolist():
                    holders[parent, child].append(family)
        self.arcs = {arc: self._fresh() for arc in holders}
        for arc, families in holders.items():
            self.limit(families, [self.arcs[arc]], most=0, is_equation=True)

    def add(self, row: Row) -> None:
        self.budget.check_time()
        self.rows.append(row)

    def limit(
        self,
        plus: Sequence[int],
        minus: Sequence[int] = (),
        *,
        most: int,
        is_equation: bool = False,
    ) -> None:
        if is_equation or len(plus) > most:
            self.add(Row([*plus, *minus], [1] * len(plus) + [-1] * len(minus), most, is_equation))

    def order(self, arcs: Mapping[_Pair, int]) -> None:
        place = [self._fresh(len(self.nodes) - 1) for _ in self.nodes]
        for (tail, head), arc in arcs.items():
            self.add(Row([place[tail], place[head]], [1, -1], -1, when=arc))
            if tail < head and (head, tail) in arcs:
                self.limit([arc, arcs[head, tail]], most=1)

    def root(self) -> None:
        links: dict[_Pair, int] = {}
        for u, v in sorted({(min(arc), max(arc)) for arc in self.arcs}):
            links[u, v], links[v, u] = self._fresh(), self._fresh()
            self.limit(self._between(u, v), [links[u, v], links[v, u]], most=0, is_equation=True)
        self._orient(links, 1)

    def remove(self, most: int) -> None:
        """Of a child and any two of its parents, one is removed."""
        removed = [self._fresh() for _ in self.nodes]
        self.limit(removed, most=most)
        for trio, families in self._marriages().items():
            self.limit(families, [removed[node] for node in trio], most=0)

    def eliminate(self, width: int, core: list[int]) -> None:
        later = {pair: self._fresh() for pair in itertools.permutations(core, 2)}
        for u, v in itertools.combinations(core, 2):
            edge = [later[u, v], later[v, u]]
            self.limit(self._between(u, v), edge, most=0)
            for earlier in core:
                if earlier not in (u, v):
                    self.limit([later[earlier, u], later[earlier, v]], edge, most=1)
        for (_, u, v), families in self._marriages().items():
            if (u, v) in later:
                self.limit(families, [later[u, v], later[v, u]], most=0)
        self.limit(list(later.values()), most=width * len(core) - math.comb(width + 1, 2))
        self._orient(later, width)

    def _orient(self, arcs: Mapping[_Pair, int], most_leaving: int) -> None:
        self.order(arcs)
        leaving = defaultdict(list)
        for (tail, _), arc in arcs.items():
            leaving[tail].append(arc)
        for own in leaving.values():
            self.limit(own, most=most_leaving)

    def _between(self, u: int, v: int) -> list[int]:
        return [self.arcs[arc] for arc in ((u, v), (v, u)) if arc in self.arcs]

    def _marriages(self) -> dict[tuple[int, int, int], list[int]]:
        """For a child and two parents, the families that have all three."""
        holders = defaultdict(list)
        for family, child in enumerate(self.scores.children.tolist()):
            for u, v in itertools.combinations(self.scores.parents(family).tolist(), 2):
                holders[child, u, v].append(family)
        return holders

    def _fresh(self, largest: int = 1) -> int:
        self.largest.append(largest)
        return len(self.largest) - 1
