"""Hermes' sessions: whose each is, and which of them continue one another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from memflow.hermes.transcript import UNATTENDED
from memflow.records import scope as scoping
from memflow.records.scope import DEFAULT_WORKSPACE, Scope
from memflow.store.imports.foreign import Fields
from memflow.transfer.intake import ImportOptions
from memflow.transfer.sources import fields
from memflow.transfer.sources.agent_sessions import project_in
from memflow.transfer.sources.documents import at

_CHAT = ("user_id", "session_key", "chat_id", "chat_type", "thread_id")
_INHERITED = (*_CHAT, "cwd", "git_repo_root", "profile_name")
_SPAN = ("started_at", "ended_at", "end_reason")
COLUMNS = ("id", "source", "parent_session_id", "model_config", *_SPAN, *_INHERITED)
UNATTENDED_SESSION = "cron or subagent session"


class Session(NamedTuple):
    id: str
    scope: Scope
    family: list[str]  # the sessions that a branch or a compression copies messages between
    shared: bool  # several people speak in it, and Hermes kept the id of the first
    left_out: str | None  # why
    parent: str | None
    may_be_delegated: bool  # an older Hermes marks neither a subagent's session nor a branch
    project: str | None


def profile_of(folder: Path) -> str:
    folder = folder.absolute()
    return folder.name if folder.parent.name == "profiles" else "default"


def key_parts(session_key: str) -> list[str]:
    """Platform, chat type, chat, and then thread or user, from a gateway's key for a session."""
    parts = session_key.split(":")
    return parts[2:] if parts[0] == "agent" and len(parts) >= 4 else []


def of_rows(
    oldest_first: Iterable[Fields], source: str, profile: str, options: ImportOptions
) -> list[Session]:
    """An original must come before its copies. `profile` is the one that the source belongs to."""
    rows = {}
    for row in oldest_first:
        marks = fields.mapping(row.pop("model_config"))
        row["delegated"] = "_delegate_from" in marks
        row["continues"] = bool(marks.keys() & {"_branched_from", "_reset_from"})
        rows[row["id"]] = row
    families: dict[str, list[str]] = defaultdict(list)
    sessions = []
    for id in rows:
        ancestry = _ancestry(rows, id)
        # The row of a branch names no user and no chat.
        row = rows[id] | {
            key: next((ancestor[key] for ancestor in ancestry if ancestor[key]), None) for key in _INHERITED
        }
        row["delegated"] = any(ancestor["delegated"] for ancestor in ancestry)
        with at(f"{source}, session {id!r:.60}"):
            (family := families[ancestry[-1]["id"]]).append(fields.name("id", id))
            scope = _scope(row, options)
        is_own = str(row["session_key"]).endswith(f":{row['user_id']}")
        shared = bool(scope.chat and (row["thread_id"] or row["session_key"])) and not is_own
        is_unmarked = len(ancestry) > 1 and not _continues(ancestry[0], ancestry[1])
        left_out = _left_out(row, profile, options)
        project = project_in(
            str(row["git_repo_root"] or row["cwd"] or ""), is_repository=bool(row["git_repo_root"])
        )
        sessions.append(
            Session(id, scope, family, shared, left_out, row["parent_session_id"], is_unmarked, project)
        )
    return sessions


def _ancestry(rows: dict[str, Fields], id: str) -> list[Fields]:
    ancestry: dict[str, Fields] = {}
    while id in rows and id not in ancestry:
        ancestry[id] = rows[id]
        id = rows[id]["parent_session_id"]
    return list(ancestry.values())


def _continues(child: Fields, parent: Fields) -> bool:
    """Whether the child carries on its parent's chat. A subagent has no user, and starts while its parent runs."""
    times = child["started_at"], parent["ended_at"]
    began_before = all(isinstance(time, int | float) for time in times) and times[0] < times[1] - 1
    was_split = parent["end_reason"] in ("compression", "branched") and not began_before
    return bool(child["continues"] or child["user_id"] or was_split)


def _left_out(row: Fields, own: str, options: ImportOptions) -> str | None:
    if row["source"] in UNATTENDED or row["delegated"]:
        return UNATTENDED_SESSION
    profile = own if row["profile_name"] in (None, "custom") else row["profile_name"]
    return None if profile == (options.profile or own) else f"profile {profile}, which --profile takes"


def _scope(row: Fields, options: ImportOptions) -> Scope:
    _, chat_type, chat_id, *_ = [*key_parts(str(row["session_key"])), None, None, None]
    chat = row["chat_id"] or chat_id, row["chat_type"] or chat_type
    return options.adopted(scoping.of_chat(row["source"], row["user_id"], *chat, _workspace(row, options)))


def _workspace(row: Fields, options: ImportOptions) -> str:
    """As the provider would have named it."""
    if options.workspace_given:
        return options.scope.workspace
    if options.workspace_from == "git" and row["git_repo_root"]:
        return scoping.workspace_of("folder", row["git_repo_root"])
    return scoping.workspace_of(options.workspace_from, row["cwd"]) if row["cwd"] else DEFAULT_WORKSPACE
