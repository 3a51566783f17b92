"""What the page's server answers, with the worker ahead of the page or behind it."""

import re
from importlib.resources import files
from itertools import pairwise

from memflow import Memflow
from memflow.recall.weights import FACT, MESSAGE
from memflow.records.times import iso


def listed(site, **filters):
    return [row["content"] for row in site.read("list", **filters)["rows"]]


def counted(site, **options):
    """The timeline's columns that hold something, each checked against the rows that it opens."""
    found = []
    for column in site.read("timeline", **options)["columns"]:
        if size := sum(column["values"].values()):
            assert len(listed(site, since=column["since"], until=column["until"], history=1)) == size
            found.append((iso(column["since"])[:16], size))
    return found


def test_pages_hold_each_row_once_though_the_worker_stores_them_meanwhile(site, memory, configure):
    def say(numbers):  # all at one moment, so that only their order tells them apart
        memory.add_messages({"role": "user", "content": f"Note {n}", "at": "2024-03-01"} for n in numbers)

    say(range(60))
    memory.drain()
    configure(worker_autostart=False)
    memory.stop()
    say(range(60, 120))
    pages = [site.read("list")]
    configure(worker_autostart=True)
    memory.drain()
    while cursor := pages[-1]["next"]:
        pages.append(site.read("list", cursor=cursor))
    assert [len(page["rows"]) for page in pages] == [50, 50, 20]
    found = [row["content"] for page in pages for row in page["rows"]]
    assert found == [f"Note {n}" for n in reversed(range(120))]
    for before, page in pairwise(pages):
        assert site.read("list", cursor=page["previous"])["rows"] == before["rows"]
    assert pages[0]["previous"] is None


def test_changes_show_before_the_worker_has_read_them(site, memory, configure, home):
    tea = memory.remember("Drinks tea.", at="2024-03-01T12:00:00Z")["id"]
    gate = memory.remember("The gate code is 4417.", at="2024-03-02T12:00:00Z")["id"]
    memory.drain()
    configure(worker_autostart=False)
    memory.stop()
    site.change("edit", id=tea, category="preference", pinned=True)
    assert site.change("forget", id=gate)["deleted"] == [gate]
    with Memflow(home, "telegram:7", "garden") as guest:
        guest.remember("Grows leeks.")
    assert listed(site) == listed(site, category="preference") == listed(site, pinned=1) == ["Drinks tea."]
    assert listed(site, category="general") == []
    assert counted(site, zone="UTC") == [("2024-03-01T00:00", 1)]
    assert {"user": "telegram:7", "workspaces": ["garden"]} in site.read("scopes")["users"]
    assert site.read("health")["status"]["backlog"]["ingest"] == 4


def test_history_and_what_a_message_gave(site, moved):
    assert listed(site, kind="fact") == ["The user lives in Tartu."]
    assert listed(site, kind="fact", history=1, until=1709600000) == ["The user lives in Riga."]
    message = site.read("memory", id=moved.provenance_turn_ids[0])
    assert [row["id"] for row in message["derived"]] == [moved.id]
    assert [text for text, marked in message["memory"]["pieces"] if marked] == ["I moved to Tartu"]


def test_the_timeline_has_units_and_a_range_and_each_day_its_own_offset(site, memory, configure):
    for at in ("2024-01-10T21:30:00Z", "2024-07-10T21:30:00Z"):  # 23:30 and 00:30 in Tallinn
        memory.add_turn("Good night.", at=at)
    memory.drain()
    tallinn = {"zone": "Europe/Tallinn"}
    assert counted(site, unit="day", **tallinn) == [("2024-01-09T22:00", 1), ("2024-07-10T21:00", 1)]
    assert counted(site, unit="month", first="2024-02-01", **tallinn) == [("2024-06-30T21:00", 1)]
    assert counted(site, unit="year", first="2023-01-01", last="2024-06-30", **tallinn) == [
        ("2023-12-31T22:00", 1)
    ]
    assert site.read("timeline", unit="day", first="2020-01-01")["cut"]
    assert "Swap" in site.read("timeline", 400, first="2025-01-01", last="2024-01-01")["error"]
    configure(timezone="UTC")
    assert counted(site, unit="day", **tallinn) == [("2024-01-10T00:00", 1), ("2024-07-10T00:00", 1)]


def test_an_error_names_a_memory_by_its_words(site, memory):
    old = memory.remember("Drinks tea.")["id"]
    new = memory.edit(old, "Drinks green tea.").id
    refusal = site.change("edit", 400, id=old, pinned=True)["error"]
    assert "“Drinks tea.” is history" in refusal and "“Drinks green tea.”" in refusal
    memory.forget(new)
    gone = site.read("memory", 404, id=new)["error"]
    assert "forgotten" in gone and new not in gone


def test_a_keywords_only_home_has_no_embed_backlog(site, memory, cli):
    memory.remember("Drinks tea.")
    assert memory.drain()["backlog"]["embed"] == 1  # the JSON keeps it, for the day an embedder is set
    assert "embed" not in site.read("health")["status"]["backlog"]
    assert "embed 1" not in cli("status").stdout


def test_a_long_message_is_cut_around_its_quote(site, memory, llm):
    llm.knows("I keep bees", "The user keeps bees.")
    filler = "The weather was mild. " * 5_000
    memory.add_turn(f"{filler}I keep bees. {filler}")
    memory.drain()
    (row,) = site.read("list", kind="turn")["rows"]
    assert row["partial"] and len(row["content"]) == 600
    (source,) = site.read("memory", id=memory.list("fact")[0].id)["sources"]
    assert [text for text, marked in source["pieces"] if marked] == ["I keep bees"]
    assert sum(len(text) for text, _ in source["pieces"]) < 2_000


def test_a_damaged_store_and_a_bad_setting_are_reported(serve, home):
    (home / "config.json").write_text('{"recall_mode": "psychic", "worker_autostart": false}')
    (home / "outbox.db").write_bytes(b"not a database" * 500)
    site = serve()
    assert "outbox.db is damaged" in site.read("scopes", 500)["error"]
    (home / "outbox.db").unlink()
    assert "recall_mode" in site.read("health")["status"]["problems"][0]


def test_the_page_can_explain_every_signal():
    script = (files("memflow.ui") / "static" / "reasons.js").read_text(encoding="utf-8")
    explained = set(re.findall(r'^  "?([\w\', ]+)"?: "', script, re.M))
    assert {*FACT, *MESSAGE} - explained == set(), "add these to MEANINGS in reasons.js"


def test_renaming_a_topic_can_join_it_to_another_and_be_undone(no_worker, site, memory):
    for text, topic in (("Grows leeks.", "garden"), ("Has a pond.", "Garden"), ("Owns a spade.", "Tools")):
        memory.remember(text, topic=topic)
    before = memory.topics()
    undo = site.change("rename", name="garden", topic="Tools")["undo"]
    assert memory.topics() == [{"name": "Tools", "facts": 3}]
    assert site.read("topic", name="Tools")["total"] == 3 and site.read("topic", name="garden")["total"] == 0
    site.change(undo["name"], **undo["values"])
    assert memory.topics() == before
    site.change("rename", name="tools", topic="Shed")
    assert [row.content for row in memory.list(topic="Shed")] == ["Owns a spade."]
