import io
import json
import os
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memflow.errors import InputError
from memflow.transfer.sources import json_records
from memflow.transfer.sources.documents import Document
from tests.transfer.conftest import bring, spoken

LINES = [
    {
        "session_id": "s",
        "role": "user",
        "content": "My café is in Tartu.",
        "timestamp": "2024-03-14T09:30:00Z",
    },
    {"session_id": "s", "role": "assistant", "content": "Noted.", "timestamp": "2024-04-02T09:31:00Z"},
]
EXPECTED = [
    ("assistant", "Noted.", "2024-04-02T09:31:00+00:00"),
    ("user", "My café is in Tartu.", "2024-03-14T09:30:00+00:00"),
]


def jsonl(lines=LINES):
    return "".join(json.dumps(line, ensure_ascii=False) + "\n" for line in lines)


def dated(*times):
    return jsonl([line | {"timestamp": time} for line, time in zip(LINES, times, strict=True)])


TABLE = """timestamp,session_id,role,content
2024-03-14T09:30:00Z,s,user,My café is in Tartu.
2024-04-02T09:31:00Z,s,assistant,"Noted."
"""
SAVED = {
    "csv": TABLE,
    "csv from a spreadsheet": (
        'sep=;\r\nMy "chats;;\r\nDate:;today;Author:;me\r\n;;;\r\nTimestamp; Session ID ;ROLE;Content;\r\n;;;;\r\n'
        "14.03.2024 09:30;s;User;My café is in Tartu.;\r\n\r\n02.04.2024 09:31;s;Assistant;Noted.;\r\n"
    ).encode("utf-8-sig"),
    "csv as unicode text": TABLE.replace(",", "\t").encode("utf-16"),
    "csv files joined": TABLE.replace("\n2024-04", "\ntimestamp,session_id,role,content\n2024-04"),
    "csv with other columns": (
        "Date,Time,Conversation,Sender,Message\n3/14/2024,9:30 AM,s,user,My café is in Tartu.\n"
        "4/2/2024,9:31 AM,s,assistant,Noted.\n"
    ),
    "csv with serial days": TABLE.replace("2024-03-14T09:30:00Z", "45365.39583333"),
    "a list of messages": json.dumps({"messages": LINES}),
    "plain": jsonl(),
    "bom": jsonl().encode("utf-8-sig"),
    "utf-16": jsonl().encode("utf-16"),
    "crlf and blank lines": jsonl().replace("\n", "\r\n\r\n"),
    "array": json.dumps(LINES, indent=2),
    "joined files": "".join("\ufeff" + json.dumps(line, indent=1) + "\n" for line in LINES),
    "odd numbers": jsonl([line | {"score": float("nan"), "n": 10**30} for line in LINES]),
    "capitals": jsonl().replace('"user"', '"User"').replace('"role"', '"Role"'),
    "epochs": dated(1710408600, "1712050260000"),
    "day first": dated("14/03/2024 09:30", "02/04/2024 09:31"),
    "day first, shown later": "".join(
        reversed(dated("14/03/2024 09:30", "02/04/2024 09:31").splitlines(True))
    ),
    "spelled": dated("9:30 am on 14 March, 2024", "Tue Apr 02 2024 11:31:00 GMT+0200 (CEST)"),
}


@pytest.mark.parametrize("data", SAVED.values(), ids=SAVED)
def test_a_file_reads_the_same_however_it_was_saved(no_worker, home, memory, save, data):
    assert bring(home, save(data))["imported"] == 2
    assert [(row.role, row.content, row.created_at) for row in memory.list()] == EXPECTED
    assert bring(home, save(jsonl()))["imported"] == 0


@given(st.lists(st.text(st.sampled_from('\\"u#\n,] é😀\ud83d'), max_size=40)), st.sampled_from([None, 1]))
@settings(max_examples=150, derandomize=True, deadline=None)
def test_a_record_is_read_as_json_reads_it_wherever_a_piece_ends(texts, indent):
    data = json.dumps([{"content": text} for text in texts], indent=indent).encode()
    with mock.patch.object(json_records, "_PIECE_CHARS", 17):
        records = list(Document("x", len(data), lambda: io.BytesIO(data), json_records.read).records())
    assert [record.fields["content"] for record in records] == texts


BROKEN = {
    '{"session_id": "s", "role": ': "not valid JSON",
    "[1]": "must be a JSON object",
    jsonl([LINES[0] | {"role": "narrator"}]): "role must be",
    jsonl([LINES[0] | {"content": 7}]): "content must be text",
    jsonl([LINES[0] | {"timestamp": "soon"}]): "timestamp",
    jsonl([LINES[0] | {"timestamp": "March 2024"}]): "whole date",
    jsonl([LINES[0] | {"timestamp": "02/04/2024"}]): "--day-first",
    '{"role": "user", "content": "hi"}': "timestamp is missing",
    "// a note": "not valid JSON",
    f"[{json.dumps(LINES[0])},]": "a comma after the last",
    '{"role": "user" "content": "hi"}': "not valid JSON",
    '{"content": ' + "[" * 100_000: "nests too deeply",
}


@pytest.mark.parametrize(("line", "cause"), BROKEN.items(), ids=BROKEN.values())
def test_a_broken_record_is_named_and_nothing_comes_in(no_worker, home, memory, save, line, cause):
    with pytest.raises(InputError, match=f"line 4.*{cause}.*Nothing was imported"):
        bring(home, save(f"{jsonl()}\n{line}"))
    assert memory.list() == []


@pytest.mark.parametrize(
    ("text", "line"), [(TABLE, 2), ("\n" * 300_000 + jsonl(), 300_001)], ids=["csv", "json"]
)
@pytest.mark.parametrize(("word", "encoding"), [("café", "cp1252"), ("кафе", "cp1251")])
def test_a_code_page_is_never_guessed(no_worker, home, save, text, line, word, encoding):
    path = save(text.replace("café", word).encode(encoding))
    with pytest.raises(InputError, match=f"line {line}: this is not text in UTF-8.*--encoding"):
        bring(home, path)
    with pytest.raises(InputError, match="no encoding"):
        bring(home, path, encoding="ansi-ish")
    bring(home, path, encoding=encoding)
    assert spoken(home)[0] == ("user", f"My {word} is in Tartu.")


def test_a_table_with_no_sessions_gets_one_a_day(no_worker, home, memory, save):
    path = save(TABLE.replace("session_id,", "").replace(",s,", ",") + "2024-04-02 18:00,user,Thanks.")
    assert [bring(home, path)["imported"] for _ in range(2)] == [3, 0]
    assert [row.session_id for row in memory.list()] == ["2024-04-02", "2024-04-02", "2024-03-14"]


BROKEN_TABLES = {
    TABLE + "2024-05-01,s,user,Tea, please": "line 4.*more cells",
    TABLE + '2024-05-01,s,user,"Tea\n2024-05-02,s,user,Milk': "line 4.*quotes",
    TABLE + '02/04/2024,s,user,"Two\nlines"': "line 4.*02/04/2024 can be read two ways.*--day-first",
    TABLE.replace("timestamp", "when"): "line 1.*no column timestamp",
    TABLE.replace("content", "content,content"): "two columns are called content",
}


@pytest.mark.parametrize(("table", "cause"), BROKEN_TABLES.items(), ids=BROKEN_TABLES.values())
def test_a_table_that_could_be_misread_is_refused(no_worker, home, save, table, cause):
    with pytest.raises(InputError, match=cause):
        bring(home, save(table))


def test_messages_with_no_times_come_in_once_and_that_is_said(no_worker, home, cli, save):
    said = [("user", "Hi."), ("assistant", "Tea?"), ("user", "yes"), ("assistant", "Milk?"), ("user", "yes")]
    messages = [{"role": role, "content": content} for role, content in said]
    os.utime(path := save(json.dumps({"messages": messages[:3]})), (1e9, 1e9))
    assert "have no time" in cli("import", path).stdout
    assert bring(home, save(json.dumps({"messages": messages})))["imported"] == 2
    assert spoken(home) == said
