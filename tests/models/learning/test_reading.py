import csv
import gzip
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat import BayesianNetwork, Node
from bayesat.models.errors import BayesatError, FileError, QueryError, UnknownName
from bayesat.models.learning import reading_files
from bayesat.models.learning.reading import read_data

pytestmark = pytest.mark.usefixtures("each_reader")


def cells(dataset):
    return {
        name: [states[code] if code >= 0 else None for code in codes]
        for name, states, codes in zip(dataset.names, dataset.states, dataset.codes, strict=True)
    }


@pytest.fixture
def read(tmp_path):
    def read(text, name="data.csv", **options):
        path = tmp_path / name
        path.write_bytes(gzip.compress(text.encode()) if ".GZ" in name else text.encode())
        return read_data(path, **options)

    return read


ARFF = """% a comment
@RELATION r
@attribute 'A' {x, 'y', z}
@ATTRIBUTE B numeric
@data
x,1
% another
'y', ?

x,2
"""


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", "A,B\nx,1\ny,\nx,2"),
        ("a.CSV.GZ", "A,B\nx,1\ny,?\nx,2\n"),
        ("a.csv", "\ufeffA;B\r\nx;1\r\ny;*\r\nx;2\r\n"),
        ("a.csv", ' A , "B"\n x, 1 \n"y",""\nx ,"2"\n'),
        ("a.csv", ",,,\n,A,,B\n,x,,1\n\n,,,\n,y,,\n  \n,x,,2\n,,,\n"),
        ("a.csv", '"Survey, May"\n\nA,B\nx,1\ny,\nx,2\n'),
        ("a.csv", "Survey, May;\nA;B\nx;1\ny;\nx;2\n"),
        ("a.csv", "sep=;\nA;B\nx;1\ny;\nx;2\n"),
        ("a.csv", "A,B\nx,1\n,,,,\ny,\nx,2\n"),
        ("a.csv", "A,B\nx,1,\ny,,\nx,2,\n"),
        ("a.csv", '"sep=|"\nA|B\nx|1\ny|\nx|2\n'),
        ("a.csv", 'A,B\r\r\n"x" ,1\r\r\ny,\r\r\nx,2\r\r\n'),
        ("a.tsv", "A\tB\nx\t1\ny\t\nx\t2\n"),
        ("a.dat", "# note\nA  B\n2\t2\n x 1 \ny ?\n\nx 2\n"),
        ("a.Arff", ARFF),
    ],
)
def test_every_form_of_a_table_reads_alike(read, name, text):
    assert cells(read(text, name)) == {"A": ["x", "y", "x"], "B": ["1", None, "2"]}


@given(
    rows=st.lists(
        st.lists(
            st.sampled_from(["a", "b,c", "d;e", 'f"g', "h\ni", "é", ""]), min_size=3, max_size=3
        ),
        max_size=6,
    ),
    delimiter=st.sampled_from(",;\t"),
)
def test_what_the_csv_module_writes_comes_back(tmp_path_factory, rows, delimiter):
    rows = [*rows, ["a", "a", "a"]]
    path = tmp_path_factory.getbasetemp() / "written.csv"
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, delimiter=delimiter).writerows(["XYZ", *rows])
    expected = {n: [row[i] or None for row in rows if any(row)] for i, n in enumerate("XYZ")}
    assert cells(read_data(path)) == expected


def test_words_for_nothing_are_states_unless_named(read):
    text = "A\nNone\nNone\nNA\nnan\nlow\n"
    assert cells(read(text)) == {"A": ["None", "None", "NA", "nan", "low"]}
    assert cells(read(text, missing="NA")) == {"A": ["None", "None", None, "nan", "low"]}
    assert read(text, missing=["NA", "nan"]).states == (("low", "None"),)
    assert cells(read("A\n1\n-9\n?\n", missing=-9)) == {"A": ["1", None, None]}


def test_a_frame_keeps_categories_and_orders_the_rest():
    frame = pd.DataFrame(
        {
            "level": pd.Categorical(["high", None, "low"], ["low", "mid", "high"]),
            "count": [10, np.nan, 2],
            "name": ["a10", "a2", " a2"],
            7: [True, False, True],
            "signed": [-1, -2.5, 0],
        }
    )
    dataset = read_data(frame)
    assert dict(zip(dataset.names, dataset.states, strict=True)) == {
        "level": ("low", "mid", "high"),
        "count": ("2", "10"),
        "name": ("a2", "a10"),
        "7": ("False", "True"),
        "signed": ("-2.5", "-1", "0"),
    }
    assert dataset.codes.tolist() == [[2, -1, 0], [1, -1, 0], [1, 0, 0], [1, 0, 1], [1, 0, 2]]
    assert read_data(dataset) is dataset


def test_a_dash_that_may_be_a_state_is_no_unit(read):
    assert cells(read("A,B\n,-\nx,+\n"))["B"] == ["-", "+"]
    assert cells(read("A,B\nx,-\ny,1\n"))["B"] == ["-", "1"]


def test_declared_states_are_kept(read):
    assert read(ARFF, "a.arff").states[0] == ("x", "y", "z")
    states = read("A B C\n3 2 3\n0 2 b\n0 1 a\n", "a.dat").states
    assert states == (("0", "1", "2"), ("1", "2"), ("a", "b", "unseen1"))


def test_without_a_header_columns_are_numbered(read):
    assert cells(read("x,\ny,1\n", header=False)) == {"0": ["x", "y"], "1": [None, "1"]}
    assert cells(read("0,1,2\n0,1,1\n1,0,0\n"))["2"] == ["1", "0"]
    assert read("2019,2020\nup,down\n").names == ("2019", "2020")


NUMBERS = "".join(f"{n / 4},a\n" for n in range(40))
NAMES = "".join(f"p{n},a\n" for n in range(40))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "A,B,C\n,-,(kg)\nx,1,2\ny,2,3\n", "line 1: .*looks like units"),
        ("a.csv", "A,B\nx,1\n\ny\n", "a.csv, line 4: expected 2 cells"),
        ("a.csv", 'A,B\n"x\ny",1\ny,2,3\n', "a.csv, line 4: expected 2 cells"),
        ("a.csv", 'A,B\nx,1\ny,"2\nx,1\n', "line 3: a quote may be left open"),
        ("a.csv", "x,1\ny,2\nx,3\n", "line 1: .*header=False"),
        ("a.csv", "A,B\n", "no rows"),
        ("a.csv", "\n \n", "no rows"),
        ("a.csv", "A,A\nx,y\n", "2 columns are named 'A'"),
        ("a.csv", ",A,B\n0,x,y\n", "column 1 has no name"),
        ("a.csv", "A,B\nx,\ny,?\n", "'B' has no value"),
        ("a.csv", "A\nyes\nYes\n", "line 2: column 'A': 'yes' is elsewhere spelt 'Yes'"),
        ("a.csv", "A\n\xe9\ne\u0301\n", "elsewhere spelt"),
        ("a.csv", "A,B\nx,1\ny,2\nTotal,3\n", "line 4: the row 'Total'"),
        ("a.csv", "A\n1\n1.0\n", "'1.0' is elsewhere spelt '1'"),
        ("a.csv", "A,B\n" + NUMBERS, "'A' looks continuous.*bins=3"),
        ("a.csv", "A,B\n" + NAMES, "'A' looks like an identifier"),
        ("a.csv", "A\n" + "\n".join(map(str, range(12))), "'A' looks like an identifier"),
        ("a.dat", "A B\nx y\nx y\n", "line 2: expected 2 arities"),
        ("a.dat", "A B\n2 2\n0 1\n0\n", "line 4: expected 2 cells"),
        ("a.dat", "A B\n2 2\n0 1 1\n", "line 3: expected 2 cells"),
        ("a.dat", "A B\n1 2\n0 1\n1 1\n", "'A' has the arity 1, but 2 values"),
        ("a.arff", ARFF + "w,1\n", "line 11: 'w' is not among the declared values of 'A'"),
        ("a.arff", ARFF + "{0 x}\n", "line 11: sparse"),
        ("a.arff", "A,B\nx,1\n", "@attribute"),
        ("a.csv", "A B\nx 1\ny 2\n", "separated by spaces"),
        ("a.csv", "A,B\nx,1\nA,B\ny,2\n", "line 1: .*the copy on line 3"),
        ("a.csv", 'A,B\nx,"1\ny,2\nx,"3\ny,4\n', "line 2: a quote may be left open"),
        ("a.csv", 'A,B\n"x,y",1\nz\n', "line 3: expected 2 cells"),
        ("a.csv", "A,B\nx,1\ny\0,2\n", "line 3: the byte 0x00"),
        ("a.csv", "A,B", "no rows"),
        ("a.csv", "Survey, May\nA,B,C\nx,1,u\n", "line 2: expected 2 cells.*a title"),
        ("a.csv", "Survey, May\n\nA,B\n" + "x,1\ny,2\n" * 10, "line 3: .*looks like the header"),
        ("a.xlsx", "", r"ends in \.csv"),
    ],
)
def test_a_doubtful_file_is_refused_with_its_cause(read, name, text, message):
    with pytest.raises(FileError, match=message):
        read(text, name)


def test_a_doubtful_column_can_be_declared_categorical(read):
    assert len(read("A,B\n" + NAMES, bins={"A": None}).states[0]) == 40
    assert set(read("A\nAA\nAa\naa\n", bins={"A": None}).states[0]) == {"AA", "Aa", "aa"}


def test_bins_by_count_and_by_edges(read):
    dataset = read("A,B\n" + NUMBERS, bins=4)
    assert dataset.states == (("<2.4", "2.4..5", "5..7.4", ">=7.4"), ("a",))
    assert np.bincount(dataset.codes[0]).tolist() == [10] * 4
    ages = pd.DataFrame({"age": [17, 18, 64.5, 65, None]})
    expected = ["<18", "18..65", "18..65", ">=65", None]
    assert cells(read_data(ages, bins={"age": [18, 65]})) == {"age": expected}
    assert cells(read("A;B\n1,5;a\n2,25;a\n", bins={"A": [2]}))["A"] == ["<2", ">=2"]


@given(st.lists(st.floats(-1e9, 1e9), min_size=1, max_size=30), st.integers(2, 6))
def test_bins_keep_order_and_are_never_empty(values, count):
    dataset = read_data(pd.DataFrame({"A": sorted(values)}), bins={"A": count})
    assert (np.diff(dataset.codes[0]) >= 0).all()
    assert len(set(dataset.codes[0])) == len(dataset.states[0]) <= count


@pytest.mark.parametrize("cuts", [1, 2.5, [], [2, 1], [1, np.nan], "many", True])
def test_bad_bins_are_refused(cuts):
    with pytest.raises(QueryError, match="the bins of 'A'"):
        read_data(pd.DataFrame({"A": [1, 2]}), bins={"A": cuts})


def test_bins_need_numbers_and_known_columns(read):
    with pytest.raises(BayesatError, match=r"line 2: column 'A': .*missing=\['NA'\]"):
        read("A,B\nNA,a\n" + NUMBERS, bins=2)
    with pytest.raises(UnknownName, match="did you mean 'age'"):
        read("age\n1\n", bins={"agee": 2})


def test_the_public_files_have_their_published_shapes(data):
    folder = data / "learning"
    reference = pd.read_csv(folder / "reference.tsv", sep="\t").dropna(subset="rows")
    for row in reference.drop_duplicates("file").itertuples():
        dataset = read_data(folder / row.file, header=".csv" not in row.file)
        assert dataset.codes.shape == (row.variables, row.rows)
        if ".csv" in row.file:
            with pytest.raises(FileError, match="header=False"):
                read_data(folder / row.file)
    votes = read_data(folder / "vote.arff")
    assert (votes.codes.shape, votes.missing_cells) == ((17, 435), 392)


@given(
    rows=st.lists(
        st.lists(st.sampled_from(["a", "b,c", 'd"\n\ne', "07", ""]), min_size=2, max_size=2)
    ),
    length=st.integers(8, 40),
)
def test_pieces_may_end_anywhere(tmp_path_factory, rows, length):
    rows, path = [*rows, ["a", "a"]], tmp_path_factory.getbasetemp() / "pieces.csv"
    with path.open("w", newline="") as stream:
        csv.writer(stream).writerows([["left", "right"], ["a", "a"], *rows])
    rows = [row for row in [["a", "a"], *rows] if any(row)]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reading_files, "_PIECE", length)
        assert [*cells(read_data(path)).values()] == [[r[i] or None for r in rows] for i in (0, 1)]
        lines = path.read_text().count("\n")
        path.write_text(path.read_text() + "short\n")
        with pytest.raises(FileError, match=f"line {lines + 1}: expected 2 cells"):
            read_data(path)


def test_cells_stay_as_they_are_written(read):
    assert read("A B\n2 2\n007 true\n1e3 false\n", "a.dat").states == (
        ("007", "1e3"),
        ("false", "true"),
    )
    assert cells(read("'@A\n'+\n'-\n'tis\n")) == {"@A": ["+", "-", "'tis"]}


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_named(tmp_path, encoding):
    (path := tmp_path / "a.txt").write_text("A\tB\né\t1\n", encoding)
    with pytest.raises(FileError, match="save the file as UTF-8"):
        read_data(path)


def test_semicolons_win_over_decimal_commas(read):
    expected = {"0": ["1,5", "2,5"], "1": ["0,25", "7,5"]}
    for title in "", "sep=;\n":
        assert cells(read(title + "1,5;0,25\n2,5;7,5\n", header=False)) == expected


@pytest.mark.parametrize("numbers", [["1", "2", "3"], [str(n / 4) for n in range(40)]])
@pytest.mark.parametrize("stray", ["n/a", "NA", "nan", "NULL", "-", "#DIV/0!", "12 kg", "$5"])
def test_a_stray_cell_among_numbers_is_named(read, numbers, stray):
    column = [*numbers[:2], stray, *numbers[2:], "?"]
    text = "\n".join(["W", *column])
    for options in {}, {"bins": 3}, {"bins": {"W": 3}}:
        with pytest.raises(FileError, match=f"line 4: column 'W': {re.escape(repr(stray))} is "):
            read(text, **options)
    with pytest.raises(QueryError, match=f"row 12, column 'W': {re.escape(repr(stray))} is "):
        read_data(pd.DataFrame({"W": column}, range(10, 10 + len(column))))
    assert read(text, missing=stray, bins=3).missing_cells == 2
    assert cells(read(text, bins={"W": None}))["W"] == [*column[:-1], None]


def test_every_mark_of_a_gap_is_offered_at_once(read):
    with pytest.raises(FileError, match=re.escape("(--missing='#N/A' --missing=n/a)")):
        read("W\n1\n#N/A\nn/a\n2\n", bins={"W": 2})


def test_amounts_with_units_and_errors_are_no_labels(read):
    with pytest.raises(FileError, match="line 2: column 'W': '0 kg' is not a plain number"):
        read("W\n" + "".join(f"{n} kg\n" for n in range(300)) * 3)
    with pytest.raises(FileError, match="line 3: column 'A': '#REF!' is a spreadsheet's error"):
        read("A\nlow\n#REF!\nhigh\n")


@pytest.mark.parametrize(
    "states",
    [
        ("0", "1", "2", "3+"),
        ("2", "4", "5more", "more"),
        ("1", "2", "2a"),
        ("5 mg", "10 mg", "None"),
    ],
)
def test_labels_that_hold_numbers_are_states(read, states):
    assert read("\n".join(["A", *states])).states == (states,)


@pytest.mark.parametrize(
    "column",
    [
        "61.5|1,090.5|1,000,000",
        "61,5|1.090,5|1.000.000",
        "61,5|1\xa0090,5|1 000 000",
        "\uff16\uff11.5|1'090.5|1E6",
    ],
)
def test_numbers_as_spreadsheets_format_them(read, column):
    text = "W;B\n" + "".join(f"{number};a\n" for number in column.split("|"))
    assert read(text, bins={"W": [61.5, 62, 1090.5, 1091, 1e6]}).codes[0].tolist() == [1, 3, 5]


@pytest.mark.parametrize("rows", ["61,5;a\n1.090;a\n", "61.5;a\n1,090;a\n"])
def test_a_mark_that_may_group_thousands_is_not_guessed(read, rows):
    with pytest.raises(FileError, match=r"line 3: column 'W': '1.090' is not a plain number"):
        read("W;B\n" + rows, bins={"W": [100]})


@pytest.mark.parametrize("mark", [-9, -9.0, "-9"])
@pytest.mark.parametrize("text", ["w,x\n60.5,a\n-9.0,a\n", "w;x\n60,5;a\n-9,0;a\n"])
def test_a_number_marks_a_gap_however_it_is_spelt(read, text, mark):
    assert cells(read(text, missing=[mark], bins={"w": [70]}))["w"] == ["<70", None]


@pytest.mark.parametrize("rows", ["950;a\n1.200;b\n", "2.100;0,5\n1.200;1\n"])
def test_a_dot_that_may_group_thousands_is_refused(read, rows):
    with pytest.raises(FileError, match="may group thousands"):
        read(f"pay;x\n{rows}", bins={"pay": [1000]})
    proven = read(f"pay;x\n{rows}2.5;c\n", bins={"pay": [1000]})
    assert cells(proven)["pay"] == ["<1000"] * 3


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("My survey\nA\n" + "yes\nno\n" * 10, "line 2: this row looks like the header"),
        ("Survey, 2024\nA,B\n" + "yes,no\nno,yes\n" * 5, "line 2: this row looks like the header"),
        ("\ufeffA,B\nyes,no\nno,yes\n" * 2, "remove the copy on line 4"),
        ("A,B\nyes,no\nno,yes\nSource: lab,\n", "line 4: .* a note"),
        ("A,B\nyes,no\nno,yes\n,\nAs of May,\n", "line 5: .* a note"),
    ],
)
def test_titles_and_notes_do_not_become_states(read, text, cause):
    with pytest.raises(FileError, match=cause):
        read(text)


def test_what_only_looks_doubtful_is_read(read):
    gaps = read("a,b\nNA,n/a\n" + "x,y\ny,x\n" * 6, missing=["NA", "n/a"])
    assert gaps.states == (("x", "y"), ("x", "y"))
    model = BayesianNetwork([Node("T", ["car", "bus", "other"], [0.6, 0.35, 0.05])])
    assert cells(read("T\nother\n" + "car\nbus\n" * 10, model=model))["T"][0] == "other"
    weights = read("kg,x\n12.125,a\n100,b\n", bins={"kg": [50]})
    assert cells(weights)["kg"] == ["<50", ">=50"]
    assert cells(read("t\n0\n1\n00\n", missing=["00"]))["t"] == ["0", "1", None]
