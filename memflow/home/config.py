"""Settings: flat keys in config.json, each overridden by MEMFLOW_<KEY>."""

from __future__ import annotations

import json
import math
import os
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from memflow.errors import InputError
from memflow.home.files import read_hint, read_text, write_whole
from memflow.home.paths import Home
from memflow.records import times
from memflow.records.record import Fields

MODES = ("hybrid", "vector", "fts")
FUSIONS = ("tuned", "rrf", "linear", "importance")
_DEFAULT_MODELS = {"local": "Xenova/all-MiniLM-L6-v2", "openai": "text-embedding-3-small", "none": ""}
_BOOLEANS = {"true": True, "yes": True, "on": True, "1": True}
_BOOLEANS |= {"false": False, "no": False, "off": False, "0": False}
_SHAPES = {
    "_base_url": (r"https?://[^\s/@]+(/\S*)?", "an http:// or https:// URL with no password in it"),
    "_api_key_env": (r"[A-Za-z_][A-Za-z0-9_]*", "the name of an environment variable, not the key itself"),
}
# What holds while the settings have a fault, and no last good ones say otherwise.
_MOST_PRIVATE = {"capture_steps": False, "workspace_from": "folder", "extraction": False}
_NO_MODELS = {"extraction": False, "embedding_provider": "none", "worker_autostart": False}


class Setting(NamedTuple):
    default: Any
    about: str
    choices: tuple[str, ...] = ()
    low: float | None = None  # set for every number
    high: float | None = None
    client: bool = False  # the caller applies it, so the worker need not restart for it


_setting: Any = Setting  # on an instance of Settings, the field holds its value


class Settings(Fields):
    """Never changed once made. It is no dataclass, because a hook would spend a tenth of its time on that."""

    embedding_provider: str = _setting("local", "Where vectors come from", choices=tuple(_DEFAULT_MODELS))
    embedding_model: str | None = _setting(None, "Hub name, folder or endpoint model")
    embedding_base_url: str | None = _setting(None, "OpenAI-compatible embedding endpoint")
    embedding_api_key_env: str | None = _setting(None, "Variable that holds the embedding key")
    embedding_dimensions: int | None = _setting(None, "Vector size to ask the endpoint for", low=1)
    embedding_pooling: str | None = _setting(None, "Unset follows the model", choices=("mean", "cls", "last"))
    embedding_query_prefix: str | None = _setting(None, "Put before a query; unset follows the model")
    embedding_passage_prefix: str | None = _setting(None, "Put before a passage; unset follows the model")
    llm_model: str | None = _setting(None, "Model that extracts facts; unset uses Hermes' own")
    llm_base_url: str | None = _setting(None, "OpenAI-compatible chat endpoint")
    llm_api_key_env: str | None = _setting(None, "Variable that holds the LLM key")
    llm_timeout_s: float = _setting(120.0, "Longest wait for one reply", low=0.1)
    llm_concurrency: int = _setting(4, "LLM calls in flight at once", low=1, high=32)
    llm_daily_tokens: int | None = _setting(None, "Tokens a UTC day after which LLM work pauses", low=1)
    extraction: bool = _setting(True, "Whether conversations are sent to an LLM at all")
    extraction_instructions: str | None = _setting(None, "Your own rules for what is worth a fact")
    extraction_batch_tokens: int = _setting(3000, "Conversation tokens in one LLM call", low=100)
    extraction_idle_s: float = _setting(60.0, "Silence after which a short batch is extracted", low=0)
    recall_mode: str = _setting("hybrid", "Which indexes recall searches", choices=MODES, client=True)
    fusion: str = _setting("tuned", "How hybrid recall ranks", choices=FUSIONS, client=True)
    linear_weight: float = _setting(0.5, "Vector share in the linear fusion", low=0, high=1, client=True)
    reranker_model: str | None = _setting(None, "Cross-encoder; needs the rerank extra")
    prefetch_timeout_ms: int = _setting(100, "Longest that a reply waits for recall", low=1, client=True)
    prefetch_max_tokens: int = _setting(800, "Recalled tokens added to a turn; 0 is off", low=0, client=True)
    profile_max_tokens: int = _setting(250, "Size of the profile; 0 is off", low=0, client=True)
    briefing_max_tokens: int = _setting(700, "Size of the briefing; 0 is off", low=0, client=True)
    capture_steps: bool = _setting(True, "Whether a digest of tool calls is stored", client=True)
    timezone: str | None = _setting(None, "IANA name of your time zone; unset follows Hermes")
    workspace_from: str = _setting(
        "hermes", "What names the workspace", choices=("hermes", "git", "folder"), client=True
    )
    importance_half_life_days: float = _setting(
        180.0, "Days in which unused importance halves", low=0.01, client=True
    )
    sleep_after_hours: float = _setting(24.0, "Age at which a session becomes an episode", low=0)
    retention_days: float | None = _setting(None, "Age at which condensed turns are erased", low=0.001)
    worker_autostart: bool = _setting(True, "Whether clients start the worker", client=True)
    worker_idle_exit_s: float = _setting(1800.0, "Idle time after which it exits; 0 is never", low=0)

    def __init__(self, **values: Any) -> None:
        vars(self).update({key: spec.default for key, spec in FIELDS.items()}, **values)

    def replace(self, **changes: Any) -> Settings:
        return Settings(**vars(self) | changes)

    @property
    def embedder_name(self) -> str:
        return self.embedding_model or _DEFAULT_MODELS[self.embedding_provider]

    @property
    def llm_key_name(self) -> str | None:
        return _key_name(self.llm_api_key_env, self.llm_base_url)

    @property
    def embedding_key_name(self) -> str | None:
        return _key_name(self.embedding_api_key_env, self.embedding_base_url)

    @property
    def key_names(self) -> set[str]:
        return {name for name in (self.llm_key_name, self.embedding_key_name) if name}


def _key_name(named: str | None, url: str | None) -> str | None:
    """A key goes only where the user named it. OpenAI's own goes to OpenAI."""
    is_openai = not url or f"{url.lower()}/".startswith("https://api.openai.com/")
    return named or ("OPENAI_API_KEY" if is_openai else None)


FIELDS: dict[str, Setting] = {key: getattr(Settings, key) for key in Settings.__annotations__}


def variable(key: str) -> str:
    return f"MEMFLOW_{key.upper()}"


def parse(key: str, value: object) -> Any:
    """Check one setting. Text is accepted for every type, as Hermes' panels save text; blank is unset."""
    if key not in FIELDS:
        raise InputError(f"There is no setting {key!r}. The settings are: {', '.join(FIELDS)}.")
    spec = FIELDS[key]
    text = "" if value is None else str(value).strip()
    if not text:
        return spec.default
    if isinstance(value, list | dict):
        raise InputError(f"{key} must be a single value, not a {type(value).__name__}.")
    if isinstance(spec.default, bool):
        if text.lower() not in _BOOLEANS:
            raise InputError(f"{key} must be true or false, not {value!r}.")
        return _BOOLEANS[text.lower()]
    if spec.low is not None:
        return _number(key, text, spec.low, spec.high)
    if choices := spec.choices:
        if text.lower() not in choices:
            raise InputError(f"{key} must be one of {', '.join(choices)}, not {value!r}.")
        return text.lower()
    if key == "timezone" and not times.is_zone(text):
        raise InputError(f"timezone must be an IANA name such as Europe/Berlin, not {text!r:.60}.")
    for suffix, (shape, expected) in _SHAPES.items():
        if key.endswith(suffix) and not re.fullmatch(shape, text):
            raise InputError(f"{key} must be {expected}.")
    return text


def _number(key: str, text: str, low: float, high: float | None) -> float:
    whole = Settings.__annotations__[key].startswith("int")
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not low <= number <= (high or 10**12) or (whole and not number.is_integer()):
        span = f"from {low} to {high}" if high else f"of at least {low}"
        raise InputError(f"{key} must be a {'whole ' if whole else ''}number {span}, not {text!r}.")
    return int(number) if whole else number


def stored(home: Home) -> dict[str, Any]:
    """config.json as it is written, unchecked."""
    try:
        values = json.loads(text) if (text := read_text(home.config).strip()) else None
    except (FileNotFoundError, NotADirectoryError):
        return {}
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {home.config}: {error}. Correct it, or delete it.") from error
    if not text:  # with the defaults, `extraction: false` would be lost in silence
        raise InputError(f"{home.config} is empty. Put your settings back, or delete it to use the defaults.")
    if not isinstance(values, dict):
        raise InputError(f"{home.config} must hold one JSON object of settings.")
    return {key.strip().lower(): value for key, value in values.items()}


class _Given(NamedTuple):
    values: dict[str, Any]
    faults: list[str]
    is_known: bool = True  # false if a fault leaves it open which servers the user meant


def load_valid(home: Home) -> tuple[Settings, list[str]]:
    """The settings that hold, and what is wrong with those given. A fault never makes them less private."""
    values, faults, is_known = _given(home)
    return Settings(**values if is_known else values | _NO_MODELS), faults


def load(home: Home, *, or_last_good: bool = False) -> Settings:
    values, faults, is_known = _given(home)
    if faults and not (or_last_good and is_known):
        raise InputError(" ".join(faults))
    return Settings(**values)


def _given(home: Home) -> _Given:
    exported = {key: os.environ[name] for key in FIELDS if (name := variable(key)) in os.environ}
    overrides, wrong = _parsed(exported)
    values, faults, is_known = _from_file(home, overridden=exported.keys())
    faults += [f"{fault} It is set in {variable(key)}." for key, fault in wrong.items()]
    return _Given(values | overrides | _most_private(wrong), faults, is_known and not wrong)


def _from_file(home: Home, overridden: Collection[str] = ()) -> _Given:
    try:
        values, wrong = _parsed(stored(home))
        faults = [
            f"{fault} It is set in {home.config}." for key, fault in wrong.items() if key not in overridden
        ]
        doubtful: Collection[str] = wrong
    except InputError as error:
        values, wrong, faults = {}, {}, [str(error)]
        doubtful = []
        with suppress(OSError, ValueError, InputError):  # the same fault again
            # A file that does not parse still shows which settings its writer meant to set.
            doubtful = re.findall(r"\w+", read_text(home.config, "replace").lower())
    last_good, kept = home.runtime / "last-good-config.json", None
    with suppress(OSError):  # a home that cannot keep them falls back on the most private settings
        kept = read_hint(last_good).get("settings")
        if not faults and kept != (values or None):
            write_whole(last_good, json.dumps({"settings": values or None}), durable=False)
    if not faults:
        return _Given(values, [])
    if kept is None:
        return _Given(_most_private(doubtful if wrong else FIELDS) | values, faults, is_known=False)
    # Half of a change could send a new server's conversations to the old one, so the worker takes none of it.
    safe = {
        key: value
        for key, value in values.items()
        if FIELDS[key].client or (key == "extraction" and not value)
    }
    held = _most_private(doubtful) | _parsed(kept)[0] | safe
    if any(key not in kept and key in (*doubtful, *values) for key in ("llm_model", "llm_base_url")):
        held["extraction"] = False  # the user is setting up another model, perhaps to leave this one
    return _Given(held | {"retention_days": None}, faults)  # nothing is erased on settings in doubt


def _most_private(keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in _MOST_PRIVATE.items() if key in keys}


def _parsed(given: Mapping[str, object]) -> tuple[dict[str, Any], dict[str, str]]:
    """The valid settings, and what is wrong with each of the others."""
    values, wrong = {}, {}
    for key in filter(FIELDS.__contains__, given):
        try:
            values[key] = parse(key, given[key])
        except InputError as error:
            wrong[key] = str(error)
    return values, wrong


def save(home: Home, changes: Mapping[str, object]) -> None:
    """Change some settings and keep the rest. A blank value removes its key."""
    values = stored(home)
    for key, value in changes.items():
        blank = value is None or not str(value).strip()
        if blank and key in values:
            del values[key]
        elif (parsed := parse(key, value)) is not None and not blank:
            values[key] = parsed
    home.create()
    write_whole(home.config, json.dumps(values, indent=2) + "\n")
    _from_file(home)  # keeps them as the last good ones, if they are
