"""How a home is doing, read from its stores, so that it is as true with no worker as with one."""

from __future__ import annotations

import time
from typing import Any

from memflow.client import identities, tally
from memflow.client.handle import Handle
from memflow.errors import MemflowError
from memflow.hermes.hints import as_typed
from memflow.hermes.model import describe_llm, why_no_llm
from memflow.home import config
from memflow.home.config import Settings
from memflow.home.files import read_hint
from memflow.home.locks import is_held
from memflow.ipc import channel
from memflow.records import scope, times
from memflow.store.memory import aside, generations, rejections, trash
from memflow.store.queue import backlog, competence, jobs, state
from memflow.store.reader import Stores
from memflow.store.reports import totals
from memflow.text.display import counted

Status = dict[str, Any]
_PING_S = 3.0
_CUE_TOKENS = 120  # about what one fact costs: itself, its details and its share of the prompt
_UNATTENDED_S = 300.0


def problems(handle: Handle) -> list[str]:
    """What is failing. A few small reads, so the provider can ask on every turn."""
    settings, found = config.load_valid(handle.home)
    if not is_held(handle.home.worker_lock) and not found and (failure := handle.launcher.start_failure()):
        found.append(failure)
    if handle.silence.is_frozen():
        found.append(_not_answering(read_hint(handle.home.endpoint).get("pid")))
    if handle.home.suspect.exists():
        found.append(f"{handle.home.memory} is damaged. `memflow drain` rebuilds it from the outbox.")
    try:
        with handle.reader.stores() as stores:
            found += _store_problems(stores, settings)
    except MemflowError as error:
        found.append(str(error))
    return found


def _not_answering(pid: object) -> str:
    return f"The worker (process {pid}) does not answer. Killing it is safe and loses nothing."


def _store_problems(stores: Stores, settings: Settings) -> list[str]:
    found = [stores.fault] if stores.fault else []
    found += [failure.error for failure in state.failures(stores.db).values()]
    found += competence.remarks(stores.db)[0]
    if dead := totals.dead(stores.db):
        cause = jobs.dead(stores.db, 1)[0]["error"]
        found.append(f"{counted(dead, 'job')} gave up. {cause} `memflow retry` tries again.")
    for event in aside.listed(stores.db):
        found.append(
            f"Event {event['event']} of the log, a {event['kind']}, could not be applied and is set aside. "
            f"{event['error']} `memflow retry` tries again."
        )
    if backlog.is_capped(stores.db, settings) and jobs.exist(stores.db, jobs.LLM_TASKS):
        found.append(
            "The daily token cap is reached, so extraction waits for tomorrow. Or raise llm_daily_tokens."
        )
    return found


def status(handle: Handle) -> Status:
    from memflow.sync.members import sync_status  # not at the top: the provider needs none of it

    home = handle.home
    settings = config.load_valid(home)[0]
    # As it stays if the stores cannot be read.
    report: Status = {"state": "ok", "worker_pid": None, "problems": problems(handle), "notes": []}
    report |= dict.fromkeys(("turns", "facts", "episodes", "pending", "dead", "rejected", "trash"), 0)
    report |= dict.fromkeys(("oldest_pending_s", "last_error", "replay", "sync"))
    report |= {"backlog": {}, "dead_jobs": [], "set_aside": [], "identities": [], "links": {}}
    report |= {"tokens": 0, "tokens_today": 0, "rejected_reasons": {}, "exchange": "full"}
    report["cues"] = {"waiting": 0, "tokens": 0, "estimated_tokens": 0}
    report |= {"home": str(home.path), "disk_bytes": home.size(), "llm": describe_llm(home, settings)}
    report["embedder"] = settings.embedder_name if settings.embedding_provider != "none" else None
    _add_worker(handle, report)
    try:
        with handle.reader.stores() as stores:
            _add_counts(stores, report, settings)
            _add_forgetting(handle, stores, report)
            report["sync"] = sync_status(home, stores.outbox)
        for key in config.stored(home).keys() - config.FIELDS.keys():
            report["notes"].append(f"{key!r} in config.json is not a setting. `memflow config` lists them.")
    except MemflowError as error:
        report["problems"].append(str(error))
    _add_waiting(handle, report, settings)
    tally.add_to(report, home)
    report["problems"] = list(dict.fromkeys(map(as_typed, report["problems"])))
    report["notes"] = list(map(as_typed, report["notes"]))
    report["state"] = "degraded" if report["problems"] else "working" if report["pending"] else "ok"
    return report


def _add_worker(handle: Handle, report: Status) -> None:
    home = handle.home
    until = time.monotonic() + _PING_S
    while is_held(home.worker_lock):
        if (reply := channel.ask(home, {"op": "ping"}, _PING_S)) and "pid" in reply:
            report["worker_pid"] = reply["pid"]
            report["problems"] += reply["problems"]
            return
        if time.monotonic() > until:
            report["worker_pid"] = pid = read_hint(home.endpoint).get("pid")
            if pid and not reply:
                report["problems"].append(_not_answering(pid))
            return
        time.sleep(0.05)  # starting, or starting anew


def _add_counts(stores: Stores, report: Status, settings: Settings) -> None:
    db = stores.db
    left = backlog.measure(db, stores.outbox, backlog.chores(db, settings) if report["llm"] else [])
    doable = left.doable(llm=bool(report["llm"]), vectors=bool(report["embedder"]))
    report |= {
        **totals.rows(db),
        "pending": sum(left.waiting[task] for task in doable),
        "backlog": left.waiting,
    }
    if oldest := [left.oldest[task] for task in doable if task in left.oldest]:
        report["oldest_pending_s"] = round(max(0.0, time.time() - min(oldest)), 1)
    if last := state.get(db, "last_error"):
        report["last_error"] = {"at": times.iso(last["at"]), "error": last["error"]}
    report |= {"dead": totals.dead(db), "dead_jobs": jobs.dead(db, 20), "replay": generations.summary(db)}
    report |= {"rejected": state.total(db, "rejected"), "tokens": state.total(db, "tokens")}
    _add_extraction(stores, report)
    report["tokens_today"] = state.tokens_today(db)
    users, links = identities.known(stores)
    report |= {"identities": users, "links": links}
    alone = (user for user in users if user not in links and user not in links.values())
    report["notes"] += filter(None, dict.fromkeys(map(identities.advice, alone)))


def _add_extraction(stores: Stores, report: Status) -> None:
    db = stores.db
    report["rejected_reasons"] = rejections.reasons(db)
    report["exchange"] = "simple" if competence.read(db).is_simple else "full"
    report["notes"] += competence.remarks(db)[1]
    if language := state.get(db, "language"):
        report["notes"].append(language["note"])
    if most := (state.get(db, "limits") or {}).get("prompt_tokens"):
        report["notes"].append(
            f"The LLM's context length is short, so prompts are kept to {most:,} tokens. "
            "If you give it more, run `memflow retry`."
        )
    waiting = jobs.backlog(db).get("detail", (0, 0))[0]
    report["cues"] = {
        "waiting": waiting,
        "tokens": state.total(db, "cue_tokens"),
        "estimated_tokens": waiting * _CUE_TOKENS,
    }


def _add_forgetting(handle: Handle, stores: Stores, report: Status) -> None:
    from memflow.client.trash import listed_ids  # not at the top: the provider needs none of it

    report["set_aside"] = aside.listed(stores.db)
    entries = trash.entries(stores.db, stores.outbox)
    report["trash"] = len(listed_ids(handle, entries))
    if report["trash"]:
        first = times.day(min(entry.at for entry in entries) + trash.DAYS * times.DAY)
        users = sorted({entry.scope.user for entry in entries} - {scope.OWNER})
        report["notes"].append(
            f"The trash holds text of {counted(report['trash'], 'row')}, the oldest until {first}. "
            f"`memflow trash` lists it{f' (with --user for {others})' if (others := ', '.join(users)) else ''}."
        )
    waiting = (state.get(stores.db, "judging") or {}).values()
    since = time.time() - trash.DAYS * times.DAY
    if ids := sorted({id for at, *named in waiting for id in named if at > since}):
        report["notes"].append(
            f"The LLM has not looked for restatements of what was forgotten as {', '.join(ids)}. "
            "`memflow forget --id ID` lists its mentions."
        )


def _add_waiting(handle: Handle, report: Status, settings: Settings) -> None:
    if spooled := len(handle.outbox.spooled()):
        report["pending"] += spooled
        report["backlog"]["spool"] = spooled
    age = report["oldest_pending_s"] or 0
    waiting = f"{counted(report['pending'], 'item')} pending, the oldest for {times.duration(age)}"
    if report["pending"] and report["problems"]:
        report["problems"].append(f"{waiting}. Nothing is lost.")
    elif report["pending"] and not is_held(handle.home.worker_lock):
        fix = "Run `memflow drain`." if settings.worker_autostart else "Run `memflow worker`."
        report["problems" if age > _UNATTENDED_S else "notes"].append(
            f"No worker is running: {waiting}. {fix}"
        )
    if not report["llm"]:
        waits = counted(sum(report["backlog"].get(task, 0) for task in jobs.LLM_TASKS), "message")
        why, fix = why_no_llm(settings)
        report["notes"].append(f"{why}, so extraction waits ({waits}). Turns are still searchable. {fix}")
