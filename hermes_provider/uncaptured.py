"""Finding the messages of a transcript that never reached `sync_turn`.

Transcripts have no ids, so messages are matched by digest, and counted: "yes" twice is two messages.
Hermes joins an interrupted message to the next with a blank line, so either part may be captured already.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import dropwhile, islice

from hermes_provider.turns import Turns
from memflow.hermes import frames, steps, transcript
from memflow.hermes.transcript import Activity, Entry, content_of, is_forget_call
from memflow.records import events
from memflow.records.bodies import Message
from memflow.records.removals import was_asked_for
from memflow.records.rows import STEPS
from memflow.store.memory import listing
from memflow.store.memory.view import View
from memflow.store.outbox import log

_DISTINCTIVE_CHARS = 40  # a shorter message may be in two sessions by chance
_JOINTS = 4  # blank lines at which a message is tried as two that Hermes joined
_PARAGRAPHS = 64  # an interrupted message with more is not recognised inside the next, and is stored again
_CONTINUE = "[System: Your previous response was truncated"


def turns_before(entries: Sequence[Entry], asked: str, count: int) -> list[Entry]:
    """The entries of the `count` turns before the one that opens with `asked`."""
    words = frames.own_words(asked)
    turns = (turn for turn in transcript.turns_newest_first(entries) if transcript.opens_turn(turn[0]))
    onwards = dropwhile(lambda turn: not frames.own_words(content_of(turn[0])).endswith(words), turns)
    return [entry for turn in reversed(list(islice(onwards, 1, count + 1))) for entry in turn]


def missed_turns(
    view: View, session: str, entries: Sequence[Entry], turns: Turns, speaker: object, *, keep_steps: bool
) -> list[list[Message]]:
    """The messages still to capture, turn by turn."""
    grouped = _grouped([_without_captured_head(view, session, entry) for entry in entries])
    messages_by_turn = _under_stored_digests(view, grouped)
    wanted = {message.digest for messages in messages_by_turn for message in messages}
    wanted |= {tail.digest for turn in grouped for _, tail in _splits(turn[0])}
    captured = listing.captured(view, wanted)
    here = Counter(digest for digest, _, where in captured if where == session)
    elsewhere = Counter(
        digest for digest, user, where in captured if where != session and user in view.identities
    )
    stale = _before_a_forget(view, session, messages_by_turn, {digest for digest, _, _ in captured}, turns)
    found = []
    for number, (turn, messages) in enumerate(zip(grouped, messages_by_turn, strict=True)):
        missed, is_latest = _unmatched(messages, here, elsewhere), turn is grouped[-1]
        if missed and missed[-1] is not messages[-1] and messages[-1].role == "assistant":
            # The reply was synced. Remarks between tool calls stay out, as they did then.
            missed = [message for message in missed if message.role == "user"]
            if missed and missed[0] is messages[0]:
                missed[:1] = _unsynced_part(missed[0], turn[0], here)
        elif is_latest and turns.current.message is not None:
            turns.current.steps |= Activity(turn).steps  # its sync will store them
        elif missed and keep_steps:
            missed = _with_steps(missed, turn)
        if not missed or number < stale:
            continue
        if view.scope.chat and frames.speaker(messages[0].text) not in ("", speaker):
            continue  # another member of a shared thread
        # A turn that previewed or forgot names what is to go. Newer transcripts leave its tool calls out.
        if is_latest and (turns.current.forgot or turns.current.about):
            continue
        if turns.was_forgetting(messages[0].text) or any(
            is_forget_call(entry.get("tool_calls")) for entry in turn
        ):
            continue
        found.append(missed)
    return found


def _unmatched(messages: list[Message], here: Counter[str], elsewhere: Counter[str]) -> list[Message]:
    """Each captured copy is used up by one message. A branch carries turns over from another session."""
    if distinctive := [message for message in messages if len(message.text) >= _DISTINCTIVE_CHARS]:
        carried_over = elsewhere[distinctive[-1].digest] > 0
    else:
        carried_over = len(messages) > 1 and all(elsewhere[messages[end].digest] > 0 for end in (0, -1))
    missed = []
    for message in messages:
        copies = elsewhere if carried_over and here[message.digest] <= 0 else here
        copies[message.digest] -= 1
        if copies[message.digest] < 0:
            missed.append(message)
    return missed


def _with_steps(missed: list[Message], turn: Sequence[Entry]) -> list[Message]:
    digest = events.message(STEPS, steps.digest(Activity(turn).steps.values()))
    asked = sum(message.role == "user" for message in missed)
    return [*missed[:asked], digest, *missed[asked:]] if digest and asked else missed


def _before_a_forget(
    view: View, session: str, messages_by_turn: list[list[Message]], captured: set[str], turns: Turns
) -> int:
    """How many turns came before the user's last forget. It never saw their unsynced text, so that stays out."""
    forgot_at = [
        event.at
        for event in (log.removals(view.outbox, 0) if view.outbox else ())
        if event.scope.user in view.identities and was_asked_for(event.body)
    ]
    if not forgot_at:
        return 0
    since = {row.hash for row in view.session(session) if row.at > forgot_at[-1]}
    started = tuple(turns.started_before(forgot_at[-1]))

    def is_older(message: Message) -> bool:
        if message.digest in captured:
            return message.digest not in since
        return message.role == "user" and message.text.startswith(started)

    return max(
        (count for count, turn in enumerate(messages_by_turn, 1) if any(map(is_older, turn))), default=0
    )


def _grouped(entries: Sequence[Entry]) -> list[Sequence[Entry]]:
    """The turns, oldest first. The parts of a long reply are joined, since Hermes syncs them as one."""
    joined: list[Entry] = []
    continues = False
    for entry in entries:
        if entry.get("role") not in ("user", "assistant", "tool"):
            continue
        if joined and content_of(entry).startswith(_CONTINUE):
            continues = True
            continue
        if continues and entry["role"] == "assistant":
            entry = {**entry, "content": content_of(joined.pop()) + content_of(entry)}
        joined.append(entry)
        continues = False
    return list(transcript.turns_newest_first(joined))[::-1]


def _messages_of(turn: Sequence[Entry]) -> list[tuple[Message, str]]:
    """The user's and then the assistant's, each with its raw text. `api_content` is not read: it holds recall."""
    asked = [content_of(turn[0])] if turn[0]["role"] == "user" else []
    texts = [("user", text) for text in (*asked, *Activity(turn[len(asked) :]).steers)]
    texts += [("assistant", content_of(entry)) for entry in turn if entry["role"] == "assistant"]
    return [(message, text) for role, text in texts if (message := transcript.message(role, text))]


def _under_stored_digests(view: View, grouped: list[Sequence[Entry]]) -> list[list[Message]]:
    """Each turn's messages. An older format or a secret may have stored one under another digest."""

    def stored(wanted: Collection[str]) -> set[str]:
        return {digest for digest, _, _ in listing.captured(view, wanted)}

    turns = list(map(_messages_of, grouped))
    texts = {message.digest: (message.role, text) for turn in turns for message, text in turn}
    others = {
        digest: transcript.digests_of_any_format(*texts[digest])
        for digest in texts.keys() - stored(set(texts))
    }
    found = stored({other for digests in others.values() for other in digests})

    def as_stored(message: Message) -> Message:
        known = (digest for digest in others.get(message.digest, ()) if digest in found)
        return message._replace(digest=next(known, message.digest))

    return [[as_stored(message) for message, _ in turn] for turn in turns]


def _without_captured_head(view: View, session: str, entry: Entry) -> Entry:
    """Drop from a user's message the interrupted ones that were captured on their own."""

    def is_captured(part: str) -> bool:
        return any(
            where == session
            for *_, where in listing.captured(view, transcript.digests_of_any_format("user", part))
        )

    if entry.get("role") != "user" or not isinstance(text := entry.get("content"), str):
        return entry
    paragraphs, start = text.split("\n\n", _PARAGRAPHS), 0
    if len(paragraphs) == 1 or is_captured(text):
        return entry
    for stop in range(1, len(paragraphs)):
        if is_captured("\n\n".join(paragraphs[start:stop])):
            start = stop
    return {**entry, "content": "\n\n".join(paragraphs[start:])}


def _splits(opening: Entry) -> list[tuple[str, Message]]:
    """Each way to read a user's message as an interrupted one and the next."""
    parts = content_of(opening).split("\n\n", _JOINTS) if opening["role"] == "user" else []
    halves = (("\n\n".join(parts[:cut]), "\n\n".join(parts[cut:])) for cut in range(1, len(parts)))
    return [(head, tail) for head, rest in halves if (tail := transcript.message("user", rest))]


def _unsynced_part(message: Message, opening: Entry, here: Counter[str]) -> list[Message]:
    """The reply was synced, and so was the user's message, in another form."""
    if not isinstance(opening.get("content"), str):
        return []  # with an image: Hermes flattened it
    for text, tail in _splits(opening):  # Hermes syncs only the later of two messages that it joined
        if here[tail.digest] > 0:
            here[tail.digest] -= 1
            head = transcript.message("user", text)
            return [head._replace(digest=message.digest)] if head else []
    return [message]
