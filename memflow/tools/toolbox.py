"""The agent's tools: one set of definitions for Hermes and for MCP."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from typing import Any

from memflow.client.briefing import briefing
from memflow.client.handle import Handle
from memflow.client.memory import Client
from memflow.client.reads import await_worker
from memflow.client.scratchpad import Scratchpad
from memflow.errors import InputError, MemflowError, describe, logger
from memflow.recall import cuts
from memflow.records import checks, events
from memflow.records.bodies import Use
from memflow.records.public import Row
from memflow.records.rows import AGENT
from memflow.records.scope import Scope
from memflow.text.display import defused
from memflow.tools.forgetting import COLD_START_S, ForgetTool, ids_in
from memflow.tools.permissions import UserMessage
from memflow.tools.results import LINE_CHARS, MATCH_CHARS, SOURCE_CHARS, Result, compact, excerpt, shown
from memflow.tools.schemas import SCHEMAS

_RESULTS = 50
_COUNTED = 10  # matches beyond a recall's limit. A search by meaning never runs out of weaker ones
_SOURCES = 12
_USED = 3  # of a recall's results, those that count as deliberate use


class Toolbox:
    """One conversation's tools: `memflow_NAME` is the method `_NAME`. Each call notes what it did."""

    def __init__(
        self,
        handle: Handle,
        scope: Scope,
        session: str,
        *,
        read_only: bool = False,
        schemas: Sequence[Result] = SCHEMAS,
        project: str | None = None,
    ) -> None:
        self.schemas = schemas
        self.session = session
        self.remembered: list[str] = []
        self.shown: list[str] = []  # the memories in the last call's result
        self._user_words = self._earlier_words = ""
        self._handle, self._scope, self._read_only = handle, scope, read_only
        self._memory = Client(handle, scope, COLD_START_S, project=project)
        self._notes = Client(handle, scope, COLD_START_S, AGENT, project=project)
        self._project = project
        self.forgetting = ForgetTool(handle, scope)

    def call(self, name: object, arguments: object, *, user_words: str = "") -> Result:
        """Never raises: a failure is `{"error": ...}`. `user_words` are the user's own in this turn."""
        if user_words != self._user_words:
            self._earlier_words, self._user_words = self._user_words, user_words
        self.shown, self.remembered, self.forgetting.previewed, self.forgetting.forgot = [], [], [], []
        try:
            given = _checked(name, arguments, self.schemas)
            result: Result = getattr(self, str(name).removeprefix("memflow"))(**given)
            self.shown = _ids_in(result)
            return result
        except MemflowError as error:
            return {"error": str(error)}
        except Exception as error:  # noqa: BLE001 - the host's boundary: logged, and told to the agent
            logger.error("memflow: a tool failed: %s", describe(error))
            return {"error": describe(error)}

    def _recall(self, query: Any = None, limit: Any = 5, offset: Any = 0, **options: Any) -> Result:
        text, zone = checks.text("query", query, checks.QUERY_CHARS), self._handle.zone()
        start = checks.count("offset", offset, 0, checks.RESULTS - 2 * _RESULTS)
        stop = start + checks.count("limit", limit, 1, _RESULTS)
        found = self._memory.recall(text, stop + _COUNTED, **options)
        rows = found[start:stop]
        self._note_use(rows[:_USED])
        with self._handle.reader.view(self._scope, turns=False) as view:
            more = cuts.more_in(cuts.listed_topics(view, rows, time.time()), {row.id for row in found[:stop]})
        if weaker := len(found[stop:]):
            count = f"{weaker} or more" if weaker == _COUNTED else f"{weaker} more"
            more.append(f"{count} matches, each weaker: this call again with offset={stop}")
        return {"results": [compact(row, zone, MATCH_CHARS, self._project) for row in rows]} | _more(more)

    def _list(self, offset: Any = 0, **filters: Any) -> Result:
        start = checks.count("offset", offset, 0, 10**9)
        page: list[Result]
        if filters:
            asked: Result = {"kind": "any" if "session_id" in filters else "fact"} | filters
            rows, zone = self._memory.list(limit=_RESULTS, offset=start, **asked), self._handle.zone()
            same = [name for name in ("topic", "category", "project") if name in filters]
            page = [compact(row, zone, LINE_CHARS, self._project, same) for row in rows]
            total = self._memory.count(**asked)
        else:
            topics = self._memory.topics()
            page = [{**topic, "name": defused(topic["name"])} for topic in topics[start : start + _RESULTS]]
            total = len(topics)
        result: Result = {"results": page, "total": total}
        if (more := total - start - len(page)) > 0:
            return result | _more([cuts.line(f"{more:,} more", "list", **filters, offset=start + len(page))])
        if not total:
            result["note"] = (
                "Nothing passes these filters. With none this tool gives the topics, and with kind turn, messages."
                if filters
                else "No fact has a topic yet. Give kind fact for all of them."
            )
        return result

    def _briefing(self) -> Result:
        return {"briefing": briefing(self._handle, self._scope, project=self._project, in_hermes=False).text}

    def _prefetch(self, message: Any = None, previous: Any = "") -> Result:
        await_worker(self._memory)
        return {"prefetch": self._memory.prefetch(message, previous=previous)}

    def _remember(self, content: Any = None, **details: Any) -> Result:
        self._refuse_if_read_only()
        text, said = checks.text("content", content, checks.FACT_CHARS), UserMessage(self._user_words)
        if "replaces" in details:
            said.check_replacement(text, self._memory.read(details["replaces"])["memory"])
        details, note = said.allowed(text, details)
        # What the agent read elsewhere, or made of a question, must not come back as the user's wish.
        memory = self._memory if said.supports(text) else self._notes
        result = memory.remember(text, session_id=self.session, **details)
        self.remembered.append(result["id"])
        return {**result, "note": note} if note and result["status"] == "stored" else {**result}

    def _read(self, id: Any = None, include_provenance: Any = True, offset: Any = 0) -> Result:
        """`offset` pages through the sources from the first, and through the history from the latest."""
        traced, start = self._memory.read(id), checks.count("offset", offset, 0, 10**9)
        row, stop, zone = traced["memory"], start + _SOURCES, self._handle.zone()
        self._note_use([row])
        sources = traced["provenance"] if checks.flag("include_provenance", include_provenance) else []
        result: Result = {
            "memory": shown(row),
            "provenance": [compact(turn, zone, SOURCE_CHARS, self._project) for turn in sources[start:stop]],
        }
        if versions := traced["history"][::-1]:
            result["history"] = list(map(excerpt, reversed(versions[start:stop])))
        more = [
            cuts.line(f"{len(rows) - stop:,} more {noun}", "read", id=row.id, offset=stop)
            for noun, rows in (("sources", sources), ("versions", versions))
            if rows[stop:]
        ]
        if around := traced["around"]:
            result["around"] = [
                compact(turn, zone, MATCH_CHARS, self._project) | {"created_at": turn.created_at}
                for turn in around
            ]
            total = self._memory.count("turn", session_id=row.session_id) if row.session_id else 0
            if (others := total - len(around) - 1) > 0:
                remark = f"{others:,} more messages in this session"
                more.append(cuts.line(remark, "list", session_id=row.session_id, kind="turn"))
        return result | _more(more)

    def _forget(
        self,
        action: Any = None,
        query: Any = None,
        id: Any = None,
        ids: Any = (),
        mentions: Any = False,
        mention: Any = (),
        offset: Any = 0,
    ) -> Result:
        choice = checks.flag("mentions", mentions) or ids_in(mention)
        if checks.choice("action", action, ("preview", "delete")) == "preview":
            return self.forgetting.preview(query, ids_in(id, ids), checks.count("offset", offset, 0, 10**9))
        self._refuse_if_read_only()
        self._refuse_unnamed_pins(self.forgetting.reach(ids_in(id, ids), choice))
        return self.forgetting.delete(ids_in(id, ids), choice)

    def _scratchpad(self, action: Any = None, content: Any = None) -> Result:
        notes = Scratchpad(self._handle, self._scope, self.session)
        action = checks.choice("action", action, ("write", "read", "clear"))
        if action == "read":
            return {"content": defused(notes.read())}
        self._refuse_if_read_only()
        if action == "write":
            notes.write(content)
        else:
            notes.clear()
        return {"status": "written" if action == "write" else "cleared"}

    def _refuse_if_read_only(self) -> None:
        if self._read_only:
            raise InputError("Memory is read-only in cron jobs and subagents. Put it in your result instead.")

    def _refuse_unnamed_pins(self, ids: list[str]) -> None:
        """The previous message counts too: it may have named the fact, and this one only says yes."""
        with self._handle.reader.view(self._scope, turns=False) as view:
            pinned = view.rows([fact for fact in view.by_ids(ids) if fact.pinned])
        for fact in pinned:
            if not any(UserMessage(said).names(fact) for said in (self._user_words, self._earlier_words)):
                raise InputError(
                    f"The user pinned {fact.id} and has not named it, so nothing was deleted. "
                    "Leave it out, or ask them to name it or to use `memflow forget`."
                )

    def _note_use(self, rows: list[Row]) -> None:
        if not self._read_only and (ids := [row.id for row in rows if row.kind != "turn"]):
            try:
                self._handle.capture(events.make(self._scope, Use(ids)))
            except MemflowError as error:  # a full disk must not cost the answer
                logger.warning("memflow: %s", error)


def _checked(name: object, arguments: object, schemas: Sequence[Result]) -> dict[str, Any]:
    """Models send null or "" for what they mean to leave out."""
    known = {schema["name"]: schema["parameters"]["properties"] for schema in schemas}
    if not isinstance(name, str) or name not in known:
        raise InputError(f"There is no tool {name!r:.60}. The tools are: {', '.join(known)}.")
    if not isinstance(arguments, Mapping):
        raise InputError(f"The arguments must be an object with some of: {', '.join(known[name])}.")
    given = {key: value for key, value in arguments.items() if value is not None and value != ""}
    if unknown := [key for key in given if key not in known[name]]:
        raise InputError(
            f"{name} has no argument {unknown[0]!r:.60}. Its arguments are: {', '.join(known[name])}."
        )
    return given


def _more(lines: list[str]) -> Result:
    return {"more": "\n".join(lines)} if lines else {}


def _ids_in(result: Result) -> list[str]:
    """Of the rows whose text a result shows."""
    rows = (row for value in result.values() for row in (value if isinstance(value, list) else [value]))
    return [row["id"] for row in rows if isinstance(row, dict) and "content" in row]
