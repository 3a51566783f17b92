"""A home's files are open only while something uses it."""

import os
import threading
from contextlib import suppress
from pathlib import Path

import pytest

from memflow import Memflow
from tests.support.tools import contents, tool

pytestmark = pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="needs /proc")


def open_in(home):
    for thread in threading.enumerate():
        if thread.name == "memflow-warm-up":
            thread.join(30)
    targets = []
    for link in Path("/proc/self/fd").iterdir():
        with suppress(FileNotFoundError):
            targets.append(os.readlink(link))
    return [target for target in targets if target.startswith(str(home))]


def test_a_client_closes_its_files(home, no_worker):
    with Memflow(home) as memory:
        memory.remember("The shed is green.")
        assert memory.recall("shed") and open_in(home)
    assert not open_in(home)


def test_the_last_chat_to_shut_down_closes_the_files_and_the_next_reopens_them(
    home, no_worker, start, memory
):
    first, second = start("s1"), start("s2")
    first.sync_turn("The shed is green.", "Noted.")
    assert tool(second, "recall", query="shed")["results"]
    first.shutdown()
    assert open_in(home)
    second.shutdown()
    assert not open_in(home)
    start("s3").sync_turn("The gate is red.", "Noted.")
    assert "The gate is red." in contents(memory.list("turn"))
