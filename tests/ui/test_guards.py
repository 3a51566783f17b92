"""Who gets an answer from the page's server, and how the command fails."""

import json
import socket
import subprocess
import sys

import psutil

from memflow import Memflow
from tests.support.tools import contents


def test_nothing_is_served_without_this_runs_token(serve, memory):
    id = memory.remember("The gate is number 4417.")["id"]
    site, other = serve(), serve()
    assert site.request(f"/?token={site.token}")[0] == 200
    for path in (
        "/",
        "/?token=",
        "/?token=%C3%A9",
        f"/?token={site.token[:-1]}",
        f"/?token={other.token}",
        "/api/list",
        f"/{other.token}/api/list",
        f"/{other.token}/static/app.js",
    ):
        status, text, _ = site.request(path)
        assert (status, site.token in text) == (403, False), path
        assert "token is missing or wrong" in text
    assert site.request(f"/{other.token}/api/forget", json.dumps({"id": id}))[0] == 403
    assert contents(memory.list()) == ["The gate is number 4417."]


def test_only_its_own_host_and_origin_are_answered(site, memory):
    body = json.dumps({"id": memory.remember("The gate is number 4417.")["id"]})
    api = f"/{site.token}/api"
    for headers in (
        {"Host": f"elsewhere.invalid:{site.port}"},
        {"Host": f"localhost.elsewhere.invalid:{site.port}"},
        {"Host": "127.0.0.1"},
        {"Origin": "http://elsewhere.invalid"},
        {"Origin": "http://127.0.0.1"},
        {"Origin": "null"},
    ):
        assert site.request(f"{api}/list", **headers)[0] == 403, headers
        assert site.request(f"{api}/forget", body, **headers)[0] == 403, headers
    assert site.request(f"{api}/forget?id={json.loads(body)['id']}")[0] == 405
    assert len(memory.list()) == 1
    local = f"localhost:{site.port}"
    assert site.request(f"{api}/forget", body, Host=local, Origin=f"http://{local}")[0] == 200
    assert memory.list() == []


def test_it_listens_on_loopback_and_its_answers_are_not_kept_or_shared(site):
    sockets = psutil.Process(site.process.pid).net_connections()
    assert [tuple(one.laddr) for one in sockets if one.status == "LISTEN"] == [("127.0.0.1", site.port)]
    for path in (f"/?token={site.token}", f"/{site.token}/api/list", "/"):
        headers = site.request(path)[2]
        assert headers["content-security-policy"].startswith("default-src 'none'; script-src 'self';")
        assert (headers["cache-control"], headers["referrer-policy"]) == ("no-store", "no-referrer")
        assert "set-cookie" not in headers and "access-control-allow-origin" not in headers
    for name in ("index.html", "..%2Fapi.py", "missing.js"):
        assert site.request(f"/{site.token}/static/{name}")[0] == 404


def test_a_page_started_for_one_user_shows_no_other(serve, memory, home):
    private = memory.remember("The gate is number 4417.")["id"]
    with Memflow(home, "telegram:7") as guest:
        guest.remember("Takes oat milk.")
    site = serve("--user", "telegram:7")
    assert [one["user"] for one in site.read("scopes")["users"]] == ["telegram:7"]
    assert [row["content"] for row in site.read("list")["rows"]] == ["Takes oat milk."]
    assert "shows only telegram:7" in site.read("list", 404, user="owner")["error"]
    for scope in ({}, {"user": "owner"}):
        site.read("memory", 404, id=private, **scope)
        site.read("preview", 404, id=private, **scope)
        site.change("edit", 404, id=private, content="Changed.", **scope)
        site.change("forget", 404, id=private, **scope)
    assert "every user" in site.read("health", 404)["error"]
    site.change("retry", 404)
    assert contents(memory.list()) == ["The gate is number 4417."]


def test_bad_input_is_named_and_nothing_is_logged(site, memory):
    id = memory.remember("The gate is number 4417.")["id"]
    assert "kind must be one of" in site.read("list", 400, kind="note")["error"]
    assert "cursor" in site.read("list", 400, cursor="junk")["error"]
    assert "unit must be one of" in site.read("timeline", 400, unit="aeon")["error"]
    assert "importance must be a number" in site.change("edit", 400, id=id, importance=7)["error"]
    assert "id must be text" in site.change("forget", 400)["error"]
    for body in ("{", "[]", b"\xff"):
        status, text, _ = site.request(f"/{site.token}/api/edit", body)
        assert status == 400 and "JSON" in text
    assert site.read("search", q="gate 4417")["rows"]
    output = site.stop()
    assert "4417" not in output and site.token not in output


def test_a_taken_port_names_the_fix(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("ui", "--port", port, code=1)
    assert done.stdout == "" and f"port {port}" in done.stderr and "--port" in done.stderr


def test_a_missing_extra_names_the_fix(home):
    program = "import sys; sys.modules['uvicorn'] = None; from memflow.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", program, "--home", home, "ui"], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stdout) == (1, "")
    assert "'.[ui]'" in done.stderr and "Traceback" not in done.stderr
