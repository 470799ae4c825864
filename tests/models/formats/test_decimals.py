"""Numbers in bulk mean what Python's own conversions make of each."""

import gc
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat import BayesianNetwork, FileError, Node, load, save
from bayesat.models.formats import decimals, uai

WORDS = st.one_of(
    st.floats(1e-307, 1e308).map(repr),
    st.builds("{}e{}".format, st.integers(0, 10**22), st.integers(-300, 280)),
    st.builds("0.{:025}".format, st.integers(0, 10**25 - 1)),
    st.sampled_from(["0", "-0", ".5", "1.", "+1", "007", "1/3", "1E5", "9007199254740993"]),
)


def field_of(words):
    """Two tables, of which the second holds the words."""
    return uai.read(f"MARKOV 2 1 {len(words)} 2 1 0 1 1 1 7 {len(words)}\n" + "\n".join(words))


@given(st.lists(WORDS, min_size=1, max_size=6))
def test_a_word_keeps_its_value_and_gets_the_nearest_double(words):
    field, meant = field_of(words), list(map(Fraction, words))
    assert field.graph.weights.tolist() == [7, *map(float, meant)]
    assert field.exact_entry(len(words)) == meant[-1]
    assert field.exact_tables()[1].tolist() == meant
    assert uai.read(uai.write(field)).exact_tables()[1].tolist() == meant


@given(st.lists(st.floats(0, 1e308), min_size=1, max_size=6))
def test_a_float_is_written_as_its_shortest_decimal(row):
    [written] = decimals.decimal_rows(np.array(row))
    assert list(map(Fraction, written.split())) == [Fraction(repr(entry)) for entry in row]


@pytest.mark.parametrize("word", ["true", "null", "[1]", "1,2", "-1", "1e-400", f"0.{'0' * 400}1"])
def test_a_faulty_word_is_found_in_any_piece(monkeypatch, word):
    monkeypatch.setattr(decimals, "_PIECE", 8)
    with pytest.raises(ValueError, match=r"not a number|negative|outside the range") as raised:
        field_of(["0.25"] * 20 + [word, "1"])
    assert raised.value.line == 22


def test_a_long_decimal_is_found_in_any_piece(monkeypatch):
    monkeypatch.setattr(decimals, "_PIECE", 1)
    field = pickle.loads(pickle.dumps(field_of(["1", "2", "0.10000000000000001"])))
    assert field.factors[1].table[2] == Fraction("0.10000000000000001")
    assert not any(factor.table.flags.writeable for factor in field.factors)


def test_long_decimals_follow_their_tables_into_the_variables_order():
    network = uai.read("BAYES 2 2 2 2 1 1 1 0 2 0.30000000000000001 .7 2 .5 .5")
    assert network.table("1").tolist() == [Fraction("0.30000000000000001"), Fraction("0.7")]


def test_quoted_numbers_cannot_shift_a_table(tmp_path):
    text = 'node A { states = ("a" "b"); } potential (A) { data = ("0.5 0.5" "0"); }'
    (tmp_path / "a.net").write_text(text)
    with pytest.raises(FileError, match="2 numbers are needed, and 3 are given"):
        load(tmp_path / "a.net")


def test_default_rows_cannot_multiply_long_numbers(tmp_path):
    names = [f"v{number}" for number in range(20)]
    text = "".join(f"variable {name} {{ type discrete [2] {{n, y}}; }}" for name in names)
    text += f"probability ({' '.join(names)}) {{ default .5 .5{'0' * 3000}; }}"
    (tmp_path / "a.bif").write_text(text)
    with pytest.raises(FileError, match="256 MiB"):
        load(tmp_path / "a.bif")


def test_the_garbage_collector_is_left_as_it_was(tmp_path):
    with pytest.raises(FileError):
        load(tmp_path / "absent.bif")
    assert gc.isenabled()
    gc.disable()
    try:
        save(BayesianNetwork([Node("A", 1, [1])]), tmp_path / "a.bif")
        assert not gc.isenabled()
    finally:
        gc.enable()
