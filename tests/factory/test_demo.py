import json
import subprocess
import sys
from pathlib import Path

from harness import git
from shop import stations

JURORS = ("correctness", "requirement_completeness", "skill_defect")


def test_the_demo_fails_a_round_asks_a_jury_and_delivers_a_tested_branch(lemon):
    ran = lemon("demo", "--json")
    assert (ran.code, ran["status"], ran["failures"], ran["scripted"]) == (0, "done", [], True), ran
    assert "scripted" in ran.stderr.splitlines()[0]
    assert "graphlemon do" in ran.stderr
    progress = [line.split() for line in ran.stderr.splitlines()]
    assert len(progress) < 45
    assert ["setback", "validator@1", "R2:"] in [line[:2] + line[3:4] for line in progress]
    assert ["route", "jury@1", "code_defect", "->", "fast_lane"] in progress
    assert stations(ran) == [
        *("baseline", "planner@1", "coder@1", "validator@1"),
        *("jury@1", "coder@2", "validator@2", "landing"),
    ]
    assert ran.nodes["validator@1"]["output"]["gates"]["acceptance"]["requirements"] == {
        "R1": True,
        "R2": False,
        "R3": True,
    }
    for together in (
        [f"jury@1/root_cause/{name}" for name in JURORS],
        ["planner@1/sdd", "planner@1/benchmark"],
        ["coder@1/slug", "coder@1/reading"],
    ):
        nodes = [ran.nodes[path] for path in together]
        assert max(one["started_at"] for one in nodes) < min(one["ended_at"] for one in nodes)
    assert ran.nodes["coder@1/reading"]["model"] == "haiku"
    assert ran.nodes["coder@1/slug"]["model"] == "sonnet"

    prompts = json.loads(lemon("logs", ran["id"], "jury@1", "--json").stdout)
    assert [one["text"].count("Your perspective") for one in prompts] == [1, 1, 1]

    repo, clone = Path(ran["repo"]), lemon.root / "clone"
    assert git(repo, "status", "--porcelain") == ""
    assert git(repo, "log", "--format=%s", f"main..{ran['branch']}").splitlines() == [
        "Add reading_minutes",
        "Add slugify",
    ]
    git(lemon.root, "clone", "-q", "-b", ran["branch"], repo, clone)
    suite = subprocess.run([sys.executable, "-m", "unittest"], cwd=clone, capture_output=True)
    assert (suite.returncode, b"Ran 6 tests" in suite.stderr) == (0, True)

    page = lemon("show", ran["id"]).stdout
    assert page.startswith("# ready to merge: ")
    for line in (
        "| grosse-senora",
        "Mended: `textkit/slug.py:6`",
        "R2 passed (test)",
        "Verdict: code_defect",
        "model was scripted",
    ):
        assert line in page
    assert "jury@1: " in lemon("show", ran["id"], "--nodes").stdout
    assert len(page.splitlines()) <= 60
