"""`@operation`: one method, which is a call on `Memflow` and a coroutine on `AsyncMemflow`."""

from __future__ import annotations

from collections.abc import Callable, Coroutine
from contextlib import AbstractContextManager
from functools import partial, wraps
from typing import TYPE_CHECKING, Any, Concatenate, Generic, ParamSpec, TypeVar, overload

from memflow.client.capture import Recorder

if TYPE_CHECKING:
    from memflow.client.handle import Handle
    from memflow.client.memory import AsyncMemflow
    from memflow.records.scope import Scope
    from memflow.store.memory.view import View

P = ParamSpec("P")
T = TypeVar("T")
# A cancellation abandons these, which only wait. Any other may be writing, so it is finished first.
_WAITS = ("recall", "drain", "stop")
COMMANDS: list[Callable[..., Any]] = []


class Operations:
    """The operations on one subject. memflow's own front ends hold a handle, and share it among many scopes."""

    _is_async = False

    def __init__(
        self,
        handle: Handle,
        scope: Scope,
        cold_start_s: float = 20,
        origin: str = "manual",
        project: str | None = None,
    ) -> None:
        self._handle, self._scope, self._recorder = handle, scope, Recorder(handle, project)
        self._cold_start_s = cold_start_s  # how long a search waits for the worker's models
        self._origin = origin  # of the facts that it remembers
        self._project = project  # the label of the one that the caller works in

    def _view(self, *, turns: bool = True) -> AbstractContextManager[View]:
        """Without `turns`, the messages that the worker has not reached are left out, which is quicker."""
        return self._handle.reader.view(self._scope, turns=turns)


class operation(Generic[P, T]):
    def __init__(self, method: Callable[Concatenate[Any, P], T]) -> None:
        @wraps(method)
        async def threaded(memory: AsyncMemflow, /, *args: P.args, **kwargs: P.kwargs) -> T:
            from anyio import to_thread  # Hermes' process loads only the standard library

            call = partial(method, memory._client, *args, **kwargs)
            return await to_thread.run_sync(call, abandon_on_cancel=method.__name__ in _WAITS)

        self._method, self._threaded = method, threaded

    @overload
    def __get__(self, memory: AsyncMemflow, owner: type) -> Callable[P, Coroutine[Any, Any, T]]: ...
    @overload
    def __get__(self, memory: object, owner: type) -> Callable[P, T]: ...
    def __get__(self, memory: object, owner: Any) -> Any:
        function: Any = self._threaded if owner._is_async else self._method
        return function.__get__(memory, owner)


class command(operation[P, T]):
    """An operation that is also the command of its name. Its docstring is the help."""

    def __init__(self, method: Callable[Concatenate[Any, P], T]) -> None:
        super().__init__(method)
        COMMANDS.append(method)
