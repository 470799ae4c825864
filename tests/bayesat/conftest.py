import pytest


@pytest.fixture
def solver(request, monkeypatch, tmp_path):
    """What would run in a child runs in this process: starting one takes longer than a test."""
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    for module in ("pysdd", "external.counting", "external.commands"):
        monkeypatch.setattr(
            f"bayesat.solvers.{module}.run_function",
            lambda name, function, arguments, budget: function(*arguments),
        )
    return request.param
