import itertools
import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bayesat import BayesianNetwork, Engine, LimitExceeded, ModelError, Node, NoisyMax, NoisyOr
from bayesat.models.errors import QueryError
from bayesat.relational import RelationalNetwork, combine, equal, relations, variables


def by_definition(causes, leak):
    """The table, from every combination of draws."""
    table = np.zeros([*(len(rows) for rows in causes), len(leak)])
    for states in np.ndindex(table.shape[:-1]):
        rows = [leak, *(rows[state] for rows, state in zip(causes, states, strict=True))]
        for draws in itertools.product(range(len(leak)), repeat=len(rows)):
            table[(*states, max(draws))] += math.prod(map(np.take, rows, draws))
    return table


@settings(max_examples=15)
@given(st.lists(st.integers(1, 3), max_size=4), st.integers(1, 3), st.integers(0, 999))
def test_a_noisy_max_answers_as_its_full_table(sizes, levels, seed):
    random = np.random.default_rng(seed)
    roots = [Node(f"p{i}", n, random.dirichlet([1] * n)) for i, n in enumerate(sizes)]
    causes = {root.name: random.dirichlet([1] * levels, root.states) for root in roots}
    leak = random.dirichlet([1] * levels)
    table = by_definition(list(causes.values()), leak)
    net = BayesianNetwork([NoisyMax("y", levels, causes, leak), *roots])
    full = Engine(
        BayesianNetwork([Node("y", levels, table, list(causes)), *roots]), solver="enumerate"
    )
    assert net.parents == full.model.parents
    assert net.table("y").astype(float) == pytest.approx(table)
    evidence = {"y": levels - 1}
    for name, posterior in full.marginals(evidence).items():
        assert Engine(net).marginals(evidence)[name] == pytest.approx(posterior)
    assert Engine(net).mpe().log_weight == pytest.approx(full.mpe().log_weight)


def faults(count):
    roots = [Node(f"f{i}", ["no", "yes"], [0.99, 0.01]) for i in range(count)]
    alarm = NoisyOr("alarm", ["no", "yes"], {root.name: 0.3 for root in roots}, leak=0.05)
    return BayesianNetwork([*roots, alarm])


def test_200_parents():
    net = faults(200)
    assert net.parents["alarm"] == tuple(f"f{i}" for i in range(200))
    assert list(net.parents) == list(net.variables)
    assert net.noisy["alarm"].leak == 0.05
    quiet = 0.95 * 0.997**199
    expected = 0.01 * (1 - 0.7 * quiet) / (1 - 0.997 * quiet)
    assert Engine(net).marginals({"alarm": "yes"})["f77"]["yes"] == pytest.approx(expected)
    with pytest.raises(LimitExceeded, match="'alarm', with 200 parents"):
        net.table("alarm")


def test_explanations_sum_the_hidden_nodes_out():
    net = faults(12)
    assert net.hidden
    best = Engine(net).mpe({"alarm": "yes", "f0": "yes", "f11": "yes"}, exact=True)
    assert best.weight == Fraction("0.99") ** 10 / 10**4 * (1 - Fraction("0.4655"))


def test_strengths_by_state():
    cause = Node("a", ["yes", "no"], [0.5, 0.5])
    net = BayesianNetwork([cause, NoisyOr("y", 2, {"a": {"yes": "1/3"}})])
    assert net.table("y")[:, 1].tolist() == [Fraction(1, 3), 0]


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (NoisyOr("y", 3, {}), "'y': a noisy-or has two states"),
        (NoisyOr("y", ["yes", "no"], {}), "absent and then present"),
        (NoisyOr("y", 2, {"a": 1.5}), "'y', parent 'a': 1.5 is not a probability"),
        (NoisyOr("y", 2, {"a": math.nan}), "'y', parent 'a': nan is not"),
        (NoisyOr("y", 2, {"b": 0.5}), "parent 'b': .* as in {'yes': 0.5}"),
        (NoisyOr("y", 2, {"c": 0.5}), "'y', parent 'c': the model has no variable"),
        (NoisyOr("y", 2, {"y": 0.5}), "its own parent"),
        (NoisyOr("y", 2, {}, leak=-1), "'y', leak"),
        (NoisyMax("y", 2, {"a": [[1, 0]]}), "parent 'a': it needs 2 rows of 2"),
        (NoisyMax("y", 2, {"a": [[1, 0], [0.5, 0.1]]}), "parent 'a': .* not a distribution"),
    ],
)
def test_faults_are_named(node, message):
    with pytest.raises(ModelError, match=message):
        BayesianNetwork([Node("a", 2, [0.5, 0.5]), Node("b", ["yes", "no"], [0.5, 0.5]), node])


def test_a_shared_hidden_cause_leaves_no_table():
    copies = [Node(name, 2, np.eye(2), "h") for name in "ab"]
    with pytest.raises(QueryError, match="shares a hidden cause"):
        BayesianNetwork(copies, hidden=[Node("h", 2, [0.5, 0.5])]).table("a")


def test_a_ground_network_shows_atoms_as_parents():
    (x, y), (cause, effect) = variables("X Y"), relations("cause effect")
    either = combine("noisy-or", 0.5 * cause(y), over=y, where=equal(y, y))
    net = RelationalNetwork({cause(x): 0.1, effect(): either}, 8).ground()
    assert net.hidden
    assert set(net.parents["effect()"]) == net.variables.keys() - {"effect()"}
    assert net.table("effect()")[..., 0] == pytest.approx(0.5 ** np.indices([2] * 8).sum(0))


def test_states_may_be_listed_from_the_highest():
    rows, leak = np.array([[1, 0, 0], [0.2, 0.3, 0.5]]), [0.9, 0.1, 0]
    roots = [Node(f"C{i}", 2, [0.5, 0.5]) for i in range(9)]
    for leak_down, none in (leak[::-1], 0.9), (None, 1):
        causes = {root.name: rows[:, ::-1] for root in roots}
        node = NoisyMax("E", ["high", "mild", "none"], causes, leak_down, descending=True)
        engine = Engine(BayesianNetwork([*roots, node]))
        below = [1, 0.75**9, none * 0.6**9, 0]  # each cause stays below with 1/2 + its own half
        assert list(engine.marginals()["E"].values()) == pytest.approx(-np.diff(below))
        assert engine.sensitivity({"E": "high"}).posterior == pytest.approx(1 - 0.75**9)
