"""Worked answers for the queries and reductions of Kwisthout and de Campos, "Computational
Complexity of Bayesian Networks and Markov Random Fields". Each was found by exact enumeration.
"""

import itertools
import operator
from fractions import Fraction

import pytest

from bayesat import Engine, Factor, MarkovRandomField, example
from tests.bayesat.answers import (
    assert_marginal,
    assert_mpe,
    assert_partition,
    assert_probability,
    each_counter,
    each_maximiser,
    field,
    gate,
    network,
    node,
)

SPRINKLER = example("sprinkler")
WET = {"GrassWet": "yes"}
SPRINKLER_NODES = [
    node("R", 0.8),
    node("S", [0.4, 0.01], "R"),
    node("G", [0.8, 0.01, 0.9, 0.99], "SR"),
]
CLIQUES = ["ABD", "BCE", "DFG", "EGH"]


def fair(names):
    return [node(name, 0.5) for name in names]


@each_counter
def test_a_full_assignment_weighs_the_product_of_its_entries(solver):
    chances = zip("BCDE", [0.15, 0.3, 0.9, 0.9], "ABCD", strict=True)
    model = network(node("A", 0.25), *(node(x, [0.5, p], parent) for x, p, parent in chances))
    assert_probability(Engine(model, solver=solver), dict.fromkeys("ABCDE", "y"), {}, "729/80000")


@each_counter
def test_sprinkler_prior_and_posterior(solver):
    engine = Engine(SPRINKLER, solver=solver)
    assert_probability(engine, WET, None, "1149/6250")
    assert_marginal(engine, "Rain", "yes", WET, "33/383")


@each_counter
def test_sprinkler_joint_holds_an_exact_tie(solver):
    joint = Engine(SPRINKLER, solver=solver).joint(["Rain", "Sprinkler"], WET, exact=True)
    weights = [posterior * Fraction(1149, 6250) for posterior in joint.values()]
    assert weights == list(map(Fraction, ["12/125", "9/125", "99/12500", "99/12500"]))


@each_counter
def test_sprinkler_with_rain_summed_out(solver):
    assert_partition(Engine(SPRINKLER, solver=solver), WET | {"Sprinkler": "no"}, "1299/12500")


@each_maximiser
def test_sprinkler_mpe(solver):
    best = assert_mpe(Engine(SPRINKLER, solver=solver), WET, ["nono"], "12/125")
    assert best.posterior == pytest.approx(Fraction(12, 125) / Fraction(1149, 6250))


@each_maximiser
def test_sprinkler_mpe_when_rain_or_sprinkler_is_required(solver):
    either = Factor(["Rain", "Sprinkler"], [0, 1, 1, 1])
    model = MarkovRandomField(SPRINKLER.variables, [*SPRINKLER.factors, either])
    assert_mpe(Engine(model, solver=solver), WET, ["noyes"], "9/125")


@each_counter
def test_a_networks_tables_make_a_field_of_total_one(solver):
    engine = Engine(MarkovRandomField(SPRINKLER.variables, SPRINKLER.factors), solver=solver)
    assert_partition(engine, None, 1)
    assert_marginal(engine, "Rain", "yes", WET, "33/383")


@each_counter
def test_a_field_of_four_cliques(solver):
    table = [1 + sum(values) for values in itertools.product([0, 1], repeat=3)]
    engine = Engine(field(**dict.fromkeys(CLIQUES, table)), solver=solver)
    assert_partition(engine, None, 11632)
    assert_marginal(engine, "A", "y", None, "431/727")


@each_counter
def test_the_same_field_as_a_network_with_observed_children(solver):
    children = [gate(c, c, lambda *values: Fraction(1 + sum(values), 4)) for c in CLIQUES]
    engine = Engine(network(*fair("ABCDEFGH"), *children), solver=solver)
    seen = dict.fromkeys(CLIQUES, "y")
    assert_partition(engine, seen, Fraction(11632, 2**8 * 4**4))
    assert_marginal(engine, "A", "y", seen, "431/727")


@each_counter
def test_a_threshold_node_removes_the_condition(solver):
    threshold = gate("H", "RG", lambda rain, wet: rain if wet else Fraction(1, 20))
    engine = Engine(network(*SPRINKLER_NODES, threshold), solver=solver)
    assert_marginal(engine, "H", "y", None, "7081/125000")


@each_counter
def test_the_majority_test_accepts_in_proportion_to_the_margin(solver):
    half, epsilon, threshold = Fraction(1, 2), Fraction(1, 4), Fraction(1, 5)
    accept = gate("T", "G", lambda wet: half + epsilon * (wet - threshold))
    engine = Engine(network(*SPRINKLER_NODES, accept), solver=solver)
    assert_marginal(engine, "T", "y", None, half + epsilon * (Fraction(1149, 6250) - threshold))


@each_counter
def test_a_formula_network_counts_models(solver):
    gates = [
        gate("O", "AB", operator.or_),
        gate("M", "O", operator.not_),
        gate("N", "C", operator.not_),
        gate("V", "MN", operator.or_),
    ]
    assert_marginal(Engine(network(*fair("ABC"), *gates), solver=solver), "V", "y", None, "5/8")


@each_maximiser
def test_the_mpe_of_a_clause_satisfies_it(solver):
    model = network(*fair("ABC"), gate("V", "ABC", lambda a, b, c: a or b or c))
    satisfying = set(map("".join, itertools.product("ny", repeat=3))) - {"nnn"}
    assert_mpe(Engine(model, solver=solver), {"V": "y"}, satisfying, "1/8")


@each_counter
@pytest.mark.parametrize(("function", "state"), [(operator.or_, "y"), (operator.and_, "n")])
def test_monotone_clauses_are_counted_without_evidence(solver, function, state):
    clauses = ["AB", "AC", "AD", "BC"]
    model = network(*fair("ABCD"), *(gate(clause, clause, function) for clause in clauses))
    assert_probability(Engine(model, solver=solver), dict.fromkeys(clauses, state), None, "7/16")
