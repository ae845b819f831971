"""What all workers share: the cap on agents, the day's budget and a usage limit."""

import itertools

import pytest

import graphlemon
from cheap import AGENT, CENT
from serving import events, submit_nodes

pytestmark = pytest.mark.fleet


def submit(lemon, id, turn, count=1):
    script = lemon.script({"nodes": {"*": [turn]}})[1]
    submit_nodes(lemon, id, AGENT | {"for_each": f"range({count})"}, script=script)


def test_one_cap_and_one_days_budget_hold_across_workers(lemon, fleet_of, midday):
    with fleet_of("max_tasks = 1\nmax_agents = 1\ndaily_budget = 0.025") as fleet:
        fleet.hire(2)  # With one run each, so that no worker can keep the limits alone.
        for id in "xy":
            submit(lemon, id, {"answer": "ok", "delay": 1, **CENT}, count=2)
        fleet.until(lambda: {run.status for run in fleet.journal.runs()} <= {"waiting", "done"})
        assert len(lemon.requests()) == 3
        waiting = [view for view in map(graphlemon.show, "xy") if view.status == "waiting"]
        assert {view.parked for view in waiting} == {"daily_budget"}
        times = sorted(request["time"] for request in lemon.requests())
        assert all(later - earlier >= 1 for earlier, later in itertools.pairwise(times))


def test_a_usage_limit_that_one_worker_meets_holds_another_but_no_place(lemon, fleet_of):
    with fleet_of("max_tasks = 1") as fleet:
        submit(lemon, "first", {"error": 429, "resets_in": 3600})
        [first] = fleet.hire(1)
        fleet.until(lambda: events(lemon, "first", "run_held"))
        first.stop()
        submit(lemon, "second", {"error": 429, "resets_in": 3600})
        fleet.hire(1)
        fleet.until(lambda: events(lemon, "second", "run_held"))
        submit_nodes(lemon, "free", {"node_id": "a", "value": 1})
        fleet.reaches("free", "done")
        assert len(lemon.requests()) == 2  # The new worker has tried once.
