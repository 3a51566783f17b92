"""How well the LLM has been extracting, which decides whether it gets the full exchange or the simple one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from memflow.store.memory import generations, memories
from memflow.store.queue import jobs, state
from memflow.store.queue.jobs import Job
from memflow.store.sqlite import Connection

_LEAST_CLAIMS = 10  # fewer say nothing about a model
_WINDOW = 40  # claims


class Outcome(NamedTuple):
    """Of one batch. A fault is a rejection that a capable model would not have earned."""

    claims: int
    faults: int
    spans: Sequence[Sequence[int]] = ()  # (num, start, stop) of its jobs, if it had faults


class Competence(NamedTuple):
    recent: Sequence[Outcome] = ()
    failed: Outcome | None = None  # the totals that ended the full exchange

    @property
    def is_simple(self) -> bool:
        return self.failed is not None

    @property
    def totals(self) -> Outcome:
        return Outcome(
            sum(outcome.claims for outcome in self.recent), sum(outcome.faults for outcome in self.recent)
        )

    @property
    def is_bad(self) -> bool:
        return self.totals.claims >= _LEAST_CLAIMS and 2 * self.totals.faults > self.totals.claims


def read(db: Connection) -> Competence:
    recent, failed = state.get(db, "competence") or ((), None)
    return Competence([Outcome(*fields) for fields in recent], failed and Outcome(*failed))


def note(db: Connection, batch: Sequence[Job], claims: int, faults: int, *, simple: bool) -> bool:
    """Count a batch's outcome, and give whether the batch should be read again in the simple exchange."""
    record = read(db)
    if claims and simple == record.is_simple:
        spans = [(job.num, job.start, job.stop) for job in batch] if faults and not simple else []
        recent = [*record.recent, Outcome(claims, faults, spans)]
        while sum(outcome.claims for outcome in recent[1:]) >= _WINDOW:
            del recent[0]
        record = record._replace(recent=recent)
        if record.is_bad and not simple:
            _queue_again(db, [span for outcome in recent for span in outcome.spans])
            record = Competence(failed=record.totals)
        state.put(db, "competence", record)
    return record.is_simple and not simple and faults > 0


def _queue_again(db: Connection, spans: Sequence[Sequence[int]]) -> None:
    stored = {turn.num: turn for turn in memories.by_nums(db, {span[0] for span in spans})}
    task = "replay" if generations.phase(db) == "building" else "extract"
    for num, start, stop in spans:
        if num in stored and not jobs.is_waiting(db, num, start):
            jobs.complete(db, task, num, (start, stop))  # it may have been given up
            jobs.add(db, task, num, jobs.BULK, (start, stop))
            jobs.flush(db, stored[num].session)


def remarks(db: Connection) -> tuple[list[str], list[str]]:
    """The problems and the notes that `status` shows."""
    record = read(db)
    if record.failed is None:
        return [], []
    totals, fix = record.totals, "Set a more capable llm_model. `memflow rejected` lists the claims."
    switched = (
        f"{record.failed.faults} of its {record.failed.claims} claims were rejected, so memflow moved to a "
        "simpler exchange, which finds no cues, dates or changes of fact."
    )
    if record.is_bad:
        still = f"There too {totals.faults} of {totals.claims} were rejected."
        return [f"The LLM is doing badly: {switched} {still} {fix}"], []
    if 2 * totals.faults >= totals.claims:
        return [f"The LLM is doing badly: {switched} {fix}"], []
    return [], [f"The LLM did badly: {switched} `memflow retry` tries the full one again."]
