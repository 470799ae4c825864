"""Ranking, marginal MAP, constraints and thresholds, on every route, against their definitions."""

import itertools
import math
import pickle
from collections import defaultdict
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine, Is
from bayesat.encoders.budget import Budget
from bayesat.models.entries import log_of
from bayesat.models.evidence import resolve
from bayesat.solvers.enumerator import weighted_assignments
from tests.bayesat.answers import each_counter, each_maximiser
from tests.medium import complete_field
from tests.strategies import evidence_for, models

EXAMPLES = {"sdd": 100, "auto": 40, "maxsat": 40, "cpsat": 10, "enumerate": 10}
MOST_RANKS = {"maxsat": 12, "cpsat": 4}


@st.composite
def constraints_for(draw, model):
    """A constraint, and the same as a function of an assignment."""
    names = st.sampled_from(list(model.variables))
    atoms = [(v, draw(st.sampled_from(model.variables[v]))) for v in draw(st.tuples(*[names] * 3))]
    a, b, c = (Is(*atom) for atom in atoms)
    constraint, holds = draw(
        st.sampled_from(
            [
                (a | b | ~c, lambda a, b, c: a or b or not c),
                (~(a & b), lambda a, b, c: not (a and b)),
                (2 * a - b + 1.5 * c <= 1, lambda a, b, c: 2 * a - b + 1.5 * c <= 1),
            ]
        )
    )
    return constraint, lambda named: holds(*(named[v] == state for v, state in atoms))


def by_definition(model, evidence, variables, holds):
    totals = defaultdict(Fraction)
    for states, weight in weighted_assignments(model, resolve(model, evidence), Budget()):
        position = dict(zip(model.variables, states, strict=True))
        if holds({v: model.variables[v][state] for v, state in position.items()}):
            totals[tuple(position[v] for v in variables)] += weight
    ranked = sorted(totals, key=lambda states: (totals[states], states), reverse=True)
    return [
        ({v: model.variables[v][s] for v, s in zip(variables, states, strict=True)}, totals[states])
        for states in ranked
    ]


@st.composite
def questions(draw, extreme=False):
    model = draw(models(extreme=extreme))
    evidence = draw(evidence_for(model, extreme=extreme))
    constraint, holds = draw(st.just((None, lambda _: True)) | constraints_for(model))
    variables = draw(st.none() | st.lists(st.sampled_from(list(model.variables)), unique=True))
    unobserved = [v for v in model.variables if not isinstance(evidence.get(v), str)]
    expected = by_definition(model, evidence, unobserved if variables is None else variables, holds)
    return (
        model,
        {"evidence": evidence, "variables": variables, "constraints": constraint},
        expected,
    )


def on_random_questions(solver, check, extreme=False):
    examples = EXAMPLES[solver] // (2 if extreme else 1)
    settings(max_examples=examples)(given(questions(extreme), st.data())(check))()


@each_maximiser
@pytest.mark.parametrize("extreme", [False, True])
def test_the_ranking_is_the_enumerators_ties_included(solver, extreme):
    def check(question, data):
        model, asked, expected = question
        k = MOST_RANKS.get(solver)
        ranked = Engine(model, solver=solver).explanations(k=k, exact=True, **asked)
        if not expected:
            with pytest.raises(bayesat.ImpossibleEvidence):
                next(ranked)
            return
        found = list(ranked)
        assert [(each.assignment, each.weight) for each in found] == expected[:k]
        logs = [log_of(weight) for _, weight in expected[:k]]
        assert [each.log_weight for each in found] == pytest.approx(logs, abs=1e-8)

    on_random_questions(solver, check, extreme)


@each_maximiser
def test_the_optimum_is_the_enumerators(solver):
    def check(question, data):
        model, asked, expected = question
        engine, variables = Engine(model, solver=solver), asked.pop("variables")

        def ask():
            return (
                engine.mpe(**asked)
                if variables is None
                else engine.marginal_map(variables, **asked)
            )

        if not expected:
            with pytest.raises(bayesat.ImpossibleEvidence):
                ask()
            return
        best = ask()
        weight = next(weight for named, weight in expected if named == best.assignment)
        assert best.status == "optimal"
        assert best.log_weight == pytest.approx(log_of(weight), abs=1e-9)
        assert best.log_weight == pytest.approx(log_of(expected[0][1]), abs=1e-6)

    on_random_questions(solver, check)


@each_maximiser
def test_intervals_and_thresholds_are_exact_at_their_ends(solver):
    def check(question, data):
        model, asked, expected = question
        engine, nudge = Engine(model, solver=solver), 1 + Fraction(1, 10**30)
        if not expected:
            assert not engine.mpe_exceeds(0, **asked)
            return
        top = expected[0][1]
        assert not engine.mpe_exceeds(top, **asked)
        assert not engine.mpe_exceeds(2 * top, **asked)
        for threshold in (0, top / 2, top / nudge):
            witness = engine.mpe_exceeds(threshold, **asked).witness
            assert next(w for named, w in expected if named == witness.assignment) > threshold

        ends = st.sampled_from([w * f for _, w in expected[:4] for f in (1, nudge, 1 / nudge)])
        low, high = sorted(data.draw(st.tuples(ends, ends)))
        inside = [named for named, weight in expected if low <= weight <= high][:3]
        found = engine.explanations(k=3, between=(low, high), **asked)
        assert [each.assignment for each in found] == inside

    on_random_questions(solver, check)


@each_counter
def test_a_constraint_serves_as_event_and_as_evidence(solver):
    @settings(max_examples=20)
    @given(st.data())
    def check(data):
        model = data.draw(models())
        (event, happens), (seen, holds) = (data.draw(constraints_for(model)) for _ in range(2))
        engine = Engine(model, solver=solver)
        total = sum(weight for _, weight in by_definition(model, {}, [], holds))
        both = sum(w for _, w in by_definition(model, {}, [], lambda x: holds(x) and happens(x)))
        if not total:
            with pytest.raises(bayesat.ImpossibleEvidence):
                engine.probability(event, seen)
            return
        assert engine.probability(event, seen, exact=True) == both / total
        assert engine.probability(event, seen) == pytest.approx(both / total)
        assert not engine.probability_exceeds(event, both / total, seen)
        assert bool(
            engine.probability_exceeds(event, both / total / (1 + Fraction(1, 10**30)), seen)
        ) == bool(both)

    check()


@pytest.mark.parametrize("solver", ["auto", "sdd", "maxsat", "cpsat"])
def test_a_tie_class_of_two_to_the_hundred_is_walked_in_order(solver):
    factors = [bayesat.Factor([v, v + 1], [0.6, 0.6, 0.2, 0.2]) for v in range(99)]
    factors += [bayesat.Factor([v], [1, 3]) for v in range(99)]
    field = bayesat.MarkovRandomField(dict.fromkeys(range(100), 2), factors)
    found = Engine(field, solver=solver).explanations(k=5)
    numbers = [int("".join(each.assignment.values()), 2) for each in found]
    assert numbers == [2**100 - 1 - rank for rank in range(5)]


def test_constraints_that_cannot_hold_are_named_with_what_they_clash_with():
    engine = Engine(bayesat.example("asia"))
    healthy = Is("lung", "yes") + Is("tub", "yes") <= 0
    with pytest.raises(bayesat.ImpossibleConstraints) as caught:
        engine.mpe({"either": "yes", "smoke": "no"}, constraints=[healthy, ~Is("asia", "yes")])
    assert caught.value.conflict == {"either": "yes", str(healthy): True}


@pytest.mark.parametrize("solver", ["auto", "maxsat", "cpsat"])
def test_at_the_time_limit_the_best_so_far_comes_with_a_bound(solver):
    field = complete_field(0, 70, states=3)
    for seconds in (1, 4, 16):  # the first runs may spend their time compiling kernels
        try:
            best = Engine(field, solver=solver, time_limit=seconds).mpe()
            break
        except bayesat.LimitExceeded:
            continue
    picked = [f.table[tuple(int(best.assignment[v]) for v in f.scope)] for f in field.factors]
    assert best.status == "feasible"
    assert best.log_weight == pytest.approx(sum(map(math.log, picked)))
    assert best.log_weight < best.bound < math.inf


def test_bounds_decide_a_threshold_that_no_count_could():
    pairs = itertools.combinations(range(80), 2)
    factors = [bayesat.Factor(pair, [1.001, 1, 1, 1.001]) for pair in pairs]
    field = bayesat.MarkovRandomField(dict.fromkeys(range(80), 2), factors)
    engine = Engine(field)  # by symmetry, each state has probability 1/2
    assert engine.probability_exceeds({0: 1}, 0.01)
    assert not engine.probability_exceeds({0: 1, 1: 1, 2: 1, 3: 1, 4: 1, 5: 1, 6: 1}, 0.5)
    assert engine.mpe_exceeds(1).witness.log_weight > 0


@pytest.mark.parametrize(
    "ask",
    [
        lambda engine: engine.kth_mpe(0),
        lambda engine: engine.explanations(k=1.5),
        lambda engine: engine.explanations(between=(0.5, 0.1)),
        lambda engine: engine.mpe_exceeds(math.nan),
        lambda engine: engine.mpe(constraints="lung=yes"),
    ],
)
def test_a_senseless_argument_is_refused_at_once(ask):
    with pytest.raises(bayesat.QueryError):
        ask(Engine(bayesat.example("asia")))


def test_a_clash_among_plain_findings_in_a_constraint_is_the_constraints():
    with pytest.raises(bayesat.ImpossibleConstraints, match="lung=yes"):
        Engine(bayesat.example("asia")).mpe({"lung": "yes"}, constraints=Is("lung", "no"))


def test_an_explanation_can_be_pickled_before_its_posterior_is_known():
    best = Engine(bayesat.example("sprinkler")).mpe({"GrassWet": "yes"})
    assert pickle.loads(pickle.dumps(best)).posterior == pytest.approx(200 / 383)


def test_a_hopeless_count_is_refused_without_listing_its_parts():
    with pytest.raises(bayesat.LimitExceeded, match="width 51"):
        Engine(complete_field(0, 52)).log_partition()
