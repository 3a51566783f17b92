"""Keys and tokens that are known by their shape. Every secret here is invented."""

import pytest

from memflow.records import events
from memflow.text.redact import MARK, redact
from tests.records.test_storable import INNOCENT, SECRETS, VALUE


@pytest.mark.parametrize("secret", SECRETS)
def test_a_credential_is_redacted(secret):
    redacted = redact(f"Use {secret} for staging")
    assert VALUE not in redacted and MARK in redacted and redacted.startswith("Use ")


@pytest.mark.parametrize("text", INNOCENT)
def test_hashes_ids_and_prose_are_left_alone(text):
    assert redact(text) == text


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "sk-",
        "password=",
        "://a:",
        "<memory-context ",
        "< ",
        "-----BEGIN PRIVATE KEY-----",
        "eyJ.",
        "token: '",
        "bearer ",
        "://a:b@",
        'token="\\',
        " -u a:",
        "_key_a",
    ],
)
def test_a_hostile_megabyte_is_redacted_in_one_pass(unit):
    """A pattern that backtracked would not finish at this size."""
    assert events.storable("start " + unit * (2**20 // len(unit))).startswith("start")
