"""Keeps a restore from bringing back what the home has forgotten since the backup."""

from __future__ import annotations

from contextlib import closing

from memflow.errors import StoreError
from memflow.home import config
from memflow.home.paths import Home
from memflow.legacy.events import Wipe
from memflow.records.bodies import Amend, Untrash
from memflow.records.events import AnyEvent
from memflow.records.removals import Erase, Forget, Removal, Trash
from memflow.store import sqlite
from memflow.store.memory import erasure
from memflow.store.outbox import log
from memflow.store.outbox.write import Outbox
from memflow.store.reader import Reader
from memflow.store.sqlite import Connection
from memflow.transfer import snapshots


def carry_forgets(home: Home, backup: Home) -> int | None:
    """Append to the backup's log those that it lacks, and count them. None if the home cannot be read."""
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
    """It takes what it lists and is not swept again, or it would reach what other machines have said since."""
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
