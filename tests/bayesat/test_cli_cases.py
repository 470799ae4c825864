import gzip
from pathlib import Path

import pandas as pd
import pytest

import bayesat
from bayesat import cli
from bayesat.cli import cases
from bayesat.models import case_files
from bayesat.models.formats.spreadsheet import defused

pytestmark = pytest.mark.usefixtures("each_reader")

CLEAN = "id,smoke\n007,yes\n1e3,\n"
ANSWER = "id,smoke,P(lung=yes),P(lung=no)\n007,yes,0.1,0.9\n1e3,,0.055,0.945\n"


@pytest.fixture
def ask(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cases, "_CELLS_PER_BLOCK", 1)

    def ask(content, *options, model="asia"):
        Path("in.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
        return cli.run(["marginals", model, "--cases", "in.csv", *options])

    return ask


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ", "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        f"Ward 3,\n,\n{CLEAN},\n\n",
        "Details,\n# Exported: May\nSmoke\n" + CLEAN,
        '"id","smoke"\n"007","yes",\n"1e3",""',
    ],
)
def test_files_as_spreadsheets_save_them(ask, capsys, text):
    assert ask(text, "-v", "lung") == 0
    assert capsys.readouterr() == (ANSWER, "bayesat: not variables, so copied as text: 'id'\n")


def test_rows_over_many_blocks_agree_with_the_enumerator(ask):
    rows = [(smoke, xray) for smoke in ("yes", "no", "") for xray in ("yes", "", "no")] * 5
    assert ask("smoke,xray\n" + "".join(f"{s},{x}\n" for s, x in rows), "-o", "out.tsv.gz") == 0
    oracle = bayesat.Engine(bayesat.example("asia"), solver="enumerate")
    seen = [{k: v for k, v in zip(("smoke", "xray"), row, strict=True) if v} for row in rows]
    expected = [oracle.marginals(each)["tub"]["yes"] for each in seen]
    assert pd.read_csv("out.tsv.gz", sep="\t")["P(tub=yes)"].tolist() == pytest.approx(expected)


def test_the_index_that_pandas_writes_is_no_title(ask, capsys):
    assert ask(",lung\n0,yes\n1,\n", "--fill") == 0
    assert capsys.readouterr().out == ",lung\n0,yes\n1,no\n"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('id,smoke\n"a\nb",no\n' + "1,no\n" * 40 + "2,yse\n", "in.csv, line 44, column 'smoke'"),
        ("lung,either\nno,no\n\nyes,no\n", "in.csv, line 4: "),
        ("id,smokes,xray\n1,no,no\n", "line 1: column 'smokes' is nearly the variable 'smoke'"),
        ("smoke,Smoke\nno,no\n", "columns 1 and 2 are both 'smoke'"),
        ("yes,no\nno,no\n", "names no variable"),
        ("id,smoke\n1,no\n2\n", "line 3: expected 2 cells, and found 1"),
        ('smoke,id\nno,"1\nno,2\n', "line 2: a quote may be left open"),
        (b"id,smoke\n\xe9,no\n", "save the file as UTF-8"),
        (gzip.compress(b"smoke\nno\n"), "save the file as UTF-8"),
        ("", "no rows"),
    ],
    ids=range(10),
)
@pytest.mark.parametrize("options", [["--fill"], ["-v", "tub"]])
def test_a_bad_file_is_named_and_leaves_the_old_output(ask, capsys, content, message, options):
    Path("out.csv").write_text("old")
    assert ask(content, *options, "-o", "out.csv") == ask(content, *options) == 1
    printed = capsys.readouterr()
    assert message in printed.err
    assert not printed.out
    assert Path("out.csv").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["in.csv", "out.csv"]


def test_filled_formulas_stay_text_and_can_be_read_again(ask):
    bayesat.save(bayesat.BayesianNetwork([bayesat.Node("A", ["+", "-"], [0.9, 0.1])]), "a.bif")
    options, written = ("--fill", "-o", "out.csv"), "'@id,A\n-3,'+\n\"'=1;=2\",'-\n"
    for text in '@id,A\n-3,\n"=1;=2",-\n', written:
        assert ask(text, *options, model="a.bif") == 0
        assert Path("out.csv").read_text() == written


def test_only_formulas_are_defused():
    for text in "=A1", "+A1", "-3+A1", "@SUM(A1)", " =A1", "\tA1", "-inf":
        assert defused(text) == f"'{text}"
    for text in "-3", "+.5", "-1e-9", "-2,5", "a=b", "":
        assert defused(text) == text


def test_a_row_of_group_names_is_a_title(ask, capsys):
    assert ask("Patient,,Findings\nid,ward,smoke\n1,A,no\n", "--fill") == 0
    assert capsys.readouterr().out == "id,ward,smoke\n1,A,no\n"


def test_empty_rows_are_cases_across_pieces(ask, capsys, monkeypatch):
    monkeypatch.setattr(case_files, "_PIECE", 12)
    assert ask("smoke,lung\nno,\n" + ",\n" * 40 + "yes,\n" + ",\n" * 40, "--fill") == 0
    assert capsys.readouterr().out == "smoke,lung\n" + "no,no\n" * 41 + "yes,no\n"


@pytest.mark.parametrize("row", ["TRUE;1.0;0,5;Zu\u0308rich", "True ;1,00;5E-01;ZÜRICH"])
def test_cells_as_spreadsheets_rewrite_them(ask, capsys, row):
    states = {"A": ["false", "true"], "B": [2, 1], "C": [5, 0.5], "D": ["Bern", "Zürich"]}
    nodes = [bayesat.Node(name, own, [0.5, 0.5]) for name, own in states.items()]
    child = bayesat.Node("E", 2, [[1, 0]] * 15 + [[0.25, 0.75]], list(states))
    bayesat.save(bayesat.BayesianNetwork([*nodes, child]), "m.bif")
    assert ask(f"A;B;C;D\n{row}\n", "-v", "E", model="m.bif") == 0
    assert capsys.readouterr().out.endswith(",0.25,0.75\n")


def test_findings_and_interventions_hold_for_all_rows(ask, capsys):
    assert ask("bronc\nyes\n", "-v", "lung", "-e", "smoke=no") == 0
    assert capsys.readouterr().out == "bronc,P(lung=yes),P(lung=no)\nyes,0.01,0.99\n"
    assert ask("id,lung\n1,\n", "--fill", "-e", "either=yes", "-e", "tub=no") == 0
    assert capsys.readouterr().out == "id,lung\n1,yes\n"
    assert ask("asia\nno\n", "-v", "smoke", "--do", "bronc=yes") == 0
    assert capsys.readouterr().out.endswith("no,0.5,0.5\n")
    for options, cause in [
        (["-e", "smoke=no"], "'smoke' has a column, and is also given for all rows"),
        (["--do", "smoke=no"], "'smoke' has a column"),
        (["-e", "xray=yes:1,no:2"], "a finding is one state"),
    ]:
        assert ask(CLEAN, *options) == 1
        assert cause in capsys.readouterr().err


def test_a_column_of_states_under_another_name_is_not_passed_over(ask, capsys):
    text = "xray,Is a smoker\n,yes\n"
    assert ask(text, "-v", "lung") == 1
    assert "such as 'smoke'; correct its name, or pass --copy 'Is a" in capsys.readouterr().err
    assert ask(text, "-v", "lung", "--copy", "Is a smoker") == 0
    assert capsys.readouterr() == (
        "xray,Is a smoker,P(lung=yes),P(lung=no)\n,yes,0.055,0.945\n",
        "",
    )
    assert ask(CLEAN, "--copy", "idd") == 1
    assert "no column 'idd'" in capsys.readouterr().err


def test_a_frame_may_hold_an_id_but_no_other_column():
    engine = bayesat.Engine(bayesat.example("asia"))
    frame = pd.DataFrame({"id": [1, 2], "smoke": ["yes", None], "lung": [None, "yes"]})
    assert engine.predict_proba(frame, "lung")["lung", "yes"].tolist() == pytest.approx([0.1, 1])
    assert engine.complete(frame).to_numpy().tolist() == [[1, "yes", "no"], [2, "yes", "yes"]]
    assert len(engine.log_likelihood(frame.rename(columns={"id": "PatientID"}))) == 2
    for title in "smokes", "habit", "thyroid":
        with pytest.raises(bayesat.UnknownName, match=f"no variable '{title}'.*drop it"):
            engine.log_likelihood(frame.assign(**{title: [True, None]}))
    with pytest.raises(bayesat.UnknownName, match="no variable 'id'"):
        engine.predict_proba(frame[["id"]])


def test_samples_are_read_back_under_their_own_names(ask):
    network = bayesat.BayesianNetwork([bayesat.Node("@A", ["+", "a,b"], [0.5, 0.5])])
    bayesat.save(network, "a.bif")
    assert cli.run(["sample", "a.bif", "--seed", "1", "-o", "drawn.csv"]) == 0
    assert bayesat.fit({}, "drawn.csv").variables == network.variables
    assert ask(Path("drawn.csv").read_text(), model="a.bif") == 0


def test_marks_of_a_gap_can_be_declared(ask, capsys):
    text = '"id","smoke","lung"\n1,NA,"yes"\n'
    assert ask(text, "--fill") == 1
    assert "--missing" in capsys.readouterr().err
    assert ask(text, "--fill", "--missing", "NA") == 0
    assert capsys.readouterr().out == "id,smoke,lung\n1,yes,yes\n"
    assert ask("smoke\nNA\n", "-v", "lung", "--missing", "NA") == 0
    assert capsys.readouterr().out.endswith("NA,0.055,0.945\n")
    assert ask("smoke\n", "--fill", "--missing", "NA") == 0
    assert ask("xray,habit\nno,NA\nno,yes\n", "--missing", "NA") == 1


def test_numbers_under_another_name_are_an_id_only_if_it_says_so(ask, capsys):
    bayesat.save(bayesat.BayesianNetwork(bayesat.Node(n, 2, [0.2, 0.8]) for n in "AB"), "a.bif")
    assert ask("A,case id\n0,1\n", "-v", "B", model="a.bif") == 0
    assert capsys.readouterr().out.endswith("0,1,0.2,0.8\n")
    for rows in "0,1", "0,0\n0,1\n0,NA":
        assert ask(f"A,second\n{rows}\n", model="a.bif") == 1
        assert "holds the states" in capsys.readouterr().err


def test_a_roughly_named_column_of_few_values_is_refused(ask, capsys):
    assert ask("xray,smoking\n" + "yes,\n" * 1000 + "yes,TRUE\n") == 1
    assert "named like the variable 'smoke'" in capsys.readouterr().err


def test_a_number_marks_a_gap_however_it_is_spelt(ask, capsys):
    assert ask("smoke\n-9.0\n", "-v", "lung", "--missing=-9") == 0
    assert capsys.readouterr().out.endswith("-9.0,0.055,0.945\n")


def test_a_result_never_replaces_a_model(ask, capsys):
    bayesat.save(bayesat.example("asia"), "other.bif")
    assert cli.run(["marginals", "sprinkler", "-o", "other.bif"]) == 1
    assert "would replace a model" in capsys.readouterr().err
    assert bayesat.load("other.bif") == bayesat.example("asia")
