"""Filters narrow a search before the limit applies."""


def test_each_filter_keeps_only_its_rows(memory):
    turn = memory.say("The garden gate sticks", at="2024-01-10")
    liking = memory.remember(
        "Likes the garden wild", "preference", tags=["Home"], importance=0.9, at="2024-02-10"
    )["id"]
    party = memory.remember(
        "Gave a garden party", "event", tags=["homework", "été"], importance=0.2, at="2024-03-10T15:00"
    )["id"]
    expected = [
        ({}, {turn, liking, party}),
        ({"kind": "any"}, {turn, liking, party}),
        ({"kind": "turn"}, {turn}),
        ({"kind": "fact"}, {liking, party}),
        ({"kind": "episode"}, set()),
        ({"category": "event"}, {party}),
        ({"tag": "home"}, {liking}),
        ({"tag": "ÉTÉ"}, {party}),
        ({"min_importance": 0.5}, {turn, liking}),
        ({"min_importance": 0.9}, {liking}),
        ({"since": "2024-02-10"}, {liking, party}),
        ({"until": "2024-02-09"}, {turn}),
        ({"since": "2024-03-10", "until": "2024-03-10"}, {party}),
        ({"kind": "fact", "until": "2024-02-28"}, {liking}),
    ]
    assert [(filters, set(memory.ids("garden", **filters))) for filters, _ in expected] == expected


def test_a_filter_reaches_past_hundreds_of_better_matches(memory):
    old = memory.say("Somewhere in this long and rambling message the garden comes up once", at="2020-01-01")
    tagged = memory.remember("Has a garden that is hard to keep tidy", tags=["home"])["id"]
    memory.add_messages([{"role": "user", "content": "garden"}] * 300, "noise")
    assert memory.ids("garden", until="2021-01-01", limit=1) == [old]
    assert memory.ids("garden", tag="home", limit=1) == [tagged]


def test_a_large_limit_is_filled(memory):
    ids = memory.add_messages([{"role": "user", "content": f"garden day {day}"} for day in range(300)], "log")
    found = memory.ids("garden", limit=250)
    assert len(set(found)) == 250 and set(found) <= set(ids)


def test_filters_hold_for_a_period_alone(memory):
    memory.say("The gate sticks", at="2024-03-10")
    fact = memory.remember("Gave a party", "event", at="2024-03-11")["id"]
    assert memory.ids("in March", now="2024-05-01", category="event") == [fact]
