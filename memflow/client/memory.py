"""`Memflow` and `AsyncMemflow`: one user's memory in one workspace. docs/python.md is their reference."""

from __future__ import annotations

import os
from typing import Self

from memflow.client.facts import Facts
from memflow.client.forget import Forgetting
from memflow.client.forget_user import ForgettingUser
from memflow.client.handle import Handle
from memflow.client.messages import Messages
from memflow.client.rejected import Rejections
from memflow.client.trash import Trashing
from memflow.client.upkeep import Upkeep
from memflow.client.workspaces import scope_for
from memflow.home.paths import Home
from memflow.home.repositories import callers_project
from memflow.records.scope import OWNER


class Client(Messages, Facts, Forgetting, ForgettingUser, Trashing, Rejections, Upkeep):
    """Every operation, for a handle and a scope."""


class Memflow(Client):
    """Every write is on disk when it returns, and in force for every later read. Safe between threads."""

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        user: str = OWNER,
        workspace: str | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
    ) -> None:
        handle = Handle(Home(home))
        super().__init__(handle, scope_for(handle, user, workspace), project=callers_project(project))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncMemflow(Client):
    """The methods of `Memflow` as coroutines, each run off the event loop."""

    _is_async = True

    def __init__(
        self,
        home: str | os.PathLike[str] | None = None,
        user: str = OWNER,
        workspace: str | None = None,
        *,
        project: str | os.PathLike[str] | None = None,
    ) -> None:
        self._client = Memflow(home, user, workspace, project=project)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
