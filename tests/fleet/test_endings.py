"""How a fleet's runs end, and what is left: their costs, and their refs in the exchange."""

import asyncio
import shlex

import pytest

import graphlemon
from graphlemon.api.retention import gc
from graphlemon.runs.deployment import deployment_for_queue
from graphlemon.runs.spec import Spec
from harness import contents, write_files
from serving import events, submit_nodes

pytestmark = pytest.mark.fleet


def cancel_between_owners(lemon, fleet, worker):
    turns = [
        {"bash": "touch began; until [ -e go ]; do sleep 0.05; done"},
        {"answer": "ok", "usage": {"input_tokens": 1, "output_tokens": 200_000}},
    ]
    writer = {"node_id": "a", "agent": "Go.", "model": "haiku", "writes": ["*"]}
    submit_nodes(lemon, "cancelled", writer, script=lemon.script({"nodes": {"a": turns}})[1])
    [began] = fleet.until(lambda: list(worker.home.glob("worktrees/stores/*/*/work/began")))
    # Its worker still beats for it, so no other owner comes.
    worker.freeze(fleet.processes("service.run_process cancelled"))
    with fleet.journal.claim("cancelled", by_force=True):
        began.with_name("go").touch()
    fleet.until(
        lambda: fleet.journal.fleet_jobs.find(run_id="cancelled", key="cancelled/a/1").outcome
    )
    return graphlemon.cancel("cancelled")


def test_spending_with_no_owner_counts_and_only_delivered_work_loses_its_refs(lemon, fleet_of):
    def swept(**options):
        return asyncio.run(gc(**{"older_than": 0} | options))

    lemon.repository({})
    with fleet_of() as fleet:
        submit_nodes(lemon, "done", {"node_id": "a", "run": "echo 1 > one", "writes": ["*"]})
        [worker] = fleet.hire(1)
        fleet.reaches("done", "done")
        cost = cancel_between_owners(lemon, fleet, worker).cost_usd
        assert cost == pytest.approx(0.1, rel=0.05)
        assert fleet.journal.ledger.spent_since(0, scripted=True) == pytest.approx(cost, abs=1e-6)
        fleet.until(lambda: not fleet.journal.is_owned("done"))
        worker.crash()

        commit, everything = fleet.journal.run("done").commit, fleet.git("for-each-ref")
        swept(older_than=3600)
        dry = swept(dry_run=True)
        assert "refs in the exchange" in [one.kind for one in dry.freed], dry
        away = fleet.exchange.rename(lemon.root / "away")
        [problem] = swept().problems
        assert f"stay in {fleet.exchange}" in problem
        away.rename(fleet.exchange)
        assert fleet.git("for-each-ref") == everything

        merged = fleet.git("commit-tree", "-p", commit, "-m", "Later", f"{commit}^{{tree}}")
        fleet.git("branch", odd := "line\u2028break", merged)
        fleet.git("branch", "-D", "graphlemon/done")
        before = contents(lemon.home, fleet.exchange)
        assert "refs in the exchange" in [one.kind for one in swept(dry_run=True).freed]
        assert contents(lemon.home, fleet.exchange) == before
        spec = Spec.model_validate(fleet.journal.spec("done"))
        finding = deployment_for_queue(fleet.journal).delivered_to(lemon.home, spec, spec.settings)
        assert asyncio.run(asyncio.run(finding)[0].reaches([commit]))
        before = contents(lemon.home, fleet.exchange)
        assert "refs in the exchange" in [one.kind for one in swept(dry_run=True).freed]
        assert contents(lemon.home, fleet.exchange) == before
        fleet.git("branch", "-D", odd)  # This machine has seen it, which must count for nothing.
        assert "refs in the exchange" not in [one.kind for one in swept(dry_run=True).freed]
        [advice] = [one.advice for one in swept().kept if one.name == "done"]
        assert fleet.refs_of("done")
        lemon.git(*shlex.split(advice.split("`")[1])[1:])
        assert lemon.git("show", "NEW-BRANCH:one") == "1"

        fleet.git("update-ref", "refs/heads/main", merged)
        unfinished = fleet.refs_of("cancelled")
        assert swept(quick=True).problems == []
        assert (fleet.refs_of("done"), fleet.refs_of("cancelled")) == ([], unfinished)
        assert unfinished

        assert swept(forget=["cancelled"]).problems == []
        assert fleet.git("for-each-ref").split() == [merged, "commit", "refs/heads/main"]


def test_a_run_that_keeps_crashing_fails_and_says_so(lemon, fleet_of, monkeypatch):
    write_files(lemon.root, {"lib/fatal.py": "import os\ndef f(): os.kill(os.getpid(), 9)\n"})
    monkeypatch.syspath_prepend(lemon.root / "lib")
    monkeypatch.setenv("PYTHONPATH", str(lemon.root / "lib"))
    with fleet_of() as fleet:
        submit_nodes(lemon, "r", {"node_id": "a", "call": "fatal:f"})
        fleet.hire(1)
        fleet.until(lambda: len(events(lemon, "r", "run_resumed", "run_failed")) >= 3)
        run = fleet.journal.run("r")
        assert (run.status, len(events(lemon, "r", "run_resumed"))) == ("failed", 2)
        assert "crashed 3 times in a row, lastly with signal 9" in run.failures[0][1]
