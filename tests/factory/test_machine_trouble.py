"""Only the code's own failure costs a round, and then agents are told what it was."""

import shutil
import time

import psutil
import pytest

from harness import Ran
from shop import (
    DELIVERED,
    FILES,
    RIGHT,
    TASK,
    TEST,
    codes,
    do,
    repository,
    script,
    stations,
    votes,
)
from watching import descendants, having, until

slow = pytest.mark.slow
ONE_ROUND = ["baseline", "planner@1", "coder@1", "validator@1", "landing"]
# Only with the change, it says that it has begun, and waits to be told how to end.
WAITS = """\
import os, pathlib, time

from shop import prices


def test_waits():
    signs = pathlib.Path(os.environ["SIGNS"])
    if hasattr(prices, "discount"):
        number, began = len(list(signs.glob("began*"))), time.time()
        (signs / f"began{number}").touch()
        while not (signs / f"go{number}").exists():
            time.sleep(0.05)
        assert time.time() - began < 8, "a clock of the test's own has run out"
"""


def delete_worktrees(lemon):
    """Another node may be making its worktree just then, which would stop a plain deletion."""
    gone = (lemon.home / "worktrees").rename(lemon.root / "deleted")
    shutil.rmtree(gone, ignore_errors=True)


@slow
def test_a_gate_runs_again_after_a_deleted_worktree_a_kill_and_a_sleep(lemon):
    (signs := lemon.root / "signs").mkdir()
    settings = {"env": [f"SIGNS={signs}"], "write_paths": [str(signs)], "test_timeout": 12}
    repository(lemon, {"tests/test_waits.py": WAITS}, settings)
    options = ("--test", TEST, "--id", "t", "--json", *lemon.script(script()))

    def delete(tree):
        delete_worktrees(lemon)

    def kill(tree):
        for one in having(tree, lambda one: one.cmdline()[1:3] == ["-m", "pytest"]):
            one.kill()

    def sleep(tree):
        having(tree, psutil.Process.suspend)
        time.sleep(13)
        having(tree, psutil.Process.resume)

    with lemon.start("do", TASK, *options) as process:
        for number, trouble in enumerate([delete, kill, sleep, len]):
            until(lambda: (signs / f"began{number}").exists() or process.poll() is not None)  # noqa: B023
            trouble([psutil.Process(process.pid), *descendants(process)])
            (signs / f"go{number}").touch()
        stdout, stderr = process.communicate()
    ran = Ran(process.returncode, stdout, stderr)
    assert (ran["status"], stations(ran)) == ("done", ONE_ROUND), ran
    assert [path for path in ran.nodes if "/suite/" in path] == ["validator@1/suite/tests"]
    log = lemon("logs", "t", "validator@1/suite/tests").stdout
    for why in ("was deleted while it ran", "Something killed it", "The machine slept"):
        assert why in log


@slow
def test_a_coder_whose_worktree_is_deleted_starts_again_and_commits_no_deletion(lemon):
    (signs := lemon.root / "signs").mkdir()
    repository(lemon, settings={"write_paths": [str(signs)]})
    waits = f"touch {signs}/began; until [ -e {signs}/go ]; do sleep 0.05; done"
    first, answer = codes()
    scripted = lemon.script(script({"coder@1/writer": [first, {"bash": waits}, answer]}))
    with lemon.start("do", TASK, "--test", TEST, "--id", "t", "--json", *scripted) as process:
        until((signs / "began").exists)
        delete_worktrees(lemon)
        (signs / "go").touch()
        stdout, stderr = process.communicate()
    ran = Ran(process.returncode, stdout, stderr)
    assert (ran["status"], stations(ran)) == ("done", ONE_ROUND), ran
    assert ran.nodes["validator@1"]["output"]["changed"] == ["shop/prices.py", DELIVERED]


@slow
def test_the_jury_and_the_fixer_get_the_name_and_the_last_words_of_a_test_that_hangs(lemon):
    hang = "print('adding', 'up', flush=True); prices or __import__('time').sleep(600)"
    hangs = RIGHT.replace("    return sum", f"    {hang}\n    return sum")
    told = ["adding up", "It was running tests/test_prices.py::test_total_of_nothing"]
    nodes = {
        "coder@1/writer": codes(hangs),
        "jury@*": votes("code_defect", expect=told),
        "coder@2/fixer": codes(expect=told),
    }
    ran = do(lemon, nodes, "--test", f"{TEST} -s", settings={"test_timeout": 10})
    assert stations(ran)[-3:] == ["coder@2", "validator@2", "landing"], ran


def test_a_suite_that_hangs_at_the_base_is_refused_with_its_name_and_last_words(lemon):
    hangs = "import time\n\n\ndef test_hangs():\n    print('dial', 'ling', flush=True)\n"
    files = {"tests/test_hangs.py": f"{hangs}    time.sleep(600)\n"}
    ran = do(lemon, {}, "--test", f"{TEST} -s", files=files, settings={"test_timeout": 6})
    assert (ran.code, "--setup" in ran.stderr) == (2, False), ran
    for part in ("dial ling", "tests/test_hangs.py::test_hangs", "raise `test_timeout`"):
        assert part in ran.stderr


@slow
def test_a_suite_that_prints_50_mb_counts_and_its_log_keeps_both_ends(lemon):
    noise = "yes 'a line that says nothing of how any test has ended' | head -c 25000000; echo"
    suite = f"echo 1..3; echo ok - first; {noise}; echo ok - middle; {noise}; echo ok - last\n"
    lemon.repository(FILES | {"suite.sh": suite})
    ran = do(lemon, {}, "--test", "sh suite.sh", "--setup", noise, "--budget", "0")
    assert ran.code == 3, ran
    tests = ran.nodes["baseline"]["output"]["suite"]["tests"]
    assert tests == dict.fromkeys(["first", "middle", "last"], "passed")
    log = lemon("logs", "t", "baseline/suite").stdout
    assert ("ok - first" in log, "left out" in log, "ok - last" in log) == (True, True, True)
    assert len(log) < 12 * 2**20
