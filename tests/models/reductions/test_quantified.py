import itertools
import shlex
from fractions import Fraction

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import bayesat
from bayesat import reductions as r
from bayesat.cli import run
from bayesat.models.formats import rbn_writer

both = pytest.mark.parametrize("reduce", [r.qbf, r.pi_k_sat])


def read_back(reduction, folder):
    rbn_writer.save(reduction.query.model, folder / "out.rbn")
    model = bayesat.load(folder / "out.rbn", domain=2)
    return reduction.back(r.answer(r.Count(model, reduction.query.evidence)))


def holds(prefix, clauses, truths):
    if not prefix:
        return all(any(truths[abs(n)] == (n > 0) for n in clause) for clause in clauses)
    (quantifier, (variable,)), *rest = prefix
    cases = (holds(rest, clauses, truths | {variable: truth}) for truth in (False, True))
    return all(cases) if quantifier == "a" else any(cases)


@both
@pytest.mark.parametrize(("quantifier", "share"), [("a", Fraction(3, 4)), ("e", 1)])
def test_worked_example(reduce, quantifier, share):
    reduction = reduce(r.QuantifiedFormula([(quantifier, [3])], [[-1, 2, 3]]))
    assert r.answer(reduction.query) == share
    assert r.solve(reduction) == 4 * share


@both
@settings(max_examples=40)
@given(
    order=st.permutations(range(1, 7)),
    quantifiers=st.text("ae", max_size=6),
    clauses=st.lists(
        st.lists(st.integers(-6, 6).filter(bool), min_size=1, max_size=4), min_size=1, max_size=5
    ),
)
def test_counts_agree_with_brute_force(reduce, tmp_path_factory, order, quantifiers, clauses):
    prefix = [(q, [variable]) for q, variable in zip(quantifiers, order, strict=False)]
    free = order[len(prefix) :]
    expected = sum(
        holds(prefix, clauses, dict(zip(free, truths, strict=True)))
        for truths in itertools.product([False, True], repeat=len(free))
    )
    reduction = reduce(r.QuantifiedFormula(prefix, clauses, 6))
    assert r.solve(reduction) == expected
    assert read_back(reduction, tmp_path_factory.mktemp("qbf")) == expected


@both
@pytest.mark.parametrize(("clauses", "count"), [([], 4), ([[]], 0), ([[-1, 2, 3]] * 300, 3)])
def test_no_clause_an_empty_one_and_many(reduce, tmp_path, clauses, count):
    assert read_back(reduce(r.QuantifiedFormula([("a", [3])], clauses)), tmp_path) == count


def test_the_limit_is_on_levels():
    formula = r.QuantifiedFormula([("a", range(1, 102))], [[1]])
    with pytest.raises(bayesat.LimitExceeded, match="101 deep"):
        r.qbf(formula)
    assert "2^0" in r.pi_k_sat(formula).reading


@pytest.mark.parametrize(
    ("body", "line", "cause"),
    [
        ("a 1 0\ne 1 0\n1 0", 3, "quantified twice"),
        ("a 1\n1 0", 2, "does not end in 0"),
        ("a -1 0\n1 0", 2, "from 1 up"),
        ("e 4 0\n1 0", 2, "past the header"),
        ("1 0\na 1 0", 3, "quantifiers come first"),
        ("w 1 0.5\n1 0", 2, "without weights"),
    ],
)
def test_bad_files_get_line_and_cause(tmp_path, body, line, cause):
    (tmp_path / "f.qdimacs").write_text(f"p cnf 3 1\n{body}\n")
    with pytest.raises(bayesat.FileError, match=cause) as caught:
        r.QuantifiedFormula.load(tmp_path / "f.qdimacs")
    assert caught.value.line == line


@pytest.mark.parametrize("kind", ["qbf", "pi-k-sat"])
def test_generate(kind, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "f.qdimacs").write_text("c example\np cnf 3 1\na 3 0\n-1 2 3 0\n")
    assert run(["generate", kind, "f.qdimacs", "-o", "out.rbn"]) == 0
    command = capsys.readouterr().out.splitlines()[-1]
    assert command == "bayesat probability out.rbn --domain 2 'w(1)=True' --exact"
    assert run(shlex.split(command)[1:]) == 0
    assert "= 3/4\n" in capsys.readouterr().out
