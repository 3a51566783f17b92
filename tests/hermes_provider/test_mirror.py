import os
import time

import pytest

from memflow import Memflow
from tests.support.tools import contents


@pytest.fixture
def write(home):
    (folder := home.parent / "memories").mkdir()
    return lambda *entries, name="USER.md": (folder / name).write_text(
        "\n§\n".join(entries), encoding="utf-8"
    )


def facts(memory, **filters):
    return sorted(contents(memory.list("fact", **filters)))


@pytest.mark.parametrize("drained", [False, True])
def test_add_replace_and_remove(start, memory, drained):
    provider = start()
    provider.on_memory_write("add", "user", "Drinks oat milk")
    provider.on_memory_write("add", "memory", "The build needs Java 17")
    provider.on_memory_write("replace", "user", "Drinks soy milk", metadata={"old_text": "oat"})
    provider.on_memory_write("remove", "memory", "", metadata={"old_text": "Java"})
    if drained:
        memory.drain(60)
    assert facts(memory) == ["Drinks soy milk"]
    assert len(facts(memory, history=True)) == 3


def test_writes_with_no_hook_are_mirrored_once(start, memory, write):
    write("Lives in Tartu", "Standup is at 9 on weekdays")
    start().shutdown()
    assert facts(memory) == ["Lives in Tartu", "Standup is at 9 on weekdays"]
    provider = start()
    provider.shutdown()
    write("Standup is at 10 on weekdays", "Has a dog")
    provider.sync_turn("hello", "")
    memory.drain(60)
    start().shutdown()
    assert facts(memory) == ["Has a dog", "Standup is at 10 on weekdays"]
    assert len(facts(memory, history=True)) == 4
    assert len(memory.read(memory.recall("standup")[0].id)["history"]) == 2


def test_an_entry_that_was_forgotten_or_edited_does_not_come_back(start, memory, write):
    write("Lives in Tartu", "Has a dog")
    start().shutdown()
    memory.forget(memory.recall("Tartu")[0].id)
    memory.edit(memory.recall("dog")[0].id, "Has two dogs")
    for _ in range(2):
        start().shutdown()
        memory.drain(60)
        assert facts(memory) == ["Has two dogs"]


def test_a_gateway_users_entry_stays_theirs(start, memory, write, home):
    provider = start(platform="telegram", user_id="7")
    write("Is allergic to nuts")
    provider.on_memory_write("add", "user", "Is allergic to nuts")
    provider.sync_turn("thanks", "")
    start().shutdown()
    with Memflow(home, user="telegram:7") as theirs:
        assert (facts(memory), facts(theirs)) == ([], ["Is allergic to nuts"])


def test_a_stray_byte_is_named_and_changes_no_fact(start, memory, write, home, caplog):
    write("Живёт в Тарту", "Drinks café au lait every morning", "猫を飼っている")
    start().shutdown()
    path = home.parent / "memories" / "USER.md"
    path.write_bytes(path.read_bytes().replace(b"morning", b"mor\xffning"))
    start().shutdown()
    assert facts(memory) == ["Drinks café au lait every morning", "Живёт в Тарту", "猫を飼っている"]
    assert "Line 3 of USER.md is not UTF-8" in caplog.text


@pytest.mark.parametrize(("hours_later", "author"), [(0, "telegram:7"), (1, "owner")])
def test_a_write_with_no_hook_is_of_whoever_just_had_a_turn(
    start, write, home, monkeypatch, hours_later, author
):
    start(platform="telegram", user_id="7", chat_type="dm").sync_turn("I am allergic to nuts.", "Noted.")
    write("Is allergic to nuts")
    later = time.time() + 3600 * hours_later
    os.utime(home.parent / "memories" / "USER.md", (later, later))
    monkeypatch.setattr(time, "time", lambda: later + 1)
    start("s2", platform="telegram", user_id="8", chat_type="dm").shutdown()
    for user in ("owner", "telegram:7", "telegram:8"):
        with Memflow(home, user) as theirs:
            assert facts(theirs) == (["Is allergic to nuts"] if user == author else [])


def test_a_reset_takes_everyones_entries_and_they_can_be_written_again(start, memory, write, home):
    write("Is allergic to nuts")
    start().shutdown()
    (gateway := start(platform="telegram", user_id="7", chat_type="dm")).shutdown()
    write("Is allergic to nuts", "Has a cat")
    gateway.on_memory_write("add", "user", "Has a cat")
    start().shutdown()
    memory.drain(60)
    (home.parent / "memories" / "USER.md").unlink()
    start().shutdown()
    with Memflow(home, "telegram:7") as theirs:
        assert facts(memory, history=True) == facts(theirs, history=True) == []
    memory.drain(60)
    write("Is allergic to nuts", "Has a cat")
    start().shutdown()
    assert facts(memory) == ["Has a cat", "Is allergic to nuts"]


@pytest.mark.parametrize("lost", ["memories", "memflow/.cache"])
def test_notes_that_did_not_come_along_with_the_home_were_not_reset(
    start, memory, write, home, configure, lost
):
    configure(worker_autostart=False)
    write("Lives in Tartu")
    start().shutdown()
    (home.parent / "memories" / "USER.md").unlink()
    (home.parent / lost).rename(home.parent / "lost")  # in one step, as a warm-up may still write there
    start().shutdown()
    assert facts(memory) == ["Lives in Tartu"]


def test_a_reset_spares_what_the_user_pinned(start, memory, write, home):
    write("Is allergic to nuts", "Has a cat")
    start().shutdown()
    memory.edit(memory.recall("nuts")[0].id, pinned=True)
    (home.parent / "memories" / "USER.md").unlink()
    memory.drain(60)
    assert facts(memory) == ["Is allergic to nuts"]


def test_a_note_that_was_restored_after_a_reset_stays_current(start, memory, write, home):
    write("Lives in Tartu")
    start().shutdown()
    (home.parent / "memories" / "USER.md").unlink()
    memory.drain(60)
    memory.restore(all=True)
    write("Has a cat")
    start().shutdown()
    assert facts(memory) == ["Has a cat", "Lives in Tartu"]
