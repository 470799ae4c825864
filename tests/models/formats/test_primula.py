from fractions import Fraction

import pytest

import bayesat


def network(tmp_path, text, domain=3):
    (tmp_path / "net.rbn").write_text(text)
    return bayesat.load(tmp_path / "net.rbn", domain=domain)


def test_mendel_gives_the_published_values(data):
    folder = data / "relational"
    engine = bayesat.Engine(bayesat.load(folder / "mendel.rbn", domain=folder / "mendel_s.rdef"))
    assert engine.probability({"AA(Katie)": True}, exact=True) == Fraction(1863265509, 20000000000)
    seen = {"AA(Katie)": True, "aa(Paul)": True}
    assert engine.probability({"Aa(Mary)": True}, seen, exact=True) == Fraction(359751, 529850)


def test_a_macro_does_not_capture_its_argument(tmp_path):
    text = """
        @other(v) = COMBINE r(w) WITH max FORALL w WHERE ~[w = v];  % some other object
        r([Domain]x) = 1/2;
        t(w) = @other(w);
    """
    assert bayesat.Engine(network(tmp_path, text)).probability({"t(1)": True}) == pytest.approx(
        3 / 4
    )


@pytest.mark.parametrize(
    ("second_line", "message"),
    [
        ("t() = COMBINE r(x) WITH l-reg FORALL x WHERE true;", "function l-reg is outside"),
        ("t() = #theta;", "a parameter to be learned"),
        ("t([person]p) = 0.5;", "a type other than Domain"),
        ("t() = n-or{r(x) | x : x = x};", "the old notation"),
        ("t() = r(y);", "y is free"),
        ("t() = r(1, 2);", "arity 1"),
        ("t() = q();", "'q' has neither a formula nor facts"),
        ("t() = 0.6 * r(1) + 0.7 * r(2);", "13/10"),
        ("@m = @m; t() = @m;", "calls itself"),
        ("t() = WIF r(1) THEN", "ends in the middle"),
        ("t() = 0.5 0.5;", "unexpected '0.5'"),
        ("t() = " + "~" * 5000 + "r(1);", "nested more than"),
    ],
    ids=range(12),
)
def test_a_fault_is_named_with_its_line(tmp_path, second_line, message):
    with pytest.raises(bayesat.FileError, match=message) as caught:
        network(tmp_path, f"r(x) = 0.5;\n{second_line}\n")
    assert caught.value.line == 2


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('<!DOCTYPE r [<!ENTITY e "x">]><root/>', "declares an entity"),
        ("<root><Domain>", "not XML"),
        (
            '<root><Rel name="e" type="predefined"/><obj name="a"/><PredefinedRels>'
            '<d rel="e" args="(b)" val="true"/></PredefinedRels></root>'.replace("><", ">\n<"),
            "line 5: the domain has no object 'b'",
        ),
    ],
    ids=range(3),
)
def test_a_bad_domain_is_named(tmp_path, text, message):
    (tmp_path / "few.rdef").write_text(text)
    with pytest.raises(bayesat.FileError, match=message):
        network(tmp_path, "r(x) = 0.5;", tmp_path / "few.rdef")
