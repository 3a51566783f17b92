"""A file that no reader takes is described, and refused."""

import gzip
import json

import pytest

from memflow.errors import InputError
from tests.transfer.conftest import bring
from tests.transfer.test_other_stores import TEA, zipped

UNKNOWN = [
    ("x.json", b'{"a": 1}', "JSON with the keys a"),
    ("x.json", b"[1, 2]", "must be a JSON object"),
    ("x.json", b'{"results": [}', "line 1.*not valid JSON"),
    ("README.md", b"Hello", "Markdown"),
    ("x.png", b"\x89PNG\r\n\x1a\n\0\xff\xfe\xfd", "an image"),
    ("x.bin", bytes(range(255)), "not text"),
    ("chat.html", b"<!DOCTYPE html>\n<p>Hi", "a web page"),
    ("x.txt", b"Dear diary", "plain text"),
    ("x.csv", b"name,price\ntea,2\n", "no header row"),
    ("x.xlsx", zipped({"xl/workbook.xml": ""}), "Save it as CSV"),
    (
        "result.json",
        '{\n "name": "Ana",\n "type": "personal_chat",\n "messages": [{"from": "Ana"}]}',
        "Telegram",
    ),
    ("all.json", '{"about": "Here is the data you requested.", "chats": {"list": []}}', "Telegram"),
    ("messages2.html", "<!DOCTYPE html>", "Telegram"),
    ("Aktivitäten.json", '[{\n  "header": "Gemini Apps",\n  "title": "Prompted Hi"}]', "Gemini"),
    ("t.zip", zipped({"Takeout/My Activity/Gemini Apps/MyActivity.html": ""}), "Gemini"),
    ("x.zip", zipped({"photo.jpg": ""}), "a zip of photo.jpg"),
]


@pytest.mark.parametrize(("name", "data", "seems"), UNKNOWN, ids=[one[2] for one in UNKNOWN])
def test_an_unknown_file_is_described_and_the_formats_are_listed(no_worker, home, write, name, data, seems):
    with pytest.raises(InputError, match=f"{seems}.*memflow reads.*ChatGPT"):
        bring(home, write(name, data))


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("x.json", "\r\n", "is empty"),
        ("x.db", "", "not a SQLite"),
        ("x.json", '{"status": "error", "command": "list", "data": null}', "holds no memories"),
        ("x.gz", gzip.compress(json.dumps(TEA).encode())[:-12], "cut short"),
    ],
    ids=["empty", "no database", "a failed command", "cut short"],
)
def test_a_file_with_nothing_to_read_is_refused(no_worker, home, write, name, data, cause):
    with pytest.raises(InputError, match=cause):
        bring(home, write(name, data))
