"""What a person has decided stands: a stop, a cancellation, an answer and a budget."""

import asyncio
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphlemon
import shop
from cheap import AGENT, CENT
from dashboard import dashboard
from graphlemon.api.tasks import revise
from graphlemon.journal import Journal, Ticket
from graphlemon.service.dispatcher import Dispatcher
from graphlemon.service.passes import make_pass
from harness import write_files
from serving import configure, events, run_nodes, status, submit_nodes
from watching import until

YES, NO = {"approved": True}, {"approved": False, "note": "Too risky."}
QUESTION = {"node_id": "q", "ask": "Go on?"}
HELD = {"node_id": "held", "run": "touch began; until [ -e go ]; do sleep 0.02; done"}
SLOW_TO_STOP = """\
import asyncio, pathlib

async def work():
    pathlib.Path("began").touch()
    try:
        await asyncio.sleep(300)
    finally:
        pathlib.Path("stopping").touch()
        await asyncio.sleep(300)
"""


def taken_up(lemon):
    """The runs that a service would have, once it has started."""
    with Journal(lemon.home) as journal:
        Dispatcher(journal).adopt_interrupted()
        return [entry.run_id for entry in journal.queue.entries()]


def begun(lemon, *nodes):
    manifest = lemon.save({"nodes": nodes})
    process = lemon.start("run", manifest, "--id", "r")
    until(lambda: (lemon.folder / "began").exists() or process.poll() is not None)
    return process


@pytest.mark.parametrize(
    ("name", "taken"), [("SIGINT", []), ("SIGTERM", []), ("SIGHUP", []), ("SIGKILL", ["r"])]
)
def test_a_service_takes_up_a_killed_run_and_no_stopped_one(lemon, name, taken):
    with begun(lemon, HELD) as process:
        process.send_signal(getattr(signal, name))
    with pytest.raises(graphlemon.BadInput, match="no node 'typo'"):
        graphlemon.resume("r", from_path="typo")
    assert ("It was stopped" in lemon("report").stdout) == (not taken)
    assert (status(lemon, "r"), taken_up(lemon)) == ("interrupted", taken)


@pytest.mark.parametrize(("how", "end"), [("stop", "interrupted"), ("cancel", "cancelled")])
def test_a_decision_stands_if_the_run_is_killed_before_it_has_stopped(lemon, how, end):
    (lemon.root / "lingering.py").write_text(SLOW_TO_STOP)
    with begun(lemon, {"node_id": "a", "call": "lingering:work"}) as process:
        try:
            if how == "stop":
                process.terminate()
            else:
                with pytest.raises(TimeoutError):
                    asyncio.run(asyncio.wait_for(graphlemon.aio.cancel("r"), 0.1))
            until((lemon.folder / "stopping").exists)
        finally:
            process.kill()
    taken_up(lemon)
    asyncio.run(asyncio.wait_for(make_pass("r", by_force=False), 20))
    assert (status(lemon, "r"), events(lemon, "r", "run_resumed"), taken_up(lemon)) == (end, [], [])


def test_a_stop_outlasts_answers_and_a_pass_that_was_on_its_way_until_it_is_resumed(lemon):
    async def stop_after_an_answer():
        running = asyncio.create_task(graphlemon.aio.resume("r"))
        while len(events(lemon, "r", "node_asked")) < 2:
            await asyncio.sleep(0.02)
        graphlemon.answer("r", YES, "q")
        running.cancel()
        await asyncio.wait([running])

    submit_nodes(lemon, "r", HELD, QUESTION, QUESTION | {"node_id": "other"})
    asyncio.run(stop_after_an_answer())
    (lemon.folder / "go").touch()
    graphlemon.answer("r", YES, "other")
    assert taken_up(lemon) == []
    asyncio.run(make_pass("r", by_force=False))
    assert status(lemon, "r") == "interrupted"
    graphlemon.resume("r", queued=True)
    assert taken_up(lemon) == ["r"]
    assert graphlemon.resume("r").status == "done"


def test_a_second_answer_is_refused_with_the_first(lemon):
    run_nodes(lemon, "r", QUESTION)
    graphlemon.answer("r", NO)
    second = lemon("answer", "r", "--approve")
    assert (second.code, '"Too risky."' in second.stderr) == (2, True), second
    assert graphlemon.resume("r").failures[0]["error"] == "it was refused: Too risky."
    with pytest.raises(graphlemon.BadInput, match=r"no open question\. q: .*Too risky"):
        graphlemon.answer("r", YES)

    assert graphlemon.resume("r").status == "waiting"
    graphlemon.cancel("r")
    with pytest.raises(graphlemon.BadInput, match=r"has ended \(cancelled\)"):
        graphlemon.answer("r", YES)
    assert graphlemon.resume("r").status == "waiting"


def test_of_answers_that_race_one_is_taken_and_the_rest_are_told_of_it(lemon):
    def answer(number):
        together.wait()
        try:
            return graphlemon.answer("r", number) and number
        except graphlemon.BadInput as error:
            return str(error)

    run_nodes(lemon, "r", QUESTION | {"output_schema": {"type": "integer"}})
    together = threading.Barrier(6)
    with ThreadPoolExecutor(6) as threads:
        ends = list(threads.map(answer, range(6)))
    [first] = [end for end in ends if isinstance(end, int)]
    assert sum(f"stands: {first}." in str(end) for end in ends) == 5
    assert graphlemon.resume("r").result == {"q": first}


def test_an_answer_at_a_prompt_loses_to_one_that_came_just_before(lemon):
    async def approve(*_):
        graphlemon.answer("r", NO)
        return YES

    view = run_nodes(lemon, "r", QUESTION, watcher=graphlemon.Watcher(ask=approve))
    assert view.failures[0]["error"] == "it was refused: Too risky."
    assert "Too risky." in events(lemon, "r", "prompt_withdrawn")[0].data["error"]


@pytest.mark.slow
def test_a_lowered_daily_budget_holds_for_a_run_that_is_going(lemon, midday):
    def lower(event):
        if (event.type, event.path) == ("node_completed", "a"):
            configure(lemon, "daily_budget = 0.001")

    script = lemon.script({"nodes": {"*": [{"answer": "ok", **CENT}]}})[1]
    second = AGENT | {"node_id": "b", "depends_on": ["a"]}
    view = run_nodes(lemon, "r", AGENT, second, script=script, watcher=graphlemon.Watcher(lower))
    assert (view.parked, len(lemon.requests())) == ("daily_budget", 1)


@pytest.mark.slow
def test_a_revision_keeps_its_tasks_limits_and_safeguards(lemon):
    def stored(id):
        with Journal(lemon.home) as journal:
            spec = journal.spec(id)
        return spec["settings"], spec["task"]["approve_plan"], spec["task"]["land"]

    limits = ("--budget", 1, "--node-budget", 0.5, "--max-agent-calls", 30, "--jobs", 2)
    settings = {"network": False, "checks": ["true"], "risky_paths": ["pay/"]}
    ran = shop.do(lemon, {}, *limits, "--approve-plan", "--land", "merge", settings=settings)
    assert ran.code == 3, ran
    graphlemon.answer("t", YES)
    assert graphlemon.resume("t").status == "done"
    kept, *_ = task = stored("t")
    assert (kept["budget"], *task[1:]) == (1, True, "merge")
    write_files(lemon.folder, {".graphlemon/config.toml": "budget = 50\n"})
    lemon.git("commit", "-qam", "Tidy up\n\nGraphlemon-Run: t")

    script = lemon.script(shop.script())[1]
    with dashboard(lemon) as api:
        api.act("pause")
        queued = api.act("runs/t/revise", text="More.", script=script)["id"]
        assert stored(queued) == task
        run_nodes(lemon, "r", QUESTION)
        api.act("runs/r/answer", value=NO)
        second = api.post("runs/r/answer", json={"value": YES})
        assert (second.status_code, "Too risky." in second.text) == (400, True)

    assert (
        lemon("revise", "t", "More.", "--id", "free", "--budget", 0, "--script", script).code == 3
    )
    assert stored("free") == (kept | {"budget": 0}, True, "merge")

    write_files(lemon.folder, {".graphlemon/config.toml": "test_timeout = 60.0\n"})
    asyncio.run(revise("t", "More.", revision_id="mine", script=script, ticket=Ticket()))
    assert stored("mine") == (kept | {"test_timeout": 60}, True, "merge")


@pytest.mark.slow
def test_a_revision_follows_lowered_settings_except_where_its_task_had_a_flag(lemon):
    def limits(id):
        with Journal(lemon.home) as journal:
            settings = journal.spec(id)["settings"]
        return [settings[name] for name in ("budget", "node_budget", "jobs", "max_agent_calls")]

    assert shop.do(lemon, {}, "--jobs", 3, "--approve-plan").code == 3
    graphlemon.answer("t", YES)
    assert graphlemon.resume("t", node_budget=7).status == "done"
    calls, script = limits("t")[3], lemon.script(shop.script())[1]
    configure(lemon, f"budget = 0.5\nnode_budget = 0.2\njobs = 1\nmax_agent_calls = {calls + 1}")
    for id, flags, budget in (("lowered", {}, 0.5), ("given", {"budget": 30}, 30)):
        asyncio.run(revise("t", "More.", revision_id=id, script=script, ticket=Ticket(), **flags))
        assert limits(id) == [budget, 7, 3, calls]


def test_a_stopped_run_gets_its_place_in_the_queue_back(lemon):
    submit_nodes(lemon, "a", HELD)
    submit_nodes(lemon, "b", HELD, after=["a"], priority=5)
    with Journal(lemon.home) as journal:
        for _ in range(2):
            journal.decisions.stop(journal.run("b"))
            assert taken_up(lemon) == ["a"]
            graphlemon.resume("b", queued=True)
            first = journal.queue.entries()[0]
            assert (first.run_id, first.priority, first.after) == ("b", 5, ["a"])
