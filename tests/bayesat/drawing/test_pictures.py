import itertools
import re
import sys
from xml.etree import ElementTree

import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

import bayesat
from bayesat import BayesianNetwork, Engine, Factor, MarkovRandomField, Node
from bayesat.cli import run

ASIA, SEEN = bayesat.example("asia"), {"xray": "yes", "dysp": "yes"}
HALF, SVG = [0.5, 0.5], "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def graphviz():
    pytest.importorskip("pygraphviz")


def cards(svg):
    groups = ElementTree.fromstring(svg).iterfind(f".//{SVG}g[@class='node']")
    texts = ([text.text for text in group.iter(f"{SVG}text")] for group in groups)
    return {name: rest for name, *rest in texts}


def links(picture):
    names = re.findall("<b>(.*?)</b>", picture.dot)
    found = re.findall(r"^  (\d+) (-[->]) (\d+)( \[dir=none)?", picture.dot, re.MULTILINE)
    return {names[int(a)] + ("~" if free else link) + names[int(b)] for a, link, b, free in found}


def test_posteriors_are_the_published_ones_and_evidence_is_marked(graphviz):
    shown = cards(bayesat.draw(ASIA, SEEN).svg())
    assert shown["lung"] == ["yes", "62.1%", "no", "37.9%"]
    assert shown["xray"] == ["yes", "observed"]
    assert cards(Engine(ASIA).marginals(SEEN)._repr_svg_()) == shown
    assert cards(ASIA._repr_svg_()) == {name: [] for name in ASIA.variables}
    soft = cards(bayesat.draw(ASIA, {"smoke": {"yes": 3, "no": 1}}).svg())
    assert soft["smoke"] == ["yes", "75.0%", "no", "25.0%", "likelihood"]


def test_an_explanation_shows_its_states_and_its_own_evidence(graphviz):
    best = Engine(ASIA, solver="enumerate").mpe(SEEN)
    shown = cards(best._repr_svg_())
    assert (shown["lung"], shown["tub"], shown["dysp"]) == (["yes"], ["no"], ["yes", "observed"])
    assert bayesat.draw(ASIA, SEEN, best) == bayesat.draw(best)
    with pytest.raises(bayesat.QueryError, match="other evidence"):
        bayesat.draw(ASIA, {"xray": "no"}, best)


def test_a_learned_arc_that_data_cannot_orient_has_no_head(graphviz):
    learned = bayesat.learn(pd.DataFrame({"a": ["x", "y"] * 20, "b": ["x", "y"] * 20}))
    assert links(bayesat.draw(learned)) in ({"a~b"}, {"b~a"})
    assert "stroke-dasharray" in learned._repr_svg_()


PIECES = [*"\"'\\<>&]{}|;Nж日é", "\\N", "\\G", "\\n", "&amp;", "&#65;", "<b>", "-->", "a b"]


@given(st.lists(st.sampled_from(PIECES), min_size=1, max_size=6).map("".join))
@example("ends in \\")
def test_text_stays_text(graphviz, text):
    net = BayesianNetwork([Node(text, [text, "other"], HALF)])
    assert cards(bayesat.draw(net).svg()) == {text: [text, "50.0%", "other", "50.0%"]}


def test_blank_and_control_characters_are_spelt_out(graphviz):
    net = BayesianNetwork([Node("a\x00\nb", [" ", "x"], [1e-9, 1 - 1e-9])])
    assert cards(bayesat.draw(net).svg()) == {r"'a\x00\nb'": ["' '", "<0.1%", "x", ">99.9%"]}


def test_rare_states_share_a_bar(graphviz):
    net = BayesianNetwork([Node("a", 10, [0.01] * 3 + [0.1] * 6 + [0.37])])
    assert cards(bayesat.draw(net).svg())["a"][-4:] == ["9", "37.0%", "(3 others)", "3.0%"]


def test_hidden_variables_give_way_to_links():
    nodes = [Node("a", 2, HALF), Node("b", 2, [HALF] * 2, "secret")]
    net = BayesianNetwork(nodes, hidden=[Node("secret", 2, [HALF] * 2, "a")])
    factors = [Factor(scope, [1] * 4) for scope in [("a", "secret"), ("secret", "b"), ("b", "c")]]
    field = MarkovRandomField(dict.fromkeys("abc", 2), factors, hidden={"secret": 2})
    assert links(bayesat.draw(net)) == {"a->b"}
    assert links(bayesat.draw(field)) == {"a--b", "b--c"}
    assert "secret" not in bayesat.draw(net).dot + bayesat.draw(field).dot


def test_a_large_graph_is_refused_but_a_part_is_drawn():
    chain = [Node(str(i), 2, [HALF] * 2, str(i - 1)) for i in range(1, 501)]
    net = BayesianNetwork([Node("0", 2, HALF), *chain])
    with pytest.raises(bayesat.LimitExceeded, match="500 variables"):
        bayesat.draw(net)
    assert net._repr_svg_() is None
    assert links(bayesat.draw(net, variables=["3", "4", "9"])) == {"3->4"}
    pairs = [Factor(pair, [1] * 4) for pair in itertools.combinations(range(50), 2)]
    field = MarkovRandomField(dict.fromkeys(range(50), 2), pairs)
    with pytest.raises(bayesat.LimitExceeded, match="1000 links"):
        bayesat.draw(field)
    assert field._repr_svg_() is None


def test_only_dot_works_without_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    picture = bayesat.draw(ASIA)
    picture.save(tmp_path / "a.dot")
    with pytest.raises(bayesat.BayesatError, match=r"bayesat\[draw\]"):
        picture.save(tmp_path / "a.svg")
    assert [path.name for path in tmp_path.iterdir()] == ["a.dot"]
    assert ASIA._repr_svg_() is None


def test_the_command(graphviz, tmp_path, capsys):
    assert run(["draw", "asia", "-e", "xray=yes", "-e", "dysp=yes"]) == 0
    assert "62.1%" in capsys.readouterr().out
    assert run(["draw", "asia", "--mpe", "-o", str(tmp_path / "a.PNG")]) == 0
    assert (tmp_path / "a.PNG").read_bytes().startswith(b"\x89PNG")
    for name, cause in ("a.gif", ".svg, .png, .dot"), ("absent/a.svg", "no such folder"):
        assert run(["draw", "asia", "-o", str(tmp_path / name)]) == 1
        assert cause in capsys.readouterr().err
