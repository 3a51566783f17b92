"""A backup is a zip of both databases and the settings. Vectors are left out: the worker makes them again."""

from __future__ import annotations

import json
import os
import time
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any

from memflow import __version__
from memflow.client.handle import Handle
from memflow.errors import InputError, StoreBusy, StoreError, StoreTooNew, describe
from memflow.home import drafts
from memflow.home.files import written
from memflow.home.locks import FileLock
from memflow.home.paths import Home
from memflow.ipc import launch
from memflow.records import times
from memflow.store import sqlite
from memflow.store.connections import damaged_copy
from memflow.transfer import Advance, Progress, archives, carried, outputs, snapshots

VERSION = 3
MANIFEST = "memflow-backup.json"
_CHUNK = 1024 * 1024
_STOPS = 5  # a chat that is open starts the worker again


def back_up(handle: Handle, path: Path, progress: Progress, *, force: bool) -> dict[str, Any]:
    home = handle.home
    outputs.check(path, home, force=force)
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
        with _faults_of(copy, f"The copy of {home.path} is not sound, so no backup was made", StoreError):
            snapshots.verify(copy)
        files = [file for file in (copy.outbox, copy.memory, home.config) if file.exists()]
        meter = _Meter(advance, sum(file.stat().st_size for file in files))
        with (
            written(path.resolve()) as output,
            zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, True, 1) as zip,
        ):
            zip.writestr(MANIFEST, json.dumps(manifest))
            for file in files:
                with open(file, "rb") as source, zip.open(file.name, "w", force_zip64=True) as target:
                    meter.copy(source, target)
    problems = [stores.fault] if stores.fault else []
    return {"path": str(path), "bytes": path.stat().st_size, **manifest, "problems": problems}


def restore(home: Home, path: Path, progress: Progress, *, force: bool) -> dict[str, Any]:
    """The backup is unpacked and checked before anything in the home is touched."""
    with _opened(path) as zip:
        manifest = _manifest(zip, path)
        _check_vacant(home, force)
        home.create()
        with progress("Restoring") as advance, drafts.folder(home) as draft:
            copy = Home(draft)
            _unpack(zip, copy, advance)
            with _faults_of(copy, f"{path} cannot be restored, and the home is unchanged", InputError):
                snapshots.verify(copy)
            with _quiet(home):
                _check_vacant(home, force)
                settings = copy.config.exists() and (force or not home.config.exists())
                forgets = carried.carry_forgets(home, copy)
                _swap(home, copy, settings=settings)
    return {
        "home": str(home.path),
        "created_at": manifest.get("created_at"),
        "settings_restored": settings,
        "forgets_kept": forgets,
    }


class _Meter:
    def __init__(self, advance: Advance, total: int) -> None:
        self._advance, self._done, self._total = advance, 0, total

    def copy(self, source: IO[bytes], target: IO[bytes]) -> None:
        while chunk := source.read(_CHUNK):
            self._done += target.write(chunk)
            self._advance(self._done, self._total)


@contextmanager
def _faults_of(copy: Home, outcome: str, raised: type[Exception]) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        cause = str(error).replace(f"{copy.path}{os.sep}", "")
        fix = cause if isinstance(error, StoreTooNew) else f"{cause.partition('. ')[0].rstrip('.')}."
        raise raised(f"{outcome}: {fix}") from error


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    if not path.is_file():
        raise InputError(f"There is no file {path}. Give the file that `memflow backup` wrote.")
    with open(path, "rb") as file:
        if file.read(2) != b"PK":
            raise InputError(f"{path} is not a memflow backup. An export is read by `memflow import`.")
    try:
        with zipfile.ZipFile(path) as zip:
            if MANIFEST in zip.namelist():
                archives.check_members(path, zip.infolist())
            yield zip
    except archives.DAMAGE as error:
        raise InputError(
            f"{path} is damaged or cut short, and the home is unchanged. Copy it again, or use another."
        ) from error


def _manifest(zip: zipfile.ZipFile, path: Path) -> dict[str, Any]:
    try:
        with zip.open(MANIFEST) as file:
            manifest: dict[str, Any] = json.loads(file.read(_CHUNK))
        version = int(manifest["version"])
        if version <= VERSION:
            zip.getinfo("outbox.db")
    except (KeyError, ValueError, TypeError, RuntimeError):
        raise InputError(
            f"{path} is not a memflow backup. One made by `hermes backup` is restored by `hermes import`."
        ) from None
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than the {VERSION} that this memflow reads. "
            "Upgrade memflow."
        )
    return manifest


def _check_vacant(home: Home, force: bool) -> None:
    if force:
        return
    refusal = InputError(
        f"{home.path} already holds memory. Replace all of it with --force, or choose another --home."
    )
    try:
        taken = snapshots.holds_memory(home)
    except StoreError as error:
        raise refusal from error  # what cannot be read may still be salvaged
    if taken:
        raise refusal


def _unpack(zip: zipfile.ZipFile, copy: Home, advance: Advance) -> None:
    """By name, so that no other member of the archive is ever written."""
    files = [file for file in (copy.outbox, copy.memory, copy.config) if file.name in zip.namelist()]
    meter = _Meter(advance, sum(zip.getinfo(file.name).file_size for file in files))
    for file in files:
        with zip.open(file.name) as source, written(file) as target:
            meter.copy(source, target)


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
    _move([*moves, *((file, home.path / file.name) for file in arriving if file.exists())])


def _move(moves: Sequence[tuple[Path, Path]]) -> None:
    """All or none. Windows cannot move a file that is open."""
    done = []
    try:
        for source, target in moves:
            os.replace(source, target)
            done.append((source, target))
    except (OSError, KeyboardInterrupt) as error:
        for source, target in reversed(done):
            os.replace(target, source)
        cause = describe(error) if isinstance(error, OSError) else "Interrupted."
        raise StoreError(f"{cause} The home is unchanged. Close Hermes, then restore again.") from error
