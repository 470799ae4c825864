"""The grounder against a naive one, which evaluates every formula in every world in fractions."""

import itertools
import math
from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine, Is
from bayesat.models import chances
from bayesat.models.relational import combining, formulas, grounding
from bayesat.relational import RelationalNetwork, combine, equal, relations, variables, when

X, Y, Z = variables("X Y Z")
a, r, s, t, edge = relations("a r s t edge")
HALF = Fraction(1, 2)


def second_largest(values):
    return values[-2] if len(values) > 1 else 0


FUNCTIONS = {
    "noisy-or": lambda values: 1 - math.prod(1 - value for value in values),
    "max": lambda values: max(values, default=0),
    "min": lambda values: min(values, default=1),
    "mean": lambda values: sum(values, Fraction()) / len(values),
    second_largest: lambda values: second_largest(sorted(values)),
}


def value_of(formula, binding, world, objects):
    def of(part, **more):
        return value_of(part, binding | more, world, objects)

    named = tuple(binding.get(term, term) for term in getattr(formula, "arguments", ()))
    match formula:
        case formulas.Constant():
            return formula.value
        case formulas.Equal():
            return Fraction(named[0] == named[1])
        case formulas.Atom():
            return Fraction((formula.relation, named) in world)
        case formulas.Sum():
            return formula.constant + sum(weight * of(term) for weight, term in formula.terms)
        case formulas.Convex():
            chance = of(formula.condition)
            return (chance and chance * of(formula.then)) + (
                chance != 1 and (1 - chance) * of(formula.otherwise)
            )
    every = (
        dict(zip(formula.over, o, strict=True))
        for o in itertools.product(objects, repeat=len(formula.over))
    )
    inputs = [
        of(each, **more) for more in every if of(formula.where, **more) for each in formula.inputs
    ]
    return FUNCTIONS[formula.function](inputs)


def naive_worlds(net):
    """Each set of true atoms with its probability. Relations must come parents first."""
    objects = list(net.domain)
    worlds = {
        frozenset((n, fact) for n, facts in net.domain.facts.items() for fact in facts): Fraction(1)
    }
    for atom in net.atoms():
        parameters, formula = net.definitions[atom[0]]
        before, worlds = worlds, {}
        for world, weight in before.items():
            chance = value_of(formula, dict(zip(parameters, atom[1], strict=True)), world, objects)
            worlds |= {
                w: weight * p for w, p in ((world | {atom}, chance), (world, 1 - chance)) if p
            }
    return worlds


@st.composite
def formulas_over(draw, atoms, bound, depth):
    terms = st.sampled_from([*bound, *bound, "1"])
    numbers = st.sampled_from([HALF, Fraction(1, 5), Fraction(9, 10), 0, 1])
    kind = draw(
        st.sampled_from(
            ["combine", "combine", "when", "atom", "sum", "number"]
            if depth
            else ["atom", "atom", "number"]
        )
    )
    below = formulas_over(atoms, bound, depth - 1)
    if kind == "number" or (kind == "atom" and not atoms):
        return formulas.as_formula(draw(numbers))
    if kind == "atom":
        relation, arity = draw(st.sampled_from(atoms))
        return draw(st.sampled_from([1, 1, HALF])) * relation(*(draw(terms) for _ in range(arity)))
    if kind == "when":
        return when(draw(below), draw(below), draw(below))
    if kind == "sum":
        return HALF + 0.25 * draw(below) - 0.5 * draw(below)
    over = draw(st.lists(st.sampled_from([Y, Z, X]), unique=True, max_size=2))
    terms = st.sampled_from([*over, *over, *bound, "1"])
    first, second = draw(terms), draw(terms)
    conditions = [
        1,
        1,
        ~equal(first, second),
        equal(first, second),
        edge(first, second),
        edge(first, second) | equal(first, "2"),
    ]
    inputs = draw(
        st.lists(formulas_over(atoms, [*over, *bound], depth - 1), min_size=1, max_size=2)
    )
    return combine(
        draw(st.sampled_from(list(FUNCTIONS))),
        *inputs,
        over=over,
        where=draw(st.sampled_from(conditions)),
    )


@settings(max_examples=150)
@given(st.data(), st.sampled_from([2, 16]), st.sampled_from([1, 12]))
def test_random_formulas_agree_with_the_naive_grounder(data, most_cells, fewest_plain):
    definitions = {
        a(): Fraction(2, 5),
        r(X): data.draw(
            formulas_over([(a, 0)] * data.draw(st.integers(0, 1)), [X], 0) | st.just(0.3)
        ),
        s(X): data.draw(formulas_over([(r, 1), (r, 1), (edge, 2)], [X], 1)),
        t(): data.draw(formulas_over([(s, 1), (s, 1), (r, 1), (a, 0)], [], 3)),
    }
    facts = data.draw(st.sampled_from([[], [(1, 1)], [(1, 2), (2, 1), (2, 2)]]))
    net = RelationalNetwork(definitions, 3, {"edge": facts})
    try:
        worlds = naive_worlds(net)
    except ZeroDivisionError:
        assume(False)
    also = data.draw(st.sampled_from([("a", ()), ("s", ("1",)), ("r", ("3",))]))
    expected = sum(weight for world, weight in worlds.items() if {("t", ()), also} <= world)
    with pytest.MonkeyPatch.context() as patch:  # so that small models need every device
        patch.setattr(chances, "_MOST_CELLS", most_cells)
        for module in grounding, combining:
            patch.setattr(module, "FEWEST_PLAIN", fewest_plain)
        event = {"t()": True, grounding.atom_name(also): True}
        assert Engine(net).probability(event, exact=True) == expected


def chance_of(atom, definitions, domain, **known):
    return Engine(RelationalNetwork(definitions, domain, known)).probability(
        {atom: True}, exact=True
    )


def test_functions_combine_numbers_and_not_events():
    assert chance_of("t()", {t(): combine("max", HALF, HALF)}, 1) == HALF


@pytest.mark.parametrize("size", [3, 100, 5000, 10**9, 10**18])
def test_the_noisy_or_of_halves_fails_with_probability_two_to_the_minus_n(size):
    engine = Engine(
        RelationalNetwork({t(): combine("noisy-or", HALF, over=X, where=equal(X, X))}, size)
    )
    assert engine.log_partition({"t()": False}) == pytest.approx(-size * math.log(2), rel=1e-12)
    assert engine.marginals()["t()"][True] == pytest.approx(1 - 0.5**size)
    if size <= 5000:
        assert engine.probability({t(): False}, exact=True) == Fraction(1, 2**size)
    else:
        with pytest.raises(bayesat.LimitExceeded, match="too long"):
            engine.probability({t(): False}, exact=True)


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        (combine("max", r(X, Y), over=Y, where=~equal(X, Y)), "3/4"),
        (combine("min", r(X, Y), over=Y, where=~equal(X, Y)), "1/4"),
        (combine("min", r(X, Y), over=Y, where=equal(X, Y)), "1/2"),
    ],
)
def test_max_and_min_are_the_quantifiers(formula, expected):
    assert chance_of("t(1)", {r(X, Y): HALF, t(X): formula}, 3) == Fraction(expected)


def test_a_mean_of_sums_is_rejected_if_it_can_pass_one():
    def definitions(weight):
        inner = 0.6 * r(X) + weight * combine("max", 1 - s(X, Y), over=X, where=equal(X, X))
        outer = combine("mean", inner, over=(Y, Z), where=~equal(Y, X) & ~equal(Z, X))
        return {r(X): HALF, s(X, Y): HALF, t(X): outer}

    assert chance_of("t(1)", definitions(0.4), 2) == Fraction(3, 5)
    with pytest.raises(bayesat.ModelError, match="13/10"):
        RelationalNetwork(definitions(0.7), 2)


def test_permuted_arguments_touch_exponentially_many_atoms():
    A, B, C, D = variables("A B C D")
    net = {
        r(A, B, C, D): HALF,
        s(A, B, C, D): r(A, B, C, D) * r(B, A, C, D),
        t(A, B, C, D): s(A, B, C, D) * s(A, B, D, C),
    }
    assert chance_of("t(1,2,3,4)", net, 10**18) == Fraction(1, 16)


def test_a_convex_combination_may_be_written_out():
    net = {a(): 0.2, r(): 0.5, s(): 0.1, t(): a() * r() + (1 - a()) * s()}
    assert chance_of("t()", net, 1) == Fraction(18, 100)


@pytest.mark.parametrize("size", [20, 10**9])
def test_a_closed_form_leaves_out_the_objects_that_the_query_names(size):
    net = RelationalNetwork(
        {r(X): 1 / Fraction(size), t(): combine("noisy-or", 0.5 * r(X), over=X)}, size
    )
    assert len(net.ground(["t()", "r(7)"]).graph.cardinality) < 5
    quiet = math.exp((size - 1) * math.log1p(-0.5 / size))
    assert Engine(net).probability({t(): False}, {r(7): True}) == pytest.approx(quiet / 2)


def test_two_combinations_over_the_same_atoms_are_not_independent():
    net = {r(X): 0.1, s(): combine("max", r(X), over=X), t(): combine("max", r(X), over=X)}
    engine = Engine(RelationalNetwork(net, 40))
    assert engine.probability({"t()": True}, {"s()": True}, exact=True) == 1


def test_hidden_nodes_are_summed_out_of_explanations_and_never_shown():
    net = RelationalNetwork({r(X): 0.3, t(): combine("noisy-or", 0.4 * r(X), over=X)}, 7)
    assert net.ground().hidden
    best = Engine(net).mpe({"t()": True}, exact=True)
    assert list(best.assignment.values()) == ["True"] + ["False"] * 6
    assert best.weight == Fraction(3, 10) * Fraction(7, 10) ** 6 * Fraction(2, 5)


def test_a_relation_may_depend_on_itself_along_a_long_chain():
    chain = pd.DataFrame({"from": range(3000), "to": range(1, 3001)})
    formula = when(
        combine("max", edge(Y, X), over=Y), combine("max", r(Y), over=Y, where=edge(Y, X)), 0.3
    )
    engine = Engine(RelationalNetwork({r(X): formula}, known={edge: chain}))
    assert engine.probability(Is("r(3000)", True) | Is(r(5), True)) == pytest.approx(0.3)
    frame = pd.DataFrame({"r( 2 )": [True, False]})
    assert engine.predict_proba(frame, "r(9)")["r(9)", "True"].tolist() == [1, 0]


@pytest.mark.parametrize(
    ("definitions", "error", "message"),
    [
        ({t(): s()}, bayesat.ModelError, "'s' has neither a formula nor facts"),
        ({s(X): HALF, t(): s()}, bayesat.ModelError, "arity 1"),
        ({s(X): HALF, t(): s(Y)}, bayesat.ModelError, "Y is free"),
        ({s(): t(), t(): s()}, bayesat.ModelError, r"cycle: .\(\) -> .\(\) -> .\(\)"),
        ({t(): 1.5}, bayesat.ModelError, "outside"),
        (
            {t(): combine("mean", HALF, over=X, where=~equal(X, X))},
            bayesat.ModelError,
            "mean of nothing",
        ),
        ({s(X, Y): HALF, t(): combine("mean", s(X, Y), over=(X, Y))}, bayesat.LimitExceeded, "cap"),
    ],
)
def test_bad_networks_get_a_typed_error(definitions, error, message):
    with pytest.raises(error, match=message):
        Engine(RelationalNetwork(definitions, 10**9)).probability({"t()": True})


def test_many_copies_of_a_value_that_depends_on_several_atoms():
    value = when(r(1), when(r(2), 0.1, 0.2), when(r(3), when(r(4), 0.3, 0), 0.05))
    chances_by_weight = {"1/10": 4, "1/5": 4, "3/10": 2, "1/20": 4}
    expected = sum(n * (1 - (1 - Fraction(p)) ** 20) for p, n in chances_by_weight.items()) / 16
    assert chance_of("t()", {r(X): HALF, t(): combine("noisy-or", value, over=Y)}, 20) == expected


def test_a_closed_form_keeps_the_digits_of_a_tiny_chance():
    net = RelationalNetwork({r(X): 1e-90, t(): combine("noisy-or", r(X), over=X)}, 1000)
    assert Engine(net).probability({"t()": True}).log == pytest.approx(-87 * math.log(10))


def test_a_cycle_through_a_combination_is_shown():
    net = RelationalNetwork({r(X): combine("max", r(Y), over=Y)}, 20)
    with pytest.raises(bayesat.ModelError, match="cycle"):
        Engine(net).probability({"r(1)": True})


def test_facts_name_the_same_objects_whatever_their_types():
    for facts in (pd.DataFrame({"x": [1, 2], "y": [2.0, 1.0]}), pd.DataFrame([[1, 2]]).to_numpy()):
        assert list(RelationalNetwork({t(): HALF}, known={edge: facts}).domain) == ["1", "2"]
    for facts in ("Ann", {"Ann": True, "Bob": False}):
        with pytest.raises(bayesat.ModelError, match="facts are a list"):
            RelationalNetwork({t(): HALF}, known={edge: facts})


def test_messages_speak_of_objects_and_relations_and_quote_names_unchanged():
    with pytest.raises(bayesat.ModelError, match="the domain lists the object 'a' twice"):
        RelationalNetwork({r(X): 0.5}, ["a", "a"])
    with pytest.raises(bayesat.UnknownName, match="has no relation 'my variable'"):
        RelationalNetwork({r(X): 0.5}, ["a"]).atom("my variable(a)")
