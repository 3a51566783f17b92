"""`memflow doctor`: tries each part for real, and names the fix for whatever fails."""

from __future__ import annotations

import json
import os
import platform
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable
from typing import Any

from memflow import __version__
from memflow.cli import embedder
from memflow.errors import MemflowError, StoreDamaged, describe
from memflow.hermes.hints import as_typed
from memflow.home import config, mounts
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.hooks import installer as hooks
from memflow.ipc.launch import Launcher
from memflow.models import native
from memflow.store import reader, sqlite

_LOW_DISK_BYTES = 50 << 20


def examine(home: Home, status: dict[str, Any]) -> dict[str, Any]:
    """The status, with each check's result. A probe sends no memory text."""
    settings = config.load_valid(home)[0]
    checks = [
        _check("install", _install),
        _check("settings", _settings, home),
        _check("home", _home, home),
        _check("stores", _stores, home),
        _check("hermes", _hermes, home),
        _check("profiles", _profiles, home),
        *(_check(f"{agent} hooks", hooks.check, agent, home) for agent in hooks.installed(home)),
        libraries := _check("libraries", _libraries, settings),
    ]
    if libraries["ok"]:  # if not, importing them would kill a process
        checks.append(_check("vector table", _table, home, settings))
    if status["sync"]:
        checks.append(_check("sync", _sync, home))
    embedding = ["embedder"] if libraries["ok"] else []
    checks += _as_the_worker(home, settings, ["worker", *embedding, "reranker", "llm", "keys"])
    checks = [check | {"detail": as_typed(check["detail"])} for check in checks]
    failed = [check["detail"] for check in checks if not check["ok"]]
    problems = list(dict.fromkeys(failed + status["problems"]))
    return status | {
        "checks": checks,
        "problems": problems,
        "notes": [*status["notes"], *map(as_typed, embedder.advice(home, settings))],
        "state": "degraded" if problems else status["state"],
    }


def _check(name: str, step: Callable[..., str], *arguments: object) -> dict[str, Any]:
    try:
        return {"name": name, "ok": True, "detail": step(*arguments)}
    except (MemflowError, OSError) as error:
        return {"name": name, "ok": False, "detail": describe(error)}


def _as_the_worker(home: Home, settings: Settings, names: list[str]) -> list[dict[str, Any]]:
    """On the interpreter, and with the variables, that Hermes gives the worker."""
    from hermes_provider.installer import worker_python

    python = (home.profile and worker_python(home.profile)) or sys.executable
    try:
        done = subprocess.run(
            [python, "-P", "-m", "workers.probe", str(home.given), *names],
            env=Launcher(home, python).environment(settings),
            cwd=home.path.anchor,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            check=False,
        )
    except OSError as error:
        checks, cause = [], describe(error)
    else:
        checks = [json.loads(line) for line in done.stdout.splitlines() if line.startswith('{"name"')]
        cause = done.stderr.strip().rpartition("\n")[2] or f"exit code {done.returncode}"
    if unfinished := names[len(checks) :]:
        detail = f"The worker's Python, {python}, failed ({cause}). Install memflow again."
        checks.append({"name": unfinished[0], "ok": False, "detail": detail})
    return checks


def _install() -> str:
    return f"memflow {__version__}, Python {platform.python_version()}, SQLite {sqlite.supported_version()}"


def _settings(home: Home) -> str:
    config.load(home)
    return str(home.config) if home.config.exists() else "defaults"


def _home(home: Home) -> str:
    nearest = next(path for path in (home.path, *home.path.parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise MemflowError(
            f"{nearest} is not a writable directory. Correct that, or choose another with --home."
        )
    mounts.mark_if_shared(home.path)
    shared = mounts.shared_kind(home.path)
    if home.outbox.exists() and sys.platform != "win32" and not shared and home.path.stat().st_mode & 0o077:
        raise MemflowError(f"Other users can enter the home. Run `chmod 700 {home.path}`.")
    if (free := shutil.disk_usage(nearest).free) < _LOW_DISK_BYTES:
        raise MemflowError(f"The disk of {home.path} has only {free >> 20} MB left. Free some space.")
    where = f" on {shared}, so with no WAL" if shared else ""
    return f"{home.path}{where}, {free / 1e9:.1f} GB free"


def _stores(home: Home) -> str:
    found = [path for path in (home.outbox, home.memory) if path.exists()]
    for path in found:
        try:
            sqlite.check(path)
        except StoreDamaged:
            if path == home.memory:
                reader.report_damage(home)
            raise
    return f"{' and '.join(path.name for path in found)} intact" if found else "nothing is stored yet"


def _hermes(home: Home) -> str:
    from hermes_provider.installer import wiring_fault

    if not home.profile or not any(
        (home.profile / name).exists() for name in ("config.yaml", "plugins/memflow")
    ):
        return "this home belongs to no Hermes profile; `memflow install` sets one up"
    if fault := wiring_fault(home.profile):
        raise MemflowError(fault)
    return f"the active provider of {home.profile}"


def _profiles(home: Home) -> str:
    from hermes_provider.installer import profiles_without_plugin

    if lacking := profiles_without_plugin(home.profile) if home.profile else []:
        raise MemflowError(
            " ".join(
                f"The profile {profile.name} names memflow as its provider but lacks the plugin, so it has no memory. "
                f"Run `memflow install --hermes-home {shlex.quote(str(profile))}`."
                for profile in lacking
            )
        )
    return "none lacks the plugin"


def _sync(home: Home) -> str:
    from memflow.cli.chores import sync_fields
    from memflow.sync import joining

    found = joining.status(home)
    return "\n".join(f"{name}: {value}" for name, value in sync_fields(found).items()) if found else "off"


def _libraries(settings: Settings) -> str:
    if settings.embedding_provider == "none":
        return "none needed for keywords"
    native.probe(settings)
    return "the native libraries load"


def _table(home: Home, settings: Settings) -> str:
    if settings.embedding_provider == "none" or not home.lance.exists():
        return "none yet"
    from memflow.store.vectors.lance import LanceFailure, Table

    try:
        Table.open(home.lance).verify()
    except LanceFailure:  # the worker may have been compacting it
        Table.open(home.lance).verify()
    return f"{home.lance.name} intact"
