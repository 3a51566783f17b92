"""A backup is a zip of both databases and the settings. Vectors are left out: the worker makes them again."""

from __future__ import annotations

import json
import os
import time
import zipfile
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from memflow import __version__
from memflow.client.handle import Handle
from memflow.errors import InputError, StoreBusy, StoreError, StoreTooNew, describe
from memflow.home import config, drafts
from memflow.home.files import written
from memflow.home.locks import FileLock
from memflow.home.paths import Home
from memflow.ipc import launch
from memflow.legacy.events import Wipe
from memflow.records import times
from memflow.records.bodies import Amend, Untrash
from memflow.records.events import AnyEvent
from memflow.records.removals import Erase, Forget, Removal, Trash
from memflow.store import sqlite
from memflow.store.connections import damaged_copy
from memflow.store.memory import erasure
from memflow.store.outbox import log
from memflow.store.outbox.write import Outbox
from memflow.store.reader import Reader
from memflow.store.sqlite import Connection
from memflow.transfer import Advance, Progress, archives, snapshots
from memflow.transfer.archives import MIB

VERSION = 3
MANIFEST = "memflow-backup.json"
_STOPS = 5  # a chat that is open starts the worker again


def back_up(handle: Handle, path: Path, progress: Progress, *, force: bool) -> dict[str, Any]:
    home = handle.home
    snapshots.check_target(path, home, force=force)
    handle.reader.refresh()
    handle.outbox.absorb_spool()
    manifest = {"version": VERSION, "memflow": __version__, "created_at": times.iso(time.time())}
    with (
        progress("Backing up") as advance,
        TemporaryDirectory(".tmp", f".{path.name}.", path.parent) as draft,
    ):
        copy = Home(draft)
        with handle.reader.stores() as stores:
            snapshots.copy(stores, copy, handle.settings())
        _verify(copy, StoreError, f"The copy of {home.path} is not sound, so no backup was made")
        files = [file for file in (copy.outbox, copy.memory, home.config) if file.exists()]
        done, total = 0, sum(file.stat().st_size for file in files)
        with (
            written(path.resolve()) as output,
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, True, 1) as zip,
        ):
            zip.writestr(MANIFEST, json.dumps(manifest))
            for file in files:
                with open(file, "rb") as source, zip.open(file.name, "w", force_zip64=True) as target:
                    while chunk := source.read(MIB):
                        advance(done := done + target.write(chunk), total)
    problems = [stores.fault] if stores.fault else []
    return {"path": str(path), "bytes": path.stat().st_size, **manifest, "problems": problems}


def restore(home: Home, path: Path, progress: Progress, *, force: bool) -> dict[str, Any]:
    """The backup is unpacked and checked before anything in the home is touched."""
    with _opened(path) as (zip, manifest):
        _check_vacant(home, force)
        home.create()
        with progress("Restoring") as advance, drafts.folder(home) as draft:
            copy = Home(draft)
            _unpack(zip, copy, advance)
            _verify(copy, InputError, f"{path} cannot be restored, and the home is unchanged")
            with _quiet(home):
                _check_vacant(home, force)
                settings = copy.config.exists() and (force or not home.config.exists())
                forgets = _carry_forgets(home, copy)
                _swap(home, copy, settings=settings)
    return {
        "home": str(home.path),
        "created_at": manifest.get("created_at"),
        "settings_restored": settings,
        "forgets_kept": forgets,
    }


def _verify(copy: Home, raised: type[Exception], outcome: str) -> None:
    """Raise unless both databases are whole, belong together and have a format that this memflow reads."""
    try:
        for path in filter(Path.exists, (copy.outbox, copy.memory)):
            sqlite.check(path)
        with closing(Reader(copy)) as reader, reader.stores() as stores:
            if not sqlite.stored_version(stores.outbox):
                raise StoreError(f"{copy.outbox} is empty.")
    except StoreError as error:
        cause = str(error).replace(f"{copy.path}{os.sep}", "")
        fix = cause if isinstance(error, StoreTooNew) else f"{cause.partition('. ')[0].rstrip('.')}."
        raise raised(f"{outcome}: {fix}") from error


@contextmanager
def _opened(path: Path) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the file that `memflow backup` wrote.")
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a memflow backup. An export is read by `memflow import`.")
    try:
        with zipfile.ZipFile(path) as zip:
            yield zip, _manifest(zip, path)
    except archives.DAMAGE as error:
        raise InputError(
            f"{path} is damaged or cut short, and the home is unchanged. Copy it again, or use another."
        ) from error


def _manifest(zip: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    if MANIFEST in zip.namelist():
        archives.check_members(path, zip.infolist())
    try:
        with zip.open(MANIFEST) as file:
            manifest: dict[str, Any] = json.loads(file.read(MIB))
        if (version := int(manifest["version"])) <= VERSION:
            zip.getinfo("outbox.db")
            return manifest
    except (KeyError, ValueError, TypeError, RuntimeError):
        raise InputError(
            f"{path} is not a memflow backup. One made by `hermes backup` is restored by `hermes import`."
        ) from None
    raise InputError(str(sqlite.too_new(path, version, VERSION)))


def _check_vacant(home: Home, force: bool) -> None:
    if force:
        return
    # What cannot be read is refused too, since it may still be salvaged.
    with suppress(StoreError), closing(Reader(home)) as reader, reader.stores() as stores:
        if not (log.holds_memory(stores.outbox) or Outbox(home).spooled()):
            return
    raise InputError(
        f"{home.path} already holds memory. Replace all of it with --force, or choose another --home."
    )


def _unpack(zip: zipfile.ZipFile, copy: Home, advance: Advance) -> None:
    """By name, so that no other member of the archive is ever written."""
    files = [file for file in (copy.outbox, copy.memory, copy.config) if file.name in zip.namelist()]
    done, total = 0, sum(zip.getinfo(file.name).file_size for file in files)
    for file in files:
        with zip.open(file.name) as source, written(file) as target:
            while chunk := source.read(MIB):
                advance(done := done + target.write(chunk), total)


@contextmanager
def _quiet(home: Home) -> Iterator[None]:
    """No worker runs and nobody appends."""
    with closing(FileLock(home.worker_lock)) as worker, closing(FileLock(home.outbox_lock)) as outbox:
        for _ in range(_STOPS):
            launch.stop(home)
            if worker.acquire(0.5):
                break
        else:
            raise StoreBusy("The worker keeps starting again. Close Hermes, then restore.")
        if not outbox.acquire(20):
            raise StoreBusy(f"Another process holds {home.outbox_lock}. Try again when it has finished.")
        yield


def _swap(home: Home, copy: Home, *, settings: bool) -> None:
    """memory.db leaves first and arrives last, so that it never stands beside another home's log."""
    sides = ("", *sqlite.SIDES)
    leaving = [Path(f"{store}{side}") for store in (home.memory, home.outbox) for side in sides]
    leaving += [home.lance, home.next_lance, home.spool, damaged_copy(home)]
    arriving = [copy.outbox, copy.memory]
    if settings:
        leaving.append(home.config)
        arriving.append(copy.config)
    moves = [(file, copy.path / f"old.{file.name}") for file in leaving if file.exists()]
    moves += [(file, home.path / file.name) for file in arriving if file.exists()]
    done = []
    try:
        for source, target in moves:
            os.replace(source, target)
            done.append((source, target))
    except (OSError, KeyboardInterrupt) as error:  # Windows cannot move a file that is open
        for source, target in reversed(done):
            os.replace(target, source)
        cause = describe(error) if isinstance(error, OSError) else "Interrupted."
        raise StoreError(f"{cause} The home is unchanged. Close Hermes, then restore again.") from error


def _carry_forgets(home: Home, backup: Home) -> int | None:
    """Append to the backup's log what the home has forgotten since, and count it. None if the home is unreadable."""
    with closing(sqlite.open_reader(backup.outbox)) as reader:
        known = {event.at for event in _forgetting(reader)}
    try:
        with closing(Reader(home)) as stored, stored.stores() as stores:
            later = [event for event in _forgetting(stores.outbox) if event.at not in known]
        later = [_as_listed(home, event) for event in later]
    except StoreError:
        return None  # a damaged home is the usual reason to restore
    if later:
        with closing(Outbox(backup)) as outbox:
            outbox.append(later)
            outbox.empty_wal()
    return sum(isinstance(event.body, Removal) for event in later)


def _forgetting(outbox: Connection) -> list[AnyEvent]:
    """Forgets and the trash, with the amendments just before each that keep replaced facts closed."""
    found: dict[int, AnyEvent] = {event.seq: event for event in log.removals(outbox, 0)}
    for event in reversed(log.of_kind(outbox, Amend, 0)):
        if event.seq + 1 in found and event.body.details.keys() in ({"kept"}, {"kept", "retired"}):
            found[event.seq] = event
    found |= {event.seq: event for event in log.of_kind(outbox, Untrash, 0)}
    return [found[seq] for seq in sorted(found)]


def _as_listed(home: Home, event: AnyEvent) -> AnyEvent:
    """A forget of only the ids that it lists. Searched for again, it would reach what was said since."""
    body = event.body
    if isinstance(body, Trash):
        body = body._replace(roots=(), seen=None)
    elif isinstance(body, Wipe):
        body = Erase(ids=_erased_by(home, event.seq))
    elif isinstance(body, Forget):
        body = Erase.of(body)
    elif isinstance(body, Erase):
        body = body._replace(decided=None)
    return event._replace(body=body, key=None)


def _erased_by(home: Home, seq: int) -> list[str]:
    settings, _ = config.load_valid(home)
    with (
        closing(Reader(home)) as reader,
        reader.stores() as stores,
        snapshots.caught_up(stores, settings) as db,
    ):
        return [key for place, key in erasure.tombstones(db) if place == seq]
