"""Ids, and reading the runners' reports.

Those in `captured` were printed by jest 30 and mocha 12, with their folder renamed /app.
The others are made up.
"""

import json
from pathlib import Path

import pytest

from clocks import cpu_limit
from graphlemon.project.runners.mocha import MOCHA_STOPPED
from graphlemon.project.testing.diagnosis import unreachable
from graphlemon.project.testing.ids import matches
from graphlemon.project.testing.instrumentation import ROOT_NOTE
from graphlemon.project.testing.results import TestRun, read_results

NODE_ID = "tests/test_a.py::TestB::test_c[1-2]"


@pytest.mark.parametrize(
    ("written", "reported"),
    [
        (NODE_ID, NODE_ID),
        ("tests/test_a.py::TestB::test_c", NODE_ID),
        ("tests.test_a.TestB.test_c", NODE_ID),
        ("./backend/tests/test_a.py::TestB", NODE_ID),
        ("test_a.py", NODE_ID),
        ("tests/", NODE_ID),
        ("test_c", NODE_ID),
        ("tests/test_a.py::TestB::test_c", "test_a.TestB.test_c"),
        ("tests.test_a.TestB.test_c", "test_a.TestB.test_c"),
        ("test_c (test_a.TestB.test_c)", "test_a.TestB.test_c"),
        ("sum/sum_test.go::TestSum", "example.com/m/sum::TestSum/zero"),
        ("src/sum.rs::tests::adds", "sum::tests::adds"),
        ("test/a.test.js > sum > adds two", "sum > adds two"),
        ("test/a.test.js::sum::adds two", "sum adds two"),
    ],
)
def test_an_id_finds_its_test_in_any_spelling(written, reported):
    assert matches(written, reported)
    assert TestRun(code=0, tests={reported: "passed"}).matching(written) == {reported: "passed"}


@pytest.mark.parametrize(
    ("written", "reported"),
    [
        ("tests/test_a.py::test_a", "tests/test_a.py::test_ab"),
        ("tests/test_a.py", "tests/test_ab.py::test_a"),
        ("tests/test_a.py", "tests/test_b.py::test_a"),
        ("test_a.py", "tests/test_b.py::test_a"),
        ("tests/test_a.py::TestB::test_c[1]", NODE_ID),
        ("other/test_a.py::TestB::test_c", NODE_ID),
        ("tests/test_a.py::test_c", NODE_ID),
        ("tests/test_a.py::test_c", "test_c"),
        ("adds 1", "adds 1.5"),
        ("", NODE_ID),
    ],
)
def test_an_id_never_finds_another_test(written, reported):
    assert not matches(written, reported)
    assert TestRun(code=0, tests={reported: "passed"}).matching(written) == {}


def test_an_exact_id_leaves_out_namesakes_in_other_folders():
    run = TestRun(code=1, tests={NODE_ID: "passed", f"vendor/{NODE_ID}": "failed"})
    assert run.matching(NODE_ID) == {NODE_ID: "passed"}
    assert run.model_copy(update={"tests": {}}).matching(NODE_ID) == {}


def test_twenty_thousand_tests_can_each_be_looked_up():
    ids = [f"tests/test_{n // 50}.py::test_{n % 50}_x" for n in range(20_000)]
    run = TestRun(code=0, tests=dict.fromkeys(ids, "passed"))
    with cpu_limit(10):
        assert all(run.matching(test_id) == {test_id: "passed"} for test_id in ids)


def junit(*cases):
    return f'<?xml version="1.0"?><testsuite name="other">{"".join(cases)}</testsuite>'


def test_the_worst_result_of_an_id_stands():
    passed = '<testcase classname="a.B" name="c"/>'
    failed = '<testcase classname="a.B" name="c"><error message="boom"/></testcase>'
    run = read_results(0, "", "", [junit(passed), "\ufeff" + junit(failed), junit(passed)])
    assert (run.tests, run.messages) == ({"a.B::c": "failed"}, {"a.B::c": "boom"})


@pytest.mark.parametrize("report", ["", "<html/>", junit('<testcase name="a"/>')[:-5], "ok then"])
def test_a_malformed_report_is_no_report(report):
    assert read_results(0, "ok 1 thing left", "", [report]).tests is None


def test_unittest_before_3_11_leaves_lines_open():
    log = f"""\
test_a (m.A) ... test_b (m.A)
Has a docstring. ... ok
ERROR

{"=" * 70}
ERROR: setUpClass (m.B)
{"-" * 70}
OSError

{"=" * 70}
FAIL: test_a (m.A) (n=2)
{"-" * 70}
AssertionError

{"-" * 70}
Ran 2 tests in 0.001s
"""
    run = read_results(1, "", log.replace("\n", "\r\n"), [])
    assert run.tests == {"m.A.test_a": "failed", "m.A.test_b": "passed", "m.B": "failed"}


def captured(name):
    return (Path(__file__).parent / "captured" / f"{name}.txt").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("runner", "suite", "hook"),
    [
        ("jest", "test/a.test.js > #sum() > ", {"test/a.test.js > stored > loads": "failed"}),
        ("mocha", "#sum() ", {'stored "before all" hook for "loads"': "failed"}),
    ],
)
def test_results_survive_a_test_that_prints_and_a_hook_that_fails(runner, suite, hook):
    run = read_results(1, captured(runner), "", [f"{ROOT_NOTE}/app"])
    own = {f"{suite}adds": "passed", f"{suite}fails": "failed", f"{suite}later": "skipped"}
    assert run.tests == own | hook
    assert run.matching("test/a.test.js::#sum()::adds") == {f"{suite}adds": "passed"}
    assert "wrong sum" in run.messages[f"{suite}fails"]
    assert unreachable(run) == "Error: connect ECONNREFUSED"


def test_a_file_that_ends_mochas_run_is_a_failure_with_its_cause():
    run = read_results(1, "", captured("mocha-not-loaded"), [f"{ROOT_NOTE}/app"])
    assert run.tests == {MOCHA_STOPPED: "failed"}
    assert "Cannot find module './missing.js'" in run.messages[MOCHA_STOPPED]


def test_jest_reports_tests_and_files_that_do_not_load():
    test = {"ancestorTitles": ["sum"], "title": "adds", "status": "passed"}
    files = [
        {"name": "a.test.js", "status": "passed", "assertionResults": [test]},
        {"name": "b.test.js", "status": "failed", "assertionResults": [], "message": "no module"},
    ]
    run = read_results(1, json.dumps({"numFailedTestSuites": 1, "testResults": files}), "", [])
    assert run.tests == {"a.test.js > sum > adds": "passed", "b.test.js": "failed"}


@pytest.mark.parametrize("unit", ["a", "a.", " ", "a (b) ", "ok ", "test a ", "\n", "a (b.c)\n"])
def test_a_flood_of_output_is_read_quickly_and_kept_short(unit):
    flood = "1..1\nrunning 1 test\n" + unit * (200_000 // len(unit))
    with cpu_limit(3):
        assert len(read_results(1, flood, flood, []).output) < 7000
