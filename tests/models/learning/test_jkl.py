import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import bayesat
from bayesat.models.errors import FileError
from bayesat.models.learning.jkl import read_jkl, save_scores
from bayesat.models.learning.local_scores import LocalScores

CLEAN = "2\nA 2\n-2.5 0\n-1 1 B#1\nB#1 1\n-3e2 0\n"


def plain(scores):
    return [list(field) for field in scores]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", " \r\n\r\n").replace(" ", "\t"),
        "# by hand\n" + CLEAN.replace("\n", " # note\n").rstrip(),
    ],
)
def test_reading(tmp_path, text):
    (path := tmp_path / "s.jkl").write_bytes(text.encode())
    assert plain(read_jkl(path)) == [["A", "B#1"], [0, 2, 3], [0, 1, 1, 1], [1], [-1, -2.5, -300]]


@given(
    st.lists(st.text() | st.text("a1# \n"), min_size=3, max_size=3, unique=True),
    st.floats(allow_nan=False, allow_infinity=False),
    st.sampled_from(["s.jkl", "s.jkl.gz"]),
)
def test_names_and_digits_survive(tmp_path_factory, names, score, file):
    scores = LocalScores.pack(names, [{(): score, (1, 2): 1 / 3}, {}, {(0,): -score}])
    save_scores(scores, path := tmp_path_factory.mktemp("jkl") / file)
    assert plain(read_jkl(path)) == plain(scores)


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("", 1, "number of variables, but found nothing"),
        ("2\nA 1\n0 0", 2, "after 1 of 2 variables"),
        ("1\nA 2\n0 0", 2, "after 1 of the 2 parent sets"),
        ("1\nA 1\n0 0\nB 0", 4, "end of the file"),
        ("2\nA 0\nA 0", 3, "defined twice"),
        ("1\nA x", 2, "its number of parent sets"),
        ("1\nA 1\n-1,5 0", 3, "found '-1,5 0'"),
        ("1\nA 1\nnan 0", 3, "not a finite number"),
        ("1\nA 1\n0 1 B", 3, "'B' is not a variable"),
        ("1\nA 1\n0 1", 3, "0 are listed"),
        ("1\nA 1\n0 1 A", 3, "its own parent"),
        ("2\nB 0\nA 1\n0 2 B B", 4, "a parent of 'A' is listed twice"),
        ("1\nA 2\n0 0\n1 0", 4, "parent set of 'A' is listed twice"),
        ('1\n# bayesat names: ["a", "b"]\n0 0', 2, "a name of its own"),
    ],
)
def test_faults_are_named(tmp_path, text, line, cause):
    (path := tmp_path / "s.jkl").write_text(text)
    with pytest.raises(FileError, match=cause) as caught:
        read_jkl(path)
    assert caught.value.line == line


def test_absent_file(tmp_path):
    with pytest.raises(FileError, match="No such file"):
        read_jkl(tmp_path / "s.jkl")


def test_pruned_scores_refuse_what_they_would_get_wrong(tmp_path):
    frame = pd.DataFrame({"A": list("nnyy") * 5, "B": list("nyny") * 5, "C": list("nnyy") * 5})
    bayesat.save_scores(pruned := bayesat.local_scores(frame), path := tmp_path / "a.jkl")
    for source in pruned, path:
        assert bayesat.learn(source, required=[("C", "A")]).parents["A"] == ("C",)
        with pytest.raises(bayesat.QueryError, match=r"a ranking may need.*prune=False"):
            bayesat.learn_ranked(source, 3)
        with pytest.raises(bayesat.QueryError, match="prune=False"):
            bayesat.learn(source, required=[("B", "C")])
    arcs = {"required": [("B", "C")]}
    assert "B" in bayesat.learn(bayesat.local_scores(frame, **arcs), **arcs).parents["C"]


def test_a_required_arc_that_costs_something_is_not_proven_from_pruned_scores():
    given = {"a": {(): 0}, "b": {(): 0, ("a",): 1, ("c",): 5, ("a", "c"): 4}, "c": {(): 0}}
    arcs = {"required": [("a", "b")]}
    assert bayesat.learn(bayesat.local_scores(given, prune=False), **arcs).score == 4
    with pytest.raises(bayesat.QueryError, match="a required arc may need"):
        bayesat.learn(bayesat.local_scores(given), **arcs)  # what is left would score 1
