"""Files give the answers that other tools, or enumeration by hand, got from them."""

import csv
import math
import re
from pathlib import Path

import pytest

import bayesat
from bayesat import BayesianNetwork, Node, example, load, load_evidence, load_query, save

BIF_FILES = ["dog-problem", "car-starts", "hailfinder25", "WaterSprinkler", "asia2"]


def rows_of(path):
    with path.open(encoding="utf-8") as stream:
        return list(csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE))


def reference(data, name):
    return next(row for row in rows_of(data / "formats/reference.tsv") if row["file"] == name)


@pytest.mark.parametrize("name", [f"{name}.bif" for name in BIF_FILES])
def test_bif_files_give_the_reference_marginals(data, name):
    network, expected = load(data / "formats" / name), reference(data, name)
    assert len(network.variables) == int(expected["variables"])
    marginals = bayesat.Engine(network).marginals()
    variable, state = re.fullmatch(r"P\((.*)=(.*)\)", expected["quantity"]).groups()
    assert marginals[variable][state] == pytest.approx(float(expected["value"]), abs=1e-6)
    rows = [row for row in rows_of(data / "formats/marginals.tsv") if row["file"] == name]
    assert [marginals[row["variable"]][row["state"]] for row in rows] == pytest.approx(
        [float(row["prior_probability"]) for row in rows], abs=1e-6
    )
    assert len(rows) == sum(map(len, network.variables.values()))


def test_a_uai_file_gives_the_reference_probability_of_its_evidence(data):
    network = load(data / "formats/ChestClinic.uai")
    evidence = load_evidence(data / "formats/ChestClinic.uai.evid", network)
    log10 = bayesat.Engine(network).log_partition(evidence=evidence) / math.log(10)
    assert log10 == pytest.approx(float(reference(data, "ChestClinic.uai")["value"]))


def test_a_uai_file_gives_the_reference_mpe(data):
    log10 = bayesat.Engine(load(data / "formats/water.uai")).mpe().log_weight / math.log(10)
    assert log10 == pytest.approx(float(reference(data, "water.uai")["value"]), abs=1e-5)


def test_a_bayes_file_with_unnormalised_rows_counts_as_written(data):
    field = load(data / "formats/agrum_comments.uai")
    assert (len(field.variables), field.graph.weights[-4:].tolist()) == (6, [0.3, 0.9, 0.6, 0])


@pytest.mark.parametrize("task", ["pr_mar", "mpe", "mmap"])
def test_competition_files_load(data, task):
    rows = rows_of(data / "uai" / task / "reference.tsv")
    assert len(rows) > 20
    for row in rows:
        stem = str(data / "uai" / task / row["instance"]).removesuffix(".gz")
        model = load(stem if Path(stem).exists() else f"{stem}.gz")
        evidence = load_evidence(f"{stem}.evid", model) if Path(f"{stem}.evid").exists() else {}
        found = {
            "variables": len(model.variables),
            "factors": len(model.factors),
            "evidence_variables": len(evidence),
        }
        if task == "mmap":
            found["query_variables"] = len(load_query(f"{stem}.query", model))
        assert found == {column: int(row[column]) for column in found}, stem


def test_bnlearn_networks_load(data):
    sizes = {path.name: len(load(path).variables) for path in (data / "bnlearn").iterdir()}
    assert len(sizes) == 22
    assert [sizes[f"{name}.bif.gz"] for name in ["alarm", "child", "link"]] == [37, 20, 724]


def test_the_asia_example_is_bnlearns(data):
    assert example("asia") == load(data / "bnlearn/asia.bif.gz")


def test_the_sprinkler_example_gives_its_published_answers():
    engine = bayesat.Engine(example("sprinkler"))
    assert engine.marginals()["GrassWet"]["yes"] == pytest.approx(1149 / 6250)
    assert engine.marginals(evidence={"GrassWet": "yes"})["Rain"]["yes"] == pytest.approx(33 / 383)


@pytest.mark.parametrize("suffix", [".bif", ".uai"])
@pytest.mark.parametrize("states", [[1, 2], ["(0, 5]", "very high"]])
def test_the_same_query_works_after_save_and_load(tmp_path, suffix, states):
    nodes = [Node("A", states, [0.7, 0.3]), Node("B", states, [0.9, 0.1, 0.2, 0.8], "A")]
    save(BayesianNetwork(nodes), tmp_path / f"net{suffix}")
    engine, second = bayesat.Engine(load(tmp_path / f"net{suffix}")), states[1]
    assert engine.marginals()["B"][str(second)] == pytest.approx(31 / 100)
    assert engine.marginals(evidence={"A": second})["B"][str(second)] == pytest.approx(4 / 5)


def test_a_uai_file_on_one_line_gives_its_enumerated_answers(tmp_path):
    tables = "2 .7 .3 2 .4 .6 8 .9 .1 .2 .8 .6 .4 .25 .75"
    (tmp_path / "net.uai").write_text(f"BAYES 3 2 2 2 3 1 0 1 1 3 0 1 2 {tables}")
    engine = bayesat.Engine(load(tmp_path / "net.uai"))
    assert engine.marginals()["2"]["0"] == pytest.approx(453 / 1000)
    assert engine.mpe().assignment == {"0": "0", "1": "1", "2": "1"}
    assert engine.mpe().log_weight == pytest.approx(math.log(42 / 125))
