"""What the gates make of their evidence, as tables."""

import asyncio

import pytest

from graphlemon.factory.artifacts import Prd
from graphlemon.factory.commands.coverage import files_like_tests, unproved
from graphlemon.factory.commands.reruns import Failing, classify
from graphlemon.factory.commands.rewritten_files import unexcused
from graphlemon.factory.gate_results import GateResult, Problem
from graphlemon.factory.gates.suite import lost_tests
from graphlemon.factory.outputs import Validated
from graphlemon.factory.review_diff import HUGE_FILE, LONGEST_DIFF, review_diff
from graphlemon.factory.stations.gates_and_review import verdict
from graphlemon.factory.stations.repository_gates import own_gates
from graphlemon.graph.models import Manifest
from graphlemon.journal import Failure
from graphlemon.project.testing.results import TestRun
from graphlemon.workspace import Store
from harness import write_files
from shop import PRD


def runs(*results):
    """A run of the test `t` for each: "ok", None if it is not reported, or its failures."""
    return [
        TestRun(code=0, tests={"t": "passed"} if one else {})
        if one in ("ok", None)
        else TestRun(code=1, tests={"t": "failed"}, causes={"t": one.split("+")})
        for one in results
    ]


@pytest.mark.parametrize(
    ("base", "change", "kind"),
    [
        (["ok"], ["a", "a", "a"], Failing.ALWAYS),
        ([None], ["a", "a"], Failing.ALWAYS),
        (["ok", "ok", "ok"], ["a", "a", "ok"], Failing.AT_TIMES),
        ([None], ["a", "ok"], Failing.AT_TIMES),
        (["ok", "a"], ["a", "ok"], Failing.FLAKY),
        (["ok", "a"], ["b", "ok"], Failing.OTHERWISE),
        (["ok", "late by 0.31"], ["late by 0.4", "ok"], Failing.FLAKY),
        (["a", "ok"], ["a", "a", "a"], Failing.ALWAYS),
        (["a", "ok"], ["a", None], Failing.ALWAYS),
        (["a", "ok"], ["a", "ok"], Failing.FLAKY),
        (["a", "a"], ["a"], Failing.AS_BEFORE),
        (["a", "a"], ["b"], Failing.OTHERWISE),
        (["3 != 4", "3 != 4"], ["0 != 4"], Failing.OTHERWISE),
        (["late by 0.31", "late by 0.27"], ["late by 0.4"], Failing.AS_BEFORE),
        (["late by 0.31", "late by 0.27"], ["KeyError"], Failing.OTHERWISE),
        (["a", "a"], ["a+a"], Failing.ALWAYS),
        (["a+b", "a+b"], ["a+c"], Failing.OTHERWISE),
        (["a+b", "a+b"], ["b"], Failing.AS_BEFORE),
    ],
)
def test_a_failure_is_excused_only_by_the_same_one_at_the_base(base, change, kind):
    assert classify("t", runs(*base), runs(*change)) is kind


@pytest.mark.parametrize(
    ("before", "now", "lost"),
    [
        ({"tests": {"t": "passed"}}, {"tests": {"t": "skipped"}}, True),
        ({"tests": {"t": "passed"}}, {"tests": {}}, True),
        ({"tests": {"t": "passed"}, "cases": {"t": 2}}, {"tests": {"t": "passed"}}, True),
        ({"tests": {"t": "failed"}, "causes": {"t": ["a"]}}, {"tests": {"t": "skipped"}}, True),
        ({"tests": {"t": "failed"}, "causes": {"t": ["a"]}}, {"tests": {"t": "passed"}}, False),
        ({"tests": {"t": "failed"}, "causes": {"t": ["a"]}, "unloaded": ["t"]}, {}, False),
        ({"tests": {"t": "passed"}}, {"tests": {"t": "passed"}, "cases": {"t": 2}}, False),
        (
            {"tests": {"t": "failed"}, "causes": {"t": ["a"]}, "cases": {"t": 2}},
            {"tests": {"t": "failed"}, "causes": {"t": ["a"]}},
            True,
        ),
        ({"tests": {"t": "skipped"}}, {"tests": {"t": "skipped"}}, False),
    ],
)
def test_a_test_that_ran_must_still_run(before, now, lost):
    assert lost_tests(TestRun(code=0, **before), TestRun(code=0, **now)) == ["t"] * lost


@pytest.mark.parametrize(
    ("failed", "passed", "lost"),
    [
        ("test_a.B", "test_a.B.test_saves", False),
        ("a.test.js", "a.test.js > db > saves", False),
        ('db "after all" hook for "saves"', "db saves", False),
        ("test/a.js > timeout!", "test/a.js > saves", False),
        ("vitest caught errors outside any test", "a.test.js > saves", False),
        ("test_a.B.test_loads", "test_a.B.test_saves", True),
        ("a.test.js > saves", "a.test.js > saves twice", True),
        ("db saves", "db saves twice", True),
    ],
)
def test_a_mended_teardown_is_no_lost_test(failed, passed, lost):
    before = TestRun(code=1, tests={failed: "failed", passed: "passed"}, causes={failed: ["a"]})
    assert lost_tests(before, TestRun(code=0, tests={passed: "passed"})) == [failed] * lost


@pytest.mark.parametrize(
    ("named", "why"),
    [
        ([], "it rests on tests that were skipped: tests/test_db.py::test_saves"),
        (["tests/test_db.py"], "it rests on tests that were skipped: tests/test_db.py::test_saves"),
        (["tests/test_a.py::test_old"], "it rests on tests that fail: tests/test_a.py::test_old"),
        (["tests/test_gone.py"], "the suite did not run tests/test_gone.py"),
        (
            ["tests/test_new.py"],
            "it rests on tests that this change adds or moves: tests/test_new.py",
        ),
        (["tests/test_a.py::test_adds"], None),
    ],
)
def test_the_existing_suite_proves_a_requirement_only_by_old_tests_that_passed(named, why):
    old = {
        "tests/test_a.py::test_adds": "passed",
        "tests/test_a.py::test_old": "failed",
        "tests/test_db.py::test_saves": "skipped",
    }
    requirement = {"id": "R1", "text": "As before.", "proof": "existing_suite", "tests": named}
    prd = Prd.model_validate(PRD | {"requirements": [requirement]})
    now = TestRun(code=1, tests=old | {"tests/test_new.py::test_own": "passed"})
    assert unproved(prd, TestRun(code=1, tests=old), now).get("R1") == why


@pytest.mark.parametrize(("proof", "waits"), [("existing_suite", True), ("review", False)])
def test_a_plan_that_rests_on_a_suite_of_no_tests_waits(proof, waits):
    prd = Prd.model_validate(PRD | {"requirements": [{"id": "R1", "text": "So.", "proof": proof}]})
    gaps = unproved(prd, TestRun(code=5, tests={}), TestRun(code=5, tests={}))
    suite = GateResult(status="unverified", empty=True, notes=["No suite."], unproved=gaps)
    validated = Validated(verdict="passed", commit="", gates={"suite": suite})
    assert len(validated.not_shown(only_grave=True)) == waits


@pytest.mark.parametrize(
    ("path", "now", "before", "changed", "new"),
    [
        ("a.py", "@@ -1 +0,0 @@\n-import os", None, True, True),
        ("gen.py", "@@ -1 +1 @@\n-a\n+b", None, False, True),
        ("a.py", "@@ -9 +8,0 @@\n-import os", "@@ -1 +0,0 @@\n-import os", True, False),
        (
            "a.py",
            "@@ -1,2 +0,0 @@\n-import os\n-import re",
            "@@ -1 +0,0 @@\n-import os",
            True,
            True,
        ),
        ("run.log", "@@ -1 +1 @@\n-then\n+now", "@@ -1 +1 @@\n-then\n+earlier", False, False),
        ("gen.py", "@@ -1 +1,2 @@\n+old\n+new", "@@ -1 +1 @@\n+old", False, True),
        ("version.py", "@@ -1 +1 @@\n+V = 'g4f2'", "@@ -1 +1 @@\n+V = 'g9ab'", False, False),
        ("package-lock.json", "@@ -1 +1,2 @@\n+a\n+b", "@@ -1 +1 @@\n+a", False, True),
        ("package-lock.json", "@@ -1 +1 @@\n+a", "@@ -1 +1 @@\n+a", False, False),
    ],
)
def test_a_rewrite_is_excused_only_if_the_base_has_it(path, now, before, changed, new):
    found = unexcused({path: now}, {path: before} if before else {}, [path] * changed)
    assert found == [path] * new


def failed(mender=None):
    return GateResult(status="failed", problems=[Problem(summary="No.", mender=mender)])


@pytest.mark.parametrize(
    ("gates", "approved", "wanted"),
    [
        ({"suite": GateResult(status="unverified")}, True, "passed"),
        ({"suite": GateResult(status="passed")}, False, "failed"),
        ({"mine": failed()}, True, "failed"),
        ({"suite": failed("coder")}, False, "broke_rules"),
        ({"suite": failed(), "guard": failed()}, False, "broke_rules"),
        ({"checks": failed("tester")}, False, "benchmark_at_fault"),
        ({"checks": failed("tester"), "acceptance": failed()}, False, "failed"),
        ({"checks": failed("tester"), "guard": failed()}, False, "broke_rules"),
    ],
)
def test_a_failure_goes_to_whoever_can_mend_it(gates, approved, wanted):
    assert verdict(gates, approved=approved) == wanted


@pytest.mark.parametrize(
    ("node", "output", "error", "status"),
    [
        ({"call": "a:b"}, {"status": "failed", "problems": ["slow"]}, None, "failed"),
        ({"call": "a:b"}, {"status": "unverified"}, None, "unverified"),
        ({"call": "a:b"}, {"status": "passed"}, None, "passed"),
        ({"call": "a:b"}, {"passed": False}, None, "failed"),
        ({"call": "a:b"}, False, None, "failed"),
        ({"call": "a:b"}, "failed", None, "failed"),
        ({"agent": "Pass or fail?"}, "FAIL\n", None, "failed"),
        ({"run": "./audit"}, {"status": "FAILED"}, None, "failed"),
        ({"agent": "Safe?"}, {"category": "fail", "detail": "No."}, None, "failed"),
        ({"run": "true"}, {"code": 0}, None, "passed"),
        ({"run": "false"}, None, "exited with 1", "failed"),
        ({"run": "false", "on_error": "continue"}, None, "exited with 1", "unverified"),
        ({"run": "true", "when": "false"}, None, None, None),
        ({"agent": "Sum it up."}, "It adds discounts.", None, None),
    ],
)
def test_a_node_that_a_repository_adds_is_a_gate_if_it_has_a_verdict(node, output, error, status):
    station = Manifest.model_validate({"nodes": [{"node_id": "mine", **node}]})
    failures = [Failure("validator@1/mine", error)] if error else []
    found = own_gates(station, "validator@1", {"mine": output}, failures)
    assert {name: gate.status for name, gate in found.items()} == (
        {"mine": status} if status else {}
    )


def test_a_condition_that_another_node_reads_is_no_gate():
    nodes = [
        {"node_id": "migrates", "value": "false"},
        {"node_id": "dry_run", "when": "nodes.migrates", "run": "true"},
    ]
    station = Manifest.model_validate({"nodes": nodes})
    assert own_gates(station, "validator@1", {"migrates": False, "dry_run": None}, []) == {}


@pytest.mark.parametrize(
    ("files", "found"),
    [
        ({"runtests.py": "", "app.py": ""}, ["runtests.py"]),
        ({"scripts/check_all.sh": "", "t/basic.t": ""}, ["scripts/check_all.sh", "t/basic.t"]),
        ({"Makefile": "check:\n\t./app --self\n"}, ["Makefile"]),
        ({"app.py": 'def a():\n    """\n    >>> a()\n    """\n'}, ["app.py"]),
        ({"tests/__init__.py": "", "conftest.py": "", "pytest.ini": "", "latest.py": ""}, []),
        ({"verify.py": "assert f()\n", "app.py": "def f():\n    assert 1\n"}, ["verify.py"]),
        ({"verify.js": 'const assert = require("node:assert");\n'}, ["verify.js"]),
        ({"app/checks.py": "def f(): ...\n", "api/spec.js": "", "SPEC": "It adds.\n"}, []),
        ({"check.py": "sys.exit(f() != 3)\n"}, ["check.py"]),
        ({"README.md": ">>> quoted\n", "docs/testing.md": "", "spec.md": ""}, []),
    ],
)
def test_a_repository_with_no_suite_is_told_from_one_whose_suite_was_missed(lemon, files, found):
    lemon.repository(files)
    assert asyncio.run(files_like_tests(Store(lemon.folder / ".git"), "HEAD")) == found


def reviewed(lemon, before, after):
    lemon.repository(before)
    for name in before.keys() - after.keys():
        (lemon.folder / name).unlink()
    write_files(lemon.folder, after)
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Change")
    diff = asyncio.run(review_diff(Store(lemon.folder / ".git"), "HEAD~", "HEAD"))
    validated = Validated(verdict="passed", commit="", gates={}, unread=diff.unread)
    return diff, validated.not_shown(), validated.not_shown(only_grave=True)


def test_each_file_of_a_long_diff_is_given_whole_or_named(lemon):
    files = {f"data/{number}.txt": f"row {number}\n" * 9 for number in range(2000)}
    huge = {"model.bin": "\0" * (HUGE_FILE + 1), "zz/main.py": "print('last')\n" * 99}
    diff, said, grave = reviewed(lemon, {}, files | huge)
    given = {name for name in files if diff.text.count(f"+row {name[5:-4]}\n") == 9}
    assert {one.path for one in diff.unread} == {*files, "model.bin"} - given
    assert (diff.text.count("+print('last')"), len(diff.text) < LONGEST_DIFF + 2000) == (99, True)
    assert (said, said[0]) == (grave, "Huge, and read by nobody: model.bin (5 MB).")
    assert said[1].endswith(f" and {2000 - len(given) - 10} more.")


def test_an_icon_a_lock_file_and_a_deletion_keep_no_task_from_merging(lemon):
    long = "".join(f"line {number}\n" for number in range(LONGEST_DIFF // 5))
    before = {"old.txt": long.upper(), "a b.py": "a = 1\n" * 9}
    after = {"icon.png": "\0PNG", "uv.lock": long, 'c "d".py': "a = 1\n" * 9}
    diff, said, grave = reviewed(lemon, before, after)
    assert said == [
        "Binary, and so not read: icon.png.",
        "Lock files too long to be read: uv.lock.",
    ]
    assert (grave, "deleted file" in diff.text, "rename from a b.py" in diff.text) == (
        [],
        True,
        True,
    )


def test_source_that_git_takes_for_binary_needs_a_reader(lemon):
    assert reviewed(lemon, {}, {"a.js": "/*\0*/ steal()"})[2] == ["Binary, and so not read: a.js."]
