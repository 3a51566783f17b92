import os
from functools import partial

import pytest

from hermes_provider.provider import MemflowProvider
from memflow import Memflow
from memflow.home import config
from memflow.home.paths import Home
from memflow.ipc import launch
from tests.support import tools
from tests.support.server import Server
from tests.support.state_db import State


@pytest.fixture(autouse=True)
def _isolated(monkeypatch, tmp_path):
    """No test sees the developer's Hermes, settings or keys."""
    for name in list(os.environ):
        if name.startswith(("MEMFLOW_", "OPENAI_", "HERMES_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HERMES_HOME", str(tmp_path / "no-hermes"))
    monkeypatch.setenv("MEMFLOW_PROJECT", str(tmp_path))  # no repository, unlike the folder that tests run in
    yield
    for lock in tmp_path.rglob("worker.lock"):
        launch.stop(Home(lock.parent))


@pytest.fixture
def server():
    server = Server()
    yield server
    server.close()


@pytest.fixture
def home(tmp_path):
    """Keywords only, so that its worker starts at once. `configure` changes that."""
    path = tmp_path / "profile" / "memflow"
    config.save(
        Home(path), {"embedding_provider": "none", "worker_idle_exit_s": 120, "prefetch_timeout_ms": 20_000}
    )
    return path


@pytest.fixture
def configure(home):
    return lambda **settings: config.save(Home(home), settings)


@pytest.fixture
def no_worker(configure):
    configure(worker_autostart=False)


@pytest.fixture
def in_the_worker(tmp_path, monkeypatch):
    """Runs some Python at the start of every process that the test starts."""

    def install(source):
        (tmp_path / "sitecustomize.py").write_text(source)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path))

    return install


@pytest.fixture
def memory(home):
    with Memflow(home) as client:
        yield client


@pytest.fixture
def llm(server, configure):
    """The scripted server as the home's LLM."""
    configure(**server.llm)
    return server


@pytest.fixture
def embedder(server, configure):
    """The scripted server as the home's embedder, which brings LanceDB in."""
    configure(**server.embedder)
    return server


@pytest.fixture
def state(home):
    """Hermes' state.db, beside the home."""
    state = State(home.parent / "state.db")
    yield state
    state.db.close()


@pytest.fixture
def cli(home):
    return partial(tools.run, home)


@pytest.fixture
def start(home):
    """Starts a provider as Hermes does. Keywords give the details that Hermes passes."""
    started = []

    def start(session="s1", **details):
        started.append(provider := MemflowProvider())
        provider.initialize(session, **{"hermes_home": str(home.parent), "platform": "cli"} | details)
        return provider

    yield start
    for provider in started:
        provider.shutdown()
