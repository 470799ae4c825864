"""What holds for every format: suffixes, encodings, round trips and safe saving."""

import codecs
import errno
import gzip
import os
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bayesat import (
    BayesianNetwork,
    Factor,
    FileError,
    MarkovRandomField,
    Node,
    example,
    load,
    save,
)
from bayesat.models.formats import text
from tests.strategies import models

ASIA = example("asia")
AWKWARD = [
    *["", " ", "(0, 5]", "very high", 'say "hi"', "a\nb", "a\rb", "a\\", "\\n", "%20", "a,b"],
    *["//", "/*", "#", "{", ";", "|", "table", "property", "unknown", "1", "温度", "\ud800", "\0"],
    *["<a>", "&amp;", "]]>", "50%", "a=b", "node", "x", "a\xa0b", "\uffff", "it's"],
]
names = st.sampled_from(AWKWARD) | st.text(max_size=4)
NETWORK_SUFFIXES = [".bif", ".uai", ".xmlbif", ".net", ".xdsl"]
formats = pytest.mark.parametrize("suffix", [".bif", ".uai"])


@st.composite
def renamed_models(draw):
    def some_names(count):
        return draw(st.lists(names, min_size=count, max_size=count, unique=True))

    model = draw(models(extreme=True))
    new = dict(zip(model.variables, some_names(len(model.variables)), strict=True))
    states = {new[name]: some_names(len(old)) for name, old in model.variables.items()}
    factors = [Factor([new[name] for name in f.scope], f.table) for f in model.factors]
    if isinstance(model, MarkovRandomField):
        return MarkovRandomField(states, factors, draw(names))
    nodes = [Node(f.scope[-1], states[f.scope[-1]], f.table, f.scope[:-1]) for f in factors]
    return BayesianNetwork(nodes, draw(names))


@given(model=renamed_models())
def test_no_name_or_digit_is_lost(tmp_path_factory, model):
    for suffix in NETWORK_SUFFIXES if isinstance(model, BayesianNetwork) else [".uai"]:
        path = tmp_path_factory.getbasetemp() / f"round_trip{suffix}"
        save(model, path)
        assert (load(path), load(path).name) == (model, model.name)


@pytest.mark.parametrize("suffix", NETWORK_SUFFIXES)
@pytest.mark.parametrize("name", AWKWARD, ids=ascii)
def test_any_name_serves_for_model_variable_and_state(tmp_path, suffix, name):
    nodes = [Node(name, [name, "z"], [0.7, 0.3]), Node("B", [name], [1, 1], [name])]
    save(BayesianNetwork(nodes, name), tmp_path / f"net{suffix}")
    loaded = load(tmp_path / f"net{suffix}")
    assert (loaded, loaded.name) == (BayesianNetwork(nodes), name)


def test_bif_keeps_entries_as_written(tmp_path):
    row = [Fraction("0.33"), Fraction("0.33"), Fraction("0.3300000000000000000000000000000001")]
    save(BayesianNetwork([Node("A", 3, row)]), tmp_path / "net.bif")
    assert load(tmp_path / "net.bif").table("A").tolist() == row


@formats
@pytest.mark.parametrize("ending", [b"\r\n", b"\r"])
def test_byte_order_marks_and_line_endings_change_nothing(tmp_path, suffix, ending):
    path = tmp_path / f"net{suffix}"
    save(ASIA, path)
    comment = b"// a comment\n" if suffix == ".bif" else b"# a comment\n"
    path.write_bytes(codecs.BOM_UTF8 + (comment + path.read_bytes()).replace(b"\n", ending))
    assert load(path) == ASIA


def test_gzip_output_holds_neither_name_nor_time(tmp_path):
    for name in ["a.bif", "a.bif.gz", "B.BIF.GZ"]:
        save(ASIA, tmp_path / name)
    zipped = (tmp_path / "B.BIF.GZ").read_bytes()
    assert zipped == (tmp_path / "a.bif.gz").read_bytes()
    assert zipped[4:8] == bytes(4)
    assert gzip.decompress(zipped) == (tmp_path / "a.bif").read_bytes()
    assert load(str(tmp_path / "B.BIF.GZ")) == ASIA


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        *((f"a{suffix}", b" \n", "the file is empty") for suffix in [*NETWORK_SUFFIXES, ".dne"]),
        ("a.txt", b"", r"ends in \.bif or \.uai"),
        ("a.bif", b"\n\nvariable caf\xe9", "line 3: the byte 0xe9 is not UTF-8"),
        ("a.bif", "network".encode("utf-16"), "not UTF-8"),
        ("a.uai.gz", b"MARKOV 0 0", "cannot be unzipped"),
        ("a.uai.gz", gzip.compress(b"MARKOV 0 0", mtime=0)[:-3], "cannot be unzipped"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, name, content, cause):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(FileError, match=cause):
        load(tmp_path / name)


def test_missing_files_and_folders_are_file_errors(tmp_path):
    with pytest.raises(FileError, match=r"net\.bif: No such file"):
        load(tmp_path / "net.bif")
    with pytest.raises(FileError, match=r"net\.bif: No such file"):
        save(ASIA, tmp_path / "absent" / "net.bif")


def test_the_size_limit_counts_unzipped_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(text, "MAX_BYTES", 2**20)
    (tmp_path / "a.uai.gz").write_bytes(gzip.compress(b"MARKOV 0 0" + b" " * 2**20))
    with pytest.raises(FileError, match="limit of 1 MiB"):
        load(tmp_path / "a.uai.gz")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError(errno.ENOSPC, "No space left")

    save(ASIA, tmp_path / "net.bif")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(FileError, match="No space left"):
        save(example("sprinkler"), tmp_path / "net.bif")
    assert [load(path) for path in tmp_path.iterdir()] == [ASIA]


@pytest.mark.skipif(os.name != "posix", reason="needs links and modes")
def test_saving_keeps_links_and_permissions(tmp_path):
    target, link = tmp_path / "net.bif", tmp_path / "link.bif"
    target.touch(0o600)
    link.symlink_to(target)
    save(ASIA, link)
    assert (load(target), target.stat().st_mode & 0o777) == (ASIA, 0o600)
