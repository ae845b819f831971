"""A spent budget, a usage limit and a lapsed login are not failures: the node waits."""

import asyncio
import socket
import time
from types import SimpleNamespace

import pytest

from cheap import CENT
from graphlemon import Watcher
from graphlemon.agents.claude_code.login import user_login
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.agents.scripted.request import ApiError
from graphlemon.engine import agent_stops
from graphlemon.engine.budget import Budget, Parked
from graphlemon.engine.usage_limits import LimitPause
from graphlemon.journal import Cause, Journal

AGENT = {"node_id": "a", "agent": "Go.", "model": "haiku", "retries": 0, "on_error": "continue"}


def test_parallel_agents_stop_at_the_ceiling_which_survives_a_resume(engine):
    graph = {"nodes": [AGENT | {"for_each": "range(5)"}, {"node_id": "free", "value": 1}]}
    view = engine.run(
        graph, script={"nodes": {"*": [{"answer": "ok", **CENT}]}}, budget=0.015, jobs=2
    )
    assert (view.status, view.failures, view.node("free").status) == ("waiting", [], "done")
    assert "--budget" in view.waiting[0]["reason"]
    assert (view.cost_usd, engine.asked().total()) == (pytest.approx(0.02, rel=0.01), 2)
    assert (engine.resume().status, engine.asked().total()) == ("waiting", 2)
    view = engine.resume(budget=9)
    assert view.result["a"] == ["ok"] * 5
    assert (view.cost_usd, engine.asked().total()) == (pytest.approx(0.05, rel=0.01), 5)


def test_a_conversation_outlives_its_share_and_the_budget_with_its_edits(engine):
    engine.repository({})
    turns = [
        {"write": "one", "content": "1", **CENT},
        {"bash": "cp one two", "expect": ["You were paused"], **CENT},
        {"bash": "cp two three"},
        {"answer": "ok"},
    ]
    graph = {"nodes": [AGENT | {"writes": ["*"]}]}
    view = engine.run(graph, script={"nodes": {"a": turns}}, budget=0.015, jobs=2)
    assert (view.status, view.node("a").status, engine.asked().total()) == ("waiting", "waiting", 2)
    view = engine.resume(budget=9)
    assert engine.files(view) == {"one": "1", "two": "1", "three": "1"}
    assert engine.git("rev-list", "--count", f"main..{view.branch}") == "1"
    assert (engine.asked().total(), view.cost_usd < 0.025) == (4, True)


def test_shares_never_add_up_to_more_than_is_left():
    async def main():
        budget = Budget(10, 4, slots=3)
        async with budget.share() as a, budget.share() as b, budget.share() as c:
            amounts = [share.amount for share in (a, b, c)]
            a.spent, b.spent = 5, 1
        with pytest.raises(Parked, match=r"\$10.00 so far"):
            async with budget.share():
                pass
        return amounts

    assert asyncio.run(main()) == [2, 2, 2]


def test_a_usage_limit_stops_all_agents_until_its_reset_and_spends_no_retry(engine):
    turns = {
        "a[0]": [{"error": 429, "resets_in": 3, "times": 1}, {"answer": "ok"}],
        "*": [{"answer": "ok"}],
    }
    view = engine.run(
        {"nodes": [AGENT | {"for_each": "range(2)"}]}, script={"nodes": turns}, jobs=1
    )
    assert (view.result, view.failures) == ({"a": ["ok", "ok"]}, [])
    refused, *later = (request["time"] for request in engine.requests())
    assert len(later) == 2
    assert min(later) - refused > 2  # The reset is told in whole seconds.


def test_after_a_limit_one_agent_of_all_runs_goes_ahead_of_the_others(lemon):
    async def agent(pause):
        async with pause.passed("opus"):
            passed.append(time.time())
            await asyncio.sleep(0.1)
            pause.served("opus")

    async def main():
        await asyncio.gather(*map(agent, pauses))

    with Journal(lemon.home) as journal:
        passed = []
        pauses = [LimitPause(journal, "a key", lambda hold: None) for _ in range(3)]
        reset = pauses[0].begin(Cause.LIMIT, "spent", time.time() + 0.1).until
        asyncio.run(main())
    assert reset <= passed[0] <= min(passed[1:]) - 0.09


@pytest.mark.parametrize(("status", "fix", "tries"), [(401, "log in", 2), (402, "credit", 1)])
def test_a_lapsed_login_parks_every_agent_and_a_resume_goes_on(engine, status, fix, tries):
    graph = {"nodes": [AGENT | {"for_each": "range(2)", "concurrency": 1}]}
    view = engine.run(graph, script={"nodes": {"*": [{"error": status}]}})
    assert (view.status, view.failures) == ("waiting", [])
    assert [fix in wait["reason"] for wait in view.waiting] == [True, True]
    assert engine.starts() == {"a": 1, "a[0]": tries}
    assert engine.resume(script={"nodes": {"*": [{"answer": "ok"}]}}).result == {"a": ["ok", "ok"]}


def test_a_refused_account_parks_the_first_run_that_meets_it(engine):
    refusal = [{"error": 400, "message": "Words that nobody has seen before."}]
    view = engine.run({"nodes": [AGENT]}, script={"nodes": {"a": refusal, ":account": refusal}})
    assert (view.status, view.parked, view.failures) == ("waiting", "account", [])
    assert "nobody has seen" in view.waiting[0]["reason"]
    assert engine.resume(script={"nodes": {"a": [{"answer": "ok"}]}}).result == {"a": "ok"}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("refuses", "has_answered", "end"),
    [
        ("the prompt", True, "failed"),
        ("the model", False, "failed"),
        ("the model", True, "waiting"),
    ],
)
def test_only_the_refusal_of_a_model_that_once_answered_is_waited_out(
    engine, monkeypatch, refuses, has_answered, end
):
    class Refusing(ScriptedApi):
        def respond(self, request):
            if "opus" in request.body["model"] and (refuses == "the model" or request.path == "a"):
                raise ApiError(400, "Words that nobody has seen before.")
            return super().respond(request)

    monkeypatch.setattr("graphlemon.engine.admission.FIRST_PROBE_SECONDS", 0)
    nodes = [AGENT | {"model": "claude-opus-4-1", "on_error": "fail"}]
    with Refusing(Script(nodes={"*": [{"answer": "ok"}]})) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        monkeypatch.setenv("ANTHROPIC_MODEL", "haiku")
        with Journal(engine.lemon.home) as journal:
            if has_answered:
                journal.holds.served(asyncio.run(user_login(None)).billing, "claude-opus-4-1")
            view = engine.run({"nodes": nodes}, watcher=Watcher(is_service=True))
            held = [(one.model, one.refused) for one in journal.holds.all()]
    assert (view.status, held) == (end, [("claude-opus-4-1", True)] * (end == "waiting"))


def test_the_third_run_to_meet_one_refusal_is_parked_until_another_is_answered(engine):
    graph, service = {"nodes": [AGENT | {"on_error": "fail"}]}, Watcher(is_service=True)
    with Journal(engine.lemon.home) as journal:
        for earlier in "xy":
            journal.holds.is_common(None, earlier, "API Error: 400 No tools here (request 1)")
        turns = [{"error": 400, "message": "No tools here (request 2)"}]
        view = engine.run(graph, script={"nodes": {"a": turns}}, watcher=service)
        assert (view.status, view.parked) == ("waiting", "account")
        journal.holds.served(None)
        assert (engine.resume(watcher=service).status, journal.holds.all()) == ("failed", [])


@pytest.mark.parametrize(
    ("refusals", "minutes_apart", "is_common"),
    [
        ("x:no y:no z:no", 1, True),
        ("x:no x:no x:no", 1, False),
        ("x:no y:never z:no", 1, False),
        ("x:no y:no z:no", 24 * 60, False),
        ("x:no y:no" + " z:no" * 20, 30, True),
        ("x:no y:no" + " z:no" * 24, 30, False),
    ],
)
def test_a_refusal_is_common_to_several_runs_for_one_night(
    lemon, monkeypatch, refusals, minutes_apart, is_common
):
    with Journal(lemon.home) as journal:
        for number, one in enumerate(refusals.split()):
            clock = SimpleNamespace(time=lambda number=number: number * minutes_apart * 60)
            monkeypatch.setattr("graphlemon.journal.holds.time", clock)
            found = journal.holds.is_common("a key", *one.split(":"))
    assert found == is_common


def test_a_limit_on_one_model_holds_only_its_agents_and_no_slot(engine):
    limit = {"error": 429, "resets_in": 86400, "limit": "seven_day_opus"}
    nodes = [AGENT | {"model": "opus", "for_each": "range(2)"}]
    nodes += [AGENT | {"node_id": "b", "for_each": "range(2)"}]
    script = {"nodes": {"a*": [limit], "b*": [{"answer": "ok"}]}}
    view = engine.run({"nodes": nodes}, script=script, jobs=1, watcher=Watcher(is_service=True))
    assert (view.status, view.parked, view.node("b").status) == ("waiting", "limit", "done")
    assert engine.asked() == {"a[0]": 1, "b[0]": 1, "b[1]": 1}
    assert "the model 'opus'" in view.waiting[0]["reason"]
    assert engine.resume(script={"nodes": {"*": [{"answer": "ok"}]}}).status == "done"


def test_a_parked_run_waits_for_the_first_of_its_limits_to_end(lemon):
    with Journal(lemon.home) as journal:
        holds, now = journal.holds, time.time()
        week = holds.begin("a key", Cause.LIMIT, "spent", now + 86400, "opus")
        hour = holds.begin("a key", Cause.LIMIT, "spent", now + 3600)
        holds.wait_for("both", [week, hour])
        holds.wait_for("opus", [week])
        assert holds.awaited() == {"both": hour, "opus": week}
        journal.memos.set(hour.key, vars(hour) | {"until": now})
        assert holds.awaited() == {"opus": week}
        holds.served("a key", "haiku")
        assert (holds.all(), holds.awaited()) == ([week], {"opus": week})
        holds.probe_limits()
        assert holds.awaited() == {}


def test_a_node_has_a_budget_of_its_own(engine):
    turns = [{"tool": "Glob", "input": {"pattern": "*"}, **CENT}, {"answer": "ok"}]
    view = engine.run({"nodes": [AGENT]}, script={"nodes": {"a": turns}}, node_budget=0.005)
    assert (view.status, "--node-budget" in view.waiting[0]["reason"]) == ("waiting", True)
    assert (engine.resume(node_budget=1).result, engine.asked().total()) == ({"a": "ok"}, 2)


@pytest.mark.parametrize(("status", "is_service"), [(529, False), (500, True)])
def test_an_overload_backs_off_in_the_same_conversation_and_spends_no_retry(
    engine, monkeypatch, status, is_service
):
    monkeypatch.setattr(agent_stops, "FIRST_DELAY_SECONDS", 0.4)
    turns = [{"tool": "Glob", "input": {"pattern": "*"}}, {"error": status, "times": 2}]
    script = {"nodes": {"a": [*turns, {"answer": "ok"}]}}
    view = engine.run({"nodes": [AGENT]}, script=script, watcher=Watcher(is_service=is_service))
    first, second, third = engine.rows()
    assert (view.result, view.failures) == ({"a": "ok"}, [])
    assert first.conversation == second.conversation == third.conversation
    assert second.started_at - first.ended_at >= 0.2
    assert third.started_at - second.ended_at >= 0.4


def test_a_model_out_of_reach_parks_the_run_rather_than_failing_it(engine, monkeypatch):
    monkeypatch.setattr(agent_stops, "FIRST_DELAY_SECONDS", 0.001)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("ANTHROPIC_BASE_URL", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        monkeypatch.setenv("CLAUDE_CODE_MAX_RETRIES", "0")
        view = engine.run({"nodes": [AGENT]})
    assert (view.status, view.parked, view.failures) == ("waiting", "outage", [])
    assert "Check the network" in view.waiting[0]["reason"]


@pytest.mark.parametrize("still_limited", [False, True])
def test_a_pass_started_by_hand_tries_an_earlier_limit_once(lemon, still_limited):
    def waiting(hold):
        raise Parked("held")

    async def passes(pause):
        try:
            async with pause.passed("opus") as probing:
                if still_limited:
                    pause.begin(Cause.LIMIT, "spent", reset)
                else:
                    pause.served("opus")
                return "probes" if probing else "goes"
        except Parked:
            return "waits"

    with Journal(lemon.home) as journal:
        reset = journal.holds.begin("a key", Cause.LIMIT, "spent", time.time() + 86400).until
        queued = LimitPause(journal, "a key", waiting)
        by_hand = LimitPause(journal, "a key", waiting, by_hand=True)
        ends = [asyncio.run(passes(one)) for one in (queued, by_hand, by_hand, queued)]
    assert ends == ["waits", "probes", *["waits" if still_limited else "goes"] * 2]
