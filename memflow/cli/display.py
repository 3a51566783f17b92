"""The status, the doctor's checks and a replay's differences, in readable form."""

from __future__ import annotations

from collections.abc import Collection
from typing import Any

from rich.filesize import decimal
from rich.text import Text

from memflow.cli.tables import line, screenful, short, table
from memflow.hermes.hints import as_typed
from memflow.records import times

_FAILED_REPLAY = "The replay failed for some messages, which keep their facts. `memflow retry` finishes it."
_COLOURS = {"ok": "green", "working": "yellow", "degraded": "red"}


def differences(replay: dict[str, Any]) -> None:
    if replay["phase"] == "failed":
        line(as_typed(_FAILED_REPLAY), "red")
    elif replay["phase"] != "done":
        phases = {
            "none": "No replay has run.",
            "building": "The replay is running; `memflow drain` waits for it.",
        }
        return line(as_typed(phases.get(replay["phase"], "The last replay was rolled back.")))
    line(", ".join(f"{len(replay[name])} {name}" for name in ("added", "changed", "dropped")))
    changes = [["added", short(row["id"]), row["content"]] for row in replay["added"]]
    changes += [
        ["changed", short(pair["new"]["id"]), f"{pair['old']['content']}\n→ {pair['new']['content']}"]
        for pair in replay["changed"]
    ]
    changes += [["dropped", short(row["id"]), row["content"]] for row in replay["dropped"]]
    return table(["", "", ""], screenful(changes, lines_each=2)) if changes else None


def status(report: dict[str, Any]) -> None:
    # With no embedder, the rows that would need a vector are no backlog to worry about.
    queues = {
        task: count for task, count in report["backlog"].items() if task != "embed" or report["embedder"]
    }
    waiting = ", ".join(f"{task} {count:,}" for task, count in queues.items())
    age = report["oldest_pending_s"]
    replay, error = report["replay"], report["last_error"]
    people = (
        f"{user} (linked to {report['links'][user]})" if user in report["links"] else user
        for user in report["identities"]
    )
    fields: dict[str, Any] = {
        "state": Text(report["state"], _COLOURS[report["state"]]),
        "home": f"{report['home']} ({decimal(report['disk_bytes'])})",
        "worker": f"process {report['worker_pid']}" if report["worker_pid"] else "not running",
        "stored": f"{report['turns']:,} turns, {report['facts']:,} facts, {report['episodes']:,} episodes",
        "pending": f"{report['pending']:,}"
        + (f", the oldest for {times.duration(age)}" if age is not None else ""),
        "queues": waiting,
        "dead jobs": f"{report['dead']:,}",
        "rejected facts": f"{report['rejected']:,}" + _reasons(report["rejected_reasons"]),
        "prefetch": report["prefetch"]["total"]
        and "of the last {total:,}, {late:,} were late and {keywords:,} by keyword".format(
            **report["prefetch"]
        ),
        "embedder": report["embedder"] or "none (keywords only)",
        "LLM": report["llm"] or "none",
        "tokens": f"{report['tokens']:,} in all, {report['tokens_today']:,} today",
        "background cues": _cues(report["cues"]),
        "identities": ", ".join(people),
        **(sync_fields(report["sync"]) if report["sync"] else {}),
        "last replay": replay and as_typed(_replay(replay)),
        "last error": error and f"{error['at']} {error['error']}",
    }
    table(["", ""], ([name, value] for name, value in fields.items() if value))
    _remarks(report)


def _reasons(counts: dict[str, int]) -> str:
    lines = "".join(f"\n{count:,}: {reason}" for reason, count in counts.items())
    return as_typed("; `memflow rejected` lists them") + lines if counts else ""


def _cues(cues: dict[str, int]) -> str:
    spent = f"{cues['tokens']:,} tokens so far"
    if cues["waiting"]:
        return f"{spent}; {cues['waiting']:,} facts wait, for about {cues['estimated_tokens']:,} more"
    return spent if cues["tokens"] else ""


def sync_fields(sync: dict[str, Any]) -> dict[str, str]:
    whom = ", ".join(sync["users"]) or "everyone"
    fields = {"space": f"{sync['space']}, for {whom}; {sync['unsent']:,} to send, {sync['lag']:,} to fetch"}
    for machine in sync["machines"]:
        people = [lease["person"] for lease in sync["leases"] if lease["machine"] == machine["id"]]
        remarks = [
            machine["name"] + (" (this one)" if machine["this"] else ""),
            f"{machine['lag']:,} events behind",
            "running" if machine["running"] else f"last seen {machine['seen_at']}",
            f"holds the lease of {', '.join(people)}" if people else "holds no lease",
        ]
        fields[f"machine {machine['id']}"] = "; ".join(remarks)
    return fields


def _replay(replay: dict[str, Any]) -> str:
    counts = "{added} added, {changed} changed, {dropped} dropped; `memflow replay --diff` shows them".format(
        **replay
    )
    return counts if replay["phase"] == "done" else str(replay["phase"])


def checks(report: dict[str, Any]) -> None:
    marks = {True: Text("ok", "green"), False: Text("FAILED", "red")}
    table(["", "", ""], ([marks[check["ok"]], check["name"], check["detail"]] for check in report["checks"]))
    _remarks(report, {check["detail"] for check in report["checks"]})


def _remarks(report: dict[str, Any], shown: Collection[str] = ()) -> None:
    for problem in (problem for problem in report["problems"] if problem not in shown):
        line(f"Problem: {problem}", "red")
    for note in report["notes"]:
        line(f"Note: {note}", "yellow")
