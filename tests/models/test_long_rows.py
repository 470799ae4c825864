"""A variable with very many states costs no more than its table."""

from fractions import Fraction

from bayesat import BayesianNetwork, Node
from bayesat.models import network


def test_a_row_is_summed_once_however_many_of_its_entries_are_read(monkeypatch):
    size, converted, convert = 200, [], network.as_fraction
    monkeypatch.setattr(network, "as_fraction", lambda x: converted.append(x) or convert(x))
    rows = [[0.005] * size, [0.01] + [0.005] * (size - 1)]  # the second sums to 1.005
    model = BayesianNetwork([Node("A", 2, [0.5, 0.499]), Node("B", size, rows, "A")])
    entries = [model.exact_entry(position) for position in range(2 + 2 * size)]
    assert entries == [
        *(Fraction(500, 999), Fraction(499, 999)),
        *[Fraction(1, 200)] * size,
        Fraction(2, 201),
        *[Fraction(1, 201)] * (size - 1),
    ]
    assert len(converted) <= len(entries)
