"""`memflow sync`: one memory on many machines."""

from __future__ import annotations

import secrets
import time
from collections.abc import Callable
from contextlib import closing
from typing import Annotated

import typer

from memflow.cli import chores, tables
from memflow.cli.command import command
from memflow.cli.common import Caller, progress, say
from memflow.errors import SyncError
from memflow.home import config
from memflow.home.locks import is_held
from memflow.home.paths import Home
from memflow.ipc import launch
from memflow.records import checks
from memflow.store.reader import Reader

app = typer.Typer(no_args_is_help=True, help="Share this memory with other machines, through PostgreSQL.")
_PATIENCE_S = 8.0  # longer than the worker waits between two tries
_IN_NO_SPACE = "This home is in no space. `memflow sync join` joins one."


@command(app)
def key(caller: Caller) -> None:
    """Make a key, for MEMFLOW_SYNC_KEY on every machine."""
    made = secrets.token_hex(32)
    caller.report({"key": made}, made)
    say("Set MEMFLOW_SYNC_KEY to this on every machine. It is stored nowhere, so keep a copy.")


@command(app)
def join(
    caller: Caller,
    space: Annotated[str | None, "One of several memories in the database.", "NAME"] = None,
    user: Annotated[list[str] | None, "Only this person. May be repeated.", "ID"] = None,
) -> None:
    """Send what this home has, and fetch the rest."""
    from memflow.sync import joining

    home = caller.home
    name = None if space is None else checks.name("space", space)
    users = [checks.name("user", name) for name in user or ()]
    if _unmigrated(home):  # a migration rewrites the log, and must meet only this home's own events
        joining.check(home, name, users)
        _await_worker(home, "Upgrading", _unmigrated)
    trashed = joining.erased_copy(home, name)
    with progress("Fetching") as advance:
        joining.join(home, name, users, advance)
    _await_worker(home, "Sending", joining.unsent)  # the worker sends, since it must ingest first
    found = joining.status(home) or {}
    caller.report(
        {"joined": True, "trashed": trashed, **found}, lambda: tables.fields(chores.sync_fields(found))
    )
    if trashed:
        say(
            f"{trashed:,} rows were forgotten here while this home was away. They are now in the trash on "
            "every machine. `memflow trash restore --all` brings them back.",
            "yellow",
        )
    say("Joined. The worker indexes what arrived; `memflow drain` waits for that.")


def _unmigrated(home: Home) -> int:
    from memflow.legacy import migration

    with closing(Reader(home)) as reader, reader.stores() as stores:
        return migration.is_due(stores.outbox)


def _await_worker(home: Home, label: str, left: Callable[[Home], int]) -> None:
    """Until nothing is `left`. Where no worker may start by itself, one runs for as long as this takes."""
    settings, launcher, total = config.load(home), launch.Launcher(home), left(home)
    is_borrowed = bool(total) and not settings.worker_autostart and not is_held(home.worker_lock)
    if is_borrowed:
        settings = settings.replace(worker_autostart=True)
    launcher.wake(settings, force=True)
    well_at = time.monotonic()
    try:
        with progress(label) as advance:
            while count := left(home):
                advance(total - min(count, total), total)
                reply = launcher.ask("sync", settings, 2.0) or {}
                fault = reply.get("fault") if is_held(home.worker_lock) else launcher.start_failure()
                if not fault:
                    well_at = time.monotonic()
                elif time.monotonic() - well_at > _PATIENCE_S:
                    raise SyncError(f"{fault} `memflow sync join` goes on from here.")
                if not reply:
                    launcher.wake(settings)
                time.sleep(0.1)
    finally:
        if is_borrowed:
            launch.stop(home)


@command(app)
def status(caller: Caller) -> None:
    """Show each machine, its lag, and who holds which lease."""
    from memflow.sync import joining

    if found := joining.status(caller.home):
        caller.report({"joined": True, **found}, lambda: tables.fields(chores.sync_fields(found)))
    else:
        caller.report({"joined": False}, _IN_NO_SPACE)


@command(app)
def leave(caller: Caller) -> None:
    """Stop sharing, and keep the local copy."""
    from memflow.sync import joining

    home = caller.home
    if not (member := joining.membership(home)):
        return caller.report({"left": False}, _IN_NO_SPACE)
    unsent = joining.unsent(home)
    if fault := joining.leave(home):
        say(f"The space still lists this machine. {fault}", "yellow")
    lost = f" {unsent:,} events had not been sent; joining again sends them." if unsent else ""
    said = f"Left the space {member.space!r}. This home keeps its copy.{lost}"
    return caller.report({"left": True, "unsent": unsent}, said)
