from fractions import Fraction

import pytest

from bayesat import (
    BayesianNetwork,
    Factor,
    FileError,
    MarkovRandomField,
    Node,
    example,
    load,
    save,
)

CLEAN = """\
BAYES
3
2 2 2
3
1 0
1 1
3 0 1 2
2 .7 .3
2 .4 .6
8 .9 .1 .2 .8
.6 .4 .25 .75
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "model.uai").write_text(text, encoding="utf-8")
        return load(tmp_path / "model.uai")

    return read


def test_the_last_variable_changes_fastest(read):
    network = read(CLEAN.replace("\n", " # 1 2 3\n\t"))
    assert network.parents == {"0": (), "1": (), "2": ("0", "1")}
    assert network.table("2").tolist() == [[[0.9, 0.1], [0.2, 0.8]], [[0.6, 0.4], [0.25, 0.75]]]


def test_the_tables_of_a_network_come_in_any_order(read):
    assert read("BAYES 2 2 2 2 2 1 0 1 1 4 1 0 .2 .8 2 .4 .6") == BayesianNetwork(
        [Node("0", 2, [1, 0, 0.2, 0.8], "1"), Node("1", 2, [0.4, 0.6])]
    )


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("BAYES 1 2 1 1 0 2 .5 .5000009", BayesianNetwork),
        ("BAYES 1 2 1 1 0 2 .5 .500002", MarkovRandomField),
        ("BAYES 1 2 1 1 0 2 1e308 1e308", MarkovRandomField),
        ("MARKOV 1 2 1 1 0 2 .5 .5", MarkovRandomField),
        ("BAYES 2 2 2 1 1 0 2 .5 .5", MarkovRandomField),
        ("BAYES 2 2 2 2 1 0 1 0 2 .5 .5 2 .5 .5", MarkovRandomField),
        ("BAYES 2 2 2 2 2 0 1 2 1 0 4 1 0 0 1 4 1 0 0 1", MarkovRandomField),
        ("BAYES 1 2 2 1 0 0 2 .5 .5 1 1", MarkovRandomField),
    ],
)
def test_only_a_true_network_loads_as_one(read, text, kind):
    assert type(read(text)) is kind


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("BAYES", "BAYS", 1, "expected MARKOV or BAYES, found 'BAYS'"),
        ("BAYES\n3", "BAYES\n99999999999", 2, "too short for 99999999999 variables"),
        ("2 2 2", "2 0 2", 3, "at least 1"),
        ("2 2 2", "2 2.5 2", 3, "found '2.5'"),
        ("2 2 2", "2 2 99999999999", 3, "more than a file of this size"),
        ("3 0 1 2", "3 0 1 3", 7, r"a variable \(0 to 2\), found '3'"),
        ("3 0 1 2", "3 0 1 1", 7, "variable 1 is listed twice"),
        ("2 .4 .6", "3 .4 .6 0", 9, "needs 2 entries, not 3"),
        (".6 .4", "-.6 .4", 11, "negative"),
        (".8", "nan", 10, "not a finite number"),
        (".8", "1e-400", 10, "outside the range"),
        (" .75", "", 10, "cut off"),
        (".75", ".75\n1", 12, "expected the end of the file"),
        (".75", '.75\n# bayesat: {"variables": {"A', 12, "damaged"),
        (".75", '.75\n# bayesat: {"variables": {"A": ["n"]}}', 12, "does not fit the variables"),
        (".75", '.75\n# bayesat: {"fractions": [[0, 0, "1/3"]]}', 12, "does not fit the tables"),
    ],
)
def test_faults_are_reported_with_line_and_cause(read, old, new, line, cause):
    with pytest.raises(FileError, match=rf"model\.uai, line {line}: .*{cause}"):
        read(CLEAN.replace(old, new))


def test_a_file_that_lacks_any_words_is_refused(read):
    words = CLEAN.split()
    for end in range(len(words)):
        with pytest.raises(FileError, match=r"cut off|empty"):
            read(" ".join(words[:end]))


def test_networks_are_written_normalised_and_default_names_left_out(tmp_path):
    save(BayesianNetwork([Node("0", 3, [0.33, 0.33, 0.331])]), tmp_path / "net.uai")
    *head, a, b, c = (tmp_path / "net.uai").read_text().split()
    assert head == ["BAYES", "1", "3", "1", "1", "0", "3"]
    a, b, c = map(Fraction, (a, b, c))
    assert abs(a + b + c - 1) < 1e-16
    assert (a / b, c / b) == (1, Fraction(331, 330))


def test_a_field_keeps_a_third_and_shows_other_programs_a_decimal(tmp_path):
    save(MarkovRandomField({"0": 2}, [Factor("0", ["1/3", 2])]), tmp_path / "field.uai")
    assert "\n0.3333333333333333 2\n" in (tmp_path / "field.uai").read_text()
    assert load(tmp_path / "field.uai").factors[0].table.tolist() == [Fraction(1, 3), 2]


def test_toulbar2_reads_a_file_with_names(tmp_path):
    problem = pytest.importorskip("pytoulbar2").CFN()
    save(example("sprinkler"), tmp_path / "net.uai")
    problem.Read(str(tmp_path / "net.uai"))
    assert problem.Solve()[0] == [1, 0, 0]  # 0.8 x 0.99 x 0.99
