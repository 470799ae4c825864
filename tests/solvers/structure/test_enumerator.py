import pytest

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.graph_class import GraphClass
from bayesat.solvers.structure import enumerator
from bayesat.solvers.structure.best import BestGraph
from tests.structures import ANY_DAG, pack, parent_sets, worked_example


def complete(count):
    return pack([{p: len(p) for p in parent_sets(count, v)} for v in range(count)])


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        (ANY_DAG, 543),  # Robinson's count of labelled DAGs
        (GraphClass(extra_parents=0), 5**3),  # Cayley's count of rooted forests
        (GraphClass(removed_nodes=0), 5**3),
        (GraphClass(treewidth=1), 5**3),
        (GraphClass(treewidth=3), 543),
        (GraphClass(polytree=True), 1 + 6 * 2 + 15 * 4 + 16 * 8),  # forests, each edge two ways
    ],
)
def test_graphs_on_four_variables_are_counted_and_ranked(shape, count):
    scores = complete(4)
    totals = [scores.total(choice) for choice in enumerator.ranked_graphs(scores, shape, Budget())]
    assert len(totals) == count
    assert totals == sorted(totals, reverse=True)


@pytest.mark.parametrize(
    ("shape", "optimum"),
    [
        (ANY_DAG, 7),
        (GraphClass(extra_parents=0), 5),
        (GraphClass(polytree=True), 6),
        (GraphClass(extra_parents=1), 6),
        (GraphClass(removed_nodes=1), 6),
    ],
)
def test_worked_example(shape, optimum):
    best = BestGraph(scores := worked_example())
    enumerator.search(scores, shape, best, Budget())
    assert best.score == best.bound == optimum


def test_removing_a_shared_parent_leaves_a_branching():
    scores = pack([{(): 0}, {(): 0}, {(): 0}, {(0, 1): 0}, {(1, 2): 0}])
    assert enumerator.ranked_graphs(scores, GraphClass(removed_nodes=1), Budget())
    assert not enumerator.ranked_graphs(scores, GraphClass(extra_parents=1), Budget())


def test_too_many_graphs_are_refused():
    with pytest.raises(LimitExceeded, match="1,048,576 combinations"):
        enumerator.ranked_graphs(complete(6), ANY_DAG, Budget())
    with pytest.raises(LimitExceeded, match="12 variables"):
        enumerator.ranked_graphs(pack([{(): 0}] * 13), GraphClass(treewidth=1), Budget())
