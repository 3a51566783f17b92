"""`memflow forget`, with its preview, and `memflow trash`."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from typing import Annotated

import typer

from memflow.cli import tables
from memflow.cli.command import command
from memflow.cli.common import Caller, say
from memflow.cli.ids import id_among, memory_id
from memflow.client.forget import Forgotten, Preview
from memflow.client.labels import day
from memflow.client.trash import Trashed
from memflow.errors import InputError
from memflow.hermes.hints import as_typed
from memflow.records.public import Row
from memflow.records.times import Zone
from memflow.text.clean import one_line
from memflow.text.display import counted, printable

app = typer.Typer()
_PAGE = 10  # mentions
_CANDIDATES = 5
_LEAD_CHARS = 25
_PURGING = "`memflow drain` waits until the text is purged from the disk."
trash_app = typer.Typer(help="List what can still be restored, restore it, or erase it now.")


@command(app)
def forget(
    caller: Caller,
    query: str | None = None,
    ids: Annotated[
        list[str] | None, typer.Option("--id", metavar="ID", help="A memory. Repeat it for several.")
    ] = None,
    session: Annotated[str | None, "A whole session.", "ID"] = None,
    everything: Annotated[bool, typer.Option("--all", help="All of this user's memory.")] = False,
    chosen: Annotated[
        list[str] | None,
        typer.Option("--mention", metavar="ID", help="Put this mention in the trash. Repeat it for several."),
    ] = None,
    mentions: Annotated[bool, "Put all the mentions in the trash."] = False,
    page: Annotated[int, typer.Option(min=1, help="Which page of the mentions to show.")] = 1,
    yes: Annotated[bool, "Delete. Without it, only preview."] = False,
) -> None:
    """Preview a forget, or erase for good. A query lists what matches."""
    if [query is not None, bool(ids), session is not None, everything].count(True) != 1:
        raise InputError("Give one of: a query, --id ID, --session ID or --all.")
    if query is not None and yes:
        raise InputError("A query only previews. Delete with `memflow forget --id ID --yes`.")
    client, choice = caller.memory, mentions or chosen or False
    ids = [memory_id(caller, id, forgotten=True) for id in ids or ()]
    again = shlex.join([word for id in ids for word in ("--id", id)] or ["--session", session or ""])
    if yes:
        if everything:
            done = client.forget_user()
        elif ids:
            done = client.forget(ids, mentions=choice)
        else:
            done = client.forget_session(session or "", mentions=choice)
        caller.report(done, lambda: _show_result(done, again))
    elif everything:
        newest = client.preview_forget_user()
        how = f"Add --yes to erase all memory of {caller.user}, in every workspace."
        caller.report(newest, lambda: _show_newest(newest, how))
    elif query is not None:
        matches = client.preview_forget(query, mentions=choice)
        caller.report(matches, lambda: _show_matches(matches, query))
        caller.name_other_workspaces(matches["candidates"])
    else:
        preview = client.preview_forget(id=ids or None, session_id=session, mentions=choice)
        caller.report(preview, lambda: _show_preview(preview, again, page))


def _show_newest(preview: Preview, how: str) -> None:
    _rows("The newest of it", preview["candidates"][:_CANDIDATES])
    _conclude(preview, how)


def _show_matches(preview: Preview, query: str) -> None:
    if not preview["candidates"]:
        return tables.line("Nothing matches.")
    totals = {id: effect["totals"] for id, effect in preview["effects"].items()}
    cells = [
        [tables.short(row.id), str(totals[row.id]["erased"]), str(totals[row.id]["trimmed"]), _excerpt(row)]
        for row in preview["candidates"]
    ]
    tables.fitted(["id", "also erases", "trims", "content"], cells, lines=1, about=query)
    return _conclude(preview, as_typed("To see what one takes with it: `memflow forget --id ID`"))


def _show_preview(preview: Preview, again: str, page: int) -> None:
    """Every row that would be erased is shown, however many there are."""
    effect = preview["together"]
    assert effect is not None  # only a query's preview has none
    totals, along = effect["totals"], {row.id for row in effect["erased"]}
    _rows("Erases", [row for row in preview["candidates"] if row.id not in along])
    _rows("Also erases", effect["erased"], totals["erased"])
    _rows("Trims, to read like this", effect["trimmed"], totals["trimmed"])
    _rows("Keeps, though drawn from the same words", effect["spared"])
    _rows("Leaves closed, with nothing in their place", effect["reopenable"])
    chosen = set(preview["chosen"])
    _rows("Puts these mentions in the trash", [row for row in preview["mentions"] if row.id in chosen])
    _show_mentions([row for row in preview["mentions"] if row.id not in chosen], again, page)
    _conclude(preview, "Add --yes to go ahead." if preview["candidates"] or chosen else "")


def _hint(text: str, style: str = "") -> None:
    tables.line(as_typed(text), style)


def _conclude(preview: Preview, how: str) -> None:
    for notice in preview["notices"]:
        tables.line(notice, "yellow")
    tables.line(f"\nNothing was deleted. {how}".rstrip(), "dim")


def _show_result(done: Forgotten, again: str) -> None:
    whole, trimmed = len(done["deleted"]), len(done["trimmed"])
    if whole or trimmed:
        more = f", and sentences of {trimmed:,} more" if trimmed else ""
        _hint(f"Forgot {counted(whole, 'row')}{more}. {_PURGING}")
    if done["trashed"]:
        _hint(
            f"Put text of {counted(len(done['trashed']), 'row')} in the trash. `memflow trash` lists and restores it."
        )
    _show_mentions(done["mentions"], again, 1)
    if done["judging"]:
        _hint("The LLM is looking for sentences that still tell it. Those go to `memflow trash`.")
    _rows("These stay closed, with nothing in their place", done["reopenable"])
    if done["reopenable"]:
        _hint("To make one current again: `memflow reopen ID`", "dim")
    for notice in done["notices"]:
        tables.line(notice, "yellow")


def _show_mentions(mentions: Sequence[Row], again: str, page: int) -> None:
    if not mentions:
        return
    pages = -(-len(mentions) // _PAGE)
    page = min(page, pages)
    which = f", page {page} of {pages}" if pages > 1 else ""
    tables.line(f"These may mention it, and stay ({len(mentions):,}{which})", "bold")
    shown = mentions[(page - 1) * _PAGE : page * _PAGE]
    tables.table(
        ["", ""], [[f"  {tables.short(row.id)}", printable(one_line(_excerpt(row)))] for row in shown]
    )
    if page < pages:
        _hint(f"The next page: `memflow forget {again} --page {page + 1}`", "dim")
    _hint(f"To put one in the trash: `memflow forget {again} --mention ID --yes` (or all: --mentions)", "dim")


def _rows(title: str, rows: Sequence[Row], total: int = 0) -> None:
    if total := total or len(rows):
        elsewhere = f", {total - len(rows):,} of them in other workspaces" if total > len(rows) else ""
        tables.line(f"{title} ({total:,}{elsewhere})", "bold")
        tables.fitted(["", ""], [[f"  {tables.short(row.id)}", _excerpt(row)] for row in rows], lines=1)


def _excerpt(row: Row) -> str:
    """The sentences that mention it, or the text from just before the first gap."""
    if row.quotes:
        return " … ".join(row.quotes)
    start = max(0, row.content.find("[forgotten]") - _LEAD_CHARS)
    return f"…{row.content[start:]}" if start else row.content


@command(trash_app, "")
def list_trash(caller: Caller) -> None:
    rows, how = caller.memory.preview_empty_trash(), as_typed("To bring one back: `memflow trash restore ID`")
    caller.report({"results": rows}, lambda: _show_trash(rows, caller.zone, how))


@command(trash_app)
def restore(
    caller: Caller,
    ids: Annotated[
        list[str] | None, typer.Argument(metavar="ID...", help="As `memflow trash` shows.")
    ] = None,
    everything: Annotated[bool, typer.Option("--all", help="All that is in the trash.")] = False,
) -> None:
    """Bring rows back, each with all that went with it."""
    if bool(ids) == everything:
        raise InputError("Give the ids to restore, or --all. `memflow trash` lists them.")
    client = caller.memory
    held = client.trash() if ids else []
    rows = client.restore([id_among(held, id) for id in ids]) if ids else client.restore(all=True)
    caller.report({"results": rows}, lambda: _show_restored(rows))


@command(trash_app)
def empty(
    caller: Caller,
    yes: Annotated[bool, "Erase. Without it, only list."] = False,
) -> None:
    """Erase all that is in the trash, for good."""
    if yes:
        rows = caller.memory.empty_trash()
        caller.report({"results": rows, "erased": True}, f"Erased {counted(len(rows), 'row')}. {_PURGING}")
        if later := len(caller.memory.trash()):
            say(
                f"Kept {counted(later, 'row')} that came after your listing. `memflow trash` shows them.",
                "yellow",
            )
    else:
        rows, how = (
            caller.memory.preview_empty_trash(),
            "Nothing was erased. Add --yes to erase all of this for good.",
        )
        caller.report({"results": rows, "erased": False}, lambda: _show_trash(rows, caller.zone, how))


def _show_restored(rows: Sequence[Trashed]) -> None:
    tables.line(f"Restored {counted(len(rows), 'row')}.")
    tables.fitted(["", ""], [[f"  {tables.short(row['id'])}", row["content"]] for row in rows], lines=1)


def _show_trash(rows: Sequence[Trashed], zone: Zone, how: str) -> None:
    if not rows:
        return tables.line("The trash is empty.")
    cells = [
        [tables.short(row["id"]), day(row["erased_at"], zone), row["reason"], row["content"]] for row in rows
    ]
    tables.fitted(["id", "erased on", "why", "content"], cells, lines=2)
    for reason, why in {row["reason"]: row["why"] for row in rows}.items():
        tables.line(f"{reason}: {why}", "dim")
    return tables.line(how, "dim")
