"""A message is shown with what corrected it, or not at all. All of this is invented."""


def labels(text, words):
    return [line.partition(": ")[0] for line in text.splitlines() if words in line]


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
