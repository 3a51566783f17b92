"""The backend of Hermes' TUI and desktop, spoken to as they speak to it: JSON-RPC on its standard streams."""

import json
import os
import subprocess
import threading
from queue import Queue

from tests.support.hermes import scripts


def keep_offline(hermes):
    """Interactive Hermes asks for a list of models and has no switch for that. The scripted server refuses it."""
    proxy = hermes.url.removesuffix("/v1")
    for name, value in {"http_proxy": proxy, "https_proxy": proxy, "no_proxy": "127.0.0.1"}.items():
        hermes.env |= {name: value, name.upper(): value}


class Tui:
    def __init__(self, hermes):
        homes = {"HERMES_HOME": str(hermes.profile), "HOME": str(hermes.profile.parent)}
        self._process = subprocess.Popen(
            [scripts(hermes.venv) / "python", "-m", "tui_gateway.entry"],
            env=os.environ | homes | hermes.env | {"HERMES_TUI_TOOLSETS": "memory"},
            cwd=hermes.profile.parent,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self._lines, self._events, self.session = Queue(), [], None
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def _read(self):
        for line in self._process.stdout:
            self._lines.put(json.loads(line))

    def _next(self):
        line = self._lines.get(timeout=120)
        self._events.append(line.get("params", {}).get("type"))
        return line

    def call(self, method, **params):
        request = {
            "jsonrpc": "2.0",
            "id": 1,
            "method": method,
            "params": {"session_id": self.session} | params,
        }
        print(json.dumps(request), file=self._process.stdin, flush=True)
        while "id" not in (line := self._next()):
            pass
        assert "result" in line, line
        return line["result"]

    def open(self, resume=None):
        opened = self.call("session.resume", session_id=resume) if resume else self.call("session.create")
        self.session = opened["session_id"]

    def say(self, text, **params):
        self.submit(text, **params)
        self.wait()

    def submit(self, text, **params):
        self._events.clear()
        self.call("prompt.submit", text=text, **params)

    def wait(self):
        while "message.complete" not in self._events:
            self._next()
        while self._next().get("params", {}).get("type") != "session.info":  # sent once it is idle again
            pass

    def close(self):
        self._process.stdin.close()
        try:
            self._process.wait(30)
        finally:
            self._process.kill()
            self._reader.join()
            self._process.stdout.close()
