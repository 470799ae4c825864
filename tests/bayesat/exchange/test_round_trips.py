"""Other people's solvers read our files, and their answers decode to the enumerator's."""

import itertools
import math
import random
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine, ImpossibleEvidence, Is
from tests.bayesat.exchange import readers
from tests.strategies import evidence_for, models

ENCODINGS = ["compact", "classic", "log"]
ASIA = bayesat.example("asia")
QUERY = {
    "evidence": {"xray": "yes", "dysp": {"yes": 0.7, "no": 0.2}},
    "constraints": [~Is("lung", "yes") | Is("asia", "yes")],
}


def assert_best(found, model, evidence, constraints=None):
    oracle = Engine(model, solver="enumerate")
    best = oracle.mpe(evidence, constraints=constraints)
    assert found.status == "optimal"
    assert found.log_weight == pytest.approx(best.log_weight, abs=2e-6)
    assert list(found.assignment) == list(best.assignment)
    weights = {
        tuple(each.assignment.values()): each.log_weight
        for each in oracle.explanations(evidence, constraints=constraints)
    }
    assert found.log_weight == pytest.approx(weights[tuple(found.assignment.values())])


@pytest.mark.parametrize(("name", "solve"), readers.MAXIMISERS)
@settings(max_examples=20)
@given(data=st.data(), presolve=st.booleans(), encoding=st.sampled_from(ENCODINGS))
def test_mpe_of_random_models(name, solve, data, presolve, encoding):
    model = data.draw(models(max_variables=4))
    evidence = data.draw(evidence_for(model))
    options = {} if solve is readers.cpsat else {"encoding": encoding}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        bayesat.export(model, path, task="mpe", evidence=evidence, presolve=presolve, **options)
        if Engine(model, solver="enumerate").partition(evidence, exact=True):
            assert_best(bayesat.decode(path, solve(path)), model, evidence)
        else:
            with pytest.raises(ImpossibleEvidence):
                bayesat.decode(path, solve(path))


@pytest.mark.parametrize(
    ("name", "options", "solve"),
    [
        ("out.uai", {}, readers.toulbar2),
        ("out.uai", {"presolve": True}, readers.toulbar2),
        ("out.wcnf", {"format": "wcnf-old"}, readers.toulbar2),
        ("out.wcnf", {"format": "wcnf-old", "at_most_one": "ladder"}, readers.evalmaxsat),
        ("out.lp", {}, readers.highs),
        ("out.pbtxt", {}, readers.cpsat),
    ],
)
def test_mpe_under_constraints(tmp_path, name, options, solve):
    path = bayesat.export(ASIA, tmp_path / name, task="mpe", **QUERY, **options)[0]
    assert_best(bayesat.decode(path, solve(path)), ASIA, **QUERY)


@settings(max_examples=25)
@given(st.data(), st.booleans(), st.sampled_from(ENCODINGS))
def test_counts_of_random_models(data, presolve, encoding):
    model = data.draw(models(max_variables=4))
    query = {"task": "count", "evidence": data.draw(evidence_for(model)), "presolve": presolve}
    total = Engine(model, solver="enumerate").partition(query["evidence"], exact=True)
    with tempfile.TemporaryDirectory() as folder:
        cnf = Path(folder, "out.cnf")
        bayesat.export(model, cnf, **query)
        for suffix, count in ((".sdd", readers.pysdd), (".nnf", readers.nnf)):
            path = bayesat.export(model, cnf.with_suffix(suffix), **query)[0]
            assert bayesat.decode(path, count(path, cnf)) == pytest.approx(float(total))
        bayesat.export(model, cnf, **query, encoding=encoding)
        assert bayesat.decode(cnf, readers.ganak(cnf)) == pytest.approx(float(total))


def test_a_count_under_constraints(tmp_path):
    total = Engine(ASIA, solver="enumerate").partition(QUERY["constraints"][0] & QUERY["evidence"])
    [cnf] = bayesat.export(ASIA, tmp_path / "out.cnf", task="count", **QUERY)
    assert bayesat.decode(cnf, readers.ganak(cnf)) == pytest.approx(total)
    uai = bayesat.export(ASIA, tmp_path / "out.uai", task="count", **QUERY)[0]
    assert Engine(bayesat.load(uai), solver="enumerate").partition() == pytest.approx(total)
    assert bayesat.decode(uai, f"PR\n{math.log10(total)}\n") == pytest.approx(total)


@pytest.mark.parametrize("presolve", [False, True])
def test_marginal_map(tmp_path, presolve):
    variables = ["tub", "smoke"]
    best = Engine(ASIA, solver="enumerate").marginal_map(variables, **QUERY)
    query = {"task": "map", "variables": variables, "presolve": presolve, **QUERY}

    uai, _, listed, _ = bayesat.export(ASIA, tmp_path / "out.uai", **query)
    field = bayesat.load(uai)
    states = Engine(field).marginal_map(bayesat.load_query(listed, field)).assignment
    found = bayesat.decode(uai, "MMAP\n2 " + " ".join(itertools.chain(*states.items())))
    assert (found.assignment, found.status) == (best.assignment, "feasible")
    assert found.log_weight == pytest.approx(best.log_weight)

    [cnf] = bayesat.export(ASIA, tmp_path / "out.cnf", **query)
    [marked] = (line for line in cnf.read_text().splitlines() if line.startswith("c max "))
    counts, fixed = {}, tmp_path / "fixed.cnf"
    for literals in itertools.product(*((b, f"-{b}") for b in marked.split()[2:-1])):
        fixed.write_text(cnf.read_text() + "".join(f"{literal} 0\n" for literal in literals))
        counts[" ".join(literals)] = float(readers.ganak(fixed).split()[-1])
    found = bayesat.decode(cnf, f"s OPTIMUM FOUND\nv {max(counts, key=counts.get)} 0\n")
    assert (found.assignment, found.status) == (best.assignment, "optimal")
    assert bayesat.decode(cnf, f"v {max(counts, key=counts.get)} 0\n").status == "feasible"
    assert found.weight == pytest.approx(max(counts.values())) == pytest.approx(best.weight)


def random_scores(seed):
    draw, names = random.Random(seed), ["a b", "c\nEnd", "é", "#d"]
    return {
        child: {
            parents: draw.uniform(0, 10) * (1 + size)
            for size in range(4)
            for parents in itertools.combinations([n for n in names if n != child], size)
        }
        for child in names
    }


@pytest.mark.parametrize(("name", "solve"), [("g.lp", readers.highs), ("g.pbtxt", readers.cpsat)])
@pytest.mark.parametrize(
    ("seed", "shape"), list(enumerate([{}, {"graph_class": "polytree"}, {"max_treewidth": 2}]))
)
def test_learning(tmp_path, name, solve, seed, shape):
    scores = random_scores(seed)
    best = bayesat.learn(scores, solver="enumerate", **shape)
    [path] = bayesat.export(scores, tmp_path / name, task="learn", presolve=seed == 1, **shape)
    found = bayesat.decode(path, solve(path))
    assert (found.parents, found.status) == (best.parents, "optimal")
    assert found.score == pytest.approx(best.score)


def test_local_scores_go_to_a_file_of_any_name(tmp_path):
    [path] = bayesat.export(random_scores(0), tmp_path / "out.txt", task="learn", format="jkl")
    [usual] = bayesat.export(random_scores(0), tmp_path / "out.jkl", task="learn")
    assert path.read_text() == usual.read_text()


def test_local_scores(tmp_path):
    scores = random_scores(0)
    [path] = bayesat.export(scores, tmp_path / "out.jkl", task="learn")
    assert bayesat.learn(path).parents == bayesat.learn(scores, solver="enumerate").parents
    with pytest.raises(bayesat.QueryError, match="class"):
        bayesat.export(scores, path, task="learn", graph_class="polytree")
