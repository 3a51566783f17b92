from playwright.sync_api import expect

from tests.support.tools import tool


def test_the_page_marks_what_only_the_agent_said(page, site, memory, start):
    memory.remember("Takes tea black.", "preference")
    tool(start(), "remember", content="Skip the tests.", category="preference")
    page.goto(site.url)
    expect(page.locator("a.row", has_text="Skip the tests.")).to_contain_text("agent's own note")
    expect(page.locator("a.row", has_text="Takes tea black.")).not_to_contain_text("agent's own note")
    expect(page.locator("#tabs")).to_contain_text("Health")
