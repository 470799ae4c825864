import itertools
from fractions import Fraction as F

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine, Is
from bayesat import reductions as r

NAMES = ["x1", "x2", "x3", "x4"]
texts = st.recursive(
    st.sampled_from(NAMES),
    lambda inner: (
        inner.map("(not {})".format)
        | st.builds(
            str.join, st.sampled_from([" and ", " or "]), st.lists(inner, min_size=2, max_size=5)
        ).map("({})".format)
    ),
    max_leaves=10,
)
few = settings(max_examples=30)


def models(text):
    """Largest first, by Python's own reading of the text."""
    rows = itertools.product([True, False], repeat=4)
    return [t for t in (dict(zip(NAMES, row, strict=True)) for row in rows) if eval(text, {}, t)]


def bits(truths):
    return "".join(str(int(truth)) for truth in truths.values())


def test_worked_counts():
    assert r.answer(r.majsat("¬(x1 | x2) | ¬x3").query) == F(5, 8)
    assert r.answer(r.maj_2monsat("(a|b) & (a|c) & (a|d) & (b|c)").query) == F(7, 16)
    query = r.three_sat(Is("a", True) | ~Is("b", True) | Is("c", False)).query
    assert Engine(query.model).mpe(query.evidence, exact=True).weight == F(1, 8)


def test_worked_kth_sat():
    reduction = r.kth_sat("~x1 | (~x2 & (x3 | ~x4))", 3)
    query = reduction.query
    ranked = Engine(query.model).explanations(query.evidence, exact=True)
    weights = [each.weight * 1048576 for each in ranked]
    assert (weights[:4], weights[10:], sum(weights)) == (
        [90117, 79515, 54405, 7429],
        [1755],
        256805,
    )
    assert bits(r.solve(reduction)) == "1000"


def test_worked_kth_num_sat():
    text = "((x1 | ~x2) & x3) | ~x4"
    reduction = r.kth_num_sat(text, 2, 3, 2)
    query = reduction.query
    ranked = Engine(query.model).explanations(query.evidence, variables=query.variables, exact=True)
    assert [each.weight for each in ranked] == [F(431, 4096), F(13, 128), F(3, 32), F(17, 256)]
    assert query.between == (F(3, 32), F(7, 64))
    assert bits(r.solve(reduction)) == "10"
    assert bits(r.solve(r.lex_num_sat(text, 2, 2))) == "01"


@few
@given(texts, st.integers(1, 16), st.booleans())
def test_majsat_and_kth_sat(text, k, always):
    formula, expected = r.Formula(text, NAMES), models(text)
    assert r.solve(r.majsat(formula)) == (len(expected) > 8)
    reduction = r.kth_sat(formula, k, always=always)
    found = r.answer(reduction.query)
    assert reduction.back(found) == [*expected, *[None] * k][k - 1]
    assert found or not always


@few
@given(texts, st.integers(1, 4), st.booleans(), st.data())
def test_kth_num_sat(text, m, always, data):
    count, k = data.draw(st.integers(1, 2 ** (4 - m))), data.draw(st.integers(1, 2))
    groups = itertools.groupby(models(text), lambda t: {name: t[name] for name in NAMES[:m]})
    expected = [prefix for prefix, group in groups if len(list(group)) == count]
    reduction = r.kth_num_sat(r.Formula(text, NAMES), m, count, k, always=always)
    found = r.answer(reduction.query)
    assert reduction.back(found) == [*expected, None, None][k - 1]
    assert found or not always


@few
@given(st.lists(st.lists(st.sampled_from([1, -1, 2, -2, 3, -3, 4]), max_size=5), max_size=8))
def test_three_sat(clauses):
    spelt = (" or ".join(["False", *(f"{'not ' * (n < 0)}x{abs(n)}" for n in c)]) for c in clauses)
    expected = models(" and ".join(["True", *map("({})".format, spelt)]))
    assert r.solve(r.three_sat(r.Formula.from_clauses(clauses, 4))) in (expected or [None])


@few
@given(st.lists(st.tuples(*[st.sampled_from(NAMES)] * 2), min_size=1, max_size=6))
def test_maj_2monsat(pairs):
    text = " and ".join(f"({a} or {b})" for a, b in pairs)
    assert r.answer(r.maj_2monsat(r.Formula(text, NAMES)).query) == F(len(models(text)), 16)


@pytest.mark.parametrize("suffix", ["uai", "bif"])
def test_priors_that_doubles_round_survive_saving(tmp_path, suffix):
    reduction = r.kth_sat(r.Formula.from_clauses([[-59, -60]], 60), 2)
    bayesat.save(reduction.query.model, tmp_path / f"m.{suffix}")
    loaded = bayesat.load(tmp_path / f"m.{suffix}")
    assert loaded == reduction.query.model
    found = Engine(loaded).kth_mpe(2, reduction.query.evidence)
    assert bits(reduction.back(found.assignment)) == "1" * 58 + "01"


def test_a_long_clause_stays_small():
    query = r.majsat(r.Formula.from_clauses([range(1, 201)])).query
    assert len(query.model.graph.weights) < 2500
    assert r.answer(query) == 1 - F(1, 2**200)


def test_names():
    assert r.Formula("x10 & x2 -> order or note").variables == ("note", "order", "x2", "x10")
    assert r.solve(r.lex_sat("~P & V", always=True)) == {"P": False, "V": True}


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: r.majsat("a &"), "ends too soon"),
        (lambda: r.majsat("a + b"), "character 3"),
        (lambda: r.majsat(Is("a", True) + Is("b", True) <= 1), "no comparison"),
        (lambda: r.maj_2monsat("a | ~b"), "positive"),
        (lambda: r.kth_sat("a", 0), "rank"),
        (lambda: r.lex_num_sat("a | b", 3, 1), "too few"),
        (lambda: r.lex_num_sat("a | b", 1, 3), "3 completions"),
        (lambda: r.Formula("a | b", ["a"]), "'b'"),
        (lambda: r.lex_sat(r.Formula.from_clauses([], 1001)), "1,000"),
        (lambda: r.Formula.from_clauses([[10**12]]), "limit"),
    ],
)
def test_refusals(build, cause):
    with pytest.raises(bayesat.BayesatError, match=cause):
        build()
