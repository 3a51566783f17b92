"""Recall for the message being answered, which must never hold up the reply."""

from __future__ import annotations

import threading
import time
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from types import SimpleNamespace
from typing import TYPE_CHECKING, Generic, Protocol, TypeVar, cast

from memflow.client import cuts, tally
from memflow.client.handle import Handle
from memflow.errors import OutOfTime
from memflow.hermes.frames import own_words
from memflow.home.config import Settings
from memflow.ipc import channel
from memflow.recall.options import checked_query
from memflow.recall.render import render
from memflow.records import times
from memflow.records.query import Query
from memflow.records.scope import Scope
from memflow.text.clean import count_tokens, scrub, without_context
from memflow.text.redact import redact

if TYPE_CHECKING:
    from memflow.records.public import Row

T = TypeVar("T")
# Shares of the deadline. The rest is for rendering, and for a scheduler that wakes this thread late.
_WORKER_ALONE, _COLD_WORKER_ALONE, _GIVE_UP, _STOP_COUNTING = 0.45, 0.1, 0.85, 0.92
_ROWS, _FACTS = 16, 12  # the most that the ranking gives, and the most facts among them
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
    shown: Collection[str] = (),
    previous: str = "",
    briefing: Briefed | None = None,
    now: float | None = None,
    project: str | None = None,
    has_tools: bool = True,
    grace_s: float = 0.0,
) -> tuple[str, list[str]]:
    """The lines to add, and the ids in them. `shown` is what this chat was given already.

    A search by keyword may outlast the deadline by `grace_s`, in which its code loads.
    """
    started = time.monotonic()
    settings = handle.settings()
    query = query_for(
        handle,
        settings,
        message,
        session,
        shown=shown,
        previous=previous,
        briefing=briefing,
        now=now,
        project=project,
    )
    if query is None:
        return "", []
    rows, outcome = _search(handle, scope, query, settings, started, grace_s)
    tally.record(handle.home, outcome)
    until = started + settings.prefetch_timeout_ms / 1000 * _STOP_COUNTING
    return lines(handle, scope, query, rows, settings.prefetch_max_tokens, until, has_tools=has_tools)


def lines(
    handle: Handle,
    scope: Scope,
    query: Query,
    rows: Sequence[Row],
    budget: int,
    until: float,
    *,
    has_tools: bool = True,
) -> tuple[str, list[str]]:
    """The rows that fit, and then how many more each list has. Topics are counted only `until` then."""
    names, topics = cuts.listed_topics(rows), list[cuts.Topic]()
    if names:
        topics = _Background(lambda: _topics(handle, scope, names, query.now, until), until).result() or []
    counted = {id for topic in topics for id in topic.ids}
    facts = [row.id for row in rows if row.kind == "fact" and row.id not in counted]
    is_full, reserved = len(facts) >= _FACTS, 0
    while True:  # the notes take tokens from the rows, which may change the notes
        text, ids = render(rows, budget - reserved, times.zone(query.zone), query.project)
        notes = cuts.more_in(topics, {*query.shown, *ids}, has_tools=has_tools)
        if not topics:  # there was no time to count them
            notes += [
                cuts.line(f"There may be more in {name}", "list", has_tools=has_tools, topic=name)
                for name in names
            ]
        if remark := _more_facts(len(set(facts).difference(ids)), is_full):
            notes.append(cuts.line(remark, "recall", has_tools=has_tools, query="…", kind="fact", limit=50))
        if not text and reserved:  # so small a budget is better spent on a row
            return render(rows, budget, times.zone(query.zone), query.project)
        if (cost := sum(count_tokens(note) + 1 for note in notes)) <= reserved or not text:
            return "\n".join([text, *notes]) if text else "", ids
        reserved = cost


def _more_facts(cut: int, is_full: bool) -> str:
    """Of those outside the counted topics. Where the ranking gave its most, nothing has counted the rest."""
    if is_full:
        return f"At least {cut} more facts match" if cut else "More facts may match"
    return f"{cut} more {'fact matches' if cut == 1 else 'facts match'}" if cut else ""


def _topics(handle: Handle, scope: Scope, names: Sequence[str], now: float, until: float) -> list[cuts.Topic]:
    with handle.reader.view(scope, depth=_DEPTH, turns=False, deadline=until) as view:
        return [cuts.whole(view, name, now) for name in names]


def query_for(
    handle: Handle,
    settings: Settings,
    message: str,
    session: str,
    *,
    shown: Collection[str] = (),
    previous: str = "",
    briefing: Briefed | None = None,
    now: float | None = None,
    project: str | None = None,
) -> Query | None:
    """The search that prefetch runs. None if prefetch is off, or the user wrote none of the message."""
    if not settings.prefetch_max_tokens or not (text := _gist(message)):
        return None
    query = checked_query(handle.home, settings, text, _ROWS, now=now)
    query = query._replace(
        prefetch=True, session=session, shown=list(shown), previous=_gist(previous), project=project
    )
    if briefing is None:
        return query
    return query._replace(shown=[*shown, *briefing.whole_ids], briefed=briefing.weighed_ids)


def warm_up(handle: Handle, scope: Scope) -> None:
    """One search by keyword, so that the first real one finds its code loaded and the store open."""
    from memflow.recall.briefing import Briefing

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
    handle: Handle, scope: Scope, query: Query, settings: Settings, started: float, grace_s: float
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
    keywords = None
    if not (reply and "rows" in reply):
        keywords = _keywords(handle, scope, query, until + grace_s, wake=not call)
    if call and keywords and reply is None and (reply := _reply(call, until)) is None:
        keywords.wait()
    if call and reply is None and (reply := _reply(call, 0)) is None:
        handle.silence.unanswered(call, budget)
    elif call:
        call.close()
    if reply is not None:
        handle.silence.is_warm = "rows" in reply
    if reply and "rows" in reply:
        outcome = tally.KEYWORDS if reply.get("keywords") else tally.IN_TIME
        # Their fields are only read, and making the class Row would take a tenth of a hook's time.
        return [cast("Row", SimpleNamespace(**row)) for row in reply["rows"]], outcome
    if keywords is None or (rows := keywords.result()) is None:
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


def _keywords(
    handle: Handle, scope: Scope, query: Query, until: float, *, wake: bool
) -> _Background[list[Row]]:
    def wake_worker() -> None:  # after the search, with which a starting worker would compete for the core
        if wake and handle.home.outbox.exists():
            handle.nudge()

    return _Background(lambda: handle.search_keywords(scope, query, _DEPTH, until), until, then=wake_worker)


class _Background(Generic[T]):
    """A read on a thread of its own, so that the deadline holds even while a disk stalls."""

    def __init__(self, read: Callable[[], T], until: float, then: Callable[[], None] = lambda: None) -> None:
        self._until = until
        self._outcome: T | Exception | None = None
        self._is_ready = threading.Event()
        threading.Thread(target=self._run, args=(read, then), name="memflow-prefetch", daemon=True).start()

    def _run(self, read: Callable[[], T], then: Callable[[], None]) -> None:
        try:
            with suppress(OutOfTime):
                self._outcome = read()
        except Exception as error:  # noqa: BLE001 - raised again by `result`
            self._outcome = error
        self._is_ready.set()
        then()

    def wait(self) -> None:
        self._is_ready.wait(max(0.0, self._until - time.monotonic()))

    def result(self) -> T | None:
        """None if it was not ready in time."""
        self.wait()
        if isinstance(outcome := self._outcome, Exception):
            raise outcome
        return outcome
