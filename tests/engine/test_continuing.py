"""An agent that is stopped, or whose model goes silent or is cut off, goes on where it was."""

import asyncio
import os
import shutil
import signal
import threading
import time
from contextlib import ExitStack, asynccontextmanager

import pytest

from cheap import AGENT
from graphlemon.agents.claude_code import session
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.engine import agent_stops
from serving import configure
from watching import descendants, having, until, working_in

WRITER = {"nodes": [AGENT | {"writes": ["*"]}]}
USAGE = {"usage": {"input_tokens": 1000, "output_tokens": 10}}
LOOK, OK = {"tool": "Glob", "input": {"pattern": "*"}, **USAGE}, {"answer": "ok", **USAGE}
# How many of a stream's events it takes to get this far.
NOTHING, HALF_A_BLOCK, A_BLOCK = 0, 3, 4


class BadLine(ScriptedApi):
    """`breaks` gives, by a request's number, how far its response gets and whether it stalls."""

    def __init__(self, turns, breaks, on_request):
        super().__init__(Script(nodes={"a": turns}))
        self._breaks, self._on_request = breaks, on_request

    def transmit(self, request, pieces):
        self._on_request()
        if (broken := self._breaks.get(len(self.requests))) is None:
            yield from pieces
        else:
            sent, stalls = broken
            yield from pieces[:sent] if request.body.get("stream") else ()
            self._closed.wait(None if stalls else 0.2)


@pytest.fixture
def line(monkeypatch, engine):
    """Runs a graph as a user's would run, against an API on a bad line."""
    monkeypatch.setattr(session, "SHORTEST_SILENCE", 0)

    def run(turns, breaks, *, graph=None, idle=600, retries=3, on_request=list, **options):
        configure(engine.lemon, f"idle_timeout = {idle}")
        with BadLine(turns, breaks, on_request) as api:
            monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
            monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
            monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", str(retries))
            return engine.run(graph or {"nodes": [AGENT]}, **options), api.requests

    return run


@pytest.fixture
def under_way(monkeypatch):
    """The watchdog counts once this is set for an agent, so that a slow start is no silence."""
    event = threading.Event()

    async def count_down(deadline, seconds):
        while seconds is None or not event.is_set():
            await asyncio.sleep(0.02)
        deadline.reschedule(asyncio.get_running_loop().time() + seconds)

    @asynccontextmanager
    async def timeout(seconds):
        async with asyncio.timeout(None) as deadline:
            counting = asyncio.create_task(count_down(deadline, seconds))
            try:
                yield
            finally:
                counting.cancel()
                if deadline.expired():
                    event.clear()

    monkeypatch.setattr(session, "awake_timeout", timeout)
    return event


def stopped_at_a_request(engine, turns, number=signal.SIGKILL):
    """Stops a run while the model thinks about the last turn, with the transcript written."""
    lemon, engine.id = engine.lemon, "r"
    lemon.repository({})
    script = lemon.script({"nodes": {"a": [*turns[:-1], turns[-1] | {"delay": 200}]}})
    with lemon.start("run", lemon.save(WRITER), "--id", "r", *script) as process:
        try:
            until(lambda: lemon.requests()[len(turns) - 1 :] or process.poll(), 90, 0.02)
            assert process.poll() is None, process.stderr.read()
            if turns[:-1]:
                until(lambda: any("tool_result" in one.read_text() for one in transcripts(engine)))
            process.send_signal(number)
            process.wait(30)
        finally:
            process.kill()


def attempts(engine):
    return [row for row in engine.rows() if row.attempt]


def transcripts(engine):
    return list(engine.lemon.home.glob("runs/r/claude/claude/projects/*/*.jsonl"))


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=["TERM", "KILL"])
def test_a_stopped_agent_continues_its_conversation_with_its_edits_in_place(engine, number):
    turns = [{"bash": "echo once >> one", **USAGE}, {"bash": "cp one two", **USAGE}]
    stopped_at_a_request(engine, turns, number)
    turns[1]["expect"] = ["You were paused", "echo once"]
    view = engine.resume(script={"nodes": {"a": [*turns, OK]}})
    assert engine.files(view) == {"one": "once", "two": "once"}
    assert engine.git("rev-list", "--count", f"main..{view.branch}") == "1"
    first, second = attempts(engine)
    assert (first.status, first.conversation) == ("interrupted", second.conversation)
    assert [row.usage["input_tokens"] for row in (first, second)] == [1000, 2000]


def test_an_agent_makes_no_request_once_its_owner_is_dead(lemon):
    class Deadly(ScriptedApi):
        def transmit(self, request, pieces):
            # Its supervisor is held up, as on a busy machine, and has not ended it yet.
            if len(self.requests) == 1:
                agent, *_ = having(descendants(owner), lambda one: "--print" in one.cmdline())
                supervisor = agent.parent()
                held.callback(supervisor.resume)
                supervisor.suspend()
                owner.kill()
                owner.wait()
            yield from pieces
            served.set()

    served = threading.Event()
    with ExitStack() as held, Deadly(Script(nodes={"a": [LOOK] * 9})) as api:
        env = os.environ | {"ANTHROPIC_BASE_URL": api.url, "ANTHROPIC_API_KEY": "made-up"}
        with lemon.start("run", lemon.save({"nodes": [AGENT]}), env=env) as owner:
            assert served.wait(90)
            time.sleep(1.5)
    until(lambda: not working_in(lemon.folder))
    assert len(api.requests) == 1


def test_a_command_that_died_with_its_owner_is_not_taken_for_one_that_failed(engine):
    lemon, engine.id = engine.lemon, "r"
    lemon.repository({})
    turns = [{"bash": "test -e one || { echo begun > one; sleep 200; }; cp one two", **USAGE}, OK]
    script = {"nodes": {"a": turns}}
    with lemon.start("run", lemon.save(WRITER), "--id", "r", *lemon.script(script)) as owner:
        try:
            until(lambda: having(descendants(owner), lambda one: one.cmdline() == ["sleep", "200"]))
            agent, *_ = having(descendants(owner), lambda one: "--print" in one.cmdline())
            # Its supervisor is held up, so the agent sees its command end before it is stopped.
            (supervisor := agent.parent()).suspend()
        finally:
            owner.kill()
    try:
        until(lambda: any('"tool_result"' in one.read_text() for one in transcripts(engine)))
    finally:
        supervisor.resume()
    turns[0]["expect"] = ["This command was cut off"]
    view = engine.resume(script=script)
    assert view.failures == []
    assert engine.files(view) == {"one": "begun", "two": "begun"}


def test_an_agent_that_never_got_a_reply_starts_afresh(engine):
    stopped_at_a_request(engine, [OK])
    view = engine.resume(script={"nodes": {"a": [OK | {"forbid": ["You were paused"]}]}})
    first, second = attempts(engine)
    assert (view.result, first.conversation != second.conversation) == ({"a": "ok"}, True)


def test_an_agent_whose_transcript_is_gone_starts_afresh_from_clean_files(engine):
    turns = [{"bash": "echo once >> one", "forbid": ["You were paused"]}, OK]
    stopped_at_a_request(engine, turns, signal.SIGTERM)
    shutil.rmtree(transcripts(engine)[0].parent)
    view = engine.resume(script={"nodes": {"a": turns}})
    assert (view.failures, engine.files(view)) == ([], {"one": "once"})
    assert attempts(engine)[0].conversation != attempts(engine)[-1].conversation


def test_a_killed_agent_whose_worktree_is_gone_starts_afresh_too(engine):
    turns = [{"bash": "echo once >> one", "forbid": ["You were paused"], **USAGE}, OK]
    stopped_at_a_request(engine, turns)
    until(lambda: not working_in(engine.lemon.home))
    shutil.rmtree(engine.lemon.home / "worktrees")
    view = engine.resume(script={"nodes": {"a": turns}})
    assert (view.failures, engine.files(view)) == ([], {"one": "once"})


@pytest.mark.slow
def test_a_silent_agent_is_restarted_and_a_long_quiet_tool_is_not_silence(engine, line, under_way):
    engine.repository({})
    turns = [{"bash": "sleep 7; echo once >> one"}, LOOK, {"bash": "cp one two"}, OK]
    breaks = {2: (NOTHING, True), 4: (HALF_A_BLOCK, True)}
    view, requests = line(turns, breaks, graph=WRITER, idle=5, on_request=under_way.set)
    assert (view.failures, engine.files(view)) == ([], {"one": "once", "two": "once"})
    assert len(requests) == 6
    rows = attempts(engine)
    assert [row.error for row in rows] == ["The agent was silent for 5 s."] * 2 + [None]
    assert len({row.conversation for row in rows}) == 1
    assert working_in(engine.lemon.home) == []


def test_an_agent_that_is_always_silent_fails_its_node(engine, line):
    view, _ = line([OK], dict.fromkeys(range(9), (HALF_A_BLOCK, True)), idle=1)
    assert (view.status, engine.starts()) == ("failed", {"a": 3})
    assert "3 times in a row" in view.failures[0]["error"]


def test_a_tool_call_in_a_cut_stream_runs_once(engine, line):
    engine.repository({})
    turns = [{"bash": "echo once >> one"}, OK]
    view, _ = line(turns, {1: (HALF_A_BLOCK, False), 2: (A_BLOCK, False)}, graph=WRITER)
    assert (engine.files(view), engine.starts()) == ({"one": "once"}, {"a": 1})


def test_the_last_piece_of_a_cut_text_is_not_taken_for_the_answer(line):
    turns = [{"say": "One, two,"}, {"say": "three."}, {"say": "One, two, three."}]
    view, _ = line(turns, {1: (A_BLOCK, False)})
    assert view.result == {"a": "One, two, three."}


def test_a_response_that_is_not_streamed_counts_against_the_budget_at_once(engine, line):
    view, requests = line([LOOK, OK], {1: (HALF_A_BLOCK, False)}, retries=0, budget=1e-5)
    assert [request.body.get("stream", False) for request in requests] == [True, False]
    assert (view.status, "--budget" in view.waiting[0]["reason"]) == ("waiting", True)


def test_streams_that_always_break_are_no_progress_though_they_cost(engine, line, monkeypatch):
    monkeypatch.setattr(agent_stops, "FIRST_DELAY_SECONDS", 0.001)
    view, _ = line([OK], dict.fromkeys(range(20), (HALF_A_BLOCK, False)), retries=0)
    assert (view.status, view.parked, view.failures) == ("waiting", "outage", [])
    assert (engine.starts(), view.cost_usd > 0) == ({"a": 4}, True)


def test_a_server_that_an_agent_leaves_behind_is_ended_and_the_answer_kept(engine):
    engine.repository({})
    start = "setsid nohup sh -c 'echo up; exec sleep 3000' >server.log 2>&1 &"
    server = {"bash": f"{start} until [ -s server.log ]; do sleep 0.05; done"}
    view = engine.run(WRITER, script={"nodes": {"a": [server, OK]}})
    assert (view.result, working_in(engine.lemon.home)) == ({"a": "ok"}, [])
    assert "server.log" in engine.files(view)


def test_a_denied_tool_is_shown(lemon):
    outside = {"write": str(lemon.root / "outside"), "content": "", "may_fail": True}
    lemon.repository({})
    ran = lemon.run(WRITER, "--id", "r", script={"nodes": {"a": [outside, OK]}})
    assert f"Write: {lemon.root}/outside" in ran.stderr
    assert not (lemon.root / "outside").exists()
