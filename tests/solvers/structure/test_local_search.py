from itertools import combinations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.learning import MOVES
from bayesat.models.learning.nearby import ListedFamilies
from bayesat.solvers.structure.enumerator import ranked_graphs
from bayesat.solvers.structure.local_search import steps
from bayesat.solvers.structure.starting import starts_from
from tests.structures import ANY_DAG, local_scores, pack, worked_example

MIXES = [mix for size in (1, 2, 3) for mix in combinations(MOVES, size)]


def graph_of(scores, choice):
    return tuple(frozenset(scores.parents(family).tolist()) for family in choice)


def choice_of(scores, graph):
    own = [(scores.families(child), parents) for child, parents in enumerate(graph)]
    return np.array([next(f for f in some if {*scores.parents(f)} == p) for some, p in own])


def choices(scores, choice, moves, radius):
    found = steps(ListedFamilies(scores), graph_of(scores, choice), moves, radius, Budget())
    return (choice_of(scores, graph) for graph in found)


def improve(scores, choice, moves, radius):
    return next(choices(scores, choice, moves, radius), None)


def default_start(scores):
    families = ListedFamilies(scores)
    if (sparse := families.sparse_graph()) is None:
        return None
    return choice_of(scores, [sparse, *starts_from(families, sparse, Budget())][-1])


def arcs(scores, choice):
    return {(u, v) for v, family in enumerate(choice) for u in scores.parents(family).tolist()}


def edits(old, new, moves):
    turned = {(u, v) for u, v in old if (v, u) in new and "reverse" in moves}
    added, deleted = len(new - old) - len(turned), len(old - new) - len(turned)
    if (added and "add" not in moves) or (deleted and "delete" not in moves):
        return np.inf
    return added + deleted + len(turned)


@pytest.mark.parametrize("moves", MIXES, ids="+".join)
@given(scores=local_scores(max_variables=4, max_families=10), rng=st.randoms(use_true_random=True))
@settings(max_examples=30)
def test_each_step_is_better_and_near_and_the_last_is_a_local_optimum(moves, scores, rng):
    graphs = {tuple(c): arcs(scores, c) for c in ranked_graphs(scores, ANY_DAG, Budget())}
    for start in rng.sample(list(graphs), min(len(graphs), 6)):
        radius, choice = rng.randint(1, 4), np.array(start)
        for after in [*choices(scores, choice, moves, radius), None]:
            better = [
                other
                for other, its_arcs in graphs.items()
                if edits(graphs[tuple(choice)], its_arcs, moves) <= radius
                and scores.total(list(other)) > scores.total(choice)
            ]
            if after is None:
                assert not better
            else:
                assert tuple(after) in better
                assert radius > 1 or scores.total(after) == scores.total(list(better[0]))
            choice = after


def test_two_gains_together_pay_for_one_loss():
    scores = pack([{(1, 2): 4, (): 0}, {(0,): 3, (): 0}, {(0,): 3, (): 0}])
    start = np.array([0, 3, 5])
    assert improve(scores, start, ["reverse"], 1) is None
    assert scores.total(improve(scores, start, ["reverse"], 2)) == 6
    assert improve(scores, start, ["add", "delete"], 3) is None
    assert scores.total(improve(scores, start, ["add", "delete"], 4)) == 6


@given(local_scores())
def test_the_default_start_is_a_dag_whenever_there_is_one(scores):
    graphs = [choice.tolist() for choice in ranked_graphs(scores, ANY_DAG, Budget())]
    start = default_start(scores)
    assert start.tolist() in graphs if graphs else start is None


def test_the_start_takes_families_that_no_single_arc_leads_to():
    scores = worked_example()
    best = scores.total(ranked_graphs(scores, ANY_DAG, Budget())[0])
    assert scores.total(default_start(scores)) == best  # b and g gain only by two arcs at once
