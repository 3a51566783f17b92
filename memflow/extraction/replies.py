"""What a model's replies say, as checked values. Keys that a call did not ask for are ignored."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, BeforeValidator, StringConstraints, ValidationError, model_validator

from memflow.errors import InputError
from memflow.extraction import lenient
from memflow.models.failures import Unreadable
from memflow.records.fact import CHECKS, DEFAULT_IMPORTANCE, Fact
from memflow.text.clean import one_line, scrub
from memflow.text.redact import redact

# What models write in place of the keys that they were asked for.
_OTHER_NAMES = {
    "content": ("fact", "text", "memory", "statement"),
    "quote": ("evidence", "source", "quotes", "excerpt"),
    "category": ("kind", "type"),
    "event_date": ("date",),
    "replaces": ("supersedes",),
}
_NOT_FACTS = {"open", "closed", "error", "errors", "supported", "secrets"}  # keys of other lists


def _phrases(value: object) -> list[str]:
    items = value if isinstance(value, list) else [value]
    texts = (redact(one_line(scrub(item))) for item in items if isinstance(item, str))
    return list(dict.fromkeys(filter(None, texts)))


def _labels(value: object) -> list[str]:
    return [label.upper() for text in _phrases(value) for label in re.findall(r"\b[A-Za-z]\d+\b", text)]


def _entities(value: object) -> list[str]:
    """Each as "Name" or "Name (alias, alias)"."""
    items = value if isinstance(value, list) else [value]
    return _phrases([_with_aliases(item) if isinstance(item, dict) else item for item in items])


def _with_aliases(entity: dict[str, Any]) -> str:
    name, aliases = "".join(_phrases(entity.get("name"))), _phrases(entity.get("aliases"))
    return f"{name} ({', '.join(aliases)})" if name and aliases else name


def _importance(value: object) -> float:
    try:
        number = float(str(value))
    except ValueError:
        return DEFAULT_IMPORTANCE
    return min(1.0, max(0.0, number)) if math.isfinite(number) else DEFAULT_IMPORTANCE


def _text(tidy: Callable[[str], str]) -> BeforeValidator:
    def read(value: object) -> object:
        first = value[0] if isinstance(value, list) and value else value
        return tidy(scrub(first)).strip() if isinstance(first, str) else first or ""

    return BeforeValidator(read)


# How a model's value is read, where that is more forgiving than the field's own check.
_READERS: dict[str, Callable[[object], object]] = {
    "tags": lambda value: [tag[:60] for tag in _phrases(value)[:8]],
    "importance": _importance,
    "cues": _phrases,
    "entities": _entities,
}
_NOT_THE_MODELS = ("project", "open")  # fields that a claim cannot set


class Claim(BaseModel, Fact, frozen=True):
    """A fact as a model states it. A bad optional field takes its default; it does not cost the fact."""

    content: Annotated[str, StringConstraints(min_length=1, max_length=4_000), _text(redact)]
    quote: Annotated[str, _text(str)] = ""
    everywhere: Annotated[bool, BeforeValidator(lambda value: str(value).lower() == "true")] = False
    replaces: Annotated[list[str], BeforeValidator(_labels)] = []
    repeats: Annotated[list[str], BeforeValidator(_labels)] = []

    @model_validator(mode="before")
    @classmethod
    def _read_fields(cls, given: object) -> object:
        if not isinstance(given, dict):
            return given
        fields = {name: value for name, value in given.items() if name not in CHECKS}
        for name in (given.keys() & CHECKS).difference(_NOT_THE_MODELS):
            with suppress(InputError):
                fields[name] = (
                    _READERS[name](given[name]) if name in _READERS else CHECKS[name](name, given[name])
                )
        if fields.get("event_end") and fields["event_end"] < (fields.get("event_date") or ""):
            del fields["event_end"]
        return fields


class Verdict(NamedTuple):
    """On one of the facts that were compared. All are labels."""

    label: str
    replaces: list[str]
    repeats: list[str]


class Summary(NamedTuple):
    text: str
    open: list[str]
    closed: list[str]  # labels of earlier open work


def claims(reply: str) -> list[Claim | None]:
    """Each item of the reply in order, None where it is not a fact."""
    lists = _lists(reply, "content")
    if not lists:
        raise Unreadable(
            "The LLM's reply held no list of facts with content and quote. Try another llm_model."
        )
    found = [[_claim(item) for item in items] for items in lists]
    if lenient.answer(reply).lstrip().startswith(("{", "[", "```")) and any(found[0]) and not found[-1]:
        return found[0]  # the answer came first, and an afterthought does not take it back
    return ([items for items in found if not items or any(items)] or found)[-1]


def _claim(item: object) -> Claim | None:
    try:
        return Claim.model_validate(item)
    except ValidationError:
        return None


def secrets(reply: str) -> list[str]:
    """Unchecked, and letter for letter. A PIN may come as a number."""
    given = [found["secrets"] for found in _objects(reply) if "secrets" in found]
    items = (item for value in given for item in (value if isinstance(value, list) else [value]))
    return [str(item).strip() for item in items if type(item) in (str, int)]


def verdicts(reply: str) -> list[Verdict]:
    return [
        Verdict(label, _labels(item.get("replaces")), _labels(item.get("repeats")))
        for label, item in _labelled(reply)
    ]


def details(reply: str) -> dict[str, Claim]:
    """By label. Each is read as a claim is, with its label for a wording."""
    return {label: claim for label, item in _labelled(reply) if (claim := _claim(item | {"content": label}))}


def labels(key: str, reply: str) -> list[str]:
    """Those that the reply lists under a key. A reply that does not say lists none."""
    return _labels(next((found[key] for found in reversed(_objects(reply)) if key in found), None))


def summary(reply: str, *, prose: bool = True) -> Summary | None:
    """With `prose`, a reply that holds no JSON is the summary."""
    objects = _objects(reply)
    given = [found for found in objects if isinstance(found.get("summary"), str)]
    found = given[-1] if given else {"summary": "" if objects or not prose else lenient.answer(reply)}
    text = redact(one_line(scrub(found["summary"])))[:2_000]
    if not text or (not given and text[0] in "{[<"):
        return None
    return Summary(text, _phrases(found.get("open")), _labels(found.get("closed")))


def kind(reply: str) -> str:
    """What kind of message the simple exchange took it for."""
    return next((str(found["category"]).lower() for found in _objects(reply) if "category" in found), "")


def _objects(reply: str) -> list[dict[str, Any]]:
    return [_renamed(value) for value in lenient.values(lenient.answer(reply)) if isinstance(value, dict)]


def _labelled(reply: str) -> list[tuple[str, dict[str, Any]]]:
    lists = _lists(reply, "label") or _lists(reply, "content")
    if not lists:
        raise Unreadable("The LLM's reply held no list of facts. Try another llm_model.")
    items = (item for item in lists[-1] if isinstance(item, dict))
    return [(label, item) for item in items for label in _labels(item.get("label"))]


def _lists(reply: str, key: str) -> list[list[Any]]:
    """The lists in a reply that are empty or have items with this key. Loose items make one list."""
    answer = lenient.answer(reply)
    if re.fullmatch(r"[`\s]*(?:json)?\s*\{\s*\}[`\s]*", answer):
        return [[]]
    found = [_renamed(value) for value in lenient.values(answer)]
    loose = [value for value in found if _is_item(value, key)]
    lists = [items for value in found if not _is_item(value, key) for items in _lists_in(value, key)]
    return lists if any(lists) or not loose else [loose]


def _lists_in(value: object, key: str, depth: int = 3) -> Iterator[list[Any]]:
    if _is_item(value := _renamed(value), key):
        yield [value]
    elif isinstance(value, list):
        items = list(map(_renamed, value))
        if not items or any(_is_item(item, key) for item in items):
            yield items
        elif depth and len(items) == 1:
            yield from _lists_in(items[0], key, depth - 1)
    elif isinstance(value, dict) and depth:
        if "facts" in value:
            yield from _lists_in(value["facts"] or [], key, depth - 1)
            return
        others = (inner for name, inner in value.items() if name not in _NOT_FACTS)
        if found := [items for inner in others for items in _lists_in(inner, key, depth - 1)]:
            yield [item for items in found for item in items]


def _is_item(value: object, key: str) -> bool:
    return isinstance(value, dict) and isinstance(value.get(key), str) and "facts" not in value


def _renamed(value: Any) -> Any:
    """An object with its keys as the prompts spell them."""
    if not isinstance(value, dict):
        return value
    found = {str(name).strip().lower(): inner for name, inner in value.items()}
    for name, others in _OTHER_NAMES.items():
        if name not in found and (other := next((key for key in others if key in found), None)):
            found[name] = found.pop(other)
    return found
