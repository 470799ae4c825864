from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from bayesat.models.formats import delimited

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public test data, which lies beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("../shared/data is absent")
    return folder


@pytest.fixture(params=[0, delimited._SHORT], ids=["pandas", "csv"])
def each_reader(request, monkeypatch):
    """A short table is read by the csv module alone, unless this says otherwise."""
    monkeypatch.setattr(delimited, "_SHORT", request.param)
