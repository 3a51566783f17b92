"""Which model sees the conversations: the one in the settings, the one Hermes uses, or none."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, NamedTuple

from memflow.errors import InputError
from memflow.home.config import Settings
from memflow.home.files import read_hint, read_text, write_whole
from memflow.home.paths import Home

# For any other provider, a `base_url` beside Hermes' model may be left over from an earlier one.
_FOUND_BY_URL = ("", "custom", "ollama", "vllm", "llamacpp", "lmstudio")
OPENAI_URL = "https://api.openai.com/v1"


class Hermes(NamedTuple):
    python: str
    root: str = ""  # where its packages are, for a checkout that is not installed


class Route(NamedTuple):
    """Where Hermes' model is. `status` names it, and a call goes there or nowhere. Empty is Hermes' choice."""

    provider: str
    model: str
    base_url: str
    is_own_url: bool = False  # memflow's own, and not that of Hermes' chats


def record_hermes(home: Home, hermes: Hermes) -> None:
    """Note how to run Hermes' own client. Only the installer and the provider can know."""
    if find_hermes(home) != hermes:
        home.create()
        write_whole(home.hermes_link, json.dumps({"version": 1, **hermes._asdict()}), durable=False)


def find_hermes(home: Home) -> Hermes | None:
    found = read_hint(home.hermes_link)
    return Hermes(found["python"], found.get("root", "")) if home.profile and "python" in found else None


def describe_llm(home: Home, settings: Settings) -> str | None:
    """The model that extracts, in words. None if there is none, and extraction waits."""
    if not settings.extraction:
        return None
    if settings.llm_model:
        return f"{settings.llm_model} at {settings.llm_base_url or 'OpenAI'}"
    if settings.llm_base_url:  # half set up: Hermes' model is not what the user wants
        return None
    return hermes_model(home.profile) if home.profile and find_hermes(home) else None


def why_no_llm(settings: Settings) -> tuple[str, str]:
    """Why extraction waits, and how to turn it on."""
    if not settings.extraction:
        return "Extraction is off", "Run `memflow config set extraction true` to turn it on."
    if settings.llm_base_url:
        return "No LLM is set", "Run `memflow config set llm_model NAME` to name the model at llm_base_url."
    return "No LLM is set", (
        "To turn extraction on, run `memflow config set llm_model NAME` (after llm_base_url for a local server), "
        "or `memflow install` to use Hermes' own model."
    )


def hermes_model(profile: Path) -> str | None:
    try:
        route = hermes_route(profile)
    except InputError:
        return "Hermes' own model, once its config.yaml can be read"
    if not route:
        return None
    host = route.base_url or route.provider or "the provider that Hermes picks for its chats"
    return f"{route.model or 'the default model'} at {host}, through Hermes' own login"


def hermes_route(profile: Path) -> Route | None:
    """`auxiliary.memflow` in Hermes' config.yaml, else the model of its chats."""
    config = _read_config(profile / "config.yaml")
    own, main = _section(_section(config, "auxiliary"), "memflow"), _section(config, "model")
    provider, url = _named(own, "provider").lower(), _named(own, "base_url")
    if provider == "openai":  # a name that Hermes knows only in this section
        provider, url = "custom", url or OPENAI_URL
    main_provider = _named(main, "provider").lower()
    is_main = provider in ("", "main", main_provider)
    main_model = _named(main, "default") or _named(main, "model") if main else _named(config, "model")
    model = _named(own, "model") or (main_model if is_main else "")
    if url:
        return Route("custom" if provider in ("", "main") else provider, model, url, is_own_url=True)
    if not is_main:
        return Route(provider, model, "")
    url = _named(main, "base_url") if main_provider in _FOUND_BY_URL else ""
    return Route(main_provider, model, url) if model else None


def _read_config(path: Path) -> object:
    from ruamel.yaml import YAML  # never on the reply path
    from ruamel.yaml.constructor import SafeConstructor
    from ruamel.yaml.error import YAMLError

    class LastKeyWins(SafeConstructor):  # as in Hermes
        def check_mapping_key(self, *arguments: Any, **options: Any) -> bool:
            return True

    yaml = YAML(typ="safe", pure=True)
    yaml.Constructor = LastKeyWins
    try:
        return yaml.load(read_text(path))
    except FileNotFoundError:
        return None
    except (YAMLError, OSError, ValueError) as error:  # its text may quote a key
        raise InputError(f"Cannot read {path} ({type(error).__name__}). Extraction waits for it.") from None


def _named(section: object, key: str) -> str:
    value = str(section.get(key) or "").strip() if isinstance(section, dict) else ""
    return "" if value.lower() == "auto" else value


def _section(config: object, name: str) -> dict[str, Any]:
    found = config.get(name) if isinstance(config, dict) else None
    return found if isinstance(found, dict) else {}
