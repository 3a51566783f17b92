"""What Hermes' set-up and status screens show of memflow."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

from hermes_provider.config_schema import FIELDS
from memflow.home import config
from memflow.home.paths import Home, hermes_home


def active_home() -> Home:
    """The profile that this Hermes command is for."""
    constants = sys.modules.get("hermes_constants")
    return Home(Path(constants.get_hermes_home() if constants else hermes_home()) / "memflow")


def setup_fields() -> list[dict[str, Any]]:
    """Each default is the stored value, so that accepting every prompt changes nothing."""
    settings = config.load_valid(active_home())[0]
    found = []
    for key, *_ in FIELDS:
        setting = config.FIELDS[key]
        field = {"key": key, "description": setting.about, "default": getattr(settings, key) or ""}
        found.append(field | ({"choices": list(setting.choices)} if setting.choices else {}))
    return found


def save(values: dict[str, Any], profile: str) -> None:
    home = Home(Path(profile) / "memflow")
    config.save(home, {key: value for key, value in values.items() if key in config.FIELDS})
    print(f"  memflow sends conversations for fact extraction to: {_extractor(home)}")


def summary() -> dict[str, str]:
    home = active_home()
    settings = config.load_valid(home)[0]
    embedder = settings.embedder_name if settings.embedding_provider != "none" else "none"
    return {
        "home": str(home.path),
        "extraction": _extractor(home),
        "embedder": embedder,
        "health": "run `hermes memflow status`",
    }


def _extractor(home: Home) -> str:
    from memflow.hermes.model import describe_llm, hermes_model

    settings = config.load_valid(home)[0]
    if not settings.extraction:
        return "no model (extraction is off)"
    model = describe_llm(home, settings) or hermes_model(home.given.parent)
    return model or "Hermes' own model, once it has one"
