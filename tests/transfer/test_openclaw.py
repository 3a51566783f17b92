"""The people and notes here are invented."""

from contextlib import closing

import pytest

from memflow.client.handle import Handle
from memflow.home.paths import Home
from memflow.records import events
from memflow.records.bodies import Remember
from memflow.records.scope import EVERYWHERE, Scope
from tests.support.tools import contents
from tests.transfer.conftest import bring, spoken

MEMORY = """# MEMORY.md - Long-term memory
<!-- Keep this short. -->
- Prefers tabs, and
  short replies.

## Ana
• **Allergy:** walnuts
- Pets:
    1. Biscuit, a beagle
- **Pronouns:** _(optional)_

## Servers
Builds match `src/**/*.py` and `lib/**`.

| Name | Port |
|---|---|
| kiln | 2222 |

To restart:
```
sudo reboot
```
"""
FACTS = {
    "Prefers tabs, and short replies.",
    "Ana: Allergy: walnuts",
    "Ana > Pets: Biscuit, a beagle",
    "Servers: Builds match `src/**/*.py` and `lib/**`.",
    "Servers: Name: kiln; Port: 2222",
    "Servers: To restart:\nsudo reboot",
}
CHAT = "# Session: 2026-01-17\n\n- **Session ID**: abc\n\n## Conversation Summary\n\nuser: Tea?\nassistant: Yes.\n"


def test_a_workspace_gives_a_fact_for_each_bullet_and_dated_notes(no_worker, home, memory, write):
    main = write("claw/workspace/MEMORY.md", MEMORY.replace("\n", "\r\n").encode("utf-16"))
    write("claw/workspace/SOUL.md", "Be kind.")
    daily = write("claw/workspace/memory/2026-01-16.md", "# 2026-01-16\n## 09:30\n- Fired the kiln.\n")
    write("claw/workspace/memory/2026-01-17-tea.md", CHAT)
    result = bring(home, main.parents[1])
    days = {row.content: row.created_at[:10] for row in memory.list("fact")}
    assert (days.pop("Fired the kiln."), set(days)) == ("2026-01-16", FACTS)
    assert spoken(home) == [("user", "Tea?"), ("assistant", "Yes.")]
    assert (result["format"], result["skipped"]) == ("openclaw", {"empty field of a template": 1})
    assert "SOUL.md" in result["notes"][0]

    write("claw/workspace/MEMORY.md", MEMORY + "- Backs up on Fridays.\n")
    assert [bring(home, source)["imported"] for source in (daily, daily.parent, main, main.parent)] == [
        0,
        0,
        1,
        0,
    ]


def current(memory):
    return sorted(row.content for row in memory.list("fact", 100) if not row.outdated)


@pytest.mark.parametrize("has_worker", [False, True])
@pytest.mark.parametrize(
    ("name", "mark"), [("MEMORY.md", "\n- "), ("memory/2026-01-16.md", "\n- "), ("memories/USER.md", "\n§\n")]
)
def test_a_note_that_is_imported_again_is_followed(configure, home, memory, write, name, mark, has_worker):
    configure(worker_autostart=has_worker)

    def brought(*lines, folder="claw"):
        result = bring(home, write(f"{folder}/{name}", mark.join(["", *lines])))
        if has_worker:
            memory.drain(60)
        return result["imported"], current(memory)

    nine, ten, bees, hens = "Standup is at 9.", "Standup is at 10.", "Keeps bees.", "Owns hens."
    assert brought(nine, bees, hens) == (3, [bees, hens, nine])
    assert brought(ten, bees) == (1, [bees, ten])
    (standup,) = (row for row in memory.list("fact") if row.content == ten)
    assert contents(memory.read(standup.id)["history"]) == [nine, ten]
    assert brought(nine, bees, hens) == (2, [bees, hens, nine])
    assert brought(nine, bees, hens) == (0, [bees, hens, nine])
    assert brought("Rows.", bees, folder="another") == (1, [bees, hens, "Rows.", nine])


def test_a_moved_note_is_followed_and_a_correction_made_here_stands(no_worker, home, memory, write):
    bring(home, old := write("a/MEMORY.md", "- Keeps bees.\n- Owns hens.\n- Rows.\n- Standup is at 9."))
    memory.edit(next(row.id for row in memory.list() if row.content == "Rows."), content="Sails.")
    old.unlink()
    bring(home, write("b/MEMORY.md", "- Keeps bees.\n- Owns hens.\n- Rows.\n- Standup is at 10."))
    assert current(memory) == ["Keeps bees.", "Owns hens.", "Sails.", "Standup is at 10."]


def test_a_heading_loses_only_its_date(no_worker, home, memory, write):
    headings = (
        "Releases (team)",
        "(Old) kiln",
        "Trip (2026-01-05)",
        "Glaze (2026-01-05, blue)",
        "09:30 - Call",
    )
    bring(home, write("MEMORY.md", "".join(f"## {heading}\n- x\n" for heading in headings)))
    assert current(memory) == ["(Old) kiln: x", "Call: x", "Glaze (blue): x", "Releases (team): x", "Trip: x"]


def test_openclaws_own_notices_are_not_the_users_words(no_worker, home, write):
    event = "System (untrusted): [2026-01-17 09:00:00 UTC] Exec failed (a-b, signal SIGTERM)"
    lines = [
        "user: A new session was started via /new or /reset. Greet the user.",
        f"user: {event}\n{event}\n\nAn async command you ran earlier has completed.\nCurrent time: 9:00",
        "assistant: NO_REPLY",
        "user: System: [2026-01-17 09:01:00 UTC] Model switched.\n\n[Sat 2026-01-17 09:01 UTC] Fire the kiln.",
        "user: System: the old one is slow.",
    ]
    bring(home, write("memory/2026-01-17-tea.md", CHAT + "\n".join(lines)))
    assert [words for _, words in spoken(home)[2:]] == ["Fire the kiln.", "System: the old one is slow."]
    group = CHAT.replace("abc", "def\n- **Session Key**: agent:main:discord:channel:7")
    assert bring(home, write("memory/2026-01-18.md", group))["users"] == ["discord:anonymous"]


def test_an_entry_of_hermes_with_bullets_stays_whole(no_worker, home, memory, write):
    bring(home, write("old/memories/MEMORY.md", "Steps:\n- build\n- ship"))
    bring(home, write("old/USER.md", "- tea\n- milk\n§\nLives in Tartu."))
    assert set(contents(memory.list())) == {"Steps:\n- build\n- ship", "- tea\n- milk", "Lives in Tartu."}


def test_a_file_that_the_first_release_took_whole_is_not_added_again(no_worker, home, write):
    scope, whole = Scope(workspace=EVERYWHERE), MEMORY.strip()
    fact = Remember(events.stable_id("fact", scope, "MEMORY.md", whole), whole, "import")
    with closing(Handle(Home(home))) as handle:
        handle.outbox.append([events.make(scope, fact)])
    result = bring(home, write("MEMORY.md", MEMORY))
    assert result["imported"] == 0 and "as one fact" in result["notes"][0]
