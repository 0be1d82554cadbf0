import pytest


@pytest.fixture(autouse=True)
def checkpoints(tmp_path_factory, monkeypatch):
    """Where this test's runs keep their finished images."""
    cache = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(cache))
    return cache / "jointgap"
