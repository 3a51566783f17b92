"""`hermes plugins install` and `hermes memory setup`, on a Hermes that is laid out as its git installer does it."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from uv import find_uv_bin

from hermes_provider.environment import Environment
from memflow.hermes.model import find_hermes
from memflow.home.paths import Home
from tests.support import hermes as real
from tests.support.server import completion
from tests.support.tools import contents, until

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.skipif(
    os.name == "nt" or not shutil.which("git") or not (ROOT / ".git").exists(),
    reason="needs sh and a git clone",
)


def git(folder, *arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *arguments]
    return subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout


@pytest.fixture
def repository(tmp_path):
    """The working tree, committed or not, as a repository of its own."""
    folder = tmp_path / "repository"
    for name in git(ROOT, "ls-files", "--cached", "--others", "--exclude-standard").splitlines():
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git(folder, "init"), git(folder, "add", "."), git(folder, "commit", "-m", "first")
    return folder


@pytest.fixture
def hermes(request, home, server):
    venv = real.environment(request.config.cache.mkdir("hermes"))
    hermes = real.Hermes(venv, home.parent, server.url)
    launchers = real.as_from_git(venv, home.parent)
    (launchers / "git").symlink_to(shutil.which("git"))
    cache = subprocess.check_output([find_uv_bin(), "cache", "dir"], text=True).strip()
    hermes.command, hermes.env = launchers / "hermes", {"PATH": str(launchers), "UV_CACHE_DIR": cache}
    server.on_chat = lambda request: completion("Noted.") if request.get("tools") else None
    return hermes


@pytest.mark.slow
def test_a_cloned_plugin_is_set_up_remembers_and_is_updated(hermes, repository, server, home, memory):
    clone = home.parent / "plugins" / "memflow"
    assert "hermes memory setup memflow" in hermes("plugins", "install", repository.as_uri())
    assert "pipx install uv" in hermes("memory", "setup", "memflow", code=1)
    assert "provider: memflow" not in (home.parent / "config.yaml").read_text()

    (hermes.command.parent / "uv").symlink_to(find_uv_bin())
    packages = sorted(hermes.venv.glob("lib/*/site-packages/*.dist-info"))
    assert "now Hermes' memory provider" in hermes("memory", "setup", "memflow")
    assert sorted(hermes.venv.glob("lib/*/site-packages/*.dist-info")) == packages
    assert git(clone, "status", "--porcelain") == ""

    server.knows("I moved to Tartu", "The user lives in Tartu.", category="entity")
    hermes.chat("I moved to Tartu last spring.")
    hermes("memflow", "drain")
    assert contents(memory.list("fact")) == ["The user lives in Tartu."]

    # An update that needs one more package. The next chat brings the environment along.
    manifest = repository / "pyproject.toml"
    manifest.write_text(manifest.read_text().replace("dependencies = [", 'dependencies = ["iniconfig",', 1))
    git(repository, "commit", "-am", "second")
    hermes("plugins", "update", "memflow")
    environment = Environment(home.parent, clone)
    assert not environment.is_current()
    server.script.append(lambda request: until(environment.is_current) and completion("Tartu."))
    hermes.chat("Which city is my home?")
    sent = [request for request in server.chats if request.get("tools")][-1]
    assert "The user lives in Tartu." in sent["messages"][0]["content"]
    subprocess.run([environment.python, "-c", "import iniconfig"], check=True)

    found = json.loads(hermes("memflow", "doctor", "--json"))
    checks = {check["name"]: check["detail"] for check in found["checks"]}
    assert found["problems"] == [] and environment.python in checks["worker"]


def test_memflow_install_finds_a_git_install_before_any_chat(hermes, server, home, memory, cli):
    cli("install", "--hermes-home", home.parent, env=os.environ | hermes.env)
    assert find_hermes(Home(home)).root == str(home.parent / "hermes-agent")
    server.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees.", "Noted.")
    assert memory.drain(120)["facts"] == 1


def test_the_root_is_a_plugin_folder_and_nothing_else_in_it_runs():
    assert {path.name for path in ROOT.glob("*.py")} == {"__init__.py", "cli.py", "config_schema.py"}
    manifest = (ROOT / "plugin.yaml").read_text()
    assert manifest == (ROOT / "hermes_provider" / "plugin.yaml").read_text()
    assert "python_runtime: external" in manifest and "requires_hermes" in manifest
    assert 'requires-python = ">=3.11,<3.15"' in (ROOT / "pyproject.toml").read_text()
