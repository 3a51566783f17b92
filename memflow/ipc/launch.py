"""Starting the worker on demand, waiting for it, and stopping it."""

from __future__ import annotations

import json
import os
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memflow import __version__
from memflow.errors import DrainTimeout, MemflowError, describe
from memflow.home.config import FIELDS, Settings, variable
from memflow.home.files import read_hint, write_whole
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.ipc import channel
from memflow.ipc.channel import Message

if TYPE_CHECKING:
    import subprocess

# The worker gets these variables and no others: a gateway's environment holds every profile's secrets.
_NAMES = {"PATH", "HOME", "USER", "LOGNAME", "LANG", "TZ", "TMPDIR", "TEMP", "TMP", "HERMES_HOME"}
_NAMES |= {"HERMES_TIMEZONE"}
_NAMES |= {"SYSTEMROOT", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "LD_LIBRARY_PATH"}
_NAMES |= {"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"}
_PREFIXES = ("LC_", "XDG_", "HF_", "SSL_CERT_", "MEMFLOW_")
# Idle thread pools spin, and one allocator arena for each thread would double the memory at rest.
TUNING = {
    "OPENBLAS_NUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
    "MALLOC_ARENA_MAX": "2",
    "ARROW_DEFAULT_MEMORY_POOL": "system",  # one heap, which the worker trims at rest
    "LANCE_LOG": "off",
    "LANCEDB_LOG": "off",
}
WORKER_VARIABLES = [variable(key) for key, spec in FIELDS.items() if not spec.client]
_NUDGE_S = 0.4
_START_S = 60.0  # the longest that a busy machine may take to start a process
_STALLED_S = 180.0
_NO_WORKER_S = 15.0


def command(python: str, home: Home) -> list[str]:
    return [python, "-P", "-m", "workers", str(home.given)]


def detached(arguments: list[str], env: dict[str, str], home: Home) -> subprocess.Popen[bytes]:
    """Start a process that outlives this one, and has no terminal."""
    import subprocess  # a hook starts sooner without it

    return subprocess.Popen(
        arguments,
        env=env,
        cwd=home.path.anchor,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
        | getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
    )


class Launcher:
    def __init__(self, home: Home, python: str | None = None, *, share_keys: bool = True) -> None:
        """`python` has memflow's dependencies. `share_keys` hands over the API keys that the settings name."""
        self.home, self._python, self._share_keys = home, python or sys.executable, share_keys
        self.keys: dict[str, str] = {}  # what Hermes gave for the variables that the settings name
        self._greeted = False
        self._nudged = -_NUDGE_S

    def environment(self, settings: Settings) -> dict[str, str]:
        keys = settings.key_names if self._share_keys else set()
        env = TUNING | {
            name: value
            for name, value in os.environ.items()
            if name.upper() in _NAMES or name.startswith(_PREFIXES) or name in keys
        }
        env |= self.keys
        root = Path(__file__).resolve().parents[2]
        paths = [os.environ.get("PYTHONPATH", "")] if self._python == sys.executable else []
        paths += [] if root.name.endswith("-packages") else [str(root)]  # a checkout
        return env | ({"PYTHONPATH": os.pathsep.join(filter(None, paths))} if any(paths) else {})

    def needs_nudge(self) -> bool:
        """After an append. A worker that is up watches the outbox, so the reply path need not talk to it."""
        if (now := time.monotonic()) - self._nudged < _NUDGE_S:
            return False
        self._nudged = now
        return not (self._greeted and is_held(self.home.worker_lock))

    def is_starting(self) -> bool:
        starts = read_hint(self.home.starts)
        return is_held(self.home.worker_lock) or (
            _is_recent(starts, 10) and "stopped" not in starts and not self.start_failure()
        )

    def wake(self, settings: Settings, *, force: bool = False) -> None:
        """Wake the worker, or start it. Never waits for it."""
        self._nudged = time.monotonic()
        if channel.tell(self.home, self.request("wake", settings)):
            self._greeted = True
        elif settings.worker_autostart and not is_held(self.home.worker_lock):
            self._spawn(settings, force)

    def request(self, op: str, settings: Settings, **fields: Any) -> Message:
        """A client's first request says how it would start the worker, which starts anew if that differs."""
        if not self._greeted and settings.worker_autostart:
            fields["launch"] = {
                "version": __version__,
                "python": self._python,
                "env": self.environment(settings),
            }
        return {"op": op, **fields}

    def ask(self, op: str, settings: Settings, timeout: float, **fields: Any) -> Message | None:
        reply = channel.ask(self.home, self.request(op, settings, **fields), timeout)
        self._greeted = self._greeted or reply is not None
        return None if reply and reply.get("stopping") else reply

    def start_failure(self) -> str | None:
        starts = read_hint(self.home.starts)
        if "error" not in starts and starts.get("tries", 0) >= 3:
            return f"The worker dies as it starts. Run `memflow worker` to see why, or read {self.home.log}."
        return starts.get("error")

    def _spawn(self, settings: Settings, force: bool) -> None:
        # The worker deletes this record once it is up. One that keeps dying is started less and less often.
        starts = read_hint(self.home.starts)
        tries = 0 if force and "error" in starts else starts.get("tries", 0)
        if tries and _is_recent(starts, min(1.5 * 2 ** min(tries, 6), 60)):
            return
        record = {"at": time.time(), "tries": tries + 1}
        if "error" in starts and not force:
            record["error"] = starts["error"]
        self.home.create()
        try:
            write_whole(self.home.starts, json.dumps(record), durable=False)
            child = detached(command(self._python, self.home), self.environment(settings), self.home)
        except OSError as error:
            raise CannotStart(f"Cannot start the worker: {describe(error)}") from error
        self._greeted = True
        threading.Thread(target=child.wait, name="memflow-reaper", daemon=True).start()

    def drain(
        self, settings: Settings, timeout: float | None, progress: Callable[[int], object] | None
    ) -> None:
        """With no `timeout`, wait for as long as the work advances."""
        started = advanced = answered = time.monotonic()
        last: Message = {}
        self.wake(settings, force=True)
        while True:
            now = time.monotonic()
            wait = 1.0 if timeout is None else min(1.0, timeout + 0.2)
            reply = self.ask("drain", settings, wait, first=not last)
            if reply and reply.get("done"):
                return
            if reply:
                answered = now
                if reply.get("pending") != last.get("pending") or not reply.get("problems"):
                    advanced = now
                last = reply
                if progress and "pending" in reply:
                    progress(reply["pending"])
            elif not is_held(self.home.worker_lock):
                if failure := self.start_failure():
                    raise CannotStart(failure)
                self.wake(settings)
            may_answer = settings.worker_autostart or is_held(self.home.worker_lock)
            stalled = now - advanced > _STALLED_S or now - answered > (
                _STALLED_S if may_answer else _NO_WORKER_S
            )
            if stalled if timeout is None else time.monotonic() - started >= timeout:
                raise DrainTimeout(self._why_not_done(settings, last))
            time.sleep(0 if reply else 0.02)

    def _why_not_done(self, settings: Settings, last: Message) -> str:
        if not settings.worker_autostart and not is_held(self.home.worker_lock):
            return "No worker is running and worker_autostart is off. Run `memflow worker`."
        why = " ".join(last.get("problems", ())) or "Run `memflow drain` again to go on waiting."
        return f"The wait ended with {last.get('pending', 'some')} pending; nothing is lost. {why}"


class CannotStart(MemflowError):
    """The worker does not come up."""


def _is_recent(starts: Message, seconds: float) -> bool:
    return bool(starts) and 0 <= time.time() - starts["at"] < seconds


def note_start(home: Home) -> None:
    """For a worker that hands over to another process, during which nobody holds the lock."""
    write_whole(home.starts, json.dumps({"at": time.time(), "tries": 1}), durable=False)


def is_called_off(home: Home) -> bool:
    """Whether `stop` came while this worker was starting."""
    return "stopped" in (starts := read_hint(home.starts)) and _is_recent(starts, _START_S)


def stop(home: Home, timeout: float = 120.0) -> bool:
    """Ask the worker to finish, and wait until it has. No process is signalled. False if none was running."""
    deadline, was_running = time.monotonic() + timeout, False
    while True:
        starts = read_hint(home.starts)
        # A worker that has yet to take its lock cannot be reached, so it is left a note.
        if is_starting := _is_recent(starts, _START_S) and not starts.keys() & {"stopped", "error"}:
            write_whole(home.starts, json.dumps({"at": time.time(), "stopped": True}), durable=False)
        if not (is_starting or is_held(home.worker_lock) or read_hint(home.starts) != starts):
            return was_running
        if time.monotonic() > deadline:
            pid = read_hint(home.endpoint).get("pid")
            raise MemflowError(
                f"The worker (process {pid}) did not stop. Killing it is safe and loses nothing."
            )
        was_running = True
        channel.tell(home, {"op": "stop"})
        time.sleep(0.03)
