"""Which identities are one person, and which workspaces are checkouts of one repository.

A function that is given the outbox counts the events that ingest has yet to read.
"""

from __future__ import annotations

from collections.abc import Collection

from memflow.records.bodies import Checkout, Link
from memflow.records.scope import Scope
from memflow.store.outbox import log
from memflow.store.queue import state
from memflow.store.sqlite import LIST, Connection, listed


def add_link(db: Connection, user: str, person: str) -> None:
    db.execute("INSERT OR REPLACE INTO links VALUES (?, ?)", (user, person))


def add_checkout(db: Connection, scope: Scope, repository: str) -> None:
    db.execute("INSERT OR REPLACE INTO checkouts VALUES (?, ?, ?)", (scope.user, scope.workspace, repository))


def links(db: Connection, outbox: Connection | None = None) -> dict[str, str]:
    """The identity that each linked one has joined."""
    stored = dict(db.execute("SELECT user, person FROM links"))
    pending = log.of_kind(outbox, Link, state.position(db).seq) if outbox else []
    return stored | {event.scope.user: event.body.person for event in pending}


def repositories(db: Connection, users: Collection[str], outbox: Connection | None = None) -> dict[str, str]:
    """By workspace."""
    query = f"SELECT workspace, repository FROM checkouts WHERE user IN {LIST}"
    found = dict(db.execute(query, (listed(users),)))
    for event in log.of_kind(outbox, Checkout, state.position(db).seq) if outbox else ():
        if event.scope.user in users:
            found[event.scope.workspace] = event.body.repository
    return found


def workspaces(db: Connection, users: Collection[str], outbox: Connection | None) -> set[str]:
    """Every workspace in which these users have ever stored something."""
    found = db.execute(f"SELECT workspace FROM scopes WHERE user IN {LIST}", (listed(users),)).fetchall()
    if outbox:
        query = f"SELECT DISTINCT workspace FROM events WHERE seq > ? AND user IN {LIST}"
        found += outbox.execute(query, (state.position(db).seq, listed(users)))
    return {workspace for (workspace,) in found}


def with_rows(db: Connection, outbox: Connection) -> set[tuple[str, str]]:
    """Each (user, workspace) that holds a row."""
    stored = (
        "SELECT user, workspace FROM scopes WHERE EXISTS (SELECT 1 FROM memories WHERE scope = scopes.num)"
    )
    unread = "SELECT DISTINCT user, workspace FROM events WHERE seq > ? AND kind IN ('turn', 'remember')"
    return {*db.execute(stored), *outbox.execute(unread, (state.position(db).seq,))}
