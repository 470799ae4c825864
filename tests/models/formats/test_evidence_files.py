from fractions import Fraction

import pytest

from bayesat import (
    FileError,
    MarkovRandomField,
    load_evidence,
    load_query,
    save_evidence,
    save_query,
)

MODEL = MarkovRandomField({"A": ["n", "y"], "B": [2, 1], "Größe": ["low", "mid", "high"]}, [])


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("a.evid", "0", {}),
        ("a.evid", "1\n0\n", {}),
        ("a.evid", "1 1 0", {"B": "2"}),
        ("a.evid", "1\n1 1 0", {"B": "2"}),
        ("a.uai.EVID", "2\t2 2\r\n0 1", {"Größe": "high", "A": "y"}),
        ("a.json", '{"B": 1.0, "Größe": ["low", "mid"]}', {"B": "1", "Größe": {"low", "mid"}}),
        ("a.json", '{"B": [1, 2]}', {"B": {"1", "2"}}),
        ("a.json", '{"A": {"y": 0.8, "n": "1/3"}}', {"A": {"n": Fraction(1, 3), "y": 0.8}}),
    ],
)
def test_evidence_comes_back_under_names(tmp_path, name, text, expected):
    (tmp_path / name).write_text(text, encoding="utf-8")
    assert load_evidence(tmp_path / name, MODEL) == expected
    save_evidence(expected, tmp_path / f"{name}.gz", MODEL)
    assert load_evidence(tmp_path / f"{name}.gz", MODEL) == expected


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.evid", "", "empty"),
        ("a.evid", "2 0 1", "cut off"),
        ("a.evid", "1\n3 0", r"line 2: expected a variable \(0 to 2\)"),
        ("a.evid", "1 0 2", r"a state of variable 0 \(0 to 1\)"),
        ("a.evid", "2 0 0 0 1", "two different states"),
        ("a.evid", "2\n1 0 0\n1 0 1", "expected the end of the file"),
        ("a.json", '{\n"A": }', "line 2: it is not JSON"),
        ("a.json", '{\n"A": "yy"}', "line 2: .*did you mean 'y'"),
        ("a.json", '{"A": "y", "A": "n"}', "given twice"),
        ("a.json", '{"A": "y", "a": "n"}', "given twice"),
        ("a.json", '{"A": null}', "takes a state"),
        ("a.json", '{"A": [["y"]]}', "takes a state"),
        ("a.json", '{"A": {"n": 1e-400, "y": 0}}', "outside the range"),
        ("a.json", "[]", "maps variables to states"),
        ("a.query", "2 0 0", "listed twice"),
        ("a.query", "1 3", "0 to 2"),
        ("a.query", "3 0 1", "cut off"),
    ],
)
def test_faults_name_file_and_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(FileError, match=f"{name}.*{cause}"):
        (load_query if name == "a.query" else load_evidence)(tmp_path / name, MODEL)


def test_evid_holds_positions_of_single_states(tmp_path):
    save_evidence({"B": 2, "Größe": {"mid"}}, tmp_path / "a.evid", MODEL)
    with pytest.raises(FileError, match=r"'Größe' as \.json"):
        save_evidence({"Größe": {"low", "mid"}}, tmp_path / "a.evid", MODEL)
    assert (tmp_path / "a.evid").read_text() == "2 1 0 2 1\n"


def test_a_query_keeps_its_order(tmp_path):
    save_query(["Größe", "A"], tmp_path / "a.query", MODEL)
    assert (tmp_path / "a.query").read_text() == "2 2 0\n"
    assert load_query(tmp_path / "a.query", MODEL) == ("Größe", "A")
