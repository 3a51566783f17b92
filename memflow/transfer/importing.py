"""An import: read and check the whole source, then append what is new."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from pathlib import Path
from typing import Any

from memflow.client.handle import Handle
from memflow.errors import InputError, StoreError
from memflow.extraction import batches, cost
from memflow.home.config import Settings
from memflow.records.bodies import Remember, Turn
from memflow.records.events import AnyEvent
from memflow.records.scope import EVERYWHERE
from memflow.store import sqlite
from memflow.store.imports.staging import Existing, Staging
from memflow.transfer import Advance, Progress, revisions
from memflow.transfer.intake import ROWS, ImportOptions, Intake
from memflow.transfer.sources.folders import read_path


def run(
    handle: Handle, path: Path, options: ImportOptions, progress: Progress, *, dry_run: bool
) -> dict[str, Any]:
    settings = handle.settings()
    if not dry_run:
        handle.outbox.absorb_spool()
    with sqlite.room_errors(), closing(Staging()) as staging:
        try:
            with progress("Reading") as advance, handle.reader.stores() as stores, sqlite.room_errors():
                intake = Intake(handle, options, staging, Existing(stores, staging), advance)
                format = read_path(intake, path)
                revisions.take_notes(intake)
        except InputError as error:
            raise InputError(f"{error} Nothing was imported.") from error
        estimate = _estimate(staging, settings)
        if intake.new and not dry_run:
            with progress("Importing") as advance:
                _append(handle, staging, intake.new.total(), advance)
    found, new = (sum(counts[what] for what in ROWS) for counts in (intake.found, intake.new))
    return {
        "format": format,
        "dry_run": dry_run,
        **{what: intake.found[what] for what in ROWS},
        "new": new,
        "known": found - new,
        "imported": 0 if dry_run else new,
        "forgets": intake.new["forgets"],
        "retired": intake.new["retired"],
        "skipped": dict(+intake.skipped),
        "users": sorted({scope.user for scope in intake.scopes}),
        "workspaces": sorted({scope.workspace for scope in intake.scopes} - {EVERYWHERE}),
        "notes": intake.notes(),
        "estimate": estimate,
    }


def _estimate(staging: Staging, settings: Settings) -> dict[str, Any]:
    """Every kind of LLM call that the import leads to."""

    def staged() -> Iterator[AnyEvent]:
        return chain.from_iterable(staging.batches() if settings.extraction else ())

    extraction = cost.estimate(_to_extract(staged()), settings)
    parts = {
        "extraction": (extraction["calls"], extraction["tokens"]),
        "details": cost.of_details(_without_details(staged())),
        "reviews": cost.of_reviews(_without_details(staged())),
    }
    return {
        "messages": extraction["messages"],
        "calls": sum(calls for calls, _ in parts.values()),
        "tokens": sum(tokens for _, tokens in parts.values()),
        "calls_for": {name: calls for name, (calls, _) in parts.items()},
    }


def _to_extract(staged: Iterator[AnyEvent]) -> Iterator[tuple[object, str]]:
    """Each message, with a key that changes at each long pause in its session, as a batch ends there."""
    latest: dict[int, tuple[float, int]] = {}
    for event in staged:
        if isinstance(event.body, Turn) and event.body.extract:
            session = hash((event.scope, event.session))
            before, pauses = latest.get(session, (event.at, 0))
            pauses += abs(event.at - before) >= batches.PAUSE_S
            latest[session] = event.at, pauses
            yield from (((session, pauses), said.text) for said in event.body.messages if said.text)


def _without_details(staged: Iterator[AnyEvent]) -> Iterator[tuple[object, str]]:
    for event in staged:
        if isinstance(event.body, Remember) and event.body.kind == "fact" and not event.body.detailed:
            yield event.scope, event.body.content


def _append(handle: Handle, staging: Staging, total: int, advance: Advance) -> None:
    done = 0
    try:
        for batch in staging.batches():
            handle.outbox.append(batch)
            advance(done := done + len(batch), total)
    except (StoreError, KeyboardInterrupt) as error:
        cause = str(error) or "Interrupted."
        raise StoreError(
            f"{cause} {done:,} of {total:,} records are in; the same command adds the rest."
        ) from error
    finally:
        handle.wake()
