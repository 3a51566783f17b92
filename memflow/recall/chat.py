"""What prefetch makes of a chat: which messages deserve a search, and what the chat already has."""

from __future__ import annotations

import re
from collections import defaultdict
from functools import cache

from memflow.records.query import Query
from memflow.records.rows import Memory
from memflow.records.times import DAY
from memflow.store.memory.view import View
from memflow.text import languages
from memflow.text.terms import STOP_WORDS, count_words, words

# Small talk in these phrases only: "today" alone is a period, and "help" alone a subject.
_SET_PHRASE = re.compile(
    r"\b(?:how are (?:you|things)(?: doing)?(?: today)?|(?:for|appreciate) (?:the|your|all the) help"
    r"|have a \w+ (?:day|weekend|one)|(?:see you|talk(?: to you)?) (?:soon|tomorrow|later)|will do"
    r"|that (?:works|worked|helps|helped)|looks (?=good|great|fine|right))\b"
)
_QUESTION_WORDS = frozenset({"how", "what", "when", "where", "which", "who", "whose", "why"})
_COMMAND = re.compile(r"\s*/[a-zA-Z][\w-]*(?:@\w+)?(?:\s|$)")  # not a path, which has a second slash
_IN_VIEW_S = 7 * DAY
_FOLLOW_UP_WORDS = 10
_PREVIOUS_CHARS = 1_000


def is_small_talk(text: str) -> bool:
    """A greeting, an acknowledgement or a slash command."""
    if _COMMAND.match(text):
        return True
    if len(text) > 200:
        return False
    said = words(_SET_PHRASE.sub(" ok ", text.lower()))
    left = [word for word in said if word not in STOP_WORDS and any(map(str.isalnum, word))]
    # Stop words alone ("and that?") may be a follow-up, but not when they ask nothing ("no", "do it").
    asks = bool(said) and ("?" in text or not _QUESTION_WORDS.isdisjoint(said))
    return _small_talk().issuperset(left) if left else not asks


@cache
def _small_talk() -> frozenset[str]:
    return frozenset(words(" ".join(languages.data()["small_talk"].values())))


def follow_up(query: Query) -> str:
    """A short message together with the one before it, on which it may lean. Otherwise empty."""
    previous = query.previous[-_PREVIOUS_CHARS:]
    if not previous.strip() or count_words(query.text) > _FOLLOW_UP_WORDS or is_small_talk(previous):
        return ""
    return f"{previous} {query.text}"


def in_context(view: View, query: Query) -> Query:
    """With what the log knows of its chat: what prefetch has added, since when, and the message before."""
    since, shown = view.context(query.session) if query.session else (0.0, set())
    if query.previous_id:
        query = query._replace(previous="".join(row.content for row in view.by_ids([query.previous_id])))
    # Repeating what lies far back in a chat costs a line. Wrongly holding it back loses the memory.
    return query._replace(shown=[*shown.union(query.shown)], in_context=max(since, query.now - _IN_VIEW_S))


def unseen(view: View, query: Query, rows: list[Memory]) -> list[Memory]:
    """Less what the chat's prompt already holds. Hermes resends it on every turn."""
    shown = set(query.shown)

    def said_here(row: Memory) -> bool:
        return bool(query.session) and row.session == query.session and row.at > query.in_context

    rows = [row for row in rows if row.id not in shown]
    quoted = view.sources_in({row.id for row in rows if row.kind == "turn"}) if shown else []
    seen = {source.turn for source in quoted if source.memory in shown and source.is_provenance}
    cited: dict[str, set[str]] = defaultdict(set)
    for source in view.sources_of({row.id for row in rows if row.kind != "turn"}):
        if source.how == "quote":
            cited[source.memory].add(source.turn)
    turns = view.by_ids(set().union(*cited.values())) if cited else []
    present = {turn.id for turn in turns if said_here(turn) or turn.id in shown}
    seen |= {fact for fact, sources in cited.items() if sources <= present}
    return [row for row in rows if row.id not in seen and (row.id in cited or not said_here(row))]
