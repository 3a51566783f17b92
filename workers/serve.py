"""Answers clients over a socket that only the home's owner can use."""

from __future__ import annotations

import hmac
import json
import os
import secrets
import sys
import tempfile
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import (
    AbstractContextManager,
    AsyncExitStack,
    asynccontextmanager,
    contextmanager,
    nullcontext,
)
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
from memflow.recall.search import search
from memflow.records.query import Query
from memflow.records.scope import Scope
from memflow.store.queue import backlog, state
from memflow.sync import connect
from workers.vector_search import Neighbours, is_loading
from workers.worker import Successor, Worker, log

_REQUEST_BYTES = 4 << 20
_CATCH_UP_S = 1.5
_DEPTH_IN_AN_IMPORT = 16  # pending events: enough for the chat beside it, and quick to read anew each time
_GONE = (anyio.BrokenResourceError, anyio.IncompleteRead, anyio.DelimiterNotFound, ConnectionError)


async def listen(worker: Worker, *, task_status: TaskStatus[None]) -> None:
    home, token = worker.home, secrets.token_hex(16)
    async with _listener(home.runtime) as (listener, address):
        endpoint = {"home": str(home.path), "pid": os.getpid(), "token": token, **address}
        write_whole(home.endpoint, json.dumps(endpoint), durable=False)
        task_status.started()
        try:
            await listener.serve(Server(worker, token).handle)
        finally:
            home.endpoint.unlink(missing_ok=True)


@asynccontextmanager
async def _listener(folder: Path) -> AsyncIterator[tuple[Listener[SocketStream], dict[str, Any]]]:
    """In the home if it can hold a socket, since every container that mounts the home reaches it there."""
    folder.mkdir(mode=0o700, exist_ok=True)
    places: list[AbstractContextManager[str]] = [nullcontext(str(folder)), _borrowed_folder()]
    for place in places if sys.platform != "win32" else ():  # Python has no Unix sockets on Windows
        async with AsyncExitStack() as stack:
            try:
                path = Path(stack.enter_context(place), "worker.sock")
                unix = await stack.enter_async_context(_unix_listener(path))
            except OSError as error:
                log.info("socket_refused", error=describe(error))
                continue
            yield unix, {"socket": str(path)}
            return
    async with await anyio.create_tcp_listener(local_host="127.0.0.1") as tcp:  # the token keeps others out
        yield tcp, {"port": tcp.extra(SocketAttribute.local_port)}


@contextmanager
def _borrowed_folder() -> Iterator[str]:
    base = tempfile.gettempdir()
    with tempfile.TemporaryDirectory(prefix="memflow-", dir=base if len(base) < 60 else "/tmp") as folder:
        yield folder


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


class Server:
    def __init__(self, worker: Worker, token: str) -> None:
        self.worker, self._token = worker, token.encode()
        self._count, self._count_again_at = 0, 0.0

    async def handle(self, stream: SocketStream) -> None:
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
        worker = self.worker
        try:
            request = json.loads(line)
            if not hmac.compare_digest(str(request["token"]).encode(), self._token):
                return {"error": "The token is not this worker's."}
            op = request["op"]
            if op != "recall":
                worker.check_files()  # a setting changed just before a drain must hold for it
            if op == "stop":
                worker.stop("stop")
            elif "launch" in request and self._is_outdated(request["launch"]):
                worker.stop("stop", Successor(request["launch"]["python"], request["launch"]["env"]))
            if worker.stopping.is_set():
                return {"stopping": True}
            if op == "recall":
                return await self._recall(request)
            if op == "drain":
                return await self._drain(request)
            if op == "sync":  # a join waits for the push
                return {"fault": worker.problems.get("sync") or worker.problems.get("ingest")}
            if op == "wake":
                worker.worked()
            return {"pid": os.getpid(), "problems": list(worker.problems.values())}
        except Exception as error:  # noqa: BLE001 - one bad request must not end the server
            log.error("request_failed", error=describe(error))
            return {"error": describe(error)}

    def _is_outdated(self, wanted: Message) -> bool:
        """Whether a client has a newer memflow, other overrides, or another key. systemd's worker stays."""
        settings, env = self.worker.settings, wanted["env"]
        keys = [connect.URL, connect.KEY]
        if settings.llm_model and settings.llm_key_name:
            keys.append(settings.llm_key_name)
        if settings.embedding_provider == "openai" and settings.embedding_key_name:
            keys.append(settings.embedding_key_name)
        names = [*launch.WORKER_VARIABLES, *(key for key in keys if key in env)]
        changed = any(env.get(name) != os.environ.get(name) for name in names)
        theirs, mine = _release(wanted["version"]), _release(__version__)
        return not self.worker.foreground and (theirs > mine or (changed and theirs == mine))

    async def _recall(self, request: Message) -> Message:
        """With no `rows` in the reply the caller searches by keyword itself."""
        worker, query = self.worker, Query(**request["query"])
        worker.active_at, until = time.monotonic(), time.monotonic() + request["wait"]
        if not query.prefetch:
            worker.check_files()
        while self._is_loading(request["rerank"]) and not query.prefetch and time.monotonic() < until:
            await worker.rest(0.1)
        if worker.stopping.is_set():
            return {"stopping": True}
        if worker.embedder is None and not (request["rerank"] and worker.rerank):
            return {"keywords": True}
        # What was stored a moment ago should be found by meaning too, so a short backlog is waited for.
        patient_until = (
            0 if query.prefetch or query.mode == "fts" else min(until, time.monotonic() + _CATCH_UP_S)
        )
        head, depth = 0, request["depth"]
        if query.prefetch and worker.is_far_behind:
            depth = min(depth, _DEPTH_IN_AN_IMPORT)

        def answer() -> tuple[Message | None, Exception | None]:
            nonlocal head
            with worker.reader.view(Scope(*request["scope"]), depth=depth) as view:
                head = head or view.head
                stuck = worker.problems.keys() & {"ingest", "embed", "table"}
                if (
                    time.monotonic() < patient_until
                    and not stuck
                    and backlog.is_nearly_embedded(view.db, head, adds_rows=bool(view.pending))
                ):
                    return None, None
                nearest = Neighbours(worker, view, min(until - time.monotonic(), 5.0))
                if texts := request.get("nearest"):  # for a forget
                    return {
                        "nearest": [nearest.likenesses(text, query.limit) for text in texts]
                    }, nearest.failure
                rows = search(
                    view,
                    query,
                    None if query.mode == "fts" else nearest,
                    worker.rerank if request["rerank"] else None,
                )
            return {"rows": [vars(row) for row in rows], "keywords": nearest.fell_back}, nearest.failure

        while True:
            with worker.gate.serving():
                reply, failure = await to_thread.run_sync(answer, abandon_on_cancel=True)
            if reply:
                break
            worker.wake()
            await anyio.sleep(0.015)
        if isinstance(failure, Outage):
            await worker.fail("embed", failure)
        elif worker.table.needs_repair():
            worker.wake()
        return reply

    def _is_loading(self, rerank: bool) -> bool:
        return is_loading(self.worker) or (rerank and self.worker.awaits_reranker())

    async def _drain(self, request: Message) -> Message:
        worker = self.worker
        worker.flush()
        if request["first"]:
            worker.drain_began = time.monotonic()
        if request["first"] and worker.problems and any(map(worker.snoozed, worker.problems)):
            await worker.db.commit_after(state.hurry)
            await worker.load_failures()
        worker.wake()
        with anyio.move_on_after(0.5) as waiting:
            while not await worker.is_done():
                await worker.rest(0.1)
        if waiting.cancelled_caught:
            return {"pending": await self._pending(), "problems": list(worker.problems.values())}
        with anyio.move_on_after(0.3):  # a loop clears its failure just after its last piece of work
            while worker.problems:
                await worker.rest(0.1)
        worker.check_files()
        return {"stopping": True} if worker.stopping.is_set() else {"done": True}

    async def _pending(self) -> int:
        """Counted off the writer's thread, which may be busy for long, and no more often than it is cheap."""
        if time.monotonic() >= self._count_again_at:
            started = time.monotonic()
            self._count = await to_thread.run_sync(self._count_pending)
            self._count_again_at = started + 50 * (time.monotonic() - started)
        return self._count

    def _count_pending(self) -> int:
        worker = self.worker
        with worker.reader.stores() as stores:
            cues = bool(worker.llm_name) and backlog.asks_for_cues(stores.db, worker.settings)
            found = backlog.measure(stores.db, stores.outbox, cues=cues)
        return found.pending(llm=bool(worker.llm_name), vectors=not worker.table.off)


def _release(version: str) -> list[int]:
    return [int(part) for part in version.split(".") if part.isdigit()]
