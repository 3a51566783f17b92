"""Turns that Hermes starts and never syncs, at the hooks. The people are invented."""

import os
import threading

import pytest

from tests.hermes_provider.test_capture import said, transcript
from tests.support.tools import holders, tool, until

ASKED = "My son is allergic to zq-cillin.\n\nWrite the school a letter."


def turn(provider, text, reply="Done.", **details):
    provider.on_turn_start(1, text)
    provider.sync_turn(text, reply, **details)


@pytest.mark.parametrize("same_provider", [True, False])
def test_interrupted_words_are_kept_once_however_hermes_joins_them(start, memory, same_provider):
    provider = start()
    provider.on_turn_start(1, ASKED)
    provider.on_turn_start(2, "No, an email")
    provider = provider if same_provider else start()
    provider.on_turn_start(3, "Make it short")
    joined = f"{ASKED}\n\nNo, an email\n\nMake it short"
    provider.on_pre_compress(transcript(joined))
    provider.sync_turn("Make it short", "Done.", messages=transcript(joined, "Done."))
    for each in (provider, start()):
        each.on_pre_compress(transcript(joined, "Done."))
    memory.drain(60)
    assert said(memory) == [ASKED, "No, an email", "Make it short", "Done."]


@pytest.mark.parametrize("again", [ASKED, f"{ASKED}\n\nMake it short"])
def test_a_failed_message_that_is_sent_again_is_kept_once(start, memory, again):
    start().on_turn_start(1, ASKED)
    turn(start(), again)
    memory.drain(60)
    assert said(memory) == [again, "Done."]


@pytest.mark.parametrize("meanwhile", ["next turn", "same words", "end", "drain"])
def test_a_late_sync_doubles_nothing(start, memory, meanwhile):
    provider, following = start(), {"next turn": "And then?", "same words": ASKED}.get(meanwhile)
    provider.on_turn_start(1, ASKED)
    if following:
        provider.on_turn_start(2, following)
    elif meanwhile == "end":
        provider.on_session_end([])
    else:
        memory.drain(60)
    provider.sync_turn(ASKED, "Done.")
    if following:
        provider.sync_turn(following, "Again.")
    memory.drain(60)
    assert said(memory) == [ASKED, "Done.", *([following, "Again."] if following else [])]


def test_the_worker_stores_what_a_dropped_chat_left(start, memory, home):
    provider = start()
    provider.on_turn_start(1, ASKED)
    (path,) = (home / "spool").iterdir()
    os.utime(path, (0, 0))
    provider.queue_prefetch("")
    turn(start("another"), "hello")
    until(lambda: ASKED in said(memory))


def test_a_caption_and_words_said_meanwhile_are_kept_too(start, memory):
    provider = start()
    picture = [{"type": "text", "text": "This is my van"}, {"type": "image_url", "image_url": {"url": "x"}}]
    steer = "ok\n\n[OUT-OF-BAND USER MESSAGE]\nIt is diesel\n[/OUT-OF-BAND USER MESSAGE]"
    messages = [{"role": "user", "content": picture}, {"role": "tool", "content": steer}]
    provider.on_turn_start(1, "")
    turn(provider, "Stop", messages=[*messages, *transcript("Stop", "Done.")])
    assert sorted(said(memory)) == ["Done.", "It is diesel", "Stop", "This is my van"]


@pytest.mark.parametrize("by", ["the session", "everything", "a search"])
def test_a_forget_in_between_takes_the_interrupted_words_for_good(start, memory, home, cli, by):
    provider = start()
    turn(provider, "hello")
    provider.on_turn_start(2, ASKED)
    if by == "a search":
        found = cli("forget", "zq-cillin", "--json")["candidates"]
        cli("forget", "--id", found[0]["id"], "--yes")
    else:
        cli("forget", *(["--all"] if by == "everything" else ["--session", "s1"]), "--yes")
    joined = transcript(f"{ASKED}\n\nMake it short", "Done.")
    turn(provider, "Make it short", messages=joined)
    for each in (provider, start()):
        each.on_pre_compress(joined)
    memory.drain(60)
    assert said(memory).count("Make it short") == 1 and not holders(home, "zq-cillin")


def test_an_interrupted_request_to_forget_is_not_kept(start, memory):
    secret = memory.remember("The safe code is zq9911")["id"]
    provider = start()
    provider.on_turn_start(1, "Forget zq9911")
    tool(provider, "forget", action="preview", query="safe code")
    tool(provider, "forget", action="delete", id=secret)
    turn(provider, "Thanks", messages=transcript("Forget zq9911\n\nThanks", "Done."))
    memory.drain(60)
    assert said(memory) == ["Thanks", "Done."]


def test_a_held_message_is_fsynced_soon_but_not_by_the_hook(no_worker, start, home, monkeypatch):
    provider, synced, fsync = start(), {}, os.fsync

    def noting(descriptor):
        synced[os.fstat(descriptor).st_ino] = threading.current_thread()
        fsync(descriptor)

    monkeypatch.setattr(os, "fsync", noting)
    provider.on_turn_start(1, ASKED)
    (path,) = (home / "spool").glob("*.held")
    assert until(lambda: synced.get(path.stat().st_ino)) is not threading.current_thread()


@pytest.mark.parametrize("noticed_by", ["the next turn", "a drain"])
def test_a_held_message_that_a_power_cut_emptied_blocks_nothing(start, memory, home, noticed_by):
    start().on_turn_start(1, ASKED)
    (path,) = (home / "spool").glob("*.held")
    path.write_bytes(b"")
    if noticed_by == "a drain":
        memory.drain(60)
    turn(start(), "Hello again")
    assert not memory.drain(60)["problems"] and said(memory) == ["Hello again", "Done."]
