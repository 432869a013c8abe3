import pytest


@pytest.fixture(scope="session")
def shared_workspace(tmp_path_factory):
    return tmp_path_factory.mktemp("a work space")


@pytest.fixture(autouse=True)
def workspace(shared_workspace, monkeypatch):
    """One for all notebooks, so that the smoke runs train once."""
    monkeypatch.setenv("CDFKD_HOME", str(shared_workspace))
    return shared_workspace
