"""Secrets are looked up by name, and never stored. Those in a profile's .env are asked of Hermes."""

from __future__ import annotations

import os
from functools import lru_cache
from pathlib import Path

from memflow.hermes.model import OPENAI_URL, Hermes, find_hermes
from memflow.home.config import Settings
from memflow.home.paths import Home, Stamp, stamp
from memflow.models.failures import Outage
from memflow.models.hermes import ask_for_secrets


def lookup(home: Home, name: str | None) -> str | None:
    return lookup_all(home, name)[0] if name else None


def lookup_all(home: Home, *names: str) -> list[str | None]:
    """The profile comes before the environment, as it does in Hermes: it can change while a worker runs."""
    exported = {name: os.environ.get(name) for name in names}
    held: dict[str, str | None] = {}
    if (version := stamp(home.dotenv)) and (hermes := _hermes_of(home)):
        try:
            held = _held(hermes, home.dotenv.parent, version, names)
        except Outage:
            if not all(exported.values()):
                raise
    return [(held.get(name) or exported[name] or "").strip() or None for name in names]


def places(home: Home) -> str:
    """Where a secret can be put, to end a sentence."""
    if _hermes_of(home):
        return f"in {home.dotenv} or the environment"
    return f"in the environment; {home.dotenv} counts only once `memflow install` has found Hermes"


def _hermes_of(home: Home) -> Hermes | None:
    return find_hermes(Home(home.dotenv.parent / "memflow"))


@lru_cache(maxsize=8)
def _held(hermes: Hermes, profile: Path, version: Stamp, names: tuple[str, ...]) -> dict[str, str | None]:
    return ask_for_secrets(hermes, profile, names)


def destinations(home: Home, settings: Settings) -> list[str]:
    """Where each key that is set goes, as sentences."""
    used = []
    if settings.llm_model and settings.extraction:
        used.append((settings.llm_key_name, settings.llm_base_url))
    if settings.embedding_provider == "openai":
        used.append((settings.embedding_key_name, settings.embedding_base_url))
    return [f"{name} goes to {url or OPENAI_URL}." for name, url in used if lookup(home, name)]
