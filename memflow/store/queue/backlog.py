"""What is left to do. The worker's idea of "done" and `status` both come from here."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from memflow.home.config import Settings
from memflow.store.memory import generations
from memflow.store.outbox import log
from memflow.store.queue import competence, jobs, state
from memflow.store.sqlite import Connection

_FEW = 64
UPKEEP = ("purge", "compact", "reindex", "sleep", "keywords")


class Counts(NamedTuple):
    waiting: dict[str, int]  # by task, with unread events as "ingest"
    oldest: dict[str, float]

    def doable(self, *, llm: bool, vectors: bool) -> list[str]:
        """Work that waits for a model which is not set is not pending."""
        off = (*(() if llm else jobs.LLM_TASKS), *(() if vectors else ("embed",)))
        return [task for task in self.waiting if task not in off]

    def pending(self, *, llm: bool, vectors: bool) -> int:
        return sum(self.waiting[task] for task in self.doable(llm=llm, vectors=vectors))


def measure(db: Connection, outbox: Connection, due_chores: Collection[str]) -> Counts:
    """A chore is no backlog until it is due."""
    queued = {
        task: found
        for task, found in jobs.backlog(db).items()
        if task in due_chores or task not in jobs.CHORES
    }
    position = state.position(db).seq
    if (unread := log.head(outbox) - position) > 0:
        queued["ingest"] = unread, log.logged_at(outbox, position + 1) or 0.0
    if log.is_shared(outbox):
        from memflow.store.outbox import shared

        queued |= shared.backlog(outbox)
    waiting = {task: count for task, (count, _) in queued.items()} | dict.fromkeys(upkeep(db), 1)
    return Counts(waiting, {task: oldest for task, (_, oldest) in queued.items()})


def upkeep(db: Connection) -> list[str]:
    return [name for name in UPKEEP if state.get(db, name) is not None]


def is_nearly_embedded(db: Connection, head: int, *, adds_rows: bool) -> bool:
    """Whether some of the log up to `head` has no vectors yet, and so little that it is worth waiting for.

    `adds_rows` is false if the unread events bring nothing to embed, like the note of the last recall's use.
    """
    query = """SELECT seq <= ? FROM jobs JOIN memories USING (num)
        WHERE dead = 0 AND task = 'embed' AND attempts = 0 LIMIT ?"""
    queued = [older for (older,) in db.execute(query, (head, _FEW + 1))]
    unread = max(0, head - state.position(db).seq) if adds_rows else 0
    return bool(unread or any(queued)) and unread + len(queued) <= _FEW


def is_capped(db: Connection, settings: Settings) -> bool:
    return settings.llm_daily_tokens is not None and state.tokens_today(db) >= settings.llm_daily_tokens


def chores(db: Connection, settings: Settings) -> list[str]:
    """Those that are due. None is once half of the daily cap is spent, or if the LLM extracts badly."""
    cap = settings.llm_daily_tokens
    if (cap is not None and 2 * state.tokens_today(db) >= cap) or competence.read(db).is_simple:
        return []
    # A sleep that nobody asked for lets changes gather, so that one call covers those of a day.
    sleep = state.get(db, "sleep")
    is_review_due = isinstance(sleep, int) or (
        sleep and jobs.has_waited(db, "review", settings.sleep_after_hours * 3600)
    )
    return list(jobs.CHORES) if is_review_due else ["detail"]


def is_done(db: Connection, outbox: Connection, settings: Settings, *, llm: bool, vectors: bool) -> bool:
    """Whether all that can be done is done. Work that needs a model which is not there cannot be."""
    tasks = ["embed"] if vectors else []
    if not llm:
        tasks.append("condense")
    elif not is_capped(db, settings):
        tasks += [*jobs.LLM_TASKS, "condense", *chores(db, settings)]
    return (
        log.head(outbox) <= state.position(db).seq
        and not jobs.exist(db, tasks)
        and not upkeep(db)
        and not generations.is_ready(db)
        and not (vectors and db.execute("SELECT 1 FROM stale_vectors LIMIT 1").fetchone())
    )
