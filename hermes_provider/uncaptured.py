"""Finding the messages of a transcript that never reached `sync_turn`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from hermes_provider.turns import Turns
from memflow.hermes import frames, steps, transcript
from memflow.hermes.transcript import Work, is_forget_call, text_of
from memflow.records import events
from memflow.records.bodies import Message, Turn, was_asked_for
from memflow.records.rows import STEPS
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.store.outbox import log

Exchange = list[Mapping[str, Any]]
_DISTINCTIVE_CHARS = 40
_JOINTS = 4
_CONTINUE = "[System: Your previous response was truncated"


def missed_turns(
    view: View, session: str, messages: Sequence[object], turns: Turns, speaker: object, *, keep_steps: bool
) -> list[Turn]:
    """Transcripts have no ids, so messages are matched by digest, and counted: "yes" twice is two messages."""
    exchanges = _as_captured(view, _exchanges(messages))
    wanted = {one.digest for _, said in exchanges for one in said}
    wanted |= {tail.digest for exchange, _ in exchanges for _, tail in _joints(exchange)}
    captured = listing.captured(view, wanted)
    here = Counter(digest for digest, _, where in captured if where == session)
    # A branch, or a compression that changes the id, carries messages over from another session.
    elsewhere = Counter(
        digest for digest, user, where in captured if where != session and user in view.identities
    )

    def claim(said: Message, carried_over: bool) -> bool:
        counts = here if here[said.digest] > 0 or not carried_over else elsewhere
        counts[said.digest] -= 1
        return counts[said.digest] >= 0

    bodies, current = [], turns.current
    stale = _before_a_forget(
        view, session, [said for _, said in exchanges], {one[0] for one in captured}, turns
    )
    for number, (exchange, said) in enumerate(exchanges):
        distinctive = [one for one in said if len(one.text) >= _DISTINCTIVE_CHARS] or said[1:]
        carried_over = bool(distinctive) and all(elsewhere[one.digest] > 0 for one in distinctive[-1:])
        carried_over = carried_over and (
            len(distinctive[-1].text) >= _DISTINCTIVE_CHARS or elsewhere[said[0].digest] > 0
        )
        missed = [one for one in said if not claim(one, carried_over)]
        if missed and missed[-1] is not said[-1] and said[-1].role == "assistant":
            # The reply was synced. Remarks between tool calls stay out, as they did then.
            missed = [one for one in missed if one.role == "user"]
            if missed and missed[0] is said[0]:
                missed[:1] = _unsynced_part(missed[0], exchange, here)
        elif exchange is exchanges[-1][0] and current.message is not None:
            current.steps |= Work(exchange).steps  # its sync will store them
        elif missed and keep_steps:
            missed = _with_steps(missed, exchange)
        name = frames.speaker(said[0].text) if view.scope.chat and said else ""  # in a shared thread
        is_theirs = name in ("", speaker)
        if missed and number >= stale and is_theirs and not _forgets(exchange, said, exchanges[-1][0], turns):
            bodies.append(Turn(missed))
    return bodies


def _forgets(exchange: Exchange, said: list[Message], latest: Exchange, turns: Turns) -> bool:
    """Whether the turn previewed or forgot. Newer versions of Hermes leave tool calls out of this transcript."""
    return (
        (exchange is latest and bool(turns.current.forgot or turns.current.about))
        or turns.was_forgetting(said[0].text)
        or any(is_forget_call(message.get("tool_calls")) for message in exchange)
    )


def _with_steps(missed: list[Message], exchange: Exchange) -> list[Message]:
    digest = events.message(STEPS, steps.digest(Work(exchange).steps.values()))
    asked = sum(one.role == "user" for one in missed)
    return [*missed[:asked], digest, *missed[asked:]] if digest and asked else missed


def _before_a_forget(
    view: View, session: str, said: list[list[Message]], captured: set[str], turns: Turns
) -> int:
    """How many exchanges came before the user's last forget. It never saw their unsynced text, so that stays out."""
    asked = [
        event.at
        for event in (log.removals(view.outbox, 0) if view.outbox else ())
        if event.scope.user in view.identities and was_asked_for(event.body)
    ]
    if not asked:
        return 0
    since = {row.hash for row in view.session(session) if row.at > asked[-1]}
    started = tuple(turns.started_before(asked[-1]))

    def is_older(one: Message) -> bool:
        if one.digest in captured:
            return one.digest not in since
        return one.role == "user" and one.text.startswith(started)

    return max((number for number, some in enumerate(said, 1) if any(map(is_older, some))), default=0)


def _exchanges(messages: Sequence[object]) -> list[Exchange]:
    found: list[Exchange] = []
    continues = False
    for message in messages:
        if not isinstance(message, Mapping) or message.get("role") not in ("user", "assistant", "tool"):
            continue
        text = text_of(message.get("content"))
        if found and text.startswith(_CONTINUE):
            continues = True
            continue
        if continues and message["role"] == "assistant":  # Hermes syncs the parts of a long reply as one
            message = {**message, "content": text_of(found[-1].pop().get("content")) + text}
        elif not found or transcript.starts_a_turn(message["role"], text):
            found.append([])
        found[-1].append(message)
        continues = False
    return found


def _said(exchange: Exchange) -> list[tuple[Message, str]]:
    """The user's messages, and then the assistant's. From `content`, as `api_content` has recalled memory in it."""
    asked = [text_of(first.get("content")) for first in exchange[:1] if first["role"] == "user"]
    texts = [("user", text) for text in (*asked, *Work(exchange[len(asked) :]).steers)]
    texts += [("assistant", text_of(one.get("content"))) for one in exchange if one["role"] == "assistant"]
    return [(said, text) for role, text in texts if (said := transcript.message(role, text))]


def _as_captured(view: View, exchanges: list[Exchange]) -> list[tuple[Exchange, list[Message]]]:
    """Each message has the digest that it is stored under, if an older format or a secret gave it another."""

    def stored(wanted: set[str]) -> set[str]:
        return {digest for digest, _, _ in listing.captured(view, wanted)}

    read = list(map(_said, exchanges))
    texts = {said.digest: (said.role, text) for messages in read for said, text in messages}
    others = {digest: transcript.digests(*texts[digest]) for digest in texts.keys() - stored(set(texts))}
    found = stored({other for digests in others.values() for other in digests})

    def as_stored(said: Message) -> Message:
        return said._replace(
            digest=next(filter(found.__contains__, others.get(said.digest, ())), said.digest)
        )

    return [
        (exchange, [as_stored(said) for said, _ in messages])
        for exchange, messages in zip(exchanges, read, strict=True)
    ]


def _joints(exchange: Exchange) -> list[tuple[str, Message]]:
    """Each way to read the user's message as an interrupted one, and the next one that Hermes joined to it."""
    text = text_of(exchange[0].get("content")) if exchange[0]["role"] == "user" else ""
    parts = text.split("\n\n", _JOINTS)
    halves = (("\n\n".join(parts[:n]), "\n\n".join(parts[n:])) for n in range(1, len(parts)))
    return [(head, tail) for head, rest in halves if (tail := transcript.message("user", rest))]


def _unsynced_part(said: Message, exchange: Exchange, here: Counter[str]) -> list[Message]:
    """The reply was synced, and so was the user's message, in another form."""
    if not isinstance(exchange[0].get("content"), str):
        return []  # with an image: Hermes flattened it
    for text, tail in _joints(exchange):  # Hermes syncs only the later of two messages that it joined
        if here[tail.digest] > 0:
            here[tail.digest] -= 1
            head = transcript.message("user", text)
            return [head._replace(digest=said.digest)] if head else []
    return [said]
