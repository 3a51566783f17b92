"""The operations that forget. They check their arguments, and forget.py does the work."""

from __future__ import annotations

from collections.abc import Sequence

from memflow.client import forget
from memflow.client.forget import Choice, Forgotten, Preview, Request
from memflow.client.lists import Lists
from memflow.client.operation import operation
from memflow.client.reads import Reads
from memflow.client.trash import checked_ids
from memflow.errors import InputError
from memflow.records import checks


class Forgetting(Reads, Lists):
    @operation
    def preview_forget(
        self,
        query: str | None = None,
        *,
        id: str | Sequence[str] | None = None,
        session_id: str | None = None,
        limit: int = 10,
        mentions: Choice = False,
    ) -> Preview:
        """What matches, history included, and what forgetting it would take and leave. Changes nothing."""
        if [query, id, session_id].count(None) != 2:
            raise InputError("Give one of query, id and session_id to preview.")
        self._handle.outbox.absorb_unfinished()
        if query is None:
            return forget.preview_named(self._handle, self._scope, self._request(id, session_id, mentions))
        checks.text("query", query, checks.QUERY_CHARS)
        matches = self._search(query, limit, False, {"history": True}, keep_sources=True)
        return forget.preview_matches(self._handle, self._scope, matches, _choice(mentions))

    @operation
    def preview_forget_user(self) -> Preview:
        """The newest of what `forget_user` would erase, and what it would do to other machines."""
        self._handle.outbox.absorb_unfinished()
        return forget.preview_user(self._handle, self._scope, self.list(limit=50, history=True))

    @operation
    def forget(
        self, id: str | Sequence[str], *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        """Erase what the preview shows. `mentions` puts all of its mentions in the trash, or those with these ids."""
        return forget.forget(self._handle, self._scope, self._request(id, None, mentions, seen))[0]

    @operation
    def forget_session(
        self, session_id: str, *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        session = checks.name("session_id", session_id)
        return forget.forget(self._handle, self._scope, self._request(None, session, mentions, seen))[0]

    @operation
    def forget_user(self, *, seen: int | None = None) -> Forgotten:
        """Erase all of this user's memory, in every workspace and under every linked identity."""
        return forget.forget_user(self._handle, self._scope, _seen(seen))

    def _request(self, ids: object, session: object, mentions: object, seen: object = None) -> Request:
        named = (
            Request(checked_ids(ids)) if session is None else Request((), checks.name("session_id", session))
        )
        return named._replace(choice=_choice(mentions), seen=_seen(seen), wait=self._cold_start_s)


def _choice(given: object) -> Choice:
    if isinstance(given, list | tuple | set):
        return [checks.name("mentions", id) for id in given]
    return checks.flag("mentions", given)


def _seen(given: object) -> int | None:
    return None if given is None else checks.count("seen", given, 0, 2**62)
