"""The profile, and the importance that orders it."""

from memflow.records.rows import Memory
from memflow.records.times import DAY


def test_importance_halves_with_each_half_life_unless_pinned():
    fact = Memory(1, "f1", "fact", 1, "", 0.0, 1, "text", "hash", base=0.8)
    assert round(fact.weight(20 * DAY, 10), 6) == 0.2
    assert fact._replace(pinned=1).weight(20 * DAY, 10) == 1


def test_the_profile_is_current_traceable_private_and_fixed_for_a_session(start, memory, cli):
    old = memory.remember("Prefers pip", "preference")["id"]
    new = memory.remember("Prefers uv", replaces=old)["id"]
    memory.remember("The build broke on Monday", "event")
    assert cli("profile").stdout.strip() == f"- Prefers uv [{new}]"
    provider = start()
    block = provider.system_prompt_block()
    memory.remember("Prefers short answers", "preference")
    assert "Prefers uv" in block and provider.system_prompt_block() == block
    assert "short answers" in start("s2").system_prompt_block()
    memory.link("telegram:1", "owner")
    group = start("g", platform="telegram", user_id=1, chat_type="group", chat_id="-9")
    assert "Prefers" not in group.system_prompt_block()
    memory.forget(new)
    assert "Prefers uv" not in provider.system_prompt_block()


def test_the_profile_dates_a_change_that_is_to_come_as_the_briefing_does(memory, cli, no_worker):
    old = memory.remember("The rate is 480.", "entity")["id"]
    new = memory.remember("The rate is 540.", "entity", replaces=old, valid_from="2099-01-01")["id"]
    lines = {f"- until 2098-12-31: The rate is 480. [{old}]", f"- from 2099-01-01: The rate is 540. [{new}]"}
    assert set(cli("profile").stdout.splitlines()) == lines
    assert lines <= set(memory.briefing().splitlines())
