"""Graphs and tasks on workers that share no disk."""

import asyncio
import json
import time
from unittest.mock import patch

import psutil
import pytest

import graphlemon
import shop
from cheap import CENT
from graphlemon.api.queue import pause
from graphlemon.journal import Journal
from graphlemon.service import schedules
from graphlemon.service.worker import _Offers
from graphlemon.settings import load_home_settings
from harness import write_files
from serving import events, submit_nodes

pytestmark = pytest.mark.fleet


def gate(lemon, name):
    """A command that notes its worker, waits until the test lets it go, and prints the worker."""
    began, go = lemon.root / f"{name}.began", lemon.root / f"{name}.go"
    line = f"echo $WORKER >> {began}; until [ -e {go} ]; do sleep 0.05; done; echo $WORKER"
    began.touch()
    return {"node_id": name, "run": line}, lambda: began.read_text().split(), go.touch


def named(workers, name):
    return next(worker for worker in workers if worker.name == name)


def test_jobs_spread_and_answer_cancel_pause_and_logs_hold_across_the_fleet(lemon, fleet_of):
    with fleet_of() as fleet:
        fan, fan_began, let_fan_go = gate(lemon, "fan")
        last, last_began, _ = gate(lemon, "last")
        brief = {"node_id": "brief", "run": "true", "timeout": 8}
        question = {"node_id": "q", "ask": "Go on?", "depends_on": ["fan", "brief"]}
        fan, last = fan | {"for_each": "range(2)"}, last | {"depends_on": ["q"]}
        submit_nodes(lemon, "r", fan, brief, question, last)
        fleet.hire(2, jobs=1)
        fleet.until(lambda: len(fan_began()) == 2)
        assert sorted(fan_began()) == ["w0", "w1"]
        time.sleep(8.5)  # No slot is free, and that is no part of a node's timeout.
        let_fan_go()
        fleet.reaches("r", "waiting")
        assert {"w0", "w1"} <= set(lemon("logs", "r", "fan").stdout.split())
        graphlemon.answer("r", {"approved": True})
        fleet.until(last_began)
        assert fleet.processes("last.go")
        lemon("pause")
        fleet.reaches("r", "interrupted")
        fleet.until(lambda: not fleet.processes("last.go"))
        lemon("pause", "--off")
        fleet.until(lambda: len(last_began()) == 2)
        # As a thawed worker may: it takes the lease from the worker that Temporal chose, and quits.
        fleet.journal.fleet_jobs.take(
            fleet.journal.fleet_jobs.find(run_id="r", key="r/last/2").token
        )
        fleet.until(lambda: len(last_began()) == 3)
        assert graphlemon.cancel("r").status == "cancelled"
        fleet.until(lambda: not fleet.processes("last.go"))
        assert (len(fan_began()), len(last_began())) == (2, 3)
        for worker in fleet.workers:
            worker.stop()


def test_a_new_interpreter_rejoins_a_job_and_a_thawed_workers_late_result_is_refused(
    lemon, fleet_of
):
    with fleet_of(lost_after=10) as fleet:
        node, began, let_go = gate(lemon, "a")
        submit_nodes(lemon, "r", node)
        workers = fleet.hire(2)
        slow = named(workers, fleet.until(began)[0])
        follower = lemon.start("show", "r", "--follow", "--json")
        assert follower.stderr.readline()  # It has begun to follow.
        fleet.processes("service.run_process")[0].kill()
        fleet.until(lambda: [e.type for e in fleet.journal.events("r")].count("node_start") > 1)
        time.sleep(1)
        assert (len(began()), len(fleet.journal.nodes("r"))) == (1, 1)

        slow.freeze([psutil.Process(slow.process.pid)])  # Its command runs on, and will finish.
        other = fleet.until(lambda: began()[1:])[0]
        let_go()
        fleet.reaches("r", "done")
        slow.thaw()
        fleet.until(lambda: "r/a/1: refused" in slow.log)
        stored = fleet.journal.fleet_jobs.find(run_id="r", key="r/a/1").outcome["output"]["stdout"]
        assert stored.strip() == other != slow.name
        followed = json.loads(follower.communicate(timeout=60)[0])
        assert (followed["status"], followed["result"]["a"]["lines"]) == ("done", [other])


def test_a_conversation_moves_with_its_edits_and_the_budget_and_a_limit_hold(lemon, fleet_of):
    lemon.repository({})
    turns = [
        {"write": "one", "content": "1", **CENT},
        {"bash": "cp one two", "expect": ["You were paused", "has moved"]},
        {"answer": "ok"},
    ]
    writer = {"node_id": "a", "agent": "Go.", "model": "haiku", "writes": ["*"]}
    with fleet_of() as fleet:
        script = lemon.script({"nodes": {"a": turns}})[1]
        submit_nodes(lemon, "r", writer, script=script, budget=0.005)
        [first] = fleet.hire(1)
        fleet.reaches("r", "waiting")
        assert graphlemon.show("r").cost_usd == pytest.approx(0.01, rel=0.01)
        first.stop()
        pause()
        graphlemon.resume("r", budget=1, queued=True)
        fleet.journal.holds.begin(None, "limit", "spent", time.time() + 3600)
        fleet.hire(1)
        fleet.until(lambda: fleet.journal.holds.all()[0].until <= time.time())  # It would try.
        reset = fleet.journal.holds.begin(None, "limit", "spent", time.time() + 3600)
        pause(False)
        fleet.until(lambda: events(lemon, "r", "run_held"))
        assert len(lemon.requests()) == 1
        fleet.journal.memos.set("hold/", vars(reset) | {"until": time.time()})
        fleet.reaches("r", "done")
        assert fleet.git("ls-tree", "--name-only", "graphlemon/r").split() == ["one", "two"]
        assert len(lemon.requests()) == 3


def test_a_schedule_that_two_machines_keep_fires_once(lemon, fleet_of):
    graph = lemon.save({"nodes": [{"node_id": "a", "value": 1}]})
    schedule = f'name = "s"\ncron = "* * * * *"\nrepo = "{lemon.folder}"\ngraph = "{graph}"'
    with fleet_of(f"[[schedule]]\n{schedule}") as fleet:
        settings, other = load_home_settings(lemon.home), lemon.root / "other"
        write_files(other, {"config.toml": fleet.settings})
        with patch.object(schedules, "time", wraps=time) as clock, Journal(other) as second:
            for clock.time.return_value in (2e9, 2e9 + 60):
                for journal in (fleet.journal, second):
                    asyncio.run(schedules.submit_due(journal, settings))
        [run] = fleet.journal.runs()
        assert (run.status, run.in_fleet) == ("queued", True)


def test_land_auto_merges_what_is_ready_and_leaves_the_rest_in_the_exchange(lemon, fleet_of):
    lemon.repository(shop.FILES)
    with fleet_of() as fleet:
        lemon.git("push", "-q", fleet.exchange, "main")
        for id, caveats in {"sure": (), "unsure": ("The date is a guess.",)}.items():
            script = lemon.save(shop.script(shop.news(id, *caveats)))
            given = {"repo": lemon.folder, "test": shop.TEST, "script": script}
            graphlemon.submit(shop.TASK, id=id, land="auto", **given)
        fleet.hire(1)
        for id in ("sure", "unsure"):
            fleet.reaches(id, "done", 300)
        assert fleet.git("show", "main:NEWS.md") == "sure"
        assert fleet.git("show", "graphlemon/unsure:NEWS.md") == "unsure"
        assert fleet.git("branch", "--list", "graphlemon/sure") == ""


def test_what_a_fleet_cannot_do_is_refused_at_submit(lemon, fleet_of):
    lemon.repository(shop.FILES)
    with fleet_of() as fleet:
        with pytest.raises(graphlemon.BadInput, match=f"git push {fleet.exchange} main"):
            graphlemon.submit("A task", repo=lemon.folder, land="merge")
        fleet.exchange.rename(lemon.root / "elsewhere")
        with pytest.raises(graphlemon.BadInput, match="Check `exchange`"):
            graphlemon.submit("A task", repo=lemon.folder)
        assert fleet.journal.runs() == []


def test_files_that_a_fleet_cannot_carry_are_refused_at_submit(lemon, fleet_of):
    lemon.repository(shop.FILES | {".graphlemon/config.toml": 'copy = [".env"]\n'})
    (lemon.folder / ".env").write_text("A=1\n")
    with fleet_of() as fleet:
        with pytest.raises(graphlemon.BadInput, match="The setting `copy` names files"):
            graphlemon.submit("A task", repo=lemon.folder)
        (lemon.folder / ".gitattributes").write_text("*.dat filter=lfs\n")
        (lemon.folder / "rates.dat").write_text("large\n")
        lemon.git("add", ".gitattributes", "rates.dat")
        lemon.git("commit", "-q", "-m", "Add a large file")
        with pytest.raises(graphlemon.BadInput, match="has submodules or LFS files"):
            graphlemon.submit("A task", repo=lemon.folder)
        (lemon.folder / ".gitattributes").write_text("*.pin filter=crypt\n")
        lemon.git("rm", "-q", ".graphlemon/config.toml")
        lemon.git("commit", "-q", "-am", "Encrypt")
        with pytest.raises(graphlemon.BadInput, match="uses the git filter crypt"):
            graphlemon.submit("A task", repo=lemon.folder)
        assert fleet.journal.runs() == []


def test_runs_that_cannot_start_block_no_others_and_diverged_work_is_refused(lemon, fleet_of):
    lemon.repository(shop.FILES)
    with fleet_of() as fleet:
        for number in range(10):
            submit_nodes(lemon, f"r{number}", {"node_id": "a", "value": 1})
        for number in range(8):
            with fleet.journal.claim(f"r{number}"):  # All that a pass leaves if it dies early.
                pass
        offers = _Offers(None, fleet.journal.fleet)
        assert len(offers._due(fleet.journal, load_home_settings(lemon.home))) == 10

        lemon.git("push", "-q", fleet.exchange, "main")
        theirs = fleet.git("commit-tree", "-p", "main", "-m", "Theirs", "main^{tree}")
        fleet.git("update-ref", "refs/heads/main", theirs)
        lemon.git("commit", "-q", "--allow-empty", "-m", "Mine")
        script = lemon.save(shop.script())
        graphlemon.submit("A task", repo=lemon.folder, id="t", land="merge", script=script)
        with pytest.raises(graphlemon.BadInput, match="lacks the commits"):
            graphlemon.resume("t")
