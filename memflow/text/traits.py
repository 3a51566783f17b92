"""What kind of thing a message says, read once when it is indexed. The cues are English."""

from __future__ import annotations

from memflow.text.patterns import lazy_pattern
from memflow.text.stems import IRREGULAR

ASKS = 1  # has a question
REPORTS = 4  # tells what the speaker did

_READ = 2_000  # characters
_REPORT = lazy_pattern(r"\b(?:i|we)(?:['’]ve| have)? (?:(?:just|also|even|[a-z]{2,12}ly) )?([a-z]+)")
_PAST = frozenset(("had", "was", "were", "been", "did", *IRREGULAR))


def traits(text: str) -> int:
    text = text[:_READ]
    found = ASKS if "?" in text or "？" in text else 0
    if any(verb in _PAST or _is_past(verb) for verb in _REPORT.findall(text.lower())):
        found |= REPORTS
    return found


def _is_past(verb: str) -> bool:
    return verb.endswith("ed") and not verb.endswith("eed")
