"""Choosing a caller's workspace, and joining it to the other checkouts of its repository."""

from __future__ import annotations

import os
import re
from pathlib import Path
from typing import NamedTuple

from memflow.client.handle import Handle
from memflow.home.repositories import project_of, repository_of
from memflow.records import checks, events, projects
from memflow.records.bodies import Checkout
from memflow.records.scope import DEFAULT_WORKSPACE, EVERYWHERE, OWNER, Scope, workspace_of
from memflow.store.memory import people

_NAMED = 5
_SUCCESSOR = re.compile(rf"#[0-9a-f]{{{projects.KEY_CHARS}}}$")  # what `own_workspace` adds to a path


class Whereabouts(NamedTuple):
    is_empty: bool  # nothing is stored in the caller's own workspace
    elsewhere: list[Scope]
    text: str  # says both, if there is memory elsewhere


def scope_for(handle: Handle, user: str, workspace: str | None) -> Scope:
    """With no workspace given, the one that the settings give for the current folder."""
    if workspace is None:
        workspace = own_workspace(handle, user, workspace_of(handle.settings().workspace_from))
    scope = Scope(checks.name("user", user), checks.name("workspace", workspace))
    note_checkouts(handle, scope)
    return scope


def whereabouts(handle: Handle, scope: Scope) -> Whereabouts:
    """Where memory is, for a caller who finds none. An owner who has none at all is told of other users."""
    with handle.reader.stores() as stores:
        scopes = sorted(Scope(*pair) for pair in people.with_rows(stores.db, stores.outbox))
    with handle.reader.view(scope, depth=0) as view:
        own = [other for other in scopes if other.user in view.identities]
        is_empty = not any(view.sees(other) and other.workspace != EVERYWHERE for other in own)
        elsewhere = [other for other in own if not view.sees(other)]
    option, names = "workspace", [other.workspace for other in elsewhere]
    if not own and scope.user == OWNER:
        elsewhere, option, names = scopes, "user", [other.user for other in scopes]
    if not (names := list(dict.fromkeys(names))):
        return Whereabouts(is_empty, [], "")
    why = ""
    if scope.workspace == DEFAULT_WORKSPACE and handle.settings().workspace_from == "git":
        why = ", the one for folders outside a git repository"
    more = f" and {len(names) - _NAMED:,} more" if len(names) > _NAMED else ""
    text = (
        f"This is {scope.user}'s workspace {scope.workspace}{why}. Other {option}s hold memory: "
        f"{', '.join(names[:_NAMED])}{more}. Choose one with `memflow --{option} NAME ...`."
    )
    return Whereabouts(is_empty, elsewhere, text)


def own_workspace(handle: Handle, user: str, path: str) -> str:
    """A repository's workspace is named by its path, unless another repository was there before it."""
    if not (label := _label(handle, path)):
        return path
    with handle.reader.view(Scope(checks.name("user", user), path), depth=0) as view:
        earlier = view.repositories.get(path, "")
    if not projects.split(earlier)[1] or projects.same(earlier, label):
        return path
    return f"{path}#{projects.split(label)[1][-1]}"


def note_checkouts(handle: Handle, scope: Scope) -> None:
    """Log which repository this workspace is, and which others are the same one.

    A workspace keeps its path as its name. The log is what joins them, so a deleted clone's memory stays shared.
    """
    folder = _SUCCESSOR.sub("", scope.workspace)
    if not os.access(handle.home.path, os.W_OK) or not (label := _label(handle, folder)):
        return
    with handle.reader.view(scope, depth=0) as view:
        paths = {scope.workspace, *people.workspaces(view.db, view.identities, view.outbox)}
        logged = {path: view.repositories.get(path, "") for path in sorted(paths)}
    unlabelled = repository_of(Path(folder))  # what format 2 logged

    def joins(path: str) -> bool:
        if projects.split(logged[path])[1]:
            return path == scope.workspace and logged[path] != label and projects.same(logged[path], label)
        return (
            path == scope.workspace
            or logged[path] == unlabelled
            or projects.same(_label(handle, path), label)
        )

    if joined := list(filter(joins, logged)):
        handle.outbox.append([events.make(Scope(scope.user, path), Checkout(label)) for path in joined])


def _label(handle: Handle, workspace: str) -> str | None:
    """Of the repository whose top folder a workspace is, if `workspace_from` goes by those."""
    if not os.path.isabs(workspace) or handle.settings().workspace_from != "git":
        return None
    return project_of(workspace) if os.path.exists(os.path.join(workspace, ".git")) else None
