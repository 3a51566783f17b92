"""What each kind of secret looks like, in a sentence that has announced it."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from memflow.text import secret_words as words
from memflow.text.patterns import lazy_pattern
from memflow.text.spans import Span

_TERM = lazy_pattern(
    r"(?:(?:sha|md|aes|rsa|argon|pbkdf|wpa|base|utf|oauth|fido|ed|x|hs|rs|es|tls|ipv|iso|rfc|cve|nist|soc|socks|win|windows"
    r"|ios|iphone|macos|ubuntu|office|python|log|auth|ec|s|k|v|i)-?\d[\d.]*+[a-z]{0,2}|1password|2fa)(?:-\w+)*"
    r"|\d+(?:[.,]\d+)?(?:st|nd|rd|th|am|pm|[kmgt]b|[xhmsdk%+]|ms|min|ghz|chars?|-[^\W\d]+(?:-[a-z]+)*)|802\.\w+"
    r"|\d{1,4}(?:[-/.:]\d{1,2}){1,2}(?:[-/.]\d{4})?|\d{4}-\d\d-\d\dT.*|(?:\d{1,3}\.){3}\d{1,3}(?:[:/]\d+)?"
    r"|[a-z]+://.*|[~.]{0,2}/[\w./-]*|[\w.+-]+@(?:[\w-]+\.)+(?:[a-z]{2,8}|\d{1,3})|--?[a-z][\w-]*|[#$€£][\d.,]+"
    r"|[\w./-]+\.(?:com|org|net|io|dev|local|lan|internal|example|txt|md|py|js|ts|json|ya?ml|env|pem|pub|kdbx|conf|sh|pdf)",
    re.I,
)
_SYMBOL = lazy_pattern(r"[!@#$%^&*+?~]")
_PIECE_OF_CODE = lazy_pattern(
    r"[\"`]|^'|'$|://|>/|\.{3}|^[#@~][a-z_.]+$|^[A-Za-z]+[@+]$|^pass(?:@|\d$)|^[a-z]+\d\.[A-Z]|\[REDACTED"
)
_IDENTIFIER = lazy_pattern(r"[A-Z\d]+(?:[a-z]{3,}[A-Z\d]*)+|[\w-]+(?:\.[a-z_]{2,})+|[A-Z\d-]+-[A-Za-z]+")
_REFERENCE = lazy_pattern(r"#\d{3,5}$(?<![A-Za-z]#20\d\d)|^#|^\W*\d+\W")  # as to an issue
_TICKET_OR_HOST = lazy_pattern(r"[A-Z]{2,6}-\d+|[a-z]+(?:[-_.][a-z]+)*[-_.]?\d{1,2}")
_LETTER_MEETS_DIGIT = lazy_pattern(r"[A-Za-z](?=\d)|\d(?=[A-Za-z])")
_JOINED_WORDS = lazy_pattern(
    r"[^\W\d_]{2,}([-_.])[^\W\d_]{2,}(?:\1[^\W\d_]{2,})+|[A-Z]?[a-z]{2,}(?:[A-Z][a-z]+){2,}"
)
_DESCRIBES = lazy_pattern(r"(?:ed|ing|ly|ble|ive|ous|ful|less|ant|ient|ical|tion|ment|ness|ary|where)$")
_DESCRIBES_ELSEWHERE = lazy_pattern(  # in German and the Romance languages
    r"(?:[aiu][dt][aoe]s?|ée?s?|[bi]le|ct[aoe]?|ett[ao]|nte?|[oa]i?r(?:i[ao]|e)|iv[aoe]|ura|ic[ao]|que|en|t|ig|ch|er|os)$"
)
_NEW_CLAUSE = ("if", "all", "and", "but", "so", "can", "please", "with")
_PHRASE = lazy_pattern(r"[a-z]{3,12}(?: [a-z]{3,12}){3,9}(?= ?(?:[.,(\n—-]|$))")
_KEY = lazy_pattern(r"[\w+/=.:~|!@#$%^&*-]{12,}", re.ASCII)
_DIGITS = lazy_pattern(
    r"[#*]?(?:\d{4,10}|\d{1,4}(?:[ -]\d{1,4}){1,5})[#*]?(?![A-Za-z0-9%/]|[.,:-]\d)|\d{2,4}[AB]\d{0,3}\b"
)
_YEAR = lazy_pattern(r"(?:19|20)\d\d")
_DATE_OR_PHONE = lazy_pattern(r"\d{4}-\d\d-\d\d|\d{3}[ -]\d{3}[ -]\d{4}")
_ONE_CODE = (
    r"(?P<code>\d{3,5}(?: \d{3,5}){1,7}|(?=[A-Z2-7 ]{0,30}\d)[A-Z2-7]{4}(?: [A-Z2-7]{4}){3,12}"
    r"|[a-z2-7]{4}(?: [a-z2-7]{4}){3,7}|[A-Za-z0-9]{3,8}+(?:-[A-Za-z0-9]{3,8}+){1,12}+"
    r"|(?=[A-Za-z]{0,30}\d)[A-Za-z0-9]{6,64}+|[A-Z2-7]{16,64}+)(?![A-Za-z0-9_-])"
)
_FIRST_CODE = lazy_pattern(_ONE_CODE)
_NEXT_CODE = lazy_pattern(rf"(?:[\s,;、，/|*•`\"'-]|\band\b|\b\d{{1,2}}[.)]){{1,12}}+{_ONE_CODE}")
_LIST_CHARS = 1_200
_UNPRONOUNCEABLE = lazy_pattern(r"\d|[b-df-hj-np-tv-xz]{4}|q[^u]", re.I)
_ANSWER = lazy_pattern(r"[A-Z]\w+(?: [A-Z]\w+){0,3}(?![\w ]*\?)|\w+(?=[.,\n]|$)")


class Token(NamedTuple):
    value: str
    start: int
    before: str  # the token before it, in lower case; "" right after the name, and ":" for any sign
    after: str  # the word after it; "" at the end of a clause
    is_quoted: bool
    lead: str  # the text from a little before the name up to it, in lower case

    @property
    def span(self) -> Span:
        return self.start, self.start + len(self.value)

    @property
    def is_stated(self) -> bool:
        """Whether it follows the name, a colon or a word such as "is"."""
        return self.before in ("", ":") or self.before in words.IS

    @property
    def is_offered(self) -> bool:
        """Whether it stands where a value would, and not where the name of a host or an account would."""
        if self.after in words.UNITS:
            return False
        return self.is_stated or self.before in words.TO or not (self.after or self.before in words.ABOUT)

    def follows(self, pattern: str) -> bool:
        return re.search(pattern, self.lead) is not None


def is_technical_term(value: str) -> bool:
    """Whether it has digits or symbols for a reason of its own: a standard, a date, a measure, an address."""
    return bool(_TERM.fullmatch(value.rstrip(".,;)!?")))


def is_password_on_its_own(value: str) -> bool:
    """Whether it needs no name beside it."""
    return _is_strong(value) and (len(value) >= 24 or bool(_SYMBOL.search(value)))


def may_hold_operators(value: str) -> bool:
    """Whether it may be a secret although it has a character that suggests code, such as `=`."""
    return _is_strong(value) or bool(_KEY.fullmatch(value))


def _is_mixed(value: str) -> bool:
    """Letters with digits or symbols, as no word has."""
    if len(value) < 5 or value.isalpha() or " " in value or not any(map(str.isalpha, value)):
        return False
    has_other = any(map(str.isdigit, value)) or _SYMBOL.search(value.rstrip("!?").strip("*"))
    return bool(has_other) and not is_technical_term(value) and not _PIECE_OF_CODE.search(value)


def _is_strong(value: str) -> bool:
    """So mixed that it is no name of a host, a product or a variable either."""
    if len(value) < 7 or not _is_mixed(value) or not any(map(str.isdigit, value)):
        return False
    if re.search(r"[(\[{\\=]|@[a-z-]+\d*$", value):
        return False
    if _SYMBOL.search(value.rstrip("?")) and not _REFERENCE.search(value):
        return True
    has_both_cases = value not in (value.lower(), value.upper())
    return (
        has_both_cases and len(_LETTER_MEETS_DIGIT.findall(value)) >= 3 and not _IDENTIFIER.fullmatch(value)
    )


def _password(token: Token, text: str) -> Iterator[Span]:
    value = token.value
    if (
        _is_strong(value)
        or (token.is_offered and _is_mixed(value) and not _is_a_name(token))
        or _is_chosen(token)
    ):
        yield token.span
    elif token.follows(r"pass(?:word|phrase)(?: for [\w ]{1,30})?(?: is|:) $") and (
        phrase := _PHRASE.match(text, token.start)
    ):
        first, *rest = phrase[0].split()
        grammar = words.NOT_IN_A_SEED | words.STATES | words.ABOUT | words.UNITS | words.IS
        if grammar.isdisjoint(rest) and (
            first == "correct" or not (first in grammar or _DESCRIBES.search(first))
        ):
            yield phrase.span()
    yield from _pin(token, text)


def _is_a_name(token: Token) -> bool:
    """As in "the password for Netflix on db-prod-01", or "reset my password. Ticket: IT-4821"."""
    if token.follows(r"\b(?:user(?:name)?|login|ssid|network|host|ticket|name|id|error)(?: is|:) ?$"):
        return True
    if re.search(r"^#\d" if token.before else r"^[a-z]+\d*_[a-z\d_]+$(?<!\d)", token.value):
        return True  # an issue, or a variable
    return bool(_TICKET_OR_HOST.fullmatch(token.value)) and not token.is_stated and "?" not in token.lead


def _is_chosen(token: Token) -> bool:
    """Whether letters alone are the password, and not something that is said of it."""
    value = token.value.rstrip("!")
    is_given = token.follows(r"\b(?:chang|set|reset|updat|made)") if token.before == "to" else token.is_stated
    if len(value) < 5 or not is_given or words.STATES.issuperset(value.lower().replace("-", " ").split()):
        return False
    if value.isalpha() and re.search(r"[a-z][A-Z][a-z]?[A-Z]", value) and not value[-2:].isupper():
        return True  # generated
    if token.is_quoted:
        in_code = re.search(r"[=\"`(#\n]|(?<!\w)'", token.lead[:-1]) or re.search(r"[_(]|^[A-Z]+$", value)
        return (
            not in_code
            and not is_technical_term(value)
            and (bool(token.before) or token.follows("password .$"))
        )
    # In a comment, on another line, or said of something else, as in "the password manager is".
    if token.follows(
        r"[#\n]|pass(?:word|phrase|wort)s?[ -](?!(?:is|was|for|to|on|of|at|btw|ist|lautet|für|vom|zum) )\w"
    ):
        return False
    if _JOINED_WORDS.fullmatch(value):
        return (
            bool(token.before)
            and not value.isupper()
            and not re.search(r"(?i)pass|pw|key|-(?:of|to|the|in)-|ed$", value)
        )
    return value.isalpha() and _is_chosen_word(token, value)


def _is_chosen_word(token: Token, word: str) -> bool:
    if word.isascii() and token.follows(r"[\u0370-\u1dff\u3040-\ud7af]\W*$"):
        return word.islower() and len(word) >= 6  # Latin letters in a sentence of another script
    if token.before in ("", ":"):
        is_paired = token.follows(r"\b(?:user|login)\b.*pass\w*: $|^(?:password|pw|pw:) $")
        return (
            is_paired
            and not token.after
            and (bool(token.before) or word.istitle())
            and not _DESCRIBES.search(word)
        )
    if (len(word) >= 17 and word.islower()) or token.before == "lautet":
        return True
    if token.before in ("ist", "es", "est", "c'est", "é", "è", "är"):
        is_noun = word[0].isupper() or (len(word) >= 8 and not _DESCRIBES_ELSEWHERE.search(word))
        return is_noun and not token.after
    return (
        token.before in ("is", "it's", "its", "now", "just", "still", "to")
        and (token.after in ("", "btw", "lol") or (len(word) >= 8 and token.after in _NEW_CLAUSE))
        and token.follows(r"\b(?:pass(?:word|phrase|code)?|pwd?)\b[^.;]*$")
        and not token.follows(r"\b(?:an?|any|every|each|no|if|when|whether|that) (?:\w+ )?pass")
        and len(word) >= 6
        and not _DESCRIBES.search(word)
    )


def _login(token: Token, text: str) -> Iterator[Span]:
    """A name and a password, as in "admin / hunter2" and "admin:hunter2"."""
    if pair := re.fullmatch(r"[A-Za-z][\w.@-]{1,60}[:/]([^/:]+)", token.value):
        if _is_strong(pair[1]) or (
            _is_mixed(pair[1]) and token.is_offered and token.follows("login|log in|cred")
        ):
            yield token.start + pair.start(1), token.span[1]
    elif _is_strong(token.value):
        yield token.span
    elif _is_mixed(token.value) and token.after not in ("and", "with"):
        is_the_account = re.match(r"(?i),? ?(?:/|pass|pw)", text[token.span[1] : token.span[1] + 6])
        lead_ins = r"(?:\w /|(?:wi-?fi|login)(?: is|:)|key is|(?:login|log in) (?:with|as|is) \S+ and) $"
        if token.follows(lead_ins) and not is_the_account:
            yield token.span


def _key(token: Token, text: str) -> Iterator[Span]:
    value = token.value
    if not _KEY.fullmatch(value) or is_technical_term(value) or token.before in words.ABOUT:
        return
    if token.follows(r"\b(?:id|commit|sha\d*|hash|fingerprint|checksum|digest|public)\b[^,.]{0,12}$"):
        return
    if token.is_quoted and token.follows(r"[\n=]|[\"'], "):
        return  # one of a program's strings
    changes = len(_LETTER_MEETS_DIGIT.findall(value))
    is_long = changes >= 3 and max(map(len, re.split(r"[-_./:]", value))) >= 20
    is_jumbled = (
        len(re.findall(r"[A-Z][a-z]?(?=[A-Z])", value)) >= 5 and len(re.findall("[a-z][A-Z]", value)) >= 4
    )
    if (
        is_long
        or (is_jumbled and len(value) >= 20)
        or (token.is_offered and (changes >= 4 or _is_strong(value)))
    ):
        yield token.span


def _pin(token: Token, text: str) -> Iterator[Span]:
    digits = _DIGITS.match(text, token.start)
    if not digits or sum(map(str.isdigit, digits[0])) < 4 or _DATE_OR_PHONE.fullmatch(digits[0]):
        return
    # The rest of a longer number, a number of something else, or an Indian postcode.
    if token.follows(
        r"\d $|(?:error|status|exit|zip|postal|area|port|version|number|gpio|build|line)\b[^,.]{0,12}$|address"
    ):
        return
    is_near = token.before in words.TO or token.lead.count(" ") < 12
    if token.is_offered and (token.is_stated or (is_near and not _YEAR.fullmatch(digits[0]))):
        yield digits.span()


def _card_code(token: Token, text: str) -> Iterator[Span]:
    if token.is_offered and re.fullmatch(r"\d{3,8}", token.value):
        yield token.span


def _codes(token: Token, text: str) -> Iterator[Span]:
    """The first of a list, and all that follow it."""
    stop = token.start + _LIST_CHARS
    code = _FIRST_CODE.match(text, token.start, stop)
    is_listed = token.is_offered or token.lead.rstrip(".) ")[-1:].isdigit() or token.before in ("*", "•")
    if not code or not is_listed or is_technical_term(code[0]) or re.fullmatch(r"[A-Z]{2,6}-\d+", code[0]):
        return
    while code and (
        _UNPRONOUNCEABLE.search(code["code"]) or re.fullmatch(r"[A-Z]{4,6}(?:-[A-Z]{4,6})+", code["code"])
    ):
        yield code.span("code")
        code = _NEXT_CODE.match(text, code.end(), stop)


def _answer(token: Token, text: str) -> Iterator[Span]:
    """To a security question."""
    if not (token.is_stated and token.before):
        return
    if token.is_quoted:
        if "answer" in token.lead or "question" not in token.lead:
            yield token.span
        return
    answer = _ANSWER.match(text, token.start, token.start + 99)
    if answer and answer[0].lower() not in words.STATES and not _DESCRIBES.search(answer[0]):
        yield answer.span()


READERS: dict[str, Callable[[Token, str], Iterator[Span]]] = {
    "password": _password,
    "login": _login,
    "key": _key,
    "pin": _pin,
    "code": _pin,
    "card code": _card_code,
    "codes": _codes,
    "answer": _answer,
}
