"""An import: read and check the whole source, then append what is new."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from functools import partial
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
from memflow.store.imports.ledger import Ledger
from memflow.transfer import revisions
from memflow.transfer.intake import ImportOptions, Intake
from memflow.transfer.progress import Advance, Progress
from memflow.transfer.sources.detect import detect

_COUNTED = ("messages", "facts", "episodes")


def run(
    handle: Handle, path: Path, options: ImportOptions, progress: Progress, *, dry_run: bool
) -> dict[str, Any]:
    settings = handle.settings()
    if not dry_run:
        handle.outbox.absorb_spool()
    with sqlite.room_errors(), closing(Ledger()) as ledger:
        try:
            with (
                progress("Reading") as advance,
                handle.reader.stores() as stores,
                sqlite.room_errors(),
                detect(path, handle, options) as source,
            ):
                intake = Intake(options, ledger, ledger.holdings(stores), advance)
                for number, read in enumerate(source.readers):
                    intake.advance = partial(_advance_part, advance, number, len(source.readers))
                    read(intake)
                revisions.take_notes(intake)
        except InputError as error:
            raise InputError(f"{error} Nothing was imported.") from error
        estimate = _estimate(ledger, settings)
        if intake.new and not dry_run:
            with progress("Importing") as advance:
                _append(handle, ledger, intake.new.total(), advance)
    found, new = (sum(counts[what] for what in _COUNTED) for counts in (intake.found, intake.new))
    return {
        "format": source.format,
        "dry_run": dry_run,
        **{what: intake.found[what] for what in _COUNTED},
        "new": new,
        "known": found - new,
        "imported": 0 if dry_run else new,
        "forgets": intake.new["forgets"],
        "retired": intake.new["retired"],
        "skipped": dict(+intake.skipped),
        "users": sorted(intake.users),
        "workspaces": sorted(intake.workspaces - {EVERYWHERE}),
        "notes": list(intake.notes),
        "estimate": estimate,
    }


def _advance_part(advance: Advance, number: int, parts: int, done: float, total: float) -> None:
    """One bar for all the files of a source."""
    advance(number + done / max(total, 1), parts)


def _estimate(ledger: Ledger, settings: Settings) -> dict[str, Any]:
    """Every kind of LLM call that the import leads to."""

    def held() -> Iterator[AnyEvent]:
        return chain.from_iterable(ledger.batches() if settings.extraction else ())

    extraction = cost.estimate(((stretch, text) for stretch, text in _to_extract(held())), settings)
    parts = {
        "extraction": (extraction["calls"], extraction["tokens"]),
        "details": cost.of_details(_without_details(held())),
        "reviews": cost.of_reviews(_without_details(held())),
    }
    return {
        "messages": extraction["messages"],
        "calls": sum(calls for calls, _ in parts.values()),
        "tokens": sum(tokens for _, tokens in parts.values()),
        "calls_for": {name: calls for name, (calls, _) in parts.items()},
    }


def _to_extract(held: Iterator[AnyEvent]) -> Iterator[tuple[object, str]]:
    """Each message, after its stretch of a session with no long pause."""
    latest: dict[int, tuple[float, int]] = {}
    for event in held:
        if isinstance(event.body, Turn) and event.body.extract:
            session = hash((event.scope, event.session))
            before, stretch = latest.get(session, (event.at, 0))
            stretch += abs(event.at - before) >= batches.PAUSE_S
            latest[session] = event.at, stretch
            for said in event.body.messages:
                if said.text:
                    yield (session, stretch), said.text


def _without_details(held: Iterator[AnyEvent]) -> Iterator[tuple[object, str]]:
    for event in held:
        match event.body:
            case Remember(kind="fact") as fact if not fact.detailed:
                yield event.scope, fact.content


def _append(handle: Handle, ledger: Ledger, total: int, advance: Advance) -> None:
    done = 0
    try:
        for batch in ledger.batches():
            handle.outbox.append(batch)
            advance(done := done + len(batch), total)
    except (StoreError, KeyboardInterrupt) as error:
        cause = str(error) or "Interrupted."
        raise StoreError(
            f"{cause} {done:,} of {total:,} records are in; the same command adds the rest."
        ) from error
    finally:
        handle.wake()
