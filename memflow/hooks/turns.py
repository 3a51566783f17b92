"""What the hooks store of a session: each prompt as it is sent, and then its steps and its reply."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from memflow.client.capture import Recorder
from memflow.hermes import transcript
from memflow.records import events
from memflow.records.bodies import Body, Boundary, Message, Turn

if TYPE_CHECKING:
    from memflow.hooks.forgets import ForgetCalls
    from memflow.hooks.session import Session
    from memflow.transfer.sources.agent_logs import AgentTurn


class Turns:
    def __init__(self, session: Session) -> None:
        self._session, self._state = session, session.state
        self._recorder = Recorder(session.handle)
        self._recorder.secrets = session.secrets

    def store_prompt(self, words: str, shown: Sequence[str]) -> None:
        waiting = self._state.setdefault("prompts", [])
        for message in map(self._recorder.secrets.without, self._recorder.turn_messages([words], (), "")):
            if not waiting or waiting[-1][0] != message.digest:  # else it is a failed prompt, sent again
                self._store([message], shown)
                waiting.append([message.digest, message.id])
                self._state["previous"] = message.id

    def note_compaction(self) -> None:
        self._append(Boundary("compression", clears_context=True))

    def end_session(self) -> None:
        self.finish()
        self._append(Boundary("end"))

    def finish(self, reply: str = "") -> None:
        """Store the steps and the reply. The transcript may lag behind the `reply`, or be missing."""
        waiting: list[list[str]] = self._state.pop("prompts", [])
        # Another hook may send the agent back to work, so that it stops twice for one prompt.
        stopped, self._state["stopped"] = self._state.get("stopped"), events.digest(reply)[:4]
        if not (waiting or reply) or stopped == self._state["stopped"]:
            return
        self._session.reread_secrets()
        may_leak = self._state.get("secrets") and not self._recorder.secrets.has_announced()
        turns = self._turns_since([digest for digest, _ in waiting], reply)
        turns = [turn for turn in turns if not (stopped and turn.said)]
        for turn in turns:
            self._store_turn(turn, waiting, reply if turn is turns[-1] else "")
        if not (turns or may_leak):
            self._store(self._recorder.turn_messages([], (), reply))
        self._session.note_secrets(reply)
        self._session.save()

    def _turns_since(self, prompts: list[str], reply: str) -> list[AgentTurn]:
        if not self._session.transcript:
            return []
        from memflow.hooks.transcripts import last_turns

        turns = last_turns(self._session.agent, self._session.transcript, prompts)
        first, unmatched = len(turns), list(prompts)
        for index in reversed(range(len(turns))):
            for line in turns[index].said if unmatched else ():
                if digest := _among(line.text, unmatched):
                    unmatched.remove(digest)
                    first = index
        if turns and reply and _ends_with(turns[-1], reply):
            first = min(first, len(turns) - 1)
        return turns[first:]

    def _store_turn(self, turn: AgentTurn, waiting: list[list[str]], reply: str) -> None:
        """`waiting` has the digest and id of each prompt that is stored. This turn's are taken out of it."""
        said, ids = [], []
        for line in turn.said:
            self._recorder.start_turn(line.text)
            digests = [digest for digest, _ in waiting]
            if digest := _among(line.text, digests):
                ids.append(waiting.pop(digests.index(digest))[1])
            else:
                self._session.note_secrets(line.text)
                said.append(line.text)
        if reply and waiting and said and not (ids or turn.needs_reply):
            # The transcript has the stored prompt in another form than the hook was given.
            said, ids = said[1:], [waiting.pop()[1]]
        forgets = None
        if turn.forgets:  # the request names what was to go, and so may the reply
            from memflow.hooks.forgets import ForgetCalls

            forgets = ForgetCalls(self._session.handle, self._session.scope, turn.calls.values())
            forgets.hide_prompts(ids)
        if turn.is_unanswered_command or (forgets and forgets.is_erased):
            return
        is_whole = not reply or _ends_with(turn, reply)
        messages = self._recorder.turn_messages(
            said, turn.calls.values(), turn.reply_text if is_whole else reply
        )
        key = turn.key(self._session.scope.user) if is_whole or turn.calls else None
        self._store(messages, key=key, forgets=forgets)

    def _store(
        self,
        messages: list[Message],
        shown: Sequence[str] = (),
        key: str | None = None,
        forgets: ForgetCalls | None = None,
    ) -> None:
        if messages:
            about, forgot = (forgets.about, forgets.forgot) if forgets else ([], [])
            turn = Turn(messages, about=about, shown=shown, project=self._session.project)
            event = events.make(self._session.scope, turn, self._session.id)
            self._recorder.append(event._replace(key=key), forgot)

    def _append(self, body: Body) -> None:
        self._session.handle.capture(events.make(self._session.scope, body, self._session.id))


def _among(text: str, digests: Sequence[str]) -> str | None:
    return next((digest for digest in transcript.digests("user", text) if digest in digests), None)


def _ends_with(turn: AgentTurn, reply: str) -> bool:
    return bool(turn.replies) and "".join(turn.reply_text.split()).endswith("".join(reply.split()))
