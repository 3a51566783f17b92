"""Whose memory something is, and who may see it."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import NamedTuple

OWNER = "owner"
DEFAULT_WORKSPACE = "hermes"
EVERYWHERE = "*"  # the workspace of a memory that holds in all of its user's workspaces
PRIVATE = ""


class Scope(NamedTuple):
    user: str = OWNER
    workspace: str = DEFAULT_WORKSPACE
    chat: str = PRIVATE  # `platform:chat_id` in a group

    def sees(self, other: Scope, identities: Collection[str]) -> bool:
        """A group chat sees only what was said in it; a private chat sees the user's groups too."""
        return (
            other.user in identities
            and other.workspace in (self.workspace, EVERYWHERE)
            and self.chat in (PRIVATE, other.chat)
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


def workspace_of(source: str, folder: str | Path | None = None) -> str:
    """The workspace that the `workspace_from` setting gives. A whole path, since names repeat."""
    if source == "hermes":
        return DEFAULT_WORKSPACE
    here = Path(folder or Path.cwd()).expanduser().resolve()
    if source == "folder":
        return str(here)
    root = next((parent for parent in (here, *here.parents) if (parent / ".git").exists()), None)
    return str(root) if root else DEFAULT_WORKSPACE
