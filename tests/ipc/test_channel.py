"""The worker on a port, as on Windows, where its address outlives a kill."""

import json
import os
import socket
import subprocess
import sys
from contextlib import closing
from threading import Thread

import pytest

from memflow.home import config, files
from memflow.home.locks import FileLock
from memflow.home.paths import Home
from memflow.ipc import channel, launch
from tests.support.tools import until


@pytest.fixture
def stranger(home):
    """Another program on the port of a worker that was killed. Gives what it has been sent."""
    heard = []

    def serve():
        while True:
            try:
                connection, _ = listener.accept()
            except OSError:
                return
            with connection:
                heard.append(connection.recv(1 << 16))
                connection.sendall(b'{"rows": []}\n')
                heard.append(connection.recv(1 << 16))

    with socket.create_server(("127.0.0.1", 0)) as listener:
        endpoint = {"home": str(home), "pid": 1, "token": "the-token", "port": listener.getsockname()[1]}
        Home(home).endpoint.write_text(json.dumps(endpoint))
        Thread(target=serve, daemon=True).start()
        yield heard


def test_a_dead_workers_port_is_not_called_and_a_worker_starts(stranger, memory, home):
    assert not channel.tell(Home(home), {"op": "wake"}) and stranger == []
    memory.add_turn("I keep bees.")
    assert memory.drain(60)["turns"] == 1


def test_a_program_that_cannot_prove_itself_is_sent_nothing(stranger, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-mine")
    home = Home(home)
    with closing(FileLock(home.worker_lock)) as lock:  # as a new worker does before it has an address
        assert lock.acquire()
        assert launch.Launcher(home).ask("recall", config.load(home), 30, query="my locker") is None
    until(lambda: len(stranger) == 2)
    assert stranger[0].startswith(channel.CHALLENGE) and stranger[1] == b""
    assert not any(secret in stranger[0] for secret in (b"sk-mine", b"the-token", b"locker"))


def test_a_worker_on_a_port_proves_itself_and_serves(home, memory):
    program = """import runpy, sys
def refuse(event, details):
    if event == "socket.bind" and isinstance(details[1], str):
        raise OSError(95, "Operation not supported")
sys.addaudithook(refuse)
runpy.run_module("memflow", run_name="__main__")"""
    with subprocess.Popen([sys.executable, "-c", program, "--home", home, "worker"]) as worker:
        try:
            assert "port" in until(lambda: files.read_hint(Home(home).endpoint))
            memory.add_turn("I keep bees.")
            assert memory.drain(60)["turns"] == 1
            assert memory.stop() and worker.wait(30) == 0
        finally:
            worker.terminate()


def test_a_file_that_windows_holds_for_a_moment_is_still_replaced(tmp_path, monkeypatch):
    in_use, replace = PermissionError(13, "Access is denied"), os.replace
    in_use.winerror, refusals = 5, [in_use] * 3

    def refusing(source, target):
        if refusals:
            raise refusals.pop()
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    files.write_whole(tmp_path / "config.json", "{}")
    assert (tmp_path / "config.json").read_text() == "{}" and not refusals
