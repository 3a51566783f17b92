import subprocess

import pytest


@pytest.fixture(autouse=True)
def user_home(monkeypatch, tmp_path):
    """No test sees the developer's own agents."""
    (folder := tmp_path / "user").mkdir()
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(folder))
    for name in ("CODEX_HOME", "CLAUDE_CONFIG_DIR"):
        monkeypatch.delenv(name, raising=False)
    return folder


@pytest.fixture
def repository(tmp_path):
    def make(name):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
        return tmp_path / name

    return make
