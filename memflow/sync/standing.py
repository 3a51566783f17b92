"""How a home stands in its space, as `status` and `sync status` give it."""

from __future__ import annotations

import time
from typing import Any

from memflow.home.files import read_hint
from memflow.home.paths import Home
from memflow.records import times
from memflow.store.outbox import shared
from memflow.store.sqlite import Connection
from memflow.sync.members import is_live


def standing(home: Home, outbox: Connection, roster: dict[str, Any] | None = None) -> dict[str, Any] | None:
    """None for a home in no space. With no `roster`, the machines are as the worker last saw them."""
    if not (member := shared.membership(outbox)):
        return None
    roster = read_hint(home.roster) if roster is None else roster | {"at": time.time()}
    at, machines, leases = roster.get("at"), roster.get("machines", []), roster.get("leases", [])
    return {
        "space": member.space,
        "users": list(member.users),
        "machine": next((one["id"] for one in machines if one["this"]), None),
        "unsent": shared.count_unsent(outbox, member),
        "lag": max(0, roster.get("events", 0) - member.cursor),
        "checked_at": at and times.iso(at),
        "machines": [
            {
                "id": one["id"],
                "name": one.get("name", ""),
                "this": one["this"],
                "lag": one["lag"],
                "running": one.get("running", True) and is_live(one, roster["at"]),
                "seen_at": times.iso(one["seen"]),
                "extracts": bool(one.get("tasks")),
                "users": one.get("users", []),
            }
            for one in machines
        ],
        "leases": [
            {"person": one["person"], "machine": one["machine"], "until": times.iso(one["until"])}
            for one in leases
        ],
    }
