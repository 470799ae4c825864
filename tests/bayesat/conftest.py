import pytest


@pytest.fixture
def solver(request, monkeypatch):
    """A solver's name. PySDD runs in this process: starting a child takes longer than a test."""
    if request.param == "pysdd":
        monkeypatch.setattr(
            "bayesat.solvers.pysdd.run_function",
            lambda name, function, arguments, budget: function(*arguments),
        )
    return request.param
