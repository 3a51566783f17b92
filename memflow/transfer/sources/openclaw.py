"""The notes of an OpenClaw workspace: MEMORY.md, USER.md, and the daily notes in memory/."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time
from pathlib import Path

from memflow.hermes import notes
from memflow.records import events
from memflow.records import scope as scoping
from memflow.records.scope import EVERYWHERE
from memflow.transfer.intake import Chat, Intake, NoteFile
from memflow.transfer.sources import fields, hermes_notes, outline
from memflow.transfer.sources.agent_logs import INJECTED
from memflow.transfer.sources.documents import Document
from memflow.transfer.sources.hermes_sessions import key_parts

DAY = re.compile(r"\d{4}-\d\d-\d\d")
MAIN_FILES = ("memory.md", "user.md")
_WHEN = re.compile(r"\d{4}-\d\d-\d\d|^\d\d?:\d\d(?::\d\d)?(?: ?[AP]M)?(?: UTC)?", re.I)
# A template's field that was never filled in, or its hint in italics.
_PLACEHOLDER = re.compile(r"[^:]{1,60}:|(?:[^:]{1,60}: )?[_*]\(.*\)[_*]|\W*")
_SESSION_ID = re.compile(r"^- \*\*Session ID\*\*: *(\S+)", re.M)
_SESSION_KEY = re.compile(r"^- \*\*Session Key\*\*: *(\S+)", re.M)
_SPEAKER = re.compile(r"^(user|assistant): ", re.M)
_METADATA = re.compile(r"^[^\n]{0,80}\(untrusted[^\n]{0,60}\):\n```json\n.*?\n```", re.S | re.M)
# What OpenClaw writes in the user's role: events and stamps before their words, and prompts of its own to the end.
_NOTICE = re.compile(
    r"^System(?: \(untrusted\): |: \[\d{4}-\d\d-\d\d )[^\n]*(?:\nSystem[ :][^\n]*)*"
    r"|^\[[A-Z][a-z]{2} \d{4}-\d\d-\d\d \d\d:\d\d[^\]\n]{0,20}\] "
    r"|^\[media attached[^\n]*(?:\nTo send an image back[^\n]*)?"
    r"|^(?:An async command (?:you ran earlier|the user already approved|did not run)|Read HEARTBEAT\.md if it exists"
    r"|A new session was started via /new|A scheduled reminder has been triggered|Pre-compaction memory flush"
    r"|\[cron:|\[Subagent Context\]|\[Bootstrap truncation warning\]|\[Startup context loaded"
    r"|<<<BEGIN_OPENCLAW_INTERNAL_CONTEXT|OpenClaw runtime context).*",
    re.S | re.M,
)
_SILENCE = re.compile(r"NO_REPLY|HEARTBEAT_OK|✅ New session started[^\n]*")


def read(intake: Intake, document: Document) -> None:
    path, text = Path(document.name), fields.text("A note", document.text())
    day = _noon(path.name)
    when = day or document.changed
    if (session := _SESSION_ID.search(text)) and _SPEAKER.search(text):
        return _saved_chat(intake, fields.name("Session ID", session[1]), text, when)
    if _came_in_whole(intake, path, text):
        intake.found["facts"] += 1
        return intake.warn(f"{path} came in before as one fact. Once it has changed, an import splits it.")
    facts = []
    for statement in outline.statements(text, titled=bool(day) or path.name.lower() in MAIN_FILES):
        if _PLACEHOLDER.fullmatch(statement.text):
            intake.skip("empty field of a template")
            continue
        dated = next(filter(None, map(_noon, reversed(statement.headings))), None)
        content = outline.placed(statement.text, map(_topic, statement.headings), statement.parents)
        facts.append((content, day or min(dated or when, document.changed)))
    changed = max(when, document.changed)
    intake.note_files.append(
        NoteFile(path.resolve(), intake.options.everywhere, ("note", day), path.name, changed, facts)
    )
    return None


def _topic(heading: str) -> str:
    """Without its date or time, and the marks that stood round that."""
    if not _WHEN.search(heading):
        return heading.rstrip(":")
    rest = re.sub(r" ?(?:\([ ,–—-]*\)|\[[ ,–—-]*\])", "", _WHEN.sub("", heading))
    return " ".join(re.sub(r"(?<=\()[ ,]+|[ ,]{1,9}(?=\))", "", rest).strip(" -–—:,").split())


def _noon(text: str) -> float | None:
    """Of the day that a text names. Noon in UTC is on that day nearly everywhere."""
    try:
        found = DAY.search(text)
        return datetime.combine(date.fromisoformat(found[0]), time(12), UTC).timestamp() if found else None
    except ValueError:  # digits that are no date
        return None


def _came_in_whole(intake: Intake, path: Path, text: str) -> bool:
    """Release 0.1.0 took such a file for one of Hermes' notes. That fact may have been forgotten since."""
    scope, origin = intake.options.scope._replace(workspace=EVERYWHERE), hermes_notes.origin_of(path)
    return intake.existing.has_id(events.stable_id("fact", scope, origin, notes.entry_text(text)))


def _saved_chat(intake: Intake, session: str, text: str, when: float) -> None:
    """On /new, OpenClaw saves the last messages of the chat as a note."""
    scope, key = intake.options.scope, _SESSION_KEY.search(text)
    platform, chat_type, chat, *_ = [*key_parts(key[1] if key else ""), "", "", ""]
    if chat_type in ("group", "channel"):  # anyone there may have spoken
        scope = scoping.of_chat(platform, None, chat, chat_type, scope.workspace)
    _, *pieces = _SPEAKER.split(text)
    for number, (role, words) in enumerate(zip(pieces[::2], pieces[1::2], strict=True)):
        words = _METADATA.sub("", words)
        kept = _NOTICE.sub("", words.strip()) if role == "user" else words
        if not kept.strip() or (role == "assistant" and _SILENCE.fullmatch(kept.strip())):
            intake.skip(INJECTED)
        else:
            intake.message(Chat(scope, session), role, words, when + number / 1000, cleaned=kept)
