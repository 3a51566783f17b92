"""Clones and worktrees of one repository share its memory."""

import shutil
import subprocess

import pytest

from memflow import Memflow
from tests.support.tools import contents

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
RULE = "The tests need the docker daemon"


def git(*arguments):
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com", *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True)


def repository(path, origin=None):
    git("init", path)
    git("-C", path, "commit", "--allow-empty", "-m", "first")
    if origin:
        git("-C", path, "remote", "add", "origin", origin)
    return path.resolve()


def seen_in(home, folder):
    with Memflow(home, workspace=str(folder)) as memory:
        return contents(memory.list("fact"))


@pytest.mark.parametrize("drained", [False, True])
@pytest.mark.parametrize("kind", ["worktree", "local clone", "same origin"])
def test_another_checkout_sees_what_is_stored_under_a_path(home, configure, start, tmp_path, kind, drained):
    first = repository(tmp_path / "first", "git@example.com:Team/app.git" if kind == "same origin" else None)
    second = tmp_path.resolve() / "second"
    if kind == "worktree":
        git("-C", first, "worktree", "add", second)
    elif kind == "local clone":
        git("clone", first.as_uri(), second)
    else:
        repository(second, "https://token@example.com/team/app/")
    configure(workspace_from="folder", worker_autostart=drained)
    with Memflow(home, workspace=str(second)) as memory:
        id = memory.remember(RULE)["id"]
        if drained:
            memory.drain(60)
    assert seen_in(home, first) == []

    configure(workspace_from="git")
    assert RULE in start(cwd=str(first)).prefetch("do the tests need docker?")
    assert seen_in(home, repository(tmp_path / "other", "git@example.com:team/other.git")) == []
    shutil.rmtree(second)
    assert seen_in(home, first) == seen_in(home, second) == [RULE]
    with Memflow(home, workspace=str(first)) as memory:
        assert memory.remember(RULE)["id"] == id
        memory.forget(id)
        if drained:
            memory.drain(60)
    assert seen_in(home, second) == []
