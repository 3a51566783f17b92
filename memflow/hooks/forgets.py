"""What a turn previewed and forgot. The tool runs in the MCP server, so a hook has only the ids in its calls."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

from memflow.client.forget_requests import Forgot, hide_stored_request
from memflow.client.handle import Handle
from memflow.client.mentions import subjects_of
from memflow.forgetting import plan as plans
from memflow.forgetting.preview import trashing
from memflow.hermes.steps import Step
from memflow.hermes.transcript import is_forget_call
from memflow.records.removals import Trash
from memflow.records.scope import Scope
from memflow.store.outbox import log


class ForgetCalls:
    def __init__(self, handle: Handle, scope: Scope, steps: Iterable[Step]) -> None:
        self._handle, self._scope = handle, scope
        calls = [step for step in steps if is_forget_call([step.tool, step.input])]
        named = _words(call.input for call in calls if "delete" in str(call.input))
        handle.outbox.absorb_spool()  # the prompt may be there
        with handle.reader.whole_view(scope, with_trash=True) as view:
            self.about = [row.id for row in view.by_ids(_words(call.output for call in calls))]
            entries = log.of_kind(view.outbox, Trash, 0) if named and view.outbox else []
            # A delete that was refused has no entry.
            ids = sorted(named & {id for it in entries if it.body.reason == "agent" for id in it.body.roots})
            rows = view.named(ids)
            texts = [subject.text for subject in subjects_of(plans.forgetting(view, rows))]
        self.forgot = [Forgot(ids, texts)] if ids else []
        self.is_erased = len(rows) < len(ids)  # then no wording is left to tell the request from the news

    def hide_prompts(self, ids: Sequence[str]) -> None:
        if self.is_erased:
            with self._handle.reader.whole_view(self._scope) as view:
                rows = view.by_ids(ids)
                added = trashing(plans.undoing(view, rows), "request") if rows else []
            self._handle.append(added)
        elif self.forgot:
            hide_stored_request(self._handle, self._scope, ids, self.forgot)


def _words(texts: Iterable[object]) -> set[str]:
    return {word for text in texts for word in re.findall(r"[\w-]+", str(text))}
