import json
from contextlib import closing, nullcontext
from functools import partial

import pytest

from memflow import Memflow
from memflow.client.handle import Handle
from memflow.home import config
from memflow.home.paths import Home
from memflow.records.scope import Scope
from memflow.transfer import importing
from memflow.transfer.intake import ImportOptions


def silent(label):
    return nullcontext(lambda done, total: None)


def bring(home, path, *, dry_run=False, user="owner", **options):
    """An import in this process, which is quicker than the command."""
    with closing(Handle(Home(home))) as handle:
        return importing.run(handle, path, ImportOptions(Scope(user), **options), silent, dry_run=dry_run)


def new_home(path, **settings):
    config.save(Home(path), {"embedding_provider": "none", "worker_idle_exit_s": 120} | settings)
    return path


@pytest.fixture
def other(tmp_path):
    return new_home(tmp_path / "other")


@pytest.fixture
def write(tmp_path):
    """Saves text or bytes as they are, and a list as JSON Lines."""

    def write(name, data):
        if isinstance(data, list):
            data = "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in data)
        (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        return path

    return write


@pytest.fixture
def save(write):
    return partial(write, "chat.jsonl")


def spoken(home, user="owner", workspace="hermes"):
    with Memflow(home, user, workspace) as memory:
        return [(row.role, row.content) for row in memory.list("turn", 100)][::-1]
