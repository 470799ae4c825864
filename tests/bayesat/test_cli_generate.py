import json
import shlex

import pytest

from bayesat import cli


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.cnf").write_text("p cnf 4 4\n1 2 0\n1 3 0\n1 4 0\n2 3 0\n")
    (tmp_path / "w.cnf").write_text("p cnf 1 1\nc p weight 1 0.3 0\n1 0\n")
    (tmp_path / "g.col").write_text("p edge 4 3\ne 1 2\ne 2 3\ne 3 1\n")
    (tmp_path / "colours.txt").write_text("1 red\n2 green\n3 blue\n4 red\n")


def solved(command, capsys):
    """The output of the command that `generate` prints."""
    assert cli.run(["generate", *shlex.split(command)]) == 0
    printed = shlex.split(capsys.readouterr().out.splitlines()[-1])
    assert cli.run([*printed[1:], "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("majsat f.cnf", "7/16"),
        ("maj-2monsat f.cnf", "7/16"),
        ("to-network f.cnf", "7/16"),
        ("to-field sprinkler -e GrassWet=yes", "1149/6250"),
        ("to-field sprinkler -e Rain=yes,no", "1"),
        ("majority-test sprinkler --event Rain=yes --threshold 0.3", "3/4"),
        (
            "remove-condition sprinkler --event Rain=yes -e GrassWet=yes --threshold 1/20",
            "7081/125000",
        ),
    ],
)
def test_counts(command, expected, capsys):
    assert solved(f"{command} -o 'my $file.uai'", capsys)["text"] == expected


@pytest.mark.parametrize(
    ("command", "expected"),
    [
        ("lex-sat f.cnf", "1111"),
        ("kth-sat f.cnf -k 3 --always", "1101"),
        ("kth-num-sat --formula '((x1|~x2)&x3)|~x4' --explained 2 --completions 3 -k 2", "10"),
        ("lex-num-sat f.cnf --explained 2 --completions 1", "01"),
    ],
)
def test_ranks(command, expected, capsys):
    found = solved(f"{command} -o m.bif", capsys)["assignment"]
    assert "".join(str(int(s == "True")) for v, s in found.items() if v[0] == "x") == expected


def test_satisfiability(capsys):
    assert solved("3sat f.cnf -o m.uai", capsys)["exceeds"]
    assert not solved("3sat --formula 'a & ~a' -o m.uai", capsys)["exceeds"]


@pytest.mark.parametrize(
    ("command", "score"),
    [
        ("feedback-arc-set g.col", 2),
        ("clique-treewidth g.col --colours colours.txt", 10),
        ("clique-branching g.col --colours 2", 3),
        ("independent-set g.col -k 2", 11),
    ],
)
def test_scores(command, score, capsys):
    assert solved(f"{command} -o s.jkl", capsys)["score"] == score


@pytest.mark.parametrize(
    ("command", "size"),
    [
        ("grid --rows 2 --columns 3 --observed 2", 4),
        ("random-network --nodes 8 --observed 2 --explained 3 --seed 5", 3),
        ("noisy-or --causes 4 --effects 6", 4),
    ],
)
def test_random_models(command, size, capsys):
    assert len(solved(f"{command} -o m.uai", capsys)["assignment"]) == size


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("grid --rows 2", "needs --columns"),
        ("grid f.cnf --rows 2 --columns 2", "takes no SOURCE"),
        ("grid --rows 99999 --columns 99999", "limit"),
        ("majsat f.cnf --seed 1", "takes no --seed"),
        ("majsat", "needs a formula"),
        ("majsat w.cnf", "line 2: a reduction takes a formula without weights"),
        ("to-field f.cnf", "Bayesian network"),
        ("feedback-arc-set g.col", ".jkl"),
    ],
)
def test_refusals(command, cause, capsys):
    assert cli.run(["generate", *command.split(), "-o", "m.uai"]) == 1
    assert cause in capsys.readouterr().err
