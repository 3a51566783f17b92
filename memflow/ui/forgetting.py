"""Forgetting with its preview, and the trash."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from memflow.client.trash import Trashed
from memflow.errors import InputError
from memflow.records.events import digest
from memflow.records.public import Row
from memflow.text.clean import clip
from memflow.ui import cards
from memflow.ui.call import Call, Document, route
from memflow.ui.cards import Card, card

_TRASHED_CHARS = 2_000


@route("GET", "preview")
def preview(call: Call) -> Document:
    found = call.memory.preview_forget(id=call.ids)
    effect = found["together"]
    assert effect is not None  # only a query's preview has none
    totals = effect["totals"]
    return {
        "erased": _listed(effect["erased"], card, totals["erased"]),
        "trimmed": _listed(effect["trimmed"], cards.trimmed, totals["trimmed"]),
        "spared": _listed(effect["spared"], card),
        "mentions": _listed(effect["mentions"], cards.mentioning),
        "reopenable": _listed(effect["reopenable"], card),
        "notices": found["notices"],
        "seen": found["seen"],
    }


@route("POST", "forget")
def forget(call: Call) -> Document:
    done = call.memory.forget(call.ids, **call.some(("mentions", "seen")))
    return {
        **done,
        "mentions": _listed(done["mentions"], cards.mentioning),
        "reopenable": _listed(done["reopenable"], card),
    }


@route("GET", "trash")
def trash(call: Call) -> Document:
    rows, paging = call.page(held := call.memory.trash())
    clipped = [{**row, "content": clip(row["content"], _TRASHED_CHARS)} for row in rows]
    return {"rows": clipped, "seen": _fingerprint(held), **paging}


def _fingerprint(rows: Sequence[Trashed]) -> str:
    return digest([(row["id"], row["trashed_at"], len(row["content"])) for row in rows])


@route("POST", "restore")
def restore(call: Call) -> Document:
    return {"restored": len(call.memory.restore(**call.some(("id", "all"))))}


@route("POST", "empty")
def empty(call: Call) -> Document:
    """Only if the trash is as the page showed it."""
    if _fingerprint(call.memory.preview_empty_trash()) != call.given.get("seen"):
        raise InputError("The trash has changed since it was listed. Cancel, and look at it again.")
    return {"erased": len(call.memory.empty_trash())}


def _listed(rows: Sequence[Row], draw: Callable[[Row], Card], total: int = 0) -> Document:
    return {"count": total or len(rows), "rows": list(map(draw, rows))}
