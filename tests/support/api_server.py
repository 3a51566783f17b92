"""Hermes' own API server on loopback, without the rest of its gateway."""

import json
import os
import subprocess
import urllib.request

from memflow.home.locks import FileLock
from tests.support import hermes as real

_KEY = "invented-key-for-a-test-0123456789abcdef"
_SERVE = f"""
import asyncio, sys

def loopback_only(event, arguments):
    if event == "socket.getaddrinfo" and arguments[0] != "127.0.0.1":
        raise OSError("This test reaches only loopback.")

sys.addaudithook(loopback_only)
from gateway.config import PlatformConfig
from gateway.platforms.api_server import APIServerAdapter

async def serve():
    extra = {{"host": "127.0.0.1", "port": 0, "key": {_KEY!r}}}
    adapter = APIServerAdapter(PlatformConfig(enabled=True, extra=extra))
    assert await adapter.connect()
    print(adapter._runner.addresses[0][1], flush=True)
    await asyncio.to_thread(sys.stdin.read)

asyncio.run(serve())
"""


def _aiohttp(venv):
    """Hermes has it only in an extra, so it is kept beside the environment."""
    lock, folder = FileLock(venv.parent / "lock"), venv.parent / "aiohttp"
    assert lock.acquire(600)
    try:
        if not (folder / "ready").exists():
            env = {name: value for name, value in os.environ.items() if name != "UV_CONSTRAINT"}
            options = ["-q", "--no-config", "--compile-bytecode", "--python", venv, "--target", folder]
            real.uv("pip", "install", *options, "aiohttp==3.14.1", env=env)
            (folder / "ready").touch()
    finally:
        lock.close()
    return folder


class ApiServer:
    def __init__(self, hermes):
        path = hermes.profile / "config.yaml"
        path.write_text(path.read_text().replace("{cli: [memory]}", "{cli: [memory], api_server: [memory]}"))
        env = {"HERMES_HOME": hermes.profile, "HOME": hermes.profile.parent}
        self.process = subprocess.Popen(
            [real.scripts(hermes.venv) / "python", "-c", _SERVE],
            env=os.environ | env | {"PYTHONPATH": _aiohttp(hermes.venv)},
            cwd=hermes.profile.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self._url = f"http://127.0.0.1:{int(self.process.stdout.readline())}/v1/chat/completions"

    def chat(self, *texts, key=None, session=None):
        """`texts` are the conversation so far, which such a client sends whole each time."""
        messages = [{"role": ("user", "assistant")[n % 2], "content": text} for n, text in enumerate(texts)]
        headers = {
            "Authorization": f"Bearer {_KEY}",
            "X-Hermes-Session-Key": key,
            "X-Hermes-Session-Id": session,
        }
        request = urllib.request.Request(
            self._url,
            json.dumps({"messages": messages}).encode(),
            {name: value for name, value in headers.items() if value},
        )
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request, timeout=120) as reply:
            return json.load(reply)

    def close(self):
        self.process.kill()
        self.process.communicate()
