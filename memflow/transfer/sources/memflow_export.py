"""Reading memflow's own export: the same ids, times and history, and nothing sent to an LLM."""

from __future__ import annotations

import re
import time
from collections import defaultdict

from memflow.errors import InputError
from memflow.legacy import digests
from memflow.records import checks, events
from memflow.records.bodies import Link, Message, Quote, Remember, Turn
from memflow.records.events import Event
from memflow.records.fact import fields_of
from memflow.records.removals import Discard, ForgetImported
from memflow.records.scope import Scope
from memflow.text.clean import scrub
from memflow.text.redact import redact
from memflow.text.spans import ERASED, erase
from memflow.transfer import export_format
from memflow.transfer.export_format import FactLine, ForgottenLine, LinkLine, MessageLine, OmittedLine, Stored
from memflow.transfer.intake import Intake
from memflow.transfer.sources.documents import Document, at, lowered

_AS_THEY_ARE = {"id", "origin", "detailed", "kept", "pinned", "uses", "ref", "replaces"}
_UNERASED = re.compile(f"[^{ERASED}]+")


def read(intake: Intake, document: Document) -> None:
    ended, forgets = False, _LaterForgets(intake)
    for record in document.records(intake.advance):
        with at(record.location):
            fields = lowered(record.fields)
            if export_format.MARK in fields:
                _check_version(fields[export_format.MARK])
                ended = False
                continue
            kind, line = export_format.parse(fields)
            match line:
                case MessageLine():
                    _message(intake, line)
                    forgets.message(line)
                case FactLine():
                    _fact(intake, kind, line)
                case LinkLine() if line.user not in intake.existing.linked:  # one made or undone here stands
                    intake.stage("links", events.make(Scope(line.user), Link(line.person)))
                case ForgottenLine():
                    _forgotten(intake, line)
                    forgets.forgotten(line)
                case OmittedLine():
                    _omitted(intake, line)
            ended = ended or kind == "end"
    if not ended:
        raise InputError(f"{document.name} is cut short: it has no end line. Copy or export it again.")
    forgets.stage()


class _LaterForgets:
    """The forgets in an export that reach what this home took from an earlier one."""

    def __init__(self, intake: Intake) -> None:
        self._intake = intake
        self._ids: dict[Scope, list[str]] = defaultdict(list)
        self._trimmed: dict[str, list[tuple[int, int]]] = {}
        self._trimming: dict[Scope, list[str]] = defaultdict(list)

    def message(self, line: MessageLine) -> None:
        if ERASED in line.content and (own := self._intake.existing.text_of(line.id)):
            spans = [match.span() for match in re.finditer(f"{ERASED}+", line.content)]
            if erase(own, spans) != own and len(own) == len(line.content):
                self._trimmed[line.id] = spans

    def forgotten(self, line: ForgottenLine) -> None:
        existing = self._intake.existing
        for key in line.keys if line.erases else ():
            if key.startswith("erased:"):
                self._trimming[line.scope].append(key.removeprefix("erased:"))
            elif existing.has_id(key) and not existing.forgot([key]):
                self._ids[line.scope].append(key)

    def stage(self) -> None:
        for scope in self._ids.keys() | self._trimming.keys():
            ids = self._ids[scope]
            spans = {id: self._trimmed[id] for id in self._trimming[scope] if id in self._trimmed}
            if ids or spans:
                forget = ForgetImported(ids=ids, spans=spans, roots=[*ids, *spans], seen=0)
                self._intake.stage("forgets", events.make(scope, forget))


def _check_version(value: object) -> None:
    if (found := checks.count(export_format.MARK, value, 1, 10**9)) > export_format.VERSION:
        raise InputError(
            f"this export has format version {found}, newer than the {export_format.VERSION} "
            "that this memflow reads. Upgrade memflow."
        )


def _content(line: Stored) -> str:
    """Redacted again, in case it was edited. The marks of erased text stay, since quotes count on them."""
    if not line.content.strip() or len(line.content) > 2 * checks.MESSAGE_CHARS:
        raise InputError("content is empty or far too long. Correct or remove the line.")
    return _UNERASED.sub(lambda part: redact(scrub(part[0])), line.content)


def _message(intake: Intake, line: MessageLine) -> None:
    text = _content(line)
    if len(text) != len(line.content):
        intake.scratch["resized", line.id] = len(text)
    digest = line.digest or digests.as_exported(line.role, text)
    said = Message(digest, line.id, line.role, text, line.speaker, line.ref or None)
    body = Turn(
        [said], extract=False, about=line.about, condensed=line.condensed, project=line.project or None
    )
    intake.stage_if_new("messages", line.id, Event(line.scope, body, line.session_id, line.created_at))


def _fact(intake: Intake, kind: str, line: FactLine) -> None:
    if intake.scratch["replaced", line.id] and not intake.scratch["fact", line.id]:
        raise InputError("this fact comes after the one that replaces it. Keep an export's lines in order.")
    intake.scratch["fact", line.id] = True
    for target, _ in line.replaces:
        intake.scratch["replaced", target] = True
    content = _content(line)
    hash = events.fact_hash(line.scope, content)
    # What the export itself knows to be forgotten was forgotten before it was made, and this fact was spared.
    keys = [hash, *(f"erased:{source[0]}" for source in line.sources)]
    forgotten = any(intake.existing.forgot([key]) and not intake.scratch["forgotten", key] for key in keys)
    plain = not (line.pinned or line.replaces or line.expires_at or line.retired_at or line.event_date)
    body = Remember(
        content=content,
        kind=kind,
        exact=not (plain and intake.existing.has_own_fact(hash)),
        **fields_of(line),
        sources=[_source(intake, *source) for source in line.sources],
        expires=line.expires_at,
        retired=line.retired_at,
        touched=line.touched_at,
        **line.model_dump(include=_AS_THEY_ARE),
    )
    event = Event(line.scope, body, line.session_id, line.created_at)
    intake.stage_if_new(f"{kind}s", line.id, event, known=forgotten)


def _source(intake: Intake, turn: str, start: int, stop: int, how: str) -> Quote:
    """Where redaction has moved the words, the whole message stands for the quote."""
    size = intake.scratch["resized", turn]
    return Quote(turn, 0, size, how) if size and stop else Quote(turn, start, stop, how)


def _forgotten(intake: Intake, line: ForgottenLine) -> None:
    """Keeps later imports from bringing these back."""
    for key in line.keys:
        intake.scratch["forgotten", key] = True
    if keys := [key for key in line.keys if not intake.existing.has_id(key)]:
        intake.stage("marks", events.make(line.scope, Discard(hashes=keys)))


def _omitted(intake: Intake, line: OmittedLine) -> None:
    if missing := [digest for digest in line.digests if not intake.copies(digest, [line.session_id])]:
        body = Turn([Message(digest) for digest in missing])
        intake.stage("marks", Event(Scope(line.user), body, line.session_id, time.time()))
