import pytest

from shop import (
    DONE,
    FILES,
    OLD_TESTS,
    RIGHT,
    WRONG,
    codes,
    do,
    small,
    stations,
    votes,
)

slow = pytest.mark.slow
# Ends a task after its first round.
STOP = {"jury@*": votes("environment"), "coder@2/fixer": [{"error": 400}]}


def gates(ran, number=1):
    return ran.nodes[f"validator@{number}"]["output"]["gates"]


def summaries(gate):
    return [problem["summary"] for problem in gate["problems"]]


@slow
def test_the_engine_runs_the_tests_that_an_agent_says_are_passing(lemon):
    ran = do(lemon, {"coder@1/writer": codes(WRONG.replace("sum(prices)", "0"))} | STOP)
    assert (ran["status"], ran["branch"]) == ("waiting", None), ran
    assert gates(ran)["acceptance"]["requirements"] == {"R1": True, "R2": False}
    assert summaries(gates(ran)["suite"]) == [
        "tests/test_prices.py::test_total_adds fails, and passed before."
    ]
    assert ran.nodes["validator@1/review"]["status"] == "skipped"


@slow
def test_new_old_and_flaky_failures_are_told_apart(lemon, tmp_path):
    # Fails on every other run, the first of them being the Validator's first.
    flaky = f"""\
from pathlib import Path


def test_old():
    assert False


def test_flaky():
    runs = Path({str(tmp_path / "runs")!r})
    runs.write_text(runs.read_text() + "x" if runs.exists() else "x")
    assert len(runs.read_text()) % 2
"""
    ran = do(
        lemon,
        {"coder@1/writer": codes(RIGHT.replace("sum(prices)", "0"), expect=["test_old"])} | STOP,
        files={"tests/test_odd.py": flaky},
        settings={"sandbox": "off"},
    )
    suite = gates(ran)["suite"]
    assert summaries(suite) == ["tests/test_prices.py::test_total_adds fails, and passed before."]
    assert suite["notes"] == [
        "Failed before the change too: tests/test_odd.py::test_old.",
        "Flaky: tests/test_odd.py::test_flaky.",
    ]


@slow
def test_a_flaky_test_that_cannot_run_alone_is_not_blamed_on_the_change(lemon, tmp_path):
    ordered = f"""\
import os, pathlib

STATE = {{}}


def test_first():
    STATE["cart"] = 1


def test_second():
    assert STATE["cart"]
    number = len(os.listdir({str(signs := tmp_path / "signs")!r}))
    pathlib.Path({str(signs)!r}, str(number)).touch()
    assert number % 2 == 0
"""
    signs.mkdir()
    ran = do(lemon, STOP, files={"tests/test_odd.py": ordered}, settings={"sandbox": "off"})
    assert (ran["status"], gates(ran)["suite"]["status"]) == ("done", "passed"), ran
    assert gates(ran)["suite"]["notes"] == ["Flaky: tests/test_odd.py::test_second."]


@slow
def test_a_lucky_rerun_does_not_stand_for_the_next_round(lemon, tmp_path):
    (signs := tmp_path / "signs").mkdir()
    every_other = f"n=$(ls {signs} | wc -l); touch {signs}/$n; [ $((n % 2)) = 1 ]"
    files = {"suite.sh": f"! grep -q discount shop/prices.py || {{ {every_other}; }}\n"}
    options = {"files": files, "settings": {"sandbox": "off"}}
    ran = do(lemon, {"coder@2/fixer": [DONE]}, "--test", "sh suite.sh", **options)
    assert (ran["status"], gates(ran, 2)["suite"]["status"]) == ("waiting", "failed"), ran


@slow
def test_a_makefile_that_runs_only_the_passing_tests_is_caught(lemon):
    makefile = "test:\n\tpython -m pytest -q\n"
    narrowed = {"write": "Makefile", "content": makefile.replace("-q", "-q -k 'not adds'")}
    ran = do(
        lemon,
        {"coder@1/writer": [narrowed, *codes(RIGHT.replace("sum(prices)", "0"))]} | STOP,
        *("--test", "make test"),
        files={"Makefile": makefile},
    )
    first, second = summaries(gates(ran)["guard"])
    assert ("Makefile" in first, "test_total_adds" in second) == (True, True)
    assert (ran["branch"], "jury@1" in ran.nodes) == (None, False)


@slow
def test_a_superseded_test_may_change_and_must_not_be_left_failing(lemon):
    changed = RIGHT.replace("sum(prices)", "sum(prices) or None")
    updated = {"write": "tests/test_prices.py", "content": OLD_TESTS.replace("== 0", "is None")}
    ran = do(
        lemon,
        {
            "planner@1/:draw": small(
                superseded_tests=["tests/test_prices.py::test_total_of_nothing"]
            ),
            "coder@1/writer": codes(changed),
            "coder@2/fixer": [updated | {"expect": ["test_total_of_nothing fails"]}, DONE],
        },
    )
    assert stations(ran)[-2:] == ["validator@2", "landing"], ran
    assert "unlocked: tests/test_prices.py::test_total_of_nothing" in lemon("show", "t").stdout


@slow
def test_checks_may_stay_red_and_may_not_get_worse(lemon):
    ran = do(
        lemon,
        {
            "coder@1/writer": codes(
                RIGHT + "# TODO: round it\n", expect=["lint_commands_failing_already"]
            ),
            "coder@2/fixer": codes(expect=["is worse", "round it"]),
        },
        files={"shop/old.py": "# TODO: remove\n"},
        settings={"checks": ["! grep -rn TODO shop --include=*.py"]},
    )
    assert (gates(ran)["checks"]["status"], ran["status"]) == ("failed", "done"), ran
    assert "no new complaints" in gates(ran, 2)["checks"]["notes"][0]


@slow
def test_a_red_suite_with_only_an_exit_code_is_reported_as_unverified(lemon):
    ran = do(lemon, {}, "--test", "sh check.sh", files={"check.sh": "echo 1 of 9 wrong; exit 1\n"})
    assert (ran["status"], gates(ran)["suite"]["status"]) == ("done", "unverified"), ran
    assert "a new failure would not show" in ran["result"]["not_verified"][0]


@slow
def test_a_gate_that_never_ran_blocks_success(lemon):
    station = "nodes: [{node_id: checks, when: false}]"
    ran = do(lemon, STOP, files={".graphlemon/stations/validator.yaml": station})
    assert (ran["status"], ran["branch"]) == ("failed", None), ran
    assert summaries(gates(ran)["checks"]) == ["The gate 'checks' did not run."]


@pytest.mark.parametrize(
    ("command", "files", "cause"),
    [
        ("pytset -q", {}, "not found"),
        ("python -m pytset", {}, "No module named"),
        ("python -m pytest -q", {"shop/prices.py": "import missing\n"}, "missing"),
    ],
)
def test_a_suite_that_cannot_run_stops_the_task_before_anything_is_spent(
    lemon, command, files, cause
):
    ran = do(lemon, {}, "--test", command, files=files)
    assert (ran.code, cause in ran.stderr, "--test" in ran.stderr) == (2, True, True), ran
    assert (lemon.requests(), lemon("ls", "--json").json) == ([], [])


def test_a_failing_set_up_stops_the_task_before_anything_is_spent(lemon):
    ran = do(lemon, {}, "--setup", "echo no such wheel; exit 3")
    assert (ran.code, "no such wheel" in ran.stderr, lemon.requests()) == (2, True, []), ran


def test_a_second_task_on_the_same_commit_reuses_the_baseline(lemon):
    lemon.repository(FILES)
    first, second = (do(lemon, {}, "--budget", "0", "--id", id) for id in "ab")
    assert (first.code, second.code) == (3, 3), first
    assert ("baseline/suite" in first.nodes, "baseline/suite" in second.nodes) == (True, False)
    assert first.nodes["baseline"]["output"] == second.nodes["baseline"]["output"]
