"""The hooks that Hermes calls. Each hands over to the chat, and none lets an exception out."""

from __future__ import annotations

import json
import logging
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, NamedTuple, ParamSpec, TypeVar

from hermes_provider import panels
from hermes_provider.chat import Chat, paragraphs
from memflow.errors import MemflowError, describe
from memflow.hermes.hints import as_typed
from memflow.tools.schemas import GUIDE, SCHEMAS

if TYPE_CHECKING:
    MemoryProvider = object
else:
    try:
        from agent.memory_provider import MemoryProvider
    except ModuleNotFoundError:  # outside Hermes, the hooks work all the same
        MemoryProvider = object

P = ParamSpec("P")
T = TypeVar("T")
logger = logging.getLogger("memflow")
_GUIDE_WITHOUT_TOOLS = GUIDE.partition("\n")[0]
_TELL_THE_USER = (
    "Long-term memory is degraded, so it may miss things. Tell the user so in one sentence, "
    "and that `memflow status` shows the owner why."
)


class RecallStatus(NamedTuple):
    """What newer versions of Hermes show after a prefetch."""

    provider_label: str
    count: int  # type: ignore[assignment]
    glyph: str = "🧠"


Hook = Callable[Concatenate["MemflowProvider", P], T]


def _hook(fallback: T) -> Callable[[Hook[P, T]], Hook[P, T]]:
    def guard(hook: Hook[P, T]) -> Hook[P, T]:
        @wraps(hook)
        def guarded(self: MemflowProvider, /, *args: P.args, **kwargs: P.kwargs) -> T:
            try:
                return hook(self, *args, **kwargs)
            except Exception as error:
                logger.warning("memflow: %s failed. %s", hook.__name__, describe(error))
                self._warn(describe(error))
                if kwargs.get("require_checkpoint"):
                    raise  # the user asked that compression wait for a durable copy
                return fallback

        return guarded

    return guard


class MemflowProvider(MemoryProvider):
    name = "memflow"
    pre_compress_checkpoint_api_version = 2

    def __init__(self, python: str | None = None) -> None:
        self._python = python
        self._started: Chat | None = None
        self._on_warning: Callable[[str], object] | None = None
        self._profile = Path()
        self._warned = False
        self._notice = ""  # for the model to pass on
        self._has_tools = True
        self._recalled = 0

    @property
    def _chat(self) -> Chat:
        if self._started is None:
            raise MemflowError("memflow did not start in this chat. Run `hermes memflow doctor`.")
        return self._started

    def _warn(self, problem: str) -> None:
        if self._warned:
            return
        self._warned = True
        message = as_typed(
            f"memflow: memory is degraded. {problem} `memflow status` has details.", self._profile
        )
        logger.warning("%s", message)
        if not self._on_warning:  # outside a terminal anyone may be chatting, so no cause is named
            self._notice = as_typed(_TELL_THE_USER, self._profile)
            return
        try:
            self._on_warning(message)
        except Exception as error:  # noqa: BLE001 - the host's own callback
            logger.warning("memflow: the warning could not be shown. %s", describe(error))

    def _check_health(self) -> None:
        if not self._warned and (problems := self._chat.problems()):
            self._warn(problems[0])

    def is_available(self) -> bool:
        return True

    @_hook(None)
    def initialize(self, /, session_id: object = "", **details: Any) -> None:
        self._on_warning, self._started = details.get("warning_callback"), None
        self._profile = Path(details.get("hermes_home") or "")
        self._started = Chat(session_id, details, self._python)
        self._started.start()

    def get_tool_schemas(self) -> list[dict[str, Any]]:
        # Hermes asks before `initialize` to route calls, and after it only if the model is to get the tools.
        self._has_tools = self._started is not None
        return list(json.loads(json.dumps(SCHEMAS)))  # a copy, since Hermes adapts schemas to each model

    @_hook(_GUIDE_WITHOUT_TOOLS)
    def system_prompt_block(self, /, **_: object) -> str:
        guide = GUIDE if self._has_tools else _GUIDE_WITHOUT_TOOLS
        return paragraphs(
            guide, self._started.system_prompt(has_tools=self._has_tools) if self._started else ""
        )

    @_hook(None)
    def on_turn_start(self, /, turn_number: object = 0, message: object = "", **details: Any) -> None:
        self._recalled = 0
        author, name = details.get("author_id"), details.get("author_name")
        self._chat.start_turn(turn_number, message, author, name, by_bot=bool(details.get("author_is_bot")))
        self._check_health()

    @_hook("")
    def prefetch(self, /, query: object = "", session_id: object = "", **_: object) -> str:
        self._recalled = 0
        text, self._recalled = self._chat.prefetch(query, has_tools=self._has_tools)
        notice, self._notice = self._notice, ""
        return paragraphs(notice, text)

    def recall_status(self) -> RecallStatus | None:
        return RecallStatus(self.name, self._recalled) if self._recalled else None

    @_hook(None)
    def queue_prefetch(self, /, query: object = "", session_id: object = "", **_: object) -> None:
        """Recall is for the current message, so nothing is fetched ahead. Hermes calls this in the background."""
        self._chat.after_turn()
        self._check_health()

    @_hook(None)
    def sync_turn(
        self,
        /,
        user_content: object = "",
        assistant_content: object = "",
        session_id: object = "",
        **details: Any,
    ) -> None:
        author, messages = details.get("turn_author"), details.get("messages")
        self._chat.sync_turn(user_content, assistant_content, session_id, author, messages)

    @_hook(
        json.dumps(
            {"error": "memflow did not start in this chat. Ask the user to run `hermes memflow doctor`."}
        )
    )
    def handle_tool_call(self, /, tool_name: object, args: object = None, **_: object) -> str:
        result = self._chat.call_tool(tool_name, {} if args is None else args)
        for key in result.keys() & {"error", "tell_user", "reopen"}:  # these name commands
            result[key] = as_typed(result[key], self._profile)
        return json.dumps(result, ensure_ascii=False)

    @_hook("")
    def on_pre_compress(self, /, messages: object = (), **_: object) -> str:
        return self._chat.before_compression(messages)

    @_hook(None)
    def on_session_end(self, /, messages: object = (), **_: object) -> None:
        """The transcript is not read: it can be another session's."""
        self._chat.end()

    @_hook(None)
    def on_session_switch(self, /, new_session_id: object = "", **details: Any) -> None:
        if details.get("rewound"):
            self._chat.rewound()
        self._chat.switch(new_session_id, reset=bool(details.get("reset")), reason=details.get("reason"))

    @_hook(None)
    def on_memory_write(
        self, /, action: object, target: object, content: object = "", metadata: object = None, **_: object
    ) -> None:
        self._chat.file_written(action, target, content, metadata)

    @_hook(None)
    def on_delegation(self, /, task: object = "", result: object = "", **_: object) -> None:
        self._chat.delegated(task, result)

    @_hook(None)
    def shutdown(self) -> None:
        """Every append is already on disk. The home's files are closed with its last chat."""
        if self._started:
            self._started.finish()

    def get_config_schema(self) -> list[dict[str, Any]]:
        return panels.setup_fields()

    def save_config(self, values: dict[str, Any], hermes_home: str) -> None:
        """A bad value raises, because the set-up screens show that error to the user."""
        panels.save(values, hermes_home)

    @_hook(dict[str, str]())
    def get_status_config(self, provider_config: object = None) -> dict[str, str]:
        return panels.summary()
