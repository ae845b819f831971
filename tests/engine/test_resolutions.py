"""What a resolver may do, and the review of what it did."""

import json
import sys

import pytest

import programs
from graphlemon.engine.call_functions import nesting
from graphlemon.factory.delivery.resolutions import reviewed_join
from graphlemon.workspace import Repository, Store
from harness import write_files
from process.sandboxes import OFF, path_without, require_sandbox
from serving import configure

RESOLVED = {"answer": {"resolved": True, "note": ""}}
JOIN = {"isolate": True, "nodes": [{"node_id": "a", "call": "fns:joined"}]}
NPM = "npm install --offline --no-audit --no-fund --no-update-notifier"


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


def conflicting(left, right):
    sides = [{"node_id": "left", "run": left}, {"node_id": "right", "run": right}]
    return {"nodes": [side | {"writes": ["*"]} for side in sides]}


@pytest.mark.slow
def test_a_resolver_regenerates_a_lock_file_though_set_up_fails_and_cannot_write_outside(engine):
    require_sandbox()
    programs.toolchain("npm")
    libraries = {f"{x}/package.json": json.dumps({"name": x, "version": "1.0.0"}) for x in "ab"}
    lock = {"name": "app", "lockfileVersion": 3, "packages": {"": {"name": "app"}}}
    files = {"package.json": '{"name": "app"}', "package-lock.json": json.dumps(lock)}
    engine.repository(libraries | files)
    configure(engine.lemon, "setup = 'python -m json.tool package.json'")
    both = {"name": "app", "dependencies": {"a": "file:a", "b": "file:b"}}
    outside = [engine.lemon.root / "outside", engine.folder / "outside"]
    turns = [
        {"bash": f"touch {outside[0]} {outside[1]}", "may_fail": True, "expect": ["setup_failure"]},
        {"write": "package.json", "content": json.dumps(both)},
        {"bash": f"git show HEAD^1:package-lock.json > package-lock.json && {NPM}"},
        RESOLVED,
    ]
    graph = conflicting(*(f"{NPM} --package-lock-only ./{name}" for name in "ab"))
    view = engine.run(graph, script={"nodes": {"*:resolve[0]": turns}})
    assert view.status == "done", view.failures
    delivered = engine.files(view)
    packages = json.loads(delivered["package-lock.json"])["packages"]
    assert packages.keys() == {"", "a", "b", "node_modules/a", "node_modules/b"}
    assert delivered.keys() == libraries.keys() | files.keys()
    assert [path.exists() for path in outside] == [False, False]


def test_a_resolver_may_change_what_both_sides_changed_and_nothing_else(engine):
    engine.repository({"f": "base\n", "both": "1\n2\n3\n4\n5\n", "one": "base\n"})
    graph = conflicting(
        "echo left | tee f > one; sed s/1/a/ both > x; mv x both",
        "echo right > f; sed s/5/e/ both > x; mv x both",
    )
    edits = [{"write": name, "content": "resolved"} for name in ("f", "both", "one")]
    turns = {"*:resolve[0]": [*edits, RESOLVED], "*~2": [RESOLVED | {"expect": ["undone: one."]}]}
    view = engine.run(graph, script={"nodes": turns})
    assert engine.files(view) == {"f": "resolved", "both": "resolved", "one": "left"}


@pytest.mark.skipif(sys.platform != "linux", reason="macOS always has its sandbox")
@pytest.mark.parametrize("setting", [OFF, 'sandbox = "auto"'])
def test_with_no_sandbox_a_resolver_edits_files_and_has_no_shell(engine, monkeypatch, setting):
    monkeypatch.setenv("PATH", path_without("bwrap", engine.lemon.root))
    configure(engine.lemon, setting)
    engine.repository({"f": "base\n"})
    turns = [{"write": "f", "content": "both"}, RESOLVED]
    view = engine.run(conflicting("echo a > f", "echo b > f"), script={"nodes": {"*": turns}})
    assert engine.files(view) == {"f": "both"}
    assert "Bash" not in {tool["name"] for tool in engine.requests()[-1]["body"]["tools"]}
