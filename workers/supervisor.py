"""Runs the loops, and starts them anew when the settings or the stores change."""

from __future__ import annotations

import gc
import logging
import signal
import sys
from contextlib import closing
from logging.handlers import RotatingFileHandler

import anyio
import structlog

from memflow import __version__
from memflow.home import config
from memflow.home.judge_jobs import JudgeJob
from memflow.home.locks import FileLock
from memflow.home.paths import Home, stamp
from memflow.records.events import digest
from memflow.store import connections, sqlite
from memflow.store.keywords import rebuild
from memflow.store.memory import facets
from memflow.store.outbox import log as outbox_log
from memflow.store.outbox.write import Outbox
from memflow.store.queue import state
from memflow.store.reader import Reader
from workers import embed, ingest, keywords, purge, serve, sleep, sync, vector_table, watch
from workers.extract import Extractor
from workers.judge import Judge
from workers.leases import Leases
from workers.llm_jobs import Calls
from workers.sweep import Sweeper
from workers.undone import UndoWatcher
from workers.worker import Successor, Worker, log


def supervise(home: Home, lock: FileLock, *, foreground: bool) -> Successor | None:
    """Gives the process that should take over, if one should."""
    _configure_logging(home, foreground)
    repair = False
    unjudged: dict[str, JudgeJob] = {}
    while True:
        worker = anyio.run(_run, home, foreground, repair, unjudged)
        gc.unfreeze()  # or this run's models would outlive it
        repair = worker.outcome == "repair"
        if worker.outcome == "idle":
            # A client that appended just now saw the lock held and started nobody.
            lock.release()
            if not (_has_unread_events(home) and lock.acquire()):
                return None
        elif worker.outcome == "stop":
            return worker.successor


async def _run(home: Home, foreground: bool, repair: bool, unjudged: dict[str, JudgeJob]) -> Worker:
    watcher = watch.Watcher(home)  # before anything is read, so that no change is missed
    settings = config.load(home, or_last_good=True)
    rebuilt = connections.set_aside_if_unusable(home, thorough=repair)
    with closing(Outbox(home)) as outbox:
        outbox.create()
        with closing(sqlite.open_reader(home.outbox)) as log_reader:
            async with connections.memory_database(home) as db, connections.outbox_database(home) as tail:
                assert isinstance(db, connections.Database) and isinstance(tail, connections.Database)
                worker = Worker(home, settings, db, tail, log_reader, outbox, foreground)
                # What was learned of one model or key, a wait included, does not bind another.
                setup = digest(vars(settings), stamp(home.dotenv), worker.llm_name)
                await db.commit_after(state.begin_run, setup, rebuilt)
                await db.commit_after(facets.add_indexes)
                await db.commit_after(rebuild.begin_if_due)  # before a drain can find nothing to do
                await worker.load_failures()
                log.info("started", version=__version__, rebuilding=rebuilt)
                with closing(worker.reader):
                    await _run_loops(worker, watcher, unjudged)
                if worker.outcome != "repair" and not watcher.stores_replaced():
                    await vector_table.close(worker)
                    await db.run(sqlite.empty_wal)
    return worker


async def _run_loops(worker: Worker, watcher: watch.Watcher, unjudged: dict[str, JudgeJob]) -> None:
    async with anyio.create_task_group() as group:
        await group.start(serve.listen, worker)
        worker.home.starts.unlink(missing_ok=True)
        group.start_soon(watcher.run, worker)
        group.start_soon(_stop_on_signal, worker)
        ingester = ingest.Ingester(worker)
        syncer = sync.Syncer(worker, ingester)
        leases = Leases(worker, ingester, syncer)
        await syncer.look_at_membership()
        ingester.append = leases.append
        calls = Calls(worker, ingester)
        extractor = Extractor(worker, ingester, leases, calls, group)
        judge, sweeper = Judge(worker, calls.caller, unjudged), Sweeper(worker, ingester)
        worker.waits_for += [judge.is_done, sweeper.is_done, leases.is_done, extractor.is_done]
        steps = {
            "ingest": ingester.step,
            "keywords": keywords.KeywordRebuilder(worker).step,
            "table": vector_table.Keeper(worker).step,
            "embed": embed.Embedding(worker).step,
            "rerank": embed.Embedding(worker).load_reranker,
            "llm": extractor.step,
            "sync": syncer.step,
            "leases": leases.step,
            "sleep": sleep.Sleeper(worker, ingester).step,
            "undo": UndoWatcher(worker).step,
            "judge": judge.step,
            "judge_jobs": judge.collect,
            "sweep": sweeper.step,
            "trash": sweeper.expire,
            "purge": purge.Purger(worker).step,
        }
        for part, step in steps.items():
            group.start_soon(worker.run, part, step, name=part)
        await worker.stopping.wait()
        group.cancel_scope.cancel()
    await leases.sign_off()
    syncer.close()


async def _stop_on_signal(worker: Worker) -> None:
    if sys.platform != "win32":
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            async for _ in signals:
                worker.stop("stop")


def _has_unread_events(home: Home) -> bool:
    with closing(Reader(home)) as reader, reader.stores() as stores:
        return outbox_log.head(stores.outbox) > state.position(stores.db).seq


def _configure_logging(home: Home, foreground: bool) -> None:
    # A logger of its own: libraries' records, which may quote a request, never reach these handlers.
    target = logging.getLogger("memflow.worker")
    target.propagate = False
    target.setLevel(logging.INFO)
    target.addHandler(RotatingFileHandler(home.log, maxBytes=500_000, backupCount=1, encoding="utf-8"))
    if foreground:
        target.addHandler(logging.StreamHandler())
    structlog.configure(
        processors=[
            structlog.processors.add_log_level,
            structlog.processors.TimeStamper("iso"),
            structlog.processors.LogfmtRenderer(key_order=["timestamp", "level", "event"]),
        ],
        logger_factory=lambda: target,
    )
