import csv
from dataclasses import replace

import pytest

from bayesat import FileError
from bayesat.comparison.records import Run, RunFile

RUN = Run("mpe", "a.uai", "auto", 1.0, 1e9, 1, "h0", "solved", -0.1, 0.25, 10**8, 3, 4)
NAMES = ["=1+1", "+a", "-a", "@a", " =a", "'a", 'é,"x"', "12"]


def written(path, runs):
    file = RunFile(path)
    file.start()
    for run in runs:
        file.append(run)
    return path


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
def test_a_file_cut_at_any_byte_resumes_to_the_same_file(tmp_path, name):
    runs = [RUN, replace(RUN, contestant="é", status="timeout", value=None, seconds=None)]
    path = written(tmp_path / name, runs)
    whole = path.read_bytes()
    for end in range(len(whole) + 1):
        path.write_bytes(whole[:end])
        kept = RunFile(path).runs
        assert kept == runs[: max(0, whole[:end].count(b"\n") - name.endswith("csv"))]
        assert written(path, runs[len(kept) :]).read_bytes() == whole


def test_no_cell_is_a_formula_and_names_come_back(tmp_path):
    runs = [replace(RUN, instance=name, contestant=name, message=name) for name in NAMES]
    path = written(tmp_path / "runs.csv", runs)
    for row in csv.DictReader(path.read_text("utf-8").splitlines()):
        assert float(row.pop("value")) == -0.1
        assert not any(cell.startswith(tuple("=+-@ ")) for cell in row.values())
    assert RunFile(path).runs == runs
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert RunFile(path).runs == runs


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
@pytest.mark.parametrize("content", ["a,b\n1,2\n", "a,b", "[1]\n"])
def test_other_files_are_refused(tmp_path, name, content):
    (tmp_path / name).write_text(content)
    with pytest.raises(FileError, match="bayesat-runs-1"):
        RunFile(tmp_path / name)


@pytest.mark.parametrize("name", ["runs.csv", "runs.jsonl"])
def test_another_version_is_refused(tmp_path, name):
    path = written(tmp_path / name, [RUN])
    path.write_text(path.read_text().replace("runs-1", "runs-2"))
    with pytest.raises(FileError, match="line"):
        RunFile(path)
