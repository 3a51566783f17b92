"""One chat as the provider follows it: whose it is, which session it is in, and what each hook appends."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hermes_provider import handles
from hermes_provider.caller import Caller, project_of_chat
from hermes_provider.mirror import Mirror
from hermes_provider.takebacks import Takebacks
from hermes_provider.turns import Turns, activity_of
from hermes_provider.unfinished import Unfinished
from hermes_provider.warm_up import WarmUp
from memflow.client.capture import Recorder
from memflow.client.context import Context
from memflow.hermes import frames, transcript
from memflow.hermes.hints import as_typed
from memflow.hermes.transcript import Entry, content_of, entries_of, text_of
from memflow.home.paths import hermes_home
from memflow.records import checks, events, scope
from memflow.records.bodies import Body, Boundary, Message, Turn
from memflow.records.removals import Discard
from memflow.records.scope import Scope
from memflow.text.display import defused

if TYPE_CHECKING:
    from memflow.client.forget_requests import Forgot
    from memflow.client.scratchpad import Scratchpad
    from memflow.tools.toolbox import Toolbox


class Chat:
    """Modules that only read are imported at their first use, which keeps Hermes' start-up short."""

    def __init__(self, session: object, details: Mapping[str, Any], python: str | None) -> None:
        profile = Path(details.get("hermes_home") or hermes_home())
        self.handle = handles.handle_for(self, profile, python)
        self.session = _session(session)
        self._details, self._project = details, project_of_chat(details)
        self._caller = Caller(self.handle, self.session, details)
        self.scope, self._speaker = self._caller.scope, details.get("user_name")
        self.writes = self._caller.is_person
        self.mirror = Mirror(self.handle, profile / "memories", enabled=self.writes)
        self._recorder, self._turns = Recorder(self.handle, self._project), Turns()
        self._unfinished = Unfinished(self.handle, self._turns.captured_early)
        self._tools: dict[Scope, Toolbox] = {}
        self._context = Context(self.handle, self._project, in_hermes=True)
        self._profile, self._platform = profile, details.get("platform")
        self._takebacks = self._new_takebacks()
        self._ended = self._rewound = self._scanned_history = False
        self._warm_up = WarmUp(self.handle, self.scope)

    def start(self) -> None:
        """The worker is started now, so that it is warm by the time of the first message."""
        if self.writes:
            handles.note_interpreter(self.handle.home)
            handles.note_keys(self.handle)
            if os.path.isabs(self.scope.workspace):
                from memflow.client.workspaces import note_checkouts

                note_checkouts(self.handle, self.scope)
            self.handle.wake()
            self.mirror.follow_reset()
            self.mirror.catch_up_in_background(self.scope)
        self._takebacks.start()

    def _new_takebacks(self) -> Takebacks:
        return Takebacks(self.handle, self._profile if self.writes else None, self.session, self._platform)

    def rewound(self) -> None:
        self._unfinished.release()
        self._rewound = self._turns.current.message is not None  # the undone turn is not synced yet
        self._takebacks.rewound()

    def problems(self) -> list[str]:
        from memflow.client.health import problems

        return problems(self.handle) if self.writes else []

    def system_prompt(self, *, has_tools: bool) -> str:
        """Hermes caches it by session id. Where API clients may share an id, the briefing goes with prefetch."""
        if self._caller.shares_session:
            return ""
        return paragraphs(self._advice(), self._context.briefing(self.scope, has_tools=has_tools))

    def _advice(self) -> str:
        """How to link this identity to the owner, if it is likely to be the owner's and is not linked."""
        if self.scope.user == scope.OWNER:
            return ""
        from memflow.client import identities

        if advice := identities.advice(self.scope.user):
            with self.handle.reader.view(self.scope, turns=False) as view:
                if len(view.identities) == 1:
                    return f"If the user misses their memories, tell them: {as_typed(advice, self._profile)}"
        return ""

    def start_turn(
        self, number: object, message: object, author: object, name: object, *, by_bot: bool
    ) -> None:
        if author and self.scope.chat:  # in a shared thread the speaker changes
            self.scope, self._speaker = self._caller.scope_of(author), name or self._speaker
        if self._caller.shares_session and number == 1:  # an earlier chat may have had this id
            self._clear_context("reset")
        text = text_of(message)
        self._recorder.start_turn(text, by_bot=by_bot)
        self._turns.start(text, by_bot=by_bot)
        self._turns.current.shown += self._context.briefed
        self._ended = self._rewound = False
        if self.writes:
            self._hold(text)
        self.mirror.follow_reset()

    def _hold(self, text: str) -> None:
        """Hermes never syncs a turn that is interrupted or fails, so its message goes to disk now."""
        message = transcript.message("user", text)
        messages = [message] if message and not self._turns.is_captured(message) else []
        event = self._recorder.screened(events.make(self.scope, Turn(messages), self.session))
        if self._unfinished.release_before(event):
            self._takebacks.rewound()  # what was interrupted may have been undone since
        self._takebacks.before_turn()
        self._unfinished.hold(text, message, event)

    def prefetch(self, query: object, *, has_tools: bool) -> tuple[str, int]:
        """The text to add to the message, and how many memories it holds."""
        if not self._caller.may_recall:
            return self._advice(), 0
        briefing, text, ids = "", "", list[str]()
        if self._caller.shares_session:  # its system prompt has no briefing
            briefing, ids = self._context.briefing(self.scope, has_tools=has_tools), self._context.briefed
        if message := self._recorder.secrets.hidden(frames.own_words(text_of(query))):
            with self._warm_up.searching() as grace_s:
                text, found = self._context.prefetch(
                    self.scope, self.session, message, has_tools=has_tools, grace_s=grace_s
                )
            ids += found
        self._turns.current.shown += ids
        return paragraphs(briefing, text), len(ids)

    def call_tool(self, name: object, arguments: object) -> dict[str, Any]:
        from memflow.tools.toolbox import Toolbox

        if not self._caller.may_recall:
            return {"error": f"This chat has no long-term memory. {self._advice()}"}
        if self.scope not in self._tools:
            self._tools[self.scope] = Toolbox(
                self.handle, self.scope, self.session, read_only=not self.writes, project=self._project
            )
        tools, turn = self._tools[self.scope], self._turns.current
        if isinstance(arguments, Mapping):
            arguments = {key: self._hidden(value) for key, value in arguments.items()}
        user_words = "" if turn.by_bot else frames.own_words(turn.message or "")
        result = tools.call(name, arguments, user_words=user_words)
        turn.shown += tools.shown
        self._context.add(tools.shown)
        turn.forgot += tools.forgetting.forgot
        turn.about += tools.forgetting.previewed
        turn.remembered += tools.remembered
        if tools.forgetting.forgot:
            self._hide_request(tools.forgetting.forgot)
        elif tools.forgetting.previewed and (early := self._turns.note_forgetting()):
            self._append(Discard(ids=early))  # a preview's turn is not kept, but its start was logged early
        return result

    def _hide_request(self, forgot: Sequence[Forgot]) -> None:
        """The turn may never be synced, so its message is stored now, less what repeats the secret."""
        from memflow.client.forget_requests import hide_stored_request

        self._unfinished.store_current()
        hide_stored_request(self.handle, self.scope, self._turns.note_forgetting(), forgot)

    def _hidden(self, value: object) -> object:
        return self._recorder.secrets.hidden(value) if isinstance(value, str) else value

    def sync_turn(
        self, user: object, assistant: object, session: object, author: object, messages: object
    ) -> None:
        if not self.writes:
            return
        user_id = author.get("id") if isinstance(author, Mapping) and self.scope.chat else None
        speaker = self._caller.scope_of(user_id) if user_id else self.scope
        where = self.session if not session or session == self.session else _session(session)
        asked, reply = text_of(user), text_of(assistant)
        entries = self._read_transcript(messages)
        if isinstance(author, Mapping) and author.get("is_bot"):
            self._recorder.note_bot(asked)
        unsynced = self._unfinished.finish(asked)
        turn, activity = self._turns.finish(asked), activity_of(entries, asked, reply)
        calls = (turn.steps | activity.steps).values()
        said = self._recorder.turn_messages([asked, *activity.steers], calls, reply, turn.delegations)
        if said := self._turns.without_early(said):
            body = Turn(said, about=turn.about, remembered=turn.remembered, shown=turn.shown)
            self._recorder.append(event := events.make(speaker, body, where), turn.forgot)
            self._turns.note_delegations(activity, event, turn.forgot)
        if unsynced and entries:
            self._capture_missed_words(entries, asked, unsynced)
        if self._rewound:  # the /undo may have overtaken this sync
            self._rewound = False
            self._takebacks.rewound()
        if self._ended:  # a one-shot run can end before its last turn is synced
            self._append(Boundary("end"), where)
        if where == self.session:
            self._takebacks.synced(messages, asked, reply)
        self.mirror.catch_up(self.scope)

    def after_turn(self) -> None:
        """What `sync_turn` put off. Should Hermes not call this, it is done in the background."""
        self._takebacks.check_if_due()

    def _read_transcript(self, messages: object) -> list[Entry]:
        """The first transcript is scanned for secrets: a resumed chat may have told one to another process."""
        entries = entries_of(messages)
        if entries and not self._scanned_history:
            self._scanned_history = True
            for entry in entries:
                if entry.get("role") in ("user", "assistant"):
                    self._recorder.secrets.hear("earlier", content_of(entry))
        return entries

    def _capture_missed_words(self, entries: Sequence[Entry], asked: str, unsynced: int) -> None:
        """What no hook carried of the turns that were not synced: a caption, or words said while one ran."""
        from hermes_provider.uncaptured import turns_before

        for missed in self._missed(turns_before(entries, asked, unsynced)):
            self._capture([message for message in missed if message.role == "user"])

    def _missed(self, entries: Sequence[Entry]) -> list[list[Message]]:
        from hermes_provider.uncaptured import missed_turns

        keep_steps = self.handle.settings().capture_steps
        with self.handle.reader.view(self.scope, depth=0) as view:
            return missed_turns(
                view, self.session, entries, self._turns, self._speaker, keep_steps=keep_steps
            )

    def file_written(self, action: object, target: object, content: object, metadata: object) -> None:
        added = self.mirror.written(self.scope, action, target, content, metadata, self.session)
        self._turns.current.remembered += added

    def delegated(self, task: object, result: object) -> None:
        """Neither half is the user's word, so both are stored as the assistant's, in the turn that asked."""
        task, result = text_of(task), text_of(result)
        said = events.message("assistant", f"Delegated task: {task}\nResult: {result}")
        if not (self.writes and said and (task or result)):
            return
        if asked := self._turns.delegator_of(task):
            body = Turn([said], about=asked.event.body.about)
            self._recorder.append(asked.event._replace(body=body), asked.forgot)
            return
        self._unfinished.withdraw_current()
        self._capture(self._turns.with_its_request(said))

    def before_compression(self, messages: object) -> str:
        """Gives the scratchpad, for Hermes to put into its summary."""
        if self.writes and isinstance(messages, list | tuple):
            entries = self._read_transcript(messages)
            self._unfinished.withdraw_current()  # it is in the transcript, and is captured in its place
            for missed in self._missed(entries):
                self._capture(missed)
                self._turns.captured_early(missed)
        self._clear_context("compression")
        notes = self._scratchpad().read()
        return (
            f"Keep these notes for the current task (memflow_scratchpad):\n{defused(notes)}" if notes else ""
        )

    def end(self) -> None:
        self._ended = True
        self._unfinished.release()
        self._append(Boundary("end"))
        self._takebacks.check()
        self.mirror.catch_up(self.scope)

    def switch(self, session: object, *, reset: bool, reason: object) -> None:
        new, notes = _session(session) or self.session, self._scratchpad()
        compressed = reason == "compression"
        self._unfinished.release()
        self._append(Boundary("switch"))
        moved = reset or new != self.session
        old, self.session, self._ended = self.session, new, False
        if moved:
            self._takebacks.check()
            self._tools, self._takebacks = {}, self._new_takebacks()
            self._takebacks.start()
        if moved and not compressed:  # a resumed session goes back to its own folder
            self._project = self._recorder.project = project_of_chat(self._details)
            self._context = Context(self.handle, self._project, in_hermes=True)
        if compressed or (reset and new == old):
            self._clear_context("compression" if compressed else "reset")
        if self.writes and reset:
            notes.clear()
        elif self.writes and new != old and reason in ("compression", "branch"):
            notes.copy_to(new)

    def finish(self) -> None:
        self._unfinished.release()
        self.mirror.wait()
        self._takebacks.check()
        if self.writes and self.handle.home.outbox.exists():
            self.handle.nudge()
        handles.release(self)

    def _clear_context(self, reason: str) -> None:
        self._context.compressed()
        self._turns.current.shown = self._context.briefed
        self._append(Boundary(reason, clears_context=True))

    def _scratchpad(self) -> Scratchpad:
        from memflow.client.scratchpad import Scratchpad

        return Scratchpad(self.handle, self.scope, self.session)

    def _capture(self, messages: list[Message]) -> None:
        if messages:
            self._recorder.append(events.make(self.scope, Turn(messages), self.session))

    def _append(self, body: Body, session: str | None = None) -> None:
        if self.writes:
            self.handle.capture(events.make(self.scope, body, self.session if session is None else session))


def paragraphs(*texts: str) -> str:
    return "\n\n".join(filter(None, texts))


def _session(id: object) -> str:
    return checks.name("session_id", "" if id is None else str(id)[: checks.NAME_CHARS], blank=True)
