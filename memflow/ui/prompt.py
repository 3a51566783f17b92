"""What the model will see: the briefing, and what a message would bring, each line with its reason."""

from __future__ import annotations

from collections.abc import Iterable
from string import punctuation

from memflow.client import briefing as briefings
from memflow.client import prefetch
from memflow.recall import chat
from memflow.recall.lines import lines
from memflow.records import checks
from memflow.records.public import Row
from memflow.text.forms import shared_words
from memflow.text.passages import count_tokens
from memflow.text.terms import content_terms, terms
from memflow.ui.call import COLD_START_S, PAGE, Call, Document, route
from memflow.ui.cards import card

_NEAR_MISSES = 8
_NAMED = 4  # words, cues or entities in one reason
# Prefetch's reasons that a row's own text does not show.
_LINKS = {
    "in period": "Falls in the time that the message names.",
    "same entity": "Shares an entity with a fact that matches.",
    "source turn": "Was drawn from a message that matches.",
    "replaces a match": "Replaces an outdated fact that matches.",
    "reply": "Answers a message that matches.",
    "since the briefing": "Has come up since the briefing.",
}


@route("GET", "briefing")
def briefing(call: Call) -> Document:
    given = briefings.briefing(call.handle, call.scope, project=call.project)
    return {
        "lines": _linked(given.text, {line.text: line.row.id for line in given.lines}),
        "tokens": count_tokens(given.text),
        "budget": call.handle.settings().briefing_max_tokens,
        "left_out": [{"id": line.row.id, "text": line.text} for line in given.left_out[:PAGE]],
        "left_out_total": len(given.left_out),
    }


def _linked(text: str, ids: dict[str, str]) -> list[Document]:
    return [{"text": line, "id": ids.get(line)} for line in text.split("\n") if line]


@route("POST", "try")  # it changes nothing, but a message may be too long for a URL
def attempt(call: Call) -> Document:
    """As in a new chat. It waits for the worker, where a chat would fall back on keywords."""
    message = checks.text("message", call.given.get("message"), checks.MESSAGE_CHARS)
    previous = checks.text("previous", call.given.get("previous", ""), checks.MESSAGE_CHARS, blank=True)
    handle, settings = call.handle, call.handle.settings()
    given = briefings.briefing(handle, call.scope, project=call.project)
    query = prefetch.query_for(
        handle, settings, message, "", previous=previous, briefing=given, project=call.project
    )
    if query is None or chat.is_small_talk(query.text):
        off = "Prefetch is off, because `prefetch_max_tokens` is 0."
        idle = "Memory is not searched for small talk, a command, or text that the user did not write."
        return {"lines": [], "misses": [], "silence": idle if settings.prefetch_max_tokens else off}
    chosen = handle.search(call.scope, query._replace(explain=True), settings, COLD_START_S, False)
    text, ids = lines(call.view, query, chosen)
    asked = chat.follow_up(query) or query.text
    ranked = call.memory.recall(
        asked[-checks.QUERY_CHARS :], len(ids) + _NEAR_MISSES, rerank=False, explain=True
    )
    by_meaning = settings.embedding_provider != "none" and query.mode != "fts"
    reasons = {row.id: _reasons(asked, row, by_meaning) for row in (*ranked, *chosen)}
    why_not = dict.fromkeys(given.ids, "in the briefing") | {row.id: "no room" for row in chosen}
    missed = [row for row in {row.id: row for row in (*chosen, *ranked)}.values() if row.id not in ids]
    line_ids = {line: id for line in text.split("\n") for id in ids if line.startswith(f"- [{id}]")}
    return {
        "lines": [{**line, "reasons": reasons.get(line["id"], [])} for line in _linked(text, line_ids)],
        "silence": None if text else "Nothing beyond the briefing bears on this message closely enough.",
        "misses": [
            card(row) | {"reasons": reasons[row.id], "why_not": why_not.get(row.id, "not chosen")}
            for row in missed[:_NEAR_MISSES]
        ],
    }


def _reasons(message: str, row: Row, by_meaning: bool) -> list[str]:
    wanted = set(content_terms(message))

    def shared(text: str) -> set[str]:
        return wanted & shared_words(message, text)

    held = shared(row.content)
    found = {
        "Matches": [word.strip(punctuation) for word in message.split() if held.intersection(terms(word))],
        "Has the cue": [cue for cue in row.cues if shared(cue)],
        "Is about": [entity for entity in row.entities if shared(entity)],
    }
    reasons = [f"{how} {_quoted(what)}." for how, what in found.items() if what]
    parts = row.explain or {}
    reasons += [_LINKS[why] for why in parts if why in _LINKS]
    if not reasons and by_meaning and parts.keys() & {"match", "meaning"}:
        return ["Shares no word, and was found by meaning."]
    return reasons or ["Other parts of its conversation match."]


def _quoted(phrases: Iterable[str]) -> str:
    return ", ".join(f"“{phrase}”" for phrase in list(dict.fromkeys(phrases))[:_NAMED])
