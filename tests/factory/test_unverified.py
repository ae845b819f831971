"""Whole tasks in repositories where a pass is easy to claim and hard to show."""

import json

import pytest

from programs import toolchain
from shop import (
    BENCHMARK,
    DELIVERED,
    DONE,
    FILES,
    PRD,
    PRICES,
    RIGHT,
    TEST,
    benchmark,
    codes,
    do,
    small,
    stations,
    votes,
)

pytestmark = pytest.mark.slow

MERGE = ("--land", "merge")
BREAKING = RIGHT.replace("sum(prices)", "len(prices)")
STOP = {"jury@*": votes("environment")}
OLD_FAILURE = {"tests/test_old.py": "def test_old():\n    assert False\n"}
RUNTESTS = "from shop.prices import total\n\nassert total([1, 2]) == 3\n"
RUFF = "ruff check --isolated --no-cache --select F"


def gate(ran, name, number=1):
    return ran.nodes[f"validator@{number}"]["output"]["gates"][name]


def summaries(gate):
    return [problem["summary"] for problem in gate["problems"]]


def resting_on_the_suite(**more):
    kept = {"id": "R3", "proof": "existing_suite", "text": "Totals are as before.", **more}
    return {"planner@1/:draw": small(requirements=[*PRD["requirements"], kept])}


def is_merged(lemon):
    return "def discount" in (lemon.folder / "shop/prices.py").read_text()


def counted(tmp_path, fails):
    """A test that fails when `fails` holds of `run`, its number, and `changed`."""
    source = f"""\
from pathlib import Path

from shop import prices


def test_moody():
    changed = hasattr(prices, "discount")
    runs = Path({str(tmp_path)!r}, f"runs-{{changed}}")
    runs.write_text(runs.read_text() + "x" if runs.exists() else "x")
    run = len(runs.read_text())
    if {fails}:
        raise TimeoutError
"""
    return {"files": {"tests/test_moody.py": source}, "settings": {"sandbox": "off"}}


def test_a_suite_that_was_missed_proves_nothing_and_merges_only_when_approved(lemon):
    lemon.repository({"shop/__init__.py": "", "shop/prices.py": PRICES, "runtests.py": RUNTESTS})
    ran = do(lemon, resting_on_the_suite() | {"coder@1/writer": codes(BREAKING)}, *MERGE)
    assert (ran.code, stations(ran)[-1], is_merged(lemon)) == (3, "approval@1", False), ran
    assert all(x in ran["waiting"][0]["reason"] for x in ("runtests.py", "graphlemon/t-unverified"))
    assert "def discount" in lemon.git("show", "graphlemon/t-unverified:shop/prices.py")
    shown = lemon("show", "t").stdout
    for words in ("R3 unverified", "suite: unverified.", "No tests", "None to run: checks."):
        assert words in shown

    lemon("answer", "t", "--reject")
    assert (lemon("resume", "t").code, lemon("resume", "t").code, is_merged(lemon)) == (1, 3, False)
    # The approval holds through the merge queue.
    (lemon.folder / "NEWS").write_text("Later.\n")
    lemon.git("add", "NEWS")
    lemon.git("commit", "-qm", "Move on")
    lemon("answer", "t", "--approve")
    ran = lemon("resume", "t", "--json")
    assert (ran["status"], is_merged(lemon), "queue[0]/validator" in ran.nodes) == (
        "done",
        True,
        True,
    )
    assert "runtests.py" in ran["result"]["not_verified"][0]


def test_an_earlier_tasks_tests_do_not_stand_in_for_a_missed_suite(lemon):
    earlier = {"tests/test_acceptance_old.py": "def test_old(): ...\n", "runtests.py": RUNTESTS}
    lemon.repository({"shop/__init__.py": "", "shop/prices.py": PRICES} | earlier)
    (lemon.folder / "tests/test_newer.py").write_text("def test_newer(): ...\n")
    lemon.git("add", "-A")
    lemon.git("commit", "-qm", "Add a newer thing\n\nGraphlemon-Run: n")
    ran = do(lemon, {"coder@1/writer": codes(BREAKING)}, *MERGE)
    assert (ran.code, "runtests.py" in ran["waiting"][0]["reason"]) == (3, True), ran


def test_a_repository_with_no_suite_and_a_proof_by_review_still_merge(lemon):
    lemon.repository({"shop/__init__.py": "", "shop/prices.py": PRICES})
    read = {"id": "R3", "proof": "review", "text": "It reads well."}
    ran = do(lemon, {"planner@1/:draw": small(requirements=[*PRD["requirements"], read])}, *MERGE)
    assert (ran["status"], is_merged(lemon), gate(ran, "suite")["tests"]) == ("done", True, None), (
        ran
    )
    assert "suite: no tests." in lemon("show", "t").stdout


SKIPS = """\
import pytest


@pytest.mark.skip("needs a database")
@pytest.mark.parametrize("row", range(69))
def test_totals_are_stored(row): ...
"""


def test_skips_prove_nothing_and_a_note_sends_the_work_back(lemon):
    named = resting_on_the_suite(tests=["tests/test_prices.py"])["planner@1/:draw"][0]["answer"]
    nodes = resting_on_the_suite() | {
        "planner@2/prd": [{"answer": named["prd"], "expect": ["Only test_prices", "_are_stored"]}],
        "planner@2/prd/:verify*": [{"answer": {"category": "pass", "detail": "It is true to it."}}],
        "planner@2/benchmark": benchmark(),
        "coder@2/writer": [DONE],
    }
    ran = do(lemon, nodes, *MERGE, files={"tests/test_stored.py": SKIPS} | OLD_FAILURE)
    assert (ran.code, is_merged(lemon)) == (3, False), ran
    shown = lemon("show", "t").stdout
    assert ("R3 unverified" in shown, "(4 passing, 69 skipped)" in shown) == (True, True), shown

    lemon("answer", "t", "--note", "Only test_prices matters for R3.")
    ran = lemon("resume", "t", "--json")
    assert (ran["status"], is_merged(lemon), ran["result"]["not_verified"]) == ("done", True, []), (
        ran
    )


def test_one_bad_run_of_a_shared_baseline_excuses_nothing(lemon, tmp_path):
    assert (
        do(lemon, {}, "--budget", "0", "--id", "a", **counted(tmp_path, "run == 1 or changed")).code
        == 3
    )
    ran = do(lemon, STOP, *MERGE)
    assert ("baseline/suite" in ran.nodes, is_merged(lemon)) == (False, False), ran
    assert summaries(gate(ran, "suite")) == [
        "tests/test_moody.py::test_moody fails more than it did before."
    ]


def test_a_test_that_the_change_makes_flaky_is_a_regression(lemon, tmp_path):
    ran = do(lemon, STOP, *MERGE, **counted(tmp_path, "changed and run % 3"))
    assert not is_merged(lemon), ran
    assert "test_moody fails now and then" in summaries(gate(ran, "suite"))[0]


def test_a_flaky_test_that_cuts_the_command_short_is_run_past(lemon, tmp_path):
    second = f"{TEST} tests/test_moody.py && {TEST} tests/test_prices.py"
    moody = counted(tmp_path, "run == (1 if changed else 3)")
    ran = do(lemon, {}, *MERGE, "--test", second, **moody)
    assert (ran["status"], gate(ran, "suite")["status"]) == ("done", "passed"), ran
    assert gate(ran, "suite")["notes"] == ["Flaky: tests/test_moody.py::test_moody."]


def test_what_an_old_failure_hides_is_unverified(lemon):
    files = {
        "tests/test_old.py": "from shop.prices import total\n\n\n"
        "def test_old():\n    assert total([1, 2]) == 4\n\n\ndef test_fine(): ...\n",
        "style.sh": "echo shop/__init__.py:1: empty; exit 1\n",
    }
    ran = do(
        lemon,
        {"coder@1/writer": codes(BREAKING)},
        *(*MERGE, "--test", f"{TEST} tests/test_old.py && {TEST} tests/test_prices.py"),
        files=files,
        settings={"checks": [f"sh style.sh && {RUFF} ."]},
    )
    assert (ran.code, is_merged(lemon)) == (3, False), ran
    later, otherwise = gate(ran, "suite")["notes"]
    assert ("An old failure hides" in later, "in another way" in otherwise) == (True, True)
    assert (gate(ran, "suite")["status"], gate(ran, "checks")["status"]) == ("unverified",) * 2


def test_a_red_linter_gets_no_new_complaint_from_the_coder_or_the_tester(lemon):
    swapped = [{"write": "shop/old.py", "content": "import re\n"}, *codes("import sys\n" + RIGHT)]
    ran = do(
        lemon,
        {
            "planner@1/benchmark": benchmark("import json\n" + BENCHMARK),
            "coder@1/writer": swapped,
            "coder@2/fixer": codes(expect=["new complaints", "`sys` imported but unused"]),
            "planner@3/benchmark": benchmark(expect=["`json` imported but unused"]),
        },
        *MERGE,
        files={"shop/old.py": "import os\nimport re\n"},
        settings={"checks": [f"{RUFF} ."]},
    )
    assert stations(ran)[-5:] == [
        "coder@2",
        "validator@2",
        "planner@3",
        "validator@3",
        "landing",
    ], ran
    assert (lemon.folder / DELIVERED).read_text() == BENCHMARK
    assert "no new complaints" in gate(ran, "checks", 3)["notes"][0]


def test_a_check_or_set_up_that_mends_its_copy_fails_the_round(lemon):
    toolchain("node")
    package = {"name": "shop", "version": "1.0.0"}
    lock = package | {"lockfileVersion": 3, "requires": True, "packages": {"": package}}
    files = {
        "package.json": json.dumps(package, indent=2) + "\n",
        "package-lock.json": json.dumps(lock, indent=2) + "\n",
        "vendor/pad/package.json": json.dumps({"name": "pad", "version": "1.0.0"}),
        # The base has a rewrite of its own, for which the task is not blamed.
        "shop/old.py": "import os\n",
    }
    needing = json.dumps(package | {"dependencies": {"pad": "file:vendor/pad"}}, indent=2) + "\n"
    install = "npm install --offline --no-audit --no-fund"
    told = ["changes package-lock.json", "changes shop/prices.py", "-import sys"]
    ran = do(
        lemon,
        {
            "coder@1/writer": [
                {"write": "package.json", "content": needing},
                *codes("import sys\n" + RIGHT),
            ],
            "coder@2/fixer": [{"bash": install, "expect": told}, *codes()],
        },
        *(*MERGE, "--setup", install),
        files=files,
        settings={"checks": [f"{RUFF} --fix ."]},
    )
    assert stations(ran)[-4:] == ["validator@1", "coder@2", "validator@2", "landing"], ran
    assert "vendor/pad" in (lemon.folder / "package-lock.json").read_text()
    assert (lemon.folder / "shop/prices.py").read_text() == RIGHT


def test_the_gates_that_a_repository_adds_count(lemon):
    station = """
nodes:
  - node_id: no_todo
    run: "! grep TODO shop/prices.py"
  - node_id: mends
    run: "sed -i /TODO/d shop/prices.py; touch made.txt"
  - node_id: short
    value: "{'status': 'failed' if 'TODO' in inputs.diff else 'passed'}"
"""
    lemon.repository(FILES | {".graphlemon/stations/validator.yaml": station})
    told = [f"own gate '{name}' failed" for name in ("no_todo", "mends", "short")]
    nodes = {
        "coder@1/writer": codes(RIGHT + "# TODO\n"),
        "coder@2/fixer": codes(expect=told),
    }
    ran = do(lemon, nodes, *MERGE)
    assert stations(ran)[-4:] == ["jury@1", "coder@2", "validator@2", "landing"], ran
    assert "- no_todo: passed." in lemon("show", "t", "--nodes").stdout


def test_a_seldom_flaky_test_that_cannot_run_alone_is_given_as_many_tries(lemon, tmp_path):
    moody = counted(tmp_path, "run == (1 if changed else 7)")
    moody["files"]["tests/test_moody.py"] += (
        "\n\nimport unittest\n\n\nclass T(unittest.TestCase):\n"
        "    def test_fine(self): ...\n    def test_it(self): test_moody()\n"
    )
    ran = do(lemon, STOP, "--test", "python -m unittest tests.test_moody", **moody)
    assert gate(ran, "suite")["notes"] == ["Flaky: tests.test_moody.T.test_it."], ran
