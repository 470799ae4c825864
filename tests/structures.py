"""Small structure-learning problems, and the check of a search against the enumerator."""

import math
from itertools import combinations

import pytest
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.models.learning.graph_class import GraphClass
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.enumerator import ranked_graphs

ANY_DAG = GraphClass()


def parent_sets(count, child, max_parents=None):
    others = [v for v in range(count) if v != child]
    sizes = range(count if max_parents is None else max_parents + 1)
    return [parents for size in sizes for parents in combinations(others, size)]


def pack(tables):
    return LocalScores.pack([f"v{v}" for v in range(len(tables))], tables)


@st.composite
def local_scores(draw, max_variables=6, max_families=5, max_parents=3):
    """With ties, large negative scores, missing empty sets, and at times no acyclic graph."""
    rng = draw(st.randoms(use_true_random=True))  # dense enough that best families collide
    count = draw(st.sampled_from([*range(max_variables, 0, -1), max_variables]))
    offset = draw(st.sampled_from([0.0, -10.0, -1e7]))
    grain = draw(st.sampled_from([1, 2**-12]))
    lacks_empty = draw(st.sampled_from([0, 0, 0.2, 0.6]))
    tables = []
    for child in range(count):
        options = parent_sets(count, child, max_parents)[1:]
        size = max(rng.randrange(max_families), rng.randrange(max_families))
        listed = rng.sample(options, min(size, len(options)))
        if rng.random() >= lacks_empty:
            listed.append(())
        tables.append(
            {p: offset + grain * round((rng.uniform(-2, 2) + len(p)) / grain) for p in listed}
        )
    return pack(tables)


def graph_classes():
    small = st.integers(0, 2)
    return st.one_of(
        st.just(ANY_DAG),
        st.just(GraphClass(polytree=True)),
        small.map(lambda k: GraphClass(extra_parents=k)),
        small.map(lambda k: GraphClass(removed_nodes=k)),
        st.integers(1, 3).map(lambda width: GraphClass(treewidth=width)),
        st.builds(GraphClass, st.booleans(), *[st.none() | small] * 2, st.integers(1, 3)),
    )


def worked_example(max_parents=3):
    """Szeider's: the best DAG scores 7, a branching 5, and each kind of polytree 6."""
    listed = {
        "a": {"d": 1, "bcd": 0.5},
        "b": {"af": 1},
        "c": {"e": 1},
        "d": {"": 1},
        "e": {"b": 1},
        "f": {"d": 1},
        "g": {"cd": 1},
    }
    names = "".join(listed)
    tables = [
        {
            tuple(map(names.index, parents)): own.get(parents, 0)
            for whole in own
            for size in range(min(len(whole), max_parents) + 1)
            for parents in map("".join, combinations(whole, size))
        }
        for own in listed.values()
    ]
    return LocalScores.pack(names, tables)


def assert_optimal(scores, shape, best):
    """`best` holds a proven optimum of the class, or the proof that the class is empty."""
    graphs = ranked_graphs(scores, shape, Budget())
    assert best.is_optimal
    if graphs:
        assert best.choice.tolist() in [choice.tolist() for choice in graphs]
        assert best.score == pytest.approx(scores.total(graphs[0]), rel=0, abs=1e-6)
    else:
        assert best.choice is None
        assert best.bound == -math.inf
