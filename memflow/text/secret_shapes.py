"""Secrets that need no word to announce them: payment cards, wallets' keys, and what a command is given."""

from __future__ import annotations

import re
from collections.abc import Iterator

from memflow.text import secret_words
from memflow.text.assignments import is_placeholder
from memflow.text.patterns import compiled, lazy_pattern
from memflow.text.spans import Span

_VALUE = r"(?P<value>\"[^\"\n]{1,200}+\"|'[^'\n]{1,200}+'|[^\s\"'`|;-][^\s\"'`|;]{2,200}+)"
_ARGUMENTS = r"(?: [^\n|;&]{0,200}?)?"
_ECHO = r"\b(?:echo(?: -[ne]{1,2})?|printf(?: ['\"]%s(?:\\n)?['\"])?) "
_READER = (
    r"(?:sudo (?:-\w{1,9} ){0,3}-[a-z]{0,3}S|(?:sudo )?(?:su|passwd|smbpasswd|kinit|cryptsetup|vncpasswd|openconnect)\b"
    r"|[^\n|]{0,200}?(?:-stdin|--with-token|--passphrase-fd|secret create|secrets? (?:set|put)))"
)
_ACCOUNT = r"['\"]?[\w.@-]{1,80}+"
_BARE = r"(?P<value>[^\s'\"`|]{3,200}+)"
_ORACLE = r"\b(?:sqlplus|expdp|impdp) (?:-\w )?\w{1,40}+/"
# Each pattern runs on a text that has one of the words before it, in lower case.
_COMMANDS = (
    ("echo |printf ", rf"{_ECHO}{_VALUE} ?\| ?{_READER}"),
    ("chpasswd", rf"{_ECHO}{_ACCOUNT}:{_BARE}['\"]? ?\| ?(?:sudo )?chpasswd"),
    ("chpasswd", rf"chpasswd <<< ?{_ACCOUNT}:{_BARE}"),
    ("<<<", rf"(?:\bsudo -S|\bpasswd|\bkinit|-stdin|--with-token)\b[^\n<]{{0,200}}+<<< ?{_VALUE}"),
    (
        "htpasswd",
        r"\bhtpasswd (?:-\w{1,6} ){0,3}-\w{0,4}b\w{0,4} (?:-\w{1,6} ){0,3}"
        rf"(?:\S{{0,99}}[./]\S{{1,99}} )?\S{{1,80}}+ {_VALUE}",
    ),
    (
        "nmcli|mysqladmin|wpa_pass|-setairport|rabbitmqctl|net user|mosquitto_passwd",
        rf"\b(?:nmcli{_ARGUMENTS} (?:password|[\w.-]{{0,30}}\.psk)|mysqladmin{_ARGUMENTS} password"
        r"|(?:wpa_passphrase|setairportnetwork \w{1,9}|rabbitmqctl (?:add_user|change_password)|net user"
        rf"|mosquitto_passwd -b \S{{1,99}}) (?:\"[^\"\n]{{1,80}}\"|\S{{1,80}}+)) (?!/){_VALUE}",
    ),
    (
        "smbclient|rpcclient|smbget|net ads|net rpc|lftp|curl | -a |--auth ",
        rf"\b(?:(?:smbclient|rpcclient|smbget|net (?:ads|rpc)){_ARGUMENTS} -U ?[^\s%]{{1,80}}+%"
        rf"|lftp{_ARGUMENTS} -u {_ACCOUNT},|https?{_ARGUMENTS} (?:-a|--auth) {_ACCOUNT}:"
        rf"|curl{_ARGUMENTS} (?:-[a-zA-Z]{{0,3}}u ?|--(?:proxy-)?user ){_ACCOUNT}:){_BARE}",
    ),
    ("sqlplus|pdp ", rf"{_ORACLE}(?P<value>[^\s'\"`]{{3,99}}(?=@)|[^\s'\"`]{{3,99}}+)"),
    (
        "ssh-keygen|openssl|ipmitool|security | -p |plink|snmp| /p|net use|-securestring",
        rf"\b(?:ssh-keygen{_ARGUMENTS} -[NP] |openssl{_ARGUMENTS} -(?:k |password pass:)|ipmitool{_ARGUMENTS} -P "
        rf"|security (?:add|unlock|create)-[a-z-]{{1,30}}+{_ARGUMENTS} -[wp] |plink{_ARGUMENTS} -pw "
        rf"|(?:rdesktop|cqlsh|cypher-shell|useradd|usermod|psexec|evil-winrm){_ARGUMENTS} -p "
        rf"|snmp[a-z]{{3,8}}{_ARGUMENTS} -[cAX] |(?:xfreerdp|cmdkey){_ARGUMENTS} /p(?:ass)?:"
        rf"|net use{_ARGUMENTS} /user:\S{{1,80}}+ (?!/)|ConvertTo-SecureString (?:-String )?){_VALUE}",
    ),
    (
        "gh secret|vault |authtoken",
        r"\b(?:gh secret set \w{1,80}+ (?:--body|-b)|vault (?:login|operator unseal)|add-authtoken|ngrok authtoken) "
        rf"(?=\S{{0,40}}\d){_VALUE}",
    ),
    (
        " --pass",
        r"(?m)\b(?:gpg|mongo[a-z]{0,7}|mysql|wget|borg|restic|keytool|az|docker|helm|influx|7z)\b[^\n`]{0,200}?"
        r" --pass(?:word|phrase) (?P<value>[A-Za-z]{6,80}+)(?= -| \S{0,99}[./]|$)",
    ),
    (
        "psk|sshpass|rediscli|_pw|_pin|shared|auth |enable ",
        r"(?:\b(?i:psk|sshpass|rediscli_auth|[a-z]{0,20}_(?:pw|pin)|pre-?shared-?key) ?= ?"
        r"|(?m:^)(?:\S{1,40}> )?AUTH |\benable (?:secret|password) (?:\d )?)"
        rf"(?=[^\s(\[]{{0,40}}\d)(?=\S{{4}})(?![\w.]{{1,80}}[(\[]){_VALUE}",
    ),
    ("psk|wpa|wifi", r"\b(?:psk|(?:wpa|wifi)[_-](?:psk|key)) ?[= ] ?(?P<value>\"[^\"\n]{8,63}+\")"),
    (
        "appid=|app_key=|sig",
        r"[?&](?:appid|app_key|sig|signature|X-Amz-Signature)=(?P<value>[\w%+/=-]{24,}+)",
    ),
    (
        "login(|auth|credential",  # a call with an account and its password
        r"\b(?:(?:login|authenticate|[A-Za-z]{0,12}(?:Auth|Credentials?))|auth ?= ?)\(['\"][^'\"\n]{1,80}+['\"], ?"
        rf"(?=['\"][^'\"\n]{{0,40}}[\d!@#$%^&*])(?=.[^'\"\n]{{6}}){_VALUE}",
    ),
    (":5432:", r"(?m)^[\w.*-]{1,99}+:5432:[\w*-]{1,64}+:[\w-]{1,64}+:(?P<value>\S{4,200}+)$"),  # .pgpass
    (
        "password = |passwd = |passphrase = ",  # in a program it would be indented, or named for what it holds
        r"(?im)(?:^|(?<!\bvar)(?<!\blet)(?<!const)(?<=[a-z:,]) )[a-z_]{0,20}pass(?:word|wd|phrase) = "
        r"(?!\S{0,80}(?:pass|pw|secret|token|key|cred|input|value|hash))"
        r"(?P<value>[a-z]{2,20}+(?:_[a-z]{2,20}+){1,9}+)(?![\w(\[]|\.\w| (?:if|or) )",
    ),
)
_KEYS = lazy_pattern(
    r"(?<![\w+/=-])(?:[xyzt]prv[1-9A-HJ-NP-Za-km-z]{100,112}|nsec1[a-z0-9]{58}"  # wallets
    r"|(?:5[HJK]|[KL][1-5w-z])(?=\w{0,40}\d)[1-9A-HJ-NP-Za-km-z]{49,50}"
    r"|A3-[A-Z0-9]{6}(?:-[A-Z0-9]{5,11}){4,5}"  # 1Password's secret key
    r"|(?:\d{6}-){7}\d{6}"  # BitLocker's recovery key
    r"|[MNO][\w-]{23,27}\.[\w-]{6}\.(?=[\w-]{0,30}\d)[\w-]{27,40}"  # a Discord bot
    r"|(?:key-|SK)[0-9a-f]{32}|[0-9a-f]{32}-us\d{1,2}"  # Mailgun, Twilio, Mailchimp
    r")(?![\w+/=-])",
    re.ASCII,
)
_FOUR_DIGITS = lazy_pattern(r"\d{4}")
_CARD = lazy_pattern(
    r"(?<![A-Za-z\d_])(?<!\d[.-])(?<!\d{4} )(?:[2-6]\d{3}(?P<gap>[ .-])"
    r"(?:\d{4}(?P=gap)\d{4}(?P=gap)\d{4}|\d{6}(?P=gap)\d{4,5})|[2-6]\d{14,15})(?![A-Za-z\d_]|[.-]\d| \d{4}(?![\d/]))"
)
_EXPIRY = r"(?<!\d)(?:0?[1-9]|1[0-2]) ?[/-] ?(?:20)?\d\d(?![\d/])"
_AFTER_A_CARD = lazy_pattern(rf"[^\d]{{1,25}}{_EXPIRY}(?:[^\d.]{{1,30}}(?P<code>\d{{3,4}})(?![\w/]|[.,]\d))?")
_NUMBERED = r"(?:\d{1,2}[.):]? ?)?"
_WORDS = lazy_pattern(
    rf"(?<![\w'’-]){_NUMBERED}[^\W\d_]{{3,10}}+"
    rf"(?:(?:,? {{1,4}}|,? ?\r?\n){_NUMBERED}[^\W\d_]{{3,10}}+(?![\w'’-])){{11,}}+"
)
_WORD = lazy_pattern(r"[^\W\d_]+")
_SEED_LENGTHS = (12, 15, 18, 21, 24, 25)
_NEAR = 200  # characters


def find(text: str) -> Iterator[Span]:
    has = text.lower().__contains__
    for needs, pattern in _COMMANDS:
        if any(map(has, needs.split("|"))):
            yield from filter(None, map(_argument, compiled(pattern).finditer(text)))
    if _FOUR_DIGITS.search(text):
        yield from _cards(text)
    if max(map(len, text.split()), default=0) >= 34:
        yield from (match.span() for match in _KEYS.finditer(text))
    if text.count(" ") + text.count("\n") >= 11:
        yield from filter(None, map(_seed_phrase, _WORDS.finditer(text)))


def _argument(match: re.Match[str]) -> Span | None:
    start, stop = match.span("value")
    if match["value"][0] in "\"'":
        start, stop = start + 1, stop - 1
    return None if is_placeholder(match.string[start:stop]) else (start, stop)


def _around(match: re.Match[str]) -> str:
    return match.string[max(0, match.start() - _NEAR) : match.end() + _NEAR].lower()


def _cards(text: str) -> Iterator[Span]:
    """One number in ten passes the check by chance, and a mistyped card fails it, so two signs are needed."""
    for match in _CARD.finditer(text):
        details = _AFTER_A_CARD.match(text, match.end())
        is_named = compiled(secret_words.CARD).search(_around(match))
        if sum(map(bool, (match["gap"], _passes_luhn(match[0]), details, is_named))) >= 2:
            yield match.span()
            if details and details["code"]:
                yield details.span("code")


def _passes_luhn(number: str) -> bool:
    digits = [int(char) for char in reversed(number) if char.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0


def _seed_phrase(match: re.Match[str]) -> Span | None:
    """A dozen words with no grammar among them. With no wallet named, they must have a seed's exact form."""
    runs: list[list[re.Match[str]]] = [[]]
    for word in _WORD.finditer(match.string, *match.span()):
        if word[0].lower() in secret_words.NOT_IN_A_SEED:
            runs.append([])
        else:
            runs[-1].append(word)
    words = max(runs, key=len)
    if len(words) < _SEED_LENGTHS[0] or not all(word[0][0] < "\u0250" for word in words):
        return None
    span = words[0].start(), words[-1].end()
    if compiled(secret_words.WALLET).search(_around(match)):
        return span
    is_plain = re.fullmatch(r"[a-z]{3,8}(?: [a-z]{3,8})+", match[0]) and not re.search(r"[^sui]s\b", match[0])
    stands_alone = re.search(r"(?:^|[:\n] ?)$", match.string[max(0, match.start() - 2) : match.start()])
    return span if is_plain and stands_alone and len(runs) == 1 and len(words) in (12, 24) else None
