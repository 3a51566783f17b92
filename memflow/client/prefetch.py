"""Recall for the message being answered, which must never hold up the reply."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from typing import Any, Protocol

from memflow.client import tally
from memflow.client.handle import Handle
from memflow.errors import OutOfTime
from memflow.hermes.frames import own_words
from memflow.home.config import Settings
from memflow.ipc import channel
from memflow.recall.options import checked_query
from memflow.records.query import Lines, Query
from memflow.records.scope import Scope
from memflow.text.clean import scrub, without_context
from memflow.text.redact import redact

# Shares of the deadline. The rest is for a scheduler that wakes this thread late.
_WORKER_ALONE, _COLD_WORKER_ALONE, _GIVE_UP = 0.45, 0.1, 0.85
_ROWS = 16
_DEPTH = 200  # pending events that are searched too
_READ_CHARS = 4_000
_REHEARSAL = "What did I say yesterday about the café, the 钥匙 and the ключ?"  # compiles every pattern


class Briefed(Protocol):
    """What a chat's briefing held. A hook keeps only these ids, and never loads the code that composes one."""

    @property
    def whole_ids(self) -> list[str]: ...

    @property
    def weighed_ids(self) -> list[str]: ...


def prefetch(
    handle: Handle,
    scope: Scope,
    message: str,
    session: str,
    *,
    has_tools: bool = True,
    grace_s: float = 0,
    meanwhile: Callable[[], object] = lambda: None,
    **chat: Any,
) -> Lines:
    """`chat` is for `query_for`. A search by keyword may outlast the deadline by `grace_s`, in which its code loads.

    `meanwhile` is run while the worker searches.
    """
    started = time.monotonic()
    settings = handle.settings()
    query = query_for(handle, settings, message, session, **chat)
    if query is None:
        return Lines("", [])
    lines, outcome = _search(
        handle, scope, query._replace(has_tools=has_tools), settings, started, grace_s, meanwhile
    )
    tally.record(handle.home, outcome)
    return lines


def query_for(
    handle: Handle,
    settings: Settings,
    message: str,
    session: str,
    *,
    shown: Collection[str] = (),
    previous: str = "",
    previous_id: str = "",
    briefing: Briefed | None = None,
    now: float | None = None,
    project: str | None = None,
    in_hermes: bool = True,
) -> Query | None:
    """The search that prefetch runs. None if prefetch is off, or the user wrote none of the message.

    `shown` is what this chat was given already, and `previous` the user's message before this one.
    """
    if not settings.prefetch_max_tokens or not (text := _gist(message)):
        return None
    query = checked_query(handle.home, settings, text, _ROWS, now=now)
    query = query._replace(prefetch=True, max_tokens=settings.prefetch_max_tokens, project=project)
    query = query._replace(
        session=session, shown=list(shown), previous=_gist(previous), previous_id=previous_id
    )
    if briefing is None:
        return query
    return query._replace(
        shown=[*shown, *briefing.whole_ids], briefed=briefing.weighed_ids, in_hermes=in_hermes
    )


def warm_up(handle: Handle, scope: Scope) -> None:
    """One search by keyword, so that the first real one finds its code loaded and the store open."""
    from memflow.recall.briefing import Briefing

    if query := query_for(handle, handle.settings(), _REHEARSAL, "", briefing=Briefing([], [])):
        by_keywords(handle, scope, query)


def by_keywords(handle: Handle, scope: Scope, query: Query, deadline: float | None = None) -> Lines:
    from memflow.recall.lines import prefetched  # the ranking is loaded only by those who fall back on it

    with handle.reader.view(scope, depth=_DEPTH, deadline=deadline) as view:
        return prefetched(view, query)


def _gist(message: str) -> str:
    """A long message is asked by its start and its end, where the question usually is."""
    message = own_words(message)
    if len(message) > 3 * _READ_CHARS:
        message = f"{message[: 2 * _READ_CHARS]} {message[-_READ_CHARS:]}"
    text = redact(without_context(scrub(message))).strip()
    return text if len(text) <= _READ_CHARS else f"{text[: _READ_CHARS // 2]} {text[-_READ_CHARS // 2 :]}"


def _search(
    handle: Handle,
    scope: Scope,
    query: Query,
    settings: Settings,
    started: float,
    grace_s: float,
    meanwhile: Callable[[], object],
) -> tuple[Lines, str]:
    """The worker gets a head start. Then keywords are searched too, and its answer wins if it is in time.

    One that may still be starting gets a shorter one. Gives the lines, and how it went.
    """
    budget = settings.prefetch_timeout_ms / 1000
    until = started + _GIVE_UP * budget
    channel.await_pull(handle.home, until)
    by_meaning = query.mode != "fts" and settings.embedding_provider != "none"
    call = _send(handle, scope, query, until) if by_meaning and not handle.silence.is_frozen() else None
    if call:
        meanwhile()
    head_start = _WORKER_ALONE if handle.silence.is_warm else _COLD_WORKER_ALONE
    reply = _reply(call, started + head_start * budget) if call else {}
    keywords = None
    if not (reply and "lines" in reply):
        keywords = _KeywordSearch(handle, scope, query, until + grace_s, wake=not call)
    if call and keywords and reply is None and (reply := _reply(call, until)) is None:
        keywords.wait()
    if call and reply is None and (reply := _reply(call, 0)) is None:
        handle.silence.unanswered(call, budget)
    elif call:
        call.close()
    if reply is not None:
        handle.silence.is_warm = "lines" in reply
    if reply and "lines" in reply:
        outcome = tally.KEYWORDS if reply.get("keywords") else tally.IN_TIME
        return Lines(*reply["lines"]), outcome
    if keywords is None or (lines := keywords.result()) is None:
        return Lines("", []), tally.LATE
    return lines, tally.KEYWORDS if by_meaning else tally.IN_TIME


def _send(handle: Handle, scope: Scope, query: Query, until: float) -> channel.Call | None:
    left = until - time.monotonic()
    request = {
        "op": "recall",
        "query": query._asdict(),
        "scope": scope,
        "depth": _DEPTH,
        "rerank": False,
        "as_lines": True,
        "wait": left,
    }
    try:
        return channel.Call(handle.home, request, left / 4)
    except channel.Unreachable:
        return None


def _reply(call: channel.Call, until: float) -> channel.Message | None:
    try:
        return call.reply(until)
    except channel.Unreachable:
        return {}


class _KeywordSearch:
    """On a thread of its own, so that the deadline holds even while a disk stalls."""

    def __init__(self, handle: Handle, scope: Scope, query: Query, until: float, *, wake: bool) -> None:
        self._until = until
        self._outcome: Lines | Exception | None = None
        self._is_ready = threading.Event()
        arguments = handle, scope, query, wake
        threading.Thread(target=self._run, args=arguments, name="memflow-prefetch", daemon=True).start()

    def _run(self, handle: Handle, scope: Scope, query: Query, wake: bool) -> None:
        try:
            with suppress(OutOfTime):
                self._outcome = by_keywords(handle, scope, query, self._until)
        except Exception as error:  # noqa: BLE001 - raised again by `result`
            self._outcome = error
        self._is_ready.set()
        if wake and handle.home.outbox.exists():  # only now, or a starting worker would compete for the core
            handle.nudge()

    def wait(self) -> None:
        self._is_ready.wait(max(0.0, self._until - time.monotonic()))

    def result(self) -> Lines | None:
        """None if it was not ready in time."""
        self.wait()
        if isinstance(outcome := self._outcome, Exception):
            raise outcome
        return outcome
