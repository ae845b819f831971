"""The tasks that each release left waiting, queued or killed go on, and repeat no agent."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import pytest

import shop
from dashboard import dashboard
from harness import Lemon, git
from process.sandboxes import suit_this_machine
from release.kept_tasks import LABELS, TASKS, THEIRS
from relocating import ROOT, relocate

pytestmark = pytest.mark.slow

ARCHIVES = sorted(Path(__file__).with_name("homes").glob("*-tasks.tar.xz"))


@pytest.fixture(params=ARCHIVES, ids=lambda archive: archive.name.partition("-")[0])
def root(request, tmp_path, monkeypatch, clean_environment):
    """The folder that holds the kept home, and each task's repository."""
    with tarfile.open(request.param) as tar:
        tar.extractall(tmp_path, filter="tar")
    relocate(tmp_path / "home/journal.db", ROOT, str(tmp_path))
    monkeypatch.setenv("GRAPHLEMON_HOME", str(tmp_path / "home"))
    suit_this_machine(tmp_path / "home")
    return tmp_path


def finished_agents(root, id):
    """The rows themselves, because a view shows neither a fingerprint nor a rejected try."""
    with closing(sqlite3.connect(root / "home/journal.db")) as db:
        rows = db.execute(
            "SELECT path, attempt, fingerprint, stamp, superseded, started_at, ended_at, cost_usd,"
            ' "commit", output FROM work_node_run'
            " WHERE run_id = ? AND kind = 'agent' AND status = 'done' AND attempt > 0",
            [id],
        )
        return {(path, attempt): rest for path, attempt, *rest in rows}


def asked(lemon):
    return {request["path"] for request in lemon.requests()}


def test_tasks_have_been_kept():
    assert ARCHIVES, "Run: python tests/release/keep_home.py COMMIT"


@pytest.mark.parametrize("id", [id for id in TASKS if id != "done"])
def test_a_kept_task_is_delivered_and_no_finished_agent_is_asked_again(root, id):
    task, lemon, before = TASKS[id], Lemon(root / id), finished_agents(root, id)
    assert bool(before) == (task.status != "queued")
    if task.status == "waiting":
        assert lemon("answer", id, "--approve").code == 0
    # The script that the run froze would stall those agents again.
    ran = lemon("resume", id, "--json", *(lemon.script(task.script()) if task.in_flight else ()))

    assert ran.code == 0, ran
    assert asked(lemon) & {path for path, _ in before} == set()
    assert asked(lemon) == {*task.in_flight, *task.then_asks}
    after = finished_agents(root, id)
    assert {key: after.get(key) for key in before} == before

    branch = "main" if id == "merge" else f"graphlemon/{id}"
    assert (ran["status"], ran["branch"]) == ("done", branch)
    assert ran["commit"] == lemon.git("rev-parse", branch)
    files = task.files | shop.FILES | {"shop/prices.py": shop.RIGHT, shop.HELD_OUT: shop.BENCHMARK}
    subjects = ["Add discount", "Start"]
    if "coder@1/labels" in task.nodes:
        files["shop/labels.py"] = LABELS
    if "scaffold/writer" in task.nodes:
        subjects.insert(1, "Set up a Python package")
    if id == "merge":
        files["shop/prices.py"] += THEIRS
        subjects.insert(1, "Meanwhile")
    files[".graphlemon/config.toml"] = task.settings
    assert files_at(lemon.folder, branch) == {name: text.strip() for name, text in files.items()}
    assert lemon.git("log", "--format=%s", branch).splitlines() == subjects


def files_at(folder, branch):
    names = git(folder, "ls-tree", "-r", "--name-only", branch).splitlines()
    return {name: git(folder, "show", f"{branch}:{name}") for name in names}


def test_a_delivered_task_is_reported_and_can_be_revised(root):
    lemon, before = Lemon(root / "done"), finished_agents(root, "done")
    report = lemon("show", "done").stdout
    for text in ("Add discount", "graphlemon/done", "The result is never below zero."):
        assert text in report

    proof = {"id": "R3", "proof": "command", "command": "test -f NEWS", "text": "It is announced."}
    (drawn,) = shop.small(title="Announce discounts", requirements=[proof])
    nodes = {
        "planner@1/:draw": [drawn | {"expect": [shop.TASK, "Announce it.", shop.PRD["interface"]]}],
        "coder@1/writer": [{"write": "NEWS", "content": "Discounts.\n"}, shop.DONE],
        "validator@1/review": shop.PASS,
    }
    ran = lemon("revise", "done", "Announce it.", "--json", *lemon.script({"nodes": nodes}))
    assert (ran.code, ran["branch"]) == (0, "graphlemon/done"), ran
    subjects = lemon.git("log", "--format=%s", "graphlemon/done").splitlines()
    assert subjects == ["Announce discounts", "Add acceptance tests", "Add discount", "Start"]
    assert finished_agents(root, "done") == before


def test_every_kept_task_opens_in_ls_show_report_and_the_dashboard(root):
    lemon, statuses = Lemon(root / "done"), {id: task.status for id, task in TASKS.items()}
    assert {run["id"]: run["status"] for run in lemon("ls", "--json").json} == statuses
    report = lemon("report", "--since", "2020-01-01")
    assert report.code == 0, report
    entries = (line.partition(shop.TASK) for line in report.stdout.splitlines())
    assert {before.split()[-1] for before, task, _ in entries if task} == {*TASKS}
    # A service that was not paused would take the runs up.
    assert lemon("pause").code == 0
    with dashboard(lemon) as web:
        for id, task in TASKS.items():
            shown, tree = lemon("show", id, "--nodes"), web.read(f"runs/{id}")
            assert (shown.code, tree["status"]) == (0, task.status), shown
            assert shop.TASK in shown.stdout
            for (path, attempt), row in finished_agents(root, id).items():
                assert path in {node["path"] for node in tree["nodes"]}
                node = web.read(f"runs/{id}/node", path=path, attempt=attempt)
                assert node["output"] == json.loads(row[-1]), path


def test_a_task_queued_with_no_learner_is_refused_as_it_would_have_been(lemon):
    lemon.repository({"test_a.py": "import unittest, not_here"})
    lemon("submit", "A.", "--id", "t", *lemon.script({"nodes": {}}))
    with closing(sqlite3.connect(lemon.home / "journal.db")) as db, db:
        learner = "'$.task.stations.planner.nodes[1]'"
        db.execute(f"UPDATE work_graph_run SET spec = json_remove(spec, {learner})")
    ran = lemon("resume", "t", "--json")
    assert "does not work at the base commit" in ran["failures"][0]["error"], ran


def test_a_task_that_had_no_project_keeps_the_ids_of_its_tests(lemon):
    files = {f"api/{path}": text for path, text in shop.FILES.items()}
    lemon.repository(files)
    nodes = {
        "planner@1/:draw": shop.small(requirements=[{"id": "R1", "proof": "review", "text": "A."}]),
        "coder@1/writer": [{"write": "api/a.py", "content": ""}, shop.DONE],
    }
    options = ("--test", f"cd api && {shop.TEST}", "--id", "t", *lemon.script(shop.script(nodes)))
    assert lemon("do", shop.TASK, "--budget", "0", *options).code == 3
    with closing(sqlite3.connect(lemon.home / "journal.db")) as db, db:  # As 0.1.0 stored them.
        db.execute("UPDATE work_node_run SET output = replace(output, 'api/: ', '')")
        db.execute("UPDATE work_node_run SET output = json_remove(output, '$.project')")
        db.execute("UPDATE work_graph_run SET spec = json_remove(spec, '$.task.project')")
    ran = lemon("resume", "t", "--budget", "5", "--json")
    assert (ran["status"], ran["result"]["gates"]["suite"]["tests"]) == ("done", 2), ran
