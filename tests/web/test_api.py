import json
import socket
import stat
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from dashboard import dashboard
from graphlemon.errors import BadInput
from graphlemon.journal import Cause, Journal
from graphlemon.web.html_export import write_shared_page
from serving import configure, reaches
from watching import until

pytestmark = pytest.mark.slow

ASKING = """
nodes:
  - {node_id: count, run: "echo ran >> count; echo $DEPLOY_TOKEN"}
  - {node_id: size, ask: How many?, output_schema: {type: integer}, depends_on: [count]}
result: nodes.size * 2
"""
SECRET = "s3cret-for-the-deploy"


def messages(response):
    """Those of an event stream, each with its id."""
    fields = {}
    for line in response.iter_lines():
        name, _, value = line.partition(": ")
        fields[name] = value
        if not line and "data" in fields:
            yield fields["event"], int(fields["id"]), json.loads(fields["data"])
            fields = {}


def test_only_the_token_from_its_own_origin_and_host_gets_in(lemon):
    with dashboard(lemon, "--allow-host", "Lemon.example") as api:
        assert api.origin.startswith("http://127.0.0.1:")
        assert stat.S_IMODE((lemon.home / "dashboard.token").stat().st_mode) == 0o600

        with httpx.Client(base_url=api.origin) as stranger:
            for path in ("/", "/static/js/main.js"):
                page = stranger.get(path)
                assert page.status_code == 200
                assert api.token not in page.text
                assert "default-src 'none'" in page.headers["content-security-policy"]
                assert "unsafe" not in page.headers["content-security-policy"]
            for path in ("/api/runs", "/api/runs/x", "/api/board", "/api/events", "/anything"):
                assert stranger.get(path).status_code == 401
            for wrong in ("", api.token[:-1], api.token + "x", "é"):
                assert stranger.get("/api/runs", params={"token": wrong}).status_code == 401
            assert stranger.post("/api/pause").status_code == 401
            assert stranger.get("/static/%2e%2e/guard.py").status_code == 404
            assert stranger.get("/api/runs", params={"token": api.token}).json() == []

        for origin in ("http://other.example", "null", "http://127.0.0.1:1", "http://127.0.0.1"):
            refused = api.post("pause", headers={"Origin": origin})
            assert (refused.status_code, origin in refused.json()["error"]) == (403, True)
            assert "access-control-allow-origin" not in refused.headers
        for host in ("other.example", f"localhost.other.example:{api.port}", "192.0.2.1", "a b"):
            for path in ("runs", f"{api.origin}/"):
                assert api.get(path, headers={"Host": host}).status_code == 403
        for host in ("localhost:9000", f"[::1]:{api.port}", "lemon.example"):
            assert api.get("runs", headers={"Host": host, "Origin": f"https://{host}"}).is_success

        large = b'{"paused": true' + b" " * 2**20 + b"}"
        assert "1,048,576 bytes" in api.post("pause", content=large).json()["error"]
        assert api.post("pause", content=iter([large])).status_code == 413  # With no length.
        assert api.read("service") == {"paused": False}

        mistakes = {
            b"{": "must be a JSON object",
            b"[" * 5000: "must be a JSON object",
            b'{"task": "x"}': "'repo': Field required",
            b'{"task": "x", "repo": "here"}': "starting with /",
            b'{"task": "x", "repo": "/a\\u0000"}': "NUL",
            b'{"task": "x", "repo": "/a", "budgt": 1}': "Did you mean 'budget'?",
            b'{"task": "x", "repo": "/a", "budget": -1}': "'budget'",
            b'{"graph": "review", "repo": "/a", "inputs": {"n": NaN}}': "'inputs'",
            b'{"graph": "review", "repo": "/a", "land": "pr"}': "'land' is for a task",
            b'{"backlog": ["a"], "repo": "/a"}': "'backlog'",
            b'{"backlog": {"tasks": [{"title": "a"}]}, "repo": "/a"}': "has no `text`",
            b'{"backlog": "- a", "task": "x", "repo": "/a"}': "Submit one of these",
            b'\xef\xbb\xbf{"task": " ",\r\n"repo": "/a"}': "The task is empty",
        }
        for field in ("graph", "script", "repo"):
            for path in ("/" + "é" * 128, "/a" * 2040, "nodes: []\n" * 1000):
                body = json.dumps({"graph": "review", "repo": str(lemon.folder), field: path})
                mistakes[body] = f"'{field}': it is too long for a path"
        for body, said in mistakes.items():
            refused = api.post("runs", content=body)
            assert (refused.status_code, said in refused.json()["error"]) == (400, True), body[:60]
        assert api.get("runs?limit=0").status_code == 400
        assert api.get("events", headers={"Last-Event-ID": "soon"}).status_code == 400
        for refused in (api.get("runs/no"), api.post("runs/no/cancel"), api.get("events?run=no")):
            assert (refused.status_code, refused.json()) == (
                404,
                {"error": "There is no run 'no'."},
            )
        assert api.read("runs") == []


def test_a_port_in_use_is_one_message(lemon):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        refused = lemon("serve", "--port", port)
    said = (
        f"error: Port {port} on 127.0.0.1 is in use. Choose another --port; 0 takes a free one.\n"
    )
    assert (refused.code, refused.stdout, refused.stderr) == (2, "", said)


def test_a_run_is_driven_and_followed_through_the_api(lemon, monkeypatch):
    monkeypatch.setenv("DEPLOY_TOKEN", SECRET)
    (lemon.folder / "asking.yaml").write_text(ASKING)
    submission = {"graph": "asking.yaml", "repo": str(lemon.folder)}
    with dashboard(lemon) as api:
        api.act("pause")
        assert api.act("runs", id="größe", **submission)["status"] == "queued"
        api.act("runs", id="other", priority=1, **submission)
        board = api.read("board")
        assert [one["id"] for one in board["at_work"]] == ["other", "größe"]
        assert "paused" in board["at_work"][0]["reason"]
        assert api.read("runs") == lemon("ls", "--json").json
        assert api.act("runs/other/cancel")["status"] == "cancelled"

        with api.stream("GET", "events?run=größe&after=0") as stream:
            kind, last, first = next(messages(stream))
        assert (kind, [event["type"] for event in first]) == ("events", ["run_queued"])
        api.act("pause", paused=False)
        reaches(lemon, "größe", "waiting")
        [card] = api.read("board")["needs_you"]
        asked = {"path": "size", "question": "How many?", "schema": {"type": "integer"}}
        assert card["questions"] == [asked | {"guide": ""}]
        assert "does not fit" in api.post("runs/größe/answer", json={"value": "x"}).json()["error"]
        assert api.act("runs/größe/answer", value=21) == {"path": "size"}

        # All of this happened while nobody listened, and none of it is lost or repeated.
        with api.stream("GET", "events?run=größe", headers={"Last-Event-ID": str(last)}) as stream:
            for kind, _, batch in messages(stream):
                first += batch if kind == "events" else []
                if first[-1]["type"] == "run_done":
                    break
        journalled = api.read("runs/größe/events")
        assert first == [{"run": "größe", **event} for event in journalled]

        shown = api.read("runs/größe")
        assert (shown["result"], shown) == (
            42,
            lemon("show", "größe", "--json", "--html", "page.html").json,
        )
        count = api.read("runs/größe/node", path="count")
        assert count["output"]["lines"] == ["[hidden]"]
        assert [entry["kind"] for entry in count["activity"]] == ["run", "printed"]
        assert SECRET not in (lemon.folder / "page.html").read_text()
        with Journal(lemon.home) as journal, pytest.raises(BadInput, match="Name a file"):
            write_shared_page(journal, "größe", lemon.folder / "no/page.html")

        page = api.get("runs", params={"limit": 1, "offset": 1})
        assert (page.json()[0]["id"], page.headers["x-total-count"]) == ("größe", "2")
        assert [run["id"] for run in api.read("runs", status="cancelled")] == ["other"]
        assert [run["id"] for run in api.read("runs", search="OTH")] == ["other"]
        assert api.read("runs", search="%") == []
        assert [one["id"] for one in api.read("report", since="1h")["landed"]] == ["größe"]
        assert "cannot be 'soon'" in api.get("report?since=soon").json()["error"]

        def can_redo():
            return api.post("runs/größe/resume", json={"from_path": "count"}).is_success

        until(can_redo, every=0.1)
        reaches(lemon, "größe", "waiting")
        assert (lemon.folder / "count").read_text() == "ran\nran\n"

        with Journal(lemon.home) as journal:
            journal.holds.begin(None, Cause.LIMIT, "Limit reached", resets_at=4102444800)
        [notice] = api.read("board")["notices"]
        assert notice["until"].startswith("2100-01-01")
        configure(lemon, "daily_budget = 7")
        assert api.read("board")["spending"]["daily_budget_usd"] == 7

        # The service stops though a stream is open, and ends the stream rather than cutting it.
        with api.stream("GET", "events") as stream, ThreadPoolExecutor() as pool:
            rest = pool.submit(list, messages(stream))
            api.process.terminate()
            assert api.process.wait(15) == 0
            rest.result()  # It raises if the stream was cut.
