import math
from fractions import Fraction

import pytest

from bayesat import (
    BayesianNetwork,
    Factor,
    MarkovRandomField,
    ModelError,
    Node,
    UnknownName,
    example,
)

NY = ["n", "y"]
A = Node("A", NY, [0.7, 0.3])


@pytest.mark.parametrize(
    "table",
    [
        [[0.9, 0.1], [0.2, 0.8]],
        ["9/10", Fraction(1, 10), 0.2, "0.8"],
        {"y": [0.2, 0.8], ("n",): {"y": 0.1, "n": 0.9}},
    ],
)
def test_a_table_may_be_nested_flat_or_keyed(table):
    network = BayesianNetwork([Node("B", NY, table, "A"), A])
    assert list(network.parents.items()) == [("B", ("A",)), ("A", ())]
    assert network.table("B").tolist() == [[0.9, 0.1], [0.2, 0.8]]


def test_an_entry_means_itself_over_its_row_sum():
    network = BayesianNetwork([Node("A", 3, [0.33, 0.33, 0.33])])
    assert network.table("A").tolist() == [0.33] * 3
    assert network.exact_tables()[0].tolist() == [Fraction(1, 3)] * 3
    assert network.graph.weights.tolist() == pytest.approx([1 / 3] * 3)


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node("B", NY, [1, 0, -0.25, 1.25], "A"), r"'B', row \(A=y\): the entry -0.25 is negative"),
        (Node("B", NY, [math.nan, "1/3", 1, 0], "A"), r"row \(A=n\): .*not a finite number"),
        (Node("B", NY, [1, 0, 0.5, 0.4], "A"), r"row \(A=y\): it sums to 0.9"),
        (Node("B", NY, [1, 0], "A"), "needs 2 x 2 entries, and has 2"),
        (Node("B", NY, [[1, 0], [1]], "A"), "rows differ in length"),
        (Node("B", NY, {"n": [1, 0]}, "A"), r"nothing is given for \(y\)"),
        (Node("B", NY, [1, 0, 1, 0], "AA"), "did you mean 'A'"),
        (Node("B", NY, [1, 0, 1, 0], "B"), "its own parent"),
        (Node("B", ["n", "n"], [1, 0]), "state 'n' twice"),
        (Node("B", "ny", [1, 0]), "a list or a count"),
        (Node("B", [], []), "no states"),
        (A, "defined twice"),
    ],
)
def test_a_faulty_node_is_named(node, message):
    with pytest.raises(ModelError, match=message) as raised:
        BayesianNetwork([A, node])
    assert raised.value.variable == node.name


def test_a_cycle_is_spelt_out():
    with pytest.raises(ModelError, match="A -> B -> A"):
        BayesianNetwork([Node("A", 1, [1], "B"), Node("B", 1, [1], "A")])


def test_only_ancestors_of_a_query_are_not_barren():
    asia = example("asia")
    barren = asia.barren([asia.names.position("lung")])
    kept = [name for name, flag in zip(asia.variables, barren, strict=True) if not flag]
    assert kept == ["smoke", "lung"]


def test_a_field_counts_its_entries_as_written():
    field = MarkovRandomField({"A": 2, "B": NY}, [Factor(["B", "A"], [3, 1, 0, 2]), Factor([], 5)])
    assert field.variables == {"A": ("0", "1"), "B": ("n", "y")}
    assert field.graph.weights.tolist() == [3, 1, 0, 2, 5]


@pytest.mark.parametrize(
    ("factor", "message"),
    [
        (Factor("A", [1, math.inf]), r"over \(A\), at \(A=y\): .*not a finite number"),
        (Factor(["A", "A"], [1] * 4), "names 'A' twice"),
        (Factor("B", [1, 1]), "no variable 'B'"),
    ],
)
def test_a_faulty_factor_is_named(factor, message):
    with pytest.raises(ModelError, match=message):
        MarkovRandomField({"A": NY}, [factor])


def test_an_unknown_example_lists_the_known():
    with pytest.raises(UnknownName, match="asia, sprinkler"):
        example("alarm")
