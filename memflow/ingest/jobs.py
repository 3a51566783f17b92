"""Ingesting the events that queue or finish the worker's jobs."""

from __future__ import annotations

from memflow.records.bodies import Done, Turn
from memflow.records.events import AnyEvent
from memflow.store.memory import episodes, generations, memories
from memflow.store.queue import jobs, state
from memflow.store.sqlite import Connection


def priority_of(event: AnyEvent) -> int:
    """An import waits behind what is said now."""
    is_bulk = isinstance(event.body, Turn) and event.body.bulk
    return jobs.BULK if is_bulk or (event.key or "").startswith("import:") else jobs.FOREGROUND


def finish_jobs(db: Connection, done: Done, event: AnyEvent) -> None:
    named = {*(id for id, _, _ in done.parts), *(id for pair in done.compare for id in pair)}
    nums = {row.id: row.num for row in memories.by_ids(db, named)}
    for id, start, stop in (part for part in done.parts if part[0] in nums):
        if done.error:
            jobs.give_up(db, done.task, nums[id], (start, stop), done.error)
        elif done.task != "condense":
            jobs.complete(db, done.task, nums[id], (start, stop))
    for id, rival in done.compare:
        if id in nums and rival in nums:
            jobs.add(db, "compare", nums[id], jobs.BULK, (nums[rival], nums[id]))
    if done.task == "condense" and not done.error:
        episodes.finish(db, memories.scope_num(db, event.scope), event.session, list(nums))
    elif done.task == "sleep":
        state.put(db, "sleep", None)
    elif done.task in ("extract", "replay") and not done.error and not event.key:
        state.count(db, "extracted", len(done.parts), event.logged)


def retry_jobs(db: Connection, at: float) -> None:
    jobs.revive(db)
    generations.resume(db, at)
    state.hurry(db, asked_too=True)
    state.forget_model(db)
