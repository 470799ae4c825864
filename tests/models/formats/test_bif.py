from fractions import Fraction

import pytest

from bayesat import BayesianNetwork, FileError, MarkovRandomField, Node, example, load, save

VARIABLES = """\
network demo { }
variable A { type discrete [ 2 ] { n, y }; }
variable B { type discrete [ 2 ] { n, y }; }
variable C { type discrete [ 2 ] { n, y }; }
probability ( A ) { table 0.7, 0.3; }
probability ( B ) { table 0.4, 0.6; }
"""
ROWS = """\
probability ( C | A, B ) {
  (n, n) 0.9, 0.1;
  (y, n) 0.6, 0.4;
  (n, y) 0.2, 0.8;
  (y, y) 0.25, 0.75;
}
"""
CLEAN = VARIABLES + ROWS
EXPECTED = BayesianNetwork(
    [
        Node("A", ["n", "y"], [0.7, 0.3]),
        Node("B", ["n", "y"], [0.4, 0.6]),
        Node("C", ["n", "y"], [0.9, 0.1, 0.2, 0.8, 0.6, 0.4, 0.25, 0.75], ["A", "B"]),
    ]
)


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "net.bif").write_text(text, encoding="utf-8")
        return load(tmp_path / "net.bif")

    return read


DIALECTS = {
    "rows go by their labels": CLEAN,
    "tables before variables": ROWS + VARIABLES,
    "one line": " ".join(CLEAN.split()),
    "no commas": CLEAN.replace(",", ""),
    "tight commas": CLEAN.replace(", ", ","),
    "quoted states": CLEAN.replace("n,", '"n",').replace("y)", '"y")'),
    "default row": CLEAN.replace("(y, n)", "default"),
    "child slowest": VARIABLES + 'probability ("C" "A" "B") {table .9 .2 .6 .25 .1 .8 .4 75E-2;}',
    "comments": CLEAN.replace(";", '; // a " }\n').replace("{", "/* ; {\n // */ {"),
    "properties": CLEAN.replace("; }", '; property "a; }" ; property url = file://x/{y}; }'),
    "fractions": CLEAN.replace("0.25, 0.75", "1/4, 3/4"),
}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_dialects_mean_the_same(read, dialect):
    assert read(DIALECTS[dialect]) == EXPECTED


@pytest.mark.parametrize("state", ["Asy/Patch", "<5", "12+", ">=7.5", "very high", "table", "é"])
def test_states_need_no_quotes(read, state):
    network = read(CLEAN.replace(" y", f" {state}").replace("(y", f"({state}"))
    assert network.variables["A"] == ("n", state)
    assert network.table("C").tolist() == EXPECTED.table("C").tolist()


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("  (y, n) 0.6, 0.4;\n", "", 7, r"'C': the row \(y, n\) is missing"),
        ("(y, y)", "(y,n)", 11, r"row \(y,n\) is given twice"),
        ("(y, y)", "(y)", 11, "should name 2 parent states"),
        ("(y, y)", "(y, yy)", 11, "'B' has no state 'yy'; did you mean 'y'"),
        ("| A,", "| AA,", 7, "no variable 'AA'; did you mean 'A'"),
        ("| A,", "| B,", 7, "names 'B' twice"),
        ("| A,", "| C,", 7, "its own parent"),
        ("0.6, 0.4", "0,6, 0,4", 9, "needs 2 entries, and has 4"),
        ("0.6, 0.4", "-0.25, 1.25", 9, "'C': the entry -0.25 is negative"),
        ("0.6, 0.4", "NaN, 0.4", 9, "not a finite number"),
        ("0.6, 0.4", "1e-400, 1", 9, "outside the range"),
        ("0.6, 0.4", "0.6, 0.4x", 9, "'0.4x' is not a number"),
        pytest.param("0.6,", "0.6" + "1" * 5000, 9, "limit of 4000 digits", id="long"),
        ("0.6, 0.4", "0.6, 0.3", 7, r"row \(A=y, B=n\): it sums to 0.9"),
        ("0.6, 0.4;", "0.6, 0.4", 9, "expected"),
        ("(y, y)", "table 1 1 1 1 0 0 0 0; (y, y)", 7, "both"),
        ("table 0.7, 0.3;", "table 0.7, 0.3; table 1 0;", 5, "'table' is given twice"),
        ("table 0.7, 0.3;", "", 5, "'A': it is empty"),
        ("probability ( B ) { table 0.4, 0.6; }", "", 3, "'B' has no table"),
        ("probability ( B )", "probability ( A )", 6, "'A' has a second table"),
        ("( A ) { table", "( A | C ) { default", 5, "cycle: A -> C -> A"),
        ("variable B", "variable A", 3, "'A' is defined twice"),
        ("variable B", 'variable "B', 3, "never closed"),
        ("variable B", "/* variable B", 3, "never closed"),
        ("B { type discrete", "B { type continuous", 3, "expected 'variable NAME"),
        ("[ 2 ]", "[ 99999999999 ]", 2, "declares 99999999999 states and lists 2"),
        ("{ n, y }", "{ n, n }", 2, "state 'n' twice"),
    ],
)
def test_faults_are_reported_with_line_and_cause(read, old, new, line, cause):
    with pytest.raises(FileError, match=rf"net\.bif, line {line}: .*{cause}"):
        read(CLEAN.replace(old, new))


def test_lines_are_counted_through_comments_and_quotes(read):
    with pytest.raises(FileError, match="line 12"):
        read('/*\n\n*/ network "a\nb" {}' + CLEAN.replace("0.6, 0.4", "0.6"))


def test_a_file_cut_off_anywhere_is_refused(read):
    for end in range(len(CLEAN.rstrip())):
        with pytest.raises(FileError):
            read(CLEAN[:end])
    with pytest.raises(FileError, match=r"line 11: .*cut off"):
        read(CLEAN[:-8])


@pytest.mark.parametrize(
    ("statement", "cause"),
    [
        ("default .5 .5;", "limit of 10,000,000"),
        ("table .5 .5;", f"needs {2**60}"),
        ("", "missing"),
    ],
)
def test_huge_tables_are_refused_before_they_are_built(read, statement, cause):
    names = [f"v{number}" for number in range(60)]
    variables = "".join(f"variable {name} {{ type discrete [2] {{n, y}}; }}" for name in names)
    with pytest.raises(FileError, match=cause):
        read(f"{variables} probability ({' '.join(names)}) {{ {statement} }}")


def test_digits_beyond_a_double_are_kept(read):
    network = read(CLEAN.replace("0.7,", "0.70000000000000000001,"))
    assert network.table("A")[0] == Fraction(7, 10) + Fraction(1, 10**20)


def test_what_bif_cannot_hold_is_not_saved(tmp_path):
    with pytest.raises(FileError, match=r"only Bayesian networks.*\.uai"):
        save(MarkovRandomField({"A": 2}, []), tmp_path / "field.bif")
    with pytest.raises(FileError, match="at least one variable"):
        save(BayesianNetwork([]), tmp_path / "empty.bif")
    assert not list(tmp_path.iterdir())


def test_pgmpy_and_pyagrum_read_what_we_write(tmp_path):
    gum, pgmpy = pytest.importorskip("pyagrum"), pytest.importorskip("pgmpy.readwrite")
    path = str(tmp_path / "asia.bif")
    save(example("asia"), path)
    row = {"bronc": "no", "either": "yes"}
    network = gum.loadBN(path)  # must outlive its tables
    assert network.cpt("dysp")[row].tolist() == pytest.approx([0.7, 0.3])
    assert pgmpy.BIFReader(path).get_model().get_cpds("dysp").get_value(dysp="yes", **row) == 0.7
