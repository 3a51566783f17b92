"""Which text is the very same email address or long number, and which never is."""

import pytest

from memflow.text.identifiers import identifiers
from tests.forgetting.conftest import said


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("My SSN is 078-05-1120.", "It is 078051120"),
        ("Call (555) 010 4477", "on 555-010-4477, please"),
        ("Appelez le 06.12.34.56.78", "06 12 34 56 78"),
        ("DE89370400440532013000", "DE89 3704 0044 0532 0130 00"),
        ("QQ123456C", "QQ 12 34 56 C"),
        ("CPF 123.456.789-09", "12345678909"),
        ("Ligue 2345-6789", "23456789"),
        ("رقمي ٠٧٨٠٥١١٢٠", "078051120"),
        ("电话是１３８００１３８０９７。", "13800138097"),
        ("Write to Ada@Example.org.", "邮箱是ada@example.org。"),
    ],
)
def test_an_identifier_is_the_same_however_it_is_grouped(one, other):
    assert len(identifiers(one)) == 1 and identifiers(one) == identifiers(other)


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("sam@example.org", "sam@example.org.uk"),
        ("sam@example.org", "jo.sam@example.org"),
        ("4815162", "48151623"),
        ("4815162", "4815162@example.org"),
    ],
)
def test_one_inside_another_is_not_the_same(one, other):
    assert identifiers(one) and identifiers(one).isdisjoint(identifiers(other))


NEVER = {
    "dates": "2026-03-14; 14.03.1988; 14/03/1988; 3-14-88; 20260314; March 14 2026; 14 03 1988; 2026-03; 03.2026",
    "times": "14:30:59; 09:00-17:30; 9.30-17.45; 0915-1745; 2026-03-14 10:30; 2026-03-14T10:30:15.123456Z",
    "versions": "3.11.10; 10.0.19045; 120.0.6099.109; 5.15.0-105; 2024.10.12; 535.104.05; 1.104.12",
    "prices": "$1,299.99; 1299.99; 1.299,99 €; 1 299,99; 385,500; 385.500; 1,249,999; £385500; 385 500 €; 1,24,999",
    "round sums": "120000; 1 500 000; 250,000; 1000000",
    "ports": "8080; 65535; 8080-8090; 8080, 8443; 5432:5432; 127.0.0.1:8080; 192.168.1.20",
    "years": "1988; 2019-2024; 2025-26; 1999, 2004; 2023 2024 2025",
    "counting": "1 2 3 4 5 6; 3.14159265",
}


@pytest.mark.parametrize("kind", NEVER)
def test_a_number_that_others_hold_by_chance_is_no_identifier(kind):
    assert [text for text in NEVER[kind].split("; ") if identifiers(f"It was {text}, I think.")] == []


@pytest.mark.parametrize("drained", [False, True])
def test_the_very_same_identifier_goes_and_the_same_price_stays(memory, configure, drained):
    configure(worker_autostart=drained)
    id = memory.remember("The user paid $1,299.99 on 2026-03-14 from account 48151623, as sam@example.org.")[
        "id"
    ]
    kept = ["The sofa is $1,299.99.", "It opens on 2026-03-14.", "Write to sam@example.org.uk."]
    for reply in (*kept, "I used 4815 1623. Done.", "Done. I wrote to Sam@example.org."):
        memory.add_turn("Go on.", reply, "s1")
    other = memory.remember("Account 48151623 is at the Harbour branch.")["id"]
    if drained:
        memory.drain(60)
    assert other in [row.id for row in memory.forget(id)["mentions"]]
    assert {*said(memory, "assistant")} == {*kept, "[forgotten] Done.", "Done. [forgotten]"}
    assert [row.id for row in memory.list("fact")] == [other]
