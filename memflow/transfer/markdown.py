"""A home as a document to read. Whatever anyone said stays text: no link, image, tag or heading."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator
from itertools import groupby

from memflow.records import times
from memflow.records.rows import Memory
from memflow.records.scope import EVERYWHERE, Scope
from memflow.store.reports.export import Contents
from memflow.text.clean import one_line
from memflow.text.display import printable

TITLE = "# memflow export"
# An underscore inside a word means nothing, so identifiers stay easy to search for.
_INLINE = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#(?=#*\s*$)")
_BLOCK = re.compile(r"^(?=[-+=#])|^\d{1,9}(?=[.)](?:\s|$))")


def render(contents: Contents) -> Iterator[str]:
    now = time.time()
    yield f"{TITLE}\n\nMade on {times.day(now)}. Times are in UTC."
    for user, person in contents.links.items():
        if user != person:
            yield f"\n{_inline(user)} is {_inline(person)}."
    for num, scope in sorted(contents.scopes.items(), key=lambda item: item[1]):
        facts, episodes = contents.rows("fact", "category", num), contents.rows("episode", "said", num)
        turns = contents.conversations(num)
        heading = f"\n## {_scope_name(scope)}"
        for section in (_facts(contents, facts, now), _episodes(episodes), _conversations(turns)):
            for text in section:
                yield f"{heading}\n{text}" if heading else text
                heading = ""


def _scope_name(scope: Scope) -> str:
    workspace = "every workspace" if scope.workspace == EVERYWHERE else scope.workspace
    return _inline(f"{scope.user}, in {workspace}" + (f", group {scope.chat}" if scope.chat else ""))


def _facts(contents: Contents, facts: Iterator[Memory], now: float) -> Iterator[str]:
    groups = groupby(facts, lambda fact: f"Facts: {fact.category}" if fact.valid_to is None else "")
    for title, group in groups:
        yield f"\n### {title or 'No longer true'}\n"
        for fact in group:
            notes = [f"`{fact.id}`", times.day(fact.at), *(["pinned"] if fact.pinned else [])]
            if fact.valid_to is not None:
                notes.append(f"until {times.day(fact.valid_to)}")
            elif fact.expires is not None:
                notes.append(f"{'expires' if fact.expires > now else 'expired'} {times.day(fact.expires)}")
            notes += [f"replaced by `{fact.replaced_by}`"] if fact.replaced_by else []
            notes += [f"tag {_inline(tag)}" for tag in fact.tag_list]
            notes += dict.fromkeys(f"from `{source.turn}`" for source in contents.sources(fact))
            yield f"- {_inline(fact.content)} ({', '.join(notes)})"


def _episodes(episodes: Iterator[Memory]) -> Iterator[str]:
    for number, episode in enumerate(episodes):
        title = "" if number else "\n### Episodes\n\n"
        yield f"{title}- {times.day(episode.at)}: {_inline(episode.content)} (`{episode.id}`)"


def _conversations(turns: Iterator[Memory]) -> Iterator[str]:
    for session, group in groupby(turns, lambda turn: turn.session):
        yield f"\n### Session {_inline(session) or 'with no id'}"
        for turn in group:
            when = times.iso(turn.at)[:16].replace("T", " ")
            yield f"\n**{_inline(turn.speaker) or turn.role}**, {when}, `{turn.id}`\n"
            yield "  \n".join(f"> {_line(line)}" for line in turn.content.splitlines())


def _inline(text: str) -> str:
    return _line(one_line(text))


def _line(text: str) -> str:
    text = printable(text).expandtabs(4)
    words = text.lstrip(" ")
    indent = "\u00a0" * (len(text) - len(words))  # spaces would start a block of code
    return indent + _BLOCK.sub(r"\g<0>\\", _INLINE.sub(r"\\\g<0>", words))
