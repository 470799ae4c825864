import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF
from pysat.solvers import Glucose3

from bayesat import Factor, MarkovRandomField
from bayesat.encoders import dimacs
from bayesat.encoders.budget import Budget
from bayesat.encoders.cnf import WeightedCnf
from bayesat.encoders.dimacs import counting_formula, maxsat_formula
from bayesat.encoders.encodings import AT_MOST_ONE, ENCODINGS, Encoding
from bayesat.models.errors import LimitExceeded, QueryError
from bayesat.models.graph import FactorGraph
from bayesat.solvers import enumerator
from tests.solvers.test_maximisers import in_logs
from tests.strategies import models

EVERY = [Encoding("log"), *(Encoding(n, a) for n in ("compact", "classic") for a in AT_MOST_ONE)]
WIDE = MarkovRandomField(
    {"A": 7, "B": 2, "C": 5, "D": 1, "E": 3},
    [
        Factor(["A", "B"], [0, 1, 0.5, 0.5, 3, 0.1, 0.5, 1, 0, 0, 3, 3, 1 / 3, 7]),
        Factor(["C", "D", "B"], [2, 2, 0, 1, 1e-5, 2, 0.25, 0.25, 1, 4]),
        Factor([], 1.5),
    ],
)


def read_cnf(formula):
    text = "".join(formula.lines())
    rows = [line.split() for line in text.splitlines()]
    weights = {int(row[3]): float(row[4]) for row in rows if row[:3] == ["c", "p", "weight"]}
    clauses = CNF(from_string=text).clauses
    assert rows[0] == ["p", "cnf", str(len(weights) // 2), str(len(clauses))]
    assert clauses == list(formula.clauses())
    return clauses, weights


def all_models(formula, clauses):
    mention_all = [[boolean, -boolean] for boolean in range(1, formula.boolean_count + 1)]
    with Glucose3([*clauses, *mention_all]) as oracle:
        return list(oracle.enum_models())


def check_counting(model, encoding):
    formula = counting_formula(model.graph, encoding)
    clauses, weights = read_cnf(formula)
    found = {}
    for literals in all_models(formula, clauses):
        states = tuple(formula.decode(literals))
        assert states not in found
        assert formula.broken_clause(literals) is None
        found[states] = math.prod(Fraction(weights[literal]) for literal in literals)
    expected = dict(enumerator.weighted_assignments(model, {}, Budget()))
    assert {s: w for s, w in found.items() if w} == pytest.approx(expected, rel=1e-13, abs=0)


def check_maxsat(model, encoding, old):
    formula = maxsat_formula(in_logs(model.graph), encoding)
    wcnf = WCNF(from_string="".join(formula.lines(old=old)))
    assert wcnf.hard == list(formula.clauses())
    assert wcnf.wght == formula.prices
    assert all(price > 0 for price in wcnf.wght)
    expected = dict(enumerator.weighted_assignments(model, {}, Budget()))
    with RC2(wcnf) as solver:
        literals = solver.compute()
    assert (literals is None) == (not expected)
    if expected:
        assert formula.broken_clause(literals) is None
        assert expected[tuple(formula.decode(literals))] / max(expected.values()) > 1 - 1e-6


@settings(max_examples=60)
@given(models(max_variables=4))
def test_random_models_keep_their_weights_and_their_optimum(model):
    for name in ENCODINGS:
        check_counting(model, Encoding(name))
        check_maxsat(model, Encoding(name), old=False)


@pytest.mark.parametrize("encoding", EVERY, ids=str)
def test_every_choice_keeps_the_weights_and_the_optimum(encoding, monkeypatch):
    monkeypatch.setattr(dimacs, "_CHUNK", 3)
    check_counting(WIDE, encoding)
    check_maxsat(WIDE, encoding, old=False)
    check_maxsat(WIDE, encoding, old=True)


@pytest.mark.parametrize("encoding", EVERY, ids=str)
def test_ganak_counts_the_text_like_the_enumerator(encoding):
    counter = pytest.importorskip("pyganak").WeightedCounter()
    clauses, weights = read_cnf(counting_formula(WIDE.graph, encoding))
    counter.new_vars(len(weights) // 2)
    counter.add_clauses(clauses)
    for literal, weight in weights.items():
        counter.set_lit_weight(literal, weight)
    assert counter.count() == pytest.approx(float(enumerator.count(WIDE, {}, Budget())[0]))


@pytest.mark.parametrize("encoding", EVERY, ids=str)
def test_uwrmaxsat_finds_the_enumerators_optimum_in_the_text(encoding):
    formula = maxsat_formula(in_logs(WIDE.graph), encoding)
    wcnf = WCNF(from_string="".join(formula.lines()))
    solver = pytest.importorskip("hermax.core").UWrMaxSATSolver(formula=wcnf)
    assert solver.solve()
    expected = dict(enumerator.weighted_assignments(WIDE, {}, Budget()))
    assert expected[tuple(formula.decode(solver.get_model()))] == max(expected.values())


@pytest.mark.parametrize("encoding", EVERY, ids=str)
def test_each_state_has_one_model_whatever_the_domain(encoding):
    for size in [*range(1, 19), 33]:
        formula = counting_formula(FactorGraph.pack([size], [], []), encoding)
        found = [formula.decode(m)[0] for m in all_models(formula, formula.clauses())]
        assert sorted(found) == list(range(size))


@pytest.mark.parametrize("name", ENCODINGS)
@pytest.mark.parametrize(
    ("variables", "factors"),
    [({}, []), ({}, [Factor([], 0)]), ({"A": 1}, [Factor("A", [0])]), ({"A": 2}, [Factor([], 2)])],
)
def test_degenerate_models_need_no_empty_clause(variables, factors, name):
    field = MarkovRandomField(variables, factors)
    check_counting(field, Encoding(name))
    check_maxsat(field, Encoding(name), old=True)
    assert all(counting_formula(field.graph, Encoding(name)).clauses())


def test_compact_has_the_clauses_of_the_circuits_cnf():
    ours, theirs = counting_formula(WIDE.graph, Encoding()), WeightedCnf.of(WIDE.graph)
    assert sorted(map(sorted, ours.clauses())) == sorted(map(sorted, theirs.clauses()))


def test_weights_keep_every_digit_and_maximised_booleans_are_marked():
    graph = FactorGraph.pack([2, 3], [[0]], [np.array([0.1 + 0.2, 5e-324])])
    formula = counting_formula(graph, Encoding("log"))
    assert {0.1 + 0.2, 5e-324} < set(read_cnf(formula)[1].values())
    assert "\nc max 2 3 0\nc ind 1 4 5 0\n" in "".join(formula.lines(maximised=[1]))


def test_a_broken_clause_is_named():
    formula = maxsat_formula(FactorGraph.pack([3], [], []), Encoding())
    assert [formula.broken_clause(m) for m in ([], [1, 3], [2])] == [[1, 2, 3], [-1, -3], None]


def test_refusals_name_their_cause():
    with pytest.raises(QueryError, match="compact, classic, log"):
        Encoding("binary")
    with pytest.raises(QueryError, match="seqcounter"):
        Encoding(at_most_one="native")
    with pytest.raises(LimitExceeded, match="5000 states"):
        counting_formula(FactorGraph.pack([5000], [], []), Encoding())
    with pytest.raises(LimitExceeded, match="2\\^63"):
        maxsat_formula(FactorGraph.pack([2], [[0]], [np.array([0, -1e13])]), Encoding())
