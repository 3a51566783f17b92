"""Exports of ChatGPT and Claude.ai. The conversations are invented."""

import json
import zipfile

import pytest

from memflow.errors import InputError
from tests.transfer.conftest import bring, spoken
from tests.transfer.test_other_stores import zipped


def conversation():
    def node(parent, role, *parts, time=None, **details):
        message = {"author": {"role": role}, "content": {"parts": parts}, "create_time": time, **details}
        return {"parent": parent, "message": message}

    cited = 'Try \ue200entity\ue202["city","Tartu",0]\ue201. \ue200cite\ue202turn0search1\ue201'
    nodes = {
        "root": {"parent": None, "message": None},
        "a": node("root", "system", "Rules."),
        "b": node("a", "user", "Hidden.", metadata={"is_visually_hidden_from_conversation": True}),
        "c": node("b", "user", {"content_type": "image_asset_pointer"}, "Where to?"),
        "old": node("c", "assistant", "Regenerated."),
        "d": node("c", "assistant", "search(towns)", recipient="web"),
        "e": node("d", "tool", "Results."),
        "f": node("e", "assistant", cited, time=1_700_000_060.5, recipient="all"),
    }
    return {"id": "c1", "create_time": 1_700_000_000, "current_node": "f", "mapping": nodes}


def test_chatgpt_gives_its_live_branch_from_the_file_or_the_zip(no_worker, home, memory, tmp_path):
    (path := tmp_path / "conversations.json").write_text(json.dumps([conversation()]))
    with zipfile.ZipFile(archive := tmp_path / "export.zip", "w", zipfile.ZIP_DEFLATED) as zip:
        zip.write(path, "export/conversations-000.json")
    assert [bring(home, source)["imported"] for source in (archive, path, tmp_path)] == [2, 0, 0]
    assert [(row.session_id, row.content, row.created_at) for row in memory.list()] == [
        ("c1", "Try Tartu.", "2023-11-14T22:14:20+00:00"),
        ("c1", "Where to?", "2023-11-14T22:13:20+00:00"),
    ]
    archive.write_bytes(archive.read_bytes()[:-30])
    with pytest.raises(InputError, match="cut short"):
        bring(home, archive)


def test_a_chatgpt_loop_is_named(no_worker, home, tmp_path):
    (looped := conversation())["mapping"]["a"]["parent"] = "f"
    (path := tmp_path / "conversations.json").write_text(json.dumps([conversation(), looped]))
    with pytest.raises(InputError, match=r"line 1 \(record 2\).*loop"):
        bring(home, path)


def test_chatgpt_leaves_out_marks_and_what_is_not_to_be_remembered(no_worker, home, memory, write):
    marked, private = conversation(), conversation() | {"id": "c2", "is_do_not_remember": True}
    text = 'Go 【重要】 north【3†source】.\n:::writing{variant="email" id="1"}\nDear Ana,\n:::\nDone.'
    marked["mapping"]["f"]["message"]["content"]["parts"] = [text]
    result = bring(home, write("conversations.json", json.dumps([marked, private])))
    assert (result["messages"], result["skipped"]["conversation marked do not remember"]) == (2, 1)
    reply = memory.list()[0]
    assert reply.content == "Go 【重要】 north.\nDear Ana,\nDone."
    assert reply.id == "tbdf50d829465ee"  # as release 0.1.0 gave it, with the marks


def test_claudes_export_gives_the_live_branch_and_its_steps(no_worker, home, write):
    def message(id, parent, sender, text, *parts, **details):
        times = {"created_at": f"2025-05-01T10:00:0{id}.123456Z", "parent_message_uuid": f"m{parent}"}
        return {"uuid": f"m{id}", "sender": sender, "text": text, "content": parts, **times, **details}

    worked = (
        {"type": "thinking", "thinking": "Hmm."},
        {"type": "tool_use", "name": "web_search", "input": {"query": "kilns"}},
        {"type": "tool_result", "content": [{"type": "text", "text": "Two shops."}]},
        {"type": "text", "text": "Try Northfield."},
    )
    messages = [
        message(1, 0, "human", "Where can I buy a kiln?", attachments=[{"extracted_content": "A list."}]),
        message(2, 1, "assistant", "Retried."),
        message(3, 1, "assistant", "Hmm. Try Northfield.", *worked),
    ]
    chats = [{"uuid": "c0", "chat_messages": []}, {"uuid": "c1", "name": "Kilns", "chat_messages": messages}]
    path = write("data.zip", zipped({"conversations.json": json.dumps(chats), "projects.json": "[]"}))
    result = bring(home, path)
    assert spoken(home) == [
        ("user", "Where can I buy a kiln?"),
        ("tool", "web_search: query: kilns -> Two shops."),
        ("assistant", "Try Northfield."),
    ]
    assert result["skipped"].keys() == {
        "abandoned branch",
        "image or attached file",
        "conversation with no messages",
    }
    assert result["format"] == "claude" and "projects.json" in result["notes"][0]
    assert bring(home, path)["imported"] == 0
