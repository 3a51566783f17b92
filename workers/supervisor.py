"""Runs the loops, and starts them anew when the settings or the stores change."""

from __future__ import annotations

import gc
import logging
import signal
import sys
from contextlib import closing
from functools import partial
from logging.handlers import RotatingFileHandler

import anyio
import structlog

from memflow import __version__
from memflow.hermes.model import describe_llm
from memflow.home import config
from memflow.home.judge_jobs import JudgeJob
from memflow.home.locks import FileLock
from memflow.home.paths import Home, Stamp, identity, stamp
from memflow.records.events import digest
from memflow.store import connections, sqlite
from memflow.store.keywords import rebuild
from memflow.store.memory import facets
from memflow.store.outbox import log as outbox_log
from memflow.store.outbox.write import Outbox
from memflow.store.queue import state
from memflow.store.reader import Reader
from workers.backlog import Backlog
from workers.decisions import Decisions
from workers.embed import Embedding, Reranking
from workers.extract import Extractor
from workers.ingest import Ingester, KeywordRebuilder
from workers.judge import Judge
from workers.language import LanguageFollower
from workers.leases import Leases
from workers.llm_jobs import Calls
from workers.loop import Context, Scheduler, Step, Successor, log
from workers.purge import Purger
from workers.serve import Server
from workers.sleep import Sleeper
from workers.sweep import Sweeper
from workers.sync import Syncer
from workers.vector_table import VectorTable
from workers.watch import UndoWatcher, Watcher, settings_stamps

_NEED_THE_WHOLE_LOG = ("language", "llm", "sleep", "judge", "sweep", "trash", "purge")


def supervise(home: Home, lock: FileLock, *, foreground: bool) -> Successor | None:
    """Returns the process that should take over, if one should."""
    _configure_logging(home, foreground)
    repair = False
    unjudged: dict[str, JudgeJob] = {}
    while True:
        ended = anyio.run(_run, home, foreground, repair, unjudged)
        gc.unfreeze()  # or this run's models would outlive it
        repair = ended.outcome == "repair"
        if ended.outcome == "idle":
            # A client that appended just now saw the lock held and started nobody.
            lock.release()
            if not (_has_unread_events(home) and lock.acquire()):
                return None
        elif ended.outcome == "stop":
            return ended.successor


async def _run(home: Home, foreground: bool, repair: bool, unjudged: dict[str, JudgeJob]) -> Scheduler:
    stamps = identity(home.worker_lock), settings_stamps(home)  # first, so that no change is missed
    settings = config.load(home, or_last_good=True)
    rebuilt = connections.set_aside_if_unusable(home, thorough=repair)
    with closing(Outbox(home)) as outbox:
        outbox.create()
        with closing(sqlite.open_reader(home.outbox)) as log_reader:
            async with connections.memory_database(home) as db, connections.outbox_database(home) as tail:
                assert isinstance(db, connections.Database) and isinstance(tail, connections.Database)
                scheduler, llm = Scheduler(db), describe_llm(home, settings)
                # What was learned of one model or key, a wait included, does not bind another.
                setup = digest(vars(settings), stamp(home.dotenv), llm)
                await db.commit_after(state.begin_run, setup, rebuilt)
                await db.commit_after(facets.add_indexes)
                await db.commit_after(rebuild.begin_if_due)  # before a drain can find nothing to do
                await scheduler.load_failures()
                log.info("started", version=__version__, rebuilding=rebuilt)
                home.runtime.mkdir(mode=0o700, exist_ok=True)
                with closing(Reader(home)) as reader:
                    ctx = Context(home, settings, llm, foreground, db, tail, log_reader, outbox, reader)
                    watcher, table = await _run_loops(ctx, scheduler, stamps, unjudged)
                if scheduler.outcome != "repair" and not watcher.stores_replaced():
                    await table.close()
                    await db.run(sqlite.empty_wal)
    return scheduler


async def _run_loops(
    ctx: Context, scheduler: Scheduler, stamps: tuple[int | None, list[Stamp]], unjudged: dict[str, JudgeJob]
) -> tuple[Watcher, VectorTable]:
    group = anyio.create_task_group()
    ingester, reranking = Ingester(ctx, scheduler), Reranking(ctx, scheduler)
    table, syncer = VectorTable(ctx, scheduler, ingester), Syncer(ctx, scheduler, ingester)
    embedding, leases = Embedding(ctx, scheduler, table), Leases(ctx, scheduler, syncer)
    decisions = Decisions(ctx, ingester, leases)
    calls, sweeper = Calls(ctx, decisions, embedding), Sweeper(ctx, scheduler, decisions)
    extractor = Extractor(ctx, scheduler, decisions, leases, calls, table, group)
    judge = Judge(ctx, scheduler, embedding, calls, unjudged)
    conditions = [judge.is_done, sweeper.is_done, leases.is_done, extractor.is_done]
    backlog = Backlog(ctx, ingester, table, reranking, conditions)
    watcher = Watcher(ctx, scheduler, syncer, backlog, *stamps)
    server = Server(ctx, scheduler, ingester, embedding, reranking, backlog, watcher)
    steps: dict[str, Step] = {
        "ingest": ingester.step,
        "keywords": KeywordRebuilder(ctx, scheduler).step,
        "table": table.step,
        "embed": embedding.step,
        "rerank": reranking.step,
        "language": LanguageFollower(ctx, scheduler, embedding).step,
        "llm": extractor.step,
        "sync": partial(syncer.step, leases.plan_rest),
        "leases": leases.step,
        "sleep": Sleeper(ctx, scheduler, decisions, leases).step,
        "undo": UndoWatcher(ctx, scheduler).step,
        "judge": judge.step,
        "judge_jobs": judge.collect,
        "sweep": sweeper.step,
        "trash": sweeper.expire,
        "purge": Purger(ctx, scheduler, table).step,
    }
    async with group:
        await group.start(server.listen)
        ctx.home.starts.unlink(missing_ok=True)
        group.start_soon(watcher.run)
        group.start_soon(_stop_on_signal, scheduler)
        await syncer.refresh_membership()
        for part, step in steps.items():
            after = ingester.caught_up if part in _NEED_THE_WHOLE_LOG else None
            group.start_soon(scheduler.run, part, step, after, name=part)
        await scheduler.stopping.wait()
        group.cancel_scope.cancel()
    await leases.sign_off()
    syncer.close()
    return watcher, table


async def _stop_on_signal(scheduler: Scheduler) -> None:
    if sys.platform != "win32":
        with anyio.open_signal_receiver(signal.SIGTERM, signal.SIGINT) as signals:
            async for _ in signals:
                scheduler.stop("stop")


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
