"""The digests by which homes of formats 1 and 2 know a message, also once it is forgotten."""

from memflow.legacy import redact_v1
from memflow.records import checks
from memflow.records.digests import exact
from memflow.text.clean import clip, scrub
from memflow.text.credentials import without_credentials
from memflow.text.patterns import lazy_pattern

_CONTEXT_BLOCK = lazy_pattern(
    r"(?is)<\s*+memory-context\s*+>.*?(?:</\s*+memory-context\s*+>|\Z)|</\s*+memory-context\s*+>"
)


def format_1(role: str, text: str) -> str:
    """Imports make their ids from this one, so that a message has the same id in every release."""
    return as_exported(role, redact_v1.redact(_cleaned(text)).strip())


def format_2(role: str, text: str) -> str:
    return as_exported(role, without_credentials(_cleaned(text)).strip())


def as_exported(role: str, stored_text: str) -> str:
    """The digest of a stored text in formats 1 and 2, and so of an export's line that names none."""
    return exact(role, redact_v1.redact(stored_text))


def _cleaned(text: str) -> str:
    text = scrub(clip(text, checks.MESSAGE_CHARS)).replace("`<memory-context>`", "`‹memory-context›`")
    return _CONTEXT_BLOCK.sub("", text)
