"""Answers clients over a socket that only the home's owner can use."""

from __future__ import annotations

import hmac
import json
import os
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import anyio
from anyio import to_thread
from anyio.abc import Listener, SocketAttribute, SocketStream, TaskStatus
from anyio.streams.buffered import BufferedByteReceiveStream

from memflow import __version__
from memflow.errors import describe
from memflow.home.files import write_whole
from memflow.ipc import channel, launch
from memflow.ipc.channel import Message
from memflow.models.failures import Outage
from memflow.recall.lines import prefetched
from memflow.recall.search import search
from memflow.records.query import Query
from memflow.records.scope import Scope
from memflow.store.queue import backlog, state
from memflow.sync import connect
from workers.backlog import Backlog
from workers.embed import Embedding, Reranking
from workers.ingest import Ingester
from workers.loop import Loop, Successor, log
from workers.vector_search import Neighbours
from workers.watch import Watcher

_REQUEST_BYTES = 4 << 20
_CATCH_UP_S = 1.5
_DEPTH_IN_AN_IMPORT = 16  # how many of the newest pending events a prefetch reads during an import
_GONE = (anyio.BrokenResourceError, anyio.IncompleteRead, anyio.DelimiterNotFound, ConnectionError)


@asynccontextmanager
async def _listener(folder: Path) -> AsyncIterator[tuple[Listener[SocketStream], dict[str, Any]]]:
    """In the home if it can hold a socket, since every container that mounts the home reaches it there."""
    for is_temporary in (False, True) if sys.platform != "win32" else ():  # Windows has no Unix sockets
        async with AsyncExitStack() as stack:
            try:
                if is_temporary:
                    base = (
                        None if len(tempfile.gettempdir()) < 60 else "/tmp"
                    )  # a socket's path must be short
                    folder = Path(stack.enter_context(tempfile.TemporaryDirectory(None, "memflow-", base)))
                path = folder / "worker.sock"
                unix = await stack.enter_async_context(_unix_listener(path))
            except OSError as error:
                log.info("socket_refused", error=describe(error))
                continue
            yield unix, {"socket": str(path)}
            return
    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as tcp:  # the token keeps others out
        yield tcp, {"port": tcp.extra(SocketAttribute.local_port)}


@asynccontextmanager
async def _unix_listener(path: Path) -> AsyncIterator[Listener[SocketStream]]:
    """The worker's umask makes it private: virtiofs refuses chmod on a socket."""
    path.unlink(missing_ok=True)
    try:
        async with await anyio.create_unix_listener(path) as unix:
            await (await anyio.connect_unix(path)).aclose()  # some mounts make one that nobody can reach
            yield unix
    finally:
        path.unlink(missing_ok=True)


@dataclass
class Server(Loop):
    ingester: Ingester
    embedding: Embedding
    reranking: Reranking
    backlog: Backlog
    watcher: Watcher

    def __post_init__(self) -> None:
        self._token = secrets.token_hex(16).encode()

    async def listen(self, *, task_status: TaskStatus[None]) -> None:
        home = self.ctx.home
        async with _listener(home.runtime) as (listener, address):
            endpoint = {"home": str(home.path), "pid": os.getpid(), "token": self._token.decode(), **address}
            write_whole(home.endpoint, json.dumps(endpoint), durable=False)
            task_status.started()
            try:
                await listener.serve(self._handle)
            finally:
                home.endpoint.unlink(missing_ok=True)

    async def _handle(self, stream: SocketStream) -> None:
        async with stream:
            try:
                lines = BufferedByteReceiveStream(stream)
                with anyio.fail_after(10):
                    line = await lines.receive_until(b"\n", _REQUEST_BYTES)
                    if line.startswith(channel.CHALLENGE):
                        await stream.send(channel.proof(self._token, line))
                        line = await lines.receive_until(b"\n", _REQUEST_BYTES)
                await stream.send(channel.encode(await self._answer(line)))
            except (*_GONE, TimeoutError):
                return  # a wake-up, or a caller whose deadline passed

    async def _answer(self, line: bytes) -> Message:
        try:
            request = json.loads(line)
            if not hmac.compare_digest(str(request["token"]).encode(), self._token):
                return {"error": "The token is not this worker's."}
            op = request["op"]
            if op != "recall":
                self.watcher.check_files()  # a setting changed just before a drain must hold for it
            if op == "stop":
                self.scheduler.stop("stop")
            elif "launch" in request and self._is_outdated(request["launch"]):
                self.scheduler.stop("stop", Successor(request["launch"]["python"], request["launch"]["env"]))
            if self.scheduler.stopping.is_set():
                return {"stopping": True}
            if op == "recall":
                return await self._recall(request)
            if op == "drain":
                return await self._drain(request)
            if op == "sync":  # a join waits for the push
                return {"fault": self.scheduler.problems.get("sync") or self.scheduler.problems.get("ingest")}
            if op == "wake":
                self.scheduler.worked()
            return {"pid": os.getpid(), "problems": self._problems()}
        except Exception as error:  # noqa: BLE001 - one bad request must not end the server
            log.error("request_failed", error=describe(error))
            return {"error": describe(error)}

    def _is_outdated(self, wanted: Message) -> bool:
        """Whether a client has a newer memflow, other overrides, or another key. systemd's worker stays."""
        settings, env = self.ctx.settings, wanted["env"]
        keys = [connect.URL, connect.KEY]
        if settings.llm_model and settings.llm_key_name:
            keys.append(settings.llm_key_name)
        if settings.embedding_provider == "openai" and settings.embedding_key_name:
            keys.append(settings.embedding_key_name)
        names = [*launch.WORKER_VARIABLES, *(key for key in keys if key in env)]
        changed = any(env.get(name) != os.environ.get(name) for name in names)
        theirs, mine = _release(wanted["version"]), _release(__version__)
        return not self.ctx.foreground and (theirs > mine or (changed and theirs == mine))

    async def _recall(self, request: Message) -> Message:
        """With no `rows` or `lines` in the reply the caller searches by keyword itself."""
        query, until = Query(**request["query"]), time.monotonic() + request["wait"]
        self.scheduler.worked(wake=False)
        if not query.prefetch:
            self.watcher.check_files()
            with anyio.move_on_after(request["wait"]):
                while self.embedding.is_loading() or (request["rerank"] and self.reranking.is_loading()):
                    await self.scheduler.rest(0.1)
        rerank = self.reranking.rerank if request["rerank"] else None
        if self.scheduler.stopping.is_set():
            return {"stopping": True}
        if not (self.embedding.embedder or rerank):
            return {"keywords": True}
        # What was stored a moment ago should be found by meaning too, so a short backlog is waited for.
        may_wait = not query.prefetch and query.mode != "fts"
        wait_until, head, depth = min(until, time.monotonic() + _CATCH_UP_S), 0, request["depth"]
        if query.prefetch and self.ingester.is_far_behind:
            depth = min(depth, _DEPTH_IN_AN_IMPORT)

        def answer() -> tuple[Message | None, Exception | None]:
            nonlocal head
            with self.ctx.reader.view(Scope(*request["scope"]), depth=depth) as view:
                head = head or view.head
                waits = may_wait and time.monotonic() < wait_until and not self.embedding.is_stuck()
                if waits and backlog.is_nearly_embedded(view.db, head, adds_rows=bool(view.pending)):
                    return None, None
                nearest = Neighbours(self.embedding, view, min(until - time.monotonic(), 5.0))
                if texts := request.get("nearest"):  # for a forget
                    found = [nearest.likenesses(text, query.limit) for text in texts]
                    return {"nearest": found}, nearest.failure
                by_meaning = None if query.mode == "fts" else nearest
                if request.get("as_lines"):
                    reply: Message = {"lines": prefetched(view, query, by_meaning)}
                else:
                    reply = {"rows": list(map(vars, search(view, query, by_meaning, rerank)))}
            return reply | {"keywords": nearest.fell_back}, nearest.failure

        while True:
            with self.scheduler.gate.serving():
                reply, failure = await to_thread.run_sync(answer, abandon_on_cancel=True)
            if reply:
                break
            self.scheduler.wake()
            await anyio.sleep(0.015)
        if isinstance(failure, Outage):
            await self.scheduler.fail("embed", failure)
        elif self.embedding.table.needs_repair():
            self.scheduler.wake()
        return reply

    def _problems(self) -> list[str]:
        return list(self.scheduler.problems.values())

    async def _drain(self, request: Message) -> Message:
        self.scheduler.drain.ask(first=request["first"])
        if request["first"] and any(map(self.scheduler.snoozed, self.scheduler.problems)):
            await self.ctx.db.commit_after(state.hurry)
            await self.scheduler.load_failures()
        self.scheduler.wake()
        with anyio.move_on_after(0.5) as waiting:
            while not await self.backlog.is_done():
                await self.scheduler.rest(0.1)
        if waiting.cancelled_caught:
            return {"pending": await self.backlog.pending(), "problems": self._problems()}
        with anyio.move_on_after(0.3):  # a loop clears its failure just after its last piece of work
            while self.scheduler.problems:
                await self.scheduler.rest(0.1)
        self.watcher.check_files()
        return {"stopping": True} if self.scheduler.stopping.is_set() else {"done": True}


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
