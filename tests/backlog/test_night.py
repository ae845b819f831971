"""A backlog through the real service, with tasks that are runs of their own."""

import asyncio

import pytest

import graphlemon
import shop
from backlogs import at_rest, pages, plan, states, submit, writes
from graphlemon.api.retention import gc
from graphlemon.errors import BadInput
from graphlemon.journal import Journal, Ticket
from graphlemon.status.morning_report import morning_report
from serving import service
from shop import PASS

pytestmark = pytest.mark.slow

REFUSED = {"planner@1/:draw": [{"error": 400, "message": "Not this one"}]}
CONCERN = {"path": "guide.txt", "line": 2, "reason": "The order may matter."}
RESOLVED = {
    "*:resolve*": [
        {"bash": "sed -i '/^[<|=>]/d' guide.txt"},
        {"answer": {"resolved": True, "note": "Both stay."}},
    ],
    "*:review*": [{"answer": {"detail": "Both are there.", "concerns": [CONCERN]}}],
}


def needs_you(lemon):
    with Journal(lemon.home) as journal:
        return [item.command for item in morning_report(journal).sections["needs_you"]]


def test_a_failure_and_a_question_hold_only_their_own_and_parents_are_merged_and_carried(lemon):
    lemon.repository({"guide.txt": "A guide.\n"})
    question = {"task": "asked", "question": "Which {{ colour }}?"}
    tasks = plan("a", "b", "both a b", "broken", "blocked broken", "asked a", questions=[question])
    runs = {
        "b": RESOLVED,
        "b-1": writes("a", "echo a | tee a.md >> guide.txt"),
        "b-2": writes("b", "echo b | tee b.md >> guide.txt"),
        "b-3": writes("both", "cat a.md b.md > both.md"),
        "b-4": REFUSED,
        "b-6": writes("asked", expect=["Which {{ colour }}?", "Answer: Green."]),
    }
    view = submit(lemon, tasks, runs)
    assert (view.kind, view.status) == ("backlog", "queued")
    with service(lemon):
        view = at_rest(lemon, "waiting")
        done = dict.fromkeys(["a", "b", "both"], "done")
        assert states(view) == done | {"broken": "failed", "blocked": "blocked", "asked": "waiting"}
        assert needs_you(lemon) == ["graphlemon answer b question-6 --approve"]
        assert pages(lemon.git, "graphlemon/b-2") == ["b.md"]
        assert lemon.git("show", "graphlemon/b-3:both.md") == "a\nb"
        parents = lemon.git("rev-parse", "graphlemon/b-3^^@").split()
        assert parents == lemon.git("rev-parse", "graphlemon/b-1", "graphlemon/b-2").split()

        assert graphlemon.show("b-3").result["concerns"] == [CONCERN]

        asyncio.run(gc(older_than=0))  # A carry must do without the detail of the task's run.
        with pytest.raises(BadInput, match="Run b comes after b-1"):
            asyncio.run(gc(forget=["b-1"]))
        before, script = lemon.git("rev-parse", "graphlemon/b-3"), writes("a", "echo more >> a.md")
        graphlemon.revise("b-1", "Say more.", script=lemon.save({"nodes": script}), ticket=Ticket())
        at_rest(lemon, "waiting")
        graphlemon.answer("b", {"approved": True, "note": "Green."})
        view = at_rest(lemon, "failed")

    carried = view.result["tasks"][2]
    assert (carried["id"], carried["readiness"]) == ("b-3-carry1", "needs_review")
    assert graphlemon.show("b-3-carry1").result["concerns"] == [CONCERN]
    assert lemon.git("show", "graphlemon/b-3:guide.txt") == "A guide.\na\nb"
    assert lemon.git("rev-parse", "graphlemon/b-3^") == before
    for branch in ("graphlemon/b-3", "graphlemon/b-6"):
        assert lemon.git("show", f"{branch}:a.md") == "a\nmore"
    gated = {node.path: node for node in graphlemon.show("b-3-carry1").nodes}
    assert gated["queue[0]/validator"].output["verdict"] == "passed"
    assert not [node for node in gated.values() if node.kind == "agent" and node.attempts]
    assert sum(":resolve" in one["path"] for one in lemon.requests()) == 2  # Its turns, once.
    assert [one["path"] for one in view.failures] == ["task-4"]
    assert lemon.git("rev-list", "--count", "main") == "1"
    waiting = {x["order"]: (x["first_run"], x["contains"]) for x in graphlemon.report()["landed"]}
    assert waiting == {
        1: ("b-1", []),
        2: ("b-6", ["b-1"]),
        3: ("b-2", []),  # It conflicts with the first.
        4: ("b-3", ["b-1", "b-2"]),
    }


def test_a_carried_parent_that_breaks_its_child_is_caught_by_the_gates_and_mended(lemon):
    shop.repository(lemon)
    rate = writes("rate", "echo 100 > rate.txt")
    reads = shop.RIGHT.replace("100", "whole()") + "\n\ndef whole():\n"
    first = reads + '    return int(open("rate.txt").read())\n'
    second = reads + '    return int(open("rate.txt").read().split()[0])\n'
    child = shop.script(
        {"planner@1/benchmark": shop.benchmark(), "coder@1/writer": shop.codes(first)}
    )
    mended = {"jury@*": shop.votes("code_defect"), "coder@2/*": shop.codes(second)}
    mended |= {"*validator*/review*": PASS}
    runs = {"b-1": rate, "b-2": child["nodes"], "b-2-carry1": mended}
    submit(lemon, plan("rate", "discount rate"), runs, test=shop.TEST)
    with service(lemon):
        at_rest(lemon, "done")
        script = lemon.save({"nodes": writes("rate", "echo 100 percent > rate.txt")})
        graphlemon.revise("b-1", "Name the unit.", script=script, ticket=Ticket())
        view = at_rest(lemon, "done")
    assert view.result["tasks"][1]["id"] == "b-2-carry1"
    assert lemon.git("show", "graphlemon/b-2:shop/prices.py") == second.strip()
    assert lemon.git("show", "graphlemon/b-2:rate.txt") == "100 percent"
    assert "The merge alone did not pass." in lemon.git("log", "-1", "graphlemon/b-2")

    lemon.git("commit", "-q", "--allow-empty", "-m", "Move on")
    assert graphlemon.merge("b").result["complete"]
    assert lemon.git("diff", "main", "graphlemon/b-2") == lemon.git("log", "--merges") == ""
    assert "The merge alone did not pass." in lemon.git("log", "-1")


def test_one_budget_holds_all_tasks_and_a_cancelled_backlog_can_be_resumed(lemon):
    lemon.repository({"guide.txt": "A guide.\n"})
    runs = {"b-1": writes("a", usage={"output_tokens": 100_000}), "b-2": writes("b")}
    submit(lemon, plan("a", "b a"), runs, budget=1)
    with service(lemon):
        view = at_rest(lemon, "waiting")
        assert states(view) == {"a": "waiting", "b": "pending"}
        assert needs_you(lemon) == ["graphlemon resume b --budget 2"]
        assert states(graphlemon.cancel("b"))["a"] == "cancelled"
        graphlemon.resume("b", budget=30, queued=True)
        view = at_rest(lemon, "done")
    assert view.result["budget"] == 30 > view.result["cost_usd"] > 1
    assert pages(lemon.git, "graphlemon/b-2") == ["a.md", "b.md"]
    asyncio.run(gc(older_than=0))
    assert graphlemon.show("b").result == view.result


def test_an_empty_repository_becomes_one_project_on_main(lemon):
    lemon.git("init", "-q", "-b", "main")
    scaffold = {"stack": "Pages.", "title": "Set up", "setup_command": "", "test_command": ""}
    runner = {"write": "test.sh", "content": "echo TAP version 13; echo ok - pages\n"}
    first = writes("a") | {"scaffold/writer": [runner, {"answer": scaffold}]}
    runs = {"b-1": first, "b-2": writes("b"), "b-3": writes("c")}
    submit(lemon, plan("a", "b", "c"), runs, land="auto", test="sh test.sh")
    with service(lemon):
        at_rest(lemon, "done")
    assert pages(lemon.git, "main") == ["a.md", "b.md", "c.md"]
    assert len(lemon.git("rev-list", "--max-parents=0", "main").split()) == 1
    assert (lemon.folder / "c.md").exists()
