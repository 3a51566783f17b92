"""Which workspaces are checkouts of which repository."""

from __future__ import annotations

from collections.abc import Collection

from memflow.records.bodies import Checkout
from memflow.records.scope import Scope
from memflow.store.outbox import log
from memflow.store.sqlite import LIST, Connection, listed


def put(db: Connection, scope: Scope, repository: str) -> None:
    db.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)", (scope.user, scope.workspace, repository))


def repositories(
    db: Connection, outbox: Connection | None, position: int, users: Collection[str]
) -> dict[str, str]:
    """By workspace, with the events after `position`."""
    found = dict(
        db.execute(f"SELECT workspace, repository FROM checkouts WHERE user IN {LIST}", (listed(users),))
    )
    pending = log.of_kind(outbox, Checkout, position) if outbox else []
    return found | {
        event.scope.workspace: event.body.repository for event in pending if event.scope.user in users
    }


def workspaces(db: Connection, outbox: Connection | None, position: int, users: Collection[str]) -> set[str]:
    """Every workspace in which these users have stored something."""
    found = db.execute(f"SELECT workspace FROM scopes WHERE user IN {LIST}", (listed(users),)).fetchall()
    if outbox:
        query = f"SELECT DISTINCT workspace FROM events WHERE seq > ? AND user IN {LIST}"
        found += outbox.execute(query, (position, listed(users)))
    return {workspace for (workspace,) in found}
