"""Whose memory something is, and who may see it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

from memflow.records import checks, projects

OWNER = "owner"
DEFAULT_WORKSPACE = "hermes"
EVERYWHERE = "*"  # the workspace of a memory that holds in all of its user's workspaces
PRIVATE = ""
ANONYMOUS = "anonymous"  # in place of the user id, where a platform gives none
# Where a chat with no user id is the owner's own.
OWNERS_PLATFORMS = (
    "cli",
    "oneshot",
    "tui",
    "desktop",
    "dashboard",
    "acp",
    "local",
    "cron",
    "subagent",
    "curator",
)


class Scope(NamedTuple):
    user: str = OWNER
    workspace: str = DEFAULT_WORKSPACE
    chat: str = PRIVATE  # `platform:chat_id` in a group

    def sees(self, other: Scope, identities: Collection[str], workspaces: Collection[str] = ()) -> bool:
        """A group chat sees only what was said in it; a private chat sees the user's groups too.

        `workspaces` are the other checkouts of this one's repository.
        """
        return (
            other.user in identities
            and (other.workspace in (self.workspace, EVERYWHERE) or other.workspace in workspaces)
            and self.chat in (PRIVATE, other.chat)
        )


def of_chat(platform: object, user_id: object, chat_id: object, chat_type: object, workspace: str) -> Scope:
    """The scope of a Hermes chat. A chat of a type that is not known to be private counts as a group."""
    channel = str(platform or "cli").lower()
    if user_id is None or user_id == "":
        user = OWNER if channel in OWNERS_PLATFORMS else f"{channel}:{ANONYMOUS}"
    else:
        user = f"{channel}:{user_id}"
    is_private = str(chat_type or "dm").lower() in ("dm", "private", "direct", "im", "p2p")
    chat = PRIVATE if is_private else f"{channel}:{chat_id or ''}"
    return Scope(
        checks.name("user", user), checks.name("workspace", workspace), checks.name("chat", chat, blank=True)
    )


def person(user: str, links: Mapping[str, str]) -> str:
    """The identity at the end of a chain of links."""
    seen = {user}
    while user in links and links[user] not in seen:
        user = links[user]
        seen.add(user)
    return user


def identities(user: str, links: Mapping[str, str]) -> set[str]:
    """Every identity of the person behind `user`."""
    root = person(user, links)
    return {user, root} | {other for other in links if person(other, links) == root}


def checkouts_of(workspace: str, repositories: Mapping[str, str]) -> frozenset[str]:
    """The workspaces that share this one's memory, itself included."""
    own = repositories.get(workspace)
    return frozenset(
        {workspace, *(other for other, label in repositories.items() if projects.same(label, own))}
    )


def workspace_of(source: str, folder: str | Path | None = None) -> str:
    """The workspace that the `workspace_from` setting gives. A whole path, since names repeat."""
    if source == "hermes":
        return DEFAULT_WORKSPACE
    here = Path(folder or Path.cwd()).expanduser().resolve()
    if source == "folder":
        return str(here)
    root = next((parent for parent in (here, *here.parents) if (parent / ".git").exists()), None)
    return str(root) if root else DEFAULT_WORKSPACE
