import os

os.environ["HF_HUB_OFFLINE"] = "1"
os.environ["HF_HUB_DISABLE_XET"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = os.environ["ORT_DISABLE_TELEMETRY"] = "1"
# Tests run side by side, and their models are too small to share out.
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["HF_DATASETS_OFFLINE"] = "1"

import pytest
from hypothesis import settings
from loopback_hub import LoopbackHub

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture
def hub(monkeypatch, tmp_path):
    """The real client, pointed at a server of our own on 127.0.0.1, with a token that it accepts."""
    with LoopbackHub() as server:
        server.serve_client(monkeypatch, tmp_path / "hub-cache")
        yield server
