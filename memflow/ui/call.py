"""One request from the page: its arguments, the scope that it may have, and its errors in words."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from functools import cached_property
from typing import Any, TypeVar

from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.client.trash import checked_ids
from memflow.errors import InputError, NotFound
from memflow.home.zone import zone_name
from memflow.recall import plans
from memflow.records import checks, times
from memflow.records.rows import Memory
from memflow.records.scope import OWNER, Scope
from memflow.store.memory.view import View
from memflow.text.clean import one_line
from memflow.ui.cards import Card, card

T = TypeVar("T")
Document = Mapping[str, Any]
PAGE = 50
COLD_START_S = 8.0
_ID = re.compile(r"\b[a-z][0-9a-f]{14}\b")
_NAME_CHARS = 60
_NO_PROJECT = "*"
_GONE = "This is not in this workspace's memory. It may have been forgotten, or dropped by a replay."
Handler = Callable[["Call"], Document]
ROUTES: dict[tuple[str, str], Handler] = {}


def route(method: str, name: str) -> Callable[[Handler], Handler]:
    """Serve a function at api/NAME. Routes are private, and change with the page."""
    return lambda handler: ROUTES.setdefault((method, name), handler)


class Call:
    def __init__(
        self, handle: Handle, caller: Scope, given: Mapping[str, Any], project: str | None = None
    ) -> None:
        within = checks.optional_name("within", given.get("within"))
        self.project = project = None if within == _NO_PROJECT else within or project
        self.handle, self.caller, self.given = handle, caller, given
        self.scope = Scope(
            checks.name("user", given.get("user", caller.user)),
            checks.name("workspace", given.get("workspace", caller.workspace)),
        )
        self.by_owner = caller.user == OWNER
        if not self.by_owner and self.scope.user != caller.user:
            raise NotFound(f"This page shows only {caller.user}. Run `memflow ui` with no --user to see all.")
        self.memory = Client(handle, self.scope, COLD_START_S, project=project)
        self.now, self._open = time.time(), ExitStack()

    def answer(self, handler: Handler) -> Document:
        """The library names a memory by its id, which tells the page's user nothing."""
        try:
            return handler(self)
        except NotFound as error:
            raise NotFound(_GONE if "id" in self.given else str(error)) from error
        except InputError as error:
            raise InputError(_ID.sub(lambda id: self._name(id[0]), str(error))) from error
        finally:
            self.close_view()

    def _name(self, id: str) -> str:
        text = next((one_line(row.content) for row in self.view.named([id])), "")
        return f"“{text[:_NAME_CHARS]}{'…' if len(text) > _NAME_CHARS else ''}”" if text else "another memory"

    @property
    def id(self) -> str:
        return checks.name("id", self.given.get("id"))

    @property
    def ids(self) -> list[str]:
        """A query string has them with commas between."""
        given = self.given.get("id")
        return checked_ids(given.split(",") if isinstance(given, str) else given)

    @cached_property
    def zone(self) -> times.Zone:
        """The user's setting, else the browser's, which may be far from the server."""
        browsers = checks.name("zone", self.given.get("zone", ""), blank=True)
        own = zone_name(self.handle.home, self.handle.settings())
        return times.zone(own or (browsers if times.is_zone(browsers) else ""))

    def flag(self, name: str) -> bool:
        return checks.flag(name, self.given.get(name, False))

    def some(self, names: tuple[str, ...]) -> dict[str, Any]:
        return {name: self.given[name] for name in names if name in self.given}

    @cached_property
    def view(self) -> View:
        """One snapshot for the request. A route that writes closes it first, and gets a new one after."""
        return self._open.enter_context(self.handle.reader.view(self.scope))

    def close_view(self) -> None:
        self._open.close()
        vars(self).pop("view", None)

    def cards(self, found: Sequence[Memory]) -> list[Card]:
        return list(map(card, plans.rows(self.view, found, self.now, self.zone)))

    def page_of_cards(self, found: Sequence[Memory]) -> dict[str, Any]:
        shown, paging = self.page(found)
        return {"rows": self.cards(shown), **paging}

    def page(self, items: Sequence[T], first: int = 0) -> tuple[Sequence[T], dict[str, Any]]:
        """The page of a whole list that the cursor names, and the cursors of those beside it."""
        asked = checks.count("cursor", self.given.get("cursor", first), 0, 2**53)
        start = min(asked, max(0, len(items) - 1) // PAGE * PAGE)  # the list may have shrunk
        return items[start : start + PAGE], {
            "total": len(items),
            "previous": max(0, start - PAGE) if start else None,
            "next": start + PAGE if start + PAGE < len(items) else None,
        }
