"""Every parser, fed with mutations of a small file, gives a result or a typed error.

The mutations are seeded. For a longer run, set BAYESAT_MUTATIONS to their number for each file.
"""

import gzip
import os
import random
import re
from pathlib import Path

import pytest

import bayesat
from bayesat import BayesatError, BayesianNetwork, FileError, Node, NoisyOr, SolverError
from bayesat.models.case_files import CaseFile
from bayesat.models.cases import Cases
from bayesat.models.constraints.text import parse_constraint
from bayesat.models.formats import opened
from bayesat.models.formats.delimited import MAX_LINE
from bayesat.models.learning.jkl import read_jkl
from bayesat.models.learning.reading import read_data

MUTATIONS = int(os.environ.get("BAYESAT_MUTATIONS", "60"))
NY = ["n", "y"]
PAIR = [Node("A", NY, [0.7, 0.3]), Node("B", NY, [0.9, 0.1, 0, 1], "A")]
SMALL = BayesianNetwork(PAIR)
MODEL = BayesianNetwork([*PAIR, NoisyOr("C c", ["off", "on"], {"A": 0.5, "B": 0.25}, 0.125)])
RBN = """@m(v) = COMBINE r(w), 0.1 WITH n-or FORALL w WHERE e(v, w) & ~[w = v]; % a macro
r([Domain]x) = 1/2;
t(w) = WIF r(w) THEN @m(w) ELSE 0.3 * r(a) + 0.2;
"""
RDEF = """<?xml version="1.0"?><root><Relations>
<Rel name="e" arity="2" valtype="boolean" default="false" type="predefined"/></Relations>
<Data><DataForInputDomain><Domain><obj name="a"/><obj name="b"/></Domain>
<PredefinedRels><d rel="e" args="(a,b)(b,a)" val="true"/></PredefinedRels>
</DataForInputDomain></Data></root>"""
JKL = "2\nA 2\n-1.5 1 B\n-2 0\nB 1\n-3 0\n"
ODD_WORDS = [
    *"\0\n\r\t \"'\\,;:=|#%*?-+./()[]{}<>&~@é²٣\ufeff\x0c\x85\u2028",
    *["", "0", "1", "2", "-1", "1/0", "0.5", "1e308", "1e999", "1e-999", "1e99999999999999999999"],
    *["nan", "inf", "NaN", "null", "true", "[]", "{}", '""', "/*", "//", "\\ud800", "&#0;"],
    *["99999999999", "9" * 19, "9" * 400, "9" * 5000, "(" * 2000, "[" * 2000],
]


def mutated(text, rng):
    """One to three edits of words or of lines, and rarely a byte that is no UTF-8."""
    for _ in range(rng.choice([1, 1, 2, 3])):
        parts = re.findall(rng.choice([r"[\w.]+|\W"] * 3 + [r".*\n?"]), text) or [""]
        at, other = rng.randrange(len(parts)), rng.randrange(len(parts))
        word = rng.choice(rng.choice([ODD_WORDS, parts]))
        match rng.randrange(12):
            case 0:
                del parts[at:]
            case 1 | 2:
                del parts[at : at + rng.randint(1, 4)]
            case 3:
                parts[at], parts[other] = parts[other], parts[at]
            case 4 | 5:
                parts.insert(at, word)
            case _:
                parts[at] = word
        text = "".join(parts)
    return text.encode() + b"\xff" * (rng.random() < 0.01)


def survives(read, path, seed):
    """The seed is read, some mutations are refused, and nothing else happens."""
    path.write_bytes(seed.encode())
    read(path)
    rng, refused = random.Random(seed), 0
    for _ in range(MUTATIONS):
        path.write_bytes(content := mutated(seed, rng))
        try:
            read(path)
        except BayesatError as error:
            refused += bool(str(error))
        except Exception as error:
            raise AssertionError(f"{path.name} holds {content!r}") from error
    assert refused


def text_of(path):
    return path.read_text("utf-8", "replace")


def cases_in(path):
    with opened(path, "a case", {".csv": None}):
        file = CaseFile(path, MODEL)
        for block in file.blocks(2):
            Cases.of(MODEL, block[list(file.variables)].rename(columns=file.variables))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, text in {"given.rbn": RBN, "given.rdef": RDEF, "given.jkl": JKL}.items():
        Path(name).write_text(text)


@pytest.mark.parametrize("suffix", ["bif", "uai", "xmlbif", "net", "xdsl"])
def test_saved_models(suffix):
    bayesat.save(MODEL, path := Path(f"model.{suffix}"))
    survives(bayesat.load, path, text_of(path))


TYPED = {
    "a.bif": (
        bayesat.load,
        "network n { property p; } // note\nvariable A { type discrete [2] { n, y }; }\n"
        'variable "B" { type discrete [2] { n y }; }\nprobability (A) { table .7, .3; }\n'
        "probability (B | A) { default .5, .5; (y) 1, 0; }\n",
    ),
    "a.uai": (bayesat.load, "MARKOV\n2\n2 3\n2\n1 0\n2 0 1\n2\n1 2\n6\n1 0 3 4e2 5 .6\n"),
    "a.cnf": (bayesat.load, "p cnf 8 2\nc p weight 1 1/3 0\n1 -2 0\n1 2 3 4 5 6 -7 8 0\n"),
    "cachet.cnf": (bayesat.load, "p cnf 2 1\nw 1 0.3\nw 2 -1\n1 -2 0\n%\n"),
    "minic2d.cnf": (bayesat.load, "c weights 1 2 .3 4\nc ind 1 2 0\np cnf 2 1\n1 -2 0\n"),
    "a.dne": (
        bayesat.load,
        'bnet N { /* note */ title = "a;";\n'
        "node A { discrete = FALSE; levels = (0, 1, 2); probs = (0.25, 0.75); };\n"
        "node B { kind = NATURE; states = (u, v); parents = (A); functable = (v, #0); }; };",
    ),
    "a.rbn": (lambda path: bayesat.load(path, "given.rdef").ground(), RBN),
    "a.rdef": (lambda path: bayesat.load("given.rbn", path).ground(), RDEF),
    "a.evid": (lambda path: bayesat.load_evidence(path, MODEL), "2 0 1 2 0\n"),
    "a.query": (lambda path: bayesat.load_query(path, MODEL), "2 0 2\n"),
    "a.json": (
        lambda path: bayesat.load_evidence(path, MODEL),
        '{"A": "y", "B": ["n", "y"], "C c": {"on": 0.8, "off": "1/3"}}',
    ),
    "a.jkl": (read_jkl, JKL),
    "named.jkl": (read_jkl, '2\n# bayesat names: ["a b", "c"]\n0 1\n-1 1 1\n1 1\n-3 0\n'),
    "a.csv": (read_data, 'Title\nA,B,C\nn,"y",1.5\ny,,2\n?,n,2\n'),
    "binned.csv": (lambda path: read_data(path, header=False, bins={"1": 2}), "n;1\ny;2.5\nn;3\n"),
    "a.dat": (read_data, "# note\nA B\n2 3\n0 2\n1 0\n"),
    "a.arff": (
        read_data,
        "@relation r\n@attribute 'A a' {n,'y y'}\n@attribute B numeric\n@data\nn,1\n'y y',?\n",
    ),
    "cases.csv": (cases_in, 'Title\nid,A,B\n1,n,"y"\n,,\n3,?,n\n'),
    "logic.txt": (
        lambda path: parse_constraint(text_of(path), MODEL),
        "A=y and not (B=n,y or 'C c'!=on) implies 2*[A=y] - 1/2*[B=y] + 1 <= 2.5",
    ),
}


@pytest.mark.parametrize("name", TYPED)
def test_typed_files(name):
    read, seed = TYPED[name]
    survives(read, Path(name), seed)


HIGHS = (
    "Model status\nOptimal\nFeasible\nObjective 0.5\nObjective_bound 0.5\n"
    "x1 0\nx2 1\nx3 1\nx4 0\nx5 0\nx6 0\n"
)
TOULBAR2 = "New solution: 3 energy: 1\n 0 0\nOptimum: 3 in 0 backtracks\n"
SOLVED = [
    ("mpe", "wcnf", "o 421442\ns OPTIMUM FOUND\nv -1 -2 -3 4 -5 0\n"),
    ("mpe", "uai", TOULBAR2),
    ("mpe", "uai", "MPE\n2 0 0\n"),
    ("map", "uai", "MMAP\n1 0 1\n"),
    ("count", "cnf", "s SATISFIABLE\nc s log10-estimate -0.3\nc s exact arb frac 1/2\n"),
    ("count", "uai", "PR\n-0.3\n"),
    ("count", "uai", "-0.5 <= Log(Z) <= -0.5\n"),
    ("learn", "lp", HIGHS),
    ("learn", "cpsat", "status: OPTIMAL\nsolution: [0, 1, 1, 0, 0, 0]\n"),
]


@pytest.mark.parametrize(("task", "format", "output"), SOLVED, ids=range(len(SOLVED)))
def test_solver_output_and_exported_files(task, format, output):
    path, *others = bayesat.export(
        "given.jkl" if task == "learn" else SMALL,
        "problem",
        task=task,
        format=format,
        variables=["A"] if task == "map" else None,
    )
    survives(lambda file: bayesat.decode(path, file.read_bytes()), Path("output"), output)
    for file in (path, *(other for other in others if other.suffix == ".key")):
        seed = text_of(file)
        if "version" in seed:
            survives(lambda _: bayesat.decode(path, output), file, seed)
            file.write_text(seed)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"scope_variables":[0', '"scope_variables":[-1'),
        ('"scope_variables":[0', '"scope_variables":[99999999999'),
        ('"cardinality":[2,2', '"cardinality":[2,3'),
        ('"table_start":[0', '"table_start":[' + "9" * 30),
        ("0.7", "-0.7"),
    ],
)
def test_the_tables_of_a_key_are_checked_before_a_sum(old, new):
    path, *_, key = bayesat.export(SMALL, "problem.uai", task="map", variables=["A"])
    key.write_text(key.read_text().replace(old, new))
    with pytest.raises(FileError, match="damaged"):
        bayesat.decode(path, "MMAP\n1 0 1\n")


def test_odd_counts():
    [path] = bayesat.export(SMALL, "problem.cnf", task="count")
    assert bayesat.decode(path, f"c s exact arb float 1.{'0' * 20_000}1") == pytest.approx(1)
    for output in ("PR\nnan", "PR\ninf", "inf <= Log(Z) <= inf"):
        with pytest.raises(SolverError, match="no count"):
            bayesat.decode(path, output)


def test_an_endless_line_of_cases_is_refused():
    (path := Path("cases.csv.gz")).write_bytes(gzip.compress(b"A\n" + b"n" * (MAX_LINE + 1), 1))
    with pytest.raises(FileError, match=r"line 2: .*limit"):
        cases_in(path)


def test_deep_json_is_refused():
    (path := Path("deep.json")).write_text("[" * 200_000)
    with pytest.raises(FileError, match="nested too deeply"):
        bayesat.load_evidence(path, MODEL)
