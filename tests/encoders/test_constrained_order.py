import itertools

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.encoders.constrained_order import parts_of, sum_order
from bayesat.encoders.ordering import find_order
from bayesat.models.graph import FactorGraph


def pairwise(count, edges):
    return FactorGraph.pack([2] * count, edges, [np.ones(4)] * len(edges))


def grid(side):
    cells = np.arange(side * side).reshape(side, side)
    edges = [pair for line in [*cells, *cells.T] for pair in itertools.pairwise(line)]
    return pairwise(side * side, edges)


def test_parts_are_cut_by_the_variables_that_stay():
    chain = pairwise(7, list(itertools.pairwise(range(6))))
    parts = parts_of(chain, np.array([1, 1, 0, 0, 1, 0, 1], bool))
    assert parts.of_variable.tolist() == [0, 0, -1, -1, 4, -1, 6]
    assert parts.of_factor.tolist() == [0, 0, -1, 4, 4]


@given(st.lists(st.booleans(), min_size=36, max_size=36), st.sampled_from([0, 3e3]))
def test_late_variables_come_last(flags, passes):
    late = np.array(flags)
    passes = min(passes, 2.0 ** (24 - late.sum()))
    order = find_order(grid(6), Budget(), passes, repeatable=True, late=late)
    assert sorted(order) == list(range(36))
    assert late[order].tolist() == sorted(flags)


def test_the_width_of_what_is_left_does_not_count():
    pairs = list(itertools.combinations(range(40), 2))
    edges = [(end, 40 + link) for link, pair in enumerate(pairs) for end in pair]
    graph = pairwise(41 + len(pairs), edges)
    plan = sum_order(graph, np.arange(graph.variable_count) >= 40, Budget(), passes=1)
    assert sorted(plan.order) == list(range(40, graph.variable_count))
    assert (plan.entries, plan.left) == ((8 + 4 + 2) * len(pairs), 4 * len(pairs))


def test_search_beats_the_greedy_order():
    summed = np.arange(400) % 37 != 0
    greedy, searched = (sum_order(grid(20), summed, Budget(), passes) for passes in (0, 1))
    assert searched.entries < greedy.entries / 4
