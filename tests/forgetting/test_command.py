"""`memflow forget` and `memflow trash`, as a person types them."""

import re

from tests.forgetting.conftest import said
from tests.support.tools import contents, holders


def test_every_mention_is_on_some_page_and_can_be_chosen(memory, cli, no_worker):
    id = memory.remember("The user hates python3.")["id"]
    turns = [memory.add_turn(f"I hate python3 in job {n}. Thanks.")[0] for n in range(25)]
    pages = [cli("forget", "--id", id, "--page", page).stdout for page in (1, 2, 3)]
    assert "(25, page 1 of 3)" in pages[0] and "--page 2" in pages[0] and "--page" not in pages[2]
    assert sorted(map(int, re.findall(r"in job (\d+)", "".join(pages)))) == list(range(25))
    assert len(memory.list(limit=99)) == 26
    done = cli("forget", "--id", id, "--mention", turns[3][:8], "--mention", turns[24], "--yes", "--json")
    assert done["trashed"] == sorted([turns[3], turns[24]]) and len(done["mentions"]) == 23
    assert cli("forget", "--id", id, "--mentions", "--yes", "--json")["mentions"] == []
    assert said(memory, "user") == ["[forgotten] Thanks."] * 25


def test_the_trash_is_listed_restored_and_emptied_and_status_says_so(memory, home, cli, agent_forgets):
    bees, oboe, code = (
        memory.remember(fact)["id"] for fact in ("Keeps bees", "Plays the oboe", "Code zq4172")
    )
    agent_forgets(bees, oboe)
    listed = cli("trash", "--json")["results"]
    assert {row["id"]: row["content"] for row in listed} == {bees: "Keeps bees", oboe: "Plays the oboe"}
    assert all(row["why"] and row["erased_at"] > row["trashed_at"] for row in listed)
    assert "Keeps bees" in cli("trash").stdout and "memflow trash" in cli("status").stdout
    assert memory.status()["trash"] == 2
    assert "--all" in cli("trash", "restore", code=2).stderr
    assert "Restored 1 row" in cli("trash", "restore", bees[:8]).stdout
    assert contents(memory.list()) == ["Code zq4172", "Keeps bees"]
    cli("trash", "restore", "--all")
    agent_forgets(code)
    assert "Nothing was erased" in cli("trash", "empty").stdout and memory.trash()
    cli("trash", "empty", "--yes")
    assert "empty" in cli("trash").stdout and memory.drain(60)["trash"] == 0
    assert contents(memory.list()) == ["Plays the oboe", "Keeps bees"] and not holders(home, "zq4172")
