"""Redaction as format 1 did it. It must never change, and no new message passes through it.

An older home knows a message by the digest of what this left of it, also once it is forgotten. Without it a
transcript's copy would not be recognised, and an import would bring the message back.
"""

from __future__ import annotations

import re

from memflow.text.patterns import lazy_pattern

MARK = "[REDACTED]"

_PRIVATE_KEY = lazy_pattern(
    r"-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[^-]*+(?:-(?!----)[^-]*+){0,20}-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:[\s>]|\\n){1,8}[A-Za-z0-9+/=]{16,}+)*)"
)
_KEY_SHAPES = lazy_pattern(
    r"(?<![A-Za-z0-9_-])(?:"
    r"(?:sk|xai|pplx|tvly|nvapi|glpat|pypi|xapp|xox[abeprs])-(?=[\w-]{0,80}?[A-Z0-9]|[\w-]{0,20}?[a-z]{20})"
    r"[\w-]{16,}+"
    r"|(?:[sr]k_(?:live|test)|gh[pousr]|hf|npm|gsk|r8|whsec|shpat|dop_v1)_[A-Za-z0-9]{16,}+"
    r"|github_pat_\w{20,}+"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?:AIza|ya29\.|GOCSPX-|AGE-SECRET-KEY-)[\w-]{20,}+"
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|(?:bot)?\d{8,10}:AA[\w-]{30,}+"
    r")",
    re.ASCII,
)
_URL_PASSWORD = lazy_pattern(
    r"(://[^\s:/]{0,200}+:)(?!\d{1,5}[/?#])[^\s:]{1,300}?(?=@[\w\[][^\s@/]{0,300}+(?!@))"
)
_URL_TOKEN = lazy_pattern(r"(://)[\w-]{20,300}+(?=@\w)")
_WEBHOOK = lazy_pattern(r"(hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)[\w/-]{20,}+")
_HEADER = lazy_pattern(
    r"(\bbearer\s{1,4}|\bauthorization\W{1,5}(?:basic|token)\s{1,4})(?=[\w.~+/-]{0,60}?(?-i:[0-9=]|[a-z][A-Z]))"
    r"[\w.~+/=-]{12,}+",
    re.I | re.ASCII,
)
_ASSIGNMENT = lazy_pattern(
    r"(?P<name>(?:(?P<password>pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|\bpwd)|secret|token|credential"
    r"|(?:api|access|private|secret|auth|signing|encryption|master|account|license)[ _-]?key"
    r"|(?P<vague>[_?&]key|\b(?:pass|pw|auth)))"
    r"(?P<suffix>s?+(?:[_-][a-z0-9]{1,20}+|(?-i:[A-Z][a-z]{1,20}+)){0,3}+)\d{0,3}+)"
    r"(?P<sign>\\?+[\"'`*]{0,2}+\]?+(?:: ?str(?:ing)?\b)?+[ \t]{0,8}+(?::=|=>|=(?!=)|[:：])[ \t*]{0,8}+\\?+)"
    r"(?P<value>\"(?:[^\"\\\n]|\\(?!\"[\s,}\]]).|\\(?=\")){1,4000}+\"|'[^'\n]{1,4000}+'|`[^`\n]{1,4000}+`|[^\s\"'`]++)",
    re.I,
)
_OPTION = lazy_pattern(
    r"(--(?:password|token|api-key|secret)[ \t]{1,4}|\s(?:-u|--user) [\w.@-]{1,80}+:)"
    r"(?=\S{0,40}?[\d!@#%])[^\s$<-]\S{5,}+"
)
_NOT_A_VALUE = lazy_pattern(
    r"[$%]\{?[A-Z_]+\}?%?|\$\{.*|\{\{.*|<.*>|\[REDACTED.*|\*+|\.{3}|[A-Za-z_.]++\d*+[(\[](?!.*[)\]]\w).*"
    r"|(?:self|os|args|config|settings|process)\.[\w.]+|None|null|[Tt]rue|[Ff]alse|str|string|\d{1,3}"
)
_UUID = lazy_pattern(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_ABOUT_A_SECRET = (
    "_FILE",
    "_PATH",
    "_URL",
    "_URI",
    "_ENV",
    "_NAME",
    "_TYPE",
    "_LIMIT",
    "_TTL",
    "_LENGTH",
    "_ID",
)

# Every key shape but a JWT has a run of 16 such characters, which prose seldom has; finding one takes a microsecond.
_KEY_CHARACTERS = bytes(120 if chr(code).isalnum() or chr(code) in "_-" else 32 for code in range(256))
_SECRET_WORDS = ("pass", "pw", "auth", "secret", "token", "key", "credential")


def redact(text: str) -> str:
    if "-----BEGIN" in text:
        text = _PRIVATE_KEY.sub(MARK, text)
    runs = text.encode("ascii", "replace").translate(_KEY_CHARACTERS)
    if b"x" * 12 in runs:
        if b"x" * 16 in runs or "eyJ" in text:
            text = _KEY_SHAPES.sub(MARK, text)
        if "bearer" in (lowered := text.lower()) or "authorization" in lowered:
            text = _HEADER.sub(_after_prefix, text)
        if "hooks" in text:
            text = _WEBHOOK.sub(_after_prefix, text)
    if "@" in text:
        text = _URL_TOKEN.sub(_after_prefix, _URL_PASSWORD.sub(_after_prefix, text))
    if "--" in text or "-u " in text:
        text = _OPTION.sub(_after_prefix, text)
    if "=" in text or ":" in text or "：" in text:
        lowered = text.lower()
        if any(map(lowered.__contains__, _SECRET_WORDS)):
            text = _ASSIGNMENT.sub(_assignment, text)
    return text


def _after_prefix(match: re.Match[str]) -> str:
    return match[1] + MARK


def _assignment(match: re.Match[str]) -> str:
    whole = match["value"]
    quote = whole[0] if whole[0] in "\"'`" else ""
    value = whole[1:-1] if quote else whole.rstrip(".,;)")
    if not _is_secret(match, value, quoted=bool(quote)):
        return match[0]
    return f"{match['name']}{match['sign']}{quote}{MARK}{quote or whole[len(value) :]}"


def _is_secret(match: re.Match[str], value: str, *, quoted: bool) -> bool:
    if not value or match["name"].upper().endswith(_ABOUT_A_SECRET) or _NOT_A_VALUE.fullmatch(value):
        return False
    plain_word = value.isalpha() and value[1:] == value[1:].lower()
    assigned = quoted or "=" in match["sign"]
    shouted = match["name"].isupper()
    if match["vague"] and match["suffix"][:1].isalpha():
        return False  # another word, such as authors
    if match["vague"] or (match["suffix"] and not shouted) or match["suffix"] == "S":
        return _looks_random(value)  # `primary_key`, `token_count` and `max_tokens` hold no secret
    if match["password"]:
        ends_line = (
            match.string[match.end() : match.end() + 1] in ("", "\r", "\n") and value == match["value"]
        )
        is_folder = value.startswith("/") and match["password"].lower().endswith("pwd")
        return not is_folder and (assigned or ends_line or not plain_word)
    if " " in value or len(value) < 6:
        return False
    if not shouted and len(value) < 16 and (value.isdigit() or (plain_word and match["sign"] != "=")):
        return False  # `max_token=100000`, or "Unexpected token: 'function'"
    # After a colon it may be prose: "the secret: patience".
    return assigned or len(value) >= 20 or (not plain_word and any(char.isdigit() for char in value))


def _looks_random(value: str) -> bool:
    longest = max(re.split(r"[\s_./-]", value), key=len)
    mixed = any(map(str.isdigit, longest)) and any(map(str.isalpha, longest))
    return not _UUID.fullmatch(value) and (len(longest) >= 24 or (mixed and len(longest) >= 8))
