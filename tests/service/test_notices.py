"""Notices, by the real Apprise to a server on loopback."""

import asyncio
import json
import socket
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

import graphlemon
from finished_tasks import CONCERNS, already_so, delivered, store
from graphlemon import notices
from graphlemon.doctor.machine import examine_machine
from graphlemon.factory.concerns import Concern
from graphlemon.journal import Cause, Journal
from graphlemon.service.loop import sole_service
from graphlemon.settings import load_home_settings
from serving import configure, events, reaches, run_nodes, service, submit_nodes
from watching import until

TOKEN = "hook-7f3a9c1e5b2d4f60"
VALUE = {"node_id": "a", "value": 1}


class Inbox(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"json://127.0.0.1:{self.server_port}/{TOKEN}"
        self.notices, self.refused, self.broken = [], 0, False

    @property
    def titles(self):
        return [one["title"].removeprefix("graphlemon: ") for one in self.notices]


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        notice = json.loads(self.rfile.read(int(self.headers["content-length"])))
        if broken := self.server.broken:
            self.server.refused += 1
        else:
            self.server.notices.append(notice)
        self.send_response(503 if broken else 200)
        self.end_headers()

    def log_message(self, *_):
        pass


@contextmanager
def listening():
    with Inbox() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def inbox(lemon, monkeypatch):
    # A run's last notice includes importing Apprise, which a busy machine is slow at.
    monkeypatch.setattr(notices, "_EXIT_SECONDS", 120)
    with listening() as server:
        configure(lemon, f"notify = ['{server.url}']")
        yield server


def warnings(caplog):
    return [one.message for one in caplog.records if one.name.startswith("graphlemon")]


def test_foreground_runs_tell_once_from_when_notices_are_turned_on(lemon, inbox, monkeypatch):
    monkeypatch.setenv("SHOP_TOKEN", "shop-0123456789abcdef")
    run_nodes(lemon, "first", VALUE)
    configure(lemon, "")
    run_nodes(lemon, "unheard", VALUE)
    configure(lemon, f"notify = ['{inbox.url}']")
    run_nodes(lemon, "bad", {"node_id": "a", "run": "echo $SHOP_TOKEN @everyone '<!here>'; false"})
    run_nodes(lemon, "asks", {"node_id": "q", "ask": "Ship it?"})
    graphlemon.resume("asks")
    run_nodes(lemon, "dry", {"node_id": "a", "agent": "Go."}, script="auto", budget=0)
    graphlemon.answer("asks", {"approved": True})
    graphlemon.resume("asks")
    assert inbox.titles == [
        *("Run first is done", "Run bad has failed", "Run asks waits for you", "Run asks is done")
    ]
    _, failed, question, _ = inbox.notices
    assert (failed["type"], question["type"]) == ("failure", "warning")
    assert "[hidden] @everyone <!here>" in failed["message"].replace("\u2060", "")
    assert not any(live in failed["message"] for live in ("@everyone", "<!here>"))
    assert question["message"].endswith("Ship it?\ngraphlemon answer asks q --approve")


def test_a_finished_task_is_told_by_its_readiness_and_its_first_concerns(lemon, inbox):
    async def finish(journal):
        async with notices.notifying(journal):
            concerns = [{"reason": "Ask @everyone.\nNow."}, *CONCERNS * 2]
            store(lemon.home, "unsure", delivered(concerns=concerns))
            store(lemon.home, "good", delivered())
            store(lemon.home, "idle", already_so())
            store(lemon.home, "old", delivered(), without=("readiness", "concerns"))

    with Journal(lemon.home) as journal:
        asyncio.run(finish(journal))
    assert dict(zip(inbox.titles, (one["readiness"] for one in inbox.notices), strict=True)) == {
        "Run unsure needs review": "needs_review",
        "Run good is ready": "ready",
        "Run idle had nothing to do": "nothing_to_do",
        "Run old is done": None,
    }
    unsure, _, idle, _ = (one["message"].splitlines() for one in inbox.notices)
    assert unsure[0].startswith("needs review: naturalsize")
    assert unsure[1:3] == ["Ask @\u2060everyone. Now.", Concern(**CONCERNS[0]).in_a_list()]
    assert unsure[3].endswith("(+2 more)")
    assert idle[1:] == [
        "R1, R2, R3: `pytest` gave 9 passed.",
        "Cost: $0.14",
        "graphlemon show idle",
    ]


def test_a_question_on_the_terminal_is_told_while_it_waits(lemon, inbox):
    async def ask(*_):
        await asyncio.to_thread(until, lambda: inbox.notices)
        return {"approved": True}

    run_nodes(lemon, "r", {"node_id": "q", "ask": "Ship it?"}, watcher=graphlemon.Watcher(ask=ask))
    assert inbox.titles == ["Run r waits for you", "Run r is done"]
    assert "on its own terminal: Ship it?" in inbox.notices[0]["message"]


def test_a_dead_target_holds_up_no_other_and_gets_its_backlog_as_one(lemon, inbox, caplog):
    with listening() as dead:
        dead.broken = True
        configure(lemon, f"notify = ['{dead.url}', '{inbox.url}']")
        assert run_nodes(lemon, "r", VALUE).status == "done"
        assert (inbox.titles, dead.notices) == (["Run r is done"], [])
        [message] = warnings(caplog)
        assert ("URL number 1" in message, "503" in message, TOKEN in message) == (1, 1, 0)
        with sole_service(lemon.home):  # Runs leave their notices to a service.
            for number in range(10):
                run_nodes(lemon, f"r{number}", VALUE)
        dead.broken = False
        run_nodes(lemon, "last", {"node_id": "a", "run": "false"})
    assert dead.titles[0] in ("11 done", "11 done, 1 failed")
    assert "r9 is done" in dead.notices[0]["message"]


@pytest.mark.slow
def test_a_target_that_never_answers_does_not_keep_a_run_from_exiting(lemon):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        configure(lemon, f"notify = ['json://127.0.0.1:{silent.getsockname()[1]}/?rto=600']")
        with lemon.start("run", lemon.save({"nodes": [VALUE]})) as process:
            try:
                assert process.wait(60) == 0
            finally:
                process.kill()


def test_each_hold_and_each_spent_day_is_told_once(lemon, inbox, midday):
    async def look():
        async with notices.notifying(journal):
            pass

    with Journal(lemon.home) as journal:
        for cause in (Cause.LIMIT, Cause.OUTAGE, Cause.LOGIN):
            for account in ("your login", "a key"):
                journal.holds.extend(journal.holds.begin(account, cause, "Why."))
                asyncio.run(look())
        journal.holds.served("a key")
        asyncio.run(look())
        journal.holds.begin("a key", Cause.LOGIN, "Again.")
        asyncio.run(look())
        journal.holds.served("a key")
    configure(lemon, f"notify = ['{inbox.url}']\ndaily_budget = 0.00001")
    for id in "xyz":
        run_nodes(lemon, id, {"node_id": "a", "agent": "Go."}, script="auto")
    assert inbox.titles[:3] == ["The model is out of reach", *["The login has lapsed"] * 2]
    assert sorted(inbox.titles[3:]) == ["Run x is done", "Today's budget of $1e-05 is spent"]


@pytest.mark.slow
def test_a_killed_service_loses_none_and_repeats_none_however_many_runs_are_parked(lemon, inbox):
    configure(lemon, f"notify = ['{inbox.url}']\nmax_tasks = 2")
    script = lemon.script({"nodes": {"*": [{"error": 402}]}})[1]
    for id in "xy":
        submit_nodes(lemon, id, {"node_id": "a", "agent": "Go."}, script=script)
    with service(lemon) as process, Journal(lemon.home) as journal:
        until(lambda: all(events(lemon, id, "run_waiting") for id in "xy"), 90, 0.1)
        until(lambda: any(one["told"] for one in journal.memos.under("notices/").values()))
        inbox.broken = True
        submit_nodes(lemon, "free", VALUE)
        until(lambda: inbox.refused, 60)
        process.kill()
    asked = len(lemon.requests())
    with service(lemon):
        refused = inbox.refused
        until(lambda: inbox.refused > refused and len(lemon.requests()) > asked, 60, 0.1)
        inbox.broken = False
        until(lambda: len(inbox.notices) > 1, 90)
        for id in "xy":
            reaches(lemon, id, "waiting")
    assert inbox.titles == ["The account is out of credit", "Run free is done"]


def test_mistakes_are_named_without_the_secret(lemon, inbox, monkeypatch, caplog):
    async def doctor():
        async for finding in examine_machine(lemon.folder):
            if finding.name == "notices":
                return finding
        return None

    assert (asyncio.run(doctor()).status, inbox.titles) == ("ok", ["A trial notice"])
    for line in (f"notify = 'x://{TOKEN}'", f"notify = [x://{TOKEN}]", f"notify = ['{TOKEN}', 1]"):
        configure(lemon, line)
        with pytest.raises(graphlemon.BadInput, match="notify") as refused:
            load_home_settings(lemon.home)
        assert TOKEN not in str(refused.value)
    configure(lemon, f"notify = ['jsno://{TOKEN}']")
    assert run_nodes(lemon, "r", VALUE).status == "done"
    [message], finding = warnings(caplog), asyncio.run(doctor())
    assert (finding.status, finding.detail in message, TOKEN in message) == ("failed", True, False)
    assert "config.toml: notify URL number 1 (jsno://…) is not one" in message
    monkeypatch.setitem(sys.modules, "apprise", None)
    assert "pip install 'graphlemon[notify]'" in asyncio.run(doctor()).detail
