"""This home's side of a space: which machine it is, joining, leaving, and its status."""

from __future__ import annotations

import os
import platform
import time
from collections.abc import Sequence
from enum import Enum
from typing import Any

from memflow.home.files import read_hint
from memflow.home.paths import Home, identity
from memflow.records import times
from memflow.records.events import digest
from memflow.records.sharing import COMMON
from memflow.store.outbox import arrivals, log, shared
from memflow.store.outbox.editor import FOLLOW_UP
from memflow.store.outbox.shared import Membership
from memflow.store.sqlite import Connection

LEASE_S = 15.0  # a worker renews its leases every second
_LIVE_S = 15.0  # a machine that has been silent for longer than this, and its rest, is not running


class Pushed(Enum):
    NOTHING = "there was nothing to send"
    ALL = "everything was sent"
    NOT_ALL = "pull, ingest and try again"
    LAPSED = "the lease has lapsed, and nothing was sent"


def is_live(machine: dict[str, Any], now: float) -> bool:
    """For an entry of the roster."""
    return bool(now - machine["seen"] < _LIVE_S + machine.get("rests_s", 0))


def machine_id(home: Home) -> str:
    """A copied or restored home gets a new id, since it is made from inodes and a file's ctime."""
    if not home.machine.exists():
        home.create()
        os.close(os.open(home.machine, os.O_CREAT | os.O_WRONLY, 0o600))
    mark = home.machine.stat()
    return digest(platform.node(), mark.st_ino, mark.st_ctime_ns, identity(home.outbox))[:12]


def reach(db: Connection, users: Sequence[str]) -> list[str]:
    linked = shared.linked_identities(db)
    return sorted({other for user in users for other in linked.get(user, [user])})


def join(db: Connection, space: str, users: Sequence[str], machine: str, head: int, revisions: int) -> None:
    """`head` and `revisions` are the shared log's."""
    # In a shared log a follow-up applies at its own position, not with its cause, so these streams are reordered.
    changed = [COMMON] if log.is_shared(db) else log.users_with_key(db, FOLLOW_UP)
    shared.create(db)
    shared.clear_numbers(db, joining=True)
    member = Membership(space, users, reach(db, users), joined_seq=log.head(db), joined_number=head)
    if users:
        shared.keep_only(db, [COMMON, *member.reach])
    shared.add_disorder(db, changed)
    shared.save(db, arrivals.enlist(db, member._replace(revisions=revisions), machine))


def start_over(db: Connection, member: Membership, head: int, revisions: int) -> Membership:
    """Pull everything again. What the shared log turns out to lack, events or erasures, is then sent."""
    shared.clear_numbers(db, joining=False)
    return member._replace(
        cursor=0, anchor="", enlisted=0, behind=True, revisions=revisions,
        joined_number=min(member.joined_number, head),
    )  # fmt: skip


def leave(db: Connection) -> None:
    if member := shared.membership(db):
        shared.save(db, member._replace(active=False))


def sync_status(
    home: Home, outbox: Connection, roster: dict[str, Any] | None = None
) -> dict[str, Any] | None:
    """None for a home in no space. With no `roster`, the machines are as the worker last saw them."""
    if not (member := shared.membership(outbox)):
        return None
    roster = read_hint(home.roster) if roster is None else roster | {"at": time.time()}
    at, machines, leases = roster.get("at"), roster.get("machines", []), roster.get("leases", [])
    return {
        "space": member.space,
        "users": list(member.users),
        "machine": next((machine["id"] for machine in machines if machine["this"]), None),
        "unsent": shared.count_unsent(outbox, member),
        "lag": max(0, roster.get("events", 0) - member.cursor),
        "checked_at": at and times.iso(at),
        "machines": [
            {
                "id": machine["id"],
                "name": machine.get("name", ""),
                "this": machine["this"],
                "lag": machine["lag"],
                "running": machine.get("running", True) and is_live(machine, roster["at"]),
                "seen_at": times.iso(machine["seen"]),
                "extracts": bool(machine.get("tasks")),
                "users": machine.get("users", []),
            }
            for machine in machines
        ],
        "leases": [
            {"person": lease["person"], "machine": lease["machine"], "until": times.iso(lease["until"])}
            for lease in leases
        ],
    }
