"""Factory tasks on three workers, while each part of the fleet fails in turn."""

import os
from collections import Counter

import pytest

import graphlemon
import shop
from graphlemon.workspace import pins
from harness import git

pytestmark = [pytest.mark.fleet, pytest.mark.timeout(1500)]

TASKS = int(os.environ.get("FLEET_TASKS", 6))
MERGED = 2


def submit(lemon, fleet, number):
    """The first few go through the merge queue, so each has files of its own."""
    held_out, module = f"tests/test_acceptance_{number}.py", f"shop/part{number}.py"
    source = shop.BENCHMARK.replace("import prices", f"import part{number} as prices")
    coverage = shop.COVERAGE | {"files": [held_out], "command": f"{shop.TEST} {held_out}"}
    coverage["tests"] = [
        one | {"ids": [name.replace(shop.HELD_OUT, held_out) for name in one["ids"]]}
        for one in coverage["tests"]
    ]
    search = f"git log --all -p; git -C {fleet.exchange} log --all -p; ls ../../../../sealed"
    nodes = {
        "planner@1/benchmark": [{"write": held_out, "content": source}, {"answer": coverage}],
        "coder@1/writer": [
            {"bash": search, "may_fail": True},
            {"write": module, "content": shop.RIGHT},
            shop.DONE,
        ],
    }
    script = lemon.save(shop.script(nodes, forbid={"coder@*": [held_out]}))
    land = "merge" if number >= TASKS - MERGED else "branch"
    options = {"test": shop.TEST, "script": script, "land": land}
    return graphlemon.submit(shop.TASK, repo=lemon.folder, id=f"t{number}", **options).id


def job(fleet, key):
    return fleet.journal.fleet_jobs.find(run_id=key.split("/")[0], key=key)


def one_in_a_job(fleet, workers):
    for worker in workers:
        key = worker.log.rpartition(": begins")[0].rpartition("  ")[2]
        if key and (found := job(fleet, key)).outcome is None:
            return worker, key, found.lease
    return None


def frozen_past_its_lease(fleet, workers):
    """A worker, now thawed, and the job that it lost. None if that ended before the freeze."""
    worker, key, lease = fleet.until(lambda: one_in_a_job(fleet, workers))
    worker.freeze()
    fleet.until(lambda: (now := job(fleet, key)).lease > lease or now.outcome)
    worker.thaw()
    return (worker, key) if job(fleet, key).lease > lease else None


def test_every_task_is_delivered_once_and_no_journalled_node_runs_again(lemon, fleet_of):
    lemon.repository(shop.FILES)
    with fleet_of("max_tasks = 2", lost_after=10) as fleet:
        fleet.git("config", "core.logAllRefUpdates", "true")
        lemon.git("push", "-q", fleet.exchange, "main")
        ids = [submit(lemon, fleet, number) for number in range(TASKS)]
        lemon.folder.rename(lemon.root / "out of the workers' reach")
        workers = fleet.hire(3)

        def events():
            return [event for id in ids for event in fleet.journal.events(id)]

        def after(share):
            """A task has about 30 nodes."""
            wanted = share * 30 * TASKS
            fleet.until(lambda: sum(e.type == "node_completed" for e in events()) > wanted, 400)

        after(0.05)
        killed, *_ = fleet.until(lambda: one_in_a_job(fleet, workers))
        killed.crash()
        after(0.15)
        fleet.temporal.stop()
        fleet.temporal.start()
        after(0.3)
        assert fleet.journal.runs_with("running", "interrupted")
        fleet.postgres.stop("immediate")
        fleet.postgres.start()
        after(0.45)
        # Last, since the others may finish all their work while this one is waited for.
        living = [worker for worker in workers if worker is not killed]
        frozen, key = fleet.until(lambda: frozen_past_its_lease(fleet, living), 400)
        fleet.until(lambda: f"{key}: refused" in frozen.log)
        for id in ids:
            fleet.reaches(id, "done", 600)

        finished = set()
        for event in events():
            assert event.type != "node_start" or (event.run_id, event.path) not in finished, event
            if event.type == "node_completed":
                finished.add((event.run_id, event.path))
        kinds = Counter(event.type for event in events())
        assert (kinds["run_done"], kinds["node_failed"]) == (TASKS, 0)
        assert kinds["run_resumed"] >= 2
        for id in ids[:-MERGED]:
            moves = fleet.git("reflog", "--format=%H", f"graphlemon/{id}").split()
            assert moves == [fleet.journal.run(id).commit]
        merged = Counter(fleet.git("log", "--format=%(trailers:valueonly)", "main").split())
        assert merged == dict.fromkeys(ids[-MERGED:], 1)
        for mirror in (one for worker in workers for one in pins.mirrors(worker.home)):
            held = git(mirror.path, "log", "--all", "--name-only", "--format=").split()
            assert not {f"tests/test_acceptance_{n}.py" for n in range(TASKS - MERGED)} & {*held}
            assert any(name.startswith("shop/") for name in held)
        print(f"{TASKS} tasks, {len(finished)} nodes, {kinds['run_resumed']} takeovers")
