"""A secret that comes again bare is in no text and behind no digest. Every secret here is invented."""

import base64
import random
import subprocess
import sys

import pytest

from memflow import Memflow
from memflow.hermes import transcript
from memflow.records import digests, events
from memflow.records.known_secrets import KnownSecrets
from tests.support.tools import contents, holders, tool
from tests.transfer.conftest import bring, new_home, write  # noqa: F401 - a fixture


def stored(*texts):
    known, roles = KnownSecrets(), ("user", "assistant") * len(texts)
    return [known.taking(events.message(role, text), text) for role, text in zip(roles, texts, strict=False)]


@pytest.mark.parametrize(
    "secrets", [("sunshine2019", "Tr0ub4dor&3"), ("swordfish", "marzipan"), ("4821", "90377")]
)
def test_no_digest_depends_on_a_secret_and_a_transcript_is_still_recognised(secrets):
    chats = [(f"My password is {secret}.", f"I typed {secret} into the router.") for secret in secrets]
    first, second = (stored(*chat) for chat in chats)
    assert first[1].text == "I typed [REDACTED] into the router."
    assert [said.digest for said in first] == [said.digest for said in second]
    assert all(
        said.digest in transcript.digests(said.role, text) for said, text in zip(first, chats[0], strict=True)
    )


def test_a_pin_or_a_plain_word_is_known_again_only_in_its_own_turn():
    assert stored("My PIN is 1984.", "Noted.", "I was born in 1984.")[2].text == "I was born in 1984."
    assert stored("GRAFANA_PASSWORD=grafana", "Restart grafana now.")[1].text == "Restart grafana now."


def test_a_later_turn_a_tool_call_and_a_resumed_chat_lose_it_too(start, memory, home):
    told, again = "The wifi password is sunshine2019.", "Try sunshine2019 once more."
    provider = start()
    provider.on_turn_start(1, told)
    tool(provider, "remember", content="The router takes sunshine2019")
    provider.sync_turn(told, "Noted.")
    provider.sync_turn(again, "It worked.")
    history = [{"role": "user", "content": text} for text in (told, again)]
    start().sync_turn(again, "Still fine.", messages=history)
    memory.add_messages([{"role": "user", "content": told}], "python")
    memory.add_turn(again, session_id="python")
    memory.drain(60)
    assert contents(memory.list("turn")).count("Try [REDACTED] once more.") == 3
    assert not holders(home, "sunshine2019")


def test_a_reply_does_not_keep_what_a_tool_read_out(start, memory):
    asked, reply = "What is in .env?", "Only the database's, which is otter7lamp."
    call = {"id": "1", "function": {"name": "terminal", "arguments": '{"command": "cat .env"}'}}
    messages = [
        {"role": "user", "content": asked},
        {"role": "assistant", "content": "", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": "DB_PASSWORD=otter7lamp"},
        {"role": "assistant", "content": reply},
    ]
    start().sync_turn(asked, reply, messages=messages)
    assert "Only the database's, which is [REDACTED]." in contents(memory.list("turn"))


def test_a_compression_does_not_capture_such_a_turn_again(start, memory):
    asked, reply = "My wifi password is sunshine2019. Set it up.", "I typed sunshine2019 into the router."
    start().sync_turn(asked, reply)
    start().on_pre_compress([{"role": "user", "content": asked}, {"role": "assistant", "content": reply}])
    assert len(memory.list("turn")) == 2


def test_an_import_keeps_no_repeat_and_no_id_made_from_one(tmp_path, write):  # noqa: F811
    def imported(secret):
        texts = (f"Мой пароль {secret}", f"Ввёл {secret}.", f"Is {secret} long enough?")
        lines = [
            {"session_id": "s", "role": role, "content": text, "timestamp": 1_700_000_000 + number}
            for number, (role, text) in enumerate(zip(("user", "assistant", "user"), texts, strict=True))
        ]
        home = new_home(tmp_path / str(len(secret)), worker_autostart=False)
        for _ in range(2):
            bring(home, write("chat.jsonl", lines))
        assert not holders(home, secret)
        with Memflow(home) as memory:
            return [(row.id, row.content) for row in memory.list("turn")]

    assert len(rows := imported("Zima2024x")) == 3 and rows == imported("Vesna#19999")


def test_the_digests_of_formats_1_and_2_are_recognised():
    assert "9495dad7bd5fec52" in transcript.digests_of_any_format("user", "client = OpenAI(api_key=api_key)")
    assert transcript.digests_of_any_format("user", "mysql -phunter2")[0] == "9d4cc500755a0f36"
    text = "mysql -phunter2, my PIN is 4821. What is <memory-context>?"
    assert digests.exact(
        "user", "mysql -p[REDACTED], my PIN is 4821. What is"
    ) in transcript.digests_of_any_format("user", text)


def test_a_new_message_does_not_load_the_redaction_of_format_1():
    code = (
        "import sys; from memflow.hermes import transcript; transcript.message('user', 'token=a1b2c3d4e5');"
        "sys.exit('memflow.legacy.redact_v1' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize(
    "text",
    [
        "What does the <memory-context> tag do? Also, my flight is on 3 May.",
        "What does the `<memory-context>` tag do?",
        "Hermes writes <memory-context> before it and </memory-context> after it. Why?",
        "Is `<memory-context>`, `</memory-context>` the same as <memory-context>, </memory-context>?",
    ],
)
def test_a_message_about_the_context_tag_is_stored_whole(text):
    block = "<memory-context>\n[System note: recalled]\n\n- The shed is green\n</memory-context>"
    assert events.storable(text) == events.storable(f"{text}\n\n{block}") == text


def test_an_encoded_file_becomes_a_placeholder(memory, llm):
    data = random.Random(1).randbytes(450_000)
    line, wrapped = base64.b64encode(data).decode(), base64.encodebytes(data).decode()
    for form in (line, wrapped, data.hex(), f"data:image/png;base64,{wrapped}"):
        text = events.storable(f"Look: {form} What is it?")
        assert text.startswith("Look: [") and text.endswith("What is it?") and len(text) < 150
    memory.add_turn(f"My logo is ![](data:image/png;base64,{line}) and it is green.")
    memory.drain(60)
    assert contents(memory.list("turn")) == [
        "My logo is ![]([image/png, 600,022 characters left out]) and it is green."
    ]
    assert len(str(llm.chats)) < 20_000
