"""Small files that unpack to a great deal, read by a process with little memory."""

import gzip
import json
import subprocess
import sys
import zipfile

import pytest

from memflow.errors import InputError
from memflow.transfer import backups
from memflow.transfer.archives import MIB, zstd
from tests.transfer.conftest import bring, spoken
from tests.transfer.test_coding_agents import codex, user

OPENING = b'{"role": "user", "timestamp": "2026-01-05", "content": "'
CAPPED = """
import resource
from memflow.cli import main
resource.setrlimit(resource.RLIMIT_DATA, (2**29, 2**29))
main()
"""


def in_gzip(path, start, chunk, count, level=9):
    path.write_bytes(gzip.compress(start) + gzip.compress(chunk, level) * count)


def in_quick_gzip(path, start, chunk, count):
    """It stays within the limit on unpacked size."""
    in_gzip(path, start, chunk, count, level=1)
    path.write_bytes(path.read_bytes() + gzip.compress(chunk, 0))


def in_zstd(path, start, chunk, count):
    path.write_bytes(zstd.compress(start) + zstd.compress(chunk) * count)


def in_zip(path, start, chunk, count, name="conversations.json", method=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(path, "w", method) as archive, archive.open(name, "w") as member:
        for piece in (start, *[chunk] * count):
            member.write(piece)


def in_bzip2_zip(path, start, chunk, count):
    in_zip(path, start, chunk, 0, method=zipfile.ZIP_BZIP2)


def in_backup(path, start, chunk, count):
    in_zip(path, start, chunk, count, "outbox.db")
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr(backups.MANIFEST, json.dumps({"version": backups.VERSION}))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the cap")
@pytest.mark.parametrize(
    ("pack", "start", "filler", "mib", "cause"),
    [
        (in_gzip, b"", b"\n", 512, "250 times"),
        (in_zstd, OPENING, b"a", 4096, "250 times"),
        (in_zip, OPENING, b"a", 70, "250 times"),
        (in_backup, b"", b"\0", 70, "250 times"),
        (in_bzip2_zip, OPENING, b"a", 0, "Deflate"),
        (in_quick_gzip, OPENING, b"a", 120, "line 1: the record is over the limit of 64 MiB"),
        (in_quick_gzip, b"", b"\n", 120, "64 MiB"),
        (in_quick_gzip, b"timestamp,role,content\n", b"\n", 120, "blank lines"),
        (in_quick_gzip, b"timestamp,role,content\n", b"a", 120, "line 2: the record is over"),
        (in_quick_gzip, b'{"content": [', b"[], ", 60, "1,000,000 brackets"),
        (in_quick_gzip, b'{"content": [', b'"ab",', 60, "more memory than there is"),
    ],
)
@pytest.mark.slow
def test_what_is_past_a_limit_is_refused_in_little_memory(
    no_worker, home, tmp_path, pack, start, filler, mib, cause
):
    pack(path := tmp_path / "packed", start, filler * (MIB // len(filler)), mib)
    command = [
        sys.executable,
        "-c",
        CAPPED,
        "--home",
        home,
        "restore" if pack is in_backup else "import",
        path,
    ]
    done = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert (done.returncode, cause in " ".join(done.stderr.split())) == (2, True), done.stderr


def test_a_line_of_a_log_that_is_too_long_or_torn_stops_nothing(no_worker, home, write, monkeypatch):
    monkeypatch.setattr("memflow.transfer.sources.documents.RECORD_CHARS", 1000)
    path = write("a.jsonl", codex("/shop", user("x" * 5000), user("Fix it.")))
    path.write_bytes(path.read_bytes() + '{"text": "é'.encode()[:-1])
    assert bring(home, path)["skipped"]["damaged line"] == 2
    assert spoken(home)[-1] == ("user", "Fix it.")


def test_a_note_past_its_limit_is_refused(no_worker, home, write):
    with pytest.raises(InputError, match="limit of 8 MiB"):
        bring(home, write("MEMORY.md", "- a\n" * (2 * MIB + 1)))
