"""The examples of the README and the manual run, and print what they show.

A page's blocks run in order, in an empty folder, and share their names and files. A `pycon` block
is a doctest. In a `console` block, each `$ bayesat` line runs and is compared with the lines
beneath it, unless it uses the shell or names a file in some other folder. `...` matches anything.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

from bayesat import cli

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
BLOCK = re.compile(r"^ *```(pycon|console)\n(.*?)^ *```", re.MULTILINE | re.DOTALL)
COMMAND = re.compile(r"^\$ bayesat (.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
OUTSIDE = re.compile(r"[|<>&]+|[\w.~/-]*/[\w.-]+")
FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def name_of(page):
    return page.relative_to(ROOT).as_posix()


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))], ids=name_of
)
def test_examples_print_what_they_show(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    text, names = page.read_text("utf-8"), {}
    for block in BLOCK.finditer(text):
        if block[1] == "pycon":
            line = text.count("\n", 0, block.start(2))
            names = run_python(block[2], names, page, line)
        else:
            for command, shown in COMMAND.findall(block[2]):
                run_command(command, shown, capsys)


def run_python(source, names, page, line):
    test = doctest.DocTestParser().get_doctest(source, names, page.name, str(page), line)
    complaints = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=FLAGS)
    if runner.run(test, out=complaints.append, clear_globs=False).failed:
        pytest.fail("".join(complaints), pytrace=False)
    return test.globs


def run_command(command, shown, capsys):
    arguments = shlex.split(command, comments=True)
    if any(map(OUTSIDE.fullmatch, arguments)):
        return
    status = cli.run(arguments)
    printed = "".join(capsys.readouterr())
    if not doctest.OutputChecker().check_output(shown, printed, FLAGS):
        pytest.fail(f"$ bayesat {command}\nshows:\n{shown}\nbut prints:\n{printed}", pytrace=False)
    assert bool(status) == shown.startswith("bayesat: error:")


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    targets = re.findall(r"\]\(([\w./-]+)[#)]", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({name_of(page)})" not in readme] == []
