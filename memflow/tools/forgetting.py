"""The agent's forget. It is a judgement, so all that it takes goes to the trash."""

from __future__ import annotations

import shlex
from typing import Any

from memflow.client import forget
from memflow.client.forget_requests import Forgot
from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.errors import InputError
from memflow.forgetting.preview import Effect
from memflow.hermes.hints import as_typed
from memflow.records import checks
from memflow.records.public import Row
from memflow.records.scope import OWNER, Scope
from memflow.store.memory.trash import DAYS
from memflow.tools.results import SOURCE_CHARS, Result, excerpt, shown

COLD_START_S = 3.0  # how long a tool waits for the worker's models
_MATCHES, _PAGE = 8, 5


class ForgetTool:
    def __init__(self, handle: Handle, scope: Scope) -> None:
        self._handle, self._scope = handle, scope
        self._memory = Client(handle, scope, COLD_START_S)
        self._deletable: dict[str, list[str]] = {}  # each previewed id, and the rows that go with it
        self.previewed: list[str] = []
        self.forgot: list[Forgot] = []

    def preview(self, query: Any, ids: list[str], offset: int) -> Result:
        is_by_id = ids and not query
        found = self._preview_ids(ids) if is_by_id else self._memory.preview_forget(query, limit=_MATCHES)
        rows, effects = found["candidates"], found["effects"]
        self._deletable |= {row.id: [taken.id for taken in effects[row.id]["erased"]] for row in rows}
        self.previewed += (row.id for row in rows)
        result: Result = {"candidates": [shown(row, SOURCE_CHARS) | _effect(effects[row.id]) for row in rows]}
        if found["together"] and len(ids) > 1:
            result["together"] = _effect(found["together"])
        return result | _mentions(found["mentions"], offset)

    def _preview_ids(self, ids: list[str]) -> forget.Preview:
        request = forget.Request(ids, wait=COLD_START_S)
        return forget.preview_named(self._handle, self._scope, request, by_agent=True)

    def reach(self, ids: list[str], choice: forget.Choice) -> list[str]:
        """The ids of the rows that a delete would take."""
        taken = [*ids, *(other for id in ids for other in self._deletable.get(id, ()))]
        if choice is True and ids:
            return [*taken, *(row.id for row in self._preview_ids(ids)["mentions"])]
        return taken if isinstance(choice, bool) else [*taken, *choice]

    def delete(self, ids: list[str], choice: forget.Choice) -> Result:
        if not ids or not self._deletable.keys() >= set(ids):
            raise InputError(
                "Only an id that a preview returned can be deleted. Call this tool with action preview first."
            )
        with self._handle.reader.view(self._scope) as view:
            gone = [id for id in ids if view.forgotten_at([id]) and not choice]  # with an earlier one
        if not (rest := [id for id in ids if id not in gone]):
            return {"deleted": gone}
        request = forget.Request(rest, choice=choice, wait=COLD_START_S)
        done, texts = forget.forget(self._handle, self._scope, request, by_agent=True)
        self.forgot.append(Forgot(rest, texts))
        result: Result = {"deleted": gone + done["deleted"], "trimmed": len(done["trimmed"])}
        result |= {"tell_user": " ".join([self._how_to_restore(rest), *done["notices"]])}
        result |= _mentions(done["mentions"], 0)
        if done["mentions"]:
            result["note"] = (
                "These may still tell it. To remove any that do, delete again with their ids as mention."
            )
        if done["reopenable"]:
            how = "No longer current, and nothing replaces them. `memflow reopen ID` brings one back."
            result |= {"reopenable": list(map(excerpt, done["reopenable"])), "reopen": as_typed(how)}
        return result

    def _how_to_restore(self, ids: list[str]) -> str:
        user = self._scope.user
        command = "memflow" if user == OWNER else f"memflow --user {shlex.quote(user)}"
        return as_typed(
            f"It is in the trash, out of every prompt and search, and is erased for good in {DAYS} days. "
            f"`{command} trash restore {' '.join(ids)}` brings it back. "
            f"`{command} trash empty --yes` erases all that is in the trash now."
        )


def ids_in(*given: Any) -> list[str]:
    """Models give one id or a list, whichever the argument asks for."""
    listed = (
        item for value in given if value for item in (value if isinstance(value, list | tuple) else [value])
    )
    return list(dict.fromkeys(checks.name("id", item) for item in listed))


def _mentions(rows: list[Row], offset: int) -> Result:
    result: Result = {
        "mentions": list(map(excerpt, rows[offset : offset + _PAGE])),
        "mentions_total": len(rows),
    }
    if len(rows) > offset + _PAGE:
        result["more"] = f"For the next mentions, preview by id with offset {offset + _PAGE}."
    return result


def _effect(effect: Effect) -> Result:
    lists = {"also_erases": effect["erased"], "also_trims": effect["trimmed"], "mentions": effect["mentions"]}
    firsts = {name: list(map(excerpt, rows[:_PAGE])) for name, rows in lists.items() if rows}
    return {"totals": effect["totals"], **firsts}
