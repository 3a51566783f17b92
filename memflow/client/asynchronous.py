"""`AsyncMemflow`: the methods of `Memflow`, each run off the event loop."""

from __future__ import annotations

import os
from collections.abc import Callable, Coroutine
from functools import partial, wraps
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from anyio import to_thread

from memflow.client.memory import Memflow
from memflow.records.scope import OWNER

P = ParamSpec("P")
T = TypeVar("T")


def _threaded(
    method: Callable[Concatenate[Memflow, P], T], *, only_waits: bool = False
) -> Callable[Concatenate[AsyncMemflow, P], Coroutine[Any, Any, T]]:
    """A write that has begun is finished before a cancellation takes effect. A wait is abandoned."""

    @wraps(method)
    async def call(self: AsyncMemflow, /, *args: P.args, **kwargs: P.kwargs) -> T:
        return await to_thread.run_sync(
            partial(method, self._client, *args, **kwargs), abandon_on_cancel=only_waits
        )

    return call


class AsyncMemflow:
    def __init__(
        self, home: str | os.PathLike[str] | None = None, user: str = OWNER, workspace: str | None = None
    ) -> None:
        self._client = Memflow(home, user, workspace)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    close = _threaded(Memflow.close)
    add_turn = _threaded(Memflow.add_turn)
    add_messages = _threaded(Memflow.add_messages)
    remember = _threaded(Memflow.remember)
    edit = _threaded(Memflow.edit)
    reopen = _threaded(Memflow.reopen)
    recall = _threaded(Memflow.recall, only_waits=True)
    briefing = _threaded(Memflow.briefing)
    entities = _threaded(Memflow.entities)
    entity = _threaded(Memflow.entity)
    prefetch = _threaded(Memflow.prefetch)
    list = _threaded(Memflow.list)
    read = _threaded(Memflow.read)
    profile = _threaded(Memflow.profile)
    preview_forget = _threaded(Memflow.preview_forget)
    forget = _threaded(Memflow.forget)
    forget_session = _threaded(Memflow.forget_session)
    forget_user = _threaded(Memflow.forget_user)
    trash = _threaded(Memflow.trash)
    restore = _threaded(Memflow.restore)
    empty_trash = _threaded(Memflow.empty_trash)
    status = _threaded(Memflow.status)
    drain = _threaded(Memflow.drain, only_waits=True)
    stop = _threaded(Memflow.stop, only_waits=True)
    replay = _threaded(Memflow.replay)
    replay_report = _threaded(Memflow.replay_report)
    rejected = _threaded(Memflow.rejected)
    accept = _threaded(Memflow.accept)
    reindex = _threaded(Memflow.reindex)
    compact = _threaded(Memflow.compact)
    retry = _threaded(Memflow.retry)
    sleep = _threaded(Memflow.sleep)
    link = _threaded(Memflow.link)
