"""Forgetting rows or a session: the preview, and the append that puts it in force."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple, TypedDict

from memflow.client import mentions, trash
from memflow.client.forget_requests import earlier_requests, echoes
from memflow.client.handle import Handle
from memflow.client.mentions import Found, ask_the_judge
from memflow.client.operation import operation
from memflow.client.reads import Reads
from memflow.client.trash import checked_ids
from memflow.errors import InputError, NotFound
from memflow.forgetting import plan as plans
from memflow.forgetting import preview
from memflow.forgetting.mentions import FOR_A_PERSON, Finder, Subject
from memflow.forgetting.plan import Plan
from memflow.forgetting.preview import Effect
from memflow.hermes import notes
from memflow.home import previews
from memflow.records import checks, events
from memflow.records.bodies import Mentions, Remember
from memflow.records.changes import concerned
from memflow.records.events import AnyEvent
from memflow.records.public import Row
from memflow.records.removals import Removal, Trash
from memflow.records.rows import LIVE, MIRRORED, Memory
from memflow.records.scope import Scope
from memflow.store.memory.view import View
from memflow.store.outbox import log

Choice = bool | Sequence[str]  # all of the mentions, none, or those with these ids


class Request(NamedTuple):
    """What to forget: some ids, or else a session."""

    ids: Sequence[str] = ()
    session: str = ""
    choice: Choice = False
    seen: int | None = None  # a preview's. Whatever was stored since goes to the trash
    wait: float = 0.0  # for the worker's search by meaning


class Preview(TypedDict):
    candidates: list[Row]
    effects: dict[str, Effect]  # of forgetting each candidate alone
    together: Effect | None  # of forgetting all that was named by id or by session
    mentions: list[Row]
    chosen: list[str]  # the mentions that would go to the trash
    notices: list[str]
    seen: int


class Forgotten(TypedDict):
    deleted: list[str]  # gone whole
    trimmed: list[str]  # lost some sentences
    trashed: list[str]  # rows of which something can be restored
    mentions: list[Row]  # may still tell it
    reopenable: list[Row]  # closed facts that now have no current successor
    judging: bool  # the LLM has yet to read the mentions
    notices: list[str]  # where else it is


class _Draft(NamedTuple):
    plan: Plan
    view: View  # without the trash, unlike that of a person's plan
    subjects: Sequence[Subject]
    found: Found
    listed: list[Row]  # the mentions that the plan leaves


class Forgetting(Reads):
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
            return preview_named(self._handle, self._scope, self._request(id, session_id, mentions))
        checks.text("query", query, checks.QUERY_CHARS)
        matches = self._search(query, limit, False, {"history": True}, keep_sources=True)
        return _preview_matches(self._handle, self._scope, matches, _checked_choice(mentions))

    @operation
    def forget(
        self, id: str | Sequence[str], *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        """Erase what the preview shows. `mentions` puts all of its mentions in the trash, or those with these ids."""
        return forget(self._handle, self._scope, self._request(id, None, mentions, seen))[0]

    @operation
    def forget_session(
        self, session_id: str, *, mentions: Choice = False, seen: int | None = None
    ) -> Forgotten:
        session = checks.name("session_id", session_id)
        return forget(self._handle, self._scope, self._request(None, session, mentions, seen))[0]

    def _request(self, ids: object, session: object, mentions: object, seen: object = None) -> Request:
        ids, session = (checked_ids(ids), "") if session is None else ([], checks.name("session_id", session))
        return Request(ids, session, _checked_choice(mentions), checked_seen(seen), self._cold_start_s)


def _checked_choice(given: object) -> Choice:
    if isinstance(given, list | tuple | set):
        return [checks.name("mentions", id) for id in given]
    return checks.flag("mentions", given)


def checked_seen(given: object) -> int | None:
    return None if given is None else checks.count("seen", given, 0, 2**62)


def _preview_matches(handle: Handle, scope: Scope, matches: Sequence[Row], choice: Choice) -> Preview:
    """To stay as quick as a few recalls, only the best fact gets mentions here, and by words alone."""
    with handle.reader.whole_view(scope) as view:
        finder, effects = Finder(view, FOR_A_PERSON), {}
        best = next((match.id for match in matches if match.kind == "fact"), None)
        for row in view.named(match.id for match in matches):
            plan = plans.forgetting(view, [row])
            subjects = mentions.subjects_of(plan) if row.id == best else []
            found = mentions.search(handle, finder, subjects, plan.removal, None)
            effects[row.id] = preview.effect(plan, mentions.listed(view, found, plan.removal))
        listed = list({row.id: row for effect in effects.values() for row in effect["mentions"]}.values())
        previews.note(handle.home, scope, list(effects), view.head)
    shown = listing_only([row for row in matches if row.id in effects], view.head)
    return shown | {"effects": effects, "mentions": listed, "chosen": _chosen(listed, choice)}


def listing_only(rows: list[Row], seen: int, notices: Sequence[str] = ()) -> Preview:
    """A preview that has no effects and no mentions yet."""
    return Preview(
        candidates=rows, effects={}, together=None, mentions=[], chosen=[], notices=list(notices), seen=seen
    )


@contextmanager
def _drafted(handle: Handle, scope: Scope, request: Request, by_agent: bool) -> Iterator[_Draft]:
    """One step for a preview and its forget, so that the two cannot differ.

    A person's forget reaches into the trash. The agent is shown none of it.
    """
    with (
        handle.reader.whole_view(scope, with_trash=not by_agent) as whole,
        handle.reader.whole_view(scope) as view,
    ):
        plan, found = _planned(whole, request)
        subjects = mentions.subjects_of(plan, session=bool(request.session))
        found |= mentions.search(handle, Finder(view, FOR_A_PERSON), subjects, plan.removal, request.wait)
        yield _Draft(plan, view, subjects, found, mentions.listed(view, found, plan.removal))


def _planned(view: View, request: Request) -> tuple[Plan, Found]:
    """An id or a session that is forgotten already stands for the mentions which that forget left."""
    roots, gone = list[Memory](), []
    if request.session:
        roots, gone = plans.session_roots(view, request.session), [request.session]
        if not (roots or mentions.was_forgotten(view, request.session)):
            raise NotFound(
                f"Nothing is stored of the session {request.session!r:.60}. `memflow list --json` shows session ids."
            )
    for id in request.ids:
        if (rows := view.named([id])) and rows[0].shelf == LIVE and view.is_here(rows[0]):
            roots += rows
        elif not rows and mentions.was_forgotten(view, id):
            gone.append(id)
        else:
            raise view.missing(id)
    plan = plans.forgetting(view, roots, session=bool(request.session), seen=request.seen)
    return plan, mentions.earlier(view, gone)


def _chosen(listed: Sequence[Row], choice: Choice) -> list[str]:
    ids = [row.id for row in listed]
    if isinstance(choice, bool):
        return ids if choice else []
    chosen = []
    for typed in choice:
        fitting = [id for id in ids if id == typed or (len(typed) >= 4 and id.startswith(typed))]
        if len(fitting) != 1:
            raise InputError(f"{typed!r:.40} names no one mention of this forget. Its preview lists them.")
        chosen += fitting
    return chosen


def preview_named(handle: Handle, scope: Scope, request: Request, *, by_agent: bool = False) -> Preview:
    with _drafted(handle, scope, request, by_agent) as (plan, _, _, _, listed):
        together = preview.effect(plan, listed, everywhere=not by_agent)
        rows = preview.shown(plan.view, [root for root in plan.roots if root.shelf == LIVE])
        effects = {row.id: together for row in rows if not request.session}
        if len(effects) > 1:
            effects = {row.id: preview.effect(plans.forgetting(plan.view, [row]), []) for row in plan.roots}
        rows += together["erased"] if request.session else []
        notices = [*preview.lost_work(plan, everywhere=not by_agent), *_still_in_files(handle, plan)]
        shown = listing_only(rows, plan.view.head, notices)
    shown |= {
        "effects": effects,
        "together": together,
        "mentions": listed,
        "chosen": _chosen(listed, request.choice),
    }
    if not by_agent:
        previews.note(handle.home, scope, request.ids or [request.session], shown["seen"])
    return shown


def forget(
    handle: Handle, scope: Scope, request: Request, *, by_agent: bool = False
) -> tuple[Forgotten, list[str]]:
    """A person's forget erases, and the agent's goes to the trash. Also gives the wording of what went."""
    handle.outbox.absorb_spool()
    if request.seen is None and not by_agent:
        request = request._replace(seen=previews.take(handle.home, scope, request.ids or [request.session]))
    with _drafted(handle, scope, request, by_agent) as (plan, view, subjects, found, listed):
        texts = [subject.text for subject in subjects]
        added = _agents_entries(plan) if by_agent else _erasure(plan, request.session)
        added += earlier_requests(plan, texts)
        added += _since_the_preview(plan, request)
        for row in view.with_unindexed(_chosen(listed, request.choice)):
            added += preview.trashing(plans.of_parts(view, row, *found[row.id]), "chosen", cause=request.ids)
        if plan.roots:
            names = [request.session] if request.session else [row.id for row in (*plan.roots, *plan.facts())]
            added.append(events.make(scope, Mentions(names, [(row.id, *found[row.id]) for row in listed])))
        entries = log.only(Trash, added)
        trashed = Removal.joined(entry.body for entry in entries)
        if trashed.touched:
            listed = mentions.listed(view, found, Removal.joined([plan.removal, trashed]))
        live = [row.id for row in plan.rows.values() if row.shelf == LIVE]
        result: Forgotten = {
            "deleted": [id for id in live if id in plan.removal.ids],
            "trimmed": [id for id in live if id not in plan.removal.ids],
            "trashed": [],
            "mentions": listed,
            "reopenable": preview.effect(plan, [])["reopenable"],
            "judging": ask_the_judge(handle, scope, subjects, [root.id for root in plan.roots], view.head),
            "notices": _still_in_files(handle, plan),
        }
    if not _append_unless_outdated(handle, added, plan):
        return forget(handle, scope, request, by_agent=by_agent)
    handle.wake()
    result["trashed"] = sorted(trash.listed_ids(handle, entries))
    return result, texts


def _append_unless_outdated(handle: Handle, added: Sequence[AnyEvent], plan: Plan) -> bool:
    """False if the worker has drawn a fact from these rows while the plan was being made."""
    head, touched = plan.view.head, plan.removal.touched
    handle.outbox.absorb_spool()
    while not handle.outbox.append_decided(added, head):
        with handle.reader.stores() as stores:
            read, head = head, log.head(stores.outbox)
            stated = log.only(Remember, log.between(stores.outbox, read, head, ()))
            if any(touched & concerned(event.body) for event in stated):
                return False
    return True


def _erasure(plan: Plan, session: str) -> list[AnyEvent]:
    """An entry of the trash that was made for an erased row is erased with it."""
    if not plan.roots:
        return []
    with_roots = (entry for entry in trash.entries(plan.view) if entry.body.roots)
    made_for = [entry for entry in with_roots if all(id in plan.removal.ids for id in entry.body.roots)]
    return [*preview.erasing(plan, session), *trash.emptying(made_for)]


def _since_the_preview(plan: Plan, request: Request) -> list[AnyEvent]:
    """What the same plan would take now, and the person has not seen."""
    if plan.seen >= plan.view.head:
        return []
    whole = _planned(plan.view, request._replace(seen=None))[0].removal
    rows = {row.id: row for row in plan.view.with_unindexed(whole.touched)}
    more = {id for id, row in rows.items() if whole.cut(row) != plan.removal.cut(row)}
    spans = {id: found for id, found in whole.spans.items() if id in more}
    phrases = {id: found for id, found in whole.phrases.items() if id in more}
    entry = Trash(
        events.new_id("bin"), "unseen", ids=sorted(more.intersection(whole.ids)), spans=spans, phrases=phrases
    )
    return [events.make(plan.view.scope, entry)] if more else []


def _agents_entries(plan: Plan) -> list[AnyEvent]:
    """One for each row that it named, so that each can be restored alone."""
    alone = [plan] if len(plan.roots) == 1 else [plans.forgetting(plan.view, [root]) for root in plan.roots]
    for row in plan.facts():
        if not any(row.id in part.removal.ids for part in alone):  # it rests on several of them
            alone.append(plans.of_parts(plan.view, row, ()))
    return [event for part in alone for event in preview.trashing(part, "agent")]


def _still_in_files(handle: Handle, plan: Plan) -> list[str]:
    texts = [fact.content for fact in plan.facts()]
    return files_with(handle, lambda entry: entry in texts or bool(echoes(texts, entry))) if texts else []


def files_with(handle: Handle, holds: Callable[[str], bool]) -> list[str]:
    """A notice for each of Hermes' own memory files that has such an entry."""
    paths = [handle.home.profile / "memories" / name for name in MIRRORED] if handle.home.profile else []
    return [
        f"It seems to be in {path} too, which Hermes shows to the model itself. "
        "Remove it there, or ask the agent to remove it with Hermes' memory tool."
        for path in paths
        if path.is_file() and any(map(holds, notes.entries_of(path)))
    ]
