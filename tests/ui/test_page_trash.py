"""Choosing among a forget's mentions, and the trash, in headless Chromium."""

import pytest
from playwright.sync_api import expect

from tests.support.tools import contents, holders, tool
from tests.ui.browsing import press, visit


def choose(page, text):
    page.locator("dialog .mentions .card", has_text=text).get_by_label("Put this in the trash").check()


@pytest.mark.parametrize("at_once", [False, True])
def test_every_mention_can_be_seen_and_only_the_chosen_one_goes(page, site, memory, at_once):
    old = memory.remember("The user takes aspirin.")["id"]
    id = memory.remember("The user takes warfarin.", replaces=old)["id"]
    for n in range(12):
        memory.add_turn(f"Was warfarin a rat poison in {1950 + n}?", session_id=f"s{n}")
    memory.add_turn("Dinner?", "You take warfarin. Try the soup.", "dinner")
    memory.drain()
    page.goto(f"{site.url}#id={id}")
    press(page, "Forget…")
    listed = len(memory.preview_forget(id=id)["mentions"])
    expect(page.locator(".totals")).to_have_text(
        f"With it: 0 erased, 0 trimmed, {listed} left that may mention it."
    )
    expect(page.locator("dialog .mentions .card")).to_have_count(10)
    press(page, f"Show more ({listed - 10} left)")
    expect(page.locator("dialog .mentions .card")).to_have_count(listed)
    if at_once:
        choose(page, "You take warfarin.")
    press(page, "Forget for good")
    press(page, "Reopen")
    expect(page.locator("dialog .reopenable")).to_contain_text("current again")
    if not at_once:
        choose(page, "You take warfarin.")
        press(page, "Put these in the trash")
        expect(page.locator("dialog h2")).to_have_text("Forgotten: 1 in the trash.")
    press(page, "Done")
    assert contents(memory.list("fact")) == ["The user takes aspirin."]
    assert [row["content"] for row in memory.trash()] == ["You take warfarin."]
    assert sum("warfarin" in text for text in contents(memory.list(limit=99))) == 12


def test_the_trash_is_listed_restored_and_emptied(page, site, memory, home, start):
    provider = start()

    def agent_forgets(text):
        id = memory.remember(text)["id"]
        tool(provider, "forget", action="preview", id=id)
        tool(provider, "forget", action="delete", id=id)

    agent_forgets("The user keeps bees.")
    agent_forgets("The gate code is <b>zq5520</b>.")
    page.goto(site.url)
    visit(page, "Trash")
    expect(page.locator("#view .card .text")).to_have_text(
        ["The gate code is <b>zq5520</b>.", "The user keeps bees."]
    )
    expect(page.locator("#view .card").first).to_contain_text("The agent forgot it.")
    page.locator("#view .card", has_text="bees").get_by_role("button", name="Restore").click()
    expect(page.locator("#view .card")).to_have_count(1)
    assert contents(memory.list()) == ["The user keeps bees."]

    press(page, "Empty the trash…")
    agent_forgets("The user plays the oboe.")
    press(page, "Erase for good")
    expect(page.get_by_role("alert")).to_contain_text("The trash has changed")
    page.reload()
    press(page, "Empty the trash…")
    press(page, "Erase for good")
    expect(page.locator("#view .empty")).to_contain_text("The trash is empty")
    memory.drain()
    assert not holders(home, "zq5520")
