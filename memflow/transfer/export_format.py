"""The lines of an export. One model both writes and checks each kind, so the two cannot drift apart."""

from __future__ import annotations

from datetime import date
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, Field, PlainSerializer, ValidationError

from memflow.errors import InputError
from memflow.records import checks, times
from memflow.records.rows import CATEGORIES, DEFAULT_IMPORTANCE
from memflow.records.scope import Scope
from memflow.text.redact import redact
from memflow.transfer.sources import fields

VERSION = 3
MARK = "memflow_export"  # the first line's key, whose value is the version


def _iso(seconds: float) -> str:
    return times.moment(seconds).isoformat()


def _whole_day(text: str) -> str:
    return date.fromisoformat(f"{text}-01-01"[:10]).isoformat()


Time = Annotated[float, BeforeValidator(lambda value: fields.moment("it", value)), PlainSerializer(_iso)]
Name = Annotated[str, BeforeValidator(lambda value: checks.name("it", value, blank=True))]
Who = Annotated[str, BeforeValidator(lambda value: checks.name("it", value))]
Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_:-]{1,80}$")]
# A year or a month alone becomes its first day.
Day = Annotated[str, Field(pattern=r"^\d{4}(-\d\d){0,2}$"), AfterValidator(_whole_day)]
Phrase = Annotated[
    str, AfterValidator(lambda value: redact(checks.text("it", value, checks.FACT_CHARS, blank=True)))
]
Count = Annotated[int, Field(ge=0, le=10**9)]


class Placed(BaseModel):
    user: Who
    workspace: Who
    chat: Name = ""

    @property
    def scope(self) -> Scope:
        return Scope(self.user, self.workspace, self.chat)


class Stored(Placed):
    id: Key
    session_id: Name = ""
    created_at: Time
    ref: Name | None = None
    content: str


class MessageLine(Stored):
    role: Literal["user", "assistant", "tool"]
    speaker: Name = ""
    digest: Key | None = None  # of the text as it was said, where a forget has changed it since
    about: list[Key] = []
    condensed: bool = False


class FactLine(Stored):
    """An episode has the same fields."""

    origin: Who
    category: Annotated[str, AfterValidator(lambda value: checks.choice("it", value, CATEGORIES))] = "general"
    tags: Annotated[list[str], AfterValidator(checks.tags)] = []
    importance: Annotated[float, Field(ge=0, le=1)] = DEFAULT_IMPORTANCE
    event_date: Day | None = None
    event_end: Day | None = None
    cues: list[Phrase] = []
    cued: bool = False  # a model was asked for them, and may have given none
    entities: list[Phrase] = []
    open: list[Phrase] = []
    kept: bool = True
    pinned: bool = False
    expires_at: Time | None = None
    retired_at: Time | None = None
    touched_at: Time | None = None
    uses: Count = 0
    sources: list[tuple[Key, Count, Count, Literal["quote", "echo"]]] = []
    replaces: list[tuple[Key, Literal["update", "edit", "close"]]] = []


class LinkLine(BaseModel):
    user: Who
    person: Who


class ForgottenLine(Placed):
    keys: list[Key]
    erases: bool = False  # someone asked for it, unlike retention, so it holds for any copy


class OmittedLine(BaseModel):
    user: Who
    session_id: Name = ""
    digests: list[Key]


class EndLine(BaseModel):
    """Shows that the file was not cut short."""


KINDS: dict[str, type[BaseModel]] = {
    "link": LinkLine,
    "turn": MessageLine,
    "forgotten": ForgottenLine,
    "omitted": OmittedLine,
    "fact": FactLine,
    "episode": FactLine,
    "end": EndLine,
}


def dump(kind: str, **values: Any) -> dict[str, Any]:
    """Unchecked: what a home holds is written as it is."""
    line = KINDS[kind].model_construct(**values)
    return {"kind": kind, **line.model_dump(exclude_defaults=True)}


def parse(line: dict[str, Any]) -> tuple[str, BaseModel]:
    kind = checks.choice("kind", line.get("kind"), list(KINDS))
    try:
        return kind, KINDS[kind].model_validate(line)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = fault["msg"].removeprefix("Value error, ").partition(". ")[0].rstrip(".")
        raise InputError(f"{fault['loc'][0]}: {cause}. Correct the line, or export again.") from None
