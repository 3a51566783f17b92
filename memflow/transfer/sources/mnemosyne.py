"""A Mnemosyne database. Its indexes, gists and guessed triples derive from the tables read here."""

from __future__ import annotations

import re
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from memflow.hermes import transcript
from memflow.records import checks
from memflow.records import scope as scoping
from memflow.records.scope import Scope
from memflow.store.imports.foreign import Fields, Foreign
from memflow.transfer import revisions
from memflow.transfer.intake import Chat, Citable, Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import at
from memflow.transfer.sources.hermes_sessions import key_parts

_ALWAYS = ("id", "source", "created_at", "valid_until")
_MEMORY = (
    *(*_ALWAYS, "content", "timestamp", "session_id", "importance", "metadata_json", "superseded_by"),
    *("pinned", "summary_of", "event_date"),
)
_TURN = re.compile(r"\[(USER|ASSISTANT)\] (.*)", re.S)
_ANNOTATIONS = ("mentions", "occurred_on", "has_source", "fact")  # older versions kept these as triples
_ZONE_STEP_S = 900


def recognises(db: Foreign) -> bool:
    tables = ("working_memory", "episodic_memory", "memories")
    return any({"content", "importance", "metadata_json"} <= db.columns(table) for table in tables)


def read(intake: Intake, db: Foreign, path: Path) -> None:
    intake.existing.index_openings()
    reader = _MnemosyneReader(intake)
    tables = {
        "working_memory": (reader.memory, _MEMORY, "timestamp"),
        "memories": (reader.memory, _MEMORY, "timestamp"),  # keeps what working memory has trimmed
        "episodic_memory": (reader.episode, _MEMORY, "timestamp"),
        "triples": (reader.triple, (*_ALWAYS, "subject", "predicate", "object", "valid_from"), "id"),
        "canonical_facts": (reader.canonical, (*_ALWAYS, "owner_id", "category", "name", "body"), "id"),
    }
    done, total = 0, db.count(*tables)
    for table, (take, columns, order) in tables.items():
        for row in db.rows(table, columns, order):
            with at(f"{path}, {table} {row['id']!r:.40}"):
                take(row)
            intake.advance(done := done + 1, total)
    intake.skip("scratchpad note", db.count("scratchpad"))


class _MnemosyneReader:
    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._superseded: dict[object, list[str]] = defaultdict(list)  # by the key of what follows them

    def memory(self, row: Fields) -> None:
        intake = self._intake
        if intake.scratch["row", row["id"]] is not None:
            return
        scope, session = self._scope_and_session(row)
        content, (when, ends) = fields.verbatim("content", row["content"]), _times(row, "timestamp")
        ref, said = fields.name("id", row["id"]), None
        if turn := _TURN.match(content):
            said = self._message(
                Chat(scope, session, [session] if session else []), turn[1].lower(), turn[2], when, ref
            )
        else:
            details = _details(row) | _validity(ends, when, superseded=bool(row["superseded_by"]))
            self._fact(scope, row["id"], row["superseded_by"], content, when, session=session, **details)
        intake.scratch["row", row["id"]] = [scope, said]

    def _message(self, chat: Chat, role: str, text: str, when: float, ref: str) -> Citable | None:
        """Mnemosyne keeps only the start of a long message, and in a gateway not its session's id."""
        said = transcript.message(role, text)
        if said and (ids := self._intake.existing.with_opening(chat.scope.user, role, said.text, when)):
            self._intake.skip("copy of a message in state.db")
            return Citable(ids[0], role, said.text)
        return self._intake.message(chat, role, text, when, ref=ref)

    def episode(self, row: Fields) -> None:
        intake = self._intake
        rows = [intake.scratch["row", id.strip()] for id in str(row["summary_of"] or "").split(",")]
        if all(rows) and fields.mapping(row["metadata_json"]).get("llm_used") is False:
            intake.skip("abbreviation of rows that came in whole")
            return
        (scope, session), (when, ends) = self._scope_and_session(row), _times(row, "timestamp")
        intake.fact(
            scope,
            row["id"],
            fields.text("content", row["content"]),
            when,
            session=session,
            cites=[Citable(*said) for where, said in filter(None, rows) if said and Scope(*where) == scope],
            kind="episode",
            **_details(row) | _validity(ends, when, superseded=bool(row["superseded_by"])),
        )

    def triple(self, row: Fields) -> None:
        if row["predicate"] in _ANNOTATIONS:
            self._intake.skip("annotation")
            return
        when, ends = _times(row, "valid_from")
        content = f"{row['subject']} {str(row['predicate']).replace('_', ' ')} {row['object']}"
        self._intake.fact(self._intake.options.scope, row["id"], content, when, **_validity(ends, when))

    def canonical(self, row: Fields) -> None:
        """Each version of a slot replaces the one before."""
        slot = row["owner_id"], row["category"], row["name"]
        when, ends = _times(row, "created_at")
        details = {"tags": fields.tags(row["category"], row["name"])} | _validity(ends, when)
        content = fields.text("body", row["body"])
        self._fact(self._intake.options.scope, slot, slot, content, when, **details)

    def _fact(
        self, scope: Scope, key: object, next: object, content: str, when: float, **details: Any
    ) -> None:
        replaces = [[id, "update"] for id in self._superseded.pop((scope, key), ())]
        details = {"ref": "", "replaces": replaces} | details
        id = revisions.take_record(self._intake, scope, (key, when), content, when, **details)
        if id and next:
            self._superseded[scope, next].append(id)

    def _scope_and_session(self, row: Fields) -> tuple[Scope, str]:
        """In a gateway the session is Hermes' key for the chat. No other field says whose it is."""
        session = fields.name("session_id", row["session_id"]).removeprefix("hermes_")
        default = self._intake.options.scope
        if not (parts := key_parts(session)):
            return default, "" if session == "default" else session
        platform, chat_type, *rest = parts
        chat = rest[0] if rest else None
        user = chat if chat_type == "dm" else rest[-1] if len(rest) > 1 + (chat_type == "thread") else None
        return scoping.of_chat(platform, user, chat, chat_type, default.workspace), session


def _times(row: Fields, key: str) -> tuple[float, float | None]:
    """When it began and ended. These are local times, whose zone only created_at, in UTC, gives away."""
    when = fields.moment(key, row[key] or row["created_at"])
    offset = 0.0
    if row["created_at"] and len(str(row[key])) > 10:
        gap = when - fields.moment("created_at", row["created_at"])
        steps = round(gap / _ZONE_STEP_S) * _ZONE_STEP_S
        offset = steps if abs(steps) <= 14 * 3600 and abs(gap - steps) < 60 else 0
    ends = fields.moment("valid_until", row["valid_until"]) - offset if row["valid_until"] else None
    return when - offset, ends


def _validity(ends: float | None, when: float, *, superseded: bool = False) -> dict[str, Any]:
    if superseded or (ends is not None and ends <= time.time()):
        return {"retired": max(ends or when, when), "exact": True}
    return {"expires": ends}


def _details(row: Fields) -> dict[str, Any]:
    given = row["importance"]
    importance = None if given is None else checks.number("importance", given, -(10**6), 10**6)
    dated = re.fullmatch(r"\d{4}-\d\d-\d\d", str(row["event_date"]))
    return {
        "ref": fields.name("id", row["id"]),
        "category": fields.category(row["source"]),
        "tags": fields.tags(fields.mapping(row["metadata_json"]).get("tags")),
        "importance": importance and min(1.0, max(0.0, importance)),
        "pinned": bool(row["pinned"]) or None,
        "event_date": dated[0] if dated else None,
    }
