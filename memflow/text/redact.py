"""Removing secrets from text before it is stored, embedded or sent to a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

from memflow.text.credentials import MARK as MARK
from memflow.text.credentials import without_credentials
from memflow.text.patterns import lazy_pattern
from memflow.text.spans import Span

# `db_pass` and `smtp_pass` hold passwords. `shadow_pass` and `lint_pass` are steps of some work.
_ACCOUNT = lazy_pattern(
    r"db|database|sql|pg|postgres|mongo|redis|rabbit|mq|smtp|imap|mail|ftp|ssh|sudo|become|ldap|bind|vpn|wifi|wlan"
    r"|proxy|auth|admin|root|user|login|account|api|app|key|store|vault|rpc|server|router|my|new|old",
    re.I,
)
_LAST_WORD = lazy_pattern(r"\w*$")
_VARIABLE = lazy_pattern(r"[a-z_]+[.,;)]*")
_LABEL = lazy_pattern(r"[\"'][a-z]{2,10}(?:-[a-z]{2,10}){1,2}[\"']")  # "no-key-required"


def redact(text: str) -> str:
    return redact_and_list(text)[0]


@lru_cache(maxsize=4)  # each hook of a turn is given the same message
def redact_and_list(text: str) -> tuple[str, Sequence[str]]:
    """The text without its secrets, and the secrets."""
    from memflow.text import prose_secrets, prose_values, secret_shapes  # so that Hermes starts sooner

    secrets: list[str] = []

    def review(match: re.Match[str], redacted: str) -> str:
        if redacted == match[0] or _is_harmless(match):
            return match[0]
        is_prose = "password" in match.re.groupindex and not match.groupdict().get("name")
        if is_prose and prose_values.is_technical_term(match["value"]):
            return match[0]  # "the password is 2FA-protected"
        before, _, after = redacted.partition(MARK)
        secrets.append(match[0][len(before) : len(match[0]) - len(after)])
        return redacted

    text = without_credentials(text, review)
    for find in (secret_shapes.find, prose_secrets.find):
        spans = list(find(text))
        secrets += [text[start:stop] for start, stop in spans]
        text = marked(text, spans)
    return text, secrets


def marked(text: str, spans: Iterable[Span]) -> str:
    """With one mark in place of each span, or of those that overlap."""
    pieces: list[str] = []
    done = 0
    for start, stop in sorted(spans):
        if start >= done:
            pieces += [text[done:start], MARK]
        done = max(done, stop)
    return "".join(pieces) + text[done:]


def _is_harmless(match: re.Match[str]) -> bool:
    name = match.groupdict().get("name")
    if name == "_pass" and " =" in (match.groupdict().get("sign") or ""):
        owner = _LAST_WORD.findall(match.string[max(0, match.start() - 40) : match.start()])[0]
        return bool(_VARIABLE.fullmatch(match["value"])) and not _ACCOUNT.search(owner)
    return name == "api_key" and bool(_LABEL.fullmatch(match["value"])) and "key" in match["value"]
