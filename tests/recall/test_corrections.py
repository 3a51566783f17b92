"""A message is shown with what corrected it, or not at all. All of this is invented."""


def labels(text, words):
    """An id may hold the words by chance."""
    lines = (line.partition(": ") for line in text.splitlines())
    return [label for label, _, said in lines if words in said]


def test_replies_that_repeat_a_replaced_fact_are_marked(memory):
    old = memory.remember("The kiln delivery is on 12 March", at="2024-02-01")["id"]
    stale = [
        memory.say(text, role="assistant", at="2024-02-05")
        for text in (
            "Your kiln delivery is on the 12th of March.",
            "Clear the shed before the kiln delivery on March 12.",
        )
    ]
    sound = memory.say("The kiln delivery needs a forklift.", role="assistant", at="2024-02-06")
    memory.remember("The kiln delivery is on 19 March", replaces=old, at="2024-02-10")
    marks = {row.id: row.outdated for row in memory.recall("kiln delivery", kind="turn")}
    assert marks == {**dict.fromkeys(stale, True), sound: False}
    assert all("outdated" in label for label in labels(memory.prefetch("when is the kiln delivery?"), "12"))


def test_a_reply_that_was_done_again_comes_with_the_second_draft(memory):
    chat = {"session": "invoice"}
    memory.say("Write the Okoro invoice", at="2024-02-01T10:00", **chat)
    wrong = memory.say(
        "Okoro invoice: paving, 10 hours, total $960.", role="assistant", at="2024-02-01T10:01", **chat
    )
    memory.say("It is 98 now", at="2024-02-01T10:02", **chat)
    right = memory.say(
        "Sorry. Paving, 10 hours, total $980.", role="assistant", at="2024-02-01T10:03", **chat
    )
    shown = memory.prefetched("what was on the Okoro invoice?")
    assert shown.index(right) < shown.index(wrong)


def test_no_budget_shows_a_reply_without_its_longer_second_draft(memory, monkeypatch):
    chat, drafts = {"session": "invoice"}, []
    for minute, (asked, reply) in enumerate(
        [
            ("Write the Okoro invoice", "Okoro invoice: paving, 10 hours, total $960."),
            (
                "It is 98 now",
                "Okoro invoice: paving, 10 hours, total $980." + " It is as it was, and so on." * 3,
            ),
        ]
    ):
        memory.say(asked, at=f"2024-02-01T10:0{minute}:00", **chat)
        drafts.append(memory.say(reply, role="assistant", at=f"2024-02-01T10:0{minute}:30", **chat))
    seen = set()
    for budget in range(40, 240, 8):
        monkeypatch.setenv("MEMFLOW_PREFETCH_MAX_TOKENS", str(budget))
        shown = memory.prefetched("what was on the Okoro invoice?")
        seen.add(tuple(draft in shown for draft in drafts))
    assert (True, True) in seen and (True, False) not in seen


def test_one_changed_clause_does_not_make_a_document_outdated(memory):
    filler = "The parties shall act in good faith at all times. " * 30
    contract = memory.say(f"Notice is thirty days. {filler}The liability cap is two million. {filler}")
    notice = memory.quote("The notice period is thirty days", contract, "Notice is thirty days.")
    memory.remember("The notice period is sixty days", replaces=notice)
    assert not memory.read(contract)["memory"].outdated
    assert [memory.recall(words, kind="turn")[0].outdated for words in ("liability cap", "notice")] == [
        False,
        True,
    ]


def test_a_message_of_which_a_part_still_holds_is_not_prefetched_as_outdated(memory):
    said = memory.say(
        "Felix swims on Tuesdays. Hazel climbs at the Foundry, with ropes borrowed from a neighbour."
    )
    swims = memory.quote("Felix swims on Tuesdays", said, "Felix swims on Tuesdays")
    climbs = memory.quote("Hazel climbs at the Foundry", said, "Hazel climbs at the Foundry")
    memory.remember("Felix swims on Fridays", replaces=swims)
    shown = memory.prefetched("Whose ropes has Hazel borrowed for the Foundry?")
    assert climbs in shown and said not in shown
    assert memory.recall("borrowed ropes", kind="turn")[0].outdated


def test_an_exchange_that_is_repeated_every_day_is_prefetched_once(memory):
    for day in range(1, 13):
        chat = {"session": f"day {day}", "at": f"2024-05-{day:02}"}
        memory.say("Check the backup of the NAS", **chat)
        memory.say("The NAS backup finished without errors.", role="assistant", **chat)
    text = memory.prefetch("how is the NAS backup doing?")
    assert text.count("Check the backup") == text.count("without errors") == 1 and " times: " in text


def test_a_line_that_stands_for_many_messages_is_added_to_a_chat_once(memory):
    for day in range(1, 5):
        memory.say("The NAS backup finished without errors.", at=f"2024-05-{day:02}")
    text, ids = memory.injected("how is the NAS backup doing?")
    memory.finish_turn("chat", ids)
    assert "4 times" in text and memory.prefetched("how is the NAS backup doing?") == []
