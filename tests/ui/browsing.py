"""What a person does on the page."""

from playwright.sync_api import expect

expect.set_options(timeout=30_000)


def rows(page):
    return page.locator("#view .row .text")


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


_TAB_OF = {
    "Timeline": "Memories",
    "Projects": "Topics",
    "Chats": "Prompt",
    "Rejected": "Review",
    "Replay": "Review",
}


def visit(page, view):
    page.locator("#tabs").get_by_role("link", name=_TAB_OF.get(view, view)).click()
    if view in _TAB_OF:
        page.locator(".subtabs").get_by_role("link", name=view).click()
    expect(page).to_have_title(f"{view} · memflow")
    expect(page.locator("[aria-busy]")).to_have_count(0)


def search(page, query):
    page.get_by_label("Search memory").fill(query)
    page.keyboard.press("Enter")
    expect(page.locator(".count")).to_be_visible()
