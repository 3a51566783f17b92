"""The lines of an export. One model both writes and checks each kind, so the two cannot drift apart."""

from __future__ import annotations

import re
from typing import Annotated, Any, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    Field,
    PlainSerializer,
    ValidationError,
    ValidationInfo,
    field_validator,
)

from memflow.errors import InputError
from memflow.records import checks, times
from memflow.records.fact import CHECKS, LISTS, Fact
from memflow.records.scope import Scope
from memflow.transfer.sources import fields

VERSION = 3
MARK = "memflow_export"  # the first line's key, whose value is the version


_AS_ISO = PlainSerializer(lambda seconds: times.moment(seconds).isoformat())
Time = Annotated[float, BeforeValidator(lambda value: fields.moment("it", value)), _AS_ISO]
Name = Annotated[str, BeforeValidator(lambda value: checks.name("it", value, blank=True))]
Who = Annotated[str, BeforeValidator(lambda value: checks.name("it", value))]
Key = Annotated[str, Field(pattern=r"^[A-Za-z0-9_:-]{1,80}$")]
Count = Annotated[int, Field(ge=0, le=10**9)]


class Scoped(BaseModel, frozen=True):
    user: Who
    workspace: Who
    chat: Name = ""

    @property
    def scope(self) -> Scope:
        return Scope(self.user, self.workspace, self.chat)


class Stored(Scoped, frozen=True):
    id: Key
    session_id: Name = ""
    created_at: Time
    ref: Name | None = None
    content: str


class MessageLine(Stored, frozen=True):
    role: Literal["user", "assistant", "tool"]
    speaker: Name = ""
    digest: Key | None = None  # of the text as it was said, where a forget has changed it since
    about: list[Key] = []
    condensed: bool = False
    project: Name | None = None


class FactLine(Stored, Fact, frozen=True):
    """An episode has the same fields."""

    origin: Who
    detailed: bool = False  # a model was asked for its topic, cues and times, and may have given none
    kept: bool = True
    pinned: bool = False
    expires_at: Time | None = None
    retired_at: Time | None = None
    touched_at: Time | None = None
    uses: Count = 0
    sources: list[tuple[Key, Count, Count, Literal["quote", "echo", "inherited"]]] = []
    replaces: list[tuple[Key, Literal["update", "edit", "close"]]] = []

    @field_validator(*CHECKS, mode="before")
    @classmethod
    def _check(cls, value: object, info: ValidationInfo) -> object:
        check = CHECKS[str(info.field_name)]
        if check is checks.day and isinstance(value, str) and re.fullmatch(r"\d{4}(-\d\d)?", value):
            value = f"{value}-01-01"  # a year or a month alone becomes its first day
        return check("it", value)


class LinkLine(BaseModel):
    user: Who
    person: Who


class ForgottenLine(Scoped, frozen=True):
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
    given = {name: value for name, value in values.items() if value or name not in LISTS}
    line = KINDS[kind].model_construct(**given)
    return {"kind": kind, **line.model_dump(exclude_defaults=True)}


def parse(line: dict[str, Any]) -> tuple[str, BaseModel]:
    kind = checks.choice("kind", line.get("kind"), list(KINDS))
    try:
        return kind, KINDS[kind].model_validate(line)
    except ValidationError as error:
        fault = error.errors(include_input=False)[0]
        cause = fault["msg"].removeprefix("Value error, ").partition(". ")[0].rstrip(".")
        raise InputError(f"{fault['loc'][0]}: {cause}. Correct the line, or export again.") from None
