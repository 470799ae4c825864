"""Kinds of fault that users of similar tools have met, each on a tiny model."""

import math
from fractions import Fraction

import pandas as pd
import pytest

from bayesat import Engine, ImpossibleEvidence, LimitExceeded, ModelError, Node
from tests.bayesat.answers import (
    any_counter,
    any_maximiser,
    assert_marginal,
    assert_mpe,
    assert_partition,
    assert_probability,
    field,
    gate,
    network,
    node,
    takes_fractions,
)

PAIR = [node("A", 0.3), node("B", [0.1, 0.8], "A")]
COPY = network(node("A", 0.4), node("B", [0, 1], "A"), node("C", [0.1, 0.7], "B"))
EITHER = network(
    node("A", 0.2), node("B", 0.3), node("O", [0, 1, 1, 1], "AB"), node("D", [0.1, 0.8], "O")
)
EITHER_SEEN = {"O": "n", "A": "y", "B": "n", "D": "y"}
RARE = network(node("C", 0.5), *(node(f"S{i}", [1e-100, 2e-100], "C") for i in range(4)))
RARE_SEEN = {f"S{i}": "y" for i in range(4)}
HUGE = field(A=[1e200, 3e200], AB=[1e200, 1e200, 1e200, 2e200])
MISLEADING = network(node("A", 0.6), node("B", [0, 0.55], "A"))
LOOP = field(AB=[3, 1, 1, 2], BC=[1, 2, 2, 1], CD=[2, 1, 1, 4], AD=[1, 3, 2, 1])
APART = network(*PAIR, node("L", 0.6))
FORK = [node("A", 0.5), *(node(name, [0.1, 0.9], "A") for name in "BC")]
DIAMOND = network(*FORK, gate("D", "BC", lambda b, c: b != c))
ROUNDED = network(Node("A", list("abc"), [0.33] * 3), node("B", [0.1, 0.5, 0.8], "A"))
CHOICE = network(Node("K", ["p", "q", "none"], [0.3, 0.5, 0.2]), node("X", [1, 1, 0], "K"))
FACTS = network(node("P", 0.3), node("Q", 0.5), node("X", [0, 1, 1, 1], "PQ"))
LABELS = ["(0, 5]", "very high"]
NAMED = network(Node("A", LABELS, [0.7, 0.3]), Node("B", LABELS, [0.9, 0.1, 0.2, 0.8], "A"))
TIED = ["nny", "nyn", "ynn", "nyy", "yny", "yyn"]


def triangle(agreement):
    return field(**dict.fromkeys(["AB", "BC", "AC"], (agreement, 1, 1, agreement)))


def chain(length):
    links = (node(f"X{i}", [0.1, 0.8], [f"X{i - 1}"]) for i in range(1, length))
    return network(node("X0", 0.4), *links)


@any_counter
def test_impossible_evidence_has_probability_zero(solver):
    engine = Engine(COPY, solver=solver)
    assert_partition(engine, {"A": "y", "B": "n"}, 0)
    assert_probability(engine, {"A": "y", "B": "n"}, None, 0)


@any_counter
def test_impossible_evidence_raises_even_where_the_query_does_not_depend_on_it(solver):
    engine, seen = Engine(COPY, solver=solver), {"A": "y", "B": "n"}
    for exact in {False, takes_fractions(engine)}:
        with pytest.raises(ImpossibleEvidence):
            engine.marginals(seen, variables=["C"], exact=exact)
        with pytest.raises(ImpossibleEvidence):
            engine.probability({"C": "y"}, seen, exact=exact)
        with pytest.raises(ImpossibleEvidence):
            engine.joint(["C"], seen, exact=exact)


@any_counter
def test_marginals_name_the_findings_that_clash(solver):
    with pytest.raises(ImpossibleEvidence, match="A=y, O=n") as raised:
        Engine(EITHER, solver=solver).marginals(EITHER_SEEN)
    assert raised.value.conflict == {"O": "n", "A": "y"}


@any_maximiser
def test_mpe_names_the_findings_that_clash(solver):
    with pytest.raises(ImpossibleEvidence) as raised:
        Engine(EITHER, solver=solver).mpe(EITHER_SEEN)
    assert raised.value.conflict == {"O": "n", "A": "y"}


@any_counter
def test_an_impossible_row_is_named_with_its_clash(solver):
    frame = pd.DataFrame([EITHER_SEEN | {"O": "y"}, EITHER_SEEN], index=["fine", "odd"])
    with pytest.raises(ImpossibleEvidence, match=r"row 'odd'.*A=y, O=n"):
        Engine(EITHER, solver=solver).predict_proba(frame)


@any_counter
def test_evidence_below_the_range_of_a_double_is_still_possible(solver):
    engine = Engine(RARE, solver=solver)
    assert_marginal(engine, "C", "y", RARE_SEEN, "16/17")
    assert_partition(engine, RARE_SEEN, "8.5e-400")
    assert engine.predict_proba(pd.DataFrame([RARE_SEEN] * 3))["C", "y"].tolist() == pytest.approx(
        [16 / 17] * 3
    )


@any_counter
def test_a_partition_function_above_the_range_of_a_double(solver):
    engine = Engine(HUGE, solver=solver)
    assert_partition(engine, None, "1.1e401")
    assert_marginal(engine, "A", "y", None, "9/11")


@any_maximiser
def test_explanations_outside_the_range_of_a_double(solver):
    best = assert_mpe(Engine(RARE, solver=solver), RARE_SEEN, ["y"], "8e-400")
    assert best.posterior == pytest.approx(16 / 17)
    best = assert_mpe(Engine(HUGE, solver=solver), None, ["yy"], "6e400")
    assert best.posterior == pytest.approx(6 / 11)


@any_maximiser
def test_mpe_is_not_each_variables_likeliest_state(solver):
    marginals = Engine(MISLEADING).marginals(exact=True)
    assert (marginals["A"]["y"], marginals["B"]["n"]) == (Fraction(3, 5), Fraction(67, 100))
    assert_mpe(Engine(MISLEADING, solver=solver), None, ["nn"], "2/5")


@any_maximiser
def test_a_row_is_not_completed_by_each_variables_likeliest_state(solver):
    frame = pd.DataFrame({"A": [None], "B": [None]}, index=[7])
    completed = Engine(MISLEADING, solver=solver).complete(frame)
    assert completed.to_dict("index") == {7: {"A": "n", "B": "n"}}


@any_maximiser
def test_explaining_many_variables_needs_no_joint_table(solver):
    if solver == "enumerate":
        with pytest.raises(LimitExceeded):
            Engine(chain(40), solver=solver).mpe()
        return
    engine = Engine(chain(40), solver=solver, memory_limit=10**7)
    assert_mpe(engine, None, ["n" * 40], Fraction(3, 5) * Fraction(9, 10) ** 39)


@any_counter
@pytest.mark.parametrize(("states", "seen"), [([1, 2], 1), (["TRUE", "FALSE"], True)])
def test_a_number_or_truth_value_is_a_label_and_not_a_position(solver, states, seen):
    engine = Engine(network(Node("A", states, [0.5, 0.5]), PAIR[1]), solver=solver)
    assert_marginal(engine, "B", "y", {"A": seen}, "1/10")
    assert engine.predict_proba(pd.DataFrame({"A": [seen]}))["B", "y"][0] == pytest.approx(0.1)


@any_counter
def test_an_isolated_node_counts_towards_the_evidence_alone(solver):
    engine = Engine(APART, solver=solver)
    assert_marginal(engine, "A", "y", {"B": "y", "L": "y"}, "24/31")
    assert_partition(engine, {"B": "y", "L": "y"}, "93/500")


@any_maximiser
def test_an_isolated_node_is_explained_too(solver):
    engine = Engine(APART, solver=solver)
    assert_mpe(engine, {"B": "y"}, ["yy"], "0.144")


@any_counter
def test_the_branches_of_a_loop_are_not_taken_for_independent(solver):
    assert_marginal(Engine(DIAMOND, solver=solver), "D", "y", None, "9/50")


@any_counter
@pytest.mark.parametrize("gap", [None, math.nan])
def test_missing_cells_are_unobserved_and_rows_keep_their_index(solver, gap):
    frame = pd.DataFrame({"B": ["y", gap, "n"]}, index=[30, 10, 20], dtype=object)
    predicted = Engine(network(*PAIR), solver=solver).predict_proba(frame, ["A"])
    assert predicted.index.tolist() == [30, 10, 20]
    assert predicted["A", "y"].tolist() == pytest.approx([24 / 31, 3 / 10, 2 / 23])


@any_counter
def test_labels_that_look_like_gaps_are_states(solver):
    model = network(Node("A", ["None", "NA", "nan", "low"], [0.4, 0.3, 0.2, 0.1]))
    frame = pd.DataFrame({"A": ["None", "NA", "nan", None]})
    likelihood = Engine(model, solver=solver).log_likelihood(frame).map(math.exp)
    assert likelihood.tolist() == pytest.approx([0.4, 0.3, 0.2, 1])


def test_a_negative_entry_is_refused_though_its_row_sums_to_one():
    with pytest.raises(ModelError, match=r"'A'.*negative"):
        network(Node("A", 2, [-0.25, 1.25]))


def test_a_row_with_a_wrong_sum_is_named():
    with pytest.raises(ModelError, match=r"'B', row \(A=y\).*sums to 0\.9\b"):
        network(PAIR[0], Node("B", 2, [[0.9, 0.1], [0.2, 0.7]], "A"))


@any_counter
def test_a_rounded_row_is_normalised(solver):
    assert_marginal(Engine(ROUNDED, solver=solver), "B", "y", None, "7/15")


@any_counter
def test_counting_on_a_small_loopy_field(solver):
    engine = Engine(LOOP, solver=solver)
    assert_partition(engine, None, 165)
    assert_marginal(engine, "A", "y", None, "49/165")


@any_maximiser
def test_mpe_of_a_small_loopy_field(solver):
    best = assert_mpe(Engine(LOOP, solver=solver), None, ["nnyy"], 72)
    assert best.posterior == pytest.approx(24 / 55)


@any_counter
def test_counting_when_preferences_cannot_all_hold(solver):
    assert_partition(Engine(triangle(0.5), solver=solver), None, "13/4")


@any_maximiser
def test_mpe_when_preferences_cannot_all_hold(solver):
    best = assert_mpe(Engine(triangle(0.5), solver=solver), None, TIED, "1/2")
    assert best.posterior == pytest.approx(2 / 13)


@any_counter
def test_a_field_of_total_zero_has_no_marginals(solver):
    engine = Engine(triangle(0), solver=solver)
    assert_partition(engine, None, 0)
    with pytest.raises(ImpossibleEvidence, match="every assignment weight zero") as raised:
        engine.marginals({"A": "y"})
    assert raised.value.conflict == {}


@any_maximiser
def test_a_field_of_total_zero_has_no_mpe(solver):
    with pytest.raises(ImpossibleEvidence, match="every assignment weight zero"):
        Engine(triangle(0), solver=solver).mpe()


@any_counter
def test_exclusive_choices_differ_from_independent_facts(solver):
    assert_marginal(Engine(CHOICE, solver=solver), "X", "y", None, "4/5")
    assert_marginal(Engine(FACTS, solver=solver), "X", "y", None, "13/20")
