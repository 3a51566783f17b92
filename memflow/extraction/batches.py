"""Which jobs go into one LLM call, and when."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

from memflow.home.config import Settings
from memflow.store.queue.jobs import BULK, Job

MESSAGES = 60
LABEL_TOKENS = 16  # the line that starts a message
_SIMPLE_MESSAGES = 8  # each is a call of its own, and a batch's facts are stored together
FACTS = 20
PAUSE_S = 6 * 3600  # after a pause this long a session is, in effect, another conversation
_IMPORT_SILENCE_S = 3.0  # nobody is typing, so a pause means that the session is whole


def of_messages(
    waiting: Iterable[Job], tokens: Callable[[Job], int], settings: Settings, *, simple: bool
) -> Iterator[tuple[list[Job], bool]]:
    """Batches of one session each, and whether each is full."""
    most = _SIMPLE_MESSAGES if simple else MESSAGES
    sessions: dict[tuple[int, str, int], list[Job]] = defaultdict(list)
    for job in waiting:
        sessions[job.scope, job.session, job.priority].append(job)
    for queue in sessions.values():
        batch: list[Job] = []
        budget = 0
        for job in queue:
            size = tokens(job) + LABEL_TOKENS
            if batch and (
                size > budget or _is_full(batch, job, most) or abs(job.at - batch[-1].at) >= PAUSE_S
            ):
                yield batch, True
                batch = []
            budget = (budget if batch else settings.extraction_batch_tokens) - size
            batch.append(job)
        yield batch, budget <= 0


def of_facts(waiting: Iterable[Job], most: int = FACTS) -> Iterator[tuple[list[Job], bool]]:
    """Batches of one scope each, and whether each is full."""
    scopes: dict[int, list[Job]] = defaultdict(list)
    for job in waiting:
        batch = scopes[job.scope]
        if batch and _is_full(batch, job, most):
            yield batch, True
            batch = scopes[job.scope] = []
        batch.append(job)
    yield from ((batch, False) for batch in scopes.values())


def _is_full(batch: Sequence[Job], job: Job, most: int) -> bool:
    return len(batch) >= min(most, batch[0].cap or most, job.cap or most)


def is_due(batch: Sequence[Job], now: float, settings: Settings) -> bool:
    """For a batch that is not full: at a session boundary, or after a silence."""
    if batch[0].task not in ("extract", "detail") or any(job.urgent for job in batch):
        return True
    silence = settings.extraction_idle_s
    if batch[0].task == "extract" and batch[0].priority == BULK:
        silence = min(silence, _IMPORT_SILENCE_S)
    return abs(now - max(job.queued for job in batch)) >= silence
