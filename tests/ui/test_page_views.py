"""What the model is shown, and what holds in every view, in headless Chromium."""

import json
from datetime import date, timedelta

import pytest
from playwright.sync_api import expect

from memflow import Memflow
from tests.support.server import completion, error, text_of
from tests.support.tools import contents
from tests.ui.browsing import press, rows, search, visit

MARKUP = "<img src=x onerror=alert(1)><b id=planted>bold</b></p><script>alert(2)</script>&amp;"
VIEWS = (
    "Memories",
    "Prompt",
    "Instructions",
    "Upcoming",
    "Topics",
    "Projects",
    "Chats",
    "Entities",
    "Timeline",
    "Rejected",
    "Replay",
    "Health",
)


def test_the_prompt_with_its_reasons_and_what_memory_knows(page, site, memory, llm, configure):
    soon = date.today() + timedelta(5)
    llm.knows("Always answer in metric", "Always answer in metric.", category="instruction")
    llm.knows("I'm allergic to peanuts", "The user is allergic to peanuts.", cues=["ordering dinner"])
    llm.knows(
        "my sister Anu visits",
        "Anu visits the user.",
        category="event",
        entities=["Anu (sister)"],
        event_date=str(soon),
    )
    memory.add_turn("Always answer in metric. I'm allergic to peanuts. In five days my sister Anu visits.")
    memory.drain()
    llm.script.append(
        completion(json.dumps({"facts": [{"content": "The user owns a yacht.", "quote": "my yacht"}]}))
    )
    memory.add_turn("Boats are nice to look at.", session_id="other")
    memory.drain()
    configure(profile_max_tokens=0)

    page.goto(f"{site.url}#view=prompt")
    expect(page.locator(".briefing .said")).to_have_text(list(filter(None, memory.briefing().splitlines())))
    message = "Order dinner for Anu"
    page.get_by_label("Message", exact=True).fill(message)
    press(page, "Try")
    expect(page.locator(".added .said")).to_have_text(memory.prefetch(message).splitlines())
    expect(page.locator(".misses .row", has_text="Anu visits the user")).to_contain_text("in the briefing")
    allergy = page.locator(".added .row:has(.said)", has_text="The user is allergic")
    expect(allergy.locator(".because")).to_contain_text("Has the cue “ordering dinner”")
    allergy.click()
    expect(page.locator(".cues")).to_have_text("ordering dinner")
    assert "dinner" not in page.url

    visit(page, "Upcoming")
    expect(page.locator("#view section", has_text=f"{soon.day} {soon:%B}")).to_contain_text("Anu visits")
    visit(page, "Entities")
    page.get_by_label("Find a name").fill("sis")
    expect(page.locator("[aria-busy]")).to_have_count(0)
    page.locator("a.entity", has_text="Anu").click()
    expect(rows(page)).to_have_text(["Anu visits the user."])

    visit(page, "Instructions")
    press(page, "Edit")
    page.get_by_label("Wording").fill("Always answer in SI units.")
    press(page, "Save")
    expect(rows(page)).to_have_text(["Always answer in SI units."])
    assert "SI units" in memory.briefing()
    press(page, "Revoke")
    expect(page.locator(".empty")).to_contain_text("No instructions")
    assert "Always" not in memory.briefing()
    visit(page, "Memories")
    page.get_by_label("Past facts").check()
    page.locator("a.row", has_text="SI units").click()
    expect(page.locator(".subject")).to_contain_text("revoked")
    press(page, "Reopen")
    expect(page.locator("#toast")).to_contain_text("Reopened")
    assert "SI units" in memory.briefing()

    visit(page, "Rejected")
    expect(page.locator("#view .row")).to_contain_text(memory.rejected()[0]["reason"])
    press(page, "Accept")
    expect(page.locator(".empty")).to_contain_text("No rejected claims")
    assert "The user owns a yacht." in contents(memory.list("fact"))


def test_markup_stays_text_in_every_view_and_nothing_overflows_a_phone(page, site, home, llm):
    def check(where, text=MARKUP):
        expect(page.locator(where).first).to_contain_text(text)
        expect(page.locator("#planted, body script, main img, dialog img")).to_have_count(0)
        boxes = page.locator("html, #view, #detail, dialog")
        assert boxes.evaluate_all("all => all.filter(box => box.scrollWidth > box.clientWidth).length") == 0

    with Memflow(home, MARKUP, MARKUP) as memory:
        llm.knows(
            f"I wrote {MARKUP}",
            f"The user wrote {MARKUP}",
            category="entity",
            entities=[MARKUP],
            cues=[MARKUP],
            topic=MARKUP,
        )
        made_up = {"facts": [{"content": f"Made up {MARKUP}", "quote": "a yacht"}]}
        llm.script.append(completion(json.dumps(made_up)))
        memory.add_turn("Boats are nice to look at.", session_id="boats")
        memory.drain()
        said = {"role": "user", "speaker": MARKUP, "content": f"I wrote {MARKUP} and {'x' * 300} {MARKUP}"}
        memory.add_messages([said], MARKUP)
        memory.drain()
        llm.facts[0] |= {"content": f"The user once wrote {MARKUP}"}
        llm.on_chat = lambda request: error(400) if "poison" in text_of(request) else None
        memory.replay()
        memory.drain()
        memory.add_turn(f"A poison {MARKUP}", session_id="other")
        memory.drain()
        memory.remember(f"Never use {MARKUP}", "instruction", at="2020-01-01")
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(site.url)
        page.get_by_label("User").select_option(MARKUP)
        check("#view .rows")
        for view in (
            "Health",
            "Replay",
            "Timeline",
            "Topics",
            "Entities",
            "Rejected",
            "Chats",
            "Instructions",
        ):
            visit(page, view)
            check("#view")
        visit(page, "Prompt")
        page.get_by_label("Message", exact=True).fill(f"What I wrote: {MARKUP}")
        press(page, "Try")
        check(".misses")
        check(".briefing", "onerror=alert(1)")
        visit(page, "Memories")
        memory.edit(memory.list("fact")[0].id, f"The user typed {MARKUP}", tags=[MARKUP])
    search(page, f"typed {MARKUP}")
    check("#view .rows")
    page.locator("a.row", has_text="typed").click()
    for where in (".subject .text", ".subject dl", ".sources mark", ".sources .badge", ".history"):
        check(where)
    press(page, "Edit")
    check("dialog textarea")
    press(page, "Cancel")
    press(page, "Forget…")
    check("dialog .erased")
    press(page, "Cancel")
    page.goto(f"{site.url}#id=<b id=planted>")
    check("#detail [role=alert]", "may have been forgotten")


@pytest.mark.slow
def test_an_empty_home_in_light_and_dark_and_what_arrives_later(page, site, home, cli):
    light, dark = "rgb(246, 247, 247)", "rgb(15, 20, 22)"
    page.goto(site.url)
    for view in VIEWS[:-1]:
        visit(page, view)
        expect(page.locator(".empty")).to_be_visible()
    visit(page, "Health")
    expect(page.locator(".tile b").first).to_have_text("Healthy")
    body = page.locator("body")
    expect(body).to_have_css("background-color", light)
    page.emulate_media(color_scheme="dark")
    expect(body).to_have_css("background-color", dark)
    press(page, "Theme: auto")
    expect(body).to_have_css("background-color", light)
    page.reload()
    expect(body).to_have_css("background-color", light)

    visit(page, "Memories")
    with Memflow(home, "telegram:7", "garden") as guest:
        guest.remember("Grows leeks.")
    expect(page.get_by_label("User").locator("option")).to_have_text(["owner", "telegram:7"])
    page.locator(".places a", has_text="telegram:7 · garden").click()
    expect(rows(page)).to_have_text(["Grows leeks."])
    page.go_back()
    expect(page.locator(".empty")).to_contain_text("This workspace is empty")
    said = {"session_id": "s", "role": "user", "content": "I keep bees.", "timestamp": "2024-03-01T12:00:00Z"}
    (transcript := home.parent / "chat.jsonl").write_text(json.dumps(said))
    cli("import", transcript)
    expect(rows(page)).to_have_text(["I keep bees."])
