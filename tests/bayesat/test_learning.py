import csv
import itertools
import math
import pickle

import numpy as np
import pandas as pd
import pytest

import bayesat
from bayesat.models.jit import interpret_up_to
from bayesat.models.learning.equivalence import EquivalenceClass

PARITY = pd.DataFrame([list(row) for row in ["000", "011", "101", "110"] * 5], columns=list("ABC"))
WORKED = {
    "a": {("d",): 1, ("b", "c", "d"): 0.5},
    "b": {("a", "f"): 1},
    "c": {("e",): 1},
    "d": {(): 1},
    "e": {("b",): 1},
    "f": {("d",): 1},
    "g": {("c", "d"): 1},
}
each_dag_solver = pytest.mark.parametrize(
    "solver", ["auto", "cpsat", "subsets", "treewidth", "enumerate"]
)


def sampled(net, rows, seed=0):
    random, columns = np.random.default_rng(seed), {}
    while len(columns) < len(net.variables):
        for name, parents in net.parents.items():
            if name not in columns and all(parent in columns for parent in parents):
                below = net.table(name).cumsum(-1)[tuple(columns[parent] for parent in parents)]
                columns[name] = (below[..., :-1] <= random.random((rows, 1))).sum(-1)
    return pd.DataFrame({n: np.array(s)[columns[n]] for n, s in net.variables.items()})


@each_dag_solver
def test_the_structure_that_hill_climbing_misses_is_found(solver):
    found = bayesat.learn(PARITY, score="bdeu", solver=solver, validate=True)
    assert sorted(map(len, found.parents.values())) == [0, 0, 2]
    assert (found.score, found.status, found.max_parents) == (
        pytest.approx(-34.897150961),
        "optimal",
        3,
    )
    assert found.gap <= 1e-6


@each_dag_solver
def test_arc_constraints_hold_on_every_solver(solver):
    arcs = {"forbidden": [("A", "C")], "required": [("C", "B")]}
    found = bayesat.learn(PARITY, score="bdeu", solver=solver, **arcs)
    assert found.parents == {"A": (), "B": ("A", "C"), "C": ()}
    with pytest.raises(bayesat.QueryError):
        bayesat.learn(PARITY, solver=solver, required=[("A", "B")], forbidden=[("A", "B")])


def test_bic_is_in_nats():
    assert bayesat.learn(pd.DataFrame({"A": [0, 0, 1, 1]})).score == pytest.approx(math.log(1 / 32))


@pytest.mark.parametrize("solver", ["auto", "cpsat", "enumerate"])
@pytest.mark.parametrize(
    ("graph_class", "k", "optimum"),
    [
        ("dag", None, 7),
        ("branching", None, 5),
        ("polytree", None, 6),
        ("k-branching", 1, 6),
        ("k-node-branching", 1, 6),
    ],
)
def test_the_worked_example_in_each_class(solver, graph_class, k, optimum):
    found = bayesat.learn(WORKED, unlisted_zero=True, solver=solver, graph_class=graph_class, k=k)
    assert (found.score, found.status) == (optimum, "optimal")


@pytest.mark.parametrize("solver", ["auto", "matroid"])
def test_a_k_branching_adds_no_arc_into_a_guessed_variable(solver):
    scores = {"v": {("a", "b"): 1, ("c",): 1}}
    options = {"graph_class": "k-branching", "k": 1, "solver": solver}
    assert bayesat.learn(scores, unlisted_zero=True, **options).score == 1


def test_scores_that_allow_only_a_cycle_raise():
    with pytest.raises(bayesat.QueryError, match="no acyclic graph"):
        bayesat.learn({"a": {"b": 1}, "b": {"a": 1}})


@pytest.mark.parametrize("solver", ["auto", "cpsat"])
def test_all_25_graphs_are_ranked(solver):
    ranked = list(bayesat.learn_ranked(PARITY, score="bdeu", solver=solver))
    assert len({tuple(found.parents.values()) for found in ranked}) == len(ranked) == 25
    assert [found.score for found in ranked[:3]] == pytest.approx([-34.897150961] * 3)
    assert all(a.score >= b.score - 1e-6 for a, b in itertools.pairwise(ranked))


def test_local_search_needs_two_edits_for_parity_and_never_claims_a_proof():
    stuck = bayesat.local_search(PARITY, score="bdeu", start={})
    assert stuck.score == pytest.approx(-46.797287723)
    found = bayesat.local_search(PARITY, score="bdeu", start=stuck, moves="add", radius=2)
    assert (found.score, found.status) == (pytest.approx(-34.897150961), "feasible")


@pytest.mark.parametrize("score", ["bic", "aic", "loglik", "bdeu", "k2"])
def test_interpreted_kernels_sample_and_learn_exactly_as_compiled_ones(score):
    def answers():
        frame = bayesat.Engine(bayesat.example("asia")).sample(200, {"dysp": "yes"}, seed=1)
        return frame.to_dict(), bayesat.learn(frame, score=score).to_dict()

    compiled = answers()
    interpret_up_to(1e9)
    try:
        assert answers() == compiled
    finally:
        interpret_up_to(0)


def test_the_default_start_escapes_where_single_edits_get_stuck():
    frames = [sampled(bayesat.example("asia"), 3000, seed).iloc[:, ::-1] for seed in range(4)]
    best = [bayesat.learn(frame).score for frame in frames]
    assert [bayesat.local_search(frame).score for frame in frames] == pytest.approx(best, abs=1)
    assert sum(bayesat.local_search(frame, start={}).score for frame in frames) < sum(best) - 10


@pytest.mark.parametrize("score", ["bic", "bdeu", "k2"])
@pytest.mark.parametrize("radius", [1, 2, 50])
def test_scoring_on_demand_ends_at_a_local_optimum_of_the_listed_scores(score, radius):
    frame = sampled(bayesat.example("asia"), 500).iloc[:, 2:7]
    first, second, third, *_ = frame.columns
    rules = {"max_parents": 2, "required": [(second, first)], "forbidden": [(first, third)]}
    found = bayesat.local_search(frame, score=score, radius=radius, **rules)
    listed = bayesat.local_scores(frame, score=score, prune=False, **rules)
    again = bayesat.local_search(listed, start=found, radius=radius)
    assert (again.parents, again.score) == (found.parents, pytest.approx(found.score))
    if radius == 50:
        assert found.score == pytest.approx(bayesat.learn(listed, solver="enumerate").score)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"moves": "swap"}, "swap"),
        ({"radius": 0}, "radius"),
        ({"start": {PARITY.columns[0]: PARITY.columns[1:]}, "max_parents": 1}, "not allowed"),
    ],
)
def test_a_local_search_names_a_bad_option(options, cause):
    with pytest.raises(bayesat.QueryError, match=cause):
        bayesat.local_search(PARITY, **options)


def test_a_learned_network_answers_queries_and_survives_pickling():
    net = bayesat.example("sprinkler")
    found = pickle.loads(pickle.dumps(bayesat.learn(sampled(net, 20_000))))
    assert found.distance(net) == 0
    posterior = bayesat.Engine(found.network).probability({"Rain": "yes"}, {"GrassWet": "yes"})
    assert posterior == pytest.approx(33 / 383, abs=0.02)


def test_structural_em_learns_from_rows_that_all_have_a_gap():
    node = bayesat.Node
    copy, either = [[0.9, 0.1], [0.1, 0.9]], [0.95, 0.05, 0.2, 0.8, 0.2, 0.8, 0.05, 0.95]
    net = bayesat.BayesianNetwork(
        [
            node("A", 2, [0.5, 0.5]),
            node("B", 2, [0.6, 0.4]),
            node("C", 2, either, ["A", "B"]),
            node("D", 2, copy, "C"),
        ]
    )
    frame = sampled(net, 4000)
    frame = frame.mask(np.arange(4000)[:, None] % 4 == np.arange(4))
    found = bayesat.learn(frame)
    assert {frozenset((p, c)) for c, own in found.parents.items() for p in own} == set(
        map(frozenset, ["AC", "BC", "CD"])
    )
    assert (found.status, found.bound) == ("feasible", math.inf)
    assert "4,000 cells are missing" in found.note


def test_a_time_limit_returns_a_graph_with_a_valid_bound(data):
    found = bayesat.learn(data / "learning" / "alarm_10000.BDeu.3.jkl", time_limit=0.05)
    with (data / "learning" / "reference.tsv").open(encoding="utf-8") as table:
        rows = csv.reader(table, delimiter="\t")
        column = next(rows).index("optimal_score")
        optimum = next(float(row[column]) for row in rows if row[0] == "alarm_10000.BDeu.3.jkl")
    assert found.score - 1e-4 <= optimum <= found.bound + 1e-4


def test_a_time_limit_that_cuts_scoring_short_says_so():
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (20_000, 60)))
    found = bayesat.learn(frame, time_limit=0.2, max_parents=4, score="bdeu")
    assert (found.status, found.bound) == ("feasible", math.inf)
    assert "time sufficed" in found.note


def test_equivalence_classes_group_the_graphs_with_one_skeleton_and_v_structures():
    """Against Verma and Pearl's criterion, on all 543 graphs over four variables."""
    graphs = set()
    for order in itertools.permutations("abcd"):
        pairs = list(itertools.combinations(order, 2))
        graphs |= {frozenset(itertools.compress(pairs, kept)) for kept in np.ndindex(*[2] * 6)}
    classes = {}
    for arcs in graphs:
        skeleton = frozenset(map(frozenset, arcs))
        colliders = {
            (a, c, b)
            for a, c in arcs
            for b, d in arcs
            if c == d and a < b and {a, b} not in skeleton
        }
        classes.setdefault((skeleton, frozenset(colliders)), []).append(arcs)
    assert (len(graphs), len(classes)) == (543, 185)
    for members in classes.values():
        for arcs in members:
            found = EquivalenceClass.of({v: [p for p, c in arcs if c == v] for v in "abcd"})
            assert set(found.compelled) == frozenset.intersection(*members)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"max_parent": 2}, "did you mean 'max_parents'"),
        ({"score": "mdl"}, "choose from"),
        ({"graph_class": "k-branching"}, "need it"),
        ({"required": [("A", "D")]}, "no variable 'D'"),
        ({"graph_class": "polytree", "solver": "subsets"}, "for a class"),
    ],
)
def test_a_senseless_option_is_refused(options, message):
    with pytest.raises(bayesat.QueryError, match=message):
        bayesat.learn(PARITY, **options)


def test_unlisted_sets_score_zero_under_required_arcs_and_in_a_ranking():
    scores = {"a": {(): 1}, "b": {(): 1}, "c": {("a",): 2}}
    found = bayesat.learn(scores, unlisted_zero=True, required=[("a", "c"), ("b", "c")])
    assert (found.parents["c"], found.score) == (("a", "b"), 2)
    assert len(list(bayesat.learn_ranked(scores, unlisted_zero=True))) == 25


def test_a_proof_from_given_scores_does_not_claim_sets_that_they_lack():
    scores = bayesat.local_scores(PARITY, max_parents=1, prune=False)
    assert bayesat.learn(scores, max_parents=3).max_parents == 1


def test_columns_separated_by_spaces_are_not_taken_for_one_variable(tmp_path):
    (tmp_path / "cases.csv").write_text("A B\n" + "x y\nz w\n" * 9)
    with pytest.raises(bayesat.FileError, match="separated by spaces"):
        bayesat.learn(tmp_path / "cases.csv")
