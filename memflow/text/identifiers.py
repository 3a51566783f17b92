"""Email addresses and long numbers: the text that no other sentence holds by chance."""

from __future__ import annotations

import re
import unicodedata
import zlib

from memflow.text.patterns import lazy_pattern

_LEAST_DIGITS = 6
_EMAIL = lazy_pattern(r"(?<![\w.+-])[\w.+-]{1,64}+@(?:[\w-]{1,63}+\.){1,8}[^\W\d_][\w-]{1,62}", re.ASCII)
# Groups of digits, as in "078-05-1120" or "(555) 010 4477". A slash or a colon joins dates and times.
_NUMBER = lazy_pattern(r"\d++(?:(?:[ ,.\u00a0\u202f\u2010-\u2013-]|\) ?| ?\(| - )\d++)*+")
_LONG_ENOUGH = lazy_pattern(r"\d(?:\D{0,3}\d){5}")
# A number of these shapes is only ever a candidate, since other sentences may hold it by chance.
_DATES = (
    r"\d{4}([-.])\d\d?\1\d\d?(?:\D.*)?|\d\d?([-. ])\d\d?\2\d{4}(?:\D.*)?|\d\d?([-.])\d\d?\3\d\d"
    r"|(?:19|20)\d\d(?:\D+\d\d?|\D+(?:19|20)\d\d)+|\d\d?\D+(?:19|20)\d\d|(?:19|20)\d\d[01]\d[0-3]\d"
)
_HOURS = r"\d\d?\.\d\d\D+\d\d?\.\d\d|[0-2]\d(?:00|15|30|45)\D+[0-2]\d(?:00|15|30|45)"
_PORTS = r"(\d{2,3})\d\d[-\u2013]\4\d\d"
_VERSIONS = r"\d{1,3}\.\d{1,3}\.\d\d?|\d\d?\.\d\d?\.\d+(?:-\d+)*|\d{1,3}\.\d\d?\.\d{4,}(?:[.-]\d+)*"
_PRIVATE_ADDRESSES = r"(?:127|10|0|255|192\.168|172)(?:\.\d{1,3}){2,3}"
_AMOUNTS = r"\d{1,3}(?:,\d{2,3})*,\d{3}|\d{1,3}(?:\.\d{3}){1,2}|\d+(?:\D\d{3})*[.,]\d\d?|\d{1,3}[.,]\d{4,}"
_COUNTING = r"\d(?:\D+\d)+"
_COMMONPLACE = lazy_pattern(
    f"{_DATES}|{_HOURS}|{_PORTS}|{_VERSIONS}|{_PRIVATE_ADDRESSES}|{_AMOUNTS}|{_COUNTING}"
)


def identifiers(text: str) -> set[str]:
    """Each in one spelling: an address in lower case, a number as its digits however they were grouped."""
    found = {address.lower() for address in _EMAIL.findall(text)} if "@" in text else set()
    if not _LONG_ENOUGH.search(text):
        return found
    for match in _NUMBER.finditer(_EMAIL.sub(" ", text) if found else text):
        number = match.group()
        if len(number) >= _LEAST_DIGITS and not (_COMMONPLACE.fullmatch(number) or _is_priced(match)):
            digits = "".join(str(int(char)) for char in number if char.isdecimal())
            if len(digits) >= _LEAST_DIGITS and len(digits.strip("0")) > 3:  # a round amount is anyone's
                found.add(digits)
    return found


def _is_priced(number: re.Match[str]) -> bool:
    """Whether a currency's sign stands beside it."""
    text, (start, stop) = number.string, number.span()
    before, after = text[max(0, start - 2) : start].rstrip()[-1:], text[stop : stop + 2].lstrip()[:1]
    is_next_numbers = text[stop : stop + 3].lstrip()[1:2].isdecimal()  # "48151623 $50"
    return any(unicodedata.category(sign) == "Sc" for sign in before + ("" if is_next_numbers else after))


def identifier_term(identifier: str) -> str:
    """How the keyword index holds it."""
    return f"#{zlib.crc32(identifier.encode(errors='replace')):08x}"


def identifier_digest(identifier: str) -> str:
    """Lets another machine find it after it is erased here. Too short to work the number out from."""
    return identifier_term(identifier)[-4:]
