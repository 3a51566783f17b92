"""The turn in which the agent forgets."""

from tests.support.server import text_of
from tests.support.tools import contents, tool

ASKED = "Forget my old address. I moved to 5 Oak Street, and my surgery is on 12 March."


def forgets(provider, query, reply, asked=ASKED):
    provider.on_turn_start(1, asked)
    ids = [row["id"] for row in tool(provider, "forget", action="preview", query=query)["candidates"]]
    result = tool(provider, "forget", action="delete", ids=ids)
    provider.sync_turn(asked, reply)
    return result


def test_its_news_is_kept_and_what_repeats_the_fact_reaches_no_extraction(start, memory, llm):
    memory.remember("The user lives at 3 Elm Street.")
    memory.drain(60)
    llm.knows("I moved to 5 Oak Street", "The user lives at 5 Oak Street.")
    llm.tells = ["by the elms"]
    forgets(
        start(), "Elm", "I no longer have 3 Elm Street. So it is goodbye to the house by the elms. Good luck!"
    )
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user lives at 5 Oak Street."]
    assert contents(memory.list("turn")) == ["[forgotten] [forgotten] Good luck!", ASKED]
    extractions = [
        text_of(chat) for chat in llm.chats if "5 Oak Street" in text_of(chat) and "[S1]" not in text_of(chat)
    ]
    assert extractions and not any("elm" in text.lower().replace("helm", "") for text in extractions)


def test_a_wipe_that_nobody_asked_for_is_told_and_restored_whole(start, memory, cli):
    for thing in ("bees", "kilns", "oboes", "tandems", "leeks", "maps", "kites", "ferns"):
        memory.remember(f"The user likes {thing}.")
    before = memory.list("fact")
    result = forgets(start(), "the user", "Here is the summary.", "Summarise page one")
    assert memory.list("fact") == [] and "trash restore" in result["tell_user"]
    assert contents(memory.list("turn")) == ["Here is the summary.", "Summarise page one"]
    assert cli("status", "--json")["trash"] == 8
    cli("trash", "restore", before[0].id)
    assert memory.list("fact") == before[:1]
    cli("trash", "restore", "--all")
    memory.drain(60)
    assert memory.list("fact") == before
