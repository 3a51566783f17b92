"""Credentials in code and settings, known by their shape, their place in a URL or a command, or the name beside them.

Format 2's digests are of what these rules leave, so they must not change: redact.py overrules them and adds to them.
Every pattern runs in linear time, and only on a text that holds what it needs, which prose seldom does.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

from memflow.text.assignments import Assignment, holds_secret, is_placeholder, is_plain_word, looks_random
from memflow.text.patterns import compiled, lazy_pattern
from memflow.text.terms import is_unspaced

MARK = "[REDACTED]"
_LINE_CHARS = 200  # read on either side of a value

_PRIVATE_KEY = (
    r"(?P<value>-----BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:[^-]*+(?:-(?!----)[^-]*+){0,20}-----END [A-Z0-9 ]{0,40}-----"
    r"|(?:(?:[\s>]|\\n){1,8}[A-Za-z0-9+/=]{16,}+)*))"
)
_KEY_SHAPES = (
    r"(?a)(?<![A-Za-z0-9_-])(?P<value>"
    r"(?:sk|xai|pplx|tvly|nvapi|gl(?:pat|rt|dt|ptt)|pypi|xapp|xox[abeprs]|sq0(?:atp|csp)|PMAK|tskey|pul|csk)-"
    r"(?=[\w-]{0,80}?[A-Z0-9]|[\w-]{0,20}?[a-z]{20})[\w-]{16,}+"
    r"|(?:[sr]k_(?:live|test)|gh[pousr]|hf|npm|gsk|r8|whsec|shp(?:at|ss|ca|pa)|do[opr]_v1|lin_(?:api|oauth)"
    r"|ntn|sbp|nfp|rubygems)_[A-Za-z0-9]{16,}+"
    r"|(?:dckr_pat|figd|glsa|glc|pcsk|sntry[su]|lsv2_(?:pt|sk)|sb_secret|pscale_(?:tkn|pw))_[\w=-]{20,}+"
    r"|github_pat_\w{20,}+|dapi[0-9a-f]{32}\b|secret_[A-Za-z0-9]{43}\b"
    r"|(?:AKIA|ASIA)[A-Z0-9]{16}\b"
    r"|(?:AIza|ya29\.|GOCSPX-|AGE-SECRET-KEY-|hv[sbr]\.|dp\.(?:pt|st|sa)\.(?:\w{1,12}\.)?|ATATT3)[\w-]{20,}+"
    r"|SG\.[\w-]{16,}+\.[\w-]{16,}+"
    r"|eyJ[\w-]{8,}+\.[\w-]{8,}+\.[\w-]*+"
    r"|(?:bot)?\d{8,10}:AA[\w-]{30,}+"
    r")"
)
# A branch or a ticket that starts like a key: words and numbers, none of them long.
_SLUG = lazy_pattern(
    r"(?!xox)(?=.*-[a-z]{3,}(?:[-_]|$).*)[a-z]+(?:[-_](?:[A-Z]{0,2}[a-z]{1,15}|[A-Z]{2,6}|[a-z]?\d{1,6})){3,}"
)
_URL_PASSWORD = (
    r"://[^\s:/]{0,200}+:(?!\d{1,5}[/?#])(?P<value>(?:[^\s:]|:(?!//)){1,300}?)(?=@[\w\[][^\s@/]{0,300}+(?!@))"
)
_URL_TOKEN = r"://(?P<value>[\w-]{20,300}+)(?=@\w)"
_WEBHOOK = r"(?:hooks\.slack\.com/services/|discord(?:app)?\.com/api/webhooks/)(?P<value>[\w/-]{20,}+)"
_HEADER = (
    r"(?ai)(?:\bbearer\s{1,4}|\bauthorization\W{1,5}(?:basic|token|apikey|bot)\s{1,4})"
    r"(?=[\w.~+/-]{0,60}?(?-i:[0-9=]|[a-z][A-Z]))(?P<value>[\w.~+/=-]{12,}+)"
)
_COOKIES = (
    r"(?i)(?:\bcookie[\"']?: ?|--cookie[ =]|\bcurl [^\n]{0,200}?-b )[\"']?"
    r"(?P<value>[\w.-]{1,80}+=[^\n\"']{1,4000}+)"
)
_COOKIE = lazy_pattern(r"(?P<name>(?<![\w.-])[\w.-]++)=(?P<value>[^;\s]++)")
_SESSION = lazy_pattern(r"sess|sid|token|auth|jwt|csrf|xsrf|remember", re.I)

_QUOTED = r"\"(?:[^\"\\\n]|\\(?!\"[\s,}\]]).|\\(?=\")){1,4000}+\"|'[^'\n]{1,4000}+'|`[^`\n]{1,4000}+`"
_VALUE = rf"(?P<value>{_QUOTED}|[^\s\"'`，。；、）]++)"
_NAME = (
    r"(?P<name>(?:(?P<password>pass(?:word|wd|phrase)|[_.-](?:pass|pwd)|\bpwd)|secret|token|credential"
    r"|(?:api|access|private|secret|auth|signing|encryption|master|account|license)[ _-]?key"
    r"|(?P<vague>[_?&]key|\b(?:pass|pw|auth)))"
    r"(?P<suffix>s?+(?:[_-][a-z0-9]{1,20}+|(?-i:[A-Z][a-z]{1,20}+)){0,3}+)\d{0,3}+)"
)
_SIGN = r"(?P<sign>\\?+[\"'`*]{0,2}+\]?+(?:: ?str(?:ing)?\b)?+[ \t]{0,8}+(?::=|=>|=(?!=)|:(?!:)|：)[ \t*]{0,8}+\\?+)"
_ASSIGNMENT = rf"(?i){_NAME}{_SIGN}{_VALUE}"
_ELEMENT = (
    rf"(?i)<[\w:.-]{{0,40}}?{_NAME}(?: [^<>\n]{{0,200}}+)?>\s{{0,40}}+"
    rf"(?:<!\[CDATA\[)?(?P<value>[^<>\n]{{1,4000}}?)(?:\]\]>)?\s{{0,40}}+</"
)
# A name and its value as two fields, as in Kubernetes' `env` and .NET's settings.
_FIELDS = (
    rf"(?i)\b(?:name|key)[\"']? ?[:=] ?[\"']?[\w.:-]{{0,60}}?{_NAME}[\"']?,?"
    rf"\s{{1,80}}+[\"']?value[\"']? ?[:=] ?{_VALUE}"
)
_SET = (
    r"(?i)(?:\b(?:configure set|config(?: set| --global)?|setx|setenv|set -[a-z]{1,3}|(?-i:ENV)) "
    rf"[\w./:@-]{{0,80}}?{_NAME} {{1,4}}+(?![=-]){_VALUE})"
)
_DEFINE = (
    rf"(?i)\b(?:define|setenv|putenv|setProperty|SetEnvironmentVariable)\( ?[\"']"
    rf"[\w.]{{0,60}}?{_NAME}[\"'], ?(?=[\"']){_VALUE}"
)
_SQL = (
    r"(?:(?i:\b(?:with|encrypted|login|superuser|(?:user|role) \S{1,80}+) password"
    rf"|\bidentified (?:with \w{{1,40}}+ )?by)|\bPASSWORD)(?: {{1,4}}|\()(?=['\"]){_VALUE}"
)
_ARGUMENTS = r"(?: (?:[^\n|;&]|(?<=\\)\n){0,200}?)?"
_COMMANDS = (
    rf"(?:\b(?:(?:mysql|mariadb)[a-z-]{{0,8}}|7z|unrar){_ARGUMENTS} -p"
    rf"|\b(?:sshpass|(?:docker|podman|helm registry|oc|az|cf) login|mongo(?:sh|dump|restore|export|import)?)"
    rf"{_ARGUMENTS} -p ?"
    rf"|\bredis-cli{_ARGUMENTS} -a |\b(?:sqlcmd|bcp|(?:un)?zip|mosquitto_[ps]ub){_ARGUMENTS} -P "
    rf"|\bldap[a-z]{{3,6}}{_ARGUMENTS} -w | -pass(?:in|out)? pass:| -(?:store|key)pass "
    rf"|(?m:^)[ \t]{{0,8}}(?:requirepass|masterauth) "
    rf"|\bmachine \S{{1,100}}+\s{{1,20}}+login \S{{1,100}}+\s{{1,20}}+password (?=\w\S{{5}}))(?!-){_VALUE}"
)
_OPTION = (
    r"(?:--(?:[a-z]{1,12}-){0,2}(?:pass(?:word|phrase)?|token|api-?key|secret|(?:secret|access)-key)[ \t]{1,4}"
    rf"|\s(?:-u|--user) ['\"]?[\w.@-]{{1,80}}+:(?!\d{{1,5}}\s))(?=\S{{0,40}}?[\d!@#%])(?=[^\s$<-]\S{{5}}){_VALUE}"
)

_NTH = r"(?:first|second|third|last|next|final|single|multi|forward|backward|render|low|high|band|_to|\d)$"

# Every key shape but a JWT has a run of 16 such characters, which prose seldom has; finding one takes a microsecond.
_KEY_CHARACTERS = bytes(120 if chr(code).isalnum() or chr(code) in "_-" else 32 for code in range(256))
_SECRET_WORDS = ("pass", "pw", "auth", "secret", "token", "key", "credential")
# Words that announce a credential, and words for "is" that may stand between one and its value.
_ANNOUNCING = {
    "passwords": """
        passwort kennwort contraseña contrasena senha wachtwoord hasło heslo lösenord salasana jelszó şifre parola
        mot_de_passe mật_khẩu kata_sandi пароль κωδικός סיסמה كلمة_المرور كلمة_السر पासवर्ड รหัสผ่าน
        密码 密碼 口令 パスワード 暗証番号 비밀번호 비번 암호
    """,
    "keys": "токен 密钥 密鑰 秘钥 令牌 トークン apiキー 토큰",
    "is": "is ist lautet es est é è это — 是 为 為 は 는 은",
}
_SIGN_OR_SYMBOL = lazy_pattern("[:=0-9@#$%^&*!]")
_Match = re.Match[str]


class _Rule(NamedTuple):
    needs: tuple[str, ...]  # it runs on a text that has one of these, in lower case
    pattern: str  # compiled when it is first needed; its group `value` is what goes
    replace: Callable[[_Match], str]


def without_credentials(text: str, review: Callable[[_Match, str], str] = lambda _, new: new) -> str:
    """`review` is given each match and its redacted form, and returns the one to keep."""
    has = text.lower().__contains__  # `map` then loops in C, which counts on the reply path
    rules = list(_BY_PLACE) if any(map(has, _PLACES)) else []
    runs = text.encode("ascii", "replace").translate(_KEY_CHARACTERS)
    if b"x" * 12 in runs:
        rules[1:1] = _BY_SHAPE if b"x" * 16 in runs or "eyJ" in text else _BY_SHAPE[1:]
    if any(map(has, _SECRET_WORDS)):
        rules += _BY_NAME
    if not text.isascii() or _SIGN_OR_SYMBOL.search(text):
        rules.append(_in_any_language(text.isascii()))
    for rule in rules:
        if any(map(has, rule.needs)):
            text = _apply(rule, review, text)
    return text


def _apply(rule: _Rule, review: Callable[[_Match, str], str], text: str) -> str:
    pattern: re.Pattern[str] = compiled(rule.pattern)
    return pattern.sub(lambda match: review(match, rule.replace(match)), text)


def _parts(match: _Match) -> tuple[str, str, str]:
    """What opens the value, the value, and what closes it: quotes, or a sentence's or a call's punctuation."""
    whole = match["value"]
    if whole[0] in "\"'`":
        return whole[0], whole[1:-1], whole[0]
    value = whole.rstrip(".,;)")
    return "", value, whole[len(value) :]


def _with_value(match: _Match, value: str) -> str:
    return (
        match.string[match.start() : match.start("value")]
        + value
        + match.string[match.end("value") : match.end()]
    )


def _always(match: _Match) -> str:
    return _with_value(match, MARK)


def _if(is_secret: bool, match: _Match) -> str:
    opening, _, closing = _parts(match)
    return _with_value(match, opening + MARK + closing) if is_secret else match[0]


def _literal(match: _Match) -> str:
    return _if(not is_placeholder(_parts(match)[1]), match)


def _url_password(match: _Match) -> str:
    return match[0] if is_placeholder(match["value"]) else _always(match)


def _key_shape(match: _Match) -> str:
    is_name = len(match[0]) < 100 and (_SLUG.fullmatch(match[0]) or is_placeholder(match[0]))
    return match[0] if is_name else MARK


def _cookies(match: _Match) -> str:
    def cookie(pair: _Match) -> str:
        name, value = pair["name"], pair["value"]
        is_secret = _SESSION.search(name) or (looks_random(value) and len(value) >= 16)
        return _literal(pair) if is_secret and name.lower() not in ("path", "domain") else pair[0]

    return _with_value(match, _COOKIE.sub(cookie, match["value"]))


def _named(match: _Match) -> Assignment:
    password = match["password"] or ""
    before = match.string[max(0, match.start() - _LINE_CHARS) : match.start()].rpartition("\n")[2]
    # `db_pass` is a password and `first_pass` is not.
    is_numbered = password.lower()[1:] == "pass" and re.search(_NTH, before[-12:].lower())
    is_password, is_vague = bool(password and not is_numbered), bool(match["vague"] or is_numbered)
    return Assignment(match["name"], _parts(match)[1], is_password, is_vague, match["suffix"], before=before)


def _field(match: _Match) -> str:
    return _if(holds_secret(_named(match)), match)


def _assignment(match: _Match) -> str:
    opening, _, closing = _parts(match)
    after = closing + match.string[match.end() : match.end() + _LINE_CHARS].partition("\n")[0]
    assignment = _named(match)._replace(sign=match["sign"], quoted=bool(opening), after=after)
    # In `input("Password: ") or ""`, the quote that follows the name closes a string and opens none.
    in_string = opening and opening not in assignment.sign and assignment.before.count(opening) % 2
    closes = in_string and assignment.value[0] in " ),+.;]}"
    return _if(not closes and holds_secret(assignment), match)


def _announced(match: _Match) -> str:
    """After a colon, any word that ends its line is a password. After "is", it must look like one."""
    opening, value, _ = _parts(match)
    ends_line = re.match(r" *(?:[\r\n，。]|$)", match.string[match.end() : match.end() + 9])
    is_mixed = len(value) >= 4 and (any(map(str.isdigit, value)) or re.search(r"[!@#$%^&*]\w", value))
    is_word = match["sign"] and (opening or (ends_line and not is_unspaced(value)))
    is_secret = is_mixed or (is_word and (match["password"] or not is_plain_word(value)))
    return _if(bool(is_secret) and not is_placeholder(value), match)


@cache
def _in_any_language(is_ascii: bool) -> _Rule:
    words = {key: [word.replace("_", " ") for word in value.split()] for key, value in _ANNOUNCING.items()}
    passwords, keys, verbs = ("|".join(map(re.escape, words[key])) for key in ("passwords", "keys", "is"))
    pattern = (
        rf"(?i)(?:(?P<password>{passwords}|pass(?:word|phrase)(?= is ))|{keys})[\"'*]{{0,2}}+ ?"
        rf"(?:(?:(?:{verbs}) ?)?(?P<sign>[:：=])|(?:{verbs})(?!(?<=[a-z])[a-z]))[ \t*]{{0,4}}+"
        rf"(?P<value>{_QUOTED}|[!#-&(-_a-~]++(?![\u00c0-\u0dff])|[^\s\"'`，。；、）]++)"
    )
    needs = (*words["passwords"], *words["keys"], "password is", "passphrase is")
    return _Rule(tuple(filter(str.isascii, needs)) if is_ascii else needs, pattern, _announced)


_BY_PLACE = (
    _Rule(("-----begin",), _PRIVATE_KEY, _always),
    _Rule(("://",), _URL_PASSWORD, _url_password),
    _Rule(("://",), _URL_TOKEN, _always),
    _Rule(("cookie", " -b "), _COOKIES, _cookies),
    _Rule(("--", "-u "), _OPTION, _literal),
    _Rule((" -p", " -a ", " -w ", "pass ", "masterauth", "machine "), _COMMANDS, _literal),
    _Rule(("password", "identified"), _SQL, _literal),
)
_PLACES = tuple({needed for rule in _BY_PLACE for needed in rule.needs})
_BY_SHAPE = (
    _Rule(("",), _KEY_SHAPES, _key_shape),
    _Rule(("bearer", "authorization"), _HEADER, _always),
    _Rule(("hooks",), _WEBHOOK, _always),
)
_BY_NAME = (
    _Rule(("</",), _ELEMENT, _field),
    _Rule(("value",), _FIELDS, _field),
    _Rule(("config", "set", "env "), _SET, _field),
    _Rule(("define(", "env(", "property(", "variable("), _DEFINE, _field),
    _Rule(("=", ":", "："), _ASSIGNMENT, _assignment),
)
