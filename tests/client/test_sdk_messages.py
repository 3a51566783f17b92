import pytest
from openai.types.chat import ChatCompletionMessage
from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseReasoningItem
from pydantic import BaseModel

from memflow import InputError


class Block(BaseModel, extra="allow"):
    """Anthropic's content blocks are pydantic models too."""


ASKED, GIVEN = "Is it raining?", '{"city": "Tartu"}'
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": GIVEN}}
REPLY = [{"type": "output_text", "text": "Yes.", "annotations": []}]
HISTORIES = {
    "chat completions": [
        {"role": "system", "content": "Be brief."},
        {
            "role": "user",
            "content": [{"type": "text", "text": ASKED}, {"type": "image_url", "image_url": {}}],
        },
        ChatCompletionMessage(role="assistant", content=None, tool_calls=[CALL]),
        {"role": "tool", "tool_call_id": "c1", "content": "rain"},
        ChatCompletionMessage(role="assistant", content="Yes."),
    ],
    "responses": [
        {"role": "developer", "content": "Be brief."},
        {"role": "user", "content": [{"type": "input_text", "text": ASKED}, {"type": "input_image"}]},
        ResponseReasoningItem(id="r1", type="reasoning", summary=[]),
        ResponseFunctionToolCall(
            type="function_call", id="i1", call_id="c1", name="weather", arguments=GIVEN
        ),
        {"type": "function_call_output", "call_id": "c1", "output": "rain"},
        ResponseOutputMessage(id="m1", type="message", role="assistant", status="completed", content=REPLY),
    ],
    "anthropic": [
        {
            "role": "user",
            "content": [{"type": "text", "text": ASKED}, {"type": "image", "source": {"data": "AA"}}],
        },
        {
            "role": "assistant",
            "content": [
                Block(type="thinking", thinking="Look it up."),
                Block(type="tool_use", id="c1", name="weather", input={"city": "Tartu"}),
            ],
        },
        {
            "role": "user",
            "content": [
                {"type": "tool_result", "tool_use_id": "c1", "content": [{"type": "text", "text": "rain"}]}
            ],
        },
        {"role": "assistant", "content": [Block(type="text", text="Yes.")]},
    ],
}


@pytest.fixture(autouse=True)
def _no_worker(configure):
    configure(worker_autostart=False)


def stored(memory):
    return [(row.role, row.content) for row in memory.list(session_id="s1")]


@pytest.mark.parametrize("api", HISTORIES)
def test_each_api_gives_the_same_rows(memory, api):
    assert len(memory.add_messages(HISTORIES[api], "s1")) == 3
    assert stored(memory) == [
        ("user", f"{ASKED}\n[image]"),
        ("tool", "weather: city: Tartu -> rain"),
        ("assistant", "Yes."),
    ]


def test_tool_calls_are_left_out_when_steps_are_not_captured(memory, configure):
    configure(capture_steps=False)
    memory.add_messages(HISTORIES["anthropic"], "s1")
    assert [role for role, _ in stored(memory)] == ["user", "assistant"]


def test_a_secret_that_a_tool_read_is_hidden_in_the_reply(memory):
    history = [
        {"role": "assistant", "content": "Let me look.", "tool_calls": [CALL]},
        {"role": "tool", "tool_call_id": "c1", "content": "DB_PASSWORD=vq83Kd0zzP41"},
        {"role": "assistant", "content": "Use vq83Kd0zzP41."},
    ]
    memory.add_messages(history, "s1")
    assert len(stored(memory)) == 3 and "vq83" not in str(stored(memory))


@pytest.mark.parametrize(
    ("message", "named"),
    [
        ({"choices": []}, "choices"),
        ({"role": "robot", "content": "x"}, "role"),
        ({"role": "user"}, "content"),
        ({"role": "user", "content": [7]}, "not int"),
        ({"role": "assistant", "tool_calls": "x"}, "tool_calls"),
    ],
)
def test_a_bad_message_is_named_and_nothing_is_stored(memory, message, named):
    with pytest.raises(InputError, match=named):
        memory.add_messages([{"role": "user", "content": "Fine"}, message], "s1")
    assert stored(memory) == []


@pytest.mark.parametrize("content", ["no such city", [{"type": "text", "text": "no such city"}]])
def test_a_tool_result_that_failed_says_so(memory, content):
    failed = {"type": "tool_result", "tool_use_id": "c1", "content": content, "is_error": True}
    memory.add_messages([*HISTORIES["anthropic"][:2], {"role": "user", "content": [failed]}], "s1")
    assert stored(memory)[-1] == ("tool", "weather: city: Tartu -> error: no such city")
