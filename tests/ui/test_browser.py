"""The page in headless Chromium. One module, so that one launch serves every test."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from memflow import Memflow
from tests.support.server import error, text_of
from tests.support.tools import holders

CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
QUIET = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic --no-first-run"
)
MARKUP = "<img src=x onerror=alert(1)><b id=planted>bold</b></p><script>alert(2)</script>&amp;"
VIEWS = ("Memories", "Timeline", "Profile", "Replay", "Health")

pytestmark = pytest.mark.skipif(not CHROMIUM, reason="no browser: put Chromium on PATH to test the page")
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    # Not for the session: Playwright's event loop must be gone before an async test starts.
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=QUIET.split())
        yield browser
        browser.close()


@pytest.fixture
def page(browser, site):
    """Any test fails on a script error, a blocked asset, an alert, or a request to another origin."""
    page = browser.new_page(locale="en-GB", timezone_id="UTC", viewport={"width": 1360, "height": 820})
    faults, requests = [], []
    page.on("pageerror", lambda fault: faults.append(str(fault)))
    page.on("dialog", lambda alert: (faults.append(alert.message), alert.dismiss()))
    page.on("console", lambda line: "Failed to load" in line.text or faults.append(line.text))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert faults == []
    assert [url for url in requests if not url.startswith(f"{site.origin}/")] == []


def rows(page):
    return page.locator("#view .row .text")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def visit(page, view):
    page.get_by_role("link", name=view, exact=True).click()
    expect(page).to_have_title(f"{view} · memflow")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def search(page, query):
    page.get_by_label("Search memory").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator(".count")).to_be_visible()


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
    expect(page.locator(".actions button")).to_have_text(["Forget…"])
    page.go_back()
    expect(page.locator(".subject .text")).to_have_text(moved.content)

    visit(page, "Timeline")
    expect(page.locator(".timeline section h2")).to_have_text([re.compile("9 March"), re.compile("1 March")])
    press(page, "1 Mar 2024: 2 messages, 1 facts, 0 episodes")
    expect(rows(page)).to_have_text(["The user lives in Riga.", "A fine city.", "I live in Riga."])


def test_browsing_by_page_kind_category_user_and_workspace(page, site, memory, home):
    memory.add_messages(
        ({"role": "user", "content": f"Note {n}", "at": "2024-03-01"} for n in range(60)), "s"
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
    expect(rows(page).last).to_have_text("Note 0")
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
        for _ in range(12):
            if target.evaluate("node => node === document.activeElement"):
                break
            keys("Tab")
        expect(target).to_be_focused()

    page.goto(f"{site.url}#view=profile")
    expect(rows(page)).to_have_text([moved.content])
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
    keys("Shift+Tab", "Enter", "ControlOrMeta+a")
    page.keyboard.type("The user lives in Tartu, by the river.")
    tab_to("Save")
    keys("Enter")
    expect(page.locator(".history .text")).to_have_count(3)
    (edited,) = memory.list("fact")
    assert (edited.content, edited.pinned) == ("The user lives in Tartu, by the river.", True)

    tab_to("Forget…")
    keys("Enter")
    expect(page.locator("dialog .trimmed .text")).to_have_text("🎉 [forgotten], so find me a gym.")
    expect(page.locator("dialog .erased")).to_contain_text("Enjoy it.")
    keys("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    assert memory.list("fact") == [edited]
    keys("Enter")
    tab_to("Forget for good")
    keys("Enter")
    expect(page.locator("#toast")).to_contain_text("Forgotten")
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
    visit(page, "Profile")
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")


def test_a_replays_differences_and_the_retry_of_a_dead_job(page, site, memory, llm):
    llm.knows("a dog called Pixel", "The user has a dog.")
    llm.knows("I may skip my run", "The user may skip a run.")
    memory.add_turn("I have a dog called Pixel. I may skip my run. I play the oboe.")
    memory.drain()
    page.goto(f"{site.url}#view=replay")
    expect(page.locator(".empty")).to_contain_text("No replay has run")
    llm.facts.clear()
    llm.knows("a dog called Pixel", "The user has a dog called Pixel.")
    llm.knows("I play the oboe", "The user plays the oboe.")
    memory.replay()
    memory.drain()
    page.reload()
    expect(page.locator(".row:has(.added) .text")).to_have_text("The user plays the oboe.")
    expect(page.locator(".row:has(.dropped) .text")).to_have_text("The user may skip a run.")
    expect(page.locator(".row:has(.changed) ins")).to_have_text("called Pixel")

    llm.on_chat = lambda request: error(400) if "poison" in text_of(request) else None
    memory.add_turn("A poison message.", session_id="other")
    tokens = memory.drain()["tokens"]
    visit(page, "Health")
    expect(page.locator(".tile b").first).to_have_text("Degraded")
    expect(page.locator("a.card .text")).to_have_text("A poison message.")
    expect(page.locator(".chart", has_text="LLM tokens").locator(".legend b")).to_have_text(f"{tokens:,}")
    llm.on_chat = lambda request: None
    press(page, "Retry all")
    expect(page.locator(".tile b").first).to_have_text("Healthy")
    assert memory.status()["dead"] == 0


def test_markup_stays_text_in_every_view_and_nothing_overflows_a_phone(page, site, home, llm):
    def check(where, text=MARKUP):
        expect(page.locator(where).first).to_contain_text(text)
        expect(page.locator("#planted, body script, main img, dialog img")).to_have_count(0)
        boxes = page.locator("html, #view, #detail, dialog")
        assert boxes.evaluate_all("all => all.filter(box => box.scrollWidth > box.clientWidth).length") == 0

    with Memflow(home, MARKUP, MARKUP) as memory:
        llm.knows(f"I wrote {MARKUP}", f"The user wrote {MARKUP}", category="entity")
        said = {"role": "user", "speaker": MARKUP, "content": f"I wrote {MARKUP} and {'x' * 300} {MARKUP}"}
        memory.add_messages([said], MARKUP)
        memory.drain()
        llm.facts[0] |= {"content": f"The user once wrote {MARKUP}"}
        llm.on_chat = lambda request: error(400) if "poison" in text_of(request) else None
        memory.replay()
        memory.drain()
        memory.add_turn(f"A poison {MARKUP}", session_id="other")
        memory.drain()
        page.set_viewport_size({"width": 360, "height": 740})
        page.goto(site.url)
        page.get_by_label("User").select_option(MARKUP)
        check("#view .rows")
        for view in VIEWS[::-1]:
            visit(page, view)
            check("#view")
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
    check("#detail [role=alert]", "<b id=planted>")


def test_an_empty_home_in_light_and_dark(page, site):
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
