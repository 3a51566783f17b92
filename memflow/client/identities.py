"""Identities that may be the owner under another name, and linking them."""

from __future__ import annotations

import shlex
from collections.abc import Collection, Mapping

from memflow.records import scope
from memflow.records.scope import ANONYMOUS, OWNER, OWNERS_PLATFORMS
from memflow.store.memory import people
from memflow.store.reader import Stores


def known(stores: Stores) -> tuple[list[str], dict[str, str]]:
    """Every identity, and the person that each linked one has joined."""
    links = people.links(stores.db, stores.outbox)
    users = sorted({*links, *(user for user, _ in people.with_rows(stores.db, stores.outbox))})
    return users, {user: person for user in users if (person := scope.person(user, links)) != user}


def anonymous_of(user: str) -> str | None:
    """For a chat that had no identity, the one name for all such chats of its platform."""
    platform, _, name = user.partition(":")
    return f"{platform}:{ANONYMOUS}" if name.startswith(f"{ANONYMOUS}:") else None


def links_for(identity: str, person: str, users: Collection[str], links: Mapping[str, str]) -> dict[str, str]:
    """The links to write. A platform's anonymous chats so far join with its `anonymous`, and leave with it."""
    chats = [user for user in users if anonymous_of(user) == identity]
    if identity == person:
        return {identity: identity} | {chat: chat for chat in chats if links.get(chat) == links.get(identity)}
    return {identity: person} | {chat: person for chat in chats if chat not in links}


def advice(user: str) -> str:
    """How the owner gets their own memory in this identity's chats, if it is likely to be theirs."""
    if everyone := anonymous_of(user):
        return (
            f"Chats on {user.partition(':')[0]} that name no user share no memory. If the owner alone can reach it, "
            f"`memflow identity link {everyone} {OWNER}` gives them all the owner's. "
            "Otherwise each client of the API server should send X-Hermes-Session-Key."
        )
    if user != OWNER and user.partition(":")[0] in OWNERS_PLATFORMS:
        return (
            f"The login {user} has a memory of its own. If it is the owner's, "
            f"`memflow identity link {shlex.quote(user)} {OWNER}` joins the two."
        )
    return ""
