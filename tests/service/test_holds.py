"""What runs share: the cap on agents, the day's budget, a usage limit and a login."""

import itertools
import time

import pytest

import graphlemon
from cheap import AGENT, CENT
from graphlemon.agents.scripted import Script, ScriptedApi
from graphlemon.agents.scripted.request import ApiError
from graphlemon.journal import Cause, Journal
from graphlemon.runs.executor_setup import ANY_LOGIN
from graphlemon.settings import HomeSettings
from graphlemon.status.next_steps import HomeStatus
from graphlemon.status.queue_waits import Obstacles
from graphlemon.status.views import iso
from serving import configure, events, reaches, service, status, submit_nodes
from watching import until

pytestmark = pytest.mark.slow


def submit(lemon, id, turns=None, count=1):
    script = turns and lemon.script({"nodes": {"*": turns}})[1]
    manifest = lemon.save({"nodes": [AGENT | {"for_each": f"range({count})"}]})
    graphlemon.submit(graph=manifest, repo=lemon.folder, id=id, script=script)


def test_one_cap_and_one_days_budget_hold_across_runs(lemon, midday):
    configure(lemon, "max_agents = 2\ndaily_budget = 0.025")
    for id in "xyz":
        submit(lemon, id, [{"answer": "ok", "delay": 0.3, **CENT}], count=2)
    with service(lemon), Journal(lemon.home) as journal:
        until(lambda: {status(lemon, id) for id in "xyz"} <= {"waiting", "done"}, 90, 0.1)
        assert len(lemon.requests()) in (3, 4)  # Each of two agents may overshoot by a request.
        waiting = [view for view in map(graphlemon.show, "xyz") if view.status == "waiting"]
        assert {view.parked for view in waiting} == {"daily_budget"}
        assert "daily_budget" in waiting[0].waiting[0]["reason"]
        configure(lemon, "max_agents = 2\ndaily_budget = 1")
        for id in "xyz":
            reaches(lemon, id, "done")
        rows = [row for id in "xyz" for row in journal.nodes(id) if row.conversation]
    steps = sorted([(row.started_at, 1) for row in rows] + [(row.ended_at, -1) for row in rows])
    assert max(itertools.accumulate(step for _, step in steps)) == 2
    assert len(lemon.requests()) == 6


def test_a_usage_limit_parks_other_runs_and_survives_a_kill(lemon):
    submit(lemon, "first", [{"error": 429, "resets_in": 3600}])
    with service(lemon) as process:
        until(lambda: events(lemon, "first", "run_held"), 60, 0.05)
        process.kill()
    until(lambda: status(lemon, "first") != "running", 60, 0.05)
    configure(lemon, "max_tasks = 1")
    submit(lemon, "second", [{"answer": "ok"}])
    with service(lemon), Journal(lemon.home) as journal:
        until(lambda: {status(lemon, id) for id in ("first", "second")} == {"waiting"}, 60, 0.05)
        assert len(lemon.requests()) == 2  # The new service has tried once.
        graphlemon.cancel("first")
        [(key, hold)] = journal.memos.under("hold/").items()
        assert hold["until"] == pytest.approx(lemon.requests()[1]["time"] + 3600, abs=5)
        journal.memos.set(key, hold | {"until": time.time()})  # An hour later.
        reaches(lemon, "second", "done")
        assert journal.holds.all() == []


def test_a_run_that_waits_out_a_limit_gives_up_its_place(lemon):
    configure(lemon, "max_tasks = 1")
    submit(lemon, "held", [{"error": 429, "resets_in": 3600}])
    submit_nodes(lemon, "free", {"node_id": "a", "value": 1})
    with service(lemon), Journal(lemon.home) as journal:
        reaches(lemon, "free", "done", 30)
        [item] = HomeStatus(journal, HomeSettings()).of(journal.run("held"))
        assert (item.section, item.detail) == ("parked", "A usage limit holds its agents.")
        assert item.until == iso(journal.holds.all()[0].until)


def test_a_refused_account_fails_no_queued_run(lemon, monkeypatch):
    class Suspended(ScriptedApi):
        lifted = False

        def respond(self, request):
            if not self.lifted:
                raise ApiError(400, "Words that nobody has seen before.")
            return super().respond(request)

    configure(lemon, "max_tasks = 1")
    with Suspended(Script(nodes={"*": [{"answer": "ok"}]})) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        for id in "xy":
            submit(lemon, id)
        with service(lemon), Journal(lemon.home) as journal:
            until(lambda: status(lemon, "x") not in ("queued", "running"), 60, 0.05)
            assert (graphlemon.show("x").parked, status(lemon, "y")) == ("account", "queued")
            api.lifted, [hold] = True, journal.holds.all()
            journal.memos.set(hold.key, vars(hold) | {"until": time.time()})  # A minute later.
            for id in "xy":
                reaches(lemon, id, "done")


def test_with_no_login_work_waits_and_a_service_that_has_one_goes_on(lemon, monkeypatch):
    configure(lemon, "max_tasks = 1")
    with ScriptedApi(Script(nodes={"*": [{"answer": "ok"}]})) as api:
        monkeypatch.setenv("ANTHROPIC_BASE_URL", api.url)
        for id in "xy":
            submit(lemon, id)
        free = lemon.save({"nodes": [{"node_id": "a", "value": 1}]})
        graphlemon.submit(graph=free, repo=lemon.folder, id="free")
        with service(lemon):
            reaches(lemon, "free", "done")
        assert (graphlemon.show("x").parked, status(lemon, "y")) == ("login", "queued")
        monkeypatch.setenv("ANTHROPIC_API_KEY", "made-up")
        with service(lemon):
            for id in "xy":
                reaches(lemon, id, "done")
    assert len(api.requests) == 2


def test_the_hold_of_a_login_that_is_out_of_use_does_not_hide_a_later_one(lemon):
    submit(lemon, "x")
    with Journal(lemon.home) as journal:
        journal.holds.begin(ANY_LOGIN, Cause.LOGIN, "There is no login.")
        latest = journal.holds.begin("the new key", Cause.CREDIT, "It has no credit.")
        [entry] = journal.queue.entries()
        assert Obstacles(journal, HomeSettings()).of(entry).hold == latest
