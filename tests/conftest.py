import os
from pathlib import Path

import pytest

from tests.mosquitto import Mosquitto

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real data beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("the real data in ../shared is absent")
    return SHARED


@pytest.fixture
def broker(tmp_path):
    """A running Mosquitto with default settings."""
    with Mosquitto(tmp_path) as running:
        yield running
