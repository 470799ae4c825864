"""What is installed, and what merely importing it costs."""

import ast
import importlib
import subprocess
import sys
from pathlib import Path

import pytest

import bayesat
from bayesat.cli import COMMANDS

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

ROOT = Path(__file__).resolve().parents[1]
SETUPTOOLS = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["tool"]["setuptools"]
HEAVY = {"llvmlite", "numba", "numpy", "ortools", "pandas", "pysat", "pysdd"}


def source_files():
    """Each source file with its package. `rglob` does not follow the links in bayesat/."""
    for package, folder in SETUPTOOLS["package-dir"].items():
        for path in (ROOT / folder).rglob("*"):
            if path.is_file() and not path.is_symlink() and "__pycache__" not in path.parts:
                yield path, ".".join([package, *path.relative_to(ROOT / folder).parent.parts])


def test_every_source_folder_is_a_listed_package():
    found = {package for path, package in source_files() if path.suffix == ".py"}
    assert set(SETUPTOOLS["packages"]) == found


def test_every_package_has_the_init_file_that_mypy_and_the_import_check_look_for():
    marked = {package for path, package in source_files() if path.name == "__init__.py"}
    assert set(SETUPTOOLS["packages"]) == marked


@pytest.mark.parametrize(("package", "folder"), SETUPTOOLS["package-dir"].items())
def test_the_checkout_is_what_is_tested(package, folder):
    assert Path(importlib.import_module(package).__file__).resolve().parent == ROOT / folder


def test_public_names_load_and_are_the_ones_that_type_checkers_see():
    tree = ast.parse(Path(bayesat.__file__).read_text("utf-8"))
    imports = [node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
    homes = {  # the errors, and what is exported by `name as name`
        alias.name: each.module
        for each in imports
        for alias in each.names
        if alias.asname == alias.name or each.module == "bayesat.models.errors"
    }
    assert sorted(homes) == dir(bayesat)
    for name, home in homes.items():
        assert getattr(bayesat, name) is getattr(importlib.import_module(home), name)


@pytest.mark.parametrize(
    "arguments",
    [["-c", "import bayesat"], ["-m", "bayesat", "--help"]]
    + [["-m", "bayesat", command, "--help"] for command in COMMANDS],
    ids=" ".join,
)
def test_importing_and_help_load_no_numpy_and_no_solver(arguments):
    command = [sys.executable, "-X", "importtime", *arguments]
    trace = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stderr
    loaded = {line.rpartition("|")[2].strip() for line in trace.splitlines()}
    assert "bayesat" in loaded
    assert not loaded & (HEAVY | {"bayesat.solvers"})


@pytest.mark.parametrize("script", sorted(path.stem for path in ROOT.glob("benchmarks/*.py")))
def test_the_benchmarks_import_only_what_exists(script):
    try:
        importlib.import_module(f"benchmarks.{script}")
    except ModuleNotFoundError as error:
        if error.name.partition(".")[0] in ("bayesat", "benchmarks"):
            raise
        pytest.skip(f"{error.name} is not installed")
