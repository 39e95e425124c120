import pytest

from tests.bridges.effects.checkpoints.working import Scratch


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "home" / ".config"))
    made = Scratch(tmp_path)
    yield made
    made.service.close()


@pytest.fixture
def repo(scratch):
    return scratch.repository()
