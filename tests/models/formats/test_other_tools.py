"""XMLBIF, NET, XDSL and DNE: real files, faulty ones, and other libraries reading ours."""

import csv
import itertools

import numpy as np
import pytest

from bayesat import BayesianNetwork, Engine, FileError, Node, NoisyMax, NoisyOr, load, save

REFUSED = {
    "Pinball.xdsl": r"line \d+: the node '\w+' is of the kind 'decision'.*influence diagram",
    "dog-problem.xml": r"line 1: it is not well-formed XML, near '<\?XML",
    "edex.bifxml": "line 13: it is not well-formed XML, near '<!- ",
}
READ = [
    *["dog.xmlbif", "BN_with_name.bifxml", "IRT5.dne", "GeometricPM.dne"],
    *["cancer_samiam.net", "chest_clinic.net", "golf.net", "child.net"],
    *["hepar2.xdsl", "benefits.xdsl", "fmeca.xdsl", "CancerMAX.xdsl"],
]
XDSL = '<smile id="n"><nodes>\n<cpt id="A"><state id="a"/><state id="b"/><state id="c"/>{}'
ROOT = XDSL.format("<probabilities>.2 .3 .5</probabilities></cpt>\n{}</nodes></smile>")
NOISY = ROOT.format(
    '<noisymax id="B"><state id="on"/><state id="off"/><parents>A</parents>'
    "<strengths>1 2 0</strengths><parameters>.9 .1 .4 .6 0 1 .5 .5</parameters></noisymax>"
    '<deterministic id="C"><state id="y"/><state id="n"/><parents>B</parents>'
    "<resultingstates>y n</resultingstates></deterministic>"
)
NET = 'node A { states = ("a" "b"); }\n'


def loaded(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return load(folder / name)


def records(data, table, name):
    with (data / "formats" / table).open(encoding="utf-8") as stream:
        rows = csv.DictReader(stream, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in rows if row["file"] == name]


@pytest.mark.parametrize("name", READ)
def test_real_files_match_their_references(data, tmp_path, name):
    network = load(data / "formats" / name)
    [reference] = records(data, "reference.tsv", name)
    assert len(network.variables) == int(reference["variables"])
    marginals = Engine(network).marginals()
    if reference["value"]:
        variable, state = reference["quantity"][2:-1].split("=")
        assert marginals[variable][state] == pytest.approx(float(reference["value"]), abs=1e-6)
    for row in records(data, "marginals.tsv", name):
        expected = pytest.approx(float(row["prior_probability"]), abs=1e-6)
        assert marginals[row["variable"]][row["state"]] == expected
    save(network, tmp_path / "copy.XDSL")
    assert load(tmp_path / "copy.XDSL") == network


@pytest.mark.parametrize("name", REFUSED)
def test_real_files_that_are_refused_name_the_cause(data, name):
    with pytest.raises(FileError, match=REFUSED[name]):
        load(data / "formats" / name)


def test_strengths_name_the_state_of_each_row(tmp_path):
    network = loaded(tmp_path, "a.xdsl", NOISY)
    assert network.variables["B"] == ("on", "off")
    assert network.table("B")[:, 1].astype(float) == pytest.approx([0.5, 0.05, 0.3])
    assert network.table("C").tolist() == [[1, 0], [0, 1]]


@pytest.mark.parametrize("suffix", ["xdsl", "bif"])
def test_a_noisymax_keeps_the_order_of_its_file(tmp_path, suffix):
    save(loaded(tmp_path, "a.xdsl", NOISY), path := tmp_path / f"b.{suffix}")
    assert load(path).variables["B"] == ("on", "off")
    assert load(path).table("B")[:, 1].astype(float) == pytest.approx([0.5, 0.05, 0.3])
    assert load(path).table("C").tolist() == [[1, 0], [0, 1]]


def test_netica_functions_levels_and_strings(tmp_path):
    text = """bnet N { /* } */ comment = "a ; \\" \\\n } // b";
    node A { discrete = FALSE; levels = (0, 1, INFINITY); probs = (0.25, 0.75); };
    node B { states = (u, v); parents = (A); functable = (v, #0); }; };"""
    nodes = [
        Node("A", ["0 to 1", "1 to INFINITY"], [0.25, 0.75]),
        Node("B", ["u", "v"], [[0, 1], [1, 0]], "A"),
    ]
    assert loaded(tmp_path, "a.dne", text) == BayesianNetwork(nodes)


@pytest.mark.parametrize("encoding", ["ISO-8859-1", "windows-1252", "UTF-16"])
def test_xml_is_read_in_its_declared_encoding(tmp_path, encoding):
    text = f'<?xml version="1.0" encoding="{encoding}"?>' + ROOT.format("").replace('"A"', '"é"')
    assert list(loaded(tmp_path, "a.xdsl", text.encode(encoding)).variables) == ["é"]


@pytest.mark.parametrize(
    ("suffix", "content", "cause"),
    [
        ("xdsl", ROOT.format('<noisyadder id="B"/>'), "line 3: .*'B' is of the kind 'noisyadder'"),
        ("xdsl", NOISY.replace("1 2 0", "1 1 0"), "line 3: .*strengths of 'A'"),
        ("xdsl", NOISY.replace("y n<", "y z<"), "no state 'z'"),
        ("xdsl", NOISY.replace(".2 .3", ".2 .9"), "line 2: .*sums to 1.6"),
        ("xml", '<!DOCTYPE BIF [<!ENTITY e "x">]><BIF>&e;</BIF>', "entity 'e' is refused"),
        ("xml", '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF>&e;</BIF>', "entity 'e' is refused"),
        ("xml", '<?xml version="1.0" encoding="none"?><BIF/>', "unknown encoding"),
        ("xml", '<?xml version="1.0" encoding="US-ASCII"?><BIF>é</BIF>', "encoding that it"),
        ("xml", NOISY, "opens with <bif>"),
        ("net", NET + "continuous node B { }", "line 2: .*'B' is of the kind 'continuous'"),
        ("net", NET + "utility U { }", "line 2: .*influence diagram"),
        ("net", NET, "line 1: 'A' has no table"),
        ("net", NET + "potential (A) { data = (1", "cut off"),
        ("net", NET + "potential (A) { data = (1); }", "line 2: .*2 numbers are needed"),
        ("net", NET + "potential (A|B) { data = (1 0); }", "no node is called 'B'"),
        ("dne", "bnet N {\nnode D { kind = DECISION; }; };", "line 2: .*influence diagram"),
    ],
    ids=lambda value: value[-20:],
)
def test_faulty_files_name_the_cause(tmp_path, suffix, content, cause):
    with pytest.raises(FileError, match=cause):
        loaded(tmp_path, f"a.{suffix}", content)


def noisy_network(count):
    roots = [Node(f"cause {n}", 2, [0.9, 0.1]) for n in range(count)]
    effect = NoisyOr("E", 2, {root.name: (n + 1) / 256 for n, root in enumerate(roots)}, 0.01)
    later = NoisyMax("F", 3, {"E": [[1, 0, 0], ["1/3", "1/6", "1/2"]]})
    return BayesianNetwork([Node("G", 2, [1, 0, 0.3, 0.7, 0, 1], "F"), later, effect, *roots])


def test_xdsl_keeps_wide_noisy_nodes_that_tables_cannot(tmp_path):
    network = noisy_network(60)
    save(network, tmp_path / "a.xdsl")
    assert load(tmp_path / "a.xdsl") == network
    with pytest.raises(FileError, match="noisy node 'E' passes the limit"):
        save(network, tmp_path / "a.net")


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net"])
def test_noisy_nodes_are_expanded_elsewhere(tmp_path, suffix):
    save(noisy_network(9), tmp_path / f"a.{suffix}")
    network = load(tmp_path / f"a.{suffix}")
    strengths = np.array([(int(name[-1]) + 1) / 256 for name in network.parents["E"]])
    absent = [0.99 * np.prod(1 - strengths * on) for on in itertools.product([0, 1], repeat=9)]
    assert network.table("E")[..., 0].astype(float).ravel() == pytest.approx(absent)


TABLE = np.random.default_rng(0).dirichlet([1, 1], (2, 3))
EXPORTED = BayesianNetwork(
    [
        Node("C", ["very high", "<5"], TABLE, ["温度", "B"]),
        Node("温度", ["a", 'say "b"'], [0.2, 0.8]),
        Node("B", 3, [1e-7, 0.3, 0.6999999]),
    ],
    "a net",
)


@pytest.mark.parametrize("suffix", ["bifxml", "net"])
def test_pyagrum_reads_what_is_written(tmp_path, suffix):
    gum = pytest.importorskip("pyagrum")
    save(EXPORTED, tmp_path / f"a.{suffix}")
    theirs = gum.LazyPropagation(gum.loadBN(str(tmp_path / f"a.{suffix}")))
    expected = np.einsum("a,b,abc", EXPORTED.table("温度"), EXPORTED.table("B"), TABLE)
    assert theirs.posterior("C").toarray() == pytest.approx(expected, abs=1e-6)


def test_pgmpy_reads_xdsl(tmp_path):
    readwrite = pytest.importorskip("pgmpy.readwrite")
    save(EXPORTED, tmp_path / "a.xdsl")
    theirs = readwrite.XDSLReader(str(tmp_path / "a.xdsl")).get_model()
    assert np.array_equal(np.moveaxis(theirs.get_cpds("C").values, 0, -1), TABLE)
