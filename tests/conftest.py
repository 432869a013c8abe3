import os
from pathlib import Path

import pytest
from hypothesis import settings

pytest_plugins = ["scan_folders"]

os.environ["HF_HUB_OFFLINE"] = "1"  # no test may download a model
os.environ.setdefault("OMP_NUM_THREADS", "1")  # the files run side by side

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """The slowest files first, so that no worker is left with one of them at the end."""
    items.sort(key=lambda item: item.path.parent.name != "notebooks")


@pytest.fixture(autouse=True)
def workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("CDFKD_HOME", str(tmp_path / "workspace"))
    return tmp_path / "workspace"


@pytest.fixture(scope="session")
def real_data():
    if not os.environ.get("CDFKD_TEST_DATA"):
        pytest.skip("CDFKD_TEST_DATA names no folder of real data")
    return Path(os.environ["CDFKD_TEST_DATA"])


@pytest.fixture(scope="session")
def bdd_weather(real_data):
    return real_data / "bdd-weather"


@pytest.fixture(scope="session")
def smoke():
    from cdfkd_lib.detection.presets import choose_preset

    return choose_preset("smoke")


@pytest.fixture(scope="session")
def street(tmp_path_factory, smoke):
    from cdfkd_lib.data.loading import load_dataset

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CDFKD_HOME", str(tmp_path_factory.mktemp("street")))
        return load_dataset("street", street_size=smoke.street_size)


@pytest.fixture
def study(street, workspace):
    import torch

    from cdfkd_lib.detection.study import Study
    from cdfkd_lib.runs.store import RunStore

    return Study(street, RunStore(workspace / "runs"), torch.device("cpu"), draws=20)


@pytest.fixture
def float32(monkeypatch):
    """Turn mixed precision off, so that figures are the same on every machine."""
    import torch

    for module in ("runs.device", "detection.step", "detection.model.detector"):
        monkeypatch.setattr(f"cdfkd_lib.{module}.compute_dtype", lambda device: torch.float32)
