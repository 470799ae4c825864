import pytest

import bayesat
from bayesat import reductions as r

KINDS = [(r.grid, (3, 4)), (r.random_network, (12,)), (r.noisy_or, (5, 7))]


@pytest.mark.parametrize(("generate", "sizes"), KINDS)
def test_the_seed_decides(generate, sizes):
    model = generate(*sizes, seed=1)
    assert model == generate(*sizes, seed=1) != generate(*sizes, seed=2)
    assert len(model.variables) == 12
    assert model.graph.weights.min() > 0


@pytest.mark.parametrize(("generate", "sizes"), KINDS)
def test_huge_sizes_are_refused(generate, sizes):
    with pytest.raises(bayesat.LimitExceeded):
        generate(*[10**12] * len(sizes))


def test_wide_tables_are_refused():
    with pytest.raises(bayesat.LimitExceeded):
        r.random_network(100, parents=99)


def test_shapes():
    assert sum(len(factor.scope) == 2 for factor in r.grid(3, 4).factors) == 17
    assert [len(p) for p in r.random_network(5, parents=3).parents.values()] == [0, 1, 2, 3, 3]


def test_causes_act_independently():
    absent = r.noisy_or(2, 1).exact_tables()[-1][..., 0]
    assert absent[0, 0] * absent[1, 1] == absent[0, 1] * absent[1, 0]


def test_evidence_and_query_are_disjoint():
    query = r.random_query(r.grid(3, 3), 4, 5)
    assert sorted([*query.evidence, *query.variables]) == sorted(query.model.variables)
