import csv
import itertools
import math
import random

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat.encoders.budget import Budget
from bayesat.models.errors import LimitExceeded
from bayesat.models.learning.jkl import read_jkl
from bayesat.models.learning.local_scores import LocalScores
from bayesat.solvers.structure.best import BestGraph
from bayesat.solvers.structure.branch_and_cut import root_cuts, search, simplex, tree
from bayesat.solvers.structure.branch_and_cut.cuts import FOUR_B, Cut, incidence

seeds = st.integers(0, 2**32)


def subsets(items, most):
    return [s for size in range(most + 1) for s in itertools.combinations(items, size)]


def packed(tables):
    return LocalScores.pack([f"v{v}" for v in range(len(tables))], tables)


def random_tables(rng, count, density):
    """With ties, or small differences between large scores, and at times no empty parent set."""
    draw = rng.choice(
        [
            lambda size: rng.randint(-3, 1) + size,
            lambda size: rng.gauss(size, 1),
            lambda size: -1e7 + 1e6 * rng.randint(0, size) + 1e-4 * rng.random(),
        ]
    )
    rooted = rng.choice([0.5, 1, 1])
    return [
        {
            parents: float(draw(len(parents)))
            for parents in subsets([u for u in range(count) if u != v], 3)
            if rng.random() < (density if parents else rooted)
        }
        for v in range(count)
    ]


def best_over_orders(tables):
    """Orders that begin with the same set of variables share their best beginning."""
    best = {frozenset(): 0.0}
    for members in map(frozenset, subsets(range(len(tables)), len(tables))[1:]):
        best[members] = max(
            (
                best[members - {last}] + score
                for last in members
                for parents, score in tables[last].items()
                if members.issuperset(parents)
            ),
            default=-math.inf,
        )
    return best[frozenset(range(len(tables)))]


def is_dag(scores, choice):
    placed = set()
    for _ in choice:
        placed |= {v for v, f in enumerate(choice) if placed.issuperset(scores.parents(f))}
    return len(placed) == len(choice) and list(scores.children[choice]) == sorted(placed)


def solved(scores):
    best = BestGraph(scores)
    search(scores, best, Budget())
    assert best.is_optimal
    assert best.choice is None or is_dag(scores, best.choice)
    return best


def assert_exact(tables):
    assert solved(packed(tables)).score == pytest.approx(best_over_orders(tables), abs=1e-6, rel=0)


@given(seeds, st.integers(0, 6), st.sampled_from([0.1, 0.4, 1]))
def test_small_instances(seed, count, density):
    assert_exact(random_tables(random.Random(seed), count, density))


@pytest.mark.parametrize("seed", range(20))
def test_instances_that_need_branching(seed):
    assert_exact(random_tables(random.Random(seed), 9, 0.4))


@pytest.mark.parametrize("seed", range(10))
def test_the_proof_needs_neither_good_graphs_nor_a_finished_simplex(seed, monkeypatch):
    def unimproved(scores, place, _):
        fits = [
            [f for f in scores.families(v) if (place[scores.parents(f)] < place[v]).all()]
            for v in range(len(place))
        ]
        return np.array([own[-1] for own in fits])

    monkeypatch.setattr(tree, "improved_graph", unimproved)
    monkeypatch.setattr(simplex, "_PIVOTS_PER_EQUATION", seed % 2)
    assert_exact(random_tables(random.Random(seed), 5, 0.4))


def test_no_dag():
    best = solved(packed([{(1,): 0.0}, {(2,): 0.0}, {(0,): 1.0, (1,): 0.0}]))
    assert (best.choice, best.bound) == (None, -math.inf)


def test_a_long_cycle_loses_its_weakest_arc():
    gains = [1.0 + (v - 70) % 200 for v in range(200)]
    tables = [{(): 0.0, ((v + 1) % 200,): gain} for v, gain in enumerate(gains)]
    assert solved(packed(tables)).score == sum(gains) - 1


def heaviest_dag(scores, row):
    return best_over_orders(
        [
            {tuple(scores.parents(f)): row[f] for f in scores.families(v)}
            for v in range(len(scores.names))
        ]
    )


@pytest.mark.parametrize("k", [FOUR_B, 1, 2, 3])
def test_each_kind_of_cut_is_valid_and_met(k):
    scores = packed([dict.fromkeys(subsets({*range(5)} - {v}, 4), 0.0) for v in range(5)])
    cut = Cut(k, (3, 0, 4, 1))
    assert heaviest_dag(scores, incidence(scores, [cut])[0]) == cut.limit


def test_root_cuts_hold_for_every_dag():
    checked = 0
    for seed in range(12):
        scores = packed(random_tables(random.Random(seed), 7, 0.5))
        for families, coefficients, limit in root_cuts(scores, BestGraph(scores), Budget()):
            row = np.bincount(families, coefficients, len(scores.scores))
            assert heaviest_dag(scores, row) <= limit
            checked += 1
    assert checked > 20


@pytest.mark.parametrize("seed", range(5))
def test_every_bound_on_the_way_is_true(seed):
    tables = random_tables(random.Random(seed), 9, 0.6)
    scores, bounds = packed(tables), []
    search(scores, BestGraph(scores, lambda best: bounds.append(best.bound)), Budget())
    assert min(bounds) >= best_over_orders(tables) - 1e-6


@pytest.mark.parametrize("limit", [{"time_limit": 0}, {"memory_limit": 1000}])
def test_a_limit_leaves_a_graph(limit):
    scores = packed([{(): 0.0, (1,): 1.0}, {(): 0.0, (0,): 2.0}])
    best = BestGraph(scores)
    with pytest.raises(LimitExceeded):
        search(scores, best, Budget(**limit))
    assert is_dag(scores, best.choice)


@pytest.mark.parametrize(
    "name",
    ["alarm_100_bdeu", "alarm_10000_moral", "hailfinder_1000_bdeu", "insurance_1000_bdeu"],
)
def test_optima_that_gobnilp_proved(data, name):
    with (data / "scores" / "reference.tsv").open() as file:
        optima = {row["file"]: row["optimal_score"] for row in csv.DictReader(file, delimiter="\t")}
    best = solved(read_jkl(data / "scores" / f"{name}.jkl"))
    assert best.score == pytest.approx(float(optima[f"{name}.jkl"]), abs=1e-5, rel=0)
