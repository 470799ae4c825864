"""What the commands do unasked must neither lose a file nor mislead."""

import json
import math
from pathlib import Path

import pytest

import bayesat
from bayesat import cli

FILES = {
    "e.json": '{"xray": "yes"}',
    "out.uai.evid": "1 0 1\n",
    "v.query": "1 0\n",
    "data.csv": "smoke,lung\nyes,no\nno,no\n",
    "graph.json": '{"lung": ["smoke"]}',
    "answer": "PR\n-0.3\n",
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)
    bayesat.save(bayesat.example("asia"), "a.bif")


@pytest.mark.parametrize(
    "command",
    [
        "marginals a.bif -o a.bif",
        "marginals a.bif -o link.bif",
        "marginals a.bif --cases data.csv --fill -o ./data.csv",
        "probability a.bif --evidence-file e.json --json -o e.json",
        "mpe a.bif -o a.bif",
        "map a.bif --query-file v.query -o v.query",
        "sample a.bif -o a.bif",
        "info a.bif -o a.bif",
        "draw a.bif -o a.bif",
        "convert a.bif a.bif",
        "learn data.csv -o data.csv",
        "learn data.csv --super-structure graph.json -o graph.json",
        "fit a.bif data.csv -o a.bif",
        "export a.bif --task mpe --evidence-file out.uai.evid -o out.uai",
        "decode p.uai answer -o answer",
        "decode p.uai answer -o p.uai.key",
        "generate to-field a.bif -o a.bif",
    ],
)
def test_no_command_replaces_its_own_input(command, capsys):
    bayesat.export("a.bif", "p.uai", task="count")
    Path("link.bif").symlink_to("a.bif")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert cli.run(command.split()) == 1
    assert "the output would replace the input" in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_file_named_json_holds_json():
    assert cli.run(["marginals", "asia", "-v", "smoke", "-o", "out.json"]) == 0
    assert json.loads(Path("out.json").read_text()) == {"smoke": {"yes": 0.5, "no": 0.5}}


def test_every_query_takes_an_intervention(capsys):
    def answer(command):
        assert cli.run([*command.split(), "--do", "bronc=yes", "--json"]) == 0
        return json.loads(capsys.readouterr().out)

    # Seeing bronc=yes would make smoke=yes twice as likely as smoke=no.
    assert answer("probability asia smoke=yes --exact")["value"] == "1/2"
    assert not answer("probability asia smoke=yes --exceeds 0.6")["exceeds"]
    ranks = answer("map asia -v smoke -k 2 --exact")["explanations"]
    assert [each["weight"] for each in ranks] == ["1/2", "1/2"]
    best = 0.99 * 0.99 * 0.5 * 0.99 * 0.95 * 0.8  # healthy but for bronchitis and dyspnoea
    assert answer("mpe asia")["log_weight"] == pytest.approx(math.log(best))
    assert cli.run(["probability", "asia", "smoke=yes", "--do", "bronc=yes"]) == 0
    assert capsys.readouterr().out.startswith("Pr(smoke=yes | do(bronc=yes)) = 0.5\n")


def test_a_second_file_of_findings_does_not_displace_the_first(capsys):
    with pytest.raises(SystemExit):
        cli.run(["mpe", "asia", "--evidence-file", "e.json", "--evidence-file", "out.uai.evid"])
    assert "--evidence-file takes one file" in capsys.readouterr().err
