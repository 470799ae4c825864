"""The known faults again, through each kind of file: saved and loaded, exported and decoded."""

import math
from fractions import Fraction

import pytest

import bayesat
from bayesat import BayesianNetwork, Engine, ImpossibleEvidence, Node
from bayesat.models.entries import log_of
from bayesat.models.formats import MODEL_FORMATS
from tests.bayesat import test_known_faults as known
from tests.bayesat.answers import assert_partition, network
from tests.bayesat.exchange import readers
from tests.bayesat.test_learning import PARITY

NUMBERS = network(Node("A", [1, 2], [0.5, 0.5]), known.PAIR[1])
TOTALS = [
    (known.COPY, {"A": "y", "B": "n"}, 0),
    (known.EITHER, known.EITHER_SEEN, 0),
    (known.RARE, known.RARE_SEEN, "8.5e-400"),
    (known.HUGE, None, "1.1e401"),
    (NUMBERS, {"A": 1, "B": "y"}, "1/20"),
    (known.NAMED, {"B": "very high"}, "31/100"),
    (known.APART, {"B": "y", "L": "y"}, "93/500"),
    (known.DIAMOND, {"D": "y"}, "9/50"),
    (known.ROUNDED, {"B": "y"}, "7/15"),
    (known.LOOP, None, 165),
    (known.triangle(0.5), None, "13/4"),
    (known.triangle(0), None, 0),
    (known.CHOICE, {"X": "y"}, "4/5"),
    (known.FACTS, {"X": "y"}, "13/20"),
]
OPTIMA = [
    (known.RARE, known.RARE_SEEN, ["y"], "8e-400"),
    (known.HUGE, None, ["yy"], "6e400"),
    (known.MISLEADING, None, ["nn"], "2/5"),
    (known.chain(40), None, ["n" * 40], Fraction(3, 5) * Fraction(9, 10) ** 39),
    (NUMBERS, {"A": 1}, ["n"], "9/20"),
    (known.NAMED, {"B": "very high"}, ["very high"], "6/25"),
    (known.APART, {"B": "y"}, ["yy"], "0.144"),
    (known.LOOP, None, ["nnyy"], 72),
    (known.triangle(0.5), None, known.TIED, "1/2"),
]


@pytest.mark.parametrize("suffix", MODEL_FORMATS)
def test_saved_networks_keep_their_totals(tmp_path, suffix):
    for model, evidence, total in TOTALS:
        if isinstance(model, BayesianNetwork) or suffix == ".uai":
            bayesat.save(model, path := tmp_path / f"model{suffix}")
            assert_partition(Engine(bayesat.load(path)), evidence, total)


@pytest.mark.parametrize("presolve", [False, True])
@pytest.mark.parametrize("encoding", ["compact", "classic", "log"])
def test_exported_counts(tmp_path, encoding, presolve):
    for model, evidence, total in TOTALS:
        options = {"evidence": evidence, "encoding": encoding, "presolve": presolve}
        [path] = bayesat.export(model, tmp_path / "out.cnf", task="count", **options)
        found = bayesat.decode(path, readers.listing(path))
        assert found.log == pytest.approx(log_of(Fraction(total)))


@pytest.mark.parametrize("presolve", [False, True])
@pytest.mark.parametrize(("name", "solve"), readers.MAXIMISERS)
def test_exported_explanations(tmp_path, name, solve, presolve):
    def best(model, evidence):
        path = tmp_path / name
        bayesat.export(model, path, task="mpe", evidence=evidence, presolve=presolve)
        return bayesat.decode(path, solve(path))

    for model, evidence, optima, weight in OPTIMA:
        found = best(model, evidence)
        assert "".join(found.assignment.values()) in optima
        assert found.log_weight == pytest.approx(log_of(Fraction(weight)))
    for model, evidence, total in TOTALS:
        if total == 0:
            with pytest.raises(ImpossibleEvidence):
                best(model, evidence)


@pytest.mark.parametrize(("name", "solve"), [("a.lp", readers.highs), ("a.pbtxt", readers.cpsat)])
def test_exported_structures(tmp_path, name, solve):
    def best(data, **options):
        [path] = bayesat.export(data, tmp_path / name, task="learn", **options)
        return bayesat.decode(path, solve(path))

    assert best(PARITY, score="bdeu").score == pytest.approx(-34.897150961)
    found = best(PARITY, score="bdeu", forbidden=[("A", "C")], required=[("C", "B")])
    assert found.parents == {"A": (), "B": ("A", "C"), "C": ()}
    assert best(PARITY[["C"]][:4]).score == pytest.approx(math.log(1 / 32))
