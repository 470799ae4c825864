import gzip
from pathlib import Path

import pandas as pd
import pytest

import bayesat
from bayesat import cli
from bayesat.cli import cases
from bayesat.models.formats.spreadsheet import defused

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


def test_evidence_for_all_rows_is_refused(ask, capsys):
    assert ask(CLEAN, "-e", "xray=yes") == 1
    assert "--cases cannot be combined with --evidence" in capsys.readouterr().err


def test_only_formulas_are_defused():
    for text in "=A1", "+A1", "-3+A1", "@SUM(A1)", " =A1", "\tA1", "-inf":
        assert defused(text) == f"'{text}"
    for text in "-3", "+.5", "-1e-9", "-2,5", "a=b", "":
        assert defused(text) == text
