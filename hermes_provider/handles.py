"""What one Hermes process shares among its chats: a handle for each home."""

from __future__ import annotations

import os
import sys
import threading
from contextlib import suppress
from pathlib import Path
from weakref import WeakKeyDictionary

from memflow.client.handle import Handle
from memflow.hermes.model import Hermes, record_hermes
from memflow.home.paths import Home, default_profile, hermes_home
from memflow.ipc.launch import Launcher

_handles: dict[tuple[Path, str | None], Handle] = {}
_chats: WeakKeyDictionary[object, Handle] = WeakKeyDictionary()  # those that have not shut down
_lock = threading.Lock()


def handle_for(chat: object, profile: Path, python: str | None) -> Handle:
    home = Home(profile / "memflow")
    with _lock:
        if (key := (home.path, python)) not in _handles:
            # A gateway's own environment holds the keys of its default profile, and of no other.
            own = hermes_home() if "HERMES_HOME" in os.environ else default_profile(profile)
            is_own = own.resolve() == profile.resolve()
            _handles[key] = Handle(home, Launcher(home, python, share_keys=is_own), lenient=True)
        _chats[chat] = _handles[key]
        return _handles[key]


def release(chat: object) -> None:
    with _lock:
        handle = _chats.pop(chat, None)
    if handle:
        close_if_unused(handle)


def close_if_unused(handle: Handle) -> None:
    """A gateway serves many profiles, and each open home takes about 20 file descriptors. The next use reopens it."""
    with _lock:
        is_used = handle in _chats.values()
    if not is_used:
        handle.close()


def note_keys(handle: Handle) -> None:
    """Ask Hermes for the keys that the settings name. In a gateway it knows them only while a chat starts."""
    if secrets := sys.modules.get("agent.secret_scope"):
        settings = handle.settings()
        names = settings.key_names
        with suppress(secrets.UnscopedSecretError):  # no profile is chosen; the worker asks Hermes itself
            handle.launcher.keys = {name: key for name in names if (key := secrets.get_secret(name))}


def note_interpreter(home: Home) -> None:
    """So that the worker can use the model and login that Hermes has.

    In a git install the interpreter is bare, and `hermes_bootstrap` in the source folder attaches its packages.
    """
    depths = {"hermes_bootstrap": 0, "agent.memory_provider": 1}
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in depths}
    if roots := [Path(file).parents[depths[name]] for name, file in files.items() if file]:
        source = next((str(root) for root in roots if not root.name.endswith("-packages")), "")
        record_hermes(home, Hermes(sys.executable, source))
