"""Recall for the message being answered, which must never hold up the reply."""

from __future__ import annotations

import queue
import threading
import time
from collections.abc import Collection

from memflow.client import tally
from memflow.client.handle import Handle
from memflow.errors import OutOfTime
from memflow.hermes.frames import own_words
from memflow.home.config import Settings
from memflow.ipc import channel
from memflow.recall.briefing import Briefing
from memflow.recall.options import checked_query
from memflow.recall.render import render
from memflow.records import times
from memflow.records.public import Row
from memflow.records.query import Query
from memflow.records.scope import Scope
from memflow.text.clean import scrub, without_context
from memflow.text.redact import redact

# Shares of the deadline. The rest is for rendering, and for a scheduler that wakes this thread late.
_WORKER_ALONE, _COLD_WORKER_ALONE, _GIVE_UP = 0.45, 0.1, 0.85
_ROWS = 16
_DEPTH = 200  # pending events that are searched too
_READ_CHARS = 4_000
_REHEARSAL = "What did I say yesterday about the café, the 钥匙 and the ключ?"  # compiles every pattern


def prefetch(
    handle: Handle,
    scope: Scope,
    message: str,
    session: str,
    *,
    shown: Collection[str] = (),
    previous: str = "",
    briefing: Briefing | None = None,
    now: float | None = None,
) -> tuple[str, list[str]]:
    """The lines to add, and the ids in them. `shown` is what this chat was given already."""
    started = time.monotonic()
    settings = handle.settings()
    query = query_for(
        handle, settings, message, session, shown=shown, previous=previous, briefing=briefing, now=now
    )
    if query is None:
        return "", []
    rows, outcome = _search(handle, scope, query, settings, started)
    tally.record(handle.home, outcome)
    return render(rows, settings.prefetch_max_tokens, times.zone(query.zone))


def query_for(
    handle: Handle,
    settings: Settings,
    message: str,
    session: str,
    *,
    shown: Collection[str] = (),
    previous: str = "",
    briefing: Briefing | None = None,
    now: float | None = None,
) -> Query | None:
    """The search that prefetch runs. None if prefetch is off, or the user wrote none of the message."""
    if not settings.prefetch_max_tokens or not (text := _gist(message)):
        return None
    query = checked_query(handle.home, settings, text, _ROWS, now=now)
    query = query._replace(prefetch=True, session=session, shown=list(shown), previous=_gist(previous))
    if briefing is None:
        return query
    weighed = [line.row.id for line in (*briefing.lines, *briefing.left_out)]
    return query._replace(shown=[*shown, *briefing.ids], briefed=weighed)


def warm_up(handle: Handle, scope: Scope) -> None:
    """One search by keyword, so that the first real one finds its code loaded and the store open."""
    if query := query_for(handle, handle.settings(), _REHEARSAL, "", briefing=Briefing([], [])):
        handle.search_keywords(scope, query, _DEPTH)


def _gist(message: str) -> str:
    """A long message is asked by its start and its end, where the question usually is."""
    message = own_words(message)
    if len(message) > 3 * _READ_CHARS:
        message = f"{message[: 2 * _READ_CHARS]} {message[-_READ_CHARS:]}"
    text = redact(without_context(scrub(message))).strip()
    return text if len(text) <= _READ_CHARS else f"{text[: _READ_CHARS // 2]} {text[-_READ_CHARS // 2 :]}"


def _search(
    handle: Handle, scope: Scope, query: Query, settings: Settings, started: float
) -> tuple[list[Row], str]:
    """The worker gets a head start. Then keywords are searched too, and its answer wins if it is in time.

    One that may still be starting gets a shorter one. Gives the rows, and how it went.
    """
    budget = settings.prefetch_timeout_ms / 1000
    until = started + _GIVE_UP * budget
    channel.await_pull(handle.home, until)
    by_meaning = query.mode != "fts" and settings.embedding_provider != "none"
    call = _send(handle, scope, query, until) if by_meaning and not handle.silence.is_frozen() else None
    head_start = _WORKER_ALONE if handle.silence.is_warm else _COLD_WORKER_ALONE
    reply = _reply(call, started + head_start * budget) if call else {}
    keywords = None if reply and "rows" in reply else _Keywords(handle, scope, query, until, wake=not call)
    if call and reply is None and (reply := _reply(call, until)) is None:
        handle.silence.unanswered(call, budget)
    elif call:
        call.close()
    if reply is not None:
        handle.silence.is_warm = "rows" in reply
    if reply and "rows" in reply:
        outcome = tally.KEYWORDS if reply.get("keywords") else tally.IN_TIME
        return [Row(**row) for row in reply["rows"]], outcome
    if keywords is None or (rows := keywords.rows()) is None:
        return [], tally.LATE
    return rows, tally.KEYWORDS if by_meaning else tally.IN_TIME


def _send(handle: Handle, scope: Scope, query: Query, until: float) -> channel.Call | None:
    left = until - time.monotonic()
    request = {
        "op": "recall",
        "query": query._asdict(),
        "scope": scope,
        "depth": _DEPTH,
        "rerank": False,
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


class _Keywords:
    """On a thread of its own, so that the deadline holds even while a disk stalls."""

    def __init__(self, handle: Handle, scope: Scope, query: Query, until: float, *, wake: bool) -> None:
        self._until = until
        self._outcome: queue.SimpleQueue[list[Row] | Exception | None] = queue.SimpleQueue()
        arguments = handle, scope, query, wake
        threading.Thread(target=self._run, args=arguments, name="memflow-prefetch", daemon=True).start()

    def _run(self, handle: Handle, scope: Scope, query: Query, wake: bool) -> None:
        try:
            self._outcome.put(handle.search_keywords(scope, query, _DEPTH, self._until))
        except OutOfTime:
            self._outcome.put(None)
        except Exception as error:  # noqa: BLE001 - raised again by `rows`
            self._outcome.put(error)
        if wake and handle.home.outbox.exists():
            handle.nudge()  # afterwards: a starting worker would compete for the core

    def rows(self) -> list[Row] | None:
        """None if they were not found in time."""
        try:
            outcome = self._outcome.get(timeout=max(0.0, self._until - time.monotonic()))
        except queue.Empty:
            return None
        if isinstance(outcome, Exception):
            raise outcome
        return outcome
