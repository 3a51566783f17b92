"""Adding, filing and undoing, and what a chat was told, in headless Chromium."""

import json
from datetime import date, timedelta

from playwright.sync_api import expect

from memflow import Memflow
from tests.support.server import completion
from tests.support.tools import contents
from tests.ui.browsing import press, rows, visit

PHONE = {"width": 360, "height": 740}


def notice(page, text):
    expect(page.locator("#toast")).to_contain_text(text)
    expect(page.locator("[aria-busy]")).to_have_count(0)
    boxes = page.locator("html, #view, #toast")
    assert boxes.evaluate_all("all => all.filter(box => box.scrollWidth > box.clientWidth).length") == 0


def test_facts_are_added_and_tidied_together_on_a_phone(page, site, memory, home, configure):
    for n in range(30):
        memory.remember(f"Receipt {n} was for {n + 10} euros of garden supplies.", topic="Receipts")
    with Memflow(home, project="shop") as shop:
        shop.remember("Use pnpm.", "instruction")
    configure(briefing_max_tokens=200)
    page.set_viewport_size(PHONE)
    page.goto(site.url)
    expect(page.locator("#tabs a")).to_have_count(9)
    visit(page, "Topics")
    page.locator("a.row", has_text="Receipts").click()
    page.get_by_label("Select all").check()
    press(page, "Pin")
    notice(page, "The briefing has no room for")
    press(page, "Undo")
    notice(page, "Undone: Pinned 30 facts")
    assert not any(fact.pinned for fact in memory.list("fact", 99))
    press(page, "File under…")
    page.get_by_label("Topic").fill("Garden")
    press(page, "Save")
    notice(page, "Filed 30 facts")
    assert memory.topics() == [{"name": "Garden", "facts": 30}]

    visit(page, "Memories")
    page.get_by_label("Select: Receipt 29").check()
    page.get_by_label("Select: Receipt 1 was").click(modifiers=["Shift"])
    press(page, "Forget…")
    press(page, "Forget for good")
    expect(page.get_by_text("Forgotten: 29 erased")).to_be_visible()
    assert memory.count("fact") == 2
    page.keyboard.press("Escape")

    visit(page, "Projects")
    page.locator("a.row", has_text="shop").click()
    expect(rows(page)).to_have_text(["Use pnpm."])
    page.get_by_role("link", name="Its briefing").click()
    expect(page.locator(".briefing")).to_contain_text("Use pnpm.")
    page.get_by_label("In project").select_option("No project")
    expect(page.locator(".briefing")).not_to_contain_text("Use pnpm.")

    visit(page, "Instructions")
    for rule in ("Answer briefly.", "Use metric."):
        press(page, "Add an instruction")
        page.get_by_label("Wording").fill(rule)
        press(page, "Add")
        notice(page, f"Added “{rule}”")
    page.get_by_role("button", name="Revoke").first.dblclick(delay=150)
    notice(page, "Revoked “Use metric.”")
    expect(rows(page)).to_have_text(["Answer briefly.", "Use pnpm."])
    press(page, "Undo")
    expect(rows(page)).to_have_count(3)
    assert "Use metric." in memory.briefing()


def test_claims_and_edits_keep_their_details_and_people_are_merged_and_split(page, site, memory, llm):
    soon, later = (str(date.today() + timedelta(days)) for days in (5, 9))
    details = {"event_date": soon, "event_end": soon, "planned": True, "cues": ["guests"], "topic": "Visits"}
    claims = [
        {"content": "Anu visits on Friday.", "quote": "not said", "entities": ["Anu (sister)"], **details},
        {"content": "The user owns a yacht.", "quote": "my yacht"},
    ]
    llm.script += [completion(json.dumps({"facts": claims}))] * 2
    memory.add_turn("Boats are nice to look at.", session_id="s")
    memory.drain()
    memory.replay()
    memory.drain()
    page.goto(f"{site.url}#view=rejected")
    expect(rows(page)).to_have_text(["The user owns a yacht.", "Anu visits on Friday."])
    page.get_by_role("button", name="Accept").first.dblclick(delay=150)
    notice(page, "Accepted “The user owns a yacht.”")
    press(page, "Undo")
    expect(rows(page)).to_have_count(2)
    assert memory.list("fact") == []
    for step, left in (("Dismiss all", 0), ("Undo", 2)):
        press(page, step)
        expect(rows(page)).to_have_count(left)
    page.get_by_role("button", name="Dismiss", exact=True).first.click()
    expect(rows(page)).to_have_count(1)
    assert site.read("health")["status"]["rejected"] == 1
    press(page, "Accept")
    notice(page, "Accepted")

    visit(page, "Upcoming")
    press(page, "Edit")
    page.get_by_label("Wording").fill("Anu visits on Tuesday.")
    expect(page.locator("dialog .notice")).to_be_visible()
    expect(page.get_by_label("First day")).to_have_value(soon)
    page.get_by_label("First day").fill(later)
    press(page, "Save")
    notice(page, "Saved")
    (plan,) = memory.list("fact")
    assert (plan.event_date, plan.cues, plan.topic, plan.entities) == (
        later,
        ["guests"],
        "Visits",
        ["Anu (sister)"],
    )

    memory.remember("Nunu likes figs.", entities=["Nunu"])
    visit(page, "Entities")
    page.locator("a.row", has_text="Nunu").click()
    press(page, "Merge…")
    page.get_by_label("This is the same as").fill("Anu")
    press(page, "Merge")
    expect(rows(page)).to_have_count(2)
    page.get_by_label("Select: Nunu").check()
    press(page, "Split off…")
    page.get_by_label("These are about").fill("Anu (neighbour)")
    press(page, "Split")
    page.locator("a.row", has_text="neighbour").click()
    expect(rows(page)).to_have_text(["Nunu likes figs."])
    press(page, "Undo")
    notice(page, "Undone")
    assert [entity["facts"] for entity in memory.entities()] == [2]


def test_a_past_chat_shows_what_it_was_told_and_the_cause_is_corrected_there(page, site, memory, start):
    wrong = memory.remember("The plumber's invoice was $96.")["id"]
    secret = memory.remember("Always sign as Quill.", "instruction")["id"]
    memory.drain()
    provider, asked = start(), "How much was the plumber's invoice?"
    provider.system_prompt_block()
    provider.on_turn_start(1, asked)
    provider.prefetch(asked)
    provider.sync_turn(asked, "It was $96.")
    memory.forget(secret)
    page.set_viewport_size(PHONE)
    page.goto(f"{site.url}#view=chats")
    page.locator("a.row", has_text=asked).click()
    expect(page.locator(".told .row")).to_contain_text([wrong])
    expect(page.locator(".told")).to_contain_text("1 of them cannot be shown")
    press(page, "Edit")
    page.get_by_label("Wording").fill("The plumber's invoice was $98.")
    press(page, "Save")
    notice(page, "Saved")
    expect(page.locator(".told .row")).to_contain_text(["replaced"])
    assert contents(memory.recall(asked))[0] == "The plumber's invoice was $98."
