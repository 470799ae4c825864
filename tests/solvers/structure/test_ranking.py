from itertools import islice

import pytest
from hypothesis import given

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.solvers.structure import cpsat, enumerator
from bayesat.solvers.structure.ranking import rank_graphs
from tests.structures import ANY_DAG, graph_classes, local_scores, pack, parent_sets


@pytest.mark.parametrize(("search", "count"), [(enumerator.search, 60), (cpsat.search, 6)])
@given(
    scores=local_scores(max_variables=5),
    shape=graph_classes(),
)
def test_ranking_matches_the_enumerator(search, count, scores, shape):
    graphs = enumerator.ranked_graphs(scores, shape, Budget())
    ranked = list(islice(rank_graphs(scores, shape, search, Budget), count))
    expected = [scores.total(choice) for choice in graphs[:count]]
    assert [found.score for found in ranked] == pytest.approx(expected, rel=0, abs=1e-6)
    choices = {tuple(found.choice) for found in ranked}
    assert len(choices) == len(ranked)
    assert choices <= {tuple(choice) for choice in graphs}
    assert all(found.is_optimal for found in ranked)


def tied(count):
    return pack([dict.fromkeys(parent_sets(count, child), 0) for child in range(count)])


def test_four_variables_have_543_graphs():
    ranked = list(rank_graphs(tied(4), ANY_DAG, enumerator.search, Budget))
    assert len({tuple(found.choice) for found in ranked}) == len(ranked) == 543


def test_each_graph_has_a_budget_of_its_own():
    budgets = iter([Budget(), Budget(), Budget(time_limit=0)])
    ranked = rank_graphs(tied(3), ANY_DAG, cpsat.search, lambda: next(budgets))
    assert len(list(islice(ranked, 2))) == 2
    with pytest.raises(LimitExceeded):
        next(ranked)
