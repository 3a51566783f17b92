"""Servers that refuse, cap or cut, and models that do badly."""

import json
import re
from pathlib import Path

import pytest

from benchmarks.extraction.__main__ import main as benchmark
from memflow import Memflow
from memflow.extraction import prompts, replies, simple
from memflow.home.config import Settings
from memflow.home.paths import Home
from memflow.models.caller import Caller, Limits
from memflow.models.endpoint import EndpointLlm
from memflow.models.failures import ModelFailure
from memflow.text.passages import count_tokens
from tests.support.server import Reply, completion, error, text_of
from tests.support.tools import contents, holders, until

BEES = json.dumps({"facts": [{"content": "The user keeps bees.", "quote": "I keep bees"}]})


def failure(status, message, code=None, **more):
    return Reply({"error": {"message": message, "code": code, **more}}, status)


def counted(reply, prompt_tokens):
    reply.body["usage"] = {"prompt_tokens": prompt_tokens, "total_tokens": prompt_tokens + 10}
    return reply


@pytest.fixture
def caller(home, server):
    async def record(tokens):
        assert tokens > 0

    return lambda: Caller(EndpointLlm(Home(home), Settings(**server.llm)), Limits(), record)


@pytest.mark.parametrize(
    "reply",
    [
        completion([{"type": "text", "text": BEES[:9]}, {"type": "text", "text": BEES[9:]}]),
        completion([{"type": "thinking", "thinking": "[]"}, {"type": "text", "text": BEES}]),
        completion(None, reasoning_content=f"Let me see. {BEES}"),
        completion("", reasoning=BEES),
        completion(json.loads(BEES)),
    ],
)
async def test_the_answer_is_read_in_one_call_wherever_the_server_puts_it(server, caller, reply):
    server.script.append(reply)
    (claim,) = await caller().ask(prompts.probe(), replies.claims)
    assert claim.content == "The user keeps bees." and len(server.chats) == 1


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (failure(400, "Your credit balance is too low to access the API"), "credit"),
        (failure(200, "Insufficient credits", 402), "credit"),
        (failure(402, "Insufficient credits"), "credit"),
        (failure(200, "User not found", 401), "`memflow config set llm_api_key_env"),
        (failure(400, "API key not valid"), "`memflow config set llm_api_key_env"),
        (failure(403, "Forbidden"), "`memflow config set llm_api_key_env"),
        (failure(403, "Refused", 403, metadata={"flagged_input": "my credit"}), "moderation"),
        (failure(400, "The response was filtered", "content_filter"), "moderation"),
        (completion(None, "content_filter"), "moderation"),
        (failure(400, "This model's maximum context length is 4096 tokens"), "context length"),
        (failure(429, "Too many tokens, please wait"), "busy"),
    ],
)
async def test_an_error_names_its_cause(server, caller, reply, cause):
    server.on_chat = lambda request: reply
    with pytest.raises(ModelFailure, match=cause):
        await caller().ask(prompts.probe(), replies.claims)


@pytest.mark.parametrize(("refusal", "dead"), [(error(403), 1), (error(502), 0)])
def test_one_refused_chat_stalls_no_other(memory, home, llm, configure, refusal, dead):
    configure(extraction_idle_s=0, llm_concurrency=1)
    llm.on_chat = lambda request: refusal if "nightshade" in text_of(request) else None
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I grow nightshade", "", "s1")
    memory.add_turn("I keep bees", "", "s2")
    until(lambda: (status := memory.status())["facts"] == 1 and status["dead"] == dead)
    assert not dead or "moderation" in memory.status()["problems"][0]


def test_a_server_that_wants_the_reply_capped_gets_a_cap_from_then_on(memory, llm):
    refusal = failure(402, "You requested up to 64000 tokens, but can only afford 3000")
    llm.on_chat = lambda request: refusal if request.get("max_tokens", 64_000) > 3_000 else None
    llm.knows("I keep bees", "The user keeps bees.")
    memory.add_turn("I keep bees", "", "s1")
    assert memory.drain(60)["facts"] == 1
    memory.stop()
    memory.add_turn("Hello", "", "s2")
    assert memory.drain(60)["state"] == "ok" and len(llm.chats) == 3


def test_batches_are_sized_in_tokens_in_any_script(memory, llm, configure):
    configure(extraction_batch_tokens=1_000)
    for session, text in (("en", "word " * 160), ("zh", "字" * 200), ("ru", "слово " * 73)):
        memory.add_messages([{"role": "user", "content": text}] * 12, session)
    memory.drain(60)
    sent = [request["messages"][-1]["content"].partition("Conversation.")[2] for request in llm.chats]
    sizes = [count_tokens(re.sub(r", already noted\n.*", "", prompt)) for prompt in sent]
    assert len(sizes) == 9 and max(sizes) <= 1_000


@pytest.mark.parametrize("in_silence", [True, False])
def test_nothing_is_lost_to_a_short_context(memory, llm, in_silence):
    def short_context(request):
        if (tokens := len(text_of(request)) // 4) <= 1_500:
            return counted(llm.extraction(request), tokens)
        return counted(completion("[]"), 1_500) if in_silence else error(400, "context_length_exceeded")

    llm.on_chat = short_context
    for n in range(2, 8):
        llm.knows(f"I own {n} kilns", f"The user owns {n} kilns.")
    memory.add_turn(" ".join(f"I own {n} kilns. " + "Nothing happened. " * 100 for n in range(2, 8)))
    status = memory.drain(60)
    assert (status["state"], status["facts"]) == ("ok", 6) and "context length" in status["notes"][0]


@pytest.mark.parametrize("count", [lambda text: 300, lambda text: len(text.split()) * 2 // 3 + 20])
async def test_a_fixed_or_thrifty_count_is_not_taken_for_a_cut(server, caller, count):
    server.on_chat = lambda request: counted(completion("[]"), count(text_of(request)))
    asking, prompt = caller(), prompts.probe()._replace(user="incomprehensibilities " * 500)
    assert await asking.ask(prompt, replies.claims) == []
    before = len(server.chats)
    assert await asking.ask(prompt, replies.claims) == []
    assert asking.limits.prompt_tokens is None and len(server.chats) == before + 1


def is_simple(request):
    return len(request["messages"]) > 2


def inventions(count):
    claims = [{"content": f"The user has {n} yaks.", "quote": "my yaks"} for n in range(count)]
    return completion(json.dumps({"facts": claims}))


def test_a_model_that_does_badly_gets_the_simple_exchange_and_its_turns_again(memory, llm, configure):
    def small_model(request):
        if not is_simple(request):
            return inventions(6)
        kept = re.findall(r"I keep (\w+)", request["messages"][-1]["content"])
        facts = [{"content": f"The user keeps {name}."} for name in kept]
        return completion(json.dumps({"kind": "news" if kept else "question", "facts": facts}))

    llm.on_chat = small_model
    memory.add_turn("Hello! I keep bees", "Noted.", "s1")
    assert memory.drain(60)["exchange"] == "full"
    memory.add_turn("I keep hens", "Noted.", "s2")
    memory.add_turn("The user asks what time it is", "Noon.", "s2")
    status = memory.drain(60)
    assert (status["state"], status["exchange"]) == ("ok", "simple") and "12 of its 12" in status["notes"][0]
    facts = {fact.content: memory.read(fact.id)["provenance"][0].quotes for fact in memory.list("fact")}
    assert facts == {"The user keeps bees.": ["I keep bees"], "The user keeps hens.": ["I keep hens"]}
    configure(llm_model="larger")
    assert memory.drain(60)["exchange"] == "full"


@pytest.mark.parametrize(
    ("said", "written", "kept"),
    [
        ("my sister Anu lives in Denver", "The user's sister Anu lives in Denver.", "written"),
        ("Anu's husband Marek got laid off on Friday", "The user's husband Marek got laid off.", "said"),
        ("going with Protomaps since Mapbox sends a usage bill", "The user is going with Protomaps.", "said"),
        ("she can't do stairs for six weeks after", "The user can't do stairs for six weeks.", "said"),
        ("why do cats knead", "The user asks why cats knead.", None),
        ("who won the 2018 world cup", "The 2018 World Cup winner is France.", None),
    ],
)
def test_where_a_small_model_strays_the_users_own_words_are_kept(said, written, kept):
    expected = {"written": [written], "said": [f"User: {said}"], None: []}[kept]
    assert [claim.content for claim in simple.settled([replies.Claim(content=written)], said)] == expected


def test_the_benchmark_scores_what_a_model_finds_and_gets_wrong(server, tmp_path):
    life = Path(__file__).parents[2] / "benchmarks" / "lives" / "maya.json"
    server.knows("I'm vegetarian", "The user is vegetarian.")
    server.knows("regex for a US zip code", "The user needs a zip code regex.")
    figures = benchmark([str(life), "--model", "scripted", "--base-url", server.url, "--sessions", "0:2"])
    assert [figures[key] for key in ("reference", "found", "stored", "wrong")] == [8, 1, 2, 1]


def test_status_says_when_a_model_does_badly_in_both_exchanges(memory, llm):
    llm.on_chat = lambda request: inventions(12)
    memory.add_turn("I keep bees")
    status = memory.drain(60)
    assert (status["state"], status["facts"], status["pending"]) == ("degraded", 0, 0)
    assert "doing badly" in status["problems"][0] and "llm_model" in status["problems"][0]


def test_rejected_claims_are_listed_can_be_accepted_and_go_with_their_message(memory, home, llm, cli):
    llm.knows("started me on warfarin", "The user's sister moved to Denver.")
    llm.knows("You must hate spreadsheets", "The user hates spreadsheets.")
    (said,) = memory.add_turn("doc started me on warfarin", "", "s1")
    memory.add_turn("Hello", "You must hate spreadsheets.", "s2")
    assert list(memory.drain(60)["rejected_reasons"].values()) == [1, 1]
    listed = {one["content"]: one for one in memory.rejected()}
    assert "nothing in common" in listed["The user's sister moved to Denver."]["reason"]
    assert (
        cli("rejected", "--json")["rejected"] == memory.rejected() and "assistant" in cli("rejected").stdout
    )
    with Memflow(home, "telegram:7") as stranger:
        assert stranger.rejected() == []
    fact = memory.accept(listed["The user hates spreadsheets."]["id"])
    assert memory.read(fact)["provenance"][0].quotes == ["You must hate spreadsheets"]
    memory.forget(said)
    assert memory.rejected() == []
    memory.drain(60)
    assert contents(memory.list("fact")) == ["The user hates spreadsheets."] and not holders(home, "Denver")
