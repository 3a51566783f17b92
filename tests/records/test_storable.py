import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memflow import InputError
from memflow.records import checks, events
from tests.support.tools import contents, holders, tool

VALUE = "Zq8Kd02LmXw7Rt5Yb1Nc9Vf3Hs6Pj4Ga0Ue2Oi7T"
SECRETS = [
    *(prefix + VALUE for prefix in ("sk-", "sk-ant-api03-", "ghp_", "hf_", "xoxb-1234-", "AIza", "Bearer ")),
    f"DEMO_API_TOKEN={VALUE}",
    f'{{"client_secret": "{VALUE}"}}',
    f"password: {VALUE}",
    f"postgres://app:{VALUE}@db.example/app",
    f"login --password {VALUE}",
    f'os.environ["API_TOKEN"] = "{VALUE}"',
    f'apiKey: string = "{VALUE}"',
    f'{{\\"password\\": \\"{VALUE}\\"}}',
    *(f"{name}={VALUE}" for name in ("api_key_prod", "API_KEYS", "openai_key", "SECRET_KEY_BASE")),
    f"DB_PASSWORD=/{VALUE}",
    f"postgres://bob@corp.example:a/b@{VALUE}@db.example/app",
    f"https://{VALUE}@git.example/repo",
    f"curl -u admin:{VALUE}",
    f"eyJhbGciOiJIUzI1NiJ9.{VALUE}.signature",
    "-----BEGIN RSA " + f"PRIVATE KEY-----\n{VALUE}\n-----END RSA PRIVATE KEY-----",
    "-----BEGIN " + f"PRIVATE KEY-----\n{VALUE}",
]
INNOCENT = [
    "I rotate my token monthly",
    "commit 9fceb02d0ae598e95dc970b74767f19372d61af8 fixed it",
    "id 123e4567-e89b-12d3-a456-426614174000",
    "The secret: patience.",
    "http://localhost:8080?email=bob@example.com",
    "PRIMARY_KEY=customer_id and max_token=100000 and Unexpected token: 'function'",
    "max_tokens = 4096 and api_key = os.environ['KEY']",
    "https://example.com:8080/a@b and ann@example.com",
    "sk-learn-is-a-library and task-management-software-review",
]


def test_a_credential_reaches_no_file_log_or_request(start, memory, home, llm, embedder):
    provider, text = start(), f"Use DEMO_API_TOKEN={VALUE} for staging"
    provider.sync_turn(text, text)
    provider.on_delegation(text, text)
    provider.on_memory_write("add", "memory", text)
    provider.on_pre_compress([{"role": "user", "content": f"Again: {text}"}])
    tool(provider, "remember", content=text, tags=[text])
    tool(provider, "scratchpad", action="write", content=text)
    memory.drain(60)
    assert provider.prefetch(text) and tool(provider, "recall", query=text)["results"]
    assert not holders(home, VALUE) and VALUE not in str([llm.chats, llm.embeds])
    assert "staging" not in (home / "worker.log").read_text()


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(
    st.lists(st.sampled_from([*SECRETS, *INNOCENT, "<memory-context>", "\0", "\ud800"]) | st.text(max_size=8))
)
def test_whatever_is_given_can_be_stored(pieces):
    stored = events.storable(" \n".join(pieces))
    assert "\0" not in stored.encode().decode()


def test_a_mebibyte_is_stored_whole_and_more_keeps_its_head_and_tail(start, memory):
    whole = ("word " * 2**18)[: 2**20 - 7] + " quokka"
    provider = start()
    provider.sync_turn(whole, "head " + "x " * checks.MESSAGE_CHARS + "tail")
    memory.drain(60)
    reply, message = memory.list()
    assert message.content == whole and memory.recall("quokka")[0].id == message.id
    assert (
        reply.content.startswith("head")
        and reply.content.endswith("tail")
        and "characters truncated" in reply.content
    )
    with pytest.raises(InputError, match="limit"):
        memory.add_turn("x" * (checks.MESSAGE_CHARS + 1))


def test_surrogates_and_nuls_pass_through_the_whole_pipeline(memory, llm, embedder):
    odd = "quokka \ud800 \0 end"
    memory.add_turn(odd, odd, session_id=odd)
    memory.remember(odd, tags=[odd])
    assert memory.drain(60)["state"] == "ok"
    assert {row.content for row in memory.recall(odd)} == {"quokka \ufffd \ufffd end"}


@pytest.mark.parametrize("junk", [7.5, b"x", ["x", 1], object()])
def test_a_wrong_type_is_an_input_error(memory, junk):
    calls = [
        memory.add_turn,
        memory.add_messages,
        memory.remember,
        memory.recall,
        memory.read,
        memory.forget,
        memory.list,
        memory.prefetch,
    ]
    for call in [
        *calls,
        lambda value: memory.recall("x", limit=value),
        lambda value: memory.remember("x", tags=value),
    ]:
        with pytest.raises(InputError):
            call(junk)


def test_a_secret_that_the_reply_repeats_goes_too(memory, home, start):
    exchange = "My wifi password is sunshine2019. Set it up.", "I typed sunshine2019 into the router."
    memory.add_turn(*exchange, "s1")
    start("s2").sync_turn(*exchange)
    memory.drain(60)
    assert contents(memory.list("turn")).count("I typed [REDACTED] into the router.") == 2
    assert not holders(home, "sunshine2019")
