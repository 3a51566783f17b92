"""Whether the value beside a name such as `password` is a secret, or a name, a placeholder or an expression."""

from __future__ import annotations

import re
from typing import NamedTuple

from memflow.text.patterns import lazy_pattern

_PLACEHOLDER = lazy_pattern(
    r"[$%]\{?[A-Z_][A-Z0-9_]*\}?%?|\$[{(].*|\$[a-z_]+|\$env:\w+|\{\{.*|<.*>"
    r"|\[REDACTED.*|\[[A-Za-z_ ]+\]|(?:%(?:\(\w+\))?[sr]\W?)+|\[\^.*"
    r"|[:@][a-z_]+|\$?\d{1,3}|.{0,12}(?:\.{3}|…|\*{3}).{0,4}|[\W_]{1,4}|\W*[*•xX]{4,}\W*|\w{1,8}[-_][xX]{3,}|(?:\\[nrt])+"
    r"|(?i:(?:\w+[-_])?(?:your|insert|paste)[-_ ][a-z_ -]+|[a-z_-]+[-_]here|none|null|nil|undefined|true|false"
    r"|placeholder|redacted|required|optional|pass(?:word|wd)?|token|yes|no|x{3,}|(?:\w{1,8}[-_.]){1,2}x{3,}(?:\\n)?)"
)
_TEMPLATE = lazy_pattern(r"^\{[A-Za-z_][\w.]*(?:[}\[(!:]|$)|\{[a-z_.]{3,40}[}\[(]")
_CALL = lazy_pattern(
    r"[(\[{*&!]*+(?:[A-Za-z_.]++\d*+|\w++(?:\.\w++)++)[(\[](?!.*[)\]]\w).*|[(\[{]++(?:[A-Za-z_.]*+[)\]},]*|\d,.*)"
)
_ATTRIBUTE = lazy_pattern(r"(?:self|this|os|args|config|settings|process|var|secrets|env)\.[\w.]+")
_TYPE = lazy_pattern(r"str|string|bytes|int|bool|Any|\d{1,3}(?:_\d{3})+|Secret(?:Str|String)|String")
_IDENTIFIER = lazy_pattern(r"[A-Za-z_]\w*(?:(?:\??\.|->|::)[A-Za-z_]\w*)*", re.ASCII)
_AFTER_A_NAME = lazy_pattern(r"[)\]}:;]*+(?:,.*|(?<=\))\.[a-z_]+[(.].*)?")
_WELL_CASED = lazy_pattern(r"(?:[a-z0-9]*+|[A-Z0-9]++)(?:[A-Z][a-z0-9]{1,}+)*+(?:[A-Z]{2,4})?")
_CONSTANT = lazy_pattern(r"_?[A-Z]+(?:_[A-Z]+\d{0,3})+")
_NAMES_A_SECRET = lazy_pattern(r"pass|pw|secret|token|key|cred|auth", re.I)
_BARE_NAME = lazy_pattern(r"(?:[a-z]+_)?(?:api_?key|token)|[a-z]+_key", re.I)
_PREFIX = lazy_pattern(r"[A-Za-z_-]{1,12}[-_:]")  # how a vendor's keys start
_LABEL = lazy_pattern(r"[a-z]+(?:-[a-z]+)+")  # stands in for a key, as "not-needed" does
_SHORT_LABEL = 12
_UUID = lazy_pattern(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.I)
_ADDRESS = lazy_pattern(r"[a-z]+://\S*|~?(?:/[a-z_.-]+){2,}/?")
# The last part of a name that says something about a secret, and does not hold one.
_ABOUT = lazy_pattern(
    r"[_-](?:file|path|dir|url|uri|endpoint|env|vars?|names?|type|limit|ttl|length|id|header|field|prefix|suffix"
    r"|agent|re|pattern|prompt|marker|label|mode|method|source|scopes?|size|count|seconds|ms)$",
    re.I,
)


class Assignment(NamedTuple):
    """One `name = value`, in the wide sense: `"name": "value"` and `<name>value</name>` are too."""

    name: str  # from the word that suggests a secret, such as `token`, to its end
    value: str
    is_password: bool = False  # people choose these, so any word may be one
    is_vague: bool = False  # `key`, `pass` or `auth`, which name much else
    suffix: str = ""  # what follows that word in the name
    sign: str = "="
    quoted: bool = True
    before: str = ""  # the rest of its line
    after: str = ""


def is_placeholder(value: str) -> bool:
    return not value.strip() or bool(_PLACEHOLDER.fullmatch(value) or _TEMPLATE.search(value))


def looks_random(value: str) -> bool:
    longest = max(re.split(r"[\s_./-]", value), key=len)
    mixed = any(map(str.isdigit, longest)) and any(map(str.isalpha, longest))
    is_words = re.fullmatch(r"[A-Z]?[a-z]{2,14}(?:[A-Z][a-z]{2,14})+", longest)
    return not (_UUID.fullmatch(value) or is_words) and (len(longest) >= 24 or (mixed and len(longest) >= 8))


def is_plain_word(value: str) -> bool:
    return value.isalpha() and value[1:] == value[1:].lower()


def holds_secret(assignment: Assignment) -> bool:
    value, is_upper_case = assignment.value, assignment.name.isupper()
    if is_placeholder(value) or _ABOUT.search(assignment.name) or _ADDRESS.fullmatch(value):
        return False
    if _CONSTANT.fullmatch(value) and (_NAMES_A_SECRET.search(value) or not assignment.is_password):
        return False
    if not assignment.quoted and _is_code(assignment):
        return False
    if assignment.is_vague and assignment.suffix[:1].isalpha():
        return False  # another word, such as authors
    if assignment.is_vague or (assignment.suffix and not is_upper_case) or assignment.suffix == "S":
        return looks_random(value)  # `primary_key`, `token_count` and `max_tokens` hold no secret
    assigned, plain_word = assignment.quoted or "=" in assignment.sign, is_plain_word(value)
    if assignment.is_password:
        is_folder = value.startswith("/") and assignment.name.lower().endswith("pwd")
        return not is_folder and (assigned or not assignment.after.strip() or not plain_word)
    if " " in value or len(value) < 6 or _BARE_NAME.fullmatch(value) or _PREFIX.fullmatch(value):
        return False
    if value.upper() == assignment.name or (
        len(value) <= _SHORT_LABEL and _LABEL.fullmatch(value) and assignment.name == "api_key"
    ):
        return False
    if not is_upper_case and len(value) < 16 and (value.isdigit() or (plain_word and assignment.sign != "=")):
        return False  # `max_token=100000`, or "Unexpected token: 'function'"
    # After a colon it may be prose: "the secret: patience".
    return assigned or len(value) >= 20 or (not plain_word and any(map(str.isdigit, value)))


def _is_code(assignment: Assignment) -> bool:
    """Whether a value with no quotes is an expression. In a shell, an INI file or YAML it would be a literal."""
    value = assignment.value
    if _CALL.fullmatch(value) or _ATTRIBUTE.fullmatch(value) or _TYPE.fullmatch(value):
        return True
    name = _IDENTIFIER.match(value)
    if not name or not _AFTER_A_NAME.fullmatch(value, name.end()):
        return False
    parts = re.split(r"[\W_]+", name[0])
    if not all(map(_WELL_CASED.fullmatch, parts)) or (
        assignment.is_password and re.search(r"[a-z]\d+$", name[0])
    ):
        return False
    has_digits = not all(part.isalpha() for part in parts if part)
    if has_digits and (len(parts) == 1 or looks_random(name[0]) or not _NAMES_A_SECRET.search(value)):
        return False  # hunter2
    if len(max(parts, key=len)) >= 16 and not _NAMES_A_SECRET.search(value):
        return False
    if name[0].lower().replace("_", "").endswith(assignment.name.lower().strip("_.-").replace("_", "")) and (
        len(parts) > 1 or name[0] == assignment.name
    ):
        # `api_key=api_key` is code, but not in a .env file.
        return not (assignment.name.isupper() and assignment.sign in ("=", ": "))
    return _is_in_code(assignment, is_compound=len(parts) > 1 or bool(_NAMES_A_SECRET.search(value)))


def _is_in_code(assignment: Assignment, is_compound: bool) -> bool:
    """Whether the rest of the line shows it to be part of a program."""
    name, value, sign = assignment.name, assignment.value, assignment.sign
    before, after = assignment.before, assignment.after.strip()
    in_brackets = any(before.count(pair[0]) > before.count(pair[1]) for pair in ("()", "[]", "{}"))
    if in_brackets or after[:1] == ")" or "):" in value:
        return True
    if sign[0] in "\"'" or re.search(r"\b(?:self|this|cls)\.\w*$|\b(?:const|let|var) ", before):
        return True
    if re.match(r"(?:or|and|if|is|not)\b ?\S|[|?+=]", after) and (" =" in sign or after.endswith(",")):
        return True
    is_indented, is_password = before[:1].isspace(), assignment.is_password
    if re.match(r",(?: ?#| \w+=|$)", after) and (is_indented or is_compound) and not name.isupper():
        return True  # a keyword argument
    if " =" not in sign:
        return "=" in sign and "." in value and is_compound and not is_password and name.islower()
    return is_compound or (is_indented and not is_password) or bool(re.search(r"[.,] ?\w*$", before))
