"""A home as a document to read. Whatever anyone said stays text: no link, image, tag or heading."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Sequence
from itertools import groupby, islice

from memflow.client.labels import day, labels
from memflow.recall import plans
from memflow.recall.render import with_open_work
from memflow.records import times
from memflow.records.public import Row
from memflow.records.rows import Memory
from memflow.records.scope import EVERYWHERE, Scope
from memflow.records.times import Zone
from memflow.store.memory.view import View
from memflow.store.reports.export import Contents
from memflow.text.clean import one_line
from memflow.text.display import printable

TITLE = "# memflow export"
_ROWS = 200  # read at once, with the messages that they cite
# An underscore inside a word means nothing, so identifiers stay easy to search for.
_INLINE = re.compile(r"[\\`*\[\]<>|~$]|&(?=#?\w+;)|(?<![^\W_])_|_(?![^\W_])|(?<!\S)#(?=#*\s*$)")
_BLOCK = re.compile(r"^(?=[-+=#])|^\d{1,9}(?=[.)](?:\s|$))")


def render(contents: Contents, zone: Zone) -> Iterator[str]:
    now = time.time()
    yield f"{TITLE}\n\nMade on {times.day(now, zone)}. Times are in {zone or 'the local time zone'}."
    for user, person in contents.links.items():
        if user != person:
            yield f"\n{_inline(user)} is {_inline(person)}."
    for num, scope in sorted(contents.scopes.items(), key=lambda item: item[1]):
        view = contents.view(num)
        facts = _public(view, contents.rows("fact", "category", num), now, zone)
        episodes = _public(view, contents.rows("episode", "said", num), now, zone)
        turns = contents.conversations(num)
        heading = f"\n## {_scope_name(scope)}"
        for section in (_facts(facts, zone), _episodes(episodes, zone), _conversations(turns, zone)):
            for text in section:
                yield f"{heading}\n{text}" if heading else text
                heading = ""


def _scope_name(scope: Scope) -> str:
    workspace = "every workspace" if scope.workspace == EVERYWHERE else scope.workspace
    return _inline(f"{scope.user}, in {workspace}" + (f", group {scope.chat}" if scope.chat else ""))


def _public(view: View, stored: Iterator[Memory], now: float, zone: Zone) -> Iterator[Row]:
    while some := list(islice(stored, _ROWS)):
        yield from plans.rows(view, some, now, zone)


def _facts(facts: Iterator[Row], zone: Zone) -> Iterator[str]:
    ended: list[Row] = []
    for (category, project), group in groupby(facts, lambda fact: (fact.category, fact.project)):
        rows = list(group)
        ended += [fact for fact in rows if fact.outdated]
        title = f"Facts: {category}" + (f", in the project {project}" if project else "")
        yield from _section(title, [fact for fact in rows if not fact.outdated], zone)
    yield from _section("Facts that are not current", ended, zone)


def _episodes(episodes: Iterator[Row], zone: Zone) -> Iterator[str]:
    rows = list(episodes)
    yield from _section("Episodes", [row for row in rows if not row.valid_to], zone)
    yield from _section("Earlier drafts of episodes", [row for row in rows if row.valid_to], zone)


def _section(title: str, rows: Sequence[Row], zone: Zone) -> Iterator[str]:
    if rows:
        yield f"\n### {_inline(title)}\n"
    for row in rows:
        notes = [f"`{row.id}`", day(row.created_at, zone), *map(_inline, labels(row, zone))]
        notes += [f"replaced by `{row.replaced_by}`"] if row.replaced_by else []
        if row.kind == "fact":
            notes += [f"tag {_inline(tag)}" for tag in row.tags]
            notes += [f"from `{turn}`" for turn in row.provenance_turn_ids]
        text = with_open_work(row.content, () if row.valid_to else row.open)
        yield f"- {_inline(text)} ({', '.join(notes)})"


def _conversations(turns: Iterator[Memory], zone: Zone) -> Iterator[str]:
    for session, group in groupby(turns, lambda turn: turn.session):
        yield f"\n### Session {_inline(session) or 'with no id'}"
        for turn in group:
            when = times.local(turn.at, zone).isoformat()[:16].replace("T", " ")
            yield f"\n**{_inline(turn.speaker) or turn.role}**, {when}, `{turn.id}`\n"
            yield "  \n".join(f"> {_line(line)}" for line in turn.content.splitlines())


def _inline(text: str) -> str:
    return _line(one_line(text))


def _line(text: str) -> str:
    text = printable(text).expandtabs(4)
    words = text.lstrip(" ")
    indent = "\u00a0" * (len(text) - len(words))  # spaces would start a block of code
    return indent + _BLOCK.sub(r"\g<0>\\", _INLINE.sub(r"\\\g<0>", words))
