"""What each kind of event says, besides those of removals.py. A field's name is its key in the stored JSON."""

# No `from __future__ import annotations`: NamedTuple would compile each one, on Hermes' start-up.
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from memflow.legacy.events import Restore as Restore
from memflow.legacy.events import Wipe
from memflow.records.fact import Fact
from memflow.records.record import Record
from memflow.records.removals import (
    Discard,
    Erase,
    EraseCopy,
    Forget,
    ForgetImported,
    ForgetSession,
    ForgetUser,
    Removal,
    Trash,
)
from memflow.records.rows import LIVE

# Lists that came from JSON and tuples that came from code are read alike.
Pairs = Sequence[Sequence[str]]
Parts = Sequence[tuple[str, int, int]]  # each a row's id, and the span of its text that a job covers
_NONE: Mapping[str, Any] = {}


class Message(NamedTuple):
    """With no text it was erased. With no id it was never stored, and the digest keeps it out."""

    digest: str
    id: str = ""
    role: str = ""
    text: str = ""
    speaker: str = ""
    ref: str | None = None


class Quote(NamedTuple):
    """The span of a message that a memory came from. `rows.Source` explains `how`."""

    turn: str
    start: int
    stop: int
    how: str = "quote"


class Turn(NamedTuple):
    messages: Sequence[Message]
    extract: bool = True
    about: Sequence[str] = ()  # what a forget preview in this turn found
    remembered: Sequence[str] = ()  # facts that the agent stored in this turn
    shown: Sequence[str] = ()  # memories that were put before the model
    condensed: bool = False
    bulk: bool = False  # one of many that were added at once, which wait behind live turns
    project: str | None = None  # the repository that it was said in


class Remember(Fact, Record):
    """A new fact or episode. store/sql/memory.sql explains the fields that are columns."""

    __slots__ = ()

    id: str
    content: str = ""  # empty once erased
    origin: str = "manual"
    kind: str = "fact"
    exact: bool = False  # a row of its own, even if a stored fact has the same words
    detailed: bool = False  # a model was asked for its topic, cues and times
    ref: str | None = None
    kept: bool = True
    pinned: bool = False
    expires: float | None = None
    retired: float | None = None
    uses: int = 0
    repeats: int | None = None  # unset, they are counted from the sources
    touched: float | None = None
    shelf: int = LIVE
    mark: int = 0
    sources: Sequence[Quote] = ()
    replaces: Pairs = ()  # (id, how)
    inherits: Sequence[str] = ()  # the details that a correction takes from the fact that it replaces
    aliases: Sequence[str] = ()  # other ids that it answers to
    basis: int | None = None  # how far its author had read the log: a later erasure of its sources voids it


# New values for any field of `Fact`, or for `pinned`, `expires`, `retired` or `kept`.
# `closed` lists positions in an episode's open work.
Details = dict[str, Any]


class Amend(NamedTuple):
    id: str
    details: Details


class Reopen(NamedTuple):
    """A closed fact holds again."""

    id: str


class Use(NamedTuple):
    """A tool recalled or read these."""

    ids: Sequence[str]


class Untrash(NamedTuple):
    """These entries leave the trash. That restores them, unless an `Erase` has just erased them."""

    names: Sequence[str]


class Mentions(NamedTuple):
    """Where other text may tell what was forgotten, likeliest first. It is kept for a person to choose from."""

    roots: Sequence[str]  # the ids or the session that the forget named
    found: Sequence[tuple[str, Sequence[Sequence[int]], Sequence[str]]]  # (id, spans, phrases)


class Note(NamedTuple):
    """A line of the scratchpad."""

    text: str


class Boundary(NamedTuple):
    """A session ended, switched or was compressed."""

    reason: str = ""
    clears_context: bool = False


class Link(NamedTuple):
    person: str  # the identity that the event's user joins


class Checkout(NamedTuple):
    """The event's workspace is a clone or worktree of this repository. Those of one repository share their memory."""

    repository: str


class Selection(NamedTuple):
    """The messages of a replay."""

    session: str | None = None
    since: float | None = None
    until: float | None = None

    def holds(self, session: str, at: float) -> bool:
        in_period = (self.since is None or at >= self.since) and (self.until is None or at <= self.until)
        return in_period and self.session in (None, session)


class Command(NamedTuple):
    name: str  # replay, rollback, retry, reindex, compact, purge or sleep
    selection: Sequence[str | float | None] = ()


# The rest are the worker's decisions. `staged` ones belong to a replay, and wait for its swap.


class Repeat(NamedTuple):
    """A known fact was said again."""

    id: str
    sources: Sequence[Quote]
    staged: bool = False
    first_said: float | None = None  # set if that was before the fact's own time


class Replace(NamedTuple):
    """A fact cannot hold together with its targets."""

    id: str
    targets: Pairs = ()  # (id, how)
    staged: bool = False
    declined: Sequence[str] = ()  # offered to a replay's model, which did not name them


class Reject(NamedTuple):
    """A claim that did not become a fact."""

    id: str
    reason: str
    turns: Sequence[str]  # the messages that the model read; erasing from any of them erases this
    content: str = ""
    quote: str = ""
    category: str = "general"
    details: Mapping[str, Any] = _NONE  # its other fields of `Fact`, in case it is accepted


class Done(NamedTuple):
    """LLM jobs that are finished, or with `error` given up."""

    task: str
    parts: Parts = ()
    error: str = ""
    compare: Pairs = ()  # (a new fact, one that it may replace)


class Swap(NamedTuple):
    """A replay's staged facts go live."""

    pairs: Sequence[tuple[str, str | None]]  # (a fact that leaves, the one that takes its place)
    dropped: Sequence[str] = ()  # staged facts that a pinned or edited one already stands for


class Erased(NamedTuple):
    """An event of any kind of which nothing is left."""


Body = (
    Turn | Remember | Amend | Reopen | Use
    | Forget | ForgetSession | ForgetUser | ForgetImported | Erase | EraseCopy | Discard | Trash | Untrash | Mentions
    | Note | Boundary | Link | Checkout | Command
    | Repeat | Replace | Reject | Done | Swap | Restore | Wipe | Erased
)  # fmt: skip
KINDS: dict[str, type[Body]] = {body.__name__.lower(): body for body in Body.__args__}
REMOVALS = tuple(name for name, body in KINDS.items() if issubclass(body, Removal))
