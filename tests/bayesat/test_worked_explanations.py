"""Published answers (Kwisthout, Bodlaender and van der Gaag; Kwisthout and de Campos)."""

from fractions import Fraction

import pytest

import bayesat
from bayesat import Engine, Is
from tests.bayesat.answers import each_counter, each_maximiser, gate, network, node

WET = {"GrassWet": "yes"}


def spelt(explanations):
    letters = {"n": "0", "no": "0", "y": "1", "yes": "1"}
    return [("".join(map(letters.get, e.assignment.values())), str(e.weight)) for e in explanations]


def kth_sat_roots(count):
    """Each variable's odds exceed the product of all later ones, so ranks are lexicographic."""
    priors = [
        Fraction(1, 2) + Fraction(2 ** (count - i) - 1, 2 ** (count + 1)) for i in range(count)
    ]
    return [node(f"X{i}", prior) for i, prior in enumerate(priors, 1)]


@each_maximiser
def test_the_sprinkler_ranks_with_a_tie(solver):
    engine = Engine(bayesat.example("sprinkler"), solver=solver)
    ranks = [("00", "12/125"), ("01", "9/125"), ("11", "99/12500"), ("10", "99/12500")]
    assert spelt(engine.explanations(WET, exact=True)) == ranks
    assert spelt([engine.kth_mpe(3, WET, exact=True)]) == ranks[2:3]
    assert engine.kth_mpe(5, WET) is None
    assert spelt([engine.marginal_map(["Sprinkler"], WET, exact=True)]) == [("0", "1299/12500")]
    some_cause = Is("Rain", "yes") + Is("Sprinkler", "yes") >= 1
    best = engine.mpe(WET, constraints=some_cause, exact=True)
    assert spelt([best]) == ranks[1:2]
    assert best.posterior == Fraction(9, 125) / Fraction(1149, 6250)


@each_maximiser
def test_a_ranking_ends_at_the_last_possible_assignment(solver):
    net = network(node("A", 0.3), node("B", [0.2, 0.6], "A"), node("C", [0, 0.75], "B"))
    assert spelt(Engine(net, solver=solver).explanations(k=10, exact=True)) == [
        ("000", "14/25"),
        ("111", "27/200"),
        ("100", "3/25"),
        ("011", "21/200"),
        ("110", "9/200"),
        ("010", "7/200"),
    ]


@each_maximiser
def test_kth_sat_lists_models_in_lexicographic_order(solver):
    roots = ["X1", "X2", "X3", "X4"]
    formula = gate("V", roots, lambda a, b, c, d: not a or (not b and (c or not d)))
    engine = Engine(network(*kth_sat_roots(4), formula), solver=solver)
    found = list(engine.explanations({"V": "y"}, exact=True))
    assert [bits for bits, _ in spelt(found)] == ["1011", "1010", "1000"] + [
        f"0{n:03b}" for n in reversed(range(8))
    ]
    numerators = [each.weight * 1048576 for each in found]
    assert [*numerators[:4], numerators[-1], sum(numerators)] == [
        90117,
        79515,
        54405,
        7429,
        1755,
        256805,
    ]


@pytest.mark.parametrize("solver", ["auto", "sdd", "maxsat", "cpsat"])
def test_kth_sat_stays_exact_where_doubles_round_the_priors_to_a_half(solver):
    clash = gate("V", ["X57", "X58", "X60"], lambda a, b, c: not (a and (b or not c)))
    engine = Engine(network(*kth_sat_roots(60), clash), solver=solver)
    tails = [bits[56:] for bits, _ in spelt(engine.explanations({"V": "y"}, k=4))]
    assert tails == ["1011", "1001", "0111", "0110"]
    assert spelt([engine.mpe({"V": "y"}, exact=True)])[0][0] == "1" * 56 + "1011"


@each_maximiser
def test_bounded_kth_partial_map_counts_completions(solver):
    roots = [node(f"X{i}", 0.5) for i in range(1, 5)]
    formula = gate("V", ["X1", "X2", "X3", "X4"], lambda a, b, c, d: ((a or not b) and c) or not d)
    tie_breakers = [node(f"Y{i}", [0, Fraction(1, 2 ** (i + 3))], [f"X{i}"]) for i in (1, 2)]
    either = gate("E", ["Y1", "Y2"], lambda a, b: a or b)
    mean = gate("C", ["V", "E"], lambda v, e: Fraction(v + e, 2))
    engine = Engine(network(*roots, formula, *tie_breakers, either, mean), solver=solver)
    asked = {"evidence": {"C": "y"}, "variables": ["X1", "X2"], "exact": True}
    table = [("11", "431/4096"), ("10", "13/128"), ("00", "3/32"), ("01", "17/256")]
    assert spelt(engine.explanations(**asked)) == table
    assert spelt([engine.kth_mpe(2, between=("3/32", "7/64"), **asked)]) == table[1:2]
    assert spelt([engine.kth_mpe(1, between=("2/32", "5/64"), **asked)]) == table[3:]
    assert engine.kth_mpe(1, between=("3/8", "4/8"), **asked) is None


@each_maximiser
def test_threshold_mpe_decides_satisfiability(solver):
    roots = [node(name, 0.5) for name in "ABC"]
    clauses = [gate("P", "ABC", lambda *x: any(x)), gate("N", "ABC", lambda *x: not any(x))]
    engine = Engine(network(*roots, *clauses), solver=solver)
    assert engine.mpe_exceeds(0, {"P": "y"}).witness.weight == pytest.approx(1 / 8)
    assert not engine.mpe_exceeds(Fraction(1, 8), {"P": "y"})
    assert not engine.mpe_exceeds(0, {"P": "y", "N": "y"})


@each_counter
def test_threshold_inference_is_strict(solver):
    engine = Engine(bayesat.example("sprinkler"), solver=solver)
    assert engine.probability_exceeds({"Rain": "yes"}, Fraction(1, 20), WET)
    assert not engine.probability_exceeds({"Rain": "yes"}, Fraction(33, 383), WET)
    assert not engine.probability_exceeds({"Rain": "yes"}, 0.8)
