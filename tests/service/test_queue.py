"""The service and its queue, through the real command line."""

import time

import pytest

import graphlemon
import shop
from graphlemon.journal import AlreadyTaken
from graphlemon.service import run_process
from serving import configure, events, reaches, service, status
from watching import alive, descendants, having, until, working_in


def submit(lemon, id, *nodes, **options):
    manifest = lemon.save({"nodes": list(nodes)})
    return graphlemon.submit(graph=manifest, repo=lemon.folder, id=id, **options)


def shell(line, name="a", **more):
    return {"node_id": name, "run": line, **more}


def gated(name):
    return shell(f"touch {name}.began; until [ -e {name}.go ]; do sleep 0.02; done", name)


def test_the_queue_goes_by_priority_then_age_and_waits_for_what_comes_first(lemon):
    configure(lemon, "max_tasks = 1")
    plan = {"old": {}, "late": {"priority": 9, "after": ["old"]}, "new": {}, "top": {"priority": 1}}
    for id, options in plan.items():
        assert submit(lemon, id, shell(f"echo {id} >> order"), **options).status == "queued"
    submit(lemon, "broken", shell("false"), priority=5)
    submit(lemon, "stuck", shell("echo stuck >> order"), after=["broken"], priority=5)
    with service(lemon):
        assert "already running" in lemon("serve").stderr
        reaches(lemon, "new", "done")
    assert (lemon.folder / "order").read_text().split() == ["top", "old", "late", "new"]
    assert (status(lemon, "broken"), status(lemon, "stuck")) == ("failed", "queued")


def test_submit_needs_no_service_and_refuses_bad_input_at_once(lemon):
    graph = lemon.save({"inputs": {"n": {"type": "integer"}}, "nodes": [shell("true")]})
    queued = lemon("submit", "--graph", graph, "--input", "n=1", "--id", "one", "--json")
    assert (queued.code, queued["status"]) == (0, "queued")
    assert "graphlemon serve" in queued.stderr
    for options, cause in {
        ("--graph", graph, "--input", "n=1", "--after", "onee"): "Did you mean 'one'",
        ("--graph", graph, "--land", "pr"): "--land is for tasks",
        ("A task",): "git repository",
    }.items():
        refused = lemon("submit", *options)
        assert (refused.code, cause in refused.stderr) == (2, True), refused
    assert [run["id"] for run in lemon("ls", "--json").json] == ["one"]
    assert lemon("resume", "one").code == 0


def test_an_origin_makes_one_run(lemon):
    submit(lemon, "first", shell("true"), origin="issue 7")
    with pytest.raises(AlreadyTaken, match="first"):
        submit(lemon, "second", shell("true"), origin="issue 7")
    with pytest.raises(graphlemon.BadInput, match="no run 'second'"):
        graphlemon.show("second")


@pytest.mark.slow
@pytest.mark.parametrize("stop", ["terminate", "kill"])
def test_a_stopped_service_leaves_no_process_and_the_next_one_goes_on(lemon, stop):
    submit(lemon, "r", shell("echo ran >> once", "first"), gated("b") | {"depends_on": ["first"]})
    with service(lemon) as process:
        until((lemon.folder / "b.began").exists)
        tree = descendants(process)
        getattr(process, stop)()
        until(lambda: process.poll() is not None and not alive(tree))
    assert (status(lemon, "r"), working_in(lemon.folder)) == ("interrupted", [])
    (lemon.folder / "b.go").touch()
    with service(lemon):
        reaches(lemon, "r", "done")
    assert (lemon.folder / "once").read_text() == "ran\n"


@pytest.mark.slow
def test_a_service_takes_up_a_killed_foreground_run_and_one_whose_own_process_is_killed(lemon):
    with lemon.start("run", lemon.save({"nodes": [gated("a")]}), "--id", "r") as foreground:
        until((lemon.folder / "a.began").exists)
        foreground.kill()
    with service(lemon) as process:
        until(lambda: len(events(lemon, "r", "node_start")) == 2, every=0.05)
        having(descendants(process), lambda one: run_process.__name__ in one.cmdline())[0].kill()
        until(lambda: len(events(lemon, "r", "node_start")) == 3, every=0.05)
        (lemon.folder / "a.go").touch()
        reaches(lemon, "r", "done")


@pytest.mark.slow
def test_a_run_that_keeps_crashing_fails_and_says_so(lemon):
    crash = "import os\n\ndef f():\n    os.kill(os.getpid(), 9)\n"
    (lemon.root / "crashing.py").write_text(crash)
    graph = lemon.save({"nodes": [{"node_id": "a", "call": "crashing:f"}]})
    assert lemon("submit", "--graph", graph, "--id", "r").code == 0
    with service(lemon):
        reaches(lemon, "r", "failed")
    assert len(events(lemon, "r", "run_start", "run_resumed")) == 3
    assert "crashed 3 times in a row, lastly with signal 9" in " ".join(
        lemon("report").stdout.split()
    )
    (lemon.root / "crashing.py").write_text("def f():\n    return 1\n")
    assert lemon("resume", "r").code == 0


@pytest.mark.slow
def test_pause_answer_and_cancel_act_on_runs_in_progress(lemon):
    question = {"node_id": "q", "ask": "Go on?"}
    submit(lemon, "r", gated("a"), question, shell("touch answered", "then", depends_on=["q"]))
    submit(lemon, "idle", question)
    with service(lemon):
        until(lambda: events(lemon, "r", "node_asked"), every=0.05)
        reaches(lemon, "idle", "waiting")
        for id in ("r", "idle"):
            graphlemon.answer(id, {"approved": True})
        until((lemon.folder / "answered").exists)
        assert (status(lemon, "r"), events(lemon, "r", "run_resumed")) == ("running", [])
        reaches(lemon, "idle", "done")

        configure(lemon, "max_taks = 1")
        assert lemon("pause").code == 0
        reaches(lemon, "r", "interrupted")
        configure(lemon, "")
        submit(lemon, "held", shell("true"))
        submit(lemon, "dropped", shell("true"))
        assert graphlemon.cancel("dropped").status == "cancelled"
        time.sleep(1)
        assert status(lemon, "held") == "queued"
        (lemon.folder / "a.began").unlink()
        assert lemon("pause", "--off").code == 0
        until((lemon.folder / "a.began").exists)
        reaches(lemon, "held", "done")

        assert lemon("cancel", "r", "--json")["status"] == "cancelled"
        until(lambda: not working_in(lemon.folder)[1:])  # The service itself is there.
    (asked,), (ended,) = events(lemon, "r", "cancel_asked"), events(lemon, "r", "run_cancelled")
    assert ended.at - asked.at < 5
    assert events(lemon, "dropped", "run_start") == []
    assert "nothing to cancel" in lemon("cancel", "held").stderr


def test_a_foreground_run_can_be_cancelled_and_taken_up_again(lemon):
    with lemon.start("run", lemon.save({"nodes": [gated("a")]}), "--id", "r") as foreground:
        until((lemon.folder / "a.began").exists)
        graphlemon.cancel("r")
        assert foreground.wait() == 1
    (lemon.folder / "a.go").touch()
    requeued = lemon("resume", "r", "--queue", "--json")
    assert (requeued.code, requeued["status"]) == (0, "queued")
    assert graphlemon.resume("r").status == "done"


@pytest.mark.slow
def test_a_task_starts_from_its_branch_as_it_is_then_and_one_that_cannot_start_says_why(lemon):
    lemon.repository(shop.FILES)
    script = lemon.script(shop.script())
    assert lemon("submit", shop.TASK, "--id", "t", "--test", shop.TEST, *script).stdout == "t\n"
    options = ("--after", "t", "--base", "graphlemon/t", "--test", "pytset", "--id", "next")
    assert lemon("submit", "More", *options, *script).code == 0
    lemon.git("commit", "--allow-empty", "-m", "Meanwhile")
    with service(lemon):
        reaches(lemon, "next", "failed")
    assert lemon.git("log", "--format=%s", "graphlemon/t").split("\n")[-2] == "Meanwhile"
    assert "pytset" in graphlemon.show("next").failures[0]["error"]
