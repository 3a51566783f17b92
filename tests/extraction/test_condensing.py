"""Episodes and open work, which come from the call that extracts facts. All data is invented."""

import re
from datetime import UTC

import pytest

from memflow import Memflow
from memflow.recall.render import render
from tests.extraction.test_merge import says
from tests.support.server import text_of
from tests.support.tools import contents, holders, rebuild, run, until

REFUNDS = {"summary": "Began refunds.", "open": ["The rounding test fails.", "Write the migration."]}


def say(memory, text, session, at):
    ids = memory.add_turn(text, "On it.", session, at=at)
    memory.drain(60)
    return ids


def open_work(memory):
    return sorted(item for row in memory.list("episode") for item in row.open)


def test_one_call_gives_facts_an_episode_and_open_work_and_a_later_one_closes_it(memory, llm):
    llm.knows("refunds are in cents", "Refunds are in cents.")
    llm.episodes = {"add refunds": REFUNDS, "rounding": {"summary": "All is green.", "closed": ["W1"]}}
    say(memory, "add refunds. refunds are in cents", "s1", "2026-03-01")
    say(memory, "try the rounding test again", "s2", "2026-03-02")
    memory.sleep()
    status = memory.drain(60)
    assert (status["facts"], status["episodes"], len(llm.chats)) == (1, 2, 2)
    assert open_work(memory) == ["Write the migration."]


def test_a_projects_sessions_are_read_in_turn_so_that_each_can_close_the_last_ones_work(
    home, memory, llm, configure
):
    configure(extraction=False)
    llm.episodes = {
        f"stage {n}.": {"summary": "Work.", "open": [f"After {n}."], "closed": ["W1"]} for n in range(12)
    }
    with Memflow(home, project="shop") as shop:
        for n in range(12):
            shop.add_turn(f"Do stage {n}.", "", f"s{n}", at=f"2026-03-{n + 10}")
    configure(extraction=True)
    memory.drain(60)
    assert open_work(memory) == ["After 11."]


def test_a_day_that_goes_on_keeps_one_episode(memory, home, llm, tmp_path):
    later = {"summary": "Began refunds, and mended rounding.", "open": ["Tell Ulla."], "closed": ["W1"]}
    llm.episodes = {"add refunds": REFUNDS, "rounding": later}
    said = say(memory, "add refunds", "s1", "2026-03-01T10:00Z")
    said += say(memory, "try the rounding test again", "s1", "2026-03-01T10:30Z")
    assert "Began refunds." in text_of(llm.chats[1])
    rebuild(memory)
    (episode,) = memory.list("episode")
    assert episode.content.endswith(later["summary"]) and episode.provenance_turn_ids == said
    assert episode.open == ["Write the migration.", "Tell Ulla."] and memory.status()["episodes"] == 1
    run(home, "export", tmp_path / "all.jsonl")
    run(tmp_path / "other", "config", "set", "worker_autostart", "false")
    run(tmp_path / "other", "import", tmp_path / "all.jsonl")
    with Memflow(tmp_path / "other") as other:
        assert contents(other.list("episode")) == [episode.content]
    memory.forget(episode.id)
    memory.drain(60)
    assert not holders(home, "Began refunds")


def test_work_that_is_left_open_every_day_is_listed_once(memory, llm):
    llm.episodes = {"refunds": REFUNDS}
    for day in (1, 2, 3):
        say(memory, "add refunds", f"s{day}", f"2026-03-0{day}")
    assert open_work(memory) == REFUNDS["open"]


def test_a_summary_of_what_was_forgotten_during_the_call_is_dropped(memory, home, llm, configure):
    configure(extraction_idle_s=0)
    llm.episodes, llm.on_chat = {"kiln": {"summary": "The user bought a raku oven."}}, llm.hang
    said, _ = memory.add_turn("I bought a kiln", "Good.", "s1")
    until(lambda: llm.chats)
    memory.forget(said)
    llm.release.set()
    memory.drain(60)
    assert not holders(home, "raku")


def test_sleep_sums_up_a_session_whose_extraction_did_not(start, memory, llm):
    ended, going_on = start("ended"), start("going on")
    for provider in (ended, going_on):
        provider.sync_turn("add partial refunds", "Begun.")
        provider.on_session_end()
    going_on.on_turn_start(2, "and another")
    going_on.sync_turn("and another", "Go on.")
    memory.sleep()
    memory.drain(60)
    assert [(row.session_id, row.content[15:]) for row in memory.list("episode")] == [
        ("ended", "A scripted summary.")
    ]


def test_sleep_ends_work_that_was_left_behind_and_that_can_be_undone(memory, llm):
    llm.episodes = {"add refunds": REFUNDS, "logo": {"summary": "Drew a logo."}}
    say(memory, "add refunds", "s1", "2026-03-01")
    assert slept(memory) == REFUNDS["open"]  # however long ago, it is where they left off
    say(memory, "draw a logo", "s2", "2026-06-01")
    assert slept(memory) == []
    (old,) = [row for row in memory.list("episode", history=True) if row.open]
    memory.reopen(old.id)
    assert slept(memory) == REFUNDS["open"]


def test_days_are_the_users_own_across_a_change_of_clocks(memory, llm, configure):
    configure(timezone="America/Los_Angeles", sleep_after_hours=0)
    for at in ("2025-10-28T19:30-07:00", "2025-10-28T16:00-07:00"):
        memory.add_turn(f"dentist tomorrow at 9, as of {at[11:13]}", "", "s1", at=at)
    memory.add_turn("the crown is fine", "", "s2", at="2025-11-04T23:30-08:00")
    memory.sleep()
    memory.drain(60)
    sent = "".join(map(text_of, llm.chats))
    assert (
        "2025-10-28 Tuesday 19:30" in sent and "2025-11-04 Tuesday 23:30" in sent and "Wednesday" not in sent
    )
    assert [row.event_date for row in memory.list("episode")] == ["2025-11-04", "2025-10-28"]


@pytest.mark.parametrize("by_sleep", [False, True])
def test_open_work_that_was_forgotten_during_the_call_does_not_come_back(
    memory, home, llm, configure, by_sleep
):
    configure(extraction_idle_s=0)
    llm.episodes = {"kiln": {"summary": "Began on the kiln.", "open": ["Order the raku glaze."]}}
    say(memory, "set up the kiln", "s1", "2026-03-01")
    (episode,) = memory.list("episode")
    reply = says(facts=[], summary="Went on.", open=["Order the raku glaze today."])
    if by_sleep:
        say(memory, "carry on", "s2", "2026-03-02")
    llm.script.append(lambda request: llm.hang(request) or reply)
    memory.sleep() if by_sleep else memory.add_turn("carry on", "On it.", "s2", at="2026-03-02")
    until(lambda: not llm.script)
    assert "raku" in text_of(llm.chats[-1])
    memory.forget(episode.id)
    llm.release.set()
    memory.drain(60)
    assert not holders(home, "raku")


def slept(memory):
    memory.sleep()
    memory.drain(60)
    return open_work(memory)


def sums_up(llm, open, still_open=()):
    """Sleep's model sees one day, and finds this work open in it."""

    def reply(request):
        if "Sum up" in text_of(request):
            return says(summary="Summed up anew.", open=open)
        if "Conversations since" in text_of(request):
            return says(open=list(still_open))
        return None

    llm.on_chat = reply


@pytest.fixture
def tabs(memory, llm):
    """A fact that has nothing to do with the work which its session leaves open."""
    llm.knows("Indent with tabs", "Indent with tabs.")
    llm.episodes = {"add refunds": REFUNDS}
    say(memory, "Indent with tabs. Now add refunds", "s1", "2026-03-01T10:00Z")
    return memory.list("fact")[0].id


@pytest.mark.parametrize("rebuilt", [False, True])
def test_finished_work_stays_closed_when_its_day_is_summed_up_anew(memory, llm, tabs, rebuilt):
    llm.episodes["finish it"] = {"summary": "Done.", "closed": ["W1", "W2"]}
    say(memory, "finish it", "s2", "2026-03-02")
    memory.forget(tabs)
    if rebuilt:
        rebuild(memory)
    sums_up(llm, REFUNDS["open"], still_open=["W1", "W2"])  # whatever the model says
    assert slept(memory) == [] and memory.status()["episodes"] == 2


@pytest.mark.parametrize("forgotten_first", [False, True])
def test_a_day_that_is_summed_up_late_opens_only_what_later_days_left(memory, llm, tabs, forgotten_first):
    llm.episodes["rounding"] = {"summary": "Mended the rounding test.", "closed": ["W1"]}
    if forgotten_first:
        memory.forget(tabs)
    say(memory, "mend the rounding test", "s2", "2026-03-02")
    memory.add_messages([{"role": "user", "content": "The rounding is private."}], "s3", extract=False)
    if not forgotten_first:
        slept(memory)
        memory.forget(tabs)
    sums_up(llm, REFUNDS["open"], still_open=["W2"])
    assert slept(memory) == ["Write the migration."]
    assert "Mended the rounding test." in text_of(llm.chats[-1]) and "private" not in text_of(llm.chats[-1])


def test_a_preview_names_the_open_work_that_goes_and_sleep_brings_it_back(memory, llm, cli, tabs):
    shown = cli("forget", "--id", tabs).stdout
    assert all(item in shown for item in REFUNDS["open"])
    assert not memory.forget(tabs)["notices"]
    sums_up(llm, REFUNDS["open"])
    assert slept(memory) == REFUNDS["open"]


def test_a_day_that_went_on_after_a_forget_keeps_one_episode(memory, llm, tabs):
    memory.forget(tabs)
    llm.episodes = {"logo": {"summary": "Drew a logo.", "open": ["Tell Ulla."]}}
    say(memory, "draw a logo", "s1", "2026-03-01T11:00Z")
    sums_up(llm, [])
    assert slept(memory) == ["Tell Ulla."] and "Drew a logo." in text_of(llm.chats[-1])
    assert [len(row.provenance_turn_ids) for row in memory.list("episode")] == [4]


def test_a_message_that_is_read_late_joins_the_episode_of_its_day(memory, llm):
    llm.episodes = {"refunds": REFUNDS}
    for at in ("2026-03-02T09:00Z", "2026-03-01T11:00Z", "2026-03-01T10:00Z"):
        say(memory, f"add refunds {at}", "s1", at)
    assert [row.event_date for row in memory.list("episode")] == ["2026-03-02", "2026-03-01"]


def test_open_work_names_its_project_and_is_not_offered_in_another(home, memory, llm):
    llm.episodes = {"add refunds": REFUNDS, "parse": {"summary": "Parsed.", "closed": ["W1"]}}
    with Memflow(home, project="shop") as shop, Memflow(home, project="ledger") as ledger:
        say(shop, "add refunds", "s1", "2026-03-01")
        say(ledger, "parse the file", "s2", "2026-03-02")
    assert open_work(memory) == REFUNDS["open"] and "[W1]" not in text_of(llm.chats[-1])
    say(memory, "how are things?", "s3", "2026-03-03")
    assert len(re.findall(r"\[W\d\] .* \{project shop\}", text_of(llm.chats[-1]))) == 2


def test_a_summary_is_dated_once(home, memory, llm):
    llm.episodes = {"logo": {"summary": "Drew a logo for the shop."}}
    with Memflow(home, project="shop") as shop:
        say(shop, "draw a logo", "s1", "2026-03-01T10:00Z")
        assert "- 2026-03-01: Drew a logo" in shop.briefing(now="2026-03-02")
    assert "summary, in the project shop: Drew a logo" in render(memory.list("episode"), 200, UTC)[0]
