"""Setting `memory.provider` in Hermes' config.yaml, and leaving every other line as the user wrote it."""

from __future__ import annotations

import io
import re
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from memflow.errors import InputError
from memflow.home.files import read_text, write_back


class HermesConfig:
    def __init__(self, profile: Path) -> None:
        self._path = (profile / "config.yaml").resolve()  # a link into a dotfiles folder stays a link
        try:
            self._text = read_text(self._path) if self._path.exists() else ""
            self._values = _load(self._text)
        except (YAMLError, ValueError) as error:
            mark = getattr(error, "problem_mark", None)
            raise InputError(
                f"{self._path} is not valid YAML{f' at line {mark.line + 1}' if mark else ''}. Correct it first."
            ) from error
        if not isinstance(self._values, dict) or not isinstance(self._values.get("memory") or {}, dict):
            raise InputError(f"{self._path} must be a mapping, and so must its `memory`. Correct it first.")

    @property
    def provider(self) -> str | None:
        return (self._values.get("memory") or {}).get("provider") or None

    def set_provider(self, name: str | None) -> None:
        if name == self.provider:
            return
        text = _edit_lines(self._text, name)
        if not self._is_only_change(text, name):  # flow style or anchors, which a line edit cannot follow
            text = _edit_document(self._text, name)
        write_back(self._path, text)

    def _is_only_change(self, text: str, name: str | None) -> bool:
        memory, wanted = dict(self._values.get("memory") or {}), dict(self._values)
        memory.pop("provider", None)
        wanted["memory"] = memory | {"provider": name} if name else memory
        if not wanted["memory"]:
            del wanted["memory"]
        try:
            return bool(_load(text) == wanted)
        except YAMLError:
            return False


def _load(text: str) -> Any:
    yaml = YAML(typ="safe")
    yaml.allow_duplicate_keys = True  # as Hermes does
    return yaml.load(text) or {}


def _edit_lines(text: str, name: str | None) -> str:
    if text and not text.endswith("\n"):
        text += "\n"
    block = re.search(r"^memory:(?P<remark>[ \t]*(?:#.*)?\n)(?P<body>(?:[ \t#].*\n|\n)*)", text, re.M)
    if not block:
        return f"{text}memory:\n  provider: {name}\n"
    head, body = f"memory:{block['remark']}", block["body"]
    indent = found[1] if (found := re.search(r"^( +)[^\s#]", body, re.M)) else "  "
    line = re.search(rf"^{indent}provider:[^#\n]*?(?P<remark>[ \t]+#.*)?\n", body, re.M)
    remark = line["remark"] or "" if line else ""
    setting = f"provider: {name}{remark}" if name else remark.strip()
    new = f"{indent}{setting}\n" if setting else ""
    body = body[: line.start()] + new + body[line.end() :] if line else new + body
    if not re.search(r"^ +[^\s#]", body, re.M):  # Hermes expects a mapping here, or nothing
        head = block["remark"].lstrip(" \t").lstrip("\n")
    return text[: block.start()] + head + body + text[block.end() :]


def _edit_document(text: str, name: str | None) -> str:
    yaml = YAML()
    yaml.preserve_quotes = yaml.allow_duplicate_keys = True
    yaml.width = 4096
    document = yaml.load(text) or {}
    if not document.get("memory"):
        document["memory"] = {}
    if name:
        document["memory"]["provider"] = name
    else:
        document["memory"].pop("provider", None)
    yaml.dump(document, stream := io.StringIO())
    return stream.getvalue()
