"""A caller's side of forgetting: the preview, and the append that puts it in force."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypedDict

from memflow.client import mentions, trash
from memflow.client.handle import Handle
from memflow.client.mentions import Found
from memflow.errors import InputError, NotFound
from memflow.forgetting import plan as plans
from memflow.forgetting import preview
from memflow.forgetting.mentions import FOR_A_PERSON, Finder, Subject
from memflow.forgetting.plan import Plan
from memflow.forgetting.preview import Effect
from memflow.hermes import notes
from memflow.hermes.model import describe_llm
from memflow.home import judge_jobs, previews
from memflow.records import events
from memflow.records.bodies import Mentions, Message, Remember, Turn
from memflow.records.changes import concerned
from memflow.records.events import AnyEvent, Event
from memflow.records.public import Row
from memflow.records.removals import Erase, EraseCopy, ForgetUser, Removal, Trash
from memflow.records.rows import LIVE, MIRRORED, Memory
from memflow.records.scope import Scope
from memflow.store.memory import memories
from memflow.store.memory import trash as stored_trash
from memflow.store.memory.view import View
from memflow.store.outbox import log, shared
from memflow.text.spans import erase, is_blank

_IDS_IN_AN_EVENT = 2_000
_EVERYTHING = ""  # in place of an id or a session
Choice = bool | Sequence[str]  # all of the mentions, none, or those with these ids


class Request(NamedTuple):
    """What to forget: some ids, or else a session."""

    ids: Sequence[str] = ()
    session: str = ""
    choice: Choice = False
    seen: int | None = None  # a preview's. Whatever was stored since goes to the trash
    wait: float = 0.0  # for the worker's search by meaning


class Forgot(NamedTuple):
    """What the agent forgot in one call."""

    ids: list[str]
    texts: list[str]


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


def preview_matches(handle: Handle, scope: Scope, matches: Sequence[Row], choice: Choice) -> Preview:
    """To stay as quick as a few recalls, only the best fact gets mentions here, and by words alone."""
    with handle.reader.whole_view(scope) as view:
        finder, effects = Finder(view, FOR_A_PERSON), {}
        best = next((match.id for match in matches if match.kind == "fact"), None)
        for row in view.named(match.id for match in matches):
            plan = plans.forgetting(view, [row])
            subjects = mentions.subjects_of(plan) if row.id == best else []
            found = mentions.search(handle, finder, subjects, plan.removal, None)
            effects[row.id] = preview.effect(plan, mentions.listed(view, found, plan.removal))
        left = list({row.id: row for effect in effects.values() for row in effect["mentions"]}.values())
        previews.note(handle.home, scope, list(effects), view.head)
        return _preview([row for row in matches if row.id in effects], effects, None, left, choice, view)


def _planned_with_mentions(
    handle: Handle, whole: View, view: View, request: Request
) -> tuple[Plan, Sequence[Subject], Found]:
    """One step for a preview and its forget, so that the two cannot differ."""
    plan, found = _planned(whole, request)
    subjects = mentions.subjects_of(plan, session=bool(request.session))
    found |= mentions.search(handle, Finder(view, FOR_A_PERSON), subjects, plan.removal, request.wait)
    return plan, subjects, found


def preview_named(handle: Handle, scope: Scope, request: Request, *, by_agent: bool = False) -> Preview:
    """A person's forget reaches into the trash. The agent is shown none of it."""
    with (
        handle.reader.whole_view(scope, with_trash=not by_agent) as whole,
        handle.reader.whole_view(scope) as view,
    ):
        plan, _, found = _planned_with_mentions(handle, whole, view, request)
        together = preview.effect(
            plan, left := mentions.listed(view, found, plan.removal), everywhere=not by_agent
        )
        rows = preview.shown(whole, [root for root in plan.roots if root.shelf == LIVE])
        effects = {row.id: together for row in rows if not request.session}
        if len(effects) > 1:
            effects = {row.id: preview.effect(plans.forgetting(whole, [row]), []) for row in plan.roots}
        rows += together["erased"] if request.session else []
        shown = _preview(rows, effects, together, left, request.choice, whole)
        if not by_agent:
            previews.note(handle.home, scope, request.ids or [request.session], whole.head)
        return shown | {"notices": _still_in_files(handle, plan)}


def preview_user(handle: Handle, scope: Scope, newest: list[Row]) -> Preview:
    with handle.reader.whole_view(scope) as view:
        previews.note(handle.home, scope, [_EVERYTHING], view.head)
        return _preview(newest, {}, None, [], False, view) | {"notices": _other_machines(view)}


def _preview(
    rows: list[Row],
    effects: dict[str, Effect],
    together: Effect | None,
    left: list[Row],
    choice: Choice,
    view: View,
) -> Preview:
    return {
        "candidates": rows,
        "effects": effects,
        "together": together,
        "mentions": left,
        "chosen": _chosen(left, choice),
        "notices": [],
        "seen": view.head,
    }


def _planned(view: View, request: Request) -> tuple[Plan, Found]:
    """An id or a session that is forgotten already stands for the mentions which that forget left."""
    if request.session:
        roots, gone = plans.session_roots(view, request.session), [request.session]
    else:
        named = {id: view.named([id]) for id in request.ids}
        gone = [id for id, rows in named.items() if not rows]
        roots = [row for rows in named.values() for row in rows]
        for id, rows in named.items():
            is_here = rows and rows[0].shelf == LIVE and view.is_here(rows[0])
            if not (is_here or (not rows and mentions.was_listed(view, id))):
                raise view.missing(id)
    if request.session and not (roots or mentions.was_listed(view, request.session)):
        raise NotFound(
            f"Nothing is stored of the session {request.session!r:.60}. `memflow list --json` shows session ids."
        )
    plan = plans.forgetting(view, roots, session=bool(request.session), seen=request.seen)
    return plan, mentions.earlier(view, gone)


def _chosen(listed: Sequence[Row], choice: Choice) -> list[str]:
    ids = [row.id for row in listed]
    if isinstance(choice, bool):
        return ids if choice else []
    chosen = []
    for typed in choice:
        if (
            len(fitting := [id for id in ids if id == typed or (len(typed) >= 4 and id.startswith(typed))])
            != 1
        ):
            raise InputError(f"{typed!r:.40} names no one mention of this forget. Its preview lists them.")
        chosen += fitting
    return chosen


def forget(
    handle: Handle, scope: Scope, request: Request, *, by_agent: bool = False
) -> tuple[Forgotten, list[str]]:
    """A person's forget erases, and the agent's goes to the trash. Also gives the wording of what went."""
    handle.outbox.absorb_spool()
    if request.seen is None and not by_agent:
        request = request._replace(seen=previews.take(handle.home, scope, request.ids or [request.session]))
    with (
        handle.reader.whole_view(scope, with_trash=not by_agent) as whole,
        handle.reader.whole_view(scope) as view,
    ):
        plan, subjects, found = _planned_with_mentions(handle, whole, view, request)
        left = mentions.listed(view, found, plan.removal)
        chosen = view.with_unindexed(_chosen(left, request.choice))
        added = _agents_entries(whole, plan) if by_agent else _erasure(plan, request.session)
        added += _requests(plan, subjects)
        added += _since_the_preview(plan, request)
        for row in chosen:
            added += preview.trashing(plans.of_parts(view, row, *found[row.id]), "chosen", cause=request.ids)
        if plan.roots:
            names = [request.session] if request.session else [row.id for row in (*plan.roots, *plan.facts())]
            added.append(events.make(scope, Mentions(names, [(row.id, *found[row.id]) for row in left])))
        trashed = Removal.joined(event.body for event in added if isinstance(event.body, Trash))
        live = [row.id for row in plan.rows.values() if row.shelf == LIVE]
        result: Forgotten = {
            "deleted": [id for id in live if id in plan.removal.ids],
            "trimmed": [id for id in live if id not in plan.removal.ids],
            "trashed": sorted(trashed.touched),
            "mentions": mentions.listed(view, found, Removal.joined([plan.removal, trashed]))
            if trashed.touched
            else left,
            "reopenable": preview.effect(plan, [])["reopenable"],
            "judging": ask_the_judge(handle, scope, subjects, [root.id for root in plan.roots], view.head),
            "notices": _still_in_files(handle, plan),
        }
    if not _append_unless_outdated(handle, added, plan):
        return forget(handle, scope, request, by_agent=by_agent)
    handle.wake()
    return result, [subject.text for subject in subjects]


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
    made_for = [
        entry
        for entry in trash.entries(plan.view)
        if entry.body.roots and all(id in plan.removal.ids for id in entry.body.roots)
    ]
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


def _agents_entries(view: View, plan: Plan) -> list[AnyEvent]:
    """One for each row that it named, so that each can be restored alone."""
    alone = [plan] if len(plan.roots) == 1 else [plans.forgetting(view, [root]) for root in plan.roots]
    for row in plan.facts():
        if not any(row.id in part.removal.ids for part in alone):  # it rests on several of them
            alone.append(plans.of_parts(view, row, ()))
    return [event for part in alone for event in preview.trashing(part, "agent")]


def _requests(plan: Plan, subjects: Sequence[Subject]) -> list[AnyEvent]:
    """Trashes the sentences in which the user asked for this forget."""
    texts, roots = [subject.text for subject in subjects], [root.id for root in plan.roots]
    added = []
    for turn in map(plan.removal.cut, mentions.requests(plan)):
        if spans := mentions.echoes(texts, turn.content):
            added += preview.trashing(plans.of_parts(plan.view, turn, spans), "request", cause=roots)
    return added


def hide_request(handle: Handle, turn: Event[Turn], forgot: Sequence[Forgot]) -> None:
    """Before a turn in which the agent forgot is appended. What repeats the secret is trashed, and its news is kept."""
    texts = [text for call in forgot for text in call.texts]
    found = {said.id: (said.text, mentions.echoes(texts, said.text)) for said in turn.body.messages}
    whole = [id for id, (text, spans) in found.items() if spans and is_blank(erase(text, spans))]
    parts = {id: spans for id, (_, spans) in found.items() if spans and id not in whole}
    with handle.reader.view(turn.scope, depth=0) as view:
        head = view.head
    roots = [id for call in forgot for id in call.ids]
    ask_the_judge(handle, turn.scope, list(map(Subject, texts)), roots, head, only=list(found))
    if whole or parts:
        entry = Trash(events.new_id("bin"), "request", ids=whole, spans=parts, cause=roots)
        handle.outbox.capture(events.make(turn.scope, entry))


def hide_stored_request(handle: Handle, scope: Scope, ids: Sequence[str], forgot: Sequence[Forgot]) -> None:
    """The same for messages that were stored before their turn ended, which it may never do."""
    with handle.reader.view(scope) as view:
        messages = [Message(row.hash, row.id, row.role, row.content) for row in view.by_ids(ids)]
    if messages:
        hide_request(handle, events.make(scope, Turn(messages)), forgot)


def ask_the_judge(
    handle: Handle,
    scope: Scope,
    subjects: Sequence[Subject],
    roots: Sequence[str],
    head: int,
    only: Sequence[str] = (),
) -> bool:
    """Before the forget is appended, so that a kill between the two loses no job. False if there is no LLM."""
    if not (subjects and describe_llm(handle.home, handle.settings())):
        return False
    judge_jobs.write(
        handle.home, judge_jobs.JudgeJob(judge_jobs.new_name(), scope, subjects, roots, head, only)
    )
    return True


def undo(handle: Handle, scope: Scope, ids: Sequence[str]) -> None:
    """Trash what the host took back, and what rests on it alone. What a person has restored stays."""
    with handle.reader.whole_view(scope) as view:
        turns: dict[int, list[Memory]] = {}
        for row in view.named(ids):
            turns.setdefault(row.seq, []).append(row)
        groups = list(turns.values())
        # An import logs each message apart, and a fact may rest on several of them.
        together = plans.undoing(view, [row for rows in groups for row in rows])
        parts = [plans.undoing(view, rows) for rows in groups]
        if sum(len(part.facts()) for part in parts) < len(together.facts()):
            parts = [together]
        added = []
        for part in parts:
            added += preview.trashing(part, "undone", ["undone", part.roots[0].id])
    if added:
        handle.append(added)


def forget_user(handle: Handle, scope: Scope, seen: int | None = None) -> Forgotten:
    """Every workspace, chat and linked identity, and the trash."""
    handle.outbox.absorb_spool()
    with handle.reader.whole_view(scope, with_trash=True) as view:
        assert view.outbox
        seen = previews.take(handle.home, scope, [_EVERYTHING]) if seen is None else seen
        seen = view.head if seen is None else seen
        rows = {**view.logged_at(), **{row.id: row.seq for row in (*view.notes(), *view.claims())}}
        ids = [id for id, seq in rows.items() if seq <= seen]
        has_left = log.is_shared(view.outbox) and not shared.membership(view.outbox)
        theirs = shared.in_the_space(view.outbox) if has_left else set()
        added: list[AnyEvent] = []
        for kind in (EraseCopy, Erase):
            some = [id for id in ids if (rows[id] in theirs) == (kind is EraseCopy)]
            for start in range(0, len(some), _IDS_IN_AN_EVENT):
                added.append(events.make(scope, kind(ids=some[start : start + _IDS_IN_AN_EVENT])))
        # Or Hermes' own files would bring their entries back.
        hashes = [
            row.hash
            for row in memories.mirrored(view.db) + view.pending
            if row.origin in MIRRORED and row.id in rows
        ]
        added.append(events.make(scope, ForgetUser(hashes=hashes, roots=[scope.user], seen=seen)))
        added += trash.closing(trash.entries(view))
        if later := [id for id, seq in rows.items() if seq > seen]:
            added.append(events.make(scope, Trash(events.new_id("bin"), "unseen", ids=later)))
        notices = _other_machines(view) + _files_with(handle, lambda entry: True)
    handle.outbox.append(added)
    handle.wake()
    deleted = [id for id in ids if not id.startswith(("n", "r"))]
    return {
        "deleted": deleted, "trimmed": [], "trashed": later, "mentions": [], "reopenable": [],
        "judging": False, "notices": notices,
    }  # fmt: skip


def _other_machines(view: View) -> list[str]:
    if not (view.outbox and log.is_shared(view.outbox)):
        return []
    days = f"where they can be restored for {stored_trash.DAYS} days"
    if member := shared.membership(view.outbox):
        return [
            f"This home is in the space {member.space!r}, so this erases on every machine. Rows that other machines "
            f"hold and this one has not pulled are not shown here. They go to the trash, {days}."
        ]
    return [
        "This home has left its space, whose other machines keep their copies. If it joins again, "
        f"the rows that it shared with them go to the trash on every machine, {days}."
    ]


def _still_in_files(handle: Handle, plan: Plan) -> list[str]:
    texts = [fact.content for fact in plan.facts()]
    return (
        _files_with(handle, lambda entry: entry in texts or bool(mentions.echoes(texts, entry)))
        if texts
        else []
    )


def _files_with(handle: Handle, holds: Callable[[str], bool]) -> list[str]:
    paths = [handle.home.profile / "memories" / name for name in MIRRORED] if handle.home.profile else []
    return [
        f"It seems to be in {path} too, which Hermes shows to the model itself. "
        "Remove it there, or ask the agent to remove it with Hermes' memory tool."
        for path in paths
        if path.is_file() and any(map(holds, notes.entries_of(path)))
    ]
