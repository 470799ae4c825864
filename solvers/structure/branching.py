"""The best branching, and the best k-branching (Gaspers, Koivisto, Liedloff, Ordyniak, Szeider).

A branching is Edmonds' problem. For a k-branching, guess the families with several parents, and
give every other variable at most one parent by matroid intersection. The guessed children take
no further arc: the algorithm as published omits this, and overrates some graphs.

A guessed family can always give way to a listed subset with at most one parent. So adding it to
a guess gains no more than its lead over the best such subset, which bounds the search.
"""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from bayesat.encoders.budget import Budget
from bayesat.models.arrays import Ints
from bayesat.models.errors import QueryError
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import BestGraph
from bayesat.solvers.structure.edmonds import cheapest_branching
from bayesat.solvers.structure.matroids import Option, cheapest_forest

_UNIT = 2**40
"""Costs are whole multiples of its inverse, so that ties are exact."""


class _Guess(NamedTuple):
    """A family with several parents."""

    lead: float
    family: int
    child: int
    parents: list[int]


_Node = tuple[list[_Guess], list[int], int]
"""The guesses made, the tree of each variable under them, and the first guess still open."""


def search(scores: LocalScores, shape: GraphClass, best: BestGraph, budget: Budget) -> None:
    """For a limit of one parent, for k-branchings, and (slowly) for polytrees."""
    sizes = np.diff(scores.parent_start)
    if sizes.max(initial=0) > 1 and (not shape.is_forest or shape.removed_nodes is not None):
        raise QueryError("the matroid solver takes only branchings, k-branchings and polytrees")
    if not best.is_optimal:
        extra = len(scores.names) if shape.extra_parents is None else shape.extra_parents
        # The moral graph of a polytree is as wide as its largest parent set.
        most = extra + 1 if shape.treewidth is None else min(extra + 1, shape.treewidth)
        options = _options(scores, np.flatnonzero(sizes <= min(most, 1)))
        guesses = _guesses(scores, options, np.flatnonzero((sizes > 1) & (sizes <= most)))
        budget.check_time()
        if guesses:
            _search_guesses(scores, options, guesses, extra, best, budget)
        elif (families := cheapest_branching(options, budget)) is not None:
            best.offer(np.sort(families))
    best.tighten(-math.inf, "matroid")


def _options(scores: LocalScores, families: Ints) -> dict[int, list[Option]]:
    options: dict[int, list[Option]] = {child: [] for child in range(len(scores.names))}
    for family, child in zip(families.tolist(), scores.children[families].tolist(), strict=True):
        regret = float(scores.scores[scores.family_start[child]] - scores.scores[family])
        parent = next(iter(scores.parents(family).tolist()), None)
        options[child].append(Option(round(regret * _UNIT), parent, family))
    return options


def _guesses(scores: LocalScores, options: dict[int, list[Option]], families: Ints) -> list[_Guess]:
    """Those that lead their subsets, by the most first."""
    simple = {(v, o.parent): scores.scores[o.family] for v, own in options.items() for o in own}
    guesses = []
    for family, child in zip(families.tolist(), scores.children[families].tolist(), strict=True):
        parents = scores.parents(family).tolist()
        fallback = max(simple.get((child, parent), -math.inf) for parent in (None, *parents))
        if (lead := float(scores.scores[family] - fallback)) > 0:
            guesses.append(_Guess(lead, family, child, parents))
    return sorted(guesses, key=lambda guess: -guess.lead)


def _search_guesses(
    scores: LocalScores,
    options: dict[int, list[Option]],
    guesses: list[_Guess],
    extra: int,
    best: BestGraph,
    budget: Budget,
) -> None:
    """Depth first over the sets of guesses, each set in the order of `guesses`."""

    def complete(chosen: list[_Guess], trees: list[int]) -> float:
        taken = {guess.child for guess in chosen}
        free = {child: own for child, own in options.items() if child not in taken}
        rest = cheapest_forest(free, trees, budget)
        if rest is None:
            return -math.inf
        choice = np.sort([guess.family for guess in chosen] + [option.family for option in rest])
        best.offer(choice)
        return scores.total(choice)

    def extensions(chosen: list[_Guess], trees: list[int], first: int) -> Iterator[_Node]:
        score = complete(chosen, trees)
        left = extra - sum(len(guess.parents) - 1 for guess in chosen)
        taken = {guess.child for guess in chosen}
        for place in range(first, len(guesses) if left else 0):
            budget.check_time()
            guess = guesses[place]
            if guess.lead < math.inf:  # and so are all that follow
                bound = score + sum(later.lead for later in guesses[place : place + left])
                if not chosen:
                    best.tighten(bound, "matroid")
                if bound <= best.score:
                    return
            joined = {trees[v] for v in (guess.child, *guess.parents)}
            is_forest = len(joined) > len(guess.parents)
            if is_forest and guess.child not in taken and len(guess.parents) - 1 <= left:
                merged = [guess.child if tree in joined else tree for tree in trees]
                yield [*chosen, guess], merged, place + 1

    stack = [extensions([], list(options), 0)]
    while stack and not best.is_optimal:
        if node := next(stack[-1], None):
            stack.append(extensions(*node))
        else:
            stack.pop()
