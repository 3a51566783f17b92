"""Finding, editing and forgetting a memory, in headless Chromium."""

import re

from playwright.sync_api import expect

from memflow import Memflow
from tests.support.tools import holders
from tests.ui.browsing import press, rows, search, visit


def test_a_result_shows_its_reasons_its_sources_and_its_history(page, site, moved, memory):
    page.goto(site.url)
    search(page, "Tartu")
    expect(page.locator(".count")).to_contain_text("by keyword alone")
    page.locator("a.row").first.click()
    expect(page.locator(".subject .text")).to_have_text("The user lives in Tartu.")
    expect(page.locator(".sources mark")).to_have_text("I moved to Tartu")
    expect(page.locator(".history .text")).to_have_text([moved.content, "The user lives in Riga."])
    best = memory.recall("Tartu", explain=True)[0]
    expect(page.locator(".why h2")).to_contain_text(f"#1score {best.score:.2f}")
    assert set(page.locator(".why th").all_inner_texts()) == set(best.explain)
    assert "Tartu" not in page.url

    page.locator(".history a").last.click()
    expect(page.locator(".subject")).to_contain_text("replaced 9 Mar 2024")
    expect(page.locator(".actions button")).to_have_text(["Reopen", "Forget…"])
    page.go_back()
    expect(page.locator(".subject .text")).to_have_text(moved.content)

    page.get_by_role("link", name="Timeline").click()
    expect(page).to_have_title("Timeline · memflow")
    page.go_back()
    expect(page.get_by_label("Search memory")).to_have_value("Tartu")
    expect(page.locator(".count")).to_be_visible()
    page.go_forward()
    expect(page.locator(".timeline section h2")).to_have_text([re.compile("9 March"), re.compile("1 March")])
    press(page, "1 Mar 2024: 2 messages, 1 fact, 0 episodes")
    expect(page.locator(".legend")).to_have_text("2 messages1 fact0 episodes")
    expect(rows(page)).to_have_text(["The user lives in Riga.", "A fine city.", "I live in Riga."])
    press(page, "Month")
    page.get_by_label("From").fill("2024-03-05")
    expect(page.locator(".column")).to_have_count(1)
    expect(page.locator(".column")).to_have_accessible_name("Mar 2024: 2 messages, 1 fact, 0 episodes")
    expect(rows(page)).to_have_count(3)


def test_browsing_by_page_kind_category_user_and_workspace(page, site, memory, home):
    memory.add_messages(
        ({"role": "user", "content": f"Note {n}", "at": "2024-03-01"} for n in range(110)), "s"
    )
    memory.remember("Drinks tea.", "preference")
    memory.remember("Has a cat.", "entity", pinned=True)
    with Memflow(home, workspace="garden") as gardener, Memflow(home, "telegram:7") as guest:
        gardener.remember("Grows leeks.")
        guest.remember("Takes oat milk.")
    memory.sleep()
    memory.drain()
    page.goto(site.url)
    expect(rows(page)).to_have_count(50)
    press(page, "Older →")
    expect(rows(page).first).not_to_have_text("Has a cat.")
    second = rows(page).first.inner_text()
    press(page, "Older →")
    expect(rows(page).last).to_have_text("Note 0")
    page.reload()
    press(page, "← Newer")
    expect(rows(page).first).to_have_text(second)
    press(page, "← Newer")
    expect(rows(page).first).to_have_text("Has a cat.")
    press(page, "Episodes")
    (episode,) = memory.list("episode")
    expect(rows(page)).to_have_text([episode.content])
    page.get_by_label("Pinned").check()
    expect(rows(page)).to_have_text(["Has a cat."])
    page.get_by_label("Pinned").uncheck()
    expect(rows(page)).to_have_count(2)
    page.get_by_label("Category").select_option("preference")
    expect(rows(page)).to_have_text(["Drinks tea."])
    page.get_by_label("Workspace").select_option("garden")
    expect(rows(page)).to_have_text(["Grows leeks."])
    page.get_by_label("User").select_option("telegram:7")
    expect(rows(page)).to_have_text(["Takes oat milk."])
    page.reload()
    expect(rows(page)).to_have_text(["Takes oat milk."])


def test_edit_pin_and_forget_by_keyboard_alone(page, site, moved, memory, home):
    def keys(*names):
        for name in names:
            page.keyboard.press(name)

    def tab_to(name):
        target = page.get_by_role("button", name=name, exact=True)
        expect(target).to_be_enabled()
        for _ in range(40):
            if target.evaluate("node => node === document.activeElement"):
                break
            keys("Tab")
        expect(target).to_be_focused()

    page.goto(f"{site.url}#view=prompt")
    expect(page.locator(".briefing")).to_contain_text(moved.content)
    keys("/")
    expect(page.get_by_label("Search memory")).to_be_focused()
    page.keyboard.type("Tartu\n")
    expect(page.locator(".count")).to_be_visible()
    keys("ArrowDown", "Enter")
    expect(page.locator("#detail")).to_be_focused()
    keys("Escape")
    expect(page.locator("a.row").first).to_be_focused()
    keys("Enter")
    tab_to("Pin")
    keys("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    keys("Shift+Tab", "Enter")
    expect(page.get_by_label("Wording")).to_be_focused()
    keys("ControlOrMeta+a")
    page.keyboard.type("The user lives in Tartu, by the river.")
    tab_to("Save")
    keys("Enter")
    expect(page.locator(".history .text")).to_have_count(3)
    (edited,) = memory.list("fact")
    assert (edited.content, edited.pinned) == ("The user lives in Tartu, by the river.", True)

    tab_to("Forget…")
    keys("Enter")
    expect(page.locator("dialog .trimmed .text")).to_have_text("🎉 [forgotten], so find me a gym.")
    expect(page.locator("dialog .erased")).to_contain_text("The user lives in Tartu.")
    keys("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    assert memory.list("fact") == [edited]
    keys("Enter")
    tab_to("Forget for good")
    keys("Enter")
    expect(page.get_by_text("Forgotten:")).to_be_visible()
    expect(page.locator("main")).not_to_contain_text("Tartu")
    memory.drain()
    assert holders(home, "Tartu") == set()


def test_an_edit_saves_details_and_a_failure_is_shown(page, site, memory):
    id = memory.remember("Is on call.", tags=["work"])["id"]
    page.goto(f"{site.url}#id={id}")
    press(page, "Edit")
    dialog = page.locator("dialog")
    dialog.get_by_label("Wording").fill("  ")
    press(page, "Save")
    expect(dialog.get_by_role("alert")).to_contain_text("content is empty")
    dialog.get_by_label("Wording").fill("Is on call.")
    dialog.get_by_label("Category").select_option("event")
    dialog.get_by_label("Importance").fill("0.9")
    dialog.get_by_label("Tags").fill("")
    dialog.get_by_label("Expires after").fill("2999-01-31")
    press(page, "Save")
    expect(page.locator(".subject")).to_contain_text("expires 31 Jan 2999")
    fact = memory.read(id)["memory"]
    assert (fact.category, fact.importance, fact.tags) == ("event", 0.9, [])

    site.stop()
    visit(page, "Entities")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
