"""mem0's memories, one fact a record: from its library, its command, its API, or OpenMemory."""

from __future__ import annotations

import time
from collections.abc import Iterator
from typing import Any

from memflow.errors import InputError
from memflow.store.imports.foreign import Fields
from memflow.transfer import Advance, revisions
from memflow.transfer.intake import Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import Document, SourceRecord, at, lowered, unwatched

_TIMES = ("created_at", "updated_at", "expiration_date")
_COMMAND_PAGE = 100  # what `mem0 list` prints unless it is told otherwise


def recognises(record: Fields) -> bool:
    if "role" in record and "content" in record:
        return False
    return ("memory" in record and "content" not in record) or _is_openmemory(record) or _is_output(record)


def _is_openmemory(record: Fields) -> bool:
    return {"id", "state"} <= record.keys() and ("content" in record or "text" in record)


def _is_output(record: Fields) -> bool:
    return {"status", "command"} <= record.keys()


def read(intake: Intake, document: Document) -> None:
    dates = fields.Dates(document, _TIMES, intake.options.day_first)
    # An envelope may name its user after its list, so all of them are read first.
    pages = [page for _, page in _memories(document) if page is not None]
    waiting, envelope, count = iter(pages), dict[str, Any](), 0
    for record, page in _memories(document, intake.advance):
        if page is not None:
            envelope = next(waiting)
        with at(record.location):
            _fact(intake, lowered(record.fields), {} if record.envelope is None else envelope, dates)
        count += 1
    for page in pages:
        intake.skip("relation of the graph", len(fields.items(page.get("relations"))))
    if pages:
        _warn_of_other_pages(intake, document, pages[-1], count)


def _memories(
    document: Document, advance: Advance = unwatched
) -> Iterator[tuple[SourceRecord, Fields | None]]:
    """Each memory, and with the first of a page that page's envelope."""
    page = None
    for found in document.records(advance):
        with at(found.location):
            records = _unwrapped(found)
        for record in records:
            yield record, None if record.envelope is page else record.envelope
            page = record.envelope


def _unwrapped(record: SourceRecord) -> list[SourceRecord]:
    """The command's `data` is a list, which has been opened already, or else one memory or one page."""
    output = lowered(record.fields)
    if not _is_output(output) or "memory" in output:
        return [record]
    if not isinstance(data := output.get("data"), dict):
        raise InputError("this output of mem0's command holds no memories. Save that of `mem0 list -o json`.")
    envelope = output | data
    return [
        SourceRecord(record.location, result, envelope)
        for result in fields.objects("results", data.get("results", [data]))
    ]


def _fact(intake: Intake, line: Fields, envelope: Fields, dates: fields.Dates) -> None:
    if "memory" not in line and not _is_openmemory(line):
        raise InputError("memory is missing. Each record of a mem0 export has its text there.")
    state = "" if "memory" in line else fields.keyword(line["state"])
    if state == "deleted":
        return intake.skip("deleted in OpenMemory")
    created, updated, expires = (dates.optional(line, key) for key in _TIMES)
    if not (when := created or updated):
        intake.warn("Some memories have no time. They got the time of this import.")
    id, session = (fields.name(key, line.get(key)) for key in ("id", "run_id"))
    metadata = fields.mapping(line.get("metadata") or line.get("metadata_"))
    category = fields.category(metadata.get("category"))
    foreign_category = None if category else metadata.get("category")
    is_set_aside = state in ("archived", "paused")
    if is_set_aside:
        intake.warn("Memories that were archived or paused came in as no longer current.")
    revisions.take_record(
        intake,
        intake.options.adopted(intake.options.scope._replace(user=_user(line, envelope))),
        id,
        fields.text("memory", line.get("memory", line.get("content", line.get("text")))),
        when or time.time(),
        session=session,
        ref=id,
        category=category,
        tags=fields.tags(_categories(line, envelope), metadata.get("tags"), foreign_category),
        touched=updated,
        expires=expires,
        retired=(updated or when or time.time()) if is_set_aside else None,
        exact=is_set_aside,
    )
    return None


def _user(line: Fields, envelope: Fields) -> str:
    """A backup's memories name a row of its user table. The command names the user once, in its scope."""
    if "memory" not in line:
        return fields.name("user_id", fields.mapping(envelope.get("user")).get("user_id"))
    scope = fields.mapping(envelope.get("scope")) if _is_output(envelope) else {}
    return fields.name("user_id", line.get("user_id") or scope.get("user_id"))


def _categories(line: Fields, envelope: Fields) -> object:
    ids, known = (
        fields.items(line.get("category_ids")),
        map(fields.mapping, fields.items(envelope.get("categories"))),
    )
    return line.get("categories") or [category.get("name") for category in known if category.get("id") in ids]


def _warn_of_other_pages(intake: Intake, document: Document, last: Fields, count: int) -> None:
    total = max((number for key in ("count", "total") if isinstance(number := last.get(key), int)), default=0)
    fix = "Save the other pages, and import each."
    if total > count:
        intake.warn(
            f"{document.name} holds {count:,} of {total:,} memories: {total - count:,} are missing. {fix}"
        )
    elif last.get("next") or last.get("has_more"):
        intake.warn(f"{document.name} is one page of several: the next is missing. {fix}")
    elif last.get("command") == "list" and count == _COMMAND_PAGE:
        intake.warn(f"{document.name} is one full page of `mem0 list`, so more may be missing. {fix}")
