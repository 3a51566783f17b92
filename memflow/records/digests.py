"""Digests: of any values, and those that recognise a captured message even after its text is erased."""

from __future__ import annotations

import json
from _blake2 import blake2b  # hashlib's own, without the wait for OpenSSL to load

from memflow.text.patterns import lazy_pattern
from memflow.text.redact import redact

_WORD = lazy_pattern("[^\\s\u0e00-\u0e7f\u3000-\u9fff\uac00-\ud7af\uff00-\uffef]{4,}")
_PLAIN_WORD = lazy_pattern(r"[(\"'*]*+[^\W\d_]++(?:['’-][^\W\d_]++)?[.,;:!?)\"'*]*+")


def digest(*parts: object) -> str:
    return blake2b(json.dumps(parts).encode(), digest_size=16).hexdigest()


def exact(role: str, stored_text: str) -> str:
    return blake2b(stored_text.encode(), digest_size=8, person=role.encode()[:16]).hexdigest()


def outlines(role: str, stored_text: str) -> tuple[str, str]:
    """For a message that repeats a secret: a digest of its plain words, and one of its shortest words alone.

    No guess at the secret can be tested against these, and whoever reads a transcript need not know it.
    """
    plain = _WORD.sub(lambda word: word[0] if _PLAIN_WORD.fullmatch(word[0]) else "\0", stored_text)
    return exact(role, plain), exact(role, _WORD.sub("\0", stored_text))


def without_secrets(role: str, stored_text: str, redacted: str) -> str:
    """The fuller outline, unless a secret is among the plain words."""
    plain, shortest = outlines(role, stored_text)
    return plain if plain == outlines(role, redacted)[0] else shortest


def after_erasure(role: str, digest: str, stored_text: str, left: str) -> str:
    """If only such things as keys and numbers were erased, the digest need not go on confirming a guess at them."""
    if digest != exact(role, stored_text) or redact(stored_text) != stored_text:
        return digest  # a transcript's copy would not give this text
    plain = outlines(role, stored_text)[0]
    return plain if plain == outlines(role, left)[0] else digest
