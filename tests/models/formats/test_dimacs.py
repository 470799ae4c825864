import itertools
import math
from fractions import Fraction

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import Engine, Factor, FileError, MarkovRandomField, UnknownName
from bayesat.models.formats import dimacs, uai

LONG = "p cnf 8 1\nc p weight 1 1/3 0\n1 -2 3 4 5 6 7 8 0\n"


@st.composite
def formulas(draw):
    count = draw(st.sampled_from([1, 3, 7, 8]))
    literal = st.integers(-count, count).filter(bool)
    full = st.tuples(*(st.sampled_from([v, -v]) for v in range(1, count + 1)))
    clauses = draw(st.lists(st.lists(literal, max_size=5) | full, max_size=4))
    weight = st.sampled_from(["0", "1", "0.25", "1/3", "2e-3", "0.12345678901234567890123"])
    return count, clauses, draw(st.dictionaries(literal, weight))


@settings(max_examples=40)
@given(formulas(), st.sampled_from([" ", "\n", "\t \n"]))
def test_counts_and_maxima_follow_the_definition(formula, gap):
    count, clauses, written = formula
    text = f"c t wmc\np cnf {count} {len(clauses)}\n"
    text += "".join(f"c p weight {literal} {w} 0\n" for literal, w in written.items())
    model = dimacs.read(text + gap.join(str(x) for clause in clauses for x in [*clause, 0]))
    weights = {-x: 1 - Fraction(w) for x, w in written.items()}
    weights |= {x: Fraction(w) for x, w in written.items()}
    models = [
        math.prod(weights.get(literal, 1) for literal in literals)
        for literals in itertools.product(*((v, -v) for v in range(1, count + 1)))
        if all(set(clause) & set(literals) for clause in clauses)
    ]
    assert uai.read(uai.write(model)) == model
    for solver in ("auto", "enumerate"):
        engine = Engine(model, solver=solver)
        assert engine.partition(exact=True) == sum(models)
        if any(models):
            assert engine.mpe().log_weight == pytest.approx(math.log(max(models)), abs=1e-6)


@pytest.mark.parametrize(
    ("text", "count"),
    [
        ("p cnf 0 0", 1),
        ("p cnf 2 1\n 1 2 0\n%\n0\n", 3),
        ("c weights are absent\nc ind 1 0\nc ind 2 0\np cnf 2 0\n", 4),
        ("p cnf 3 2\nw 1 0.3\nw 2 -1\n-1 0\n3 0", Fraction(7, 10)),
        ("p cnf 2 1\nc weights 2 3 5 7\n1 -2 0", 2 * 5 + 2 * 7 + 3 * 7),
        ("p cnf 1 0\nc weights 1 1.00000000000000000001", 2 + Fraction(1, 10**20)),
        ("p cnf 300 1\n" + " ".join(map(str, range(300, -1, -1))), 2**300 - 1),
    ],
    ids=range(7),
)
def test_dialects(text, count):
    assert Engine(dimacs.read(text)).partition(exact=True) == count


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("c a comment", 1, "ends before the header"),
        ("1 2 0", 1, "expected the header"),
        ("p cnf -2 1", 1, "expected the header"),
        ("p cnf 99999999999 0", 1, "more than a file of this size"),
        ("p cnf 2 2\n1 0\n", 2, "1 of 2 clauses; is it cut off"),
        ("p cnf 2 1\n1 2", 2, "does not end in 0"),
        ("p cnf 2 1\n1 0\n2 0", 3, "more clauses"),
        ("p cnf 2 1\n1 -3 0", 2, "literal -3 is past"),
        ("p cnf 2 1\n1 x 0", 2, "found 'x'"),
        ("c\np wcnf 2 1 9\n9 1 0", 2, "MaxSAT"),
        ("3 1 0\nh 1 2 0", 1, "MaxSAT"),
        ("p cnf 2 0\nc p show 1 0", 2, "keeps 1 of 2"),
        ("c ind 2 0\np cnf 2 0", 1, "keeps 1 of 2"),
        ("p cnf 1 0\nc p weight 1 -0.5 0", 2, "negative"),
        ("p cnf 1 0\nc p weight 1 2 0", 2, "1 minus the weight of 1, which is negative"),
        ("p cnf 1 0\nc p weight 1 1e-310 0", 2, "below"),
        ("p cnf 1 0\nc p weight 1 0,5 0", 2, "not a number"),
        ("p cnf 1 0\nc p weight 1 0.2", 2, "expected 'c p weight"),
        ("p cnf 1 0\nw 1 0.2\nw 1 0.3", 3, "another weight"),
        ("p cnf 1 0\nw 1 0.2\nc weights 1 1", 3, "another dialect"),
        ("p cnf 2 0\nc weights 1 1 1", 2, "needs 4 numbers"),
    ],
)
def test_faults_name_their_line_and_cause(tmp_path, text, line, cause):
    (tmp_path / "x.wcnf").write_text(text)
    with pytest.raises(FileError, match=cause) as caught:
        bayesat.load(tmp_path / "x.wcnf")
    assert caught.value.line == line


@pytest.mark.parametrize(
    ("name", "count"),
    [("cachet.cnf", 0.3), ("minic2d.cnf", 2.2), ("mc2021_track2_003.wcnf", 1.02052139105e-210)],
)
def test_published_counts(data, name, count):
    engine = Engine(bayesat.load(data / "formats" / name))
    assert engine.log_partition() == pytest.approx(math.log(count), abs=1e-9)


@pytest.mark.parametrize("solver", ["auto", "enumerate"])
def test_hidden_variables_never_show(solver):
    model, names = dimacs.read(LONG), list("12345678")
    engine = Engine(model, solver=solver)
    assert model.hidden
    assert list(model.variables) == list(engine.marginals().to_dict()) == names
    assert list(engine.mpe().assignment) == names
    frame = pd.DataFrame([dict.fromkeys(names, True)])
    assert list(engine.predict_proba(frame).columns.unique("variable")) == names
    assert engine.log_likelihood(frame)[0] == pytest.approx(math.log(1 / (3 * 128 - 2)))
    with pytest.raises(UnknownName, match="its variables are '1'"):
        engine.marginals({next(iter(model.hidden)): True})
    with pytest.raises(bayesat.ImpossibleEvidence) as caught:
        engine.marginals({name: name == "2" for name in names})
    assert list(caught.value.conflict) == names


def test_hidden_variables_that_are_not_defined_are_summed():
    model = MarkovRandomField({"A": 2}, [Factor(["H", "A"], [1, 2, 3, 4])], hidden={"H": 2})
    for solver in ("auto", "enumerate"):
        assert Engine(model, solver=solver).marginals(exact=True)["A"][0] == Fraction(2, 5)
