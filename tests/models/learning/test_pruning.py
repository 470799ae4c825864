from hypothesis import given
from hypothesis import strategies as st

from bayesat.models.learning.jkl import read_jkl
from bayesat.models.learning.local_scores import LocalScores
from bayesat.models.learning.pruning import undominated

parent_sets = st.frozensets(st.sampled_from([3, 4, 63, 64, 99])).map(lambda s: tuple(sorted(s)))


@given(st.lists(st.dictionaries(parent_sets, st.integers(-3, 3)), min_size=3, max_size=3))
def test_a_family_stays_if_it_beats_its_listed_subsets(tables):
    scores = LocalScores.pack(list(map(str, range(100))), tables + [{}] * 97)
    expected = [
        all(
            other < scores.scores[family]
            for subset, other in tables[child].items()
            if set(subset) < set(scores.parents(family))
        )
        for family, child in enumerate(scores.children)
    ]
    assert undominated(scores).tolist() == expected


def test_large_families():
    table = {tuple(range(1, 90)): 2, tuple(range(1, 80)): 1, tuple(range(2, 70)): 1}
    scores = LocalScores.pack(list(map(str, range(90))), [table] + [{}] * 89)
    assert undominated(scores).tolist() == [True, True, False]


def test_asia(data):
    assert undominated(read_jkl(data / "learning/asia_10000.dat.3.jkl")).sum() == 161
