"""What a resolver may do, and the review of what it did."""

import pytest

from graphlemon.engine.call_functions import nesting
from graphlemon.factory.delivery.resolutions import reviewed_join
from graphlemon.workspace import Repository, Store
from harness import write_files

RESOLVED = {"answer": {"resolved": True, "note": ""}}
JOIN = {"isolate": True, "nodes": [{"node_id": "a", "call": "fns:joined"}]}


def branch(engine, name, files):
    engine.git("switch", "-qc", name, "main")
    write_files(engine.folder, files)
    engine.git("add", "-A")
    engine.git("commit", "-qm", name)
    engine.git("switch", "-q", "main")
    return engine.git("rev-parse", name)


def joining(engine, **sides):
    engine.repository({"f": "base\n"})
    commits = [branch(engine, name, files) for name, files in sides.items()]

    @engine.function
    @nesting
    async def joined(scope):
        store = Store(engine.lemon.home / scope.store)
        for commit in commits:
            await store.take(Repository(engine.folder), commit, pin=f"{scope.run.id}/{commit}")
        made = await reviewed_join(scope.on(None), commits, "Left is for cats.")
        text = (await store.read(made.commit, "f")).decode()
        return [text, made.resolved, [str(one) for one in made.concerns]]


def test_a_clean_join_starts_no_agent(engine):
    joining(engine, left={"f": "left\n"}, right={"g": "right\n"}, third={"h": "third\n"})
    view = engine.run(JOIN, script={"nodes": {}})
    assert (view.result["a"], engine.asked()) == (["left\n", False, []], {})


@pytest.mark.slow
def test_a_resolution_is_reviewed_and_a_review_that_fails_is_no_pass(engine):
    joining(engine, left={"f": "left\n"}, other={"g": "other\n"}, right={"f": "right\n"})
    turns = {
        "*:resolve[0]": [{"write": "f", "content": "left\nsmuggled\n"}, RESOLVED],
        "*:review[0]": [{"error": 400}],
    }
    text, resolved, [concern] = engine.run(JOIN, script={"nodes": turns}).result["a"]
    assert (text, resolved) == ("left\nsmuggled\n", True)
    assert "resolved the conflict in f, and its review failed" in concern

    found = {"path": "f", "line": 2, "reason": "The right side is lost."}
    seen = ["Left is for cats.", "+right", "-right", "+smuggled"]
    turns["*:review[0]"] = [{"answer": {"detail": "Read f.", "concerns": [found]}, "expect": seen}]
    view = engine.resume(from_path="a/:review[0]", script={"nodes": turns})
    assert view.result["a"][2] == ["f:2: The right side is lost."]
    assert engine.starts()["a/:merge/:resolve[0]"] == 1
    tools = {tool["name"] for tool in engine.requests("a/:review[0]")[-1]["body"]["tools"]}
    assert tools.isdisjoint({"Bash", "Write", "Edit"})
