"""The memories.lance of LanceDB's own Hermes plugin: turns, and facts that cite them."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from memflow.errors import InputError
from memflow.records import scope as scoping
from memflow.records.scope import DEFAULT_WORKSPACE, Scope
from memflow.store.vectors.lance import ForeignTable, LanceFailure
from memflow.transfer.intake import Chat, Citable, ImportOptions, Intake
from memflow.transfer.sources import fields
from memflow.transfer.sources.documents import at

_NEEDED = ("id", "kind", "content", "created_at", "agent_workspace")
_COLUMNS = (*_NEEDED, "role", "session_id", "user_id", "platform", "category", "tags", "provenance_turn_ids")


def read(intake: Intake, path: Path) -> None:
    try:
        _read(intake, path, ForeignTable(path.resolve()))
    except LanceFailure as error:
        raise InputError(
            f"{path} cannot be read as a LanceDB table. Copy the whole folder again, named memories.lance."
        ) from error


def _read(intake: Intake, path: Path, table: ForeignTable) -> None:
    if not set(_NEEDED) <= set(table.columns):
        raise InputError(
            f"{path} is not the LanceDB plugin's table. To move a memflow home, use `memflow export`."
        )
    # A fact may have been written before the turns that it cites.
    for sweep, take in enumerate((_turn, _fact)):
        for number, row in enumerate(table.rows(_COLUMNS), 1):
            if (row["kind"] == "turn") == (take is _turn):
                with at(f"{path}, row {number}"):
                    take(intake, row, _scope(intake.options, row))
            intake.advance(sweep * table.size + number, 2 * table.size)


def _scope(options: ImportOptions, row: dict[str, Any]) -> Scope:
    """The plugin does not record a chat, so all of it counts as private."""
    workspace = fields.name("agent_workspace", row["agent_workspace"]) or DEFAULT_WORKSPACE
    if options.workspace_given and workspace == DEFAULT_WORKSPACE:
        workspace = options.scope.workspace
    return options.adopted(scoping.of_chat(row["platform"], row["user_id"], None, None, workspace))


def _turn(intake: Intake, row: dict[str, Any], scope: Scope) -> None:
    if row["role"] not in ("user", "assistant"):
        intake.skip("system or tool message")
        return
    session = fields.name("session_id", row["session_id"])
    chat = Chat(scope, session, [session] if session else [])
    text, when = fields.verbatim("content", row["content"]), fields.moment("created_at", row["created_at"])
    said = intake.message(chat, row["role"], text, when, ref=fields.name("id", row["id"]))
    intake.scratch["turn", scope, row["id"]] = said


def _fact(intake: Intake, row: dict[str, Any], scope: Scope) -> None:
    cited = (intake.scratch["turn", scope, id] for id in row["provenance_turn_ids"] or ())
    category = fields.category(row["category"])
    intake.fact(
        scope,
        row["id"],
        fields.text("content", row["content"]),
        fields.moment("created_at", row["created_at"]),
        session=fields.name("session_id", row["session_id"]),
        cites=[Citable(*said) for said in cited if said],
        ref=fields.name("id", row["id"]),
        category=category,
        tags=fields.tags(row["tags"], None if category else row["category"]),
    )
