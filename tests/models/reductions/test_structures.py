import random
from itertools import combinations, pairwise, permutations, product

import pytest

import bayesat
from bayesat import reductions as r


def random_edges(seed, pairs):
    rng = random.Random(seed)
    return [pair for pair in pairs if rng.random() < 0.3 + seed % 3 * 0.2]


def backwards(arcs, order):
    return sum(order.index(u) >= order.index(w) for u, w in arcs)


@pytest.mark.parametrize("seed", range(6))
def test_feedback_arc_set(seed):
    arcs = random_edges(seed, product("abcde", repeat=2))
    removed, orders = r.solve(r.feedback_arc_set(arcs)), list(permutations("abcde"))
    assert len(removed) == min(backwards(arcs, order) for order in orders)
    assert any(backwards(set(arcs) - removed, order) == 0 for order in orders)


@pytest.mark.parametrize("gadget", [r.clique_by_treewidth, r.clique_by_branching])
@pytest.mark.parametrize("seed", range(6))
def test_multicoloured_clique(gadget, seed):
    edges = random_edges(seed, combinations("abcdef", 2))
    triples = product("ab", "cd", "ef")
    cliques = [set(t) for t in triples if set(combinations(t, 2)) <= set(edges)]
    colours = dict(zip("abcdef", "rrggbb", strict=True))
    assert r.solve(gadget(edges, colours)) in (cliques or [None])


@pytest.mark.parametrize("gadget", [r.clique_by_treewidth, r.clique_by_branching])
def test_cliques_without_colours(gadget):
    assert r.solve(gadget([("a", "b"), ("b", "c"), ("c", "a")], 3)) == set("abc")
    assert r.solve(gadget(pairwise("abc"), 3)) is None


@pytest.mark.parametrize(("seed", "k"), [(0, 2), (1, 2), (2, 2), (5, 2), (0, 3), (2, 3), (3, 3)])
def test_independent_set(seed, k):
    edges = random_edges(seed, combinations("abc", 2))
    sets = [set(s) for s in combinations("abc", k) if not set(combinations(s, 2)) & set(edges)]
    assert r.solve(r.independent_set(r.Graph(edges, "abc"), k)) in (sets or [None])


def test_three_independent_vertices():
    assert r.solve(r.independent_set([("a", "d"), ("b", "d"), ("c", "d")], 3)) == set("abc")


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: r.feedback_arc_set([(i, "hub") for i in range(40)]), "limit"),
        (lambda: r.clique_by_branching([(1, 2)], 10**9), "limit"),
        (lambda: r.independent_set([(1, 2)], 10**9), "limit"),
        (lambda: r.clique_by_treewidth([(1, 2)], {1: "red"}), "'2' has no colour"),
        (lambda: r.Graph([(1, 2, 3)]), "pair"),
    ],
)
def test_refusals(build, cause):
    with pytest.raises(bayesat.BayesatError, match=cause):
        build()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("g.col", "c a graph\r\np edge 4 2\r\ne 1 2\r\ne 2 3\r\n"),
        ("g.txt", "\ufeff# a graph\n1,2\n2\t3  # last\n\n4"),
    ],
)
def test_graph_files(tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert r.Graph.load(tmp_path / name) == r.Graph([(1, 2), (2, 3)], [1, 2, 3, 4])


@pytest.mark.parametrize(
    ("text", "cause"),
    [("p edge 2 2\ne 1 2\n", "cut off"), ("p edge 2 1\ne 1 3\n", "line 2"), ("e 1 2", "header")],
)
def test_bad_graph_files(tmp_path, text, cause):
    (tmp_path / "g.col").write_text(text)
    with pytest.raises(bayesat.FileError, match=cause):
        r.Graph.load(tmp_path / "g.col")
